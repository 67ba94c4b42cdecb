//! Synonyms and words: those that ship, and an index's own. Both act on the query only, so on old documents too.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::analysis::{Cells, Text, terms};
use crate::error::require;
use crate::{Result, limits};

/// The most cells in an entry, and the most entries on a line.
const LONGEST: usize = 64;
const LARGEST_GROUP: usize = 200;

const SHIPPED_LISTS: [&str; 9] = [
    include_str!("../../synonyms/after-sales.txt"),
    include_str!("../../synonyms/brands.txt"),
    include_str!("../../synonyms/business.txt"),
    include_str!("../../synonyms/everyday.txt"),
    include_str!("../../synonyms/finance.txt"),
    include_str!("../../synonyms/hr.txt"),
    include_str!("../../synonyms/it.txt"),
    include_str!("../../synonyms/legal.txt"),
    include_str!("../../synonyms/personal.txt"),
];

/// A test shows that the lists parse.
static SHIPPED: LazyLock<Synonyms> = LazyLock::new(|| Synonyms::parse(&SHIPPED_LISTS.join("\n")).unwrap_or_default());

/// One of the two lists that an index can have of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WordList {
    /// Solr format: `质保, 保修` or `本本 => 笔记本`.
    Synonyms,
    /// jieba format: a word on each line, then optionally its frequency and tag.
    Words,
}

impl WordList {
    pub(crate) fn check_size(bytes: usize) -> Result<()> {
        require!(bytes <= limits::LEXICON_BYTES, "the list is longer than {} bytes", limits::LEXICON_BYTES);
        Ok(())
    }

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Synonyms { "synonyms" } else { "words" }
    }
}

#[derive(Default)]
struct Synonyms {
    /// Groups are not chained: a word in two of them finds both, but they do not find each other.
    groups: FxHashMap<Vec<u16>, Vec<Arc<[Text]>>>,
    longest: usize,
}

#[derive(Default)]
pub(crate) struct Lexicon {
    synonyms: Synonyms,
    words: FxHashSet<Vec<u16>>,
}

impl Lexicon {
    pub fn new(synonyms: &str, words: &str) -> Result<Self> {
        WordList::check_size(synonyms.len().max(words.len()))?;
        let mut lexicon = Self { synonyms: Synonyms::parse(synonyms)?, words: FxHashSet::default() };
        for_each_line(words, |line| {
            let mut fields: Vec<&str> = line.split_whitespace().collect();
            let is_number = |field: &str| field.parse::<u64>().is_ok();
            if fields.len() > 1
                && fields.last().is_some_and(|tag| tag.len() <= 4 && tag.bytes().all(|byte| byte.is_ascii_lowercase()))
            {
                fields.pop();
            }
            if fields.len() > 1 && fields.last().is_some_and(|frequency| is_number(frequency)) {
                fields.pop();
            }
            require!(
                (fields.len() == 1 || line.is_ascii()) && !line.contains([',', '，']),
                "expected a word, then optionally a whole number and a tag, with spaces between"
            );
            lexicon.words.insert(entry(&fields.join(" "))?.codes);
            Ok(())
        })?;
        Ok(lexicon)
    }

    /// Loads what the first search would otherwise wait for.
    pub fn warm_up() {
        LazyLock::force(&SHIPPED);
    }

