//! The lexical leg's first pass: rough scores from the postings of the selective terms.
//!
//! Common characters have long lists and little weight, so they are read only when the rest finds too little. The
//! candidates are then scored from their cells, with every term. A few rows are quicker to score than to look up.

use std::cell::Cell;

use super::scorer::Scorer;
use crate::index::{self, Leaders, Reader, RowId, RowSet};
use crate::query::Query;
use crate::simd::{self, Bar, Level, STRETCH};

/// A full match comes to this, which leaves room for repeats and alternatives in 16 bits.
const FULL: f32 = 16_000.0;
/// Scoring a row from its cells takes about as long as reading this many postings.
const ROW_COST: usize = 400;
/// The postings read at first for an index of up to 100,000 passages. It grows with the root of the size beyond that.
const BUDGET: f32 = 20_000.0;
/// An alternative is found by its rarest term alone, which overstates it.
const ONE_TERM_FOR_ALL: f32 = 0.7;

thread_local!(static SPARE: Cell<Vec<u16>> = Cell::default());

pub(super) struct Tally<'a> {
    reader: &'a Reader<'a>,
    sums: Vec<u16>,
    /// The terms not read yet with their weights, the next last.
    unread: Vec<(&'a index::Term, f32)>,
    /// How many postings the next read may take.
    budget: usize,
    has_read: bool,
    /// A sum is divided by the first of these, plus the second for every eight cells of its row.
    length_penalty: (f32, f32),
    by_frequency: [f32; 8],
}

impl<'a> Tally<'a> {
    pub fn new(query: &'a Query, reader: &'a Reader<'a>, scorer: &Scorer, effort: f32) -> Self {
        let mut unread: Vec<(&index::Term, f32)> = Vec::new();
        let alternatives = query
            .alternatives
            .iter()
            .map(|alternative| (&alternative.postings, alternative.weight(&query.terms) * ONE_TERM_FOR_ALL));
        for (postings, weight) in query
            .terms
            .iter()
            .map(|term| (&term.postings, term.weight))
            .chain(alternatives)
            .filter(|(postings, _)| postings.frequency > 0)
        {
            match unread.iter_mut().find(|(known, _)| known.is(postings)) {
                Some((_, total)) => *total += weight,
                None => unread.push((postings, weight)),
            }
        }
        let worth = |&(postings, weight): &(&index::Term, f32)| weight / (postings.frequency + 64) as f32;
        unread.sort_by(|a, b| worth(a).total_cmp(&worth(b)));

        let mut sums = SPARE.take();
        sums.clear();
        sums.resize(reader.snapshot.row_limit(), 0);
        let ordinary = scorer.saturation(reader.mean_length() as usize);
        Self {
            reader,
            sums,
            unread,
            budget: (effort * BUDGET * (reader.visible_count as f32 / 100_000.0).max(1.0).sqrt()) as usize,
            has_read: false,
            length_penalty: (1.0 + scorer.saturation(0), scorer.saturation(8) - scorer.saturation(0)),
            by_frequency: std::array::from_fn(|count| count as f32 * (1.0 + ordinary) / (count as f32 + ordinary)),
        }
    }

    /// Reads terms until the budget is spent, and doubles it.
    fn read(&mut self) {
        let (budget, mut spent) = (self.budget, 0);
        (self.budget, self.has_read) = (budget.saturating_mul(2), true);
        while let Some((postings, weight)) =
            self.unread.pop_if(|(postings, _)| spent == 0 || spent + postings.frequency / 2 < budget)
        {
            spent += postings.frequency;
            let points = self.by_frequency.map(|factor| (factor * weight * FULL).ceil() as u16);
            self.reader.postings(postings, |base, rows, frequencies| {
                let sums = &mut self.sums[base as usize..];
                for (&row, &frequency) in rows.iter().zip(frequencies) {
                    sums[row as usize] = sums[row as usize].saturating_add(points[frequency.min(7) as usize]);
                }
            });
        }
    }

    /// The best `count` of `among` that have any term, best first. It reads only until it has that many.
    pub fn best(&mut self, among: &RowSet, count: usize, scorer: &mut Scorer) -> Vec<(f32, RowId)> {
        let scoring_cost = among.count() * ROW_COST;
        loop {
            let best = if self.has_read { self.best_so_far(among, count) } else { Vec::new() };
            if best.len() == count || self.unread.is_empty() {
                return best;
            }
            if scoring_cost <= self.budget.min(self.unread.iter().map(|(postings, _)| postings.frequency).sum()) {
                return self.score_each(among, count, scorer);
            }
            self.read();
        }
    }

    fn score_each(&mut self, among: &RowSet, count: usize, scorer: &mut Scorer) -> Vec<(f32, RowId)> {
        let rows: Vec<RowId> = among.iter().collect();
        rows.iter().for_each(|&row| self.reader.prefetch(row, false));
        let mut scored: Vec<_> = rows.into_iter().map(|row| (scorer.score(row), row)).collect();
        scored.iter().for_each(|&(score, row)| self.sums[row as usize] = (score * FULL).ceil() as u16);
        scored.retain(|&(score, _)| score > 0.0);
        self.reader.best(scored, count)
    }

    /// Like [`Self::best`], from what has been read.
    pub fn best_so_far(&self, among: &RowSet, count: usize) -> Vec<(f32, RowId)> {
        let (level, (fixed, per_length), mut found) = (Level::current(), self.length_penalty, Leaders::new(count));
        for (base, lengths) in self.reader.lengths() {
            for (start, lengths) in (base..).step_by(STRETCH).zip(lengths.chunks(STRETCH)) {
                let (sums, wanted) = (&self.sums[start as usize..], among.words_from(start));
                let bar = Bar::under(found.floor * fixed, found.floor * per_length);
                simd::sieve(level, sums, lengths, wanted, bar, |at| {
                    let penalty = fixed + per_length * f32::from(lengths[at]);
                    found.offer(f32::from(sums[at]) / penalty, start + at as u32);
                });
            }
        }
        self.reader.best(found.rows, count)
    }

    /// A rough score, by which the rows of one call of [`Self::best`] compare. It is 0 if no term was found.
    pub fn sum(&self, row: RowId) -> u16 {
        self.sums[row as usize]
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.sums));
    }
}
