//! Models, part and error codes, versions, addresses, article numbers and numbered code names.

use std::ops::Range;

use super::shape::{
    counter_end, dots, has_version_mark, is_measured, is_variant_word, number_end, parts, suffix_end, variant_end,
};
use super::{Form, Name, Occurrence, family};
use crate::Verdict;
use crate::analysis::{Cells, Gap, Kind, terms};
use crate::time::{YEAR_DIGITS, YEARS};

/// A number of this many digits identifies something even without its stem.
const DISTINCTIVE_DIGITS: usize = 4;

/// The endings of words that announce a number as a code: 错误码, 单号.
const NUMBER_LABELS: &[&str] = &["码", "号", "code"];

/// A name made of a stem, a number and a suffix (`Mate`, `60`, `Pro`). The ranges are cells of the query.
pub(super) struct Code {
    /// The whole query, since the words beside a name can settle its edges.
    query: Vec<u16>,
    pub stem: Range<usize>,
    pub number: Range<usize>,
    /// What a passage must have: the name, less a stem that may be left out.
    pub required: Range<usize>,
    pub is_version: bool,
    /// Mate60 系列 and 7.5.x ask for every member.
    is_family: bool,
}

/// The most letters in a name that is only letters and signs: C++, AA+.
const MAX_SIGNED_STEM: usize = 2;
/// Code units above this are not ASCII.
const LAST_ASCII: u16 = 0x7F;

impl Code {
    /// The name whose number starts at `start`. `is_free` marks the content cells that no other name has taken.
    pub fn numbered(cells: Cells, start: usize, is_free: &[bool]) -> Option<Name> {
        let number = start..number_end(cells, start);
        if number.is_empty() {
            return None;
        }
        let follows = |kind: Kind| follows_free(cells, start, kind, is_free);
        let is_attached = follows(Kind::Letter) && cells.gap(start) <= Gap::Joiner;
        let counted_end = counter_end(cells, start, number.end);
        let is_label = counted_end > number.end;
        let is_ordinal = start > 0 && cells.is_one_of(start - 1, "第");
        if !is_label && !is_attached && (is_ordinal || is_measured(cells, number.end)) {
            return None;
        }
        let digits = &cells.codes[number.clone()];
        let is_marked = has_version_mark(cells, start);
        let wildcard_end = family::wildcard_end(cells, number.end);
        let is_version = dots(digits) >= 2
            || (dots(digits) == 1 && (is_marked || wildcard_end.is_some() || cells.skip(number.end, "版").is_some()));
        let stem = match () {
            // 3号楼 needs no stem, and would be missed wherever another word stood before it.
            () if counted_end > number.end + 1 => start,
            () if is_ordinal => start - 1,
            () if follows(Kind::Letter) => cells.unit_start(start),
            () if follows(Kind::Han) && !is_version => han_stem(cells, start, is_free),
            () => start,
        }..start;
        let is_year = digits.len() == YEAR_DIGITS && YEARS.contains(&(parts(digits)[0] as i32));
        let is_distinctive = is_version || (digits.len() >= DISTINCTIVE_DIGITS && dots(digits) == 0 && !is_year);
        if stem.is_empty() && !is_label && !is_distinctive {
            return None;
        }
        let end = if is_label || wildcard_end.is_some() { counted_end } else { suffix_end(cells, number.end) };
        let is_stem_optional = is_version || (is_distinctive && !is_attached);
        let shown_start = if is_stem_optional && !cells.is(stem.start, Kind::Letter) { start } else { stem.start };
        let code = Self {
            query: cells.codes.to_vec(),
            required: if is_stem_optional { start } else { stem.start }..end,
            is_family: wildcard_end.is_some() || family::names_series(cells, end),
            stem,
            number,
            is_version,
        };
        let is_announced = is_distinctive && cells.ends_with_any(start, NUMBER_LABELS);
        let is_certain = is_attached
            || is_announced
            || is_version
            || (is_ordinal && is_label)
            || (follows(Kind::Letter) && !is_year && dots(digits) == 0);
        Some(Name::new(shown_start..wildcard_end.unwrap_or(end), is_certain, Form::Code(code)))
    }

