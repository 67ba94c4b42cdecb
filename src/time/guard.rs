//! Tells a time from its look-alikes: names, idioms, numbers and the halves of other words.

use super::calendar::Unit;
use super::cursor::Cursor;
use super::festivals;
use super::parts::Part;
use crate::analysis::words::{self, JIEBA};
use crate::analysis::{entries, is_han, numerals};

const LOOKALIKES: &str = include_str!("../../dict/time-lookalikes.txt");
/// How far the dictionary check looks on each side.
const WINDOW: usize = 4;
/// A word rarer than this in jieba's corpus is less likely than the time that it would cut short.
const LEAST_FREQUENCY: usize = 20;
/// Punctuation that joins the groups of a code, path or address.
const CODE_SEPARATORS: &str = "-./_:#";
/// Characters that make the number after them an ordinal or a rate.
const COUNTING_PREFIXES: &str = "第每";

/// Whether an expression may start here: not inside a number or a code, and not after a word that rules it out.
pub(super) fn may_start(cursor: Cursor) -> bool {
    let (Some(first), Some(before)) = (cursor.peek(), cursor.before()) else { return true };
    if !first.is_ascii() {
        return !(numerals::is_numeral(first)
            && (before == '第' || (!before.is_ascii() && numerals::is_numeral(before))))
            && before != '每'
            && !(before == '哪' && first == '一');
    }
    let is_in_code =
        CODE_SEPARATORS.contains(before) && cursor.at >= 2 && cursor.chars[cursor.at - 2].is_ascii_alphanumeric();
    !(before.is_ascii_alphanumeric() || is_in_code || COUNTING_PREFIXES.contains(before))
}

/// Labels after which bare digits are an identifier, not a date: 订单20250308.
const ID_LABELS: &[&str] = &["号", "码", "号:", "码:", "号 ", "码 ", "号是", "号为", "电话", "订单", "qq"];
/// An expression of up to this many Han characters after 《 is taken for a title.
const MAX_TITLE: usize = 4;
/// The endings of an offset: 两周前, 三天后.
const DIRECTIONS: &[&str] = &["前", "后"];
/// A longer expression is too unlikely to arise by chance from the halves of other words.
const MAX_ACCIDENTAL: usize = 5;

/// Whether the text between two cursors, which parses as a time, is something else.
pub(super) fn is_lookalike(start: Cursor, end: Cursor) -> bool {
    let written = &start.chars[start.at..end.at];
    if end.before().is_some_and(|last| last.is_ascii_alphanumeric()) && runs_on(end) {
        return true;
    }
    if written.iter().all(char::is_ascii_digit) {
        return start.follows(ID_LABELS);
    }
    let is_title = start.before() == Some('《') && written.len() <= MAX_TITLE && written.iter().all(|&c| is_han(c));
    // An offset such as 两周前 is a time even where 前 could start the next word.
    let is_offset = numerals::is_numeral(written[0]) && end.follows(DIRECTIONS);
    let is_given_name =
        written.len() == 2 && festivals::may_start(written) && start.before().is_some_and(words::is_clear_surname);
    is_title
        || is_given_name
        || is_listed(start, end)
        || (written.len() <= MAX_ACCIDENTAL && !is_offset && splits_word(start, end))
}

/// Whether a number or code goes on, as in 2024.1.2.3 or 2024-03-08A. A clock's zone offset does not count.
fn runs_on(end: Cursor) -> bool {
    match end.chars[end.at..] {
        ['z', ..] | ['.', '0'..='9', '0'..='9', '0'..='9', ..] | ['-', '0' | '1', '0'..='9', ':', ..] => false,
        [next, ..] if next.is_ascii_alphanumeric() => true,
        ['.' | '-' | '/', next, ..] => next.is_ascii_digit(),
        _ => false,
    }
}

