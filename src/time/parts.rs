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

pub(super) const WEEK: &[&str] = &["星期", "礼拜", "周"];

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

/// A length of time: 三天, 半年, 一个半月.
pub(super) fn duration(cursor: &mut Cursor) -> Option<(Unit, i32)> {
    cursor.attempt(|cursor| {
        let whole = cursor.count(1..=999);
        if cursor.word("刻钟").is_some() {
            return Some((Unit::Minute, 15 * whole?));
        }
        let has_half = cursor.any(&["个半", "半"]).is_some();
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

/// 三天前, 两周以后.
pub(super) fn offset(cursor: &mut Cursor) -> Option<Part> {
    let start = *cursor;
    cursor.attempt(|cursor| {
        let (unit, count) = duration(cursor)?;
        // 3月前 and 15日前 are deadlines, which 三个月前 and 15天前 are not.
        let is_date = cursor.follows(&["日"]) || (cursor.follows(&["月"]) && !cursor.follows(&["个月", "半月"]));
        cursor.one_of("之以");
        let direction = cursor.meaning(&[("前", -1), ("后", 1)])?;
        (!is_date && !start.follows(&["第", "每", "满"])).then_some(Part::Relative(unit, direction * count))
    })
}

/// 今天, 大前天, 去年, 上上个月, 本季度.
pub(super) fn relative(cursor: &mut Cursor) -> Option<Part> {
    let named = |cursor: &mut Cursor| {
        let further = cursor.repeats("大");
        let near = cursor.one_of("今本明昨去前后")?;
        let unit = cursor.meaning(&[("天", Unit::Day), ("日", Unit::Day), ("儿", Unit::Day), ("年", Unit::Year)])?;
        let offset = match (near, unit, further) {
            ('今', _, 0) => 0,
            ('本', _, 0) if !cursor.follows(&["天", "儿"]) => 0,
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
            (0, 0) => cursor.meaning(&[("这", 0), ("本", 0), ("今个", 0)])?,
            (back, 0) => -back,
            (0, ahead) => ahead,
            _ => return None,
        };
        cursor.any(&["一"]);
        cursor.any(&["个"]);
        let unit = cursor.meaning(&[
            ("世纪", Unit::Century),
            ("季度", Unit::Quarter),
            ("年", Unit::Year),
            ("月", Unit::Month),
        ]);
        Some(Part::Relative(unit.or_else(|| cursor.any(WEEK).map(|_| Unit::Week))?, offset))
    };
    let found = cursor.attempt(named).or_else(|| cursor.attempt(stepped))?;
    if matches!(found, Part::Relative(Unit::Year | Unit::Month, _)) {
        cursor.one_of("度份");
    }
    Some(found)
}

pub(super) fn century(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| Some(Part::Century(cursor.count(1..=30).filter(|_| cursor.word("世纪").is_some())?)))
}

pub(super) fn decade(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let tens = cursor.number().filter(|number| number.value % 10 == 0 && number.value < 100)?.value / 10;
        cursor.word("年代").map(|()| Part::Nth(Unit::Decade, tens + 1))
    })
}

/// 2024年, 二〇二四年 or 98年. The flag is set where it may as well be a length of time, as 15年 may.
pub(super) fn year(cursor: &mut Cursor) -> Option<(Part, bool)> {
    cursor.attempt(|cursor| {
        cursor.word("公元");
        let has_leading_zero = cursor.sees(&["0"]);
        let number = cursor.number().filter(|number| number.is_by_digit)?;
        cursor.any(&["年度", "年", "财年"]).filter(|_| !cursor.sees(&["代", "级"]))?;
        match (number.length, number.value) {
            (4, 1000..=2999) => Some((Part::Year(number.value), false)),
            // 三五年 and 七八年 are estimates.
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

/// H1, which means a half only after a year.
pub(super) fn lettered_half(cursor: &mut Cursor) -> Option<Part> {
    cursor.meaning(&[("h1", 1), ("h2", 2)]).map(|nth| Part::Nth(Unit::Half, nth))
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

/// A lunar month: one with a name of its own, one after 农历, or one that a lunar day follows.
pub(super) fn lunar_month(cursor: &mut Cursor, is_lunar: bool) -> Option<Part> {
    cursor.attempt(|cursor| {
        let sign = if cursor.word("闰").is_some() { -1 } else { 1 };
        if let Some(nth) = cursor.meaning(&[("正月", 1), ("冬月", 11), ("腊月", 12)]) {
            return Some(Part::LunarMonth(sign * nth));
        }
        if cursor.word("大年").is_some() {
            return lunar_day(&mut { *cursor }).map(|_| Part::LunarMonth(1));
        }
        let is_chinese = !cursor.peek()?.is_ascii();
        let Part::Nth(_, nth) = month(cursor)? else { return None };
        let mut ahead = *cursor;
        let has_day = lunar_day(&mut ahead).is_some() && !ahead.sees(&["日", "号", "个", "天", "周"]);
        let has_lunar_day = has_day && (cursor.sees(&["初", "廿", "卅"]) || is_chinese);
        (is_lunar || sign < 0 || has_lunar_day).then_some(Part::LunarMonth(sign * nth))
    })
}

pub(super) fn lunar_day(cursor: &mut Cursor) -> Option<Part> {
    let nth = cursor.attempt(|cursor| match cursor.one_of("初廿卅") {
        Some('初') => cursor.count(1..=10),
        Some('廿') => Some(20 + cursor.count(1..=9).unwrap_or(0)),
        Some(_) => Some(30),
        None => cursor.count(11..=30),
    })?;
    Some(Part::Nth(Unit::Day, nth))
}

/// 15日 or 十五号. After a month the counter may be left out, as in 1月3至2月10.
pub(super) fn day(cursor: &mut Cursor, follows_month: bool) -> Option<Part> {
    cursor.attempt(|cursor| {
        let nth = if cursor.sees(&["两"]) { None } else { cursor.count(1..=31) }?;
        let is_closed = !cursor.sees(&[".", "%", ":"])
            && (cursor.at_edge() || cursor.sees(&["至", "到", "的", "上午", "下午", "晚"]));
        (cursor.one_of("日号").is_some() || (follows_month && is_closed)).then_some(Part::Nth(Unit::Day, nth))
    })
}

/// The 三 of 周三, or the 末 of 周末.
pub(super) fn day_of_week(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let name = cursor.one_of("一二三四五六日天末1234567")?;
        let is_count = cursor.peek().is_some_and(|next| "个次天位名条份家项十百千万".contains(next));
        let is_long_number =
            name.is_ascii() && cursor.peek().is_some_and(|next| next.is_ascii_digit() || "点.:月号日".contains(next));
        match name {
            '末' => Some(Part::Weekend),
            _ if is_long_number
                || (is_count && !cursor.sees(&["十点", "十一点", "十二点", "天气", "项目", "名单", "家长"])) =>
            {
                None
            }
            '日' | '天' => Some(Part::Weekday(6)),
            _ => Some(Part::Weekday(crate::analysis::numerals::digit(name)? as i32 - 1)),
        }
    })
}

pub(super) fn weekday(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| cursor.any(WEEK).and_then(|_| day_of_week(cursor)))
}

/// 第三周, 第九个月, 最后一天, 第3个星期日.
pub(super) fn ordinal(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let nth = cursor.meaning(&[("最后一", -1), ("最后1", -1), ("首", 1)]);
        let nth = nth.or_else(|| cursor.word("第").and_then(|()| cursor.count(1..=366)))?;
        cursor.word("个");
        match weekday(cursor) {
            Some(Part::Weekday(weekday)) => Some(Part::NthWeekday(weekday, nth)),
            Some(_) => None,
            None => Some(Part::Nth(duration_unit(cursor).filter(|&unit| unit >= Unit::Day)?, nth)),
        }
    })
}

