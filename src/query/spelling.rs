//! Wrong homophones and slips of the finger, read as the collection's word. What the collection has is never changed.

use std::ops::Range;

use super::statistics::Frequencies;
use super::{Lexicon, pinyin};
use crate::analysis::words::{self, JIEBA};
use crate::analysis::{Cells, Gap, Kind, Text, entries, terms};
use crate::tuning::spelling::*;

/// The most characters that are read as one word.
const LONGEST_WORD: usize = 4;
/// Bounds the work on a long text of words that the collection lacks.
const MOST_ATTEMPTS: usize = 64;
const MOST_SLIPS: usize = 3;

pub(super) struct Speller<'a> {
    pub cells: Cells<'a>,
    /// For each cell, whether it is plain content, and not quoted, listed or a time.
    pub is_free: &'a [bool],
    pub lexicon: &'a Lexicon,
    pub frequencies: &'a Frequencies<'a>,
}

impl Speller<'_> {
    /// The cells to replace, in order, each with its reading.
    pub fn corrections(&self) -> Vec<(Range<usize>, String)> {
        let (cells, mut found) = (self.cells, Vec::<(Range<usize>, String)>::new());
        let (mut attempts, mut slips) = (0..MOST_ATTEMPTS, 0..MOST_SLIPS);
        for word in cells.words().filter(|word| self.is_free[word.start]) {
            if found.last().is_some_and(|(last, _)| word.start < last.end) {
                continue;
            }
            if cells.is(word.start, Kind::Han) {
                let mut suspects = self.spans_from(word.start).filter(|span| self.is_suspect(span)).zip(&mut attempts);
                found.extend(suspects.find_map(|(span, _)| Some((span.clone(), self.homophone(span)?))));
            } else if self.may_be_slip(&word) && slips.next().is_some() {
                found.extend(self.slip(&word).map(|reading| (word, reading)));
            }
        }
        found
    }

    /// The runs of whole Han words from `start`, the longest first.
    fn spans_from(&self, start: usize) -> impl Iterator<Item = Range<usize>> {
        let cells = self.cells;
        let is_next = |&at: &usize| cells.is(at, Kind::Han) && self.is_free[at] && cells.gap(at) == Gap::None;
        let longest = start + 1 + (start + 1..start + LONGEST_WORD).take_while(is_next).count();
        (start + 2..=longest).rev().filter(move |&end| cells.is_word_edge(end)).map(move |end| start..end)
    }

    /// How many passages have the rarest pair of characters in a span.
    fn rarest_pair(&self, span: &Range<usize>) -> usize {
        self.cells.codes[span.clone()].windows(2).map(|pair| self.frequencies.of(pair)).min().unwrap_or(0)
    }

    /// A typo makes a word that the collection lacks, or leaves a character outside any word.
    fn is_suspect(&self, span: &Range<usize>) -> bool {
        let typed = self.cells.slice(span.clone());
        match typed.words().any(|word| word.len() == 1) {
            true => span.len() == 3 || self.rarest_pair(span) == 0,
            false => {
                typed.word_end(0) == span.len()
                    && self.rarest_pair(span) == 0
                    && !self.lexicon.has_synonyms(typed.codes)
            }
        }
    }

    fn homophone(&self, span: Range<usize>) -> Option<String> {
        let typed: Vec<char> = self.cells.string(span.clone()).chars().collect();
        // 李晓明 may well be another person than 李小明.
        let is_person =
            typed.len() <= 3 && words::is_clear_surname(typed[0]) && self.cells.is_word_edge(span.start + 1);
        let is_everyday = |character: &char| words::frequency(&character.to_string()) > COMMON_CHARACTER;
        if typed.len() != span.len()
            || is_person
            || (typed.len() == 2 && self.cells.is_word_edge(span.start + 1) && typed.iter().all(is_everyday))
        {
            return None;
        }
        let is_rare = self.rarest_pair(&span) <= RARE_PAIR;
        let mut readings: Vec<Vec<char>> = (0..typed.len()).flat_map(|at| replaced(&typed, at)).collect();
        if is_rare && typed.len() > 2 {
            let first: Vec<_> =
                replaced(&typed, 1).filter(|reading| self.has_pair(reading, 0) || self.has_pair(reading, 1)).collect();
            readings.extend(first.iter().flat_map(|reading| [0, 2].map(|at| replaced(reading, at))).flatten());
        }
        let least = self.least_frequency(&span);
        let is_likely = |reading: &Vec<char>, written: &str| match JIEBA.has_word(written) {
            true => words::frequency(written) as f32 >= least,
            false => is_rare && self.is_unlisted_word(&span, &typed, reading),
        };
        let mut likely: Vec<String> = readings
            .iter()
            .map(|reading| (reading, String::from_iter(reading)))
            .filter_map(|(reading, written)| is_likely(reading, &written).then_some(written))
            .collect();
        likely.sort_by_cached_key(|written| std::cmp::Reverse(words::frequency(written)));
        let reading = likely.into_iter().find(|written| self.fits(&span, written))?;
        (!self.frequencies.has_phrase(self.cells.slice(span))).then_some(reading)
    }

    /// Whether the collection has a reading. In place of a real word (自燃), it must have it beside the same neighbour,
    /// or the two must be known to be confused.
    fn fits(&self, span: &Range<usize>, reading: &str) -> bool {
        let cells = self.cells;
        let has = |phrase: &str| self.frequencies.has_phrase(Text::new(phrase).cells());
        let is_neighbour = |at: usize, edge: usize| self.is_free.get(at) == Some(&true) && cells.continues(edge);
        let is_confused = || {
            let typed = cells.string(span.clone());
            typed.chars().zip(reading.chars()).all(|(a, b)| a == b || lookalikes(a).any(|other| other == b))
        };
        let after_neighbour = || {
            span.start > 0
                && is_neighbour(span.start - 1, span.start)
                && has(&(cells.string(cells.word_start(span.start)..span.start) + reading))
        };
        let before_neighbour = || {
            is_neighbour(span.end, span.end)
                && has(&(reading.to_owned() + &cells.string(span.end..cells.word_end(span.end))))
        };
        has(reading)
            && (cells.word_end(span.start) < span.end || is_confused() || after_neighbour() || before_neighbour())
    }

    /// How common a word of the dictionary must be, to be likelier than the typed words at face value.
    fn least_frequency(&self, span: &Range<usize>) -> f32 {
        let typed = self.cells.slice(span.clone());
        let shares = typed.words().map(|word| words::frequency(&typed.string(word)) as f32 / words::CORPUS_WORDS);
        let odds = if typed.word_end(0) == span.len() { ODDS_AGAINST_A_WORD } else { ODDS_AGAINST_CHARACTERS };
        odds * words::CORPUS_WORDS * shares.product::<f32>()
    }

    /// A name or a term that the dictionary lacks is trusted if it is long, and mends only one stray character.
    fn is_unlisted_word(&self, span: &Range<usize>, typed: &[char], reading: &[char]) -> bool {
        let mut changed = (0..typed.len()).filter(|&at| typed[at] != reading[at]);
        let (Some(at), None) = (changed.next(), changed.next()) else { return false };
        let pairs = || at.saturating_sub(1)..(at + 1).min(typed.len() - 1);
        let is_stray =
            |at: usize| self.cells.is_word_edge(span.start + at) && self.cells.is_word_edge(span.start + at + 1);
        let (place, frequency) = (span.start + at, |character: char| words::frequency(&character.to_string()));
        let mut typed_pairs = self.cells.codes[place.saturating_sub(1)..self.cells.len().min(place + 2)].windows(2);
        // Beside a whole word, a stray character is usually meant, unless the collection has it nowhere.
        let is_slip = || {
            self.frequencies.of(&[typed[at] as u16]) == 0
                && frequency(reading[at]) < COMMON_CHARACTER
                && self.frequencies.of(&[reading[at] as u16]) > RARE_PAIR
        };
        typed.len() > 2
            && is_stray(at)
            && (pairs().any(|pair| is_stray(pair) && is_stray(pair + 1)) || is_slip())
            && typed_pairs.all(|pair| self.frequencies.of(pair) == 0)
            && pairs().all(|pair| self.has_pair(reading, pair))
            && (pairs().len() == 2 || frequency(typed[at]) < COMMON_CHARACTER)
    }

    fn has_pair(&self, word: &[char], at: usize) -> bool {
        self.frequencies.of(&[word[at] as u16, word[at + 1] as u16]) > 0
    }

    /// A word of letters that the collection lacks, and that is no part of a code.
    fn may_be_slip(&self, word: &Range<usize>) -> bool {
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
    fn slip(&self, word: &Range<usize>) -> Option<String> {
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
        let source = self.frequencies.source;
        let mut terms = self.frequencies.or_record(source.terms_starting(&[typed.chars().next()?], &is_close));
        terms.sort_by_key(|&(_, frequency)| std::cmp::Reverse(frequency));
        let words =
            terms.iter().take(MOST_ATTEMPTS).filter_map(|(term, _)| self.frequencies.or_record(source.word_of(term)));
        let close =
            words.map(|word| (strsim::osa_distance(&word, &typed), word)).filter(|&(distance, _)| distance <= most);
        close.min_by_key(|&(distance, _)| distance).map(|(_, word)| word)
    }
}

/// `word` with each character that may have been meant at one place.
fn replaced(word: &[char], at: usize) -> impl Iterator<Item = Vec<char>> {
    let typed = word[at];
    let others = pinyin::homophones(typed).iter().copied().chain(lookalikes(typed));
    others.filter(move |&other| other != typed).map(move |other| [&word[..at], &[other], &word[at + 1..]].concat())
}

fn lookalikes(character: char) -> impl Iterator<Item = char> {
    let groups = entries(include_str!("../../dict/lookalike-characters.txt"));
    groups.filter(move |group| group.contains(character)).flat_map(str::chars)
}
