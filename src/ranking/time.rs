//! What time does to a ranking: passages of the asked time, or the newest, come first among those on the topic.

use std::ops::RangeInclusive;

use super::{Candidate, Stage, Unseen};
use crate::query::{Query, mention_grade};
use crate::retrieve::Passage;
use crate::time::{DAY, Interval};
use crate::tuning::time::*;

/// Marks the candidates that are about as much on the topic as the pool's best.
pub(super) struct Topicality<'a> {
    query: &'a Query,
    measure: fn(&Candidate) -> f32,
    best: f32,
}

impl<'a> Topicality<'a> {
    pub fn new(query: &'a Query, measure: fn(&Candidate) -> f32) -> Self {
        Self { query, measure, best: 0.0 }
    }
}

impl Stage for Topicality<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        self.best = pool.iter().map(self.measure).fold(0.0, f32::max);
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        candidate.is_on_topic =
            self.query.terms.is_empty() || (self.best > 0.0 && (self.measure)(candidate) >= ON_TOPIC * self.best);
        true
    }
}

/// Scales each grade of timeliness to below the one above it, which keeps the order within a grade.
pub(super) struct Timeliness<'a> {
    query: &'a Query,
    scales: [f32; GRADES.len()],
}

/// Dated in the period, tied to it in some other way, and neither.
const GRADES: [RangeInclusive<f32>; 3] = [1.0..=1.0, 0.5..=1.0, 0.0..=0.5];
const UNTIMELY: usize = 2;

impl<'a> Timeliness<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self { query, scales: [1.0; GRADES.len()] }
    }

    fn timeliness(&self, candidate: &Candidate) -> f32 {
        let passage = &candidate.passage;
        let quotes_it =
            passage.time.is_none() && self.query.quotable_times().any(|words| passage.cells.has_phrase(words));
        let by_dates = self.query.times.iter().map(|time| by_dates(passage, time.interval)).fold(0.0, f32::max);
        by_dates.max(if candidate.holds_in_period { MENTIONS_IT } else { 0.0 }).max(if quotes_it {
            QUOTES_IT
        } else {
            0.0
        })
    }

    /// A query that is nothing but a time asks for all of it.
    fn unscaled(&self, score: f32, is_timely: bool) -> f32 {
        match (self.query.terms.is_empty(), is_timely) {
            (true, true) => 1.0,
            (true, false) => score.min(ONLY_TIMELY),
            (false, _) => score,
        }
    }

    /// Its grade, its timeliness and its score before scaling. A timely passage that is off the topic has no grade.
    fn assess(&self, candidate: &Candidate) -> (Option<usize>, f32, f32) {
        let timeliness = self.timeliness(candidate);
        let grade = GRADES.iter().position(|grade| grade.contains(&timeliness));
        (
            grade.filter(|&grade| candidate.is_on_topic || grade == UNTIMELY),
            timeliness,
            self.unscaled(candidate.score, timeliness > 0.0),
        )
    }
}

impl Stage for Timeliness<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        let assessed: Vec<_> =
            pool.iter().filter(|_| !self.query.times.is_empty()).map(|candidate| self.assess(candidate)).collect();
        let mut lowest_above = f32::MAX;
        for (grade, scale) in self.scales.iter_mut().enumerate() {
            let scores = || assessed.iter().filter(|(own, ..)| *own == Some(grade)).map(|&(.., score)| score);
            // A grade that the pool lacks may still turn up, with no more than the scores that the pool has.
            let of_pool = || assessed.iter().map(|&(.., score)| score).reduce(f32::max);
            let highest = scores().reduce(f32::max).or_else(of_pool).unwrap_or(0.0).max(f32::MIN_POSITIVE);
            *scale = (STEP_BETWEEN_GRADES * lowest_above / highest).min(1.0);
            lowest_above = scores().map(|score| score * *scale).fold(lowest_above, f32::min);
        }
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        if !self.query.times.is_empty() {
            let (grade, timeliness, score) = self.assess(candidate);
            let scaled = score * grade.map_or(1.0, |grade| self.scales[grade]);
            candidate.score = if timeliness > 0.0 { scaled.max(ONLY_TIMELY * timeliness) } else { scaled };
            candidate.timeliness = timeliness;
        }
        true
    }

    fn bound(&self, unseen: &mut Unseen) {
        if !self.query.times.is_empty() {
            unseen.change(|ceiling, score| match self.unscaled(score, ceiling.is_timely) {
                score if ceiling.is_timely => score.max(ONLY_TIMELY),
                score => score * self.scales[UNTIMELY],
            });
        }
    }
}