/// Whether a listed name or idiom covers the start of the text, and goes beyond it.
fn is_listed(start: Cursor, end: Cursor) -> bool {
    static LISTED: std::sync::LazyLock<Vec<Vec<char>>> =
        std::sync::LazyLock::new(|| entries(LOOKALIKES).map(|entry| entry.chars().collect()).collect());
    let first = start.chars[start.at];
    LISTED.iter().any(|entry| {
        let covers = |skip: usize| {
            start
                .at
                .checked_sub(skip)
                .is_some_and(|from| start.chars[from..].starts_with(entry) && from + entry.len() >= end.at)
        };
        entry.iter().enumerate().any(|(skip, &character)| character == first && covers(skip))
    })
}

/// One-character words that often stand before a time.
const PARTICLES_BEFORE: &str = "在于到至从自是的和与及比";
/// One-character words that often stand after a time.
const PARTICLES_AFTER: &str = "的内里间中起前后份是有在要就都已会将和与及到至";

/// Whether either end of the text falls inside a dictionary word: the 上周五 of 马上|周五, the 上月 of 上|月球.
pub(super) fn splits_word(start: Cursor, end: Cursor) -> bool {
    let chars = start.chars;
    let han_before = chars[..start.at].iter().rev().take(WINDOW).take_while(|&&c| is_han(c)).count();
    let han_after = chars[end.at..].iter().take(WINDOW).take_while(|&&c| is_han(c)).count();
    if han_before + han_after == 0 {
        return false;
    }
    let from = start.at - han_before;
    let window = String::from_iter(&chars[from..end.at + han_after]);
    // A word may cross an end if its part outside is a word too, as the 天气 of 今天天气 is, or a particle.
    let stands_alone = |rest: &[char], particles: &str| match rest {
        [single] => particles.contains(*single),
        _ => JIEBA.has_word(&String::from_iter(rest)),
    };
    JIEBA.cut(&window, false).iter().any(|token| {
        let (first, last) = (from + token.start, from + token.end);
        let cuts_start =
            first < start.at && start.at < last && !stands_alone(&chars[first..start.at], PARTICLES_BEFORE);
        let cuts_end = first < end.at && end.at < last && !stands_alone(&chars[end.at..last], PARTICLES_AFTER);
        cuts_start || cuts_end
    })
}

/// Characters that make a common word with 一: 一起, 一直.
const WORDS_AFTER_YI: &[&str] = &["起", "直", "共", "些", "定", "样", "切"];
/// Words that carry on from a date, and so show that its last character is its own.
const TIME_CONTINUATIONS: &[&str] = &["前", "后", "的", "上午", "下午", "中午", "晚", "早", "夜"];

/// Whether the character before the cursor belongs with what follows, as the 日 of 上周日报 does.
pub(super) fn opens_word(cursor: Cursor) -> bool {
    let last = cursor.at - 1;
    let following = cursor.chars[last..].iter().take(WINDOW).take_while(|&&c| is_han(c));
    let window = String::from_iter(following);
    // A numeral stays with the date: 上周三方 is far more often 上周三|方 than 上周|三方.
    let is_numeral = numerals::is_numeral(cursor.chars[last]) && !cursor.sees(WORDS_AFTER_YI);
    !is_numeral
        && !cursor.sees(TIME_CONTINUATIONS)
        && JIEBA
            .cut(&window, false)
            .first()
            .is_some_and(|token| token.end > 1 && words::frequency(token.word) >= LEAST_FREQUENCY)
}

