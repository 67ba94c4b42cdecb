//! The lexical leg's first pass: rough scores from the postings of the selective terms.
//!
//! Common characters have long lists and little weight, so they are read only when the rest finds too little. The
//! candidates are then scored from their cells, with every term.

use std::cell::Cell;

use super::scorer::Scorer;
use crate::index::{self, Reader, RowId, RowSet};
use crate::query::Query;

/// A full match comes to this, which leaves room for repeats and alternatives in 16 bits.
const FULL: f32 = 16_000.0;
/// Rows are looked at this many at a time, so that the empty stretches are skipped with SIMD.
const STRETCH: usize = 32;
/// The postings read for an index of up to 100,000 passages. It grows with the root of the size beyond that.
const BUDGET: f32 = 20_000.0;
/// An alternative is found by its rarest term alone, which overstates it.
const ONE_TERM_FOR_ALL: f32 = 0.7;

thread_local!(static SPARE: Cell<Vec<u16>> = Cell::default());

pub(super) struct Tally<'a> {
    reader: &'a Reader<'a>,
    sums: Vec<u16>,
    /// The terms not read yet with their weights, the next last.
    unread: Vec<(&'a index::Term, f32)>,
    /// The factor for each length, in eights of cells.
    by_length: [f32; 256],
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
        let mut tally = Self {
            reader,
            sums,
            unread,
            by_length: std::array::from_fn(|length| 1.0 / (1.0 + scorer.saturation(length * 8))),
            by_frequency: std::array::from_fn(|count| count as f32 * (1.0 + ordinary) / (count as f32 + ordinary)),
        };
        tally.read((effort * BUDGET * (reader.visible_count as f32 / 100_000.0).max(1.0).sqrt()) as usize);
        tally
    }

    /// Reads terms until `budget` postings are spent.
    fn read(&mut self, budget: usize) {
        let mut spent = 0;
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

    /// The best `count` of `among` that have any term, best first.
    pub fn best(&mut self, among: &RowSet, count: usize) -> Vec<(f32, RowId)> {
        let best = self.best_so_far(among, count);
        if best.len() == count || self.unread.is_empty() {
            return best;
        }
        self.read(usize::MAX);
        self.best_so_far(among, count)
    }

    pub fn best_so_far(&self, among: &RowSet, count: usize) -> Vec<(f32, RowId)> {
        let (mut found, mut floor, mut least_sum) = (Vec::with_capacity(3 * count.min(1024)), 0.0, 1);
        let mut room = count.saturating_mul(2);
        for (base, lengths) in self.reader.lengths() {
            let stretches = self.sums[base as usize..].as_chunks::<STRETCH>().0.iter().zip(lengths.chunks(STRETCH));
            for (start, (sums, lengths)) in (base..).step_by(STRETCH).zip(stretches) {
                if !sums.iter().fold(false, |any, &sum| any | (sum >= least_sum)) {
                    continue;
                }
                let mut likely = sums.iter().rfold(0u32, |bits, &sum| bits << 1 | u32::from(sum >= least_sum))
                    & among.bits_from(start);
                while likely != 0 {
                    let at = likely.trailing_zeros() as usize;
                    likely &= likely - 1;
                    let score = f32::from(sums[at]) * self.by_length[usize::from(lengths[at])];
                    if score >= floor {
                        found.push((score, start + at as u32));
                    }
                }
                if found.len() >= room {
                    // Ties stay until the end, since breaking them reads ids.
                    floor = found.select_nth_unstable_by(count - 1, |a: &(f32, RowId), b| b.0.total_cmp(&a.0)).1.0;
                    found.retain(|&(score, _)| score >= floor);
                    room = found.len().saturating_mul(2);
                    least_sum = ((floor / self.by_length[0]) as u16).max(1);
                }
            }
        }
        self.reader.keep_best(&mut found, count);
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        found
    }

    /// A row's rough score, as [`Self::best`] gives it but for its length.
    pub fn sum(&self, row: RowId) -> u16 {
        self.sums[row as usize]
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.sums));
    }
}
