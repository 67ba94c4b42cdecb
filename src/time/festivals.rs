//! Holidays, solar terms and the lunar calendar.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use tyme4rs::tyme::lunar::LunarMonth;
use tyme4rs::tyme::solar::{SolarDay, SolarTerm};

use super::calendar::{Period, Unit, day};
use super::cursor::Cursor;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Festival {
    /// A month and day of the Gregorian calendar.
    Solar(i32, i32),
    /// A month and day of the lunar calendar.
    Lunar(i32, i32),
    /// The month, the weekday (Monday is 0) and which of them.
    Weekday(i32, i32, i32),
    /// One of the 24 solar terms (节气), counted from the winter solstice before the year.
    Term(i32),
    NewYearsEve,
}

use Festival::{Lunar, NewYearsEve, Solar, Term, Weekday};

/// Names that mean the day wherever they stand.
#[rustfmt::skip]
const PLAIN: &[(&str, Festival)] = &[
    ("元旦", Solar(1, 1)), ("情人节", Solar(2, 14)), ("三八妇女节", Solar(3, 8)), ("妇女节", Solar(3, 8)),
    ("三八节", Solar(3, 8)), ("女神节", Solar(3, 8)), ("植树节", Solar(3, 12)), ("消费者权益日", Solar(3, 15)),
    ("愚人节", Solar(4, 1)), ("五一劳动节", Solar(5, 1)), ("劳动节", Solar(5, 1)), ("五四青年节", Solar(5, 4)),
    ("青年节", Solar(5, 4)), ("护士节", Solar(5, 12)), ("六一儿童节", Solar(6, 1)), ("儿童节", Solar(6, 1)),
    ("建党节", Solar(7, 1)), ("八一建军节", Solar(8, 1)), ("建军节", Solar(8, 1)), ("教师节", Solar(9, 10)),
    ("十一国庆", Solar(10, 1)), ("国庆", Solar(10, 1)), ("万圣节", Solar(10, 31)), ("光棍节", Solar(11, 11)),
    ("双十一", Solar(11, 11)), ("双11", Solar(11, 11)), ("双十二", Solar(12, 12)), ("双12", Solar(12, 12)),
    ("平安夜", Solar(12, 24)), ("圣诞节", Solar(12, 25)),
    ("母亲节", Weekday(5, 6, 2)), ("父亲节", Weekday(6, 6, 3)), ("感恩节", Weekday(11, 3, 4)),
    ("春节", Lunar(1, 1)), ("农历新年", Lunar(1, 1)), ("元宵节", Lunar(1, 15)), ("龙抬头", Lunar(2, 2)),
    ("端午", Lunar(5, 5)), ("七夕", Lunar(7, 7)), ("中元节", Lunar(7, 15)), ("中秋", Lunar(8, 15)),
    ("重阳节", Lunar(9, 9)), ("腊八节", Lunar(12, 8)), ("除夕", NewYearsEve), ("大年三十", NewYearsEve),
    ("清明节", Term(7)), ("立春", Term(3)), ("惊蛰", Term(5)), ("春分", Term(6)), ("立夏", Term(9)), ("芒种", Term(11)),
    ("夏至", Term(12)), ("立秋", Term(15)), ("处暑", Term(16)), ("秋分", Term(18)), ("霜降", Term(20)),
    ("立冬", Term(21)), ("冬至", Term(24)),
];

/// Names that are also numbers, weather, food or people.
#[rustfmt::skip]
const AMBIGUOUS: &[(&str, Festival)] = &[
    ("五一", Solar(5, 1)), ("六一", Solar(6, 1)), ("七一", Solar(7, 1)), ("八一", Solar(8, 1)), ("十一", Solar(10, 1)),
    ("圣诞", Solar(12, 25)), ("元宵", Lunar(1, 15)), ("重阳", Lunar(9, 9)), ("腊八", Lunar(12, 8)),
    ("小年", Lunar(12, 23)), ("小寒", Term(1)), ("大寒", Term(2)), ("雨水", Term(4)), ("清明", Term(7)),
    ("谷雨", Term(8)), ("小满", Term(10)), ("小暑", Term(13)), ("大暑", Term(14)), ("白露", Term(17)),
    ("寒露", Term(19)), ("小雪", Term(22)), ("大雪", Term(23)),
];

/// Words after which an ambiguous name is the day.
const OCCASIONS: &[&str] =
    &["节", "假", "放假", "长假", "小长假", "黄金周", "期间", "当天", "那天", "这天", "前后", "时节", "值班", "调休"];

