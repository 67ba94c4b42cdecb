//! Resolves parsed expressions to ranges of local time.

use jiff::civil::DateTime;

use super::calendar::{Period, Unit, day};
use super::festivals::lunar_month;
use super::grammar::Expression;
use super::parts::Part;

/// Where an expression such as 周三 or 3月8日, which names no week or year, is placed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// The latest that has begun, as a query means it.
    Latest(DateTime),
    /// The nearest, as a dated document means it.
    Nearest(DateTime),
    /// Nowhere: an undated document has only absolute dates.
    Unanchored,
}

/// The start and end of a range; `None` is an open side.
pub(super) type Bounds = (Option<DateTime>, Option<DateTime>);

/// How many years, months or weeks to search back for a date that few of them have, such as 2月29日 or 闰四月.
const MAX_LOOKBACK: i32 = 40;
/// How many years, months or weeks are tried for the end of a range, from the one that holds its start.
const RANGE_END_PERIODS: i32 = 3;
/// A two-digit year lies at most this many years ahead; otherwise it is in the past.
const SHORT_YEAR_LEAD: i32 = 20;

impl Placement {
    fn now(self) -> Option<DateTime> {
        match self {
            Self::Latest(now) | Self::Nearest(now) => Some(now),
            Self::Unanchored => None,
        }
    }

    pub fn resolve(self, expression: &Expression) -> Option<Bounds> {
        let closed = |start, end| (start < end).then_some((Some(start), Some(end)));
        match expression {
            Expression::Point(parts) => self.place(parts).and_then(|period| closed(period.start, period.end)),
            Expression::Before(parts, is_inclusive) => {
                self.place(parts).map(|period| (None, Some(if *is_inclusive { period.end } else { period.start })))
            }
            Expression::After(parts, is_inclusive) => {
                let from_start = |period: Period| *is_inclusive || period.unit < Unit::Day;
                self.place(parts).map(|period| (Some(if from_start(period) { period.start } else { period.end }), None))
            }
            Expression::Range(first, last) => {
                let from = self.place(first)?;
                let to = self.place_after(from, first, last)?;
                // 10点到12点 ends at twelve, while 3月到5月 includes May.
                closed(from.start, if matches!(last.last()?, Part::Time(_)) { to.start } else { to.end })
            }
            &Expression::Window(unit, count) => {
                let today = Period::around(self.now()?, Unit::Day, 0)?;
                let (first, last) =
                    if unit < Unit::Day { (self.now()?, self.now()?) } else { (today.start, today.end) };
                if count < 0 {
                    closed(unit.shift(last, count)?, last)
                } else {
                    closed(first, unit.shift(first, count)?)
                }
            }
        }
    }

    /// The period that a chain of parts names. If it leaves out its year, month or week, the placement picks one.
    fn place(self, parts: &[Part]) -> Option<Period> {
        let (&head, rest) = parts.split_first()?;
        let Some(parent) = parent_unit(head) else { return narrow_all(self.anchor(head)?, rest) };
        let now = self.now()?;
        let candidate = |offset: i32| narrow_all(Period::around(now, parent, offset)?, parts);
        match self {
            _ if parent == Unit::Day => candidate(0),
            Self::Nearest(_) => {
                let distance = |period: &Period| period.start.duration_since(now).max(now.duration_since(period.end));
                let nearby = [0, 1, -1].into_iter().filter_map(candidate).min_by_key(distance);
                nearby.or_else(|| (2..MAX_LOOKBACK).find_map(|back| candidate(-back)))
            }
            _ => (0..MAX_LOOKBACK).filter_map(|back| candidate(-back)).find(|period| period.start.date() <= now.date()),
        }
    }

    /// The end of a range takes what it leaves out from the start: 1月6日至10日, 11月到2月, 下午两点到五点.
    fn place_after(self, from: Period, first: &[Part], last: &[Part]) -> Option<Period> {
        let Some(parent) = parent_unit(last[0]) else {
            let same_century = Self::Nearest(from.start);
            return if matches!(last[0], Part::ShortYear(_)) { same_century.place(last) } else { self.place(last) };
        };
        if let (Part::Nth(Unit::Day, _), [month @ .., Part::LunarMonth(_), _]) = (last[0], first) {
            return narrow_all(self.place(&first[..=month.len()])?, last);
        }
        let candidate = |offset: i32| narrow_all(Period::around(from.start, parent, offset)?, last);
        if let [Part::Time(time)] = last {
            let today = candidate(0)?;
            let later = |hours: i32| Period::starting(Unit::Hour.shift(today.start, hours)?, 1, today.unit);
            // An end before the start is in the afternoon, or on the next day.
            let steps: &[i32] = if time.hour <= 12 { &[0, 12, 24] } else { &[0, 24] };
            return steps.iter().filter_map(|&hours| later(hours)).find(|period| period.start > from.start);
        }
        (0..RANGE_END_PERIODS).filter_map(candidate).find(|period| period.end > from.start)
    }