    /// A name without a number, whose first variant is at `start`: AirPods Pro, C++, 维生素D. A lone letter is one too.
    pub fn lettered(cells: Cells, start: usize, is_free: &[bool]) -> Option<Name> {
        let first_end =
            variant_end(cells, start).filter(|_| !cells.is(start, Kind::Han) && !cells.is(start, Kind::Digit))?;
        let follows = |kind: Kind| follows_free(cells, start, kind, is_free);
        // The G of 500G is a unit, and the gc of tidb_gc_life a part of an identifier.
        let is_inside = follows(Kind::Letter) && cells.gap(start) == Gap::Joiner && cells.gap(first_end) == Gap::Joiner;
        if is_inside || (follows(Kind::Digit) && cells.gap(start) == Gap::None) {
            return None;
        }
        let is_signed = cells.is(first_end, Kind::Sign) && first_end - start <= MAX_SIGNED_STEM;
        let stem = match () {
            () if follows(Kind::Letter) => cells.unit_start(start)..start,
            () if is_signed || !follows(Kind::Han) || cells.gap(start) > Gap::None => start..first_end,
            () => han_stem(cells, start, is_free)..start,
        };
        let end = suffix_end(cells, stem.end);
        // Names must not overlap: in GB/T 18801, the T is already the stem of 18801.
        let is_taken = is_free[start..end.max(start)].contains(&false);
        if cells.is(stem.start, Kind::Sign) || (end == stem.end && stem.len() > 1) || stem.is_empty() || is_taken {
            return None;
        }
        let (required, is_family) = (stem.start..end, family::names_series(cells, end));
        let code = Self {
            query: cells.codes.to_vec(),
            number: stem.end..stem.end,
            stem,
            required: required.clone(),
            is_version: false,
            is_family,
        };
        Some(Name::new(required, false, Form::Code(code)))
    }

    /// Whether the number is long enough to identify one thing, as an error or order number does.
    pub fn is_identifier(&self) -> bool {
        !self.is_version && self.number.len() >= DISTINCTIVE_DIGITS
    }

    /// Whether it is the number of an article: 第38条.
    pub fn is_article(&self) -> bool {
        self.part(&self.stem) == ['第' as u16] && self.query[self.number.end..self.required.end] == ['条' as u16]
    }

    fn part(&self, range: &Range<usize>) -> &[u16] {
        &self.query[range.clone()]
    }

    /// Every place where a passage has this name or a similar one; failing that, where it says "all models".
    pub fn occurrences(&self, passage: Cells) -> Vec<Occurrence> {
        let (required, stem) = (self.part(&self.required), self.part(&self.stem));
        let needs_stem = self.required.start < self.number.start;
        let mut occurrences: Vec<Occurrence> = Vec::new();
        for (at, &code) in passage.codes.iter().enumerate() {
            let may_be_number = !needs_stem && code <= u16::from(b'9');
            if !may_be_number && code != required[0] && Some(&code) != stem.first() {
                continue;
            }
            if occurrences.last().is_some_and(|last| at < last.cells.end) || !self.is_start_boundary(passage, at) {
                continue;
            }
            occurrences.extend(match needs_stem {
                true => self
                    .match_name(passage, at)
                    .or_else(|| passage.has_at(at, stem).then(|| self.match_related(passage, at, at + stem.len()))?),
                false => self.match_name(passage, at).or_else(|| self.match_related_number(passage, at)),
            });
        }
        if occurrences.is_empty() {
            occurrences.extend(
                family::whole_range(passage, &self.query[..self.stem.start])
                    .map(|cells| Occurrence { is_whole_range: true, ..Occurrence::new(cells, Verdict::Covered) }),
            );
        }
        occurrences
    }

    /// A name starts at a unit's edge, or after the letters that stand before it in the query (`vivoX100`).
    fn is_start_boundary(&self, passage: Cells, at: usize) -> bool {
        let glued = || &passage.codes[passage.unit_start(at)..at];
        passage.is_unit_edge(at)
            || (passage.is(at, Kind::Letter) && self.query[..self.required.start].ends_with(glued()))
    }

