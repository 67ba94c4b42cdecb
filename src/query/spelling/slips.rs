//! Words of letters with a slip of the finger: kubernates for kubernetes.

use std::ops::Range;

use super::{MOST_ATTEMPTS, Speller};
use crate::analysis::{Gap, Kind, terms};
use crate::query::pinyin;
use crate::tuning::spelling::*;

impl Speller<'_> {
    /// A word of letters that the collection lacks, and that is no part of a code.
    pub(super) fn may_be_slip(&self, word: &Range<usize>) -> bool {
        let (cells, codes) = (self.cells, &self.cells.codes[word.clone()]);
        let is_tied = |edge: usize, other: usize| cells.is(other, Kind::Digit) && cells.gap(edge) <= Gap::Joiner;
        word.len() >= SHORTEST_SLIP
            && terms::is_english(codes)
            && !is_tied(word.end, word.end)
            && !(word.start > 0 && is_tied(word.start, word.start - 1))
            && self.frequencies.of(codes) == 0
            && !self.lexicon.has_synonyms(codes)
            && pinyin::syllables(&cells.string(word.clone())).is_none()
    }

    /// The commonest of the closest words that start with the same letter.
    pub(super) fn slip(&self, word: &Range<usize>) -> Option<String> {
        let typed = self.cells.string(word.clone());
        let most = if typed.len() < SHORTEST_DOUBLE_SLIP { 1 } else { 2 };
        // Terms are stems, so each is compared with about as much of the typed word.
        let is_close = |term: &str| {
            let lengths = term.len().saturating_sub(1)..=(term.len() + 1).min(typed.len());
            (typed.len().saturating_sub(LONGEST_ENDING).max(SHORTEST_SLIP - 1)..=typed.len() + most)
                .contains(&term.len())
                && term.is_ascii()
                && lengths.into_iter().any(|length| strsim::osa_distance(term, &typed[..length]) <= most)
        };
        // The second letter is right, swapped with the third, or in place of a vowel.
        let mut starts: Vec<String> =
            typed[1..3].chars().chain("aeiou".chars()).map(|second| format!("{}{second}", &typed[..1])).collect();
        starts.sort_unstable();
        starts.dedup();
        let source = self.frequencies.source;
        let mut terms = self.frequencies.or_record(source.terms_starting(&starts, &is_close));
        terms.sort_by_key(|&(_, frequency)| std::cmp::Reverse(frequency));
        let words =
            terms.iter().take(MOST_ATTEMPTS).filter_map(|(term, _)| self.frequencies.or_record(source.word_of(term)));
        let close =
            words.map(|word| (strsim::osa_distance(&word, &typed), word)).filter(|&(distance, _)| distance <= most);
        close.min_by_key(|&(distance, _)| distance).map(|(_, word)| word)
    }
}
