//! The parts that a Chinese date is chained from, and the rule that reads each.

use super::calendar::Unit;
use super::cursor::Cursor;
use super::festivals::{Festival, festival};
use super::time_of_day::{DayPart, TimeOfDay};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Now,
    /// The unit so many from the present one: 去年, 上上周, 三天前.
    Relative(Unit, i32),
    Century(i32),
    Year(i32),
    /// 98年.
    ShortYear(i32),
    /// The nth unit of its parent, from 1: a decade, half, quarter, month, week or day. -1 is the last.
    Nth(Unit, i32),
    /// Monday is 0.
    Weekday(i32),
    Weekend,
    /// A weekday, and which of them.
    NthWeekday(i32, i32),
    /// The first so many units, or the last if negative.
    Stretch(Unit, i32),
    /// 初, 中 or 底, as 0, 1 or 2.
    Phase(i32),
    /// 上旬, 中旬 or 下旬, as 0, 1 or 2.
    TenDays(i32),
    /// 上半月 or 下半月, as 0 or 1.
    HalfMonth(i32),
    /// Spring, from March, is 0.
    Season(i32),
    /// Negative for a leap month.
    LunarMonth(i32),
    Festival(Festival),
    DayPart(DayPart),
    Time(TimeOfDay),
}

/// Words for "week".
pub(super) const WEEK: &[&str] = &["星期", "礼拜", "周"];
/// The counter words of a day of the month.
pub(super) const DAY_COUNTERS: &str = "日号";
/// Characters that may stand before 前 or 后: 之前, 以后.
pub(super) const DIRECTION_PREFIXES: &str = "之以";

/// The unit of a length of time, as in 三个月.
pub(super) fn duration_unit(cursor: &mut Cursor) -> Option<Unit> {
    const UNITS: &[(&str, Unit)] = &[
        ("天", Unit::Day),
        ("日", Unit::Day),
        ("周", Unit::Week),
        ("星期", Unit::Week),
        ("礼拜", Unit::Week),
        ("月", Unit::Month),
        ("季度", Unit::Quarter),
        ("年", Unit::Year),
        ("小时", Unit::Hour),
        ("钟头", Unit::Hour),
        ("分钟", Unit::Minute),
        ("秒钟", Unit::Second),
        ("秒", Unit::Second),
    ];
    cursor.attempt(|cursor| {
        cursor.any(&["个"]);
        cursor.meaning(UNITS)
    })
}

/// The largest count in a length of time.
const MAX_DURATION: i32 = 999;
/// Words that add half a unit: 一个半月, 半年.
const AND_A_HALF: &[&str] = &["个半", "半"];

/// A length of time: 三天, 半年, 一个半月.
pub(super) fn duration(cursor: &mut Cursor) -> Option<(Unit, i32)> {
    cursor.attempt(|cursor| {
        let whole = cursor.count(1..=MAX_DURATION);
        if cursor.word("刻钟").is_some() {
            return Some((Unit::Minute, 15 * whole?));
        }
        let has_half = cursor.any(AND_A_HALF).is_some();
        let unit = duration_unit(cursor)?;
        if !has_half && (unit != Unit::Year || cursor.word("半").is_none()) {
            return Some((unit, whole?));
        }
        let (finer, size) = match unit {
            Unit::Year => (Unit::Month, 12),
            Unit::Month => (Unit::Day, 30),
            Unit::Day => (Unit::Hour, 24),
            Unit::Hour => (Unit::Minute, 60),
            _ => return None,
        };
        Some((finer, whole.unwrap_or(0) * size + size / 2))
    })
}

/// Endings that make 月 a length of time, not a month of the calendar.
const MONTH_LENGTHS: &[&str] = &["个月", "半月"];
/// "Ago" and "later", with the sign of the offset.
const DIRECTIONS: &[(&str, i32)] = &[("前", -1), ("后", 1)];
/// Words after which a length of time does not count from now: 满三年后.
const NOT_BEFORE_OFFSET: &[&str] = &["第", "每", "满"];

