//! How parts chain into a point in time, and points into ranges.

use super::calendar::Unit;
use super::cursor::Cursor;
use super::parts::{self, Part};
use super::time_of_day::{day_part, short_day_part, time_of_day};
use super::{english, guard};

#[derive(Debug, PartialEq)]
pub(super) enum Expression {
    Point(Vec<Part>),
    Range(Vec<Part>, Vec<Part>),
    /// Everything before the point, and the point itself if the flag is set.
    Before(Vec<Part>, bool),
    After(Vec<Part>, bool),
    /// So many units from now on, or up to now if negative.
    Window(Unit, i32),
}

impl Expression {
    /// Whether documents use its words for something that recurs: a festival, a day of any week or a short delay.
    pub fn is_topic(&self) -> bool {
        match self {
            Self::Point(parts) => match parts[..] {
                [.., Part::Festival(_)] | [Part::Weekend] => true,
                [Part::Relative(unit, _)] => unit < Unit::Day,
                _ => false,
            },
            Self::Range(first, last) => matches!((&first[..], &last[..]), ([Part::Weekday(_)], [Part::Weekday(_), ..])),
            _ => false,
        }
    }
}

/// A chain of parts. An ambiguous one (12号, 三点) is read as a time only if its context supports that.
struct Point {
    parts: Vec<Part>,
    is_ambiguous: bool,
}

/// Words and dashes between the two ends of a range.
const RANGE_WORDS: &[&str] = &["到", "至", "——", "—", "--", "-", "~", "〜", "to", "until"];
/// Names of the lunar calendar.
const LUNAR: &[&str] = &["农历", "阴历", "旧历"];

pub(super) fn expression(cursor: &mut Cursor) -> Option<Expression> {
    [window, english::window, paired, shortened_range, bounded].iter().find_map(|rule| cursor.attempt(rule))
}

/// Endings that make 月 a length of time, not a month of the calendar.
const MONTH_LENGTHS: &[&str] = &["个月", "半月", "两月"];
/// Words that close a window, and whether they alone place it in the past.
const WINDOW_ENDINGS: &[(&str, bool)] =
    &[("以来", true), ("来", true), ("以内", false), ("之内", false), ("内", false)];

/// A rolling window that starts or ends now: 最近三天, 未来两周, 半年内.
fn window(cursor: &mut Cursor) -> Option<Expression> {
    const SIDES: &[(&str, i32)] = &[
        ("最近", -1),
        ("过去", -1),
        ("近", -1),
        ("前", -1),
        ("这", -1),
        ("未来", 1),
        ("今后", 1),
        ("接下来", 1),
        ("将来", 1),
    ];
    let side = cursor.meaning(SIDES);
    let is_this = cursor.follows(&["这"]);
    cursor.word("的");
    let (unit, count) = parts::duration(cursor.skip_spaces())?;
    // 3月以来 is since March, where 3个月以来 is a length.
    let is_calendar_month = cursor.follows(&["月"]) && !cursor.follows(MONTH_LENGTHS);
    if side.is_none() && parts::is_recent_year(unit, count) {
        return None;
    }
    let side = match (side, cursor.meaning(WINDOW_ENDINGS)) {
        // 这一周 is the calendar week, not the last seven days.
        (Some(_), None) if is_this && count == 1 => return None,
        (Some(side), _) => side,
        (None, Some(true)) if !is_calendar_month => -1,
        (None, _) => return None,
    };
    Some(Expression::Window(unit, side * count))
}

/// Words for two days or years in a row, with the offset of the first.
const PAIRS: &[(&str, i32)] = &[("今明两", 0), ("明后两", 1), ("昨今两", -1), ("去今两", -1)];
/// The units that such a pair counts.
const PAIR_UNITS: &[(&str, Unit)] = &[("天", Unit::Day), ("日", Unit::Day), ("年", Unit::Year)];

/// Two days or years in a row: 今明两年.
fn paired(cursor: &mut Cursor) -> Option<Expression> {
    let first = cursor.meaning(PAIRS)?;
    let unit = cursor.meaning(PAIR_UNITS)?;
    Some(Expression::Range(vec![Part::Relative(unit, first)], vec![Part::Relative(unit, first + 1)]))
}

