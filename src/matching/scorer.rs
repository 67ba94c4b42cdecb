//! The lexical score of one passage: the share of the query's weight that it matches, and how closely together.

use std::ops::Range;
use std::rc::Rc;

use super::bounds::larger;
use super::matcher::{Match, Matcher};
use crate::View;
use crate::analysis::{Cells, terms};
use crate::query::Query;
use crate::tuning::words::*;

/// The arithmetic of the score for one query, which its bounds share.
#[derive(Clone, Copy)]
pub(super) struct Formula {
    k1: f32,
    pub verbatim_weight: f32,
    pub mean_length: f32,
}

impl Formula {
    /// BM25's term for a passage's length: how many occurrences bring a term half way to its most.
    #[inline(always)]
    pub fn saturation(self, cells: f32) -> f32 {
        self.k1 * (1.0 - B) + self.k1 * B / self.mean_length * cells
    }

    /// The evidence of `count` occurrences: 1 for one in a passage of mean length. A count below 1 is a partial match.
    #[inline(always)]
    pub fn saturate(self, count: f32, saturation: f32) -> f32 {
        count * (1.0 + self.k1) / (larger(count, 1.0) + saturation)
    }

    #[inline(always)]
    pub fn total_weight(self) -> f32 {
        1.0 + CLOSENESS + self.verbatim_weight
    }

    #[inline(always)]
    pub fn combine(self, coverage: f32, closeness: f32, verbatim: f32) -> f32 {
        (coverage + CLOSENESS * closeness + self.verbatim_weight * verbatim) / self.total_weight()
    }
}

/// The share of its score that a passage keeps, by the evidence for the best of the query's words.
#[inline(always)]
pub(super) fn wholeness(best_word: f32) -> f32 {
    1.0 - (1.0 - SCATTERED) * larger(1.0 - 2.0 * best_word, 0.0)
}

/// A change here needs the same change in [`Bounds`](super::Bounds), or searches will miss passages.
#[derive(Clone)]
pub(crate) struct Scorer {
    pub query: Rc<Query>,
    pub(super) matcher: Rc<Matcher>,
    pub(super) formula: Formula,
    pub(super) phrases: Vec<Range<usize>>,
    /// The weight of the units before each cell of the query.
    weight_before: Vec<f32>,
    // The rest is about the passage being scored.
    pub(super) matches: Vec<Match>,
    counts: Vec<f32>,
    evidence: Vec<f32>,
    in_window: Vec<u32>,
    longest_runs: Vec<f32>,
}

impl Scorer {
    /// `mean_length` is the mean cells in a passage.
    pub fn new(query: Rc<Query>, mean_length: f32) -> Self {
        let mut weight_before = vec![0.0; query.text.codes.len() + 1];
        let units = query.terms.iter().filter(|term| term.view == View::Character);
        units.for_each(|term| weight_before[term.cells.end] = term.weight);
        (1..weight_before.len()).for_each(|at| weight_before[at] += weight_before[at - 1]);
        let words = query.text.cells().words().count() as f32;
        let wordiness = ((words - KEYWORDS_UP_TO) / (SENTENCE_FROM - KEYWORDS_UP_TO)).clamp(0.0, 1.0);
        let between = |keywords: f32, sentence: f32| keywords + (sentence - keywords) * wordiness;
        let (needles, phrases) = (query.terms.len() + query.alternatives.len(), query.phrases());
        Self {
            matcher: Matcher::new(&query).into(),
            formula: Formula {
                k1: between(K1_KEYWORDS, K1_SENTENCE),
                verbatim_weight: between(VERBATIM_KEYWORDS, VERBATIM_SENTENCE),
                mean_length,
            },
            weight_before,
            matches: Vec::new(),
            counts: vec![0.0; needles],
            evidence: vec![0.0; query.terms.len()],
            in_window: vec![0; needles],
            longest_runs: vec![0.0; phrases.len()],
            phrases,
            query,
        }
    }

    /// The weight of the units in some cells of the query.
    pub(super) fn weight_of(&self, cells: Range<usize>) -> f32 {
        self.weight_before[cells.end] - self.weight_before[cells.start]
    }

    /// How well a passage matches each term, itself or by an alternative.
    pub fn evidence_in(&mut self, passage: Cells) -> &[f32] {
        self.matcher.find(passage, &mut self.matches);
        self.counts.fill(0.0);
        for found in &self.matches {
            let count = &mut self.counts[found.needle];
            // A partial match is a share of one occurrence, however often it is repeated.
            *count = match found.strength {
                1.0 => (*count as u32 + 1) as f32,
                share => count.max(share),
            };
        }
        let (formula, saturation) = (self.formula, self.formula.saturation(passage.len() as f32));
        let (of_terms, of_alternatives) = self.counts.split_at(self.evidence.len());
        self.evidence
            .iter_mut()
            .zip(of_terms)
            .for_each(|(evidence, &count)| *evidence = formula.saturate(count, saturation));
        for (alternative, &count) in
            self.query.alternatives.iter().zip(of_alternatives).filter(|&(_, &count)| count > 0.0)
        {
            let earned = alternative.share * formula.saturate(count, saturation);
            alternative.terms.iter().for_each(|&term| self.evidence[term] = self.evidence[term].max(earned));
        }
        &self.evidence
    }