/// Two digits that are far more often a year than a length of time, which people round.
pub(super) const RECENT_YEARS: std::ops::RangeInclusive<i32> = 21..=29;

pub(super) fn is_recent_year(unit: Unit, count: i32) -> bool {
    unit == Unit::Year && RECENT_YEARS.contains(&count)
}

/// A length of time before or after now: 三天前, 两周以后.
pub(super) fn offset(cursor: &mut Cursor) -> Option<Part> {
    let start = *cursor;
    cursor.attempt(|cursor| {
        let (unit, count) = duration(cursor)?;
        // 3月前 and 15日前 are deadlines, which 三个月前 and 15天前 are not.
        let is_date = cursor.follows(&["日"]) || (cursor.follows(&["月"]) && !cursor.follows(MONTH_LENGTHS));
        let is_bound = cursor.one_of(DIRECTION_PREFIXES).is_some();
        let direction = cursor.meaning(DIRECTIONS)?;
        // So are 24年之前 and 24年前三季度.
        let is_date = is_date || (is_recent_year(unit, count) && (is_bound || duration(&mut { *cursor }).is_some()));
        (!is_date && !start.follows(NOT_BEFORE_OFFSET)).then_some(Part::Relative(unit, direction * count))
    })
}

/// The first characters of named days and years: 今天, 去年.
const RELATIVE_PREFIXES: &str = "今本明昨去前后";
/// The second characters of named days and years.
const NAMED_UNITS: &[(&str, Unit)] = &[("天", Unit::Day), ("日", Unit::Day), ("儿", Unit::Day), ("年", Unit::Year)];
/// Colloquial words for "day", which the formal 本 does not take.
const SPOKEN_DAYS: &[&str] = &["天", "儿"];
/// Words for the present week, month or year, whose offset is 0.
const THIS: &[(&str, i32)] = &[("这", 0), ("本", 0), ("今个", 0)];
/// The units, besides weeks, that follow 上, 下 or 本.
const STEPPED_UNITS: &[(&str, Unit)] =
    &[("世纪", Unit::Century), ("季度", Unit::Quarter), ("年", Unit::Year), ("月", Unit::Month)];
/// Endings that add no meaning to a year or month: 本年度, 上月份.
const FORMAL_SUFFIXES: &str = "度份";

/// A unit named by its distance from the present one: 今天, 大前天, 去年, 上上个月, 本季度.
pub(super) fn relative(cursor: &mut Cursor) -> Option<Part> {
    let named = |cursor: &mut Cursor| {
        let further = cursor.repeats("大");
        let near = cursor.one_of(RELATIVE_PREFIXES)?;
        let unit = cursor.meaning(NAMED_UNITS)?;
        let offset = match (near, unit, further) {
            ('今', _, 0) => 0,
            ('本', _, 0) if !cursor.follows(SPOKEN_DAYS) => 0,
            ('明', _, 0) => 1,
            ('昨', Unit::Day, 0) | ('去', Unit::Year, 0) => -1,
            ('前', ..) => -2 - further,
            ('后', ..) => 2 + further,
            _ => return None,
        };
        Some(Part::Relative(unit, offset))
    };
    let stepped = |cursor: &mut Cursor| {
        let offset = match (cursor.repeats("上"), cursor.repeats("下")) {
            (0, 0) => cursor.meaning(THIS)?,
            (back, 0) => -back,
            (0, ahead) => ahead,
            _ => return None,
        };
        cursor.any(&["一"]);
        cursor.any(&["个"]);
        let unit = cursor.meaning(STEPPED_UNITS);
        Some(Part::Relative(unit.or_else(|| cursor.any(WEEK).map(|_| Unit::Week))?, offset))
    };
    let found = cursor.attempt(named).or_else(|| cursor.attempt(stepped))?;
    if matches!(found, Part::Relative(Unit::Year | Unit::Month, _)) {
        cursor.one_of(FORMAL_SUFFIXES);
    }
    Some(found)
}