/// 2019到2021年 and 2019-2021, where the first year has no 年.
fn shortened_range(cursor: &mut Cursor) -> Option<Expression> {
    let recent = |cursor: &mut Cursor| cursor.digits(2..=2).filter(|year| parts::RECENT_YEARS.contains(year));
    let first = cursor.attempt(bare_year).or_else(|| recent(cursor).map(Part::ShortYear))?;
    range_word(cursor)?;
    let is_later = |last: &Part| matches!((first, last), (Part::Year(first), Part::Year(last)) if first < *last);
    let last =
        point(cursor).map(|point| point.parts).or_else(|| bare_year(cursor).filter(is_later).map(|year| vec![year]))?;
    matches!(last[0], Part::Year(_) | Part::ShortYear(_)).then(|| Expression::Range(vec![first], last))
}

/// Units that make four digits a quantity, not a year.
const QUANTITY_UNITS: &[&str] = &["元", "万", "人", "个", "米"];

fn bare_year(cursor: &mut Cursor) -> Option<Part> {
    let year = cursor.digits(4..=4).filter(|year| super::YEARS.contains(year))?;
    (!cursor.sees(QUANTITY_UNITS)).then_some(Part::Year(year))
}

fn range_word(cursor: &mut Cursor) -> Option<()> {
    cursor.attempt(|cursor| {
        cursor.skip_spaces().any(STARTING);
        cursor.any(RANGE_WORDS)?;
        cursor.skip_spaces();
        Some(())
    })
}

/// Words before a bound that make it inclusive.
const INCLUDING: &[&str] = &["包括", "包含"];
/// Words for "on that day", which belong to the date before them.
const THAT_DAY: &[&str] = &["当天", "当日", "那天"];

/// A point, with the words that make it one end of a range.
fn bounded(cursor: &mut Cursor) -> Option<Expression> {
    type Opening = fn(Vec<Part>) -> Expression;
    const OPENERS: &[(&str, Opening)] = &[
        ("截至", |parts| Expression::Before(parts, true)),
        ("截止到", |parts| Expression::Before(parts, true)),
        ("截止至", |parts| Expression::Before(parts, true)),
        ("截止", |parts| Expression::Before(parts, true)),
        ("不晚于", |parts| Expression::Before(parts, true)),
        ("不早于", |parts| Expression::After(parts, true)),
        ("早于", |parts| Expression::Before(parts, false)),
        ("晚于", |parts| Expression::After(parts, false)),
        ("before", |parts| Expression::Before(parts, false)),
        ("after", |parts| Expression::After(parts, false)),
        ("since", |parts| Expression::After(parts, true)),
    ];
    let opener = cursor.meaning(OPENERS).inspect(|_| _ = cursor.skip_spaces());
    let start = *cursor;
    let first = point(cursor)?;
    if let Some(mut last) = cursor.attempt(|cursor| range_end(cursor, &first)) {
        // 周一至周五9:00-18:00 ends at the second time of day.
        if let Some(Part::Time(time)) = last.last_mut() {
            *time = cursor.attempt(|cursor| range_word(cursor).and_then(|()| time_of_day(cursor))).unwrap_or(*time);
        }
        return Some(Expression::Range(first.parts, last));
    }
    let is_inclusive = start.follows(INCLUDING);
    let mut after = *cursor;
    let open = cursor.attempt(|cursor| open_side(cursor, is_inclusive));
    if first.parts == [Part::Now]
        || (first.is_ambiguous && open.is_none() && !guard::is_plausible(start, after, &first.parts))
    {
        return None;
    }
    if open.is_none() && after.any(THAT_DAY).is_some() {
        *cursor = after;
    }
    Some(match (opener, open) {
        (Some(open), _) => open(first.parts),
        (_, Some((true, is_inclusive))) => Expression::After(first.parts, is_inclusive),
        (_, Some((false, is_inclusive))) => Expression::Before(first.parts, is_inclusive),
        _ => Expression::Point(first.parts),
    })
}

/// The "and" of "between A and B".
const AND: &str = "和与";
/// The "between" of "between A and B", which comes last in Chinese.
const BETWEEN: &[&str] = &["之间", "期间"];
/// Places that are numbered with 号, as days are.
const NUMBERED_PLACES: &[&str] = &["楼", "线", "门", "窗口"];

