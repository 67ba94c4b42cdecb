//! The shape of a model or code: a stem, a number and a suffix, as in `Mate · 60 · Pro+` or `天枢 · 2 · 期`.
//!
//! Queries and passages are read by the same rules.

use std::sync::LazyLock;

use crate::analysis::{Cells, Gap, Kind, entries};
use crate::time::YEAR_DIGITS;

/// Words that mark a variant of a product, as in Mate60 Pro.
static VARIANTS: LazyLock<Vec<&str>> =
    LazyLock::new(|| entries(include_str!("../../dict/model-variants.txt")).collect());
/// Two-letter words and abbreviations that are no variant of the model before them.
static SHORT_WORDS: LazyLock<Vec<&str>> =
    LazyLock::new(|| entries(include_str!("../../dict/short-words.txt")).collect());
/// Units that make the number before them a quantity: 256GB.
static LATIN_MEASURES: LazyLock<Vec<&str>> =
    LazyLock::new(|| entries(include_str!("../../dict/measures-latin.txt")).collect());
/// Measure words, units and bounds that make the number before them a quantity: 3 天.
static HAN_MEASURES: LazyLock<Vec<&str>> =
    LazyLock::new(|| entries(include_str!("../../dict/measures-han.txt")).collect());
/// Counter words that make a number a label, which names one thing: 3号, 2期.
const COUNTERS: &str = "号期代楼层栋幢型级";
/// Counter words that make a label of an ordinal: 第3条.
const ORDINAL_COUNTERS: &str = "条章节款项期代届版号批季集卷册";
/// Things that are numbered with 号 and belong to the label: the 楼 of 3号楼.
const NUMBERED_THINGS: &str = "楼线门馆厅库仓机炉桥院床车窗井文令";

/// Whether the cells of `unit` spell one of `words`.
fn is_among(cells: Cells, unit: std::ops::Range<usize>, words: &[&str]) -> bool {
    words.iter().any(|word| cells.skip(unit.start, word) == Some(unit.end))
}

pub(super) fn is_variant_word(cells: Cells, unit: std::ops::Range<usize>) -> bool {
    is_among(cells, unit, &VARIANTS)
}

/// The end of the number at `start`: digits, and any groups that hyphens or letters tie to them (`2024-0315`, `5a12`).
pub(super) fn number_end(cells: Cells, start: usize) -> usize {
    if !cells.is(start, Kind::Digit) {
        return start;
    }
    let is_tied = |at: usize, kind: Kind| cells.is(at, kind) && cells.gap(at) <= Gap::Joiner;
    let mut end = cells.unit_end(start);
    // A dotted number takes no more groups, since 7.1-7.5 is a range of versions.
    while dots(&cells.codes[start..end]) == 0 {
        let next = if is_tied(end, Kind::Letter) { cells.unit_end(end) } else { end };
        if !is_tied(next, Kind::Digit) {
            break;
        }
        end = cells.unit_end(next);
    }
    end
}

/// Counters that hold even where the segmenter joins them to the next character.
const STRONG_COUNTERS: &str = "号期";
/// Characters that only say "model" after a code, and are no part of it: KQ-200型.
const MODEL_MARKERS: &str = "型号";

