//! Walks running text once, trying the grammar wherever an expression can start.

use std::ops::Range;
use std::sync::LazyLock;

use super::calendar::Unit;
use super::cursor::Cursor;
use super::grammar::{Expression, expression};
use super::parts::{DAY_COUNTERS, Part};
use super::{festivals, guard};
use crate::analysis::numerals;

/// What an expression can start with, besides ASCII and the names of festivals.
const INITIALS: &str = "〇零一二两三四五六七八九十半今本明昨去前后大上下这当最过近未接将截不早晚现目星礼周农阴旧公阳年月季正冬腊闰元第首初中凌清午傍夜深";
/// One of these stands near the start of any expression that is not a festival or in ASCII.
const ANCHORS: &str = "年月日天周期拜季世纪旬点时分秒号晚夜早晨午儿历在前至于止节头钟";
/// How many characters from the start are searched for one of [`ANCHORS`].
const ANCHOR_REACH: usize = 9;

const INITIAL: u8 = 1;
const ANCHOR: u8 = 2;

/// For each BMP character, whether it is an [`INITIAL`] and an [`ANCHOR`]: a prefilter that spares the grammar most
/// positions.
static ROLES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut roles = vec![0; 1 << 16];
    let ascii = || ('0'..='9').chain('a'..='z');
    INITIALS.chars().chain(ascii()).chain(festivals::initials()).for_each(|c| roles[c as usize] |= INITIAL);
    ANCHORS.chars().chain(ascii()).for_each(|c| roles[c as usize] |= ANCHOR);
    roles
});

/// Every expression in folded text, with the characters that it covers.
pub(super) fn expressions(chars: &[char]) -> Vec<(Range<usize>, Expression)> {
    let roles = &ROLES[..];
    let has_role = |character: char, role: u8| roles.get(character as usize).is_some_and(|roles| roles & role != 0);
    let mut found = Vec::new();
    let mut at = 0;
    while at < chars.len() {
        let start = Cursor { chars, at };
        at += 1;
        if !has_role(chars[start.at], INITIAL) || !guard::may_start(start) {
            continue;
        }
        let is_anchored = chars[start.at..].iter().take(ANCHOR_REACH).any(|&next| has_role(next, ANCHOR));
        if !is_anchored && !festivals::may_start(&chars[start.at..]) {
            continue;
        }
        let mut end = start;
        let Some(parsed) = expression(&mut end) else { continue };
        if is_cut_short(end) {
            // None of it is read: a piece would name another period than the whole.
            at = end.at + 1 + chars[end.at + 1..].iter().take_while(|&&next| continues_a_time(next)).count();
        } else if !guard::is_lookalike(start, end) && !overruns_month(&parsed, end) {
            at = end.at;
            let trailing_spaces = chars[..at].iter().rev().take_while(|&&c| c == ' ').count();
            found.push((start.at..at - trailing_spaces, parsed));
        }
    }
    found
}

fn continues_a_time(character: char) -> bool {
    numerals::is_numeral(character) || "年月日号点时分:".contains(character)
}

/// Whether the expression opens a range whose end the grammar could not read: 3月5日至32日.
fn is_cut_short(mut end: Cursor) -> bool {
    end.one_of("到至~").is_some() && end.number().is_some() && end.one_of("年月日号点时:").is_some()
}

/// 2024年13月 and 3月32日 name no time, rather than the year or month that they start with.
fn overruns_month(parsed: &Expression, mut end: Cursor) -> bool {
    let Expression::Point(parts) = parsed else { return false };
    let counters = match parts.last() {
        Some(Part::Year(_) | Part::Relative(Unit::Year, _)) => "月",
        Some(Part::Nth(Unit::Month, _) | Part::Relative(Unit::Month, _)) => DAY_COUNTERS,
        _ => return false,
    };
    end.number().is_some() && end.one_of(counters).is_some()
}
