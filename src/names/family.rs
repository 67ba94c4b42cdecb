//! Ranges and families that cover their members: v7.1.0 起, 及以上, 7.5.x, 全系列, Mate50 至 Mate70, Mate50/60.

use std::ops::Range;

use super::BRAND_CELLS;
use super::shape::{number_end, parts, suffix_end};
use crate::analysis::terms::is_dotted;
use crate::analysis::{Cells, Gap, Kind};

/// Words after a number that take in all later ones. Spaces are left out, as in cells.
const UPWARDS: &[&str] = &[
    "起",
    "开始",
    "以上",
    "以后",
    "之后",
    "更高",
    "更新版",
    "后续",
    "以来",
    "+",
    "andlater",
    "orlater",
    "andabove",
    "orhigher",
];
/// Words after a number that take in all earlier ones.
const DOWNWARDS: &[&str] = &["以下", "以前", "之前", "更早", "更低", "andearlier", "orearlier", "andbelow"];

/// Words for every model of a maker.
pub(super) const WHOLE_RANGE: &[&str] = &["全系", "全部型号", "全部机型", "全型号"];

/// Words that turn the name before them into its whole family.
const SERIES_WORDS: &[&str] = &["系列", "全系", "家族", "series"];

/// Whether a word such as 系列 stands at `at`, in the same clause.
pub(super) fn names_series(cells: Cells, at: usize) -> bool {
    cells.continues(at) && cells.skip_any(at, SERIES_WORDS).is_some()
}

/// Where a passage says "all models" (全系), either at the start of a clause or after the queried brand. `before` is
/// the query up to the name, and so ends in that brand.
pub(super) fn whole_range(passage: Cells, before: &[u16]) -> Option<Range<usize>> {
    const ALL: u16 = '全' as u16;
    let brand = &before[before.len().saturating_sub(BRAND_CELLS)..];
    (0..passage.len()).filter(|&at| passage.codes[at] == ALL).find_map(|at| {
        // 全系统 is "the whole system".
        let end = passage.skip_any(at, WHOLE_RANGE).filter(|&end| !passage.is_one_of(end, "统"))?;
        (!passage.continues(at) || (brand.len() == BRAND_CELLS && passage.codes[..at].ends_with(brand)))
            .then_some(at..end)
    })
}

/// The end of the `.x` after a version.
pub(super) fn wildcard_end(cells: Cells, at: usize) -> Option<usize> {
    (cells.gap(at) == Gap::Joiner && cells.is_one_of(at, "x") && cells.is_unit_edge(at + 1)).then_some(at + 1)
}

/// The parts of the name in the query.
pub(super) struct QueriedName<'a> {
    pub stem: &'a [u16],
    pub number: &'a [u16],
    pub suffix: &'a [u16],
}

/// Nouns for "version" or "model" that may stand between a number and its bound: 7.1 版本以上.
const VERSION_NOUNS: &[&str] = &["版本", "版", "机型", "型号"];
/// The first characters of [`INCLUSIVE_WORDS`].
const INCLUSIVE_INITIALS: &str = "及或含";
/// Conjunctions that join a number to its bound: 7.1 及以上.
const INCLUSIVE_WORDS: &[&str] = &["及其", "及", "或", "含"];
/// Prepositions that introduce a bound: 从 7.1 开始.
const BOUND_PREPOSITIONS: &str = "从自在";
/// Words that follow a bound, and so show that it is not the start of a longer word.
const AFTER_A_BOUND: &[&str] = &["的", "版本", "机型", "型号", "均", "都", "支持", "可", "不"];
/// Words between the two ends of a range.
const RANGE_WORDS: &[&str] = &["至", "到", "to"];