/// The last century that is read.
const MAX_CENTURY: i32 = 30;

pub(super) fn century(cursor: &mut Cursor) -> Option<Part> {
    cursor
        .attempt(|cursor| Some(Part::Century(cursor.count(1..=MAX_CENTURY).filter(|_| cursor.word("世纪").is_some())?)))
}

pub(super) fn decade(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let tens = cursor.number().filter(|number| number.value % 10 == 0 && number.value < 100)?.value / 10;
        cursor.word("年代").map(|()| Part::Nth(Unit::Decade, tens + 1))
    })
}

/// Words for "year" after its number.
const YEAR_WORDS: &[&str] = &["年度", "年", "财年"];
/// Characters that make 年 the start of another word: 年代, 年级.
const NOT_AFTER_YEAR: &[&str] = &["代", "级"];

/// 2024年, 二〇二四年 or 98年. The flag is set where it may as well be a length of time, as 15年 may.
pub(super) fn year(cursor: &mut Cursor) -> Option<(Part, bool)> {
    cursor.attempt(|cursor| {
        cursor.word("公元");
        let has_leading_zero = cursor.sees(&["0"]);
        let number = cursor.number().filter(|number| number.is_by_digit)?;
        cursor.any(YEAR_WORDS).filter(|_| !cursor.sees(NOT_AFTER_YEAR))?;
        match (number.length, number.value) {
            (4, 1000..=2999) => Some((Part::Year(number.value), false)),
            // Close, rising digits may be an estimate: 三五年 is "three to five years".
            (2, short) if !number.is_arabic => {
                Some((Part::ShortYear(short), short >= 10 && (1..=2).contains(&(short % 10 - short / 10))))
            }
            (2, short) => Some((Part::ShortYear(short), !has_leading_zero)),
            _ => None,
        }
    })
}

pub(super) fn half_year(cursor: &mut Cursor) -> Option<Part> {
    const HALVES: &[(&str, i32)] = &[("上半年", 1), ("前半年", 1), ("下半年", 2), ("后半年", 2)];
    cursor.meaning(HALVES).map(|nth| Part::Nth(Unit::Half, nth))
}

/// The halves of a year in business shorthand.
const LETTERED_HALVES: &[(&str, i32)] = &[("h1", 1), ("h2", 2)];

/// H1, which means a half only after a year.
pub(super) fn lettered_half(cursor: &mut Cursor) -> Option<Part> {
    cursor.meaning(LETTERED_HALVES).map(|nth| Part::Nth(Unit::Half, nth))
}

pub(super) fn quarter(cursor: &mut Cursor) -> Option<Part> {
    let nth = cursor.attempt(|cursor| {
        if cursor.one_of("q").is_some() {
            let nth = cursor.digits(1..=1).filter(|nth| (1..=4).contains(nth))?;
            cursor.word("季度");
            return Some(nth);
        }
        let is_ordinal = cursor.word("第").is_some();
        let nth = cursor.word("首").map(|()| 1).or_else(|| cursor.count(1..=4))?;
        if is_ordinal {
            cursor.word("个");
        }
        cursor.word("季度").or(shares_counter(*cursor, "季").then_some(())).map(|()| nth)
    })?;
    Some(Part::Nth(Unit::Quarter, nth))
}

pub(super) fn month(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let nth =
            if cursor.sees(&["两"]) { None } else { cursor.word("元").map(|()| 1).or_else(|| cursor.count(1..=12)) }?;
        cursor.word("月").or(shares_counter(*cursor, "月").then_some(()))?;
        cursor.word("份");
        Some(Part::Nth(Unit::Month, nth))
    })
}