/// 1 if the document is of the asked time or its title says so, less if the text mentions it, 0 if neither.
fn by_dates(passage: &Passage, asked: Interval) -> f32 {
    let grade = |(number, &mention): (usize, &Interval)| {
        mention_grade(mention, asked) / if number < passage.heading_mentions { MENTIONS_IT } else { 1.0 }
    };
    let own = f32::from(passage.time.is_some_and(|time| asked.contains(time)));
    passage.mentions.iter().enumerate().map(grade).fold(own, f32::max)
}

/// Prefers newer passages where 最新 asks for them, and breaks the ties of a query that is only a time.
pub(super) struct Recency<'a> {
    query: &'a Query,
    /// Those of the pool's passages on the topic, the latest first. Empty if newness does not count.
    dates: Vec<i64>,
}

impl<'a> Recency<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self { query, dates: Vec::new() }
    }

    fn asks_only_for_the_newest(&self) -> bool {
        self.query.prefers_newest && self.query.terms.is_empty() && self.query.times.is_empty()
    }

    /// Falls with each of the pool's dates that is later, and beyond the oldest of them with each year.
    fn factor(&self, date: Option<i64>) -> f32 {
        let Some(&oldest) = self.dates.last() else { return 1.0 };
        let (least, power) =
            if self.query.prefers_newest { (OLDEST_WHEN_NEWEST_IS_ASKED, 2) } else { (OLDEST_IN_A_PERIOD, 1) };
        let newness = date.map_or(0.0, |date| {
            let (later, years_older) = (
                self.dates.partition_point(|&other| other > date),
                oldest.saturating_sub(date).max(0) as f32 / (365 * DAY) as f32,
            );
            1.0 / ((1.0 + later as f32).powi(power) * (1.0 + years_older))
        });
        least + (1.0 - least) * newness
    }
}

impl Stage for Recency<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        if self.query.prefers_newest || (self.query.terms.is_empty() && !self.query.times.is_empty()) {
            self.dates = pool
                .iter()
                .filter(|candidate| candidate.is_on_topic)
                .filter_map(|candidate| candidate.passage.date())
                .collect();
            self.dates.sort_unstable_by(|a, b| b.cmp(a));
            self.dates.dedup();
        }
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        if !self.dates.is_empty() {
            let date = candidate.passage.date();
            let score = if self.asks_only_for_the_newest() { f32::from(date.is_some()) } else { candidate.score };
            candidate.score = score.min(score * self.factor(date));
        }
        true
    }

    fn bound(&self, unseen: &mut Unseen) {
        let factor = unseen.latest.map_or(1.0, |latest| self.factor(Some(latest)));
        unseen.change(|ceiling, score| {
            let score = if self.asks_only_for_the_newest() && !self.dates.is_empty() {
                f32::from(ceiling.is_timely)
            } else {
                score
            };
            if ceiling.is_timely { score.min(score * factor) } else { score }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, clock, scorer, scores};
    use super::*;

    fn pool(query: &Query, passages: &[(f32, Option<&str>)]) -> Vec<Candidate<'static>> {
        let dated = |&(score, day): &(f32, Option<&str>)| {
            let mut dated = Candidate { score, ..candidate(query, "会议纪要") };
            dated.passage.time = day.map(|day| clock().moment(day).unwrap());
            dated
        };
        let mut pool: Vec<_> = passages.iter().map(dated).collect();
        scores(&mut Topicality::new(query, |candidate| candidate.score), &mut pool);
        pool
    }

    #[test]
    fn the_asked_day_comes_first_but_only_on_the_topic() {
        let query = scorer("昨天的会议纪要").query;
        let mut pool = pool(&query, &[(1.0, Some("2025-01-01")), (0.7, Some("2025-10-14")), (0.1, Some("2025-10-14"))]);
        assert_eq!(pool.iter().map(|candidate| candidate.is_on_topic).collect::<Vec<_>>(), [true, true, false]);
        assert_eq!(scores(&mut Timeliness::new(&query), &mut pool), [STEP_BETWEEN_GRADES * 0.7, 0.7, 0.1].map(Some));
    }

    #[test]
    fn the_newest_comes_first_also_beyond_the_pool() {
        let query = scorer("最新的会议纪要").query;
        let mut pool = pool(&query, &[(0.8, Some("2025-10-01")), (1.0, Some("2025-01-01")), (1.0, None)]);
        let mut stage = Recency::new(&query);
        let found = scores(&mut stage, &mut pool);
        assert!(found.is_sorted_by(|a, b| a > b), "{found:?}");
        let factors = ["2024-06-01", "2020-01-01"].map(|day| stage.factor(clock().moment(day).ok()));
        assert!(Some(factors[0]) < found[1] && factors[1] < factors[0] && Some(factors[1]) > found[2]);
    }
}
