//! The common English forms.

use super::calendar::Unit;
use super::cursor::Cursor;
use super::grammar::Expression;
use super::parts::{Part, quarter};
use super::time_of_day::DayPart;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DIRECTIONS: &[(&str, i32)] = &[("last", -1), ("previous", -1), ("this", 0), ("next", 1)];

pub(super) fn point(cursor: &mut Cursor) -> Option<Vec<Part>> {
    [named_day, stepped, offset, date, dated_quarter].iter().find_map(|rule| cursor.attempt(rule))
}

/// Words that open a rolling window, and whether it lies in the past.
const WINDOW_WORDS: &[(&str, bool)] = &[("last", true), ("past", true), ("next", false)];

/// `past 7 days`, `next two weeks`.
pub(super) fn window(cursor: &mut Cursor) -> Option<Expression> {
    cursor.attempt(|cursor| {
        let is_past = cursor.meaning(WINDOW_WORDS)?;
        let count = count(cursor.skip_spaces()).or(cursor.follows(&["past "]).then_some(1))?;
        Some(Expression::Window(unit(cursor.skip_spaces())?, if is_past { -count } else { count }))
    })
}

/// Names of evenings, with their offset in days.
const NIGHTS: &[(&str, i32)] = &[("tonight", 0), ("last night", -1)];

fn named_day(cursor: &mut Cursor) -> Option<Vec<Part>> {
    const DAYS: &[(&str, i32)] =
        &[("day before yesterday", -2), ("yesterday", -1), ("today", 0), ("tomorrow", 1), ("day after tomorrow", 2)];
    if let Some(offset) = cursor.meaning(NIGHTS) {
        return Some(vec![Part::Relative(Unit::Day, offset), Part::DayPart(DayPart::Evening)]);
    }
    let relative = cursor.meaning(DAYS).map(|offset| Part::Relative(Unit::Day, offset));
    Some(vec![relative.or_else(|| weekday(cursor))?])
}

/// `last week`, `next Friday`.
fn stepped(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let offset = cursor.meaning(DIRECTIONS)?;
    match weekday(cursor.skip_spaces()) {
        Some(day) => Some(vec![Part::Relative(Unit::Week, offset), day]),
        None => Some(vec![Part::Relative(unit(cursor).filter(|&unit| unit > Unit::Day)?, offset)]),
    }
}

/// `in 3 days`, `two weeks ago`.
fn offset(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let is_ahead = cursor.word("in").is_some();
    let count = count(cursor.skip_spaces())?;
    let unit = unit(cursor.skip_spaces())?;
    let offset = if is_ahead { count } else { cursor.word(" ago").map(|()| -count)? };
    Some(vec![Part::Relative(unit, offset)])
}

/// The endings of ordinal numbers.
const ORDINAL_SUFFIXES: &[&str] = &["st", "nd", "rd", "th"];
/// The letters in the short name of a month.
const MONTH_ABBREVIATION: usize = 3;

/// `March 2024`, `Mar 8, 2024`, `8 March 2024`.
fn date(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let day_number = |cursor: &mut Cursor| {
        let nth = cursor.skip_spaces().digits(1..=2)?;
        cursor.any(ORDINAL_SUFFIXES);
        Some(Part::Nth(Unit::Day, nth))
    };
    let leading_day = cursor.attempt(day_number);
    cursor.skip_spaces();
    let month = MONTHS.iter().position(|name| cursor.any(&[name, &name[..MONTH_ABBREVIATION]]).is_some())?;
    let day = leading_day.or_else(|| cursor.attempt(day_number));
    let year = cursor.attempt(|cursor| {
        cursor.word(",");
        year(cursor)
    });
    // A month needs a year or a day, since "may" and "march" alone are verbs.
    year.or(day)?;
    Some([year, Some(Part::Nth(Unit::Month, month as i32 + 1)), day].into_iter().flatten().collect())
}

/// `Q3 2024`.
fn dated_quarter(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let quarter = quarter(cursor)?;
    Some(vec![year(cursor)?, quarter])
}

fn year(cursor: &mut Cursor) -> Option<Part> {
    cursor.skip_spaces().digits(4..=4).filter(|year| super::YEARS.contains(year)).map(Part::Year)
}

fn weekday(cursor: &mut Cursor) -> Option<Part> {
    cursor.word("weekend").map(|()| Part::Weekend).or_else(|| Some(Part::Weekday(cursor.any(&WEEKDAYS)? as i32)))
}

/// Articles that count as one: a week ago.
const ARTICLES: &[&str] = &["a", "an"];

fn count(cursor: &mut Cursor) -> Option<i32> {
    const WORDS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let spelt = cursor.any(&WORDS).map(|index| index as i32 + 1).or_else(|| cursor.any(ARTICLES).map(|_| 1));
    spelt.or_else(|| cursor.digits(1..=3))
}

fn unit(cursor: &mut Cursor) -> Option<Unit> {
    const UNITS: [(&str, Unit); 7] = [
        ("minutes", Unit::Minute),
        ("hours", Unit::Hour),
        ("days", Unit::Day),
        ("weeks", Unit::Week),
        ("months", Unit::Month),
        ("quarters", Unit::Quarter),
        ("years", Unit::Year),
    ];
    UNITS.iter().find(|(plural, _)| cursor.any(&[plural, &plural[..plural.len() - 1]]).is_some()).map(|&(_, unit)| unit)
}

#[cfg(test)]
mod tests {
    use crate::time::tests::assert_ranges;

    #[test]
    fn relative_forms_count_from_now() {
        assert_ranges(&[
            ("yesterday", "2025-10-14..2025-10-15"),
            ("last Friday", "2025-10-10..2025-10-11"),
            ("two weeks ago", "2025-09-29..2025-10-06"),
            ("past 7 days", "2025-10-09..2025-10-16"),
            ("next 3 days", "2025-10-15..2025-10-18"),
        ]);
    }

    #[test]
    fn a_month_needs_a_day_or_a_year() {
        assert_ranges(&[
            ("Mar 8, 2024", "2024-03-08..2024-03-09"),
            ("8th March 2024", "2024-03-08..2024-03-09"),
            ("May 2024", "2024-05-01..2024-06-01"),
            ("we may march", ""),
        ]);
    }
}