    /// The period of a part that needs no enclosing unit, such as 2024年 or 上周.
    fn anchor(self, head: Part) -> Option<Period> {
        match head {
            Part::Now => Period::around(self.now()?, Unit::Minute, 0),
            Part::Relative(unit, offset) if unit < Unit::Day => {
                Period::starting(unit.shift(Period::around(self.now()?, Unit::Second, 0)?.start, offset)?, 1, unit)
            }
            Part::Relative(unit, offset) => Period::around(self.now()?, unit, offset),
            Part::Century(nth) => Period::starting(day((nth - 1) * 100, 1, 1)?, 1, Unit::Century),
            Part::Year(year) => Period::starting(day(year, 1, 1)?, 1, Unit::Year),
            Part::ShortYear(short) => {
                let latest = i32::from(self.now()?.year()) + SHORT_YEAR_LEAD;
                self.anchor(Part::Year(latest - (latest - short).rem_euclid(100)))
            }
            _ => None,
        }
    }
}

/// The unit that a part counts within, or `None` if it stands by itself.
fn parent_unit(part: Part) -> Option<Unit> {
    match part {
        Part::Nth(Unit::Decade, _) => Some(Unit::Century),
        Part::Nth(Unit::Half | Unit::Quarter | Unit::Month, _) | Part::LunarMonth(_) | Part::Festival(_) => {
            Some(Unit::Year)
        }
        Part::Nth(..) | Part::TenDays(_) | Part::HalfMonth(_) => Some(Unit::Month),
        Part::Weekday(_) | Part::Weekend => Some(Unit::Week),
        Part::DayPart(_) | Part::Time(_) => Some(Unit::Day),
        _ => None,
    }
}

/// Narrows `period` by each part in turn. A part of the day only adjusts the clock time after it: 下午三点 is 15:00.
fn narrow_all(mut period: Period, parts: &[Part]) -> Option<Period> {
    for (index, &part) in parts.iter().enumerate() {
        period = match (part, parts.get(index + 1)) {
            (Part::DayPart(day_part), Some(&Part::Time(time))) => {
                return narrow(
                    period,
                    Part::Time(super::time_of_day::TimeOfDay { hour: day_part.hour(time.hour), ..time }),
                );
            }
            _ => narrow(period, part)?,
        };
    }
    Some(period)
}

/// As in ISO 8601, a week belongs to the month or year that holds its Thursday. Monday is 0.
const THURSDAY: i32 = 3;
/// The seconds in an hour.
const SECONDS_PER_HOUR: i32 = 3600;

/// The portion of `period` that `part` names.
fn narrow(period: Period, part: Part) -> Option<Period> {
    match part {
        Part::Nth(Unit::Week, nth) if nth > 0 => Period::around(period.weekday(THURSDAY, nth)?.start, Unit::Week, 0),
        Part::Nth(unit, nth) if nth > 0 => period.part(nth - 1, 1, unit),
        Part::Nth(unit, _) => period.tail(1, unit),
        Part::Weekday(weekday) => period.weekday(weekday, 1),
        Part::Weekend => period.tail(2, Unit::Day),
        Part::NthWeekday(weekday, nth) => period.weekday(weekday, nth),
        Part::Stretch(unit, count) if count > 0 => period.part(0, count, unit),
        Part::Stretch(unit, count) => period.tail(-count, unit),
        Part::Phase(phase) => {
            // Where each phase starts and how long it runs; the last is cut at the period's end.
            let (unit, phases) = match period.unit {
                Unit::Month => (Unit::Day, [(0, 5), (10, 10), (24, 7)]),
                Unit::Quarter => (Unit::Month, [(0, 1), (1, 1), (2, 1)]),
                Unit::Half => (Unit::Month, [(0, 1), (2, 2), (5, 1)]),
                Unit::Year => (Unit::Month, [(0, 2), (5, 2), (10, 2)]),
                Unit::Decade => (Unit::Year, [(0, 3), (3, 4), (7, 3)]),
                Unit::Century => (Unit::Year, [(0, 20), (40, 20), (80, 20)]),
                _ => return None,
            };
            let (skip, count) = phases[phase as usize];
            period.part(skip, count, unit)
        }
        Part::TenDays(third) => period.part(third * 10, if third == 2 { 11 } else { 10 }, Unit::Day),
        Part::HalfMonth(half) => period.part(half * 15, 15 + half, Unit::Day),
        Part::Season(season) => Period::starting(Unit::Month.shift(period.start, 2 + 3 * season)?, 1, Unit::Quarter),
        Part::LunarMonth(month) => lunar_month(period.year(), month),
        Part::Festival(festival) => festival.in_year(period),
        Part::DayPart(day_part) => period.part(day_part.hours().start, day_part.hours().len() as i32, Unit::Hour),
        Part::Time(time) => Period::starting(
            Unit::Second.shift(period.start, time.hour * SECONDS_PER_HOUR + time.seconds)?,
            1,
            time.precision,
        ),
        Part::Now | Part::Relative(..) | Part::Century(_) | Part::Year(_) | Part::ShortYear(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::time::tests::assert_ranges;

    #[test]
    fn a_query_means_the_latest_period_that_has_begun() {
        assert_ranges(&[
            ("周三", "2025-10-15..2025-10-16"),
            ("周五", "2025-10-10..2025-10-11"),
            ("12月", "2024-12-01..2025-01-01"),
            ("2月29日", "2024-02-29..2024-03-01"),
            ("九八年", "1998-01-01..1999-01-01"),
        ]);
    }

    #[test]
    fn the_end_of_a_range_borrows_from_its_start() {
        assert_ranges(&[
            ("1月6日至10日", "2025-01-06..2025-01-11"),
            ("11月到2月", "2024-11-01..2025-03-01"),
            ("昨天下午两点到五点", "2025-10-14 14:00..2025-10-14 17:00"),
        ]);
    }
}