/// Takes the rest of a range whose start is `first`, and gives the parts of its end.
fn range_end(cursor: &mut Cursor, first: &Point) -> Option<Vec<Part>> {
    if cursor.one_of(AND).is_some() {
        return point(cursor).filter(|_| cursor.any(BETWEEN).is_some()).map(|last| last.parts);
    }
    range_word(cursor)?;
    if let Some(last) = point(cursor) {
        // Not ranges of time: 3号到5号楼 is buildings, and 10年到20年 a duration.
        let is_ambiguous = first.is_ambiguous && last.is_ambiguous;
        let is_length = matches!(last.parts[..], [Part::ShortYear(year)] if !parts::RECENT_YEARS.contains(&year))
            || cursor.sees(NUMBERED_PLACES);
        return (!(is_ambiguous && is_length) && first.parts != last.parts).then_some(last.parts);
    }
    match first.parts.last()? {
        Part::Weekday(_) => parts::day_of_week(cursor),
        Part::Nth(Unit::Day, _) => parts::day(cursor, true),
        _ => bare_year(cursor),
    }
    .map(|part| vec![part])
}

/// Words for "from then until now".
const UNTIL_NOW: &[&str] = &["以来", "至今", "迄今", "到现在"];
/// Words for "from then on".
const STARTING: &[&str] = &["起", "开始"];
/// Words between a point and 前 or 后 that include the point: 3月及以后.
const INCLUSIVE_WORDS: &[&str] = &["或者", "或", "及其", "及", "(含)"];
/// "After" and "before", and whether the range lies after the point.
const DIRECTIONS: &[(&str, bool)] = &[("后", true), ("前", false)];

/// Takes the words of an open range (以后, 之前). Gives whether it lies after the point, and whether it includes it.
fn open_side(cursor: &mut Cursor, is_inclusive: bool) -> Option<(bool, bool)> {
    cursor.skip_spaces();
    if cursor.any(UNTIL_NOW).is_some() {
        return Some((true, true));
    }
    if cursor.word("为止").is_some() {
        return Some((false, true));
    }
    let start = *cursor;
    if cursor.any(STARTING).is_some() {
        // 3月起诉 and 明天开始的会议 set no bound.
        let is_attribute = cursor.follows(&["开始"]) && cursor.sees(&["的"]);
        return (!guard::splits_word(start, *cursor) && !is_attribute).then_some((true, true));
    }
    let is_inclusive = cursor.any(INCLUSIVE_WORDS).is_some() || is_inclusive;
    let is_marked = cursor.one_of(parts::DIRECTION_PREFIXES).is_some();
    let is_after = cursor.meaning(DIRECTIONS)?;
    let is_other_word = !is_marked && (cursor.sees(&["后"]) || guard::splits_word(start, *cursor));
    (!is_other_word).then_some((is_after, is_inclusive))
}

/// Words for the present moment.
const NOW: &[&str] = &["现在", "目前"];

fn point(cursor: &mut Cursor) -> Option<Point> {
    let now = cursor.any(NOW).map(|_| Point { parts: vec![Part::Now], is_ambiguous: false });
    now.or_else(|| cursor.attempt(chain))
}

/// Names of the Gregorian calendar.
const GREGORIAN: &[&str] = &["公历", "阳历"];

/// Takes parts from coarse to fine for as long as each narrows the one before: 去年 · 3月 · 下旬.
fn chain(cursor: &mut Cursor) -> Option<Point> {
    // Skip a weekday that a date follows (星期天, 二月十号), since the date alone fixes the day.
    cursor.attempt(|cursor| {
        parts::weekday(cursor)?;
        cursor.one_of(",");
        parts::month(&mut { *cursor.skip_spaces() })
    });
    let mut is_lunar = cursor.any(LUNAR).is_some();
    cursor.any(GREGORIAN);
    let mut point = head(cursor, is_lunar)?;
    loop {
        let last = *point.parts.last()?;
        let before = *cursor;
        let next = cursor.attempt(|cursor| {
            cursor.skip_spaces().word("的");
            is_lunar |= cursor.any(LUNAR).is_some();
            cursor.any(GREGORIAN);
            finer(cursor, last, is_lunar)
        });
        // The last part may be the start of another word: 上周日报, 去年初中.
        let is_short = |cursor: &Cursor| cursor.at - before.at == 1;
        match next.filter(|_| !(is_short(cursor) && guard::opens_word(*cursor))) {
            Some(part) => point.parts.push(part),
            None => {
                *cursor = before;
                break;
            }
        }
        point.is_ambiguous = false;
        if matches!(next, Some(Part::Nth(Unit::Day, _))) {
            cursor.attempt(redundant_weekday);
        }
    }
    Some(point)
}

