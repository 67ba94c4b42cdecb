//! Which path rules cover a file, and which of them decide.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::pattern::{Pattern, normalise_path};
use super::{Grant, common_readers};
use crate::{PathRule, Result};

pub(crate) struct Rules {
    rules: Vec<Rule>,
    /// By the name of each synced root. Any other root holds uploads.
    folders: HashMap<String, Folder>,
}

/// A synced root's place.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Folder {
    /// Absolute.
    #[serde(rename = "folder")]
    pub path: String,
    /// The names of the roots that it took over, by their paths below it. Rules that were written for them still hold.
    pub former_roots: BTreeMap<String, String>,
}

struct Rule {
    given: PathRule,
    /// As written, and then with links resolved.
    patterns: Vec<Pattern>,
}

/// A root, by each name that a pattern may start with.
struct Root {
    name: String,
    folder: Option<String>,
}

impl Root {
    /// The ways to write a path that lies below the root.
    fn spellings(&self, path: &str) -> Vec<String> {
        let prefixes = [Some(&self.name), self.folder.as_ref()].into_iter().flatten();
        prefixes.map(|prefix| format!("{prefix}/{path}")).chain([path.to_owned()]).collect()
    }

    /// The path as it would be written had a folder above the root been indexed.
    fn spellings_from_above(&self, path: &str) -> Vec<String> {
        let folder = self.folder.as_deref().unwrap_or_default();
        folder.match_indices('/').map(|(slash, _)| format!("{}/{path}", &folder[slash + 1..])).collect()
    }

    /// The part of `path` below the root, however it was written.
    fn below<'a>(&self, path: &'a str) -> &'a str {
        let prefixes = [self.folder.as_ref(), Some(&self.name)].into_iter().flatten();
        prefixes.filter_map(|prefix| path.strip_prefix(prefix)?.strip_prefix('/')).next().unwrap_or(path)
    }
}

impl Rule {
    fn covers(&self, spellings: &[String]) -> bool {
        self.patterns.iter().any(|pattern| spellings.iter().any(|path| pattern.covers(path)))
    }

    /// Whether `outer` covers every file of the root that this rule does.
    fn lies_in(&self, outer: &Self, root: &Root) -> bool {
        let example = |rule: &Self| rule.patterns.last().map(Pattern::example).unwrap_or_default();
        // `**` and `人事/**` both cover all of a root named 人事, but the first is still the wider.
        let is_wider = self.covers(&[example(outer)]) && !outer.covers(&[example(self)]);
        !is_wider && outer.covers(&root.spellings(root.below(&example(self))))
    }
}

impl Rules {
    pub fn new(rules: &[PathRule], folders: HashMap<String, Folder>) -> Result<Self> {
        let compile = |given: &PathRule| {
            let written =
                Pattern::new(&given.path).map_err(|error| error.within(format!("the rule for {}", given.path)));
            let patterns = std::iter::once(written?).chain(Pattern::resolved(&given.path)).collect();
            Ok(Rule { given: given.clone(), patterns })
        };
        Ok(Self { rules: rules.iter().map(compile).collect::<Result<_>>()?, folders })
    }

    /// Whether a root is a synced folder.
    pub fn is_synced(&self, root: &str) -> bool {
        self.folders.contains_key(root)
    }

    /// Whether both give every file the same.
    pub fn is_same(&self, other: &Self) -> bool {
        self.folders == other.folders
            && self.rules.iter().map(|rule| &rule.given).eq(other.rules.iter().map(|rule| &rule.given))
    }

    /// All that the rules say of one file.
    pub fn grant(&self, root: &str, path: &str) -> Grant {
        let mut grant = Grant { is_upload: !self.is_synced(root), ..Grant::default() };
        if self.rules.is_empty() {
            return grant;
        }
        let (folder, path) = (self.folders.get(root), normalise_path(path));
        let root = Root { name: normalise_path(root), folder: folder.map(|folder| normalise_path(&folder.path)) };
        let (mut spellings, from_above) = (root.spellings(&path), root.spellings_from_above(&path));
        for (below, name) in folder.iter().flat_map(|folder| &folder.former_roots) {
            let inside = path.strip_prefix(&(normalise_path(below) + "/"));
            let former = Root { name: normalise_path(name), folder: None };
            spellings.extend(inside.into_iter().flat_map(|path| former.spellings(path)));
        }
        let (covering, others): (Vec<&Rule>, Vec<&Rule>) = self.rules.iter().partition(|rule| rule.covers(&spellings));
        // These may name the file by a folder above the root, or by another mount. That is a guess, so it only narrows.
        let may_cover = |rule: &&Rule| {
            let remounted = rule.patterns[0].starting_at(&root.name).filter(|_| is_absolute(&rule.given.path));
            rule.covers(&from_above) || remounted.is_some_and(|pattern| pattern.covers(&spellings[0]))
        };
        let doubtful: Vec<&Rule> = others.into_iter().filter(may_cover).collect();

        let deciding = |sets_it: fn(&PathRule) -> bool| {
            [&covering, &doubtful].into_iter().flat_map(|rules| innermost(rules, sets_it, &root)).collect::<Vec<_>>()
        };
        let (for_readers, for_scope) = (deciding(sets_readers), deciding(|rule| rule.scope.is_some()));
        grant.readers =
            for_readers.iter().fold(None, |so_far, rule| common_readers(so_far.as_deref(), rule.readers.as_deref()));
        grant.scope = for_scope.first().and_then(|rule| rule.scope.clone());
        let patterns =
            |rules: &[&PathRule]| rules.iter().map(|rule| rule.path.as_str()).collect::<Vec<_>>().join(" and ");
        if grant.readers.as_ref().is_some_and(Vec::is_empty) {
            grant.conflict = Some(format!("the rules for {} have no reader in common", patterns(&for_readers)));
        } else if for_scope.iter().any(|rule| rule.scope != grant.scope) {
            grant.conflict = Some(format!("the rules for {} give it different scopes", patterns(&for_scope)));
        }
        let is_uncovered = !covering.iter().any(|rule| sets_readers(&rule.given));
        grant.lacks_readers = is_uncovered && self.rules.iter().any(|rule| rule.given.readers.is_some());
        grant.lacks_scope =
            is_uncovered && grant.scope.is_none() && self.rules.iter().any(|rule| rule.given.scope.is_some());

        for Rule { given, .. } in covering {
            grant.key = given.key.clone().or(grant.key);
            grant.valid_from = given.valid_from.clone().or(grant.valid_from);
            grant.metadata.extend(given.metadata.clone());
        }
        grant
    }
}

