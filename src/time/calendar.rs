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
