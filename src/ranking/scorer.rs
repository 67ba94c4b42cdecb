//! The lexical score of one passage: the share of the query's weight that it matches, and how closely together.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::matcher::{Match, Matcher};
use crate::View;
use crate::analysis::Cells;
use crate::index::{Reader, RowId};
use crate::query::Query;

/// BM25's `b`: how much a passage's length counts against it.
const B: f32 = 0.8;
/// What closeness and exact wording add, against 1 for having the terms at all.
const CLOSENESS_WEIGHT: f32 = 0.45;
const VERBATIM_WEIGHT: f32 = 0.45;
/// What is left to a passage that has characters of the query but none of its words: 质量保证 for 质保.
const SCATTERED: f32 = 0.5;
/// Terms are close within one and a half times the query's length and this many cells.
const WINDOW_SLACK: usize = 16;
/// How many passages on either side may support one.
const NEIGHBOURS: u32 = 2;

pub(super) struct Scorer<'a> {
    query: &'a Query,
    reader: &'a Reader<'a>,
    pub matcher: Matcher<'a>,
    mean_length: f32,
    k1: f32,
    verbatim_weight: f32,
    /// The weight of the characters before each cell of the query.
    weight_before: Vec<f32>,
    /// For each row scored so far, its score and where its evidence starts.
    scored: FxHashMap<RowId, (f32, usize)>,
    /// For each such row, how well it matches each term.
    evidence: Vec<f32>,
    matches: Vec<Match>,
    counts: Vec<f32>,
    in_window: Vec<u16>,
    phrases: Vec<Range<usize>>,
    longest_runs: Vec<f32>,
}

impl<'a> Scorer<'a> {
    pub fn new(query: &'a Query, reader: &'a Reader<'a>, allows_abbreviations: bool) -> Self {
        let mut weight_before = vec![0.0; query.text.codes.len() + 1];
        query
            .terms
            .iter()
            .filter(|term| term.view == View::Character)
            .for_each(|term| weight_before[term.cells.end] = term.weight);
        (1..weight_before.len()).for_each(|at| weight_before[at] += weight_before[at - 1]);
        let phrases = query.phrases();
        // From 0 for a few keywords to 1 for a sentence, whose wording matters less and whose repeats matter more.
        let wordiness = ((query.text.cells().words().count() as f32 - 4.0) / 8.0).clamp(0.0, 1.0);
        let needles = query.terms.len() + query.alternatives.len();
        Self {
            query,
            reader,
            matcher: Matcher::new(query, allows_abbreviations),
            k1: 0.2 + 0.5 * wordiness,
            verbatim_weight: VERBATIM_WEIGHT * (1.0 - 0.5 * wordiness),
            mean_length: reader.mean_length(),
            weight_before,
            scored: FxHashMap::with_capacity_and_hasher(128, Default::default()),
            evidence: Vec::with_capacity(128 * query.terms.len()),
            matches: Vec::with_capacity(256),
            counts: vec![0.0; needles],
            in_window: vec![0; needles],
            longest_runs: vec![0.0; phrases.len()],
            phrases,
        }
    }

    /// BM25's term for a passage's length: how many occurrences bring a term half way to its most.
    pub fn saturation(&self, cells: usize) -> f32 {
        self.k1 * (1.0 - B + B * cells as f32 / self.mean_length)
    }

    /// About 1 for a passage of ordinary length that has the whole query once, as it was asked.
    pub fn score(&mut self, row: RowId) -> f32 {
        if let Some(&(score, _)) = self.scored.get(&row) {
            return score;
        }
        let (passage, heading_cells) =
            (self.reader.snapshot.cells(row), self.reader.snapshot.facts(row).heading_cells as usize);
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
        let saturation = self.saturation(passage.len());
        let saturate = |count: f32| count.min(1.0) * count.max(1.0) * (1.0 + self.k1) / (count.max(1.0) + saturation);
        let (start, terms) = (self.evidence.len(), &self.query.terms);
        self.evidence.extend(self.counts[..terms.len()].iter().map(|&count| saturate(count)));
        let evidence = &mut self.evidence[start..];
        for (alternative, &count) in
            self.query.alternatives.iter().zip(&self.counts[terms.len()..]).filter(|&(_, &count)| count > 0.0)
        {
            alternative
                .terms
                .iter()
                .for_each(|&term| evidence[term] = evidence[term].max(alternative.share * saturate(count)));
        }
        let coverage: f32 = terms.iter().zip(&*evidence).map(|(term, evidence)| term.weight * evidence).sum();
        let words = terms.iter().zip(&*evidence).filter(|(term, _)| term.is_shown);
        let best_word = words.map(|(_, &evidence)| evidence).reduce(f32::max).unwrap_or(1.0);
        let wholeness = SCATTERED + (1.0 - SCATTERED) * (2.0 * best_word).min(1.0);
        // A synonym is in one piece, as the word itself would be.
        let synonym = self
            .query
            .alternatives
            .iter()
            .zip(&self.counts[terms.len()..])
            .map(|(alternative, count)| count.min(1.0) * alternative.weight(terms))
            .fold(0.0, f32::max);
        let (closeness, verbatim) =
            (self.densest_window(heading_cells).max(synonym), self.verbatim(passage).max(synonym * synonym));
        let score = wholeness * (coverage + CLOSENESS_WEIGHT * closeness + self.verbatim_weight * verbatim)
            / (1.0 + CLOSENESS_WEIGHT + self.verbatim_weight);
        self.scored.insert(row, (score, start));
        score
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
            let is_same = |&step: &usize| {
                passage.codes.get(at + step) == Some(&asked[start + step]) && passage.continues(at + step)
            };
            let length = (term.cells.len()..room).take_while(is_same).count() + term.cells.len();
            followed = (at + length, start + length);
            // 笔记本质量 has no more of 笔记本质保 than its first word.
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

    /// The weight that a passage lacks and the passages around it have. A model's limit cuts text finer than its
    /// meaning, so a question's words are often spread over neighbours.
    pub fn support(&mut self, row: RowId) -> f32 {
        let document = self.reader.snapshot.document_rows(row);

        let nearby = row.saturating_sub(NEIGHBOURS).max(document.start)..(row + NEIGHBOURS + 1).min(document.end);
        if nearby.len() == 1 {
            return 0.0;
        }
        nearby.clone().for_each(|row| _ = self.score(row));
        let evidence = |row: RowId| &self.evidence[self.scored[&row].1..];
        let (own, around): (_, Vec<&[f32]>) = (evidence(row), nearby.map(evidence).collect());
        let gain = |term: usize| around.iter().map(|evidence| evidence[term]).fold(0.0, f32::max) - own[term];
        self.query.terms.iter().enumerate().map(|(index, term)| term.weight * gain(index)).sum()
    }
}
