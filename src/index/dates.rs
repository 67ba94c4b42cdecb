//! A segment's rows in order of time. It is built when a search first needs it.

use super::segment::Segment;
use super::snapshot::Part;
use super::{Column, Reader, RowSet};
use crate::time::Interval;

pub(super) struct Dates {
    /// The passages that have a time or mention one.
    rows: RowSet,
    /// Their documents' times, and the times that they mention; both sorted.
    dated: Vec<(i64, u32)>,
    mentions: Vec<(Interval, u32)>,
}

impl Dates {
    pub fn new(segment: &Segment) -> Self {
        let mut dated: Vec<_> =
            segment.info().iter().zip(0..).filter_map(|(info, row)| Some((info.time()?, row))).collect();
        let mentions_of = |row| segment.column::<Interval>(Column::Mentions, row).iter().map(move |&time| (time, row));
        let mut mentions: Vec<_> = (0..segment.rows() as u32).flat_map(mentions_of).collect();
        dated.sort_unstable();
        mentions.sort_unstable();
        let rows = dated.iter().map(|&(_, row)| row).chain(mentions.iter().map(|&(_, row)| row));
        Self { rows: RowSet::of(segment.rows(), rows), dated, mentions }
    }

    pub fn dated_within(&self, asked: Interval) -> impl Iterator<Item = u32> {
        starting_within(&self.dated, asked, |&(time, _)| time).map(|&(_, row)| row)
    }
}

/// The items of `sorted` whose `start` lies within `asked`.
fn starting_within<T>(sorted: &[T], asked: Interval, start: fn(&T) -> i64) -> impl Iterator<Item = &T> {
    let later = &sorted[sorted.partition_point(|item| start(item) < asked.start)..];
    later.iter().take_while(move |item| start(item) < asked.end)
}

impl Reader<'_> {
    /// The allowed passages that have a time or mention one.
    pub fn timed(&self) -> RowSet {
        let mut rows = RowSet::concat(self.snapshot.parts.iter().map(|part| &part.segment.dates().rows));
        rows.intersect(self.allowed());
        rows
    }

    /// The allowed passages that are dated within `asked`, or have a mention that `counts`.
    ///
    /// Only mentions that start within `asked`, or at most `reach` before it, are tried.
    pub fn timely(&self, asked: Interval, reach: i64, counts: impl Fn(Interval) -> bool) -> RowSet {
        let mut rows = RowSet::new(self.snapshot.row_limit());
        let starts = Interval { start: asked.start.saturating_sub(reach), ..asked };
        for Part { segment, base, .. } in &self.snapshot.parts {
            let mentions = starting_within(&segment.dates().mentions, starts, |(time, _)| time.start);
            let mentions = mentions.filter(|&&(time, _)| counts(time));
            let found = segment.dates().dated_within(asked).chain(mentions.map(|&(_, row)| row));
            found.for_each(|row| rows.insert(base + row));
        }
        rows.intersect(self.allowed());
        rows
    }
}