/// Punctuation between a date and its weekday.
const WEEKDAY_SEPARATORS: &str = "(,";

/// The weekday of 10月12号，星期一 or 3月8日(周五).
fn redundant_weekday(cursor: &mut Cursor) -> Option<()> {
    let is_bracketed = cursor.skip_spaces().one_of(WEEKDAY_SEPARATORS) == Some('(');
    parts::weekday(cursor.skip_spaces())?;
    if is_bracketed { cursor.word(")") } else { Some(()) }
}

/// The parts that can open a chain.
fn head(cursor: &mut Cursor, is_lunar: bool) -> Option<Point> {
    let certain = |parts: Vec<Part>| Point { parts, is_ambiguous: false };
    let ambiguous = |part: Part| Point { parts: vec![part], is_ambiguous: true };
    if cursor.peek()?.is_ascii()
        && let Some(parts) = parts::numeric_date(cursor).or_else(|| english::point(cursor))
    {
        cursor.attempt(redundant_weekday);
        return Some(certain(parts));
    }
    if let Some(parts) = [fused_day, long_decade, bare_phase].iter().find_map(|rule| cursor.attempt(rule)) {
        return Some(certain(parts));
    }
    if let Some(part) = parts::offset(cursor) {
        return Some(certain(vec![part]));
    }
    if let Some((part, is_ambiguous)) = parts::year(cursor) {
        return Some(Point { parts: vec![part], is_ambiguous });
    }
    let plain =
        [parts::century, parts::decade, parts::half_year, parts::part_of_month, parts::relative, parts::weekday];
    let plain = plain.iter().find_map(|rule| rule(cursor));
    let dated = || parts::holiday(cursor, is_lunar).or_else(|| parts::lunar_month(cursor, is_lunar));
    if let Some(part) = plain.or_else(dated).or_else(|| parts::month(cursor)) {
        return Some(certain(vec![part]));
    }
    if let Some(part) = parts::quarter(cursor) {
        return Some(Point { parts: vec![part], is_ambiguous: !cursor.follows(&["季度"]) });
    }
    let time =
        |cursor: &mut Cursor| day_part(cursor).map(Part::DayPart).or_else(|| time_of_day(cursor).map(Part::Time));
    parts::day(cursor, false).or_else(|| time(cursor)).map(ambiguous)
}

/// One-character names of days, with their offset from today.
const DAY_PREFIXES: &[(&str, i32)] = &[("今", 0), ("明", 1), ("昨", -1), ("前", -2), ("后", 2)];

/// A day and a part of it in one word: 今晚, 明早.
fn fused_day(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let offset = cursor.meaning(DAY_PREFIXES)?;
    Some(vec![
        Part::Relative(Unit::Day, offset),
        Part::DayPart(short_day_part(cursor).filter(|_| !cursor.follows(&["前夜"]))?),
    ])
}

/// A decade with its century: 1980年代.
fn long_decade(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let year = cursor.number().filter(|number| number.length == super::YEAR_DIGITS && number.value % 10 == 0)?.value;
    cursor.word("年代").map(|()| vec![Part::Century(year / 100 + 1), Part::Nth(Unit::Decade, year % 100 / 10 + 1)])
}

/// Units that have a start, a middle and an end: 年初, 月底.
const PHASED_UNITS: &[(&str, Unit)] = &[("年", Unit::Year), ("月", Unit::Month), ("季度", Unit::Quarter)];

/// 年底 and 月初, of the present year or month.
fn bare_phase(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let unit = cursor.meaning(PHASED_UNITS)?;
    Some(vec![Part::Relative(unit, 0), parts::phase(cursor)?])
}