/// Prepositions that introduce a time.
const PREPOSITIONS: &[&str] = &["在", "于", "到", "从", "截至"];
/// Particles, pronouns and verbs that follow a time but hardly ever a label.
const AFTER_A_TIME: &str = "的是你我他她要有去来就再才开交发那这当";
/// The Han characters after which Q3 is a quarter, not a model.
const BEFORE_A_QUARTER: &str = "的在年";
/// Punctuation that makes Q3 the number of a question.
const ITEM_PUNCTUATION: &str = ":.、)";
/// The Han characters after which 12号 is a day, not the number of a thing.
const BEFORE_A_DAY: &str = "是的就改定那这";
/// Brackets that close the year of a document number: 〔2024〕12号.
const CLOSING_BRACKETS: &str = "]〕";
/// Endings that only a clock time has.
const CLOCK_ENDINGS: &[&str] = &["钟", "整", "半", "分", "刻", "秒", "am", "pm"];
/// Words that show the number before them to be a clock time.
const AFTER_A_CLOCK_TIME: &[&str] = &["开会", "开始", "出发", "左右"];
/// Units that make 点 a decimal point.
const DECIMAL_UNITS: &[&str] = &["度", "米", "元", "万", "倍"];
/// Words before 3:10 that make it a ratio or a score.
const BEFORE_A_RATIO: &[&str] = &["比分", "比例", "比", "按", "按照"];
/// Words after 3:10 that make it a ratio or a score.
const AFTER_A_RATIO: &[&str] = &["比例", "的比例", "获胜", "战胜"];
/// Up to this number, 点 after a Han numeral more often means "a little" or "points": 一点, 三点.
const MAX_COUNTED_POINTS: i32 = 3;

/// Whether an ambiguous part is a time where it stands. Most are measures or labels: 15年, 3号线, 有一点, Q3.
pub(super) fn is_plausible(start: Cursor, end: Cursor, parts: &[Part]) -> bool {
    let is_alone = start.at == 0 && end.peek().is_none();
    let is_introduced = start.follows(PREPOSITIONS);
    let next_is = |characters: &str| end.peek().is_some_and(|next| characters.contains(next));
    let is_closed = end.at_edge() || next_is(AFTER_A_TIME);
    let is_arabic = start.peek().is_some_and(|first| first.is_ascii());
    match parts[0] {
        Part::ShortYear(year) if is_arabic => {
            let is_measured = start.before().is_some_and(is_han) && !is_introduced;
            super::parts::RECENT_YEARS.contains(&year) && !is_measured && (next_is("的") || end.follows(&["度"]))
        }
        Part::ShortYear(_) => is_alone,
        Part::Nth(Unit::Quarter, _) => {
            start.before().is_none_or(|before| !is_han(before) || BEFORE_A_QUARTER.contains(before))
                && !next_is(ITEM_PUNCTUATION)
        }
        Part::Nth(Unit::Day, _) => {
            let is_numbered = start.before().is_some_and(|before| {
                is_han(before) && !BEFORE_A_DAY.contains(before) || CLOSING_BRACKETS.contains(before)
            });
            is_closed && (is_introduced || !is_numbered)
        }
        Part::DayPart(_) => is_alone,
        Part::Time(time) => {
            let is_marked = end.follows(CLOCK_ENDINGS) || end.sees(AFTER_A_CLOCK_TIME);
            let is_decimal = end.peek().is_some_and(numerals::is_numeral) || end.sees(DECIMAL_UNITS);
            let has_colon = start.chars[start.at..end.at].contains(&':');
            let is_ratio = start.follows(BEFORE_A_RATIO) || end.sees(AFTER_A_RATIO);
            let is_counted = !is_arabic && time.hour <= MAX_COUNTED_POINTS;
            !is_decimal
                && !is_ratio
                && (is_alone || is_marked || has_colon || (is_introduced && is_closed && !is_counted))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::time::tests::assert_ranges;

    #[test]
    fn names_codes_and_measures_are_no_times() {
        assert_ranges(&[
            ("今日头条", ""),
            ("五月天的歌", ""),
            ("订单20250308", ""),
            ("2024.1.2.3", ""),
            ("地铁3号线", ""),
            ("有一点问题", ""),
            ("比分3:10", ""),
            ("登上月球", ""),
        ]);
    }

    #[test]
    fn a_time_beside_a_lookalike_keeps_its_own_characters() {
        assert_ranges(&[
            ("马上周五了", "2025-10-10..2025-10-11"),
            ("上周日报", "2025-10-06..2025-10-13"),
            ("今天天气", "2025-10-15..2025-10-16"),
            ("在12号开会", "2025-10-12..2025-10-13"),
        ]);
    }
}