impl QueriedName<'_> {
    /// Whether the similar name at `start..end` of a passage, whose number is at `number`, includes the queried one: as
    /// its family, its parent or child version, or through a bound, a range or a list.
    pub fn is_covered_by(&self, passage: Cells, start: usize, number: Range<usize>, end: usize) -> bool {
        let suffix = &passage.codes[number.end..end];
        if number.is_empty() || self.number.is_empty() {
            return names_series(passage, end) && self.suffix.starts_with(suffix);
        }
        let (asked, found) = (parts(self.number), parts(&passage.codes[number.clone()]));
        if asked == found {
            let is_same_with_leading_zero =
                suffix == self.suffix && self.number.len().abs_diff(number.len()) == 1 && !self.suffix.is_empty();
            return is_same_with_leading_zero || (names_series(passage, end) && self.suffix.starts_with(suffix));
        }
        let is_parent = asked.starts_with(&found)
            && (is_dotted(&passage.codes[number.clone()]) || wildcard_end(passage, number.end).is_some());
        let is_member = found.starts_with(&asked) && is_dotted(self.number);
        if is_parent || is_member {
            return true;
        }
        let marker_at = if passage.is(end - 1, Kind::Sign) && is_dotted(self.number) { end - 1 } else { end };
        let marker_at = passage.skip_any(marker_at, VERSION_NOUNS).unwrap_or(marker_at);
        let is_inclusive = passage.is_one_of(marker_at, INCLUSIVE_INITIALS);
        let marker_at = passage.skip_any(marker_at, INCLUSIVE_WORDS).unwrap_or(marker_at);
        let has_bound = |markers: &[&str]| {
            passage.continues(marker_at)
                && passage.skip_any(marker_at, markers).is_some_and(|end| {
                    // 起落架, 开始菜单 and 以下问题 are no bounds.
                    let is_introduced = start > 0 && passage.is_one_of(start - 1, BOUND_PREPOSITIONS);
                    let is_closed = !passage.continues(end) || passage.skip_any(end, AFTER_A_BOUND).is_some();
                    is_inclusive
                        || is_introduced
                        || is_closed
                        || (passage.is_word_edge(end) && is_dotted(self.number) && markers == UPWARDS)
                })
        };
        if asked > found && has_bound(UPWARDS) || asked < found && has_bound(DOWNWARDS) {
            return true;
        }
        self.is_in_range(passage, end, &found, &asked) || self.is_listed(passage, end)
    }

    /// Whether the number `first`, which ends at `end`, opens a range that holds `asked`: Mate50 至 Mate70.
    fn is_in_range(&self, passage: Cells, end: usize, first: &[u64], asked: &[u64]) -> bool {
        let is_dashed = passage.gap(end) == Gap::Joiner || (passage.gap(end) == Gap::Clause && first.len() > 1);
        let Some(at) = passage.skip_any(end, RANGE_WORDS).or(is_dashed.then_some(end)) else { return false };
        let at = if passage.has_at(at, self.stem) { at + self.stem.len() } else { passage.skip(at, "v").unwrap_or(at) };
        let last = &passage.codes[at..number_end(passage, at)];
        !last.is_empty() && first < asked && asked <= &parts(last)[..]
    }

    /// Whether the queried number is in a list from `at` that gives the stem only once: Mate 50/60/70.
    fn is_listed(&self, passage: Cells, mut at: usize) -> bool {
        while passage.is(at, Kind::Digit) && passage.gap(at) < Gap::Sentence {
            let end = suffix_end(passage, number_end(passage, at));
            if passage.codes[at..end] == [self.number, self.suffix].concat() && !super::shape::is_measured(passage, end)
            {
                return true;
            }
            at = end;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use crate::Verdict;
    use crate::names::tests::assert_verdicts;

    #[test]
    fn a_bound_covers_only_its_own_side() {
        assert_verdicts(&[
            ("v7.5 保修", "v7.1 及以上，保修", Verdict::Covered),
            ("v7.0 保修", "v7.1 及以上，保修", Verdict::Sibling),
            ("v7.0 保修", "v7.1 及以下，保修", Verdict::Covered),
            ("v7.5 保修", "从 v7.1 开始支持，保修", Verdict::Covered),
        ]);
    }

    #[test]
    fn ranges_lists_and_series_cover_their_members() {
        assert_verdicts(&[
            ("Mate60", "Mate50 至 Mate70", Verdict::Covered),
            ("Mate80", "Mate50 至 Mate70", Verdict::Sibling),
            ("Mate60", "Mate 50/60/70", Verdict::Covered),
            ("Mate60 Pro", "Mate60 系列", Verdict::Covered),
            ("v7.5.3 保修", "v7.5.x，保修", Verdict::Covered),
            ("v7.6.3 保修", "v7.5.x，保修", Verdict::Sibling),
        ]);
    }
}
