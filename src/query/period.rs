//! When a time that a passage mentions counts as the period that a query asks for.

use crate::time::{DAY, Interval};
use crate::tuning::time::{LONGEST_MENTION, MENTIONS_AROUND_IT, MENTIONS_IT};

/// How surely a mention is of the asked period; 0 if it is not.
pub(crate) fn mention_grade(mention: Interval, asked: Interval) -> f32 {
    match () {
        () if !mention.overlaps(asked) => 0.0,
        () if asked.contains(mention.start) && mention.length() <= asked.length() => MENTIONS_IT,
        () if mention.is_closed() && mention.length() <= longest_mention(asked) => MENTIONS_AROUND_IT,
        () => 0.0,
    }
}

pub(crate) fn longest_mention(asked: Interval) -> i64 {
    asked.length().max(DAY).saturating_mul(LONGEST_MENTION)
}