/// The lunar months that have names of their own.
const LUNAR_MONTHS: &[(&str, i32)] = &[("正月", 1), ("冬月", 11), ("腊月", 12)];
/// Counters that make a number a Gregorian day or a count.
const NOT_AFTER_LUNAR_DAY: &[&str] = &["日", "号", "个", "天", "周"];
/// Characters that start only a lunar day: 初五, 廿三, 卅.
const LUNAR_DAY_PREFIXES: &str = "初廿卅";

/// A lunar month: one with a name of its own, one after 农历, or one that a lunar day follows.
pub(super) fn lunar_month(cursor: &mut Cursor, is_lunar: bool) -> Option<Part> {
    cursor.attempt(|cursor| {
        let sign = if cursor.word("闰").is_some() { -1 } else { 1 };
        if let Some(nth) = cursor.meaning(LUNAR_MONTHS) {
            return Some(Part::LunarMonth(sign * nth));
        }
        if cursor.word("大年").is_some() {
            return lunar_day(&mut { *cursor }).map(|_| Part::LunarMonth(1));
        }
        let is_chinese = !cursor.peek()?.is_ascii();
        let Part::Nth(_, nth) = month(cursor)? else { return None };
        let mut ahead = *cursor;
        let has_day = lunar_day(&mut ahead).is_some() && !ahead.sees(NOT_AFTER_LUNAR_DAY);
        let has_lunar_day =
            has_day && (cursor.peek().is_some_and(|next| LUNAR_DAY_PREFIXES.contains(next)) || is_chinese);
        (is_lunar || sign < 0 || has_lunar_day).then_some(Part::LunarMonth(sign * nth))
    })
}

pub(super) fn lunar_day(cursor: &mut Cursor) -> Option<Part> {
    let nth = cursor.attempt(|cursor| match cursor.one_of(LUNAR_DAY_PREFIXES) {
        Some('初') => cursor.count(1..=10),
        Some('廿') => Some(20 + cursor.count(1..=9).unwrap_or(0)),
        Some(_) => Some(30),
        None => cursor.count(11..=30),
    })?;
    Some(Part::Nth(Unit::Day, nth))
}

/// Signs that make digits part of a decimal, a percentage or a clock time.
const NUMBER_CONTINUATIONS: &[&str] = &[".", "%", ":"];
/// Words that may follow a day which has no 日 or 号.
const AFTER_A_DAY: &[&str] = &["至", "到", "的", "上午", "下午", "晚"];

/// 15日 or 十五号. After a month the counter may be left out, as in 1月3至2月10.
pub(super) fn day(cursor: &mut Cursor, follows_month: bool) -> Option<Part> {
    cursor.attempt(|cursor| {
        let nth = if cursor.sees(&["两"]) { None } else { cursor.count(1..=31) }?;
        let is_closed = !cursor.sees(NUMBER_CONTINUATIONS) && (cursor.at_edge() || cursor.sees(AFTER_A_DAY));
        (cursor.one_of(DAY_COUNTERS).is_some() || (follows_month && is_closed)).then_some(Part::Nth(Unit::Day, nth))
    })
}

/// What follows 周 or 星期 in the name of a weekday or the weekend.
const WEEKDAY_NAMES: &str = "一二三四五六日天末1234567";
/// Measure words and place values that make the numeral before them a count: 上周三个人.
const COUNT_FOLLOWERS: &str = "个次天位名条份家项十百千万";
/// Characters that make the digit before them part of a time, date or decimal: 下周3号.
const DIGIT_FOLLOWERS: &str = "点.:月号日";
/// Words that only start like a count, and so leave the weekday intact: 周三天气.
const FALSE_COUNTS: &[&str] = &["十点", "十一点", "十二点", "天气", "项目", "名单", "家长"];

