//! The accuracy of the time normalizer on labelled sentences.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::sets::read_lines;
use crate::Result;
use crate::time::{Clock, DEFAULT_ZONE};

#[derive(Deserialize)]
struct Case {
    text: String,
    now: String,
    expect: Vec<Range>,
    /// Other defensible readings.
    #[serde(default)]
    accept: Vec<Vec<Range>>,
    /// `time` for a clock time, which is judged by its start.
    #[serde(default)]
    grain: String,
}

#[derive(Deserialize)]
struct Range {
    start: Option<String>,
    end: Option<String>,
}

/// The results on a file of time cases.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TimeReport {
    /// The cases that hold a time.
    pub positives: usize,
    /// The share of them that were read exactly.
    pub right: Estimate,
    /// The cases that only look as if they did.
    pub lookalikes: usize,
    /// The share of them in which a time was read.
    pub false_alarms: Estimate,
    /// The texts of both kinds that went wrong.
    pub misses: Vec<String>,
}

pub(super) fn evaluate(path: &Path) -> Result<TimeReport> {
    let outcomes = read_lines(path, |line| {
        let case: Case = crate::from_json(line)?;
        let spans = Clock::new(DEFAULT_ZONE, Some(&case.now))?.find(&case.text);
        let local = |side: Option<jiff::ZonedDateTime>| side.map(|moment| moment.datetime().to_string());
        let found: Vec<Range> =
            spans.into_iter().map(|span| Range { start: local(span.start), end: local(span.end) }).collect();
        let is_right = std::iter::once(&case.expect)
            .chain(&case.accept)
            .any(|reading| case.comparable(reading) == case.comparable(&found));
        Ok((case, is_right))
    })?;
    let of_kind = |is_lookalike: bool| outcomes.iter().filter(move |(case, _)| case.expect.is_empty() == is_lookalike);
    let share = |is_lookalike: bool| {
        Estimate::of(
            &of_kind(is_lookalike).map(|&(_, is_right)| f64::from(is_right != is_lookalike)).collect::<Vec<_>>(),
        )
    };
    Ok(TimeReport {
        positives: of_kind(false).count(),
        right: share(false),
        lookalikes: of_kind(true).count(),
        false_alarms: share(true),
        misses: outcomes.iter().filter(|(_, is_right)| !is_right).map(|(case, _)| case.text.clone()).collect(),
    })
}

impl Case {
    /// Ranges to the minute. An end at `now` counts as open.
    fn comparable<'a>(&self, ranges: &'a [Range]) -> BTreeSet<[Option<&'a str>; 2]> {
        let comparable = |range: &'a Range| {
            let [start, end] = [&range.start, &range.end].map(|side| side.as_deref().and_then(|side| side.get(..16)));
            [start, end.filter(|&end| start.is_none() || (self.grain != "time" && !self.now.starts_with(end)))]
        };
        ranges.iter().map(comparable).collect()
    }
}