/// 前两个季度, 后三天.
pub(super) fn stretch(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let sign = cursor.meaning(&[("前", 1), ("头", 1), ("最后", -1), ("后", -1)])?;
        duration(cursor).map(|(unit, count)| Part::Stretch(unit, sign * count))
    })
}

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
        cursor
            .word("中")
            .filter(|()| cursor.at_edge() || cursor.sees(&["的", "到", "至"]) || cursor.follows(&["年年中", "月月中"]))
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

/// Only after a year: alone, 夏天 is any summer.
pub(super) fn season(cursor: &mut Cursor) -> Option<Part> {
    cursor.attempt(|cursor| {
        let season = cursor.any(&["春", "夏", "秋", "冬"])?;
        (cursor.one_of("天季").is_some() || cursor.at_edge()).then_some(Part::Season(season as i32))
    })
}

/// The 4 of 4至6月, which takes its counter from the end of the range.
fn shares_counter(cursor: Cursor, counters: &str) -> bool {
    let mut ahead = cursor;
    ahead.one_of("至到-~—").and_then(|_| ahead.count(1..=31)).and_then(|_| ahead.one_of(counters)).is_some()
}

pub(super) fn holiday(cursor: &mut Cursor, is_dated: bool) -> Option<Part> {
    festival(cursor, is_dated).map(Part::Festival)
}

/// 2025-01-06, 2025/1/6, 2025.1, 20250106 and 2023Q4.
pub(super) fn numeric_date(cursor: &mut Cursor) -> Option<Vec<Part>> {
    let date = |year, month, day| vec![Part::Year(year), Part::Nth(Unit::Month, month), Part::Nth(Unit::Day, day)];
    let is_year = |year: &i32| super::YEARS.contains(year);
    let separated = |cursor: &mut Cursor| {
        let year = cursor.digits(4..=4).filter(is_year)?;
        let lettered = cursor.attempt(|cursor| {
            cursor.one_of(" -");
            quarter(cursor).or_else(|| lettered_half(cursor)).or_else(|| half_year(cursor))
        });
        if let Some(part) = lettered {
            return Some(vec![Part::Year(year), part]);
        }
        let separator = cursor.one_of("-/. ")?;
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
            None if separator == ' ' || (separator == '.' && !is_padded) || cursor.sees(&["元", "万", "%", "米"]) => {
                None
            }
            None => Some(vec![Part::Year(year), Part::Nth(Unit::Month, month)]),
        }
    };
    let packed = |cursor: &mut Cursor| {
        let packed = cursor.digits(8..=8).filter(|packed| is_year(&(packed / 10_000)))?;
        Some(date(packed / 10_000, packed / 100 % 100, packed % 100))
    };
    let year_last = |cursor: &mut Cursor| {
        let first = cursor.digits(1..=2)?;
        let second = cursor.one_of("/-").and_then(|_| cursor.digits(1..=2))?;
        let year = cursor.one_of("/-").and_then(|_| cursor.digits(4..=4)).filter(is_year)?;
        // 01/02/2024 has two readings, so it gets none.
        (first.max(second) > 12 || first == second).then(|| date(year, first.min(second), first.max(second)))
    };
    let parts = cursor.attempt(separated).or_else(|| cursor.attempt(packed)).or_else(|| cursor.attempt(year_last))?;
    if parts.len() == 3 {
        cursor.word("日");
    }
    Some(parts)
}