    /// Makes one word of each listed word in `text`, longest first, and returns where they are.
    pub fn mark_words(&self, text: &mut Text) -> Vec<Range<usize>> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < text.codes.len() && !self.words.is_empty() {
            let cells = text.cells();
            let is_listed = |&end: &usize| {
                self.words.contains(&cells.codes[at..end]) && cells.has_whole_at(at, &cells.codes[at..end])
            };
            let Some(end) = (at + 1..=cells.len().min(at + LONGEST)).rfind(is_listed) else {
                at += 1;
                continue;
            };
            (at..=end).for_each(|edge| text.set_word_edge(edge, edge == at || edge == end));
            found.push(at..end);
            at = end;
        }
        found
    }

    pub fn has_synonyms(&self, codes: &[u16]) -> bool {
        self.lists().any(|list| list.groups.contains_key(&key(codes)))
    }

    /// Every run of `cells` that has synonyms, with each of them. A run may be part of a word, as 保修 is of 保修期.
    pub fn expansions<'a>(&'a self, cells: Cells) -> Vec<(Range<usize>, &'a Text)> {
        let longest = self.lists().map(|list| list.longest).max().unwrap_or(0);
        let mut found: Vec<(Range<usize>, &Text)> = Vec::new();
        for start in (0..cells.len()).filter(|&at| cells.is_unit_edge(at)) {
            // A stem is shorter than its word.
            let reach = if cells.codes[start] < 0x80 { longest + 4 } else { longest.min(16) };
            for end in
                (start + 1..=cells.len()).take(reach).take_while(|&end| end == start + 1 || cells.continues(end - 1))
            {
                let edges = [start, end].iter().filter(|&&edge| cells.is_word_edge(edge)).count();
                let is_inside_one_word = || (start + 1..end).all(|at| !cells.is_word_edge(at));
                if !cells.is_unit_edge(end) || !(edges == 2 || (edges == 1 && end - start > 1 && is_inside_one_word()))
                {
                    continue;
                }
                let codes = &cells.codes[start..end];
                let stemmed = terms::is_english(codes).then(|| key(codes));
                let asked = stemmed.as_deref().unwrap_or(codes);
                let first = found.len();
                for synonym in
                    self.lists().filter_map(|list| list.groups.get(asked)).flatten().flat_map(|group| group.iter())
                {
                    if synonym.codes != codes && found[first..].iter().all(|(_, known)| known.codes != synonym.codes) {
                        found.push((start..end, synonym));
                    }
                }
            }
        }
        found
    }

    fn lists(&self) -> impl Iterator<Item = &Synonyms> {
        [&self.synonyms, &*SHIPPED].into_iter()
    }
}

impl Synonyms {
    fn parse(source: &str) -> Result<Self> {
        let mut synonyms = Self::default();
        for_each_line(source, |line| {
            let line = line.replace("\\,", " ").replace("＝＞", "=>").replace(['，', '、'], ",");
            let side = |side: &str| {
                side.split(',').filter(|word| !word.trim().is_empty()).map(entry).collect::<Result<Arc<[Text]>>>()
            };
            let sides = line.split("=>").map(side).collect::<Result<Vec<_>>>()?;
            let (asked, found) = (&sides[0], &sides[sides.len() - 1]);
            require!(sides.len() <= 2, "it has more than one `=>`");
            require!(!asked.is_empty() && !found.is_empty(), "one side has no word");
            require!(sides.len() == 2 || asked.len() > 1, "a group needs two words, separated by a comma");
            require!(asked.len().max(found.len()) <= LARGEST_GROUP, "it has more than {LARGEST_GROUP} words");
            for word in asked.iter() {
                synonyms.longest = synonyms.longest.max(word.codes.len());
                synonyms.groups.entry(key(&word.codes)).or_default().push(Arc::clone(found));
            }
            Ok(())
        })?;
        Ok(synonyms)
    }
}

fn for_each_line(source: &str, mut read: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let lines = source
        .split("\r\n")
        .flat_map(|line| line.split(['\n', '\r']))
        .map(|line| line.trim_start_matches('\u{FEFF}').trim());
    let mut numbered = lines.zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    numbered.try_for_each(|(line, number)| read(line).map_err(|error| error.within(format!("line {number}"))))
}

fn entry(word: &str) -> Result<Text> {
    let text = Text::new(word);
    require!(
        (1..=LONGEST).contains(&text.codes.len()),
        "{:?} must have from 1 to {LONGEST} letters or digits",
        word.trim()
    );
    Ok(text)
}

fn key(codes: &[u16]) -> Vec<u16> {
    if terms::is_english(codes) { terms::spell(codes).encode_utf16().collect() } else { codes.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_lists_parse() {
        for list in SHIPPED_LISTS {
            Synonyms::parse(list).unwrap();
        }
        assert!(
            SHIPPED_LISTS.join("\n").lines().filter(|line| line.contains(',') && !line.starts_with('#')).count()
                >= 1500
        );
    }

    #[test]
    fn a_bad_line_is_reported_by_number() {
        let error = |synonyms, words| Lexicon::new(synonyms, words).err().unwrap().to_string();
        assert!(error("# 注释\r\n甲, 乙\r\n丙 =>", "").starts_with("line 3: "));
        assert!(error("孤词", "").starts_with("line 1: "));
        assert!(error("", "云图 3 nz\n天枢 很多").starts_with("line 2: "));
    }
}