/// The 三 of 周三, or the 末 of 周末.
pub(super) fn day_of_week(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let name = cursor.one_of(WEEKDAY_NAMES)?;
        let is_count = cursor.peek().is_some_and(|next| COUNT_FOLLOWERS.contains(next));
        let is_long_number = name.is_ascii()
            && cursor.peek().is_some_and(|next| next.is_ascii_digit() || DIGIT_FOLLOWERS.contains(next));
        match name {
            '末' => Some(Part::Weekend),
            _ if is_long_number || (is_count && !cursor.sees(FALSE_COUNTS)) => None,
            '日' | '天' => Some(Part::Weekday(6)),
            _ => Some(Part::Weekday(crate::analysis::numerals::digit(name)? as i32 - 1)),
        }
    })
}

pub(super) fn weekday(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| cursor.any(WEEK).and_then(|_| day_of_week(cursor)))
}

/// Words for "last" and "first".
const NAMED_ORDINALS: &[(&str, i32)] = &[("最后一", -1), ("最后1", -1), ("首", 1)];
/// The largest ordinal: the last day of a leap year.
const MAX_ORDINAL: i32 = 366;

/// The nth unit or weekday of a period: 第三周, 第九个月, 最后一天, 第3个星期日.
pub(super) fn ordinal(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let nth = cursor.meaning(NAMED_ORDINALS);
        let nth = nth.or_else(|| cursor.word("第").and_then(|()| cursor.count(1..=MAX_ORDINAL)))?;
        cursor.word("个");
        match weekday(cursor) {
            Some(Part::Weekday(weekday)) => Some(Part::NthWeekday(weekday, nth)),
            Some(_) => None,
            None => Some(Part::Nth(duration_unit(cursor).filter(|&unit| unit >= Unit::Day)?, nth)),
        }
    })
}

/// Words for the first (1) or last (-1) few units of a period.
const STRETCH_SIDES: &[(&str, i32)] = &[("前", 1), ("头", 1), ("最后", -1), ("后", -1)];

/// The first or last few units of a period: 前两个季度, 后三天.
pub(super) fn stretch(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let sign = cursor.meaning(STRETCH_SIDES)?;
        duration(cursor).map(|(unit, count)| Part::Stretch(unit, sign * count))
    })
}

/// Words before which 中 means "the middle".
const AFTER_MIDDLE: &[&str] = &["的", "到", "至"];
/// Endings whose repeated unit shows that 中 means "the middle": 去年年中.
const CLEAR_MIDDLES: &[&str] = &["年年中", "月月中"];

/// The start, middle or end of a period: 初, 中, 底.
pub(super) fn phase(cursor: &mut Cursor) -> Option<Part> {
    const PHASES: &[(&str, i32)] = &[
        ("初期", 0),
        ("初", 0),
        ("早期", 0),
        ("中期", 1),
        ("中叶", 1),
        ("末期", 2),
        ("后期", 2),
        ("底", 2),
        ("末", 2),
        ("尾", 2),
    ];
    let middle = |cursor: &mut Cursor| {
        // 中 also opens many words, and means "during".
        cursor.word("中").filter(|()| cursor.at_edge() || cursor.sees(AFTER_MIDDLE) || cursor.follows(CLEAR_MIDDLES))
    };
    cursor.meaning(PHASES).or_else(|| cursor.attempt(middle).map(|()| 1)).map(Part::Phase)
}

pub(super) fn part_of_month(cursor: &mut Cursor) -> Option<Part> {
    const PARTS: &[(&str, Part)] = &[
        ("上旬", Part::TenDays(0)),
        ("初旬", Part::TenDays(0)),
        ("中旬", Part::TenDays(1)),
        ("下旬", Part::TenDays(2)),
        ("上半月", Part::HalfMonth(0)),
        ("上半个月", Part::HalfMonth(0)),
        ("下半月", Part::HalfMonth(1)),
        ("下半个月", Part::HalfMonth(1)),
    ];
    cursor.meaning(PARTS)
}

/// The seasons, in the order of [`Part::Season`].
const SEASONS: &[&str] = &["春", "夏", "秋", "冬"];
/// The endings of a season's name.
const SEASON_SUFFIXES: &str = "天季";