    /// Matches the queried name at `at`. The verdict depends on what the passage appends to it, such as Pro.
    fn match_name(&self, passage: Cells, at: usize) -> Option<Occurrence> {
        let end = at + self.required.len();
        if !passage.has_at(at, self.part(&self.required)) {
            return None;
        }
        if !passage.is_unit_edge(end) {
            return self.match_in_long_number(passage, at);
        }
        let has_other_stem = self.required.start == self.number.start
            && at > 0
            && passage.is(at - 1, Kind::Letter)
            && passage.continues(at)
            && !has_version_mark(passage, at)
            && !self.stem.is_empty()
            && passage.codes[at - 1] != self.query[self.stem.end - 1];
        let is_tied = passage.is(end, Kind::Digit)
            && passage.gap(end) <= Gap::Joiner
            && !self.is_version
            && !passage.is(end - 1, Kind::Han);
        let longer_end = match () {
            () if is_tied
                || (self.number.is_empty()
                    && passage.continues(end)
                    && !is_measured(passage, number_end(passage, end))) =>
            {
                suffix_end(passage, number_end(passage, end))
            }
            () if passage.is(end - 1, Kind::Han) => end,
            () => suffix_end(passage, end),
        };
        let extension = &passage.codes[end..longer_end];
        let verdict = match () {
            () if self.query[self.required.end..].starts_with(extension)
                || (self.is_version && extension.len() == 1) =>
            {
                Verdict::Exact
            }
            // A query for HT-2024 also asks for its members, such as HT-2024-0315.
            () if self.is_family || (is_tied && passage.gap(end) == Gap::Joiner && !self.number.is_empty()) => {
                Verdict::Covered
            }
            // C4820 is how people shorten DP-C4820DNW.
            () if self.is_identifier() && self.required.end == self.number.end && is_glued_option(passage, end) => {
                Verdict::Covered
            }
            () => Verdict::Extended,
        };
        let next = &passage.codes[longer_end..passage.unit_end(longer_end).max(longer_end)];
        let is_followed = passage.continues(longer_end)
            && !passage.is(longer_end, Kind::Han)
            && !self.query.windows(next.len()).any(|window| window == next);
        let start = if has_version_mark(passage, at) { at - 1 } else { at };
        Some(Occurrence { is_loose: is_followed || has_other_stem, ..Occurrence::new(start..longer_end, verdict) })
    }

    /// Matches the queried digits at `at` as a part of a longer number, such as the end of a phone number.
    fn match_in_long_number(&self, passage: Cells, at: usize) -> Option<Occurrence> {
        let whole = passage.unit_start(at + 1)..passage.unit_end(at);
        let may_be_part = self.is_identifier() && self.required == self.number;
        (may_be_part && terms::is_long_number(&passage.codes[whole.clone()]))
            .then(|| Occurrence::new(whole, Verdict::Covered))
    }

    /// For a name whose stem is optional or absent: matches a comparable number at `at`, which is another version, or
    /// has the same stem or counter.
    fn match_related_number(&self, passage: Cells, at: usize) -> Option<Occurrence> {
        let (asked, found) = (self.part(&self.number), &passage.codes[at..number_end(passage, at)]);
        let stem = self.part(&self.stem);
        let has_stem =
            !stem.is_empty() && at >= stem.len() && passage.has_at(at - stem.len(), stem) && passage.continues(at);
        let inside = found.windows(asked.len()).position(|window| window == asked);
        if let Some(whole) = inside.and_then(|inside| self.match_in_long_number(passage, at + inside)) {
            return Some(whole);
        }
        let is_marked = has_version_mark(passage, at);
        let is_version = self.is_version
            && !found.is_empty()
            && (dots(found) >= 2 || is_marked || family::wildcard_end(passage, at + found.len()).is_some());
        let is_parent_version = self.is_version && dots(found) > 0 && parts(asked).starts_with(&parts(found));
        let suffix = &self.query[self.number.end..self.required.end];
        let is_label = !found.is_empty()
            && self.stem.is_empty()
            && suffix.first().is_some_and(|&first| first > LAST_ASCII)
            && passage.has_at(at + found.len(), suffix);
        let start = if has_stem { at - stem.len() } else { at - usize::from(is_marked) };
        ((has_stem && !found.is_empty()) || is_version || is_parent_version || is_label)
            .then(|| self.match_related(passage, start, at))?
    }

