//! What time does to a ranking. It boosts and never filters, so a wrong reading or an undated answer loses nothing.

use super::Candidate;
use super::scorer::Scorer;
use super::tally::Tally;
use crate::index::{Facts, Reader, RowId, RowSet};
use crate::query::Query;
use crate::time::{DAY, Interval};

/// The relevance of a passage that has nothing for it but its time.
const ONLY_TIMELY: f32 = 0.02;
/// A passage is on the topic with this share of the best one's relevance.
const ON_TOPIC: f32 = 0.6;
/// The timeliness of a passage that mentions a time within the asked one, and of one that mentions a time around it.
const MENTIONED: f32 = 0.85;
const AROUND: f32 = 0.7;

pub(super) struct Timing<'a> {
    query: &'a Query,
    reader: &'a Reader<'a>,
    holds_during: &'a dyn Fn(RowId, Interval) -> bool,
}

impl<'a> Timing<'a> {
    pub fn new(query: &'a Query, reader: &'a Reader<'a>, holds_during: &'a dyn Fn(RowId, Interval) -> bool) -> Self {
        Self { query, reader, holds_during }
    }

    /// 1 if the document is of that time, less if the passage only mentions it, 0 if neither.
    fn timeliness(&self, row: RowId) -> f32 {
        let (facts, mentions) = (self.reader.snapshot.facts(row), self.reader.snapshot.mentions(row));
        let grade = |asked: Interval| {
            let mention = |(index, &mention): (usize, &Interval)| {
                let is_title = index < facts.heading_mentions.into();
                mention_grade(mention, asked) / if is_title { MENTIONED } else { 1.0 }
            };
            let own = f32::from(facts.time().is_some_and(|time| asked.contains(time)));
            mentions.iter().enumerate().map(mention).fold(own, f32::max)
        };
        self.query.times.iter().map(|time| grade(time.interval)).fold(0.0, f32::max)
    }

    /// When a passage is from: its document's time, else the first date that it gives.
    fn date(&self, row: RowId) -> Option<i64> {
        let snapshot = self.reader.snapshot;
        snapshot
            .facts(row)
            .time()
            .or_else(|| snapshot.mentions(row).iter().find(|mention| mention.is_closed()).map(|mention| mention.start))
    }

    fn newest(&self, rows: impl Iterator<Item = RowId>, count: usize) -> Vec<RowId> {
        let mut dated: Vec<(i64, RowId)> = rows.filter_map(|row| Some((self.date(row)?, row))).collect();
        let order =
            |a: &(i64, RowId), b: &(i64, RowId)| b.0.cmp(&a.0).then_with(|| self.reader.order((0.0, a.1), (0.0, b.1)));
        if dated.len() > count {
            dated.select_nth_unstable_by(count, order);
            dated.truncate(count);
        }
        dated.sort_unstable_by(order);
        dated.into_iter().map(|(_, row)| row).collect()
    }

    /// The passages of the asked time that match best, and the newest on the topic if those are asked for.
    pub fn candidates(&self, tally: &mut Tally, scorer: &mut Scorer, depth: usize) -> Vec<RowId> {
        let mut found = Vec::new();
        let mut timely = None;
        if !self.query.times.is_empty() {
            let mut rows = RowSet::new(self.reader.snapshot.row_limit());
            for asked in self.query.times.iter().map(|time| time.interval) {
                let counts = |mention| mention_grade(mention, asked) > 0.0;
                rows.unite(&self.reader.timely(asked, longest_mention(asked), counts));
            }
            found.extend(tally.best(&rows, depth, scorer).into_iter().map(|(_, row)| row));
            if found.len() < depth {
                found.extend(self.newest(rows.iter().filter(|&row| tally.sum(row) == 0), depth - found.len()));
            }
            timely = Some(rows);
        }
        if self.query.prefers_newest {
            let dated = timely.unwrap_or_else(|| self.reader.timed());
            let best = dated.iter().map(|row| tally.sum(row)).max().unwrap_or(0);
            let on_topic = dated.iter().filter(|&row| tally.sum(row) >= best / 2);
            found.extend(self.newest(on_topic, depth));
        }
        found
    }

