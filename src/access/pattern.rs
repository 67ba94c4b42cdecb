//! A rule's glob, read in every way that its author may have meant it.
//!
//! Folders are named `[机密]人事` and `{草稿}`, and a rule that missed one would leave it published. So brackets and
//! braces match themselves as well as acting as a class or a choice, which no glob crate offers.

use std::path::Path;

use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::error::require;
use crate::{Error, Result};

/// Stands for a wildcard when one pattern is matched against another. Only a wildcard of any length matches it.
const ANYTHING: &str = "\0";

pub(super) struct Pattern {
    /// With `/` between its names and none at either end.
    text: String,
    regex: Regex,
}

impl Pattern {
    pub fn new(glob: &str) -> Result<Self> {
        let text = normalise(glob);
        require!(!text.is_empty(), "the pattern is empty; `**` covers every file");
        // Shares are mostly case-insensitive. A pattern that matches a folder covers what is in it.
        let source = format!("^{}(?:/.*)?$", translate(text.trim_end_matches("/**")));
        let regex = RegexBuilder::new(&source).case_insensitive(true).dot_matches_new_line(true).build();
        Ok(Self { text, regex: regex.map_err(|_| Error::invalid("the pattern is too complex"))? })
    }

    /// The same pattern with the links in its folders resolved, as they are in an indexed folder's path.
    pub fn resolved(glob: &str) -> Option<Self> {
        let path = Path::new(glob);
        let (folder, real) = path.ancestors().find_map(|folder| Some((folder, folder.canonicalize().ok()?)))?;
        let rest = path.strip_prefix(folder).ok().filter(|_| path.is_absolute() && real != folder)?;
        Self::new(&real.join(rest).to_string_lossy()).ok()
    }

    /// The part from the folder `name` on, for a pattern that was written for another mount of the same share.
    pub fn starting_at(&self, name: &str) -> Option<Self> {
        let start = self.text.find(&format!("/{name}/"))?;
        Self::new(&self.text[start..]).ok()
    }

    /// `path` is normalised.
    pub fn covers(&self, path: &str) -> bool {
        self.regex.is_match(path)
    }

    /// A path that only a pattern at least as wide as this one covers.
    pub fn example(&self) -> String {
        self.text.replace("**", &[ANYTHING; 2].join("/")).replace('*', ANYTHING).replace(OPTIONAL_SLASH, "/")
    }
}

/// Stands for a backslash before a bracket, which is a folder's end on Windows and an escape elsewhere.
const OPTIONAL_SLASH: char = '\u{1}';

fn normalise(glob: &str) -> String {
    let marked = glob.trim().trim_start_matches(r"\\?\").replace(r"\]", "]").replace(r"\}", "}");
    let marked = marked.replace(r"\[", &format!("{OPTIONAL_SLASH}[")).replace(r"\{", &format!("{OPTIONAL_SLASH}{{"));
    normalise_path(&marked)
}

/// In normal widths, with `/` between its names, and without `.`, `..` and `~`.
pub(super) fn normalise_path(path: &str) -> String {
    let names = path.split(['/', '\\']).filter(|name| !["", ".", "..", "~", "?"].contains(name));
    names.collect::<Vec<_>>().join("/").nfkc().collect()
}

fn translate(glob: &str) -> String {
    let (mut regex, mut rest) = (String::new(), glob);
    while let Some(first) = rest.chars().next() {
        let enclosed = |close: char| rest.find(close).map(|end| (&rest[1..end], end + 1));
        let (piece, length) = match first {
            '*' if rest.starts_with("**/") => ("(?:.*/)?".to_owned(), 3),
            '*' if rest.starts_with("**") => (".*".to_owned(), 2),
            '*' => ("[^/]*".to_owned(), 1),
            '?' => (r"[^/\x00]".to_owned(), 1),
            OPTIONAL_SLASH => ("/?".to_owned(), 1),
            '[' | '{' if enclosed(closer(first)).is_some() => {
                let (inside, length) = enclosed(closer(first)).unwrap_or_default();
                let special = if first == '[' { class(inside) } else { Some(choice(inside)) };
                let literal = format!(r"\{first}{}\{}", translate(inside), closer(first));
                (format!("(?:{})", special.into_iter().chain([literal]).collect::<Vec<_>>().join("|")), length)
            }
            _ => (regex::escape(&rest[..first.len_utf8()]), first.len_utf8()),
        };
        regex += &piece;
        rest = &rest[length..];
    }
    regex
}

fn closer(opener: char) -> char {
    if opener == '[' { ']' } else { '}' }
}

/// `None` if the brackets hold no valid class, as in `[2025-01]`.
fn class(inside: &str) -> Option<String> {
    let negated = inside.strip_prefix(['!', '^']);
    let members = regex::escape(negated.unwrap_or(inside)).replace(r"\-", "-");
    let class = if negated.is_some() { format!(r"[^/\x00{members}]") } else { format!("[{members}]") };
    Regex::new(&class).is_ok().then_some(class)
}

fn choice(inside: &str) -> String {
    inside.split(',').map(translate).collect::<Vec<_>>().join("|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_what_its_author_meant() {
        for (glob, path, is_covered) in [
            ("[机密]人事/**", "[机密]人事/工资.md", true),
            (r"\[机密\]人事/**", "[机密]人事/工资.md", true),
            (r"部门\[机密]人事\**", "部门/[机密]人事/工资.md", true),
            ("[2025-01]/*.{md,txt}", "[2025-01]/a.TXT", true),
            ("［机密］人事/**", "[机密]人事/工资.md", true),
            ("[未关闭/**", "[未关闭/a.md", true),
            ("202[45]", "2025/a.md", true),
            ("202[!45]", "2025/a.md", false),
            ("第?季度", "第三季度/a.md", true),
            ("cafe\u{301}", "CAFÉ/a.md", true),
            ("./人事/", "人事/a.md", true),
            ("人事/**", "人事部/a.md", false),
            ("*.pdf", "a/b.pdf", false),
            ("**/*.pdf", "b.pdf", true),
        ] {
            assert_eq!(Pattern::new(glob).unwrap().covers(path), is_covered, "{glob} on {path}");
        }
    }
}