/// Only after a year: alone, 夏天 is any summer.
pub(super) fn season(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let season = cursor.any(SEASONS)?;
        (cursor.one_of(SEASON_SUFFIXES).is_some() || cursor.at_edge()).then_some(Part::Season(season as i32))
    })
}

/// Characters between the two numbers of a range.
const RANGE_MARKS: &str = "至到-~—";

/// Whether a range goes on from here and ends in one of `counters`, as it does after the 4 of 4至6月.
fn shares_counter(cursor: Cursor, counters: &str) -> bool {
    let mut ahead = cursor;
    ahead.one_of(RANGE_MARKS).and_then(|_| ahead.count(1..=31)).and_then(|_| ahead.one_of(counters)).is_some()
}

pub(super) fn holiday(cursor: &mut Cursor, is_dated: bool) -> Option<Part> {
    festival(cursor, is_dated).map(Part::Festival)
}

/// What may stand between a year and its quarter or half: 2023-Q4.
const PERIOD_SEPARATORS: &str = " -";
/// Separators of a date that starts with its year.
const DATE_SEPARATORS: &str = "-/. ";
/// Units that make 2024.10 an amount, not a month.
const QUANTITY_UNITS: &[&str] = &["元", "万", "%", "米"];
/// Separators of a date that ends with its year.
const YEAR_LAST_SEPARATORS: &str = "/-";

/// 2025-01-06, 2025/1/6, 2025.1, 20250106 and 2023Q4.
pub(super) fn numeric_date(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let date = |year, month, day| vec![Part::Year(year), Part::Nth(Unit::Month, month), Part::Nth(Unit::Day, day)];
    let is_year = |year: &i32| super::YEARS.contains(year);
    let separated = |cursor: &mut Cursor| {
        let year = cursor.digits(4..=4).filter(is_year)?;
        let lettered = cursor.attempt(|cursor| {
            cursor.one_of(PERIOD_SEPARATORS);
            quarter(cursor).or_else(|| lettered_half(cursor)).or_else(|| half_year(cursor))
        });
        if let Some(part) = lettered {
            return Some(vec![Part::Year(year), part]);
        }
        let separator = cursor.one_of(DATE_SEPARATORS)?;
        let shortest = if separator == ' ' { 2 } else { 1 };
        let month_start = cursor.at;
        let month = cursor.digits(shortest..=2).filter(|month| (1..=12).contains(month))?;
        let is_padded = cursor.at - month_start == 2;
        let day = cursor.attempt(|cursor| {
            cursor.one_of(separator.encode_utf8(&mut [0; 4])).and_then(|_| cursor.digits(shortest..=2))
        });
        match day {
            Some(day) => Some(date(year, month, day)),
            // 2024.1 is more often a version or an amount.
            None if separator == ' ' || (separator == '.' && !is_padded) || cursor.sees(QUANTITY_UNITS) => None,
            None => Some(vec![Part::Year(year), Part::Nth(Unit::Month, month)]),
        }
    };
    let packed = |cursor: &mut Cursor| {
        let packed = cursor.digits(8..=8).filter(|packed| is_year(&(packed / 10_000)))?;
        Some(date(packed / 10_000, packed / 100 % 100, packed % 100))
    };
    let year_last = |cursor: &mut Cursor| {
        let first = cursor.digits(1..=2)?;
        let second = cursor.one_of(YEAR_LAST_SEPARATORS).and_then(|_| cursor.digits(1..=2))?;
        let year = cursor.one_of(YEAR_LAST_SEPARATORS).and_then(|_| cursor.digits(4..=4)).filter(is_year)?;
        // Day and month may come in either order, so an ambiguous 01/02/2024 is rejected.
        (first.max(second) > 12 || first == second).then(|| date(year, first.min(second), first.max(second)))
    };
    let parts = cursor.attempt(separated).or_else(|| cursor.attempt(packed)).or_else(|| cursor.attempt(year_last))?;
    if parts.len() == 3 {
        cursor.word("日");
    }
    Some(parts)
}