    /// Matches another name with the same stem, which spans `start..after_stem`: a sibling (Mate50 for Mate60), or a
    /// range or family that covers the queried name.
    fn match_related(&self, passage: Cells, start: usize, after_stem: usize) -> Option<Occurrence> {
        if (start < after_stem && !passage.continues(after_stem)) || !passage.is_unit_edge(after_stem) {
            return None;
        }
        let number = after_stem..number_end(passage, after_stem);
        let counted_end = if number.is_empty() { number.end } else { counter_end(passage, number.start, number.end) };
        let end = if counted_end > number.end { counted_end } else { suffix_end(passage, number.end) };
        if end == after_stem {
            let family = Occurrence { is_whole_range: true, ..Occurrence::new(start..end, Verdict::Covered) };
            return family::names_series(passage, end).then_some(family);
        }
        let is_attached = passage.is(start, Kind::Letter) && passage.gap(after_stem) <= Gap::Joiner;
        let is_label = counted_end > number.end;
        let asked_suffix = &self.query[self.number.end..self.required.end];
        // Siblings count the same thing: 第5章 is no sibling of 第3条, nor 小米 3 天 of 小米14.
        let is_other_series = passage.is_one_of(start, "第") && !passage.has_at(number.end, asked_suffix);
        if is_other_series || (!number.is_empty() && !is_attached && !is_label && is_measured(passage, number.end)) {
            return None;
        }
        let asked =
            family::QueriedName { stem: self.part(&self.stem), number: self.part(&self.number), suffix: asked_suffix };
        let verdict =
            if asked.is_covered_by(passage, start, number, end) { Verdict::Covered } else { Verdict::Sibling };
        Some(Occurrence::new(start..end, verdict))
    }
}

/// Whether several letters follow at `at` that list a product's options, and name no variant such as Pro.
fn is_glued_option(passage: Cells, at: usize) -> bool {
    let letters = at..passage.unit_end(at);
    passage.is(at, Kind::Letter)
        && passage.gap(at) == Gap::None
        && letters.len() > 1
        && !is_variant_word(passage, letters)
}

/// Characters that make the number after them a count, and so are no stem: 前 10 名, 共 3.
const QUANTITY_PREFIXES: &str = "前后共约满超近达至到每";

/// The start of a Han stem that ends at `end`: two characters, or one if it stands alone. `end` if there is none.
fn han_stem(cells: Cells, end: usize, is_free: &[bool]) -> usize {
    let has_two = end >= 2 && cells.is(end - 2, Kind::Han) && cells.gap(end - 1) <= Gap::Joiner && is_free[end - 2];
    if cells.is_one_of(end - 1, QUANTITY_PREFIXES) { end } else { end - 1 - usize::from(has_two) }
}

/// Whether the cell before `start` is of a `kind`, in the same clause, and part of no other name.
fn follows_free(cells: Cells, start: usize, kind: Kind, is_free: &[bool]) -> bool {
    start > 0 && cells.is(start - 1, kind) && cells.continues(start) && is_free[start - 1]
}

#[cfg(test)]
mod tests {
    use crate::Verdict;
    use crate::names::tests::assert_verdicts;

    #[test]
    fn a_model_is_told_from_longer_and_neighbouring_ones() {
        assert_verdicts(&[
            ("Mate60", "Mate60 Pro 保修", Verdict::Extended),
            ("Mate60", "Mate50 保修", Verdict::Sibling),
            ("Mate60", "Mate600 保修", Verdict::Sibling),
            ("Mate60 Pro", "Mate60 保修", Verdict::Sibling),
            ("AirPods Pro", "AirPods Max 保修", Verdict::Sibling),
        ]);
    }

    #[test]
    fn labels_match_in_either_script() {
        assert_verdicts(&[
            ("3号楼", "三号楼停水", Verdict::Exact),
            ("3号楼", "5号楼停水", Verdict::Sibling),
            ("第21条", "第二十一条 违约责任", Verdict::Exact),
            ("第3条", "第5章 违约责任", Verdict::Absent),
        ]);
    }

    #[test]
    fn a_part_of_a_long_code_finds_the_whole() {
        assert_verdicts(&[
            ("HT-2024", "HT-2024-0315 已签署", Verdict::Covered),
            ("5678", "电话 13912345678", Verdict::Covered),
        ]);
    }
}