    /// Puts the timely candidates first among those that are about as much on the topic as the best.
    pub fn apply(&self, candidates: &mut [Candidate], topicality: impl Fn(&Candidate) -> f32) {
        if self.query.times.is_empty() && !self.query.prefers_newest {
            return;
        }
        let is_time_only = self.query.terms.is_empty();
        let best = candidates.iter().map(&topicality).fold(0.0, f32::max);
        let is_on_topic: Vec<bool> = candidates
            .iter()
            .map(|candidate| is_time_only || (best > 0.0 && topicality(candidate) >= ON_TOPIC * best))
            .collect();
        if !self.query.times.is_empty() {
            self.prefer_timely(candidates, &is_on_topic);
        }
        if self.query.prefers_newest || is_time_only {
            self.prefer_newest(candidates, &is_on_topic);
        }
    }

    fn prefer_timely(&self, candidates: &mut [Candidate], is_on_topic: &[bool]) {
        for candidate in candidates.iter_mut() {
            let has_lifecycle = self.reader.snapshot.facts(candidate.row).has(Facts::HAS_LIFECYCLE);
            let holds =
                has_lifecycle && self.query.times.iter().any(|time| (self.holds_during)(candidate.row, time.interval));
            candidate.timeliness = self
                .timeliness(candidate.row)
                .max(if holds { MENTIONED } else { 0.0 })
                .max(self.quotes_the_time(candidate.row));
            if self.query.terms.is_empty() {
                candidate.score = if candidate.timeliness > 0.0 { 1.0 } else { candidate.score.min(ONLY_TIMELY) };
            }
        }
        // Each grade of timeliness is scaled to below the next, which keeps the order within it.
        let mut ceiling = f32::MAX;
        for grades in [1.0..=1.0, 0.5..=0.99, 0.0..=0.49] {
            let is_last = *grades.start() == 0.0;
            let members: Vec<usize> = (0..candidates.len())
                .filter(|&at| grades.contains(&candidates[at].timeliness) && (is_on_topic[at] || is_last))
                .collect();
            let highest = members.iter().map(|&at| candidates[at].score).fold(f32::MIN_POSITIVE, f32::max);
            let scale = (0.95 * ceiling / highest).min(1.0);
            members.iter().for_each(|&at| candidates[at].score *= scale);
            ceiling = members.iter().map(|&at| candidates[at].score).fold(ceiling, f32::min);
        }
        candidates
            .iter_mut()
            .filter(|candidate| candidate.timeliness > 0.0)
            .for_each(|candidate| candidate.score = candidate.score.max(ONLY_TIMELY * candidate.timeliness));
    }

    /// An undated passage that has the query's own words for the time may well mean it.
    fn quotes_the_time(&self, row: RowId) -> f32 {
        let (snapshot, text) = (self.reader.snapshot, &self.query.text);
        let is_quoted = |time: &crate::time::Mention| {
            snapshot.cells(row).find(&text.codes[text.cell_range(time.chars.clone())]).next().is_some()
        };
        if snapshot.facts(row).time().is_none()
            && self.query.times.iter().any(|time| !time.names_festival && is_quoted(time))
        {
            0.7
        } else {
            0.0
        }
    }

    fn prefer_newest(&self, candidates: &mut [Candidate], is_on_topic: &[bool]) {
        let on_topic = candidates.iter().zip(is_on_topic).filter(|&(_, &is_on_topic)| is_on_topic);
        let mut dates: Vec<i64> = on_topic.filter_map(|(candidate, _)| self.date(candidate.row)).collect();
        dates.sort_unstable_by(|a, b| b.cmp(a));
        dates.dedup();
        for candidate in candidates.iter_mut().filter(|_| !dates.is_empty()) {
            let newer =
                self.date(candidate.row).map_or(dates.len(), |date| dates.partition_point(|&other| other > date));
            if self.query.prefers_newest && self.query.terms.is_empty() && self.query.times.is_empty() {
                candidate.score = f32::from(self.date(candidate.row).is_some());
            }
            let least = if self.query.prefers_newest { 0.55 } else { 0.98 };
            candidate.score *=
                least + (1.0 - least) / (1.0 + newer as f32).powi(if self.query.prefers_newest { 2 } else { 1 });
        }
    }
}

fn mention_grade(mention: Interval, asked: Interval) -> f32 {
    match () {
        () if !mention.overlaps(asked) => 0.0,
        () if asked.contains(mention.start) && mention.length() <= asked.length() => MENTIONED,
        () if mention.is_closed() && mention.length() <= longest_mention(asked) => AROUND,
        () => 0.0,
    }
}

/// 2025年 does not mention a day of it, but 3月5日至8日 does.
fn longest_mention(asked: Interval) -> i64 {
    asked.length().max(DAY).saturating_mul(8)
}
