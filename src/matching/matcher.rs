//! Finds all of a query's terms and alternatives in a passage's cells, in one pass.

use std::ops::Range;

use crate::analysis::{Cells, Gap, Kind, terms};
use crate::quantities::is_numeral_at;
use crate::query::{Alternative, Query, Term};
use crate::tuning::words::{ABBREVIATED, INSIDE_A_NUMBER, INSIDE_A_WORD};
use crate::{View, simd};

const SLOTS: usize = 2048;
/// An abbreviation's characters stand at most this far apart in what it abbreviates: 环境影响评价.
const ABBREVIATION_REACH: usize = 4;

/// How a needle's edges must lie.
enum Rule {
    /// On the edges of units.
    Units,
    /// As `Units`, or the same English stem.
    English(String),
    /// As `Units`, or part of a longer number or version.
    Number,
    /// Two Han characters: side by side, or as in an abbreviation.
    HanPair,
    /// Only its digits need end on a unit's edge, since it holds just one letter of the word beside them.
    Pair,
    /// On the edges of words, or for less inside them.
    Word,
    /// On at least one word's edge.
    Synonym,
}

struct Needle {
    codes: Vec<u16>,
    rule: Rule,
    /// The next needle with the same slot, from 1.
    next: u16,
}

/// Needles are numbered as the query's terms, and then its alternatives.
#[derive(Clone)]
pub(super) struct Match {
    pub needle: usize,
    pub cells: Range<usize>,
    /// 1 for a full match.
    pub strength: f32,
}

pub(super) struct Matcher {
    needles: Vec<Needle>,
    /// For each first cell, hashed, its first needle from 1.
    slots: Box<[u16; SLOTS]>,
}

impl Matcher {
    pub fn new(query: &Query) -> Self {
        let cells = query.text.cells();
        let english = |codes: &[u16]| terms::is_english(codes).then(|| Rule::English(terms::spell(codes)));
        let terms = query.terms.iter().map(|term| {
            let codes = &cells.codes[term.cells.clone()];
            let rule = match term.view {
                View::Character if cells.is(term.cells.start, Kind::Digit) => Rule::Number,
                View::Character => english(codes).unwrap_or(Rule::Units),
                View::Bigram if may_be_abbreviated(query, term) => Rule::HanPair,
                View::Bigram if term.cells.clone().all(|at| cells.is(at, Kind::Letter)) => {
                    english(codes).unwrap_or(Rule::Units)
                }
                View::Bigram => Rule::Pair,
                View::Word => Rule::Word,
            };
            (codes, rule)
        });
        let alternatives = query.alternatives.iter().map(|Alternative { codes, witness, .. }| {
            // One that is looked up by a part of itself has several words, and is not inflected as one.
            (&codes[..], english(codes).filter(|_| codes == witness).unwrap_or(Rule::Synonym))
        });
        let mut matcher = Self { needles: Vec::new(), slots: Box::new([0; SLOTS]) };
        for (codes, rule) in terms.chain(alternatives) {
            let slot = &mut matcher.slots[usize::from(codes[0]) % SLOTS];
            matcher.needles.push(Needle { codes: codes.to_vec(), rule, next: *slot });
            *slot = matcher.needles.len() as u16;
        }
        matcher
    }

    /// Replaces `matches` with those in `passage`, in the order of their starts.
    pub fn find(&self, passage: Cells, matches: &mut Vec<Match>) {
        matches.clear();
        for (chunk, codes) in passage.codes.chunks(64).enumerate() {
            // Collecting the few likely cells first spares a mispredicted branch at each.
            let likely = codes
                .iter()
                .rfold(0u64, |bits, &code| bits << 1 | u64::from(self.slots[usize::from(code) % SLOTS] != 0));
            for at in simd::bits(likely).map(|bit| chunk * 64 + bit as usize) {
                let code = passage.codes[at];
                let mut link = self.slots[usize::from(code) % SLOTS];
                while let Some(needle) = usize::from(link).checked_sub(1) {
                    let candidate = &self.needles[needle];
                    if candidate.codes[0] == code
                        && let Some((end, strength)) = candidate.test(passage, at)
                    {
                        matches.push(Match { needle, cells: at..end, strength });
                    }
                    link = candidate.next;
                }
            }
        }
    }
}

