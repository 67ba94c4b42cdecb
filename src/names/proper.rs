//! Names with no shape: places, organisations, laws and products. No list of them is involved.
//!
//! A stretch of the query is only a suspect. It counts as a name where the visible passages have it, or something
//! else in the same slot, as their subject: 上海 where the query has 广东, or 望川贸易 where it has 栖桐贸易.

use std::ops::Range;

use super::article::TITLE_ENDINGS;
use super::{Form, Name, OPENING_CELLS, Occurrence, Vocabulary};
use crate::Verdict;
use crate::analysis::{Cells, Gap, Kind, terms, words};

pub(super) struct Proper {
    name: Vec<u16>,
    slot: Slot,
}

/// What the name's siblings have in common with it.
enum Slot {
    Place,
    /// They stand before a word that starts so: the 贸易 of 栖桐贸易.
    Before(Vec<u16>),
    /// The same in a company's full name, where any word may be the name.
    Company(Vec<u16>),
    /// They are the titles of other documents with articles. A title that the collection lacks may be abbreviated.
    Title {
        may_be_short: bool,
    },
    /// Nothing: it is a word of letters that the collection lacks.
    Foreign,
}

/// jieba's part-of-speech tag for places, and the initial of those for all nouns.
const PLACE_TAG: &str = "ns";
const NOUN_TAG: char = 'n';
/// The ranks of places, which people add or leave out.
const RANKS: &[&str] = &["省", "市", "县", "自治区", "特别行政区", "区"];
/// What ends a company's full name, and the most characters of its trade before that: 信息技术.
const LEGAL_FORMS: &[&str] = &["有限", "股份", "集团"];
const LONGEST_TRADE: usize = 8;
/// The most characters in a name that the dictionary lacks.
const LONGEST_UNLISTED: usize = 6;
/// A word that jieba's corpus has more often than this is an everyday one, whatever its tag.
const RARE_WORD: usize = 100;
/// One that it has this seldom is as good as unlisted.
const OBSCURE_WORD: usize = 3;
/// Of the characters that stand alone in a name, none does so more often than the first of these, and one less
/// often than the second.
const COMMON_CHARACTER: usize = 40_000;
const RARE_CHARACTER: usize = 5000;
/// Shorter words of letters are mostly abbreviations, which a collection may well spell out in Chinese.
const SHORTEST_FOREIGN: usize = 5;

impl Proper {
    fn name(cells: Cells, range: Range<usize>, slot: Slot) -> Name {
        let is_certain = matches!(slot, Slot::Company(_) | Slot::Title { .. } | Slot::Foreign);
        Name::new(range.clone(), is_certain, Form::Proper(Self { name: cells.codes[range].to_vec(), slot }))
    }

    /// The title before the article that starts at `article`, without the words that lead up to it.
    pub fn title_before(cells: Cells, article: usize, is_free: &[bool], vocabulary: &Vocabulary) -> Option<Name> {
        let end = article - (0..article).rev().take_while(|&at| cells.is_one_of(at, "的中里")).count();
        let is_in_title =
            |&at: &usize| cells.is(at, Kind::Han) && is_free[at] && (at + 1 == end || cells.gap(at + 1) == Gap::None);
        let mut start =
            (0..end).rev().take_while(is_in_title).last().filter(|_| cells.is_one_of(end - 1, TITLE_ENDINGS))?;
        let leads_up = |word: Range<usize>| {
            let written = cells.string(word.clone());
            is_country(cells, &word) || words::tag(&written).is_some_and(|tag| ["v", "p", "c", "r", "d"].contains(&tag))
        };
        while cells.word_end(start) + 2 < end
            && !(vocabulary.has_phrase)(cells.slice(start..end))
            && leads_up(start..cells.word_end(start))
        {
            start = cells.word_end(start);
        }
        let may_be_short = !(vocabulary.has_phrase)(cells.slice(start..end));
        // 本法 and 条例 name no document.
        (end - start > 2 || (end - start == 2 && cells.is_one_of(end - 1, "法") && !cells.is_one_of(start, "本该办")))
            .then(|| Self::name(cells, start..end, Slot::Title { may_be_short }))
    }

    /// The title that follows the article which ends at `article_end`, set apart from it: 第38条 劳动合同法.
    pub fn title_after(cells: Cells, article_end: usize, is_free: &[bool], vocabulary: &Vocabulary) -> Option<Name> {
        let is_in_title =
            |&at: &usize| cells.is(at, Kind::Han) && is_free[at] && (at == article_end) != (cells.gap(at) == Gap::None);
        let end = (article_end..cells.len()).take_while(is_in_title).last()? + 1;
        Self::title_before(cells, end, is_free, vocabulary)
            .filter(|name| name.cells.start >= article_end && (vocabulary.has_phrase)(cells.slice(name.cells.clone())))
    }

