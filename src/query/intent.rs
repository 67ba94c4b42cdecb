//! What kind of answer a question wants, beyond its words.

use std::ops::Range;

use super::padding::Role;
use crate::analysis::{Cells, Kind, words};
use crate::quantities;

/// The kind of number that answers a question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    /// One in a unit of this dimension: 多久, 几折.
    Of(&'static str),
    /// Any number: 多少, 几个.
    Any,
}

pub(super) fn asked_amount(cells: Cells, roles: &[Role]) -> Option<Amount> {
    let amount = |at: usize| {
        if cells.skip_any(at, &["多久", "多长时间", "多少时间"]).is_some() {
            return Some(Amount::Of("time"));
        }
        let end = cells.skip_any(at, &["多少", "几", "多大", "多长"])?;
        let unit = quantities::unit_at(cells, end).map(|(unit, _)| unit.dimension);
        Some(unit.or(cells.is_one_of(end, "钱").then_some("money")).map_or(Amount::Any, Amount::Of))
    };
    (0..cells.len()).rev().filter(|&at| roles[at] == Role::Question).find_map(amount)
}

/// Words that rule out the thing after them. A plain 不 is not among them: what answers 连不上 speaks of 连上.
const EXCLUDING: &[&str] = &["不要含", "不含", "不带", "不要", "不是", "不用", "除了", "非", "无"];
/// These rule out an action only where the query asks in which cases: 哪些费用不能报销.
const FORBIDDING: &[&str] = &["不能", "不可以", "不得", "不算"];
const ASKING_FOR_CASES: &[&str] = &["哪些", "什么情况"];
/// The characters before a word that show a passage to lack the thing.
pub(crate) const NEGATIONS: &str = "不无非未免没零";

/// The thing that the query rules out: the 糖 of 不含糖的饮料.
pub(super) fn ruled_out(cells: Cells, roles: &[Role]) -> Option<Range<usize>> {
    let asks_for_cases = (0..cells.len()).any(|at| cells.skip_any(at, ASKING_FOR_CASES).is_some());
    let thing = |word: Range<usize>| {
        let forbidden = cells.skip_any(word.start, FORBIDDING).filter(|_| asks_for_cases);
        let start = forbidden
            .or_else(|| cells.skip_any(word.start, EXCLUDING))
            .filter(|&start| start < cells.len() && cells.continues(start))?;
        // 非常 and 无线 are words of their own.
        let is_apart = cells.is_word_edge(start) || start > word.start + 1;
        let end = if cells.is(start, Kind::Han) { cells.word_end(start) } else { cells.unit_end(start) };
        let is_thing = forbidden.is_some() || words::tag(&cells.string(start..end)).is_none_or(|tag| tag != "v");
        (is_apart && is_thing && roles[word.start] != Role::Question && roles[start] == Role::Content)
            .then_some(start..end)
    };
    cells.words().find_map(thing)
}