    /// About 1 for a passage of ordinary length that has the whole query once, as it was asked.
    pub fn score(&mut self, passage: Cells, heading_cells: usize) -> f32 {
        self.evidence_in(passage);
        let terms = &self.query.terms;
        let coverage: f32 = terms.iter().zip(&self.evidence).map(|(term, evidence)| term.weight * evidence).sum();
        let words = terms.iter().zip(&self.evidence).filter(|(term, _)| term.is_shown);
        let best_word = words.map(|(_, &evidence)| evidence).reduce(larger).unwrap_or(1.0);
        // A synonym is in one piece, as the word itself would be.
        let synonyms =
            self.query.alternatives.iter().zip(&self.counts[terms.len()..]).filter(|&(_, &count)| count > 0.0);
        let synonym =
            synonyms.map(|(alternative, count)| count.min(1.0) * alternative.weight(terms)).fold(0.0, f32::max);
        let (closeness, verbatim) =
            (self.densest_window(heading_cells).max(synonym), self.verbatim(passage).max(synonym * synonym));
        wholeness(best_word) * self.formula.combine(coverage, closeness, verbatim)
    }

    /// The most weight that the headings and any one stretch of the text have between them.
    fn densest_window(&mut self, heading_cells: usize) -> f32 {
        let width = WINDOW_SLACK + self.query.text.codes.len() * 3 / 2;
        let weight = |found: &Match| {
            self.query.terms.get(found.needle).filter(|_| found.strength == 1.0).map(|term| term.weight)
        };
        self.in_window.fill(0);
        let mut oldest = self.matches.partition_point(|found| found.cells.start < heading_cells);
        let (mut total, mut best) = (0.0, 0.0f32);
        for found in &self.matches {
            let Some(entering) = weight(found) else { continue };
            self.in_window[found.needle] += 1;
            total += if self.in_window[found.needle] == 1 { entering } else { 0.0 };
            while let Some(leaving) =
                self.matches.get(oldest).filter(|leaving| leaving.cells.start + width < found.cells.start)
            {
                if let Some(lost) = weight(leaving) {
                    self.in_window[leaving.needle] -= 1;
                    total -= if self.in_window[leaving.needle] == 0 { lost } else { 0.0 };
                }
                oldest += 1;
            }
            best = best.max(total);
        }
        best
    }

    /// How much of each phrase the passage has word for word. Half a phrase earns a quarter.
    fn verbatim(&mut self, passage: Cells) -> f32 {
        let (asked, cells) = (&self.query.text.codes, self.query.text.cells());
        self.longest_runs.fill(0.0);
        // Where the run being followed ends, in the passage and in the query.
        let mut followed = (0, 0);
        for found in self.matches.iter().filter(|found| found.strength == 1.0) {
            let Some(term) = self.query.terms.get(found.needle).filter(|term| term.view == View::Character) else {
                continue;
            };
            let (start, at) = (term.cells.start, found.cells.start);
            if at < followed.0 && followed.0 - at + start == followed.1 {
                continue;
            }
            let phrase = self.phrases.partition_point(|phrase| phrase.end <= start);
            let Some(room) = self.phrases.get(phrase).map(|phrase| phrase.end - start) else { continue };
            // Another form of a word, such as its plural, counts for itself but starts no run.
            let room = if passage.has_at(at, &asked[term.cells.clone()]) && found.cells.len() == term.cells.len() {
                room
            } else {
                0
            };
            let is_same = |&step: &usize| {
                passage.codes.get(at + step) == Some(&asked[start + step]) && passage.continues(at + step)
            };
            let length = (term.cells.len()..room).take_while(is_same).count() + term.cells.len();
            followed = (at + length, start + length);
            // 笔记本质量 has no more of 笔记本质保 than its first word, and 第12 no more of 第1 than 第.
            // But 8.1.0 has all of 8.1.
            let is_edge = |&length: &usize| {
                let last_unit = || &asked[cells.unit_start(start + length)..start + length];
                length == term.cells.len()
                    || passage.is_unit_edge(at + length)
                    || (passage.is_one_of(at + length, ".") && terms::is_dotted(last_unit()))
            };
            let length = (term.cells.len()..=length).rfind(is_edge).unwrap_or(length);
            let length = (1..=length).rfind(|&length| cells.is_word_edge(start + length)).unwrap_or(length);
            self.longest_runs[phrase] =
                self.longest_runs[phrase].max(self.weight_before[start + length] - self.weight_before[start]);
        }
        let weight = |phrase: &Range<usize>| {
            (self.weight_before[phrase.end] - self.weight_before[phrase.start]).max(f32::MIN_POSITIVE)
        };
        let earned = self.phrases.iter().zip(&self.longest_runs).map(|(phrase, run)| run * run / weight(phrase));
        earned.sum::<f32>() / self.weight_before[asked.len()].max(f32::MIN_POSITIVE)
    }
}
