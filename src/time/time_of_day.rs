//! Parts of the day and clock times.

use std::ops::Range;

use super::calendar::Unit;
use super::cursor::Cursor;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DayPart {
    SmallHours,
    EarlyMorning,
    Morning,
    Noon,
    Afternoon,
    Dusk,
    Evening,
    Midnight,
}

impl DayPart {
    pub fn hours(self) -> Range<i32> {
        match self {
            Self::SmallHours => 0..6,
            Self::EarlyMorning => 5..9,
            Self::Morning => 6..12,
            Self::Noon => 11..14,
            Self::Afternoon => 12..18,
            Self::Dusk => 17..19,
            Self::Evening => 18..24,
            Self::Midnight => 23..24,
        }
    }

    /// The hour of the day that a clock hour means in this part of it. 晚上12点 is hour 24.
    pub fn hour(self, hour: i32) -> i32 {
        match (self, hour) {
            (Self::SmallHours, 12) => 0,
            (Self::Noon, 1..=3) | (Self::Afternoon | Self::Dusk, 1..=11) => hour + 12,
            (Self::Evening, 5..=12) | (Self::Midnight, 8..=12) => hour + 12,
            (Self::Evening, 0..=4) => hour + 24,
            _ => hour,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TimeOfDay {
    pub hour: i32,
    /// Seconds past the hour.
    pub seconds: i32,
    pub precision: Unit,
}

pub(super) fn day_part(cursor: &mut Cursor) -> Option<DayPart> {
    use DayPart::*;
    #[rustfmt::skip]
    const NAMES: &[(&str, DayPart)] = &[
        ("凌晨", SmallHours), ("清晨", EarlyMorning), ("早晨", EarlyMorning), ("一早", EarlyMorning), ("早上", Morning),
        ("上午", Morning), ("中午", Noon), ("正午", Noon), ("下午", Afternoon), ("午后", Afternoon), ("傍晚", Dusk),
        ("晚上", Evening), ("晚间", Evening), ("夜里", Evening), ("夜间", Evening), ("夜晚", Evening),
        ("深夜", Midnight), ("半夜", Midnight), ("午夜", Midnight),
    ];
    let before_a_time =
        |cursor: &mut Cursor| short_day_part(cursor).filter(|_| time_of_day(&mut { *cursor }).is_some());
    cursor.meaning(NAMES).or_else(|| cursor.attempt(before_a_time))
}

/// Parts of the day that fuse with 今, 明 or 昨.
const SHORT_DAY_PARTS: &[(&str, DayPart)] = &[
    ("晚上", DayPart::Evening),
    ("早上", DayPart::Morning),
    ("晚", DayPart::Evening),
    ("夜", DayPart::Evening),
    ("早", DayPart::Morning),
    ("晨", DayPart::EarlyMorning),
];

/// The second half of 今晚 or 明早.
pub(super) fn short_day_part(cursor: &mut Cursor) -> Option<DayPart> {
    cursor.meaning(SHORT_DAY_PARTS)
}

/// Words for the hour after its number.
const HOUR_WORDS: &str = "点时";
/// Optional endings of a whole hour: 三点钟, 三点整.
const ON_THE_HOUR: &str = "钟整";
/// The halves of the day, in order.
const MERIDIEMS: &[&str] = &["am", "pm"];

/// 3点, 八点半, 18时三刻, 9点20, 09:36:46.
pub(super) fn time_of_day(cursor: &mut Cursor) -> Option<TimeOfDay> {
    cursor.attempt(|cursor| {
        let hour = cursor.count(0..=24)?;
        let below_sixty = |value: &i32| *value < 60;
        let after_colon =
            |cursor: &mut Cursor| cursor.word(":").and_then(|()| cursor.digits(2..=2)).filter(below_sixty);
        let (minute, second) = if let Some(minute) = cursor.attempt(after_colon) {
            (Some(minute), cursor.attempt(after_colon))
        } else {
            cursor.one_of(HOUR_WORDS)?;
            cursor.one_of(ON_THE_HOUR);
            let minute = minutes(cursor);
            (
                minute,
                minute.and_then(|_| {
                    cursor.attempt(|cursor| cursor.count(0..=59).filter(|_| cursor.word("秒").is_some()))
                }),
            )
        };
        let precision =
            [(second, Unit::Second), (minute, Unit::Minute)].iter().find_map(|&(given, unit)| given.map(|_| unit));
        let seconds = minute.unwrap_or(0) * 60 + second.unwrap_or(0);
        let hour = match cursor.attempt(|cursor| cursor.skip_spaces().any(MERIDIEMS)) {
            Some(half) => hour % 12 + 12 * half as i32,
            None => hour,
        };
        Some(TimeOfDay { hour, seconds, precision: precision.unwrap_or(Unit::Hour) })
    })
}

/// Halves and quarters of an hour, in minutes.
const HOUR_FRACTIONS: &[(&str, i32)] = &[("半", 30), ("一刻", 15), ("1刻", 15), ("三刻", 45), ("3刻", 45)];

fn minutes(cursor: &mut Cursor) -> Option<i32> {
    cursor.meaning(HOUR_FRACTIONS).or_else(|| {
        cursor.attempt(|cursor| {
            cursor.skip_spaces().word("过");
            let number = cursor.number().filter(|number| number.value < 60)?;
            // Without 分, 三点五 is a decimal and 三点一起 a time followed by a word.
            (cursor.word("分").is_some() || number.length > 1 || number.value == 10).then_some(number.value)
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::time::tests::assert_ranges;

    #[test]
    fn a_time_lasts_as_long_as_its_finest_unit() {
        assert_ranges(&[
            ("今天9点", "2025-10-15 09:00..2025-10-15 10:00"),
            ("今天八点半", "2025-10-15 08:30..2025-10-15 08:31"),
            ("今天18时三刻", "2025-10-15 18:45..2025-10-15 18:46"),
        ]);
    }

    #[test]
    fn the_part_of_the_day_settles_the_hour() {
        assert_ranges(&[
            ("明天下午3点", "2025-10-16 15:00..2025-10-16 16:00"),
            ("明天中午1点", "2025-10-16 13:00..2025-10-16 14:00"),
            ("今晚12点", "2025-10-16..2025-10-16 01:00"),
            ("明天凌晨12点", "2025-10-16..2025-10-16 01:00"),
        ]);
    }
}