/// The end of the counter (号, 期, 号楼) at `start`, or `start` if there is none. Its number starts at `number`.
pub(super) fn counter_end(cells: Cells, number: usize, start: usize) -> usize {
    let is_ordinal = number > 0 && cells.is_one_of(number - 1, "第");
    let is_whole =
        cells.is_word_edge(start + 1) || !cells.is_word_edge(start) || cells.is_one_of(start, STRONG_COUNTERS);
    let is_counter = if is_ordinal {
        cells.is_one_of(start, ORDINAL_COUNTERS)
    } else {
        cells.is_one_of(start, COUNTERS) && is_whole
    };
    let is_model = number > 0 && cells.is(number - 1, Kind::Letter) && cells.is_one_of(start, MODEL_MARKERS);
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

/// Variants that take a number of their own: Gen 2, beta3.
const NUMBERED_VARIANTS: &[&str] = &["gen", "mark", "beta", "rc"];
/// Up to this many letters are a variant without being listed: the SE of iPhone SE.
const MAX_SHORT_VARIANT: usize = 2;
/// Characters that make 版 the start of another word: 版本, 版权.
const EDITION_FALSE_FOLLOWERS: &str = "本权";
/// Function words and the like, which the name of an edition (青春版) never holds.
const NOT_IN_EDITION: &str = "的是在有和与及或出新旧";
/// The most characters in the name of an edition, with its 版.
const EDITION_LENGTH: usize = 4;
/// The fewest characters before the 版 of an edition.
const EDITION_PREFIX: usize = 2;

/// The end of the one variant at `start`, if there is one.
pub(super) fn variant_end(cells: Cells, start: usize) -> Option<usize> {
    let end = cells.unit_end(start);
    match cells.kind(start)? {
        Kind::Sign => Some(end),
        Kind::Letter => {
            let is_attached = cells.gap(start) <= Gap::Joiner && start > 0 && cells.is(start - 1, Kind::Digit);
            let is_short = end - start <= MAX_SHORT_VARIANT && !is_among(cells, start..end, &SHORT_WORDS);
            // The E of "Mate60 E-1024" is the stem of another name.
            let is_next_stem = cells.is(end, Kind::Digit) && cells.gap(end) <= Gap::Joiner;
            match () {
                () if is_among(cells, start..end, NUMBERED_VARIANTS) && cells.continues(end) => {
                    Some(number_end(cells, end))
                }
                () => (is_attached || is_among(cells, start..end, &VARIANTS) || (is_short && !is_next_stem))
                    .then_some(end),
            }
        }
        Kind::Digit => cells.skip(end, "款").filter(|_| end - start == YEAR_DIGITS),
        Kind::Han => {
            let is_edition =
                |&at: &usize| cells.is_one_of(at, "版") && !cells.is_one_of(at + 1, EDITION_FALSE_FOLLOWERS);
            let is_plain = |&at: &usize| {
                cells.is(at, Kind::Han)
                    && (at == start || cells.gap(at) == Gap::None)
                    && !cells.is_one_of(at, NOT_IN_EDITION)
            };
            (start..start + EDITION_LENGTH).take_while(is_plain).skip(EDITION_PREFIX).find(is_edition).map(|at| at + 1)
        }
    }
}

/// Position words that the segmenter joins to a measure: 天内, 年后.
const LOCALIZERS: &str = "内前后间";

/// Whether the number that ends at `end` is a quantity, such as 3 天 or 256GB.
pub(super) fn is_measured(cells: Cells, end: usize) -> bool {
    cells.continues(end)
        && match cells.kind(end) {
            Some(Kind::Letter) => is_among(cells, end..cells.unit_end(end), &LATIN_MEASURES),
            Some(Kind::Han) => {
                let word = end..cells.word_end(end);
                let is_measure_and_localizer = word.len() == 2
                    && cells.is_one_of(end + 1, LOCALIZERS)
                    && is_among(cells, end..end + 1, &HAN_MEASURES);
                is_measure_and_localizer || is_among(cells, word, &HAN_MEASURES)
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

#[cfg(test)]
mod tests {
    use crate::Verdict;
    use crate::names::tests::assert_verdicts;

    #[test]
    fn variants_extend_a_name_and_other_words_do_not() {
        assert_verdicts(&[
            ("Mate60", "Mate60 Ultra", Verdict::Extended),
            ("Mate60", "Mate60 SE", Verdict::Extended),
            ("Mate60", "Mate60 青春版", Verdict::Extended),
            ("Mate60", "Mate60 2024款", Verdict::Extended),
            ("Mate60", "Mate60 is here", Verdict::Exact),
            ("Mate60", "Mate60 系统版本", Verdict::Exact),
        ]);
    }

    #[test]
    fn a_quantity_is_no_model_number() {
        assert_verdicts(&[
            ("小米14", "小米 13 发货", Verdict::Sibling),
            ("小米14", "小米 3 天发货", Verdict::Absent),
            ("iPhone 15", "iPhone 256GB", Verdict::Absent),
        ]);
    }
}