    /// A name at `start` that the dictionary lacks, before a noun that says what it is: 栖桐|贸易.
    pub fn unlisted(cells: Cells, start: usize, is_free: &[bool], vocabulary: &Vocabulary) -> Option<Name> {
        let is_joined =
            |at: usize| cells.is(at, Kind::Han) && is_free[at] && (at == start || cells.gap(at) == Gap::None);
        let is_odd = |word: &Range<usize>| is_odd(cells, word, &|word| !(vocabulary.has_phrase)(word));
        let mut end = start;
        while cells.is_word_edge(start) && is_joined(end) && is_odd(&(end..cells.word_end(end))) {
            end = cells.word_end(end);
        }
        let is_company = |end: usize| {
            (end..)
                .take(LONGEST_TRADE)
                .take_while(|&at| is_joined(at))
                .any(|at| at > end && cells.skip_any(at, LEGAL_FORMS).is_some())
        };
        let follows_place =
            || start > 0 && cells.gap(start) == Gap::None && is_place(cells, &(cells.word_start(start)..start));
        let after_two = cells.word_end(start + 1);
        let is_trade_name = cells.is_word_edge(start) && is_company(after_two) && follows_place();
        end = if is_trade_name { end.max(after_two) } else { end };
        // The noun may be odd too: the 片 of 沙韦片.
        if !is_joined(end) && end > start {
            end = cells.word_start(end);
        }
        let class = end..cells.word_end(end);
        let is_name = is_joined(end)
            && (is_trade_name || (is_unlisted(cells, start..end) && is_noun(cells, &class) && class.end - start > 3));
        let slot = if is_name && is_company(end) { Slot::Company } else { Slot::Before };
        is_name.then(|| Self::name(cells, start..end, slot(cells.codes[end..class.end.min(end + 2)].to_vec())))
    }

    pub fn place(cells: Cells, start: usize, is_free: &[bool]) -> Option<Name> {
        let word = start..cells.word_end(start);
        let is_place = cells.is_word_edge(start) && !is_free[word.clone()].contains(&false) && is_place(cells, &word);
        // The 杭州 of 杭州栖桐贸易 is often left out.
        let opens_a_name =
            is_free.get(word.end) == Some(&false) && cells.gap(word.end) == Gap::None && is_taken_han(cells, word.end);
        let end = (start + 2..word.end).find(|&at| cells.skip_any(at, RANKS) == Some(word.end)).unwrap_or(word.end);
        (is_place && !opens_a_name).then(|| Self::name(cells, start..end, Slot::Place))
    }

    /// A word of letters in a Chinese question that no passage has, in any form: OceanBase in a TiDB manual.
    pub fn foreign(cells: Cells, start: usize, is_free: &[bool], vocabulary: &Vocabulary) -> Option<Name> {
        let word = start..cells.unit_end(start);
        let is_alone = |at: usize| !cells.is(at, Kind::Letter) || !cells.continues(at.max(start));
        let is_foreign = word.len() >= SHORTEST_FOREIGN
            && terms::is_english(&cells.codes[word.clone()])
            && !is_free[word.clone()].contains(&false)
            && is_alone(word.end)
            && start.checked_sub(1).is_none_or(is_alone)
            && (0..cells.len()).any(|at| cells.is(at, Kind::Han))
            && !(vocabulary.has_term)(&cells.codes[word.clone()]);
        is_foreign.then(|| Self::name(cells, word, Slot::Foreign))
    }

    pub fn is_title(&self) -> bool {
        matches!(self.slot, Slot::Title { .. })
    }

    pub fn is_place(&self) -> bool {
        matches!(self.slot, Slot::Place)
    }

    pub fn is_foreign(&self) -> bool {
        matches!(self.slot, Slot::Foreign)
    }

    pub fn may_be_short(&self) -> bool {
        matches!(self.slot, Slot::Title { may_be_short: true })
    }

    /// Every place where a passage has this name; failing that, where its subject is another in the same slot.
    pub fn occurrences(&self, passage: Cells, heading_cells: usize) -> Vec<Occurrence> {
        if self.is_title() {
            return self.in_titles(passage, heading_cells);
        }
        let exact = passage.find(&self.name).map(|at| Occurrence::new(at..at + self.name.len(), Verdict::Exact));
        let exact: Vec<_> = exact.collect();
        let sibling = |cells| Occurrence::new(cells, Verdict::Sibling);
        match &self.slot {
            _ if !exact.is_empty() => exact,
            Slot::Place => {
                let subject = passage.words().take_while(|word| word.start <= heading_cells + OPENING_CELLS);
                subject.filter(|word| is_place(passage, word)).map(sibling).collect()
            }
            Slot::Before(class) | Slot::Company(class) => {
                let others =
                    passage.find(class).filter_map(|at| modifier(passage, at, matches!(self.slot, Slot::Company(_))));
                // A part of the name shows that its edge in the query was misjudged.
                let is_other = |other: &Range<usize>| {
                    !self.name.windows(other.len()).any(|part| *part == passage.codes[other.clone()])
                };
                others.filter(is_other).map(sibling).collect()
            }
            _ => Vec::new(),
        }
    }