/// The parts that can narrow `last`.
fn finer(cursor: &mut Cursor, last: Part, is_lunar: bool) -> Option<Part> {
    // The unit may be repeated before a phase: 去年年底, 三月月初.
    let phase = |cursor: &mut Cursor| {
        cursor.attempt(|cursor| {
            cursor.meaning(PHASED_UNITS);
            parts::phase(cursor)
        })
    };
    let counted = |cursor: &mut Cursor| parts::ordinal(cursor).or_else(|| parts::stretch(cursor));
    let in_month =
        |cursor: &mut Cursor| parts::part_of_month(cursor).or_else(|| counted(cursor)).or_else(|| phase(cursor));
    let time = |cursor: &mut Cursor| {
        cursor.attempt(|cursor| {
            cursor.one_of("t");
            time_of_day(cursor).map(Part::Time)
        })
    };
    match last {
        Part::Century(_) | Part::Relative(Unit::Century, _) => parts::decade(cursor).or_else(|| phase(cursor)),
        Part::Year(_) | Part::ShortYear(_) | Part::Relative(Unit::Year, _) => {
            [parts::half_year, parts::lettered_half, parts::quarter]
                .iter()
                .find_map(|rule| rule(cursor))
                .or_else(|| parts::holiday(cursor, true))
                .or_else(|| parts::season(cursor))
                .or_else(|| parts::lunar_month(cursor, is_lunar))
                .or_else(|| parts::month(cursor))
                .or_else(|| counted(cursor))
                .or_else(|| phase(cursor))
        }
        Part::Nth(Unit::Decade | Unit::Half | Unit::Quarter, _) | Part::Relative(Unit::Quarter, _) => {
            counted(cursor).or_else(|| phase(cursor))
        }
        Part::LunarMonth(_) => parts::lunar_day(cursor)
            .inspect(|_| _ = cursor.one_of(parts::DAY_COUNTERS))
            .or_else(|| parts::day(cursor, true)),
        Part::Nth(Unit::Month, _) | Part::Relative(Unit::Month, _) => {
            parts::day(cursor, true).or_else(|| in_month(cursor))
        }
        Part::Nth(Unit::Week, _) | Part::Relative(Unit::Week, _) => {
            let direct = |cursor: &mut Cursor| cursor.follows(parts::WEEK).then(|| parts::day_of_week(cursor))?;
            parts::weekday(cursor).or_else(|| direct(cursor)).or_else(|| counted(cursor))
        }
        Part::Nth(Unit::Day, _)
        | Part::Relative(Unit::Day, _)
        | Part::Weekday(_)
        | Part::NthWeekday(..)
        | Part::Festival(_) => day_part(cursor).map(Part::DayPart).or_else(|| time(cursor)),
        Part::DayPart(_) => time(cursor),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::time::tests::assert_ranges;

    #[test]
    fn each_part_narrows_the_one_before() {
        assert_ranges(&[
            ("去年3月下旬", "2024-03-21..2024-04-01"),
            ("上周三下午", "2025-10-08 12:00..2025-10-08 18:00"),
            ("去年年底", "2024-11-01..2025-01-01"),
        ]);
    }

    #[test]
    fn ranges_may_be_closed_or_open() {
        assert_ranges(&[
            ("2019到2021年", "2019-01-01..2022-01-01"),
            ("今明两年", "2025-01-01..2027-01-01"),
            ("3月以来", "2025-03-01.."),
            ("3月之前", "..2025-03-01"),
            ("截至3月", "..2025-04-01"),
        ]);
    }

    #[test]
    fn an_expression_is_read_whole_or_not_at_all() {
        assert_ranges(&[
            ("2024年起的政策", "2024-01-01.."),
            ("到昨天为止", "..2025-10-15"),
            ("截止昨天", "..2025-10-15"),
            ("3月开始到5月", "2025-03-01..2025-06-01"),
            ("24年的报表", "2024-01-01..2025-01-01"),
            ("23-24年", "2023-01-01..2025-01-01"),
            ("23年到24年", "2023-01-01..2025-01-01"),
            ("24年以来", "2024-01-01.."),
            ("24年之前", "..2024-01-01"),
            ("24年前三季度", "2024-01-01..2024-10-01"),
            ("工龄24年的员工", ""),
            ("上周一至周五9:00-18:00", "2025-10-06..2025-10-10 18:00"),
            ("3月5日至32日", ""),
        ]);
    }

    #[test]
    fn windows_include_today() {
        assert_ranges(&[
            ("最近三天", "2025-10-13..2025-10-16"),
            ("未来两周", "2025-10-15..2025-10-29"),
            ("3个月以来", "2025-07-16..2025-10-16"),
        ]);
    }
}
