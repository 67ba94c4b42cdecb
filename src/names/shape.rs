//! The shape of a model or code: a stem, a number and a suffix, as in `Mate · 60 · Pro+` or `天枢 · 2 · 期`.
//!
//! Queries and passages are read by the same rules.

use crate::analysis::{Cells, Gap, Kind};

/// Words that makers of many things use for a variant. One or two letters count too.
const VARIANTS: &[&str] = &[
    "pro", "max", "plus", "ultra", "mini", "lite", "air", "super", "turbo", "neo", "prime", "slim", "edge", "fold",
    "flip", "note", "sport", "touring", "premium", "elite", "extreme", "mark", "gen", "iii", "vii", "xtx", "gre",
    "phev", "beta", "alpha", "lts",
];
const SHORT_WORDS: &[&str] = &[
    "is", "in", "on", "at", "to", "of", "or", "by", "be", "do", "if", "it", "as", "an", "my", "no", "so", "up", "vs",
    "we", "ip", "id", "ui", "os", "ai", "pc", "sn",
];
/// What makes a number a quantity.
const LATIN_MEASURES: &[&str] = &[
    "g", "gb", "tb", "mb", "kb", "k", "w", "kw", "kwh", "v", "kv", "mah", "hz", "khz", "mhz", "ghz", "mm", "cm", "km",
    "kg", "mg", "ml", "ms", "min", "mpa", "db", "px", "fps", "mbps", "days", "hours", "minutes", "years", "months",
];
const HAN_MEASURES: &[&str] = &[
    "个",
    "天",
    "日",
    "周",
    "月",
    "年",
    "岁",
    "小时",
    "分",
    "分钟",
    "秒",
    "点",
    "元",
    "块",
    "万",
    "亿",
    "千",
    "百",
    "万元",
    "亿元",
    "美元",
    "名",
    "位",
    "人",
    "次",
    "倍",
    "折",
    "成",
    "件",
    "台",
    "张",
    "份",
    "种",
    "家",
    "项",
    "页",
    "行",
    "米",
    "公里",
    "千米",
    "厘米",
    "毫米",
    "平米",
    "平方米",
    "克",
    "斤",
    "公斤",
    "千克",
    "毫克",
    "吨",
    "升",
    "毫升",
    "度",
    "瓦",
    "寸",
    "英寸",
    "核",
    "周岁",
    "多",
    "余",
    "世纪",
    "年代",
    "周年",
    "个月",
    "以上",
    "以下",
    "以内",
];
/// What makes a number a label.
const COUNTERS: &str = "号期代楼层栋幢型级";
const ORDINAL_COUNTERS: &str = "条章节款项期代届版号批季集卷册";
/// The 楼 of 3号楼.
const NUMBERED_THINGS: &str = "楼线门馆厅库仓机炉桥院床车窗井文令";

fn is_among(cells: Cells, unit: std::ops::Range<usize>, words: &[&str]) -> bool {
    words.iter().any(|word| cells.skip(unit.start, word) == Some(unit.end))
}

/// The end of the number at `start`: digits, and any groups that hyphens or letters tie to them (`2024-0315`, `5a12`).
pub(super) fn number_end(cells: Cells, start: usize) -> usize {
    if !cells.is(start, Kind::Digit) {
        return start;
    }
    let is_tied = |at: usize, kind: Kind| cells.is(at, kind) && cells.gap(at) <= Gap::Joiner;
    let mut end = cells.unit_end(start);
    // 7.1-7.5 is a range of versions.
    while dots(&cells.codes[start..end]) == 0 {
        let next = if is_tied(end, Kind::Letter) { cells.unit_end(end) } else { end };
        if !is_tied(next, Kind::Digit) {
            break;
        }
        end = cells.unit_end(next);
    }
    end
}

/// The end of a label's counter after its number, which starts at `number`.
pub(super) fn counter_end(cells: Cells, number: usize, start: usize) -> usize {
    let is_ordinal = number > 0 && cells.is_one_of(number - 1, "第");
    let is_whole = cells.is_word_edge(start + 1) || !cells.is_word_edge(start) || cells.is_one_of(start, "号期");
    let is_counter = if is_ordinal {
        cells.is_one_of(start, ORDINAL_COUNTERS)
    } else {
        cells.is_one_of(start, COUNTERS) && is_whole
    };
    // In KQ-200型, 型 only says that it is a model.
    let is_model = number > 0 && cells.is(number - 1, Kind::Letter) && cells.is_one_of(start, "型号");
    if !is_counter || is_model || !cells.continues(start) {
        return start;
    }
    let names_a_thing = cells.is_one_of(start, "号")
        && cells.is_one_of(start + 1, NUMBERED_THINGS)
        && cells.gap(start + 1) == Gap::None;
    start + 1 + usize::from(names_a_thing && (!cells.is_word_edge(start + 1) || cells.is_word_edge(start + 2)))
}