fn sets_readers(rule: &PathRule) -> bool {
    rule.readers.is_some() || rule.public
}

fn is_absolute(pattern: &str) -> bool {
    pattern.starts_with(['/', '\\']) || pattern.get(1..2) == Some(":")
}

/// The rules that set something and have no such rule inside them. Of two that cover the same files, the later stays.
fn innermost<'a>(rules: &[&'a Rule], sets_it: fn(&PathRule) -> bool, root: &Root) -> Vec<&'a PathRule> {
    let mut kept: Vec<&Rule> = Vec::new();
    for &next in rules.iter().filter(|rule| sets_it(&rule.given)) {
        kept.retain(|earlier| !next.lies_in(earlier, root));
        if !kept.iter().any(|earlier| earlier.lies_in(next, root)) {
            kept.push(next);
        }
    }
    kept.into_iter().map(|rule| &rule.given).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The readers and scope of a file in a root, or `None` if it is refused.
    fn audience(rules: Value, folder: &str, path: &str) -> Option<(String, String)> {
        let root = folder.rsplit('/').next().unwrap();
        let rules: Vec<PathRule> = serde_json::from_value(rules).unwrap();
        let folder = Folder { path: folder.into(), ..Folder::default() };
        let grant = Rules::new(&rules, HashMap::from([(root.into(), folder)])).unwrap().grant(root, path);
        let is_accepted = grant.check(false, false).is_ok();
        is_accepted.then(|| (grant.readers.unwrap_or_default().join(","), grant.scope.unwrap_or_default()))
    }

    #[test]
    fn a_rule_finds_its_folder_however_it_is_written_or_indexed() {
        for pattern in ["人事/**", r"人事\**", "盘/人事", "/no/such/盘/人事/**", r"\\nas\盘\人事\**", "../盘/人事/**"]
        {
            let rules = json!([{"path": pattern, "readers": ["hr"]}, {"path": "**", "public": true}]);
            assert_eq!(audience(rules.clone(), "/no/such/盘", "人事/2025/a.md").unwrap().0, "hr", "{pattern}");
            assert_eq!(audience(rules.clone(), "/no/such/盘", "公告/a.md").unwrap().0, "", "{pattern}");
            if !pattern.contains("nas") {
                assert_eq!(audience(rules, "/no/such/盘/人事/2025", "a.md").unwrap().0, "hr", "{pattern}");
            }
        }
    }

    #[test]
    fn a_rule_for_the_root_itself_outweighs_a_later_one_for_everything() {
        let rules = json!([{"path": "人事/**", "readers": ["hr"]}, {"path": "**", "public": true}]);
        assert_eq!(audience(rules, "/盘/人事", "a.md").unwrap().0, "hr");
    }

    #[test]
    fn a_folder_above_the_root_never_widens() {
        let rules = json!([{"path": "**", "readers": ["board"]}, {"path": "hr/**", "readers": ["hr"]}]);
        assert_eq!(audience(rules, "/home/hr/盘", "决议.md"), None);
        let rules = json!([{"path": "**", "readers": ["board"]}, {"path": "www/**", "public": true}]);
        assert_eq!(audience(rules, "/var/www/盘", "决议.md").unwrap().0, "board");
    }

    #[test]
    fn scopes_fail_closed_too() {
        let acme = json!({"path": "acme/**", "scope": "acme"});
        assert_eq!(audience(json!([acme]), "/盘", "bolt/a.md"), None);
        assert_eq!(audience(json!([acme, {"path": "**", "scope": "misc"}]), "/盘", "acme/a.md").unwrap().1, "acme");
        assert_eq!(audience(json!([acme, {"path": "**/*.md", "scope": "misc"}]), "/盘", "acme/a.md"), None);
        assert_eq!(audience(json!([acme, {"path": "**", "public": true}]), "/盘", "bolt/a.md").unwrap().1, "");
    }
}
