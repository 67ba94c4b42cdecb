//! Ranges and families that cover their members: v7.1.0 起, 及以上, 7.5.x, 全系列, Mate50 至 Mate70, Mate50/60.

use std::ops::Range;

use super::shape::{number_end, parts, suffix_end};
use crate::analysis::terms::is_dotted;
use crate::analysis::{Cells, Gap, Kind};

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
const DOWNWARDS: &[&str] = &["以下", "以前", "之前", "更早", "更低", "andearlier", "orearlier", "andbelow"];

/// Words for every model of a maker.
pub(super) const WHOLE_RANGE: &[&str] = &["全系", "全部型号", "全部机型", "全型号"];

pub(super) fn names_series(cells: Cells, at: usize) -> bool {
    cells.continues(at) && cells.skip_any(at, &["系列", "全系", "家族", "series"]).is_some()
}

/// Where a passage speaks of a whole range: of the brand that the query's words `before` a name end in, or of none.
pub(super) fn whole_range(passage: Cells, before: &[u16]) -> Option<Range<usize>> {
    const ALL: u16 = '全' as u16;
    let brand = &before[before.len().saturating_sub(2)..];
    (0..passage.len()).filter(|&at| passage.codes[at] == ALL).find_map(|at| {
        let end = passage.skip_any(at, WHOLE_RANGE).filter(|&end| !passage.is_one_of(end, "统"))?;
        (!passage.continues(at) || (brand.len() == 2 && passage.codes[..at].ends_with(brand))).then_some(at..end)
    })
}

/// The end of the `.x` after a version.
pub(super) fn wildcard_end(cells: Cells, at: usize) -> Option<usize> {
    (cells.gap(at) == Gap::Joiner && cells.is_one_of(at, "x") && cells.is_unit_edge(at + 1)).then_some(at + 1)
}

pub(super) struct Asked<'a> {
    pub stem: &'a [u16],
    pub number: &'a [u16],
    pub suffix: &'a [u16],
}

impl Asked<'_> {
    /// Whether the look-alike at `start..end` of a passage, with its `number`, takes in the asked name.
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
        let marker_at = passage.skip_any(marker_at, &["版本", "版", "机型", "型号"]).unwrap_or(marker_at);
        let is_inclusive = passage.is_one_of(marker_at, "及或含");
        let marker_at = passage.skip_any(marker_at, &["及其", "及", "或", "含"]).unwrap_or(marker_at);
        let marks = |markers: &[&str]| {
            passage.continues(marker_at)
                && passage.skip_any(marker_at, markers).is_some_and(|end| {
                    // 起落架, 开始菜单 and 以下问题 are no bounds.
                    let is_introduced = start > 0 && passage.is_one_of(start - 1, "从自在");
                    let is_closed = !passage.continues(end)
                        || passage
                            .skip_any(end, &["的", "版本", "机型", "型号", "均", "都", "支持", "可", "不"])
                            .is_some();
                    is_inclusive
                        || is_introduced
                        || is_closed
                        || (passage.is_word_edge(end) && is_dotted(self.number) && markers == UPWARDS)
                })
        };
        if asked > found && marks(UPWARDS) || asked < found && marks(DOWNWARDS) {
            return true;
        }
        self.is_in_range(passage, end, &found, &asked) || self.is_listed(passage, end)
    }

    fn is_in_range(&self, passage: Cells, end: usize, first: &[u64], asked: &[u64]) -> bool {
        let is_dashed = passage.gap(end) == Gap::Joiner || (passage.gap(end) == Gap::Clause && first.len() > 1);
        let Some(at) = passage.skip_any(end, &["至", "到", "to"]).or(is_dashed.then_some(end)) else { return false };
        let at = if passage.has_at(at, self.stem) { at + self.stem.len() } else { passage.skip(at, "v").unwrap_or(at) };
        let last = &passage.codes[at..number_end(passage, at)];
        !last.is_empty() && first < asked && asked <= &parts(last)[..]
    }

    /// Mate 50/60/70 gives the stem only once.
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
