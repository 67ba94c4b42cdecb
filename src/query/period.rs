//! The period that a query asks for, and when a time that a passage mentions counts as that.

use std::ops::Range;

use super::message::Message;
use super::padding::Role;
use crate::analysis::Cells;
use crate::time::{Clock, DAY, Interval, Mention};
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

/// The times of one question. Those in the background are not asked for, nor are those in an earlier clause than
/// the word that asks for the `present`: 公司2019年成立，现在年假几天.
pub(super) fn asked(message: &Message, emphasis: &[f32], present: Option<&Range<usize>>) -> Vec<Mention> {
    let cells = message.text.cells();
    let is_asked = |time: &&Mention| {
        let own = message.cells_of(time);
        let is_overruled = present.is_some_and(|present| (own.end..=present.start).any(|at| !cells.continues(at)));
        emphasis.get(own.start) == Some(&1.0) && !is_overruled
    };
    message.times.iter().filter(is_asked).cloned().collect()
}

/// Whether a time is a part of what a question for a rule is about, and picks no documents: 怎么删除三个月前的数据,
/// 2008年之前的工龄怎么算.
pub(super) fn is_subject_matter(cells: Cells, own: Range<usize>, time: &Mention) -> bool {
    let clause = (0..=own.start).rfind(|&at| !cells.continues(at)).unwrap_or(0);
    (clause..own.start).any(|at| cells.skip_any(at, HOW).is_some())
        || (!time.interval.is_closed() && asks_for_a_rule(cells))
}

fn asks_for_a_rule(cells: Cells) -> bool {
    cells.words().any(|word| [HOW, MODALS].iter().any(|words| cells.skip_any(word.start, words).is_some()))
}

const HOW: &[&str] = &["怎么", "如何", "咋", "怎样"];
/// Other words of a question about a rule, in which a time is only the occasion: 昨天加班了能调休吗.
const MODALS: &[&str] = &["能", "可以", "应该", "需要", "要不要", "算"];
/// A longer period that is still running asks for what holds, whenever that was written: 今年的年假.
const LONGEST_RUNNING_PERIOD: i64 = 31 * DAY;

/// Whether only a record of one of `times` can answer: 昨天的纪要, 上周卖了多少. In doubt the time is only the
/// occasion of the question.
pub(super) fn is_needed(message: &Message, times: &[Mention], clock: &Clock) -> bool {
    let (cells, now) = (message.text.cells(), clock.now());
    let is_needed = |time: &Mention| {
        let (own, interval) = (message.cells_of(time), time.interval);
        let is_running = interval.contains(now) && interval.is_closed() && interval.length() > LONGEST_RUNNING_PERIOD;
        let is_attribute = cells.is_one_of(own.end, "的") && (interval.end <= now || !asks_for_a_rule(cells));
        let is_whole_subject = || {
            !message.roles[..own.start].iter().any(|role| matches!(role, Role::Content | Role::Function))
                && (own.end..cells.len()).all(|at| cells.continues(at))
                && !asks_for_a_rule(cells)
        };
        !time.is_topic && !is_running && (is_attribute || is_whole_subject())
    };
    !times.is_empty() && times.iter().all(is_needed)
}
