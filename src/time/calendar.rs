//! Calendar units and the periods that they make, in civil time.

use jiff::Span;
use jiff::civil::{Date, DateTime};

/// From fine to coarse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Half,
    Year,
    Decade,
    Century,
}

impl Unit {
    /// The length in months, for a month and anything longer.
    fn months(self) -> Option<i32> {
        match self {
            Self::Month => Some(1),
            Self::Quarter => Some(3),
            Self::Half => Some(6),
            Self::Year => Some(12),
            Self::Decade => Some(120),
            Self::Century => Some(1200),
            _ => None,
        }
    }

    /// The moment `count` units after `from`.
    pub fn shift(self, from: DateTime, count: i32) -> Option<DateTime> {
        let (span, count) = (Span::new(), i64::from(count));
        let span = match self {
            Self::Second => span.try_seconds(count),
            Self::Minute => span.try_minutes(count),
            Self::Hour => span.try_hours(count),
            Self::Day => span.try_days(count),
            Self::Week => span.try_weeks(count),
            _ => span.try_months(count * i64::from(self.months()?)),
        };
        from.checked_add(span.ok()?).ok()
    }

    /// The start of the unit that holds `moment`.
    fn floor(self, moment: DateTime) -> Option<DateTime> {
        let date = moment.date();
        match self {
            Self::Second => Some(date.at(moment.hour(), moment.minute(), moment.second(), 0)),
            Self::Minute => Some(date.at(moment.hour(), moment.minute(), 0, 0)),
            Self::Hour => Some(date.at(moment.hour(), 0, 0, 0)),
            Self::Day => Some(date.into()),
            Self::Week => Self::Day.shift(date.into(), -i32::from(date.weekday().to_monday_zero_offset())),
            _ => {
                let month = i32::from(date.year()) * 12 + i32::from(date.month()) - 1;
                let first = month - month.rem_euclid(self.months()?);
                day(first.div_euclid(12), first.rem_euclid(12) + 1, 1)
            }
        }
    }
}

/// Midnight of a date, if the date exists.
pub(super) fn day(year: i32, month: i32, day: i32) -> Option<DateTime> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok().map(DateTime::from)
}

/// A half-open stretch of civil time, and the unit in which it was named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Period {
    pub start: DateTime,
    pub end: DateTime,
    pub unit: Unit,
}

impl Period {
    pub fn starting(start: DateTime, count: i32, unit: Unit) -> Option<Self> {
        Some(Self { start, end: unit.shift(start, count)?, unit })
    }

    /// The whole unit that lies `offset` units from the one holding `moment`.
    pub fn around(moment: DateTime, unit: Unit, offset: i32) -> Option<Self> {
        Self::starting(unit.shift(unit.floor(moment)?, offset)?, 1, unit)
    }

    /// The `count` units that start `skip` units into this period, cut at its end. `None` if they start outside it.
    pub fn part(self, skip: i32, count: i32, unit: Unit) -> Option<Self> {
        let part = Self::starting(unit.shift(self.start, skip)?, count, unit)?;
        (self.start..self.end).contains(&part.start).then(|| Self { end: part.end.min(self.end), ..part })
    }

    /// The last `count` units of this period.
    pub fn tail(self, count: i32, unit: Unit) -> Option<Self> {
        Some(Self { start: unit.shift(self.end, -count)?.max(self.start), end: self.end, unit })
    }

    /// The `nth` such weekday (Monday is 0) of this period; -1 is the last.
    pub fn weekday(self, weekday: i32, nth: i32) -> Option<Self> {
        let from = if nth < 0 { self.tail(7, Unit::Day)? } else { self };
        let ahead = (weekday - i32::from(from.start.weekday().to_monday_zero_offset())).rem_euclid(7);
        from.part(ahead + 7 * (nth - 1).max(0), 1, Unit::Day)
    }

    pub fn year(self) -> i32 {
        self.start.year().into()
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::{Period, Unit, day};

    #[test]
    fn a_period_around_a_moment_is_a_whole_unit() {
        let now = date(2025, 10, 15).at(11, 20, 0, 0);
        for (unit, offset, start, end) in [
            (Unit::Week, 0, "2025-10-13", "2025-10-20"),
            (Unit::Month, -1, "2025-09-01", "2025-10-01"),
            (Unit::Quarter, 1, "2026-01-01", "2026-04-01"),
            (Unit::Century, -1, "1900-01-01", "2000-01-01"),
        ] {
            let period = Period::around(now, unit, offset).unwrap();
            assert_eq!(period.start.date().to_string(), start, "{unit:?}");
            assert_eq!(period.end.date().to_string(), end, "{unit:?}");
        }
    }

    #[test]
    fn the_nth_weekday_must_lie_inside_its_period() {
        let october = Period::starting(day(2025, 10, 1).unwrap(), 1, Unit::Month).unwrap();
        for (weekday, nth, expected) in [(0, 1, Some(6)), (4, 5, Some(31)), (6, -1, Some(26)), (0, 5, None)] {
            assert_eq!(october.weekday(weekday, nth).map(|found| found.start.day()), expected, "{weekday}, {nth}");
        }
    }

    #[test]
    fn only_a_leap_year_has_a_leap_day() {
        assert_eq!([2024, 2025].map(|year| day(year, 2, 29).is_some()), [true, false]);
    }
}