impl Needle {
    /// The end and strength of a match at `at`, where the first cell is known to agree.
    #[inline]
    fn test(&self, passage: Cells, at: usize) -> Option<(usize, f32)> {
        let end = at + self.codes.len();
        let is_there = self.codes.len() == 1 || passage.has_at(at, &self.codes);
        let is_whole = || is_there && passage.is_unit_edge(at) && passage.is_unit_edge(end);
        let word_edges = || u8::from(passage.is_word_edge(at)) + u8::from(passage.is_word_edge(end));
        // The index has units and pairs of them, so a term that is spread over more could not be looked up.
        let is_scattered =
            || self.codes.len() > 2 && (at + 1..end).filter(|&inner| passage.is_unit_edge(inner)).count() > 1;
        let strength = match &self.rule {
            Rule::Units | Rule::English(_) | Rule::Number | Rule::Pair if is_there && is_scattered() => return None,
            Rule::HanPair if !is_there => return abbreviated(passage, at, self.codes[1]),
            Rule::English(stem) if !is_whole() => return inflected(passage, at, &self.codes, stem),
            Rule::Number if is_there && !is_whole() => {
                let number = &passage.codes[passage.unit_start(at + 1)..passage.unit_end(at)];
                let is_part = self.codes.len() >= terms::PART && terms::is_long_number(number);
                let is_family =
                    passage.is_unit_edge(at) && passage.is_one_of(end, ".") && terms::is_dotted(&self.codes);
                (is_part || is_family).then_some(INSIDE_A_NUMBER)?
            }
            Rule::Pair => {
                let is_clean =
                    |edge: usize, inner: usize| passage.is_unit_edge(edge) || passage.is(inner, Kind::Letter);
                (is_there && is_clean(at, at) && is_clean(end, end - 1)).then_some(1.0)?
            }
            _ if !is_whole() => return None,
            Rule::Word if word_edges() < 2 => {
                if self.codes.len() == 1 {
                    0.0
                } else {
                    INSIDE_A_WORD
                }
            }
            Rule::Synonym if word_edges() < if self.codes.len() == 1 { 2 } else { 1 } => return None,
            // 三十二万 has no 十二万 in it.
            Rule::Synonym
                if at > 0 && passage.continues(at) && is_numeral_at(passage, at) && is_numeral_at(passage, at - 1) =>
            {
                return None;
            }
            _ => 1.0,
        };
        (strength > 0.0).then_some((end, strength))
    }
}

pub(super) fn may_be_abbreviated(query: &Query, term: &Term) -> bool {
    let is_han_pair = term.cells.len() == 2 && term.cells.clone().all(|at| query.text.cells().is(at, Kind::Han));
    query.allows_abbreviations && term.view == View::Bigram && is_han_pair
}

/// An abbreviation takes the first character of a word, and another from close behind it.
fn abbreviated(passage: Cells, at: usize, second: u16) -> Option<(usize, f32)> {
    let mut reach = (at + 2..passage.len()).take(ABBREVIATION_REACH);
    let found = reach.find(|&later| passage.codes[later] == second)?;
    let is_unbroken = (at + 1..=found).all(|between| passage.gap(between) <= Gap::Joiner);
    (is_unbroken && passage.is_word_edge(at)).then_some((found + 1, ABBREVIATED))
}

fn inflected(passage: Cells, at: usize, word: &[u16], stem: &str) -> Option<(usize, f32)> {
    // Stemming is slow, and changes only the end of a word.
    let shared = &word[..stem.len().saturating_sub(1).clamp(1, word.len())];
    let end = (passage.is_unit_edge(at) && passage.has_at(at, shared)).then(|| passage.unit_end(at))?;
    (terms::spell(&passage.codes[at..end]) == stem).then_some((end, 1.0))
}
