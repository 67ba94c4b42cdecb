//! The linear bound of every row, added up term by term from the postings.

use std::cell::Cell;

use crate::index::{Reader, RowId, RowSet, Term, TopRows};
use crate::matching::Bounds;
use crate::simd::{self, Bar, Level, STRETCH};

thread_local!(static SPARE_SUMS: Cell<Vec<u16>> = Cell::default());

pub(super) struct Accumulator {
    /// For each row, its points. They are right for the allowed rows.
    sums: Vec<u16>,
    point_value: f32,
    /// As in [`Bounds`], for a length in the segment's own steps.
    length_slope: f32,
    length_cap: u8,
}

impl Accumulator {
    pub fn new(reader: &Reader, bounds: &Bounds, terms: &[Term]) -> Self {
        let mut sums = SPARE_SUMS.take();
        sums.clear();
        sums.resize(reader.snapshot.row_limit(), 0);
        terms.iter().zip(&bounds.points).for_each(|(term, points)| reader.add_points(term, points, &mut sums));
        let step = Reader::LENGTH_STEP as f32;
        let (length_slope, length_cap) = (bounds.length_slope * step, (bounds.length_cap / step) as u8);
        Self { sums, point_value: bounds.point_value, length_slope, length_cap }
    }

    fn bound_at(&self, row: usize, length: u8) -> f32 {
        f32::from(self.sums[row]) * self.point_value
            / (1.0 + self.length_slope * f32::from(length.min(self.length_cap)))
    }

    /// Visits the rows of `among` that have a term and whose bound may reach what `floor` returns, which may rise.
    fn sieve<S>(
        &self,
        reader: &Reader,
        among: &RowSet,
        state: &mut S,
        floor: impl Fn(&S) -> f32,
        visit: impl Fn(&mut S, RowId, u8),
    ) {
        let level = Level::current();
        for (base, lengths) in reader.lengths() {
            for (start, lengths) in (base..).step_by(STRETCH).zip(lengths.chunks(STRETCH)) {
                let least = floor(state).max(0.0) / self.point_value;
                let bar = Bar::under(least, least * self.length_slope, self.length_cap);
                let (sums, wanted) = (&self.sums[start as usize..], among.words_from(start));
                simd::sieve(level, sums, lengths, wanted, bar, |at| visit(state, start + at as u32, lengths[at]));
            }
        }
    }

    /// The rows that may score `floor` or more.
    pub fn reaching(&self, reader: &Reader, among: &RowSet, floor: f32) -> RowSet {
        let mut rows = RowSet::new(reader.snapshot.row_limit());
        self.sieve(reader, among, &mut rows, |_| floor, |rows, row, _| rows.insert(row));
        rows
    }

    /// `count` rows with the highest bounds, in no order.
    pub fn highest(&self, reader: &Reader, among: &RowSet, count: usize) -> Vec<RowId> {
        let mut top = TopRows::new(count);
        // Any of several equal bounds will do, so only a higher one counts.
        let floor = |top: &TopRows| top.floor * (1.0 + 1e-3);
        self.sieve(reader, among, &mut top, floor, |top, row, length| {
            let bound = self.bound_at(row as usize, length);
            if bound > top.floor {
                top.offer(bound, row);
            }
        });
        if top.rows.len() > count {
            top.rows.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0));
        }
        top.rows.into_iter().take(count).map(|(_, row)| row).collect()
    }
}

impl Drop for Accumulator {
    fn drop(&mut self) {
        SPARE_SUMS.set(std::mem::take(&mut self.sums));
    }
}