/// The first characters of all the names.
pub(super) fn initials() -> impl Iterator<Item = char> {
    PLAIN.iter().chain(AMBIGUOUS).filter_map(|(name, _)| name.chars().next())
}

/// A quick test on the first two characters, which spares the grammar most positions.
pub(super) fn may_start(chars: &[char]) -> bool {
    static OPENINGS: LazyLock<FxHashSet<Vec<char>>> =
        LazyLock::new(|| PLAIN.iter().chain(AMBIGUOUS).map(|(name, _)| name.chars().take(2).collect()).collect());
    chars.get(..2).is_some_and(|opening| OPENINGS.contains(opening))
}

/// Counter words that make 十一 or 五一 a number: 十一月, 十一届.
const COUNTERS: &str = "月号日个届次期";
/// Words whose 节 is no part of the festival's name before them.
const FALSE_SUFFIXES: &[&str] = &["节目", "节约", "节点"];
/// Optional endings of a festival's name.
const SUFFIXES: &[&str] = &["节气", "节", "佳节"];

/// Takes the name of a festival. With `is_dated`, a year stands before it, so an ambiguous name is accepted too.
pub(super) fn festival(cursor: &mut Cursor, is_dated: bool) -> Option<Festival> {
    cursor.attempt(|cursor| {
        let is_alone = cursor.at == 0;
        let found = cursor.meaning(PLAIN).or_else(|| {
            let found = cursor.meaning(AMBIGUOUS)?;
            let is_counting = cursor.peek().is_some_and(|next| COUNTERS.contains(next));
            let is_clear = (is_dated && !is_counting) || (is_alone && cursor.peek().is_none());
            (is_clear || cursor.sees(OCCASIONS)).then_some(found)
        })?;
        if !cursor.sees(FALSE_SUFFIXES) {
            cursor.any(SUFFIXES);
        }
        Some(found)
    })
}

impl Festival {
    /// The day in `year`. A lunar holiday is that of the lunar year which starts in `year`; 除夕 is the day before it
    /// starts.
    pub fn in_year(self, year: Period) -> Option<Period> {
        match self {
            Solar(month, date) => Period::starting(day(year.year(), month, date)?, 1, Unit::Day),
            Lunar(month, date) => lunar_month(year.year(), month)?.part(date - 1, 1, Unit::Day),
            Weekday(month, weekday, nth) => year.part(month - 1, 1, Unit::Month)?.weekday(weekday, nth),
            NewYearsEve => Period::around(lunar_month(year.year(), 1)?.start, Unit::Day, -1),
            Term(index) => {
                let term = SolarTerm::from_index(supported(year.year())?, index as isize);
                Period::starting(midnight(term.get_solar_day())?, 1, Unit::Day)
            }
        }
    }
}

/// A month of a lunar year; a negative `month` is the leap month.
pub(super) fn lunar_month(year: i32, month: i32) -> Option<Period> {
    let month = LunarMonth::new(supported(year)?, month as isize).ok()?;
    let start = midnight(month.get_first_julian_day().get_solar_day())?;
    Some(Period { unit: Unit::Month, ..Period::starting(start, month.get_day_count() as i32, Unit::Day)? })
}

/// The calendar crate panics at the ends of its range and gives Julian dates before 1583.
const SUPPORTED_YEARS: std::ops::RangeInclusive<i32> = 1600..=3000;

/// The year as the calendar crate takes it, if it is safe to pass.
fn supported(year: i32) -> Option<isize> {
    SUPPORTED_YEARS.contains(&year).then_some(year as isize)
}

fn midnight(date: SolarDay) -> Option<jiff::civil::DateTime> {
    day(date.get_year() as i32, date.get_month() as i32, date.get_day() as i32)
}

#[cfg(test)]
mod tests {
    use crate::time::tests::assert_ranges;

    #[test]
    fn festivals_fall_on_their_day_of_the_year() {
        assert_ranges(&[
            ("2024年春节", "2024-02-10..2024-02-11"),
            ("2025年除夕", "2025-01-28..2025-01-29"),
            ("2025年清明节", "2025-04-04..2025-04-05"),
            ("2025年母亲节", "2025-05-11..2025-05-12"),
            ("2023年闰二月", "2023-03-22..2023-04-20"),
        ]);
    }

    #[test]
    fn an_ambiguous_name_needs_a_year_or_an_occasion() {
        assert_ranges(&[
            ("去年五一", "2024-05-01..2024-05-02"),
            ("五一放假", "2025-05-01..2025-05-02"),
            ("大雪封路", ""),
            ("元宵的做法", ""),
        ]);
    }
}