/// The end of the variants from `start`: `s`, `Pro Max`, `+`, `青春版`, `2024款`.
pub(super) fn suffix_end(cells: Cells, start: usize) -> usize {
    let mut end = start;
    while let Some(next) = variant_end(cells, end).filter(|_| cells.continues(end)) {
        end = next;
    }
    end
}

pub(super) fn variant_end(cells: Cells, start: usize) -> Option<usize> {
    let end = cells.unit_end(start);
    match cells.kind(start)? {
        Kind::Sign => Some(end),
        Kind::Letter => {
            let is_attached = cells.gap(start) <= Gap::Joiner && start > 0 && cells.is(start - 1, Kind::Digit);
            let is_short = end - start <= 2 && !is_among(cells, start..end, SHORT_WORDS);
            // The E of "Mate60 E-1024" is the stem of another name.
            let is_next_stem = cells.is(end, Kind::Digit) && cells.gap(end) <= Gap::Joiner;
            match () {
                () if is_among(cells, start..end, &["gen", "mark", "beta", "rc"]) && cells.continues(end) => {
                    Some(number_end(cells, end))
                }
                () => {
                    (is_attached || is_among(cells, start..end, VARIANTS) || (is_short && !is_next_stem)).then_some(end)
                }
            }
        }
        Kind::Digit => cells.skip(end, "款").filter(|_| end - start == 4),
        Kind::Han => {
            let is_edition = |&at: &usize| cells.is_one_of(at, "版") && !cells.is_one_of(at + 1, "本权");
            let is_plain = |&at: &usize| {
                cells.is(at, Kind::Han)
                    && (at == start || cells.gap(at) == Gap::None)
                    && !cells.is_one_of(at, "的是在有和与及或出新旧")
            };
            (start..start + 4).take_while(is_plain).skip(2).find(is_edition).map(|at| at + 1)
        }
    }
}

/// Whether the number that ends at `end` is a quantity, such as 3 天 or 256GB.
pub(super) fn is_measured(cells: Cells, end: usize) -> bool {
    cells.continues(end)
        && match cells.kind(end) {
            Some(Kind::Letter) => is_among(cells, end..cells.unit_end(end), LATIN_MEASURES),
            Some(Kind::Han) => {
                let word = end..cells.word_end(end);
                // 天内 and 年后 are words of the dictionary.
                let is_measure_and_place = word.len() == 2
                    && cells.is_one_of(end + 1, "内前后间")
                    && is_among(cells, end..end + 1, HAN_MEASURES);
                is_measure_and_place || is_among(cells, word, HAN_MEASURES)
            }
            _ => false,
        }
}

/// The numbers of a version, such as 7, 5 and 3.
pub(super) fn parts(number: &[u16]) -> Vec<u64> {
    let value = |digits: &[u16]| {
        digits.iter().fold(0u64, |value, &digit| value.saturating_mul(10).saturating_add(u64::from(digit & 0xF)))
    };
    number.split(|&code| !u8::try_from(code).is_ok_and(|byte| byte.is_ascii_digit())).map(value).collect()
}

pub(super) fn dots(number: &[u16]) -> usize {
    number.iter().filter(|&&code| code == u16::from(b'.')).count()
}

/// Whether the cell at `at` is the `v` of `v7.5`, which is a matter of spelling.
pub(crate) fn is_version_mark(cells: Cells, at: usize) -> bool {
    cells.is(at + 1, Kind::Digit)
        && has_version_mark(cells, at + 1)
        && dots(&cells.codes[at + 1..cells.unit_end(at + 1)]) > 0
}

/// Whether a lone `v` stands before the number at `start`.
pub(super) fn has_version_mark(cells: Cells, start: usize) -> bool {
    start > 0 && cells.is_one_of(start - 1, "v") && cells.is_unit_edge(start - 1) && cells.gap(start) <= Gap::Joiner
}