    fn in_titles(&self, passage: Cells, heading_cells: usize) -> Vec<Occurrence> {
        let ends_title = |end: usize| !passage.is(end, Kind::Han) || passage.gap(end) >= Gap::Space;
        let occurrence = |start: usize| {
            let end = start + self.name.len();
            match start >= heading_cells || ends_title(end) {
                true => Occurrence::new(start..end, Verdict::Exact),
                false => Occurrence::new(start..passage.sentence_end(start), Verdict::Extended),
            }
        };
        let mut found: Vec<_> = passage.find(&self.name).map(occurrence).collect();
        let headings = passage.slice(0..heading_cells);
        if found.iter().all(|occurrence| occurrence.cells.start >= heading_cells) {
            let titles =
                (1..=heading_cells).filter(|&end| ends_title(end) && passage.is_one_of(end - 1, TITLE_ENDINGS));
            let title = |end: usize| (0..end).rfind(|&at| !headings.continues(at)).unwrap_or(0)..end;
            found.extend(titles.map(title).take(1).map(|title| {
                let mut letters = passage.codes[title.clone()].iter();
                let is_short_for_it = self.may_be_short()
                    && self.name.last() == Some(&passage.codes[title.end - 1])
                    && self.name.iter().all(|wanted| letters.any(|code| code == wanted));
                Occurrence::new(title, if is_short_for_it { Verdict::Covered } else { Verdict::Sibling })
            }));
        }
        found
    }
}

fn is_taken_han(cells: Cells, at: usize) -> bool {
    cells.is(at, Kind::Han) && !cells.is_one_of(at, "的在有是和")
}

/// Whether a word may be part of a name: a character that is no everyday word, or a rare word that is tagged as a
/// name, is obscure, or is a noun that `is_new`.
fn is_odd(cells: Cells, word: &Range<usize>, is_new: &dyn Fn(Cells) -> bool) -> bool {
    match (word.len(), frequency(cells, word)) {
        (1, frequency) => frequency <= COMMON_CHARACTER,
        (2, ..=OBSCURE_WORD) => true,
        (_, ..=RARE_WORD) => is_name_tag(cells, word) || (is_noun(cells, word) && is_new(cells.slice(word.clone()))),
        _ => false,
    }
}

/// Whether a run of odd words is unlikely to be everyday language.
fn is_unlisted(cells: Cells, run: Range<usize>) -> bool {
    let run = cells.slice(run);
    (2..=LONGEST_UNLISTED).contains(&run.len()) && run.words().any(|word| frequency(run, &word) <= RARE_CHARACTER)
}

/// The unlisted name before the word at `class` in a passage, with any place before it: 杭州望川.
fn modifier(passage: Cells, class: usize, is_any_word: bool) -> Option<Range<usize>> {
    let is_joined = |end: usize| end > 0 && passage.is(end - 1, Kind::Han) && passage.gap(end) == Gap::None;
    let mut start = class;
    while class - start < LONGEST_UNLISTED
        && is_joined(start)
        && is_odd(passage, &(passage.word_start(start)..start), &|_| true)
    {
        start = passage.word_start(start);
    }
    if is_any_word && class - start < 2 && is_joined(class) && is_joined(class - 1) {
        start = passage.word_start(class - 1);
    }
    let place = Some(passage.word_start(start)..start).filter(|word| is_joined(start) && is_place(passage, word));
    (passage.is_word_edge(class) && (is_unlisted(passage, start..class) || (is_any_word && class - start > 1)))
        .then(|| place.map_or(start, |place| place.start)..class)
}

fn frequency(cells: Cells, word: &Range<usize>) -> usize {
    words::frequency(&cells.string(word.clone()))
}

fn tag(cells: Cells, word: &Range<usize>, is_wanted: impl Fn(&str) -> bool) -> bool {
    cells.is(word.start, Kind::Han) && words::tag(&cells.string(word.clone())).is_some_and(is_wanted)
}

/// jieba tags many other words as places, so the name must also go with a rank in its dictionary: 洛阳市.
fn is_place(cells: Cells, word: &Range<usize>) -> bool {
    let is_ranked = || {
        let written = cells.string(word.clone());
        let stem = RANKS.iter().find_map(|rank| written.strip_suffix(rank)).unwrap_or(&written);
        stem.chars().count() > 1 && RANKS.iter().any(|rank| words::JIEBA.has_word(&format!("{stem}{rank}")))
    };
    word.len() > 1 && cells.is(word.start, Kind::Han) && is_ranked() && tag(cells, word, |tag| tag == PLACE_TAG)
}

fn is_country(cells: Cells, word: &Range<usize>) -> bool {
    cells.is_one_of(word.end - 1, "国") && tag(cells, word, |tag| tag == PLACE_TAG)
}

fn is_noun(cells: Cells, word: &Range<usize>) -> bool {
    tag(cells, word, |tag| tag.contains(NOUN_TAG))
}

/// jieba tags proper nouns with two letters, of which the first is that of a noun.
fn is_name_tag(cells: Cells, word: &Range<usize>) -> bool {
    tag(cells, word, |tag| tag.len() > 1 && tag.starts_with(NOUN_TAG))
}
