//! Numbers with their units, read from cells in any spelling: 500毫升, 0.5L, 12万, 两千瓦.

mod number;
mod tiers;

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[cfg(feature = "files")]
pub(crate) use self::number::in_numerals;
pub(crate) use self::number::is_numeral_at;
pub(crate) use self::tiers::tiers;
use crate::analysis::{Cells, Kind};

pub(crate) struct Unit {
    pub dimension: &'static str,
    spelling: &'static str,
    /// In its dimension's base unit.
    size: f64,
}

/// The units by their first cell, the longest spelling first.
static UNITS: LazyLock<FxHashMap<u16, Vec<Unit>>> = LazyLock::new(|| {
    let mut units = FxHashMap::<u16, Vec<Unit>>::default();
    for line in include_str!("../../dict/units.txt").lines().filter(|line| !line.starts_with('#')) {
        let mut fields = line.split(' ');
        let dimension = fields.next().unwrap_or_default();
        for (spellings, size) in fields.filter_map(|field| field.split_once('=')) {
            for spelling in spellings.split(',') {
                let unit = Unit { dimension, spelling, size: size.parse().unwrap_or(1.0) };
                units.entry(spelling.encode_utf16().next().unwrap_or_default()).or_default().push(unit);
            }
        }
    }
    units.values_mut().for_each(|same_start| same_start.sort_by_key(|unit| std::cmp::Reverse(unit.spelling.len())));
    units
});

/// The unit at `at`, and its end.
pub(crate) fn unit_at(cells: Cells, at: usize) -> Option<(&'static Unit, usize)> {
    let units = UNITS.get(cells.codes.get(at)?).filter(|_| cells.continues(at))?;
    units.iter().find_map(|unit| Some((unit, cells.skip(at, unit.spelling).filter(|&end| cells.is_unit_edge(end))?)))
}

#[derive(Clone)]
pub(crate) struct Quantity {
    pub cells: Range<usize>,
    /// Where the number ends and any unit starts.
    pub number_end: usize,
    value: f64,
    pub unit: Option<&'static Unit>,
}

impl Quantity {
    pub fn dimension(&self) -> Option<&'static str> {
        self.unit.map(|unit| unit.dimension)
    }

    /// In its dimension's base unit.
    pub fn size(&self) -> f64 {
        self.value * self.unit.map_or(1.0, |unit| unit.size)
    }

    /// Whether it is the year or the day of a date in `cells`, and so no length of time.
    pub fn is_date(&self, cells: Cells) -> bool {
        let follows_month = self.cells.start > 0 && cells.is_one_of(self.cells.start - 1, "月");
        follows_month
            || cells.is_one_of(self.number_end, "月")
            || (cells.is_one_of(self.number_end, "年") && self.value > 1000.0)
    }

    /// The ways to write it, its own among them.
    pub fn spellings(&self) -> Vec<String> {
        let Some(own) = self.unit else { return number::spellings(self.value) };
        // A year is about 365 days, but no document means the one by the other.
        let is_alike =
            |unit: &&Unit| unit.dimension == own.dimension && (own.dimension != "time" || unit.size == own.size);
        let units = UNITS.values().flatten().filter(is_alike);
        let written = |unit: &'static Unit| {
            number::spellings(self.size() / unit.size).into_iter().map(|number| number + unit.spelling)
        };
        let mut spellings: Vec<String> = units.flat_map(written).collect();
        spellings.sort_unstable();
        spellings
    }
}

/// Every number in a text, with its unit if it has one. The numbers of models and articles are left out.
pub(crate) fn all(cells: Cells<'_>) -> impl Iterator<Item = Quantity> + '_ {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < cells.len() {
            let start = at;
            let Some((value, number_end)) = number::read(cells, start) else {
                at += 1;
                continue;
            };
            let unit = unit_at(cells, number_end);
            at = unit.map_or(number_end, |(_, end)| end);
            let is_label = start > 0
                && cells.continues(start)
                && (cells.is_one_of(start - 1, "第") || (cells.is(start - 1, Kind::Letter) && unit.is_none()));
            // 一 and 十 are parts of many words, so alone they count only with a unit.
            let is_word = unit.is_none() && number_end == start + 1 && cells.is_one_of(start, "一十");
            if !is_label && !is_word {
                return Some(Quantity { cells: start..at, number_end, value, unit: unit.map(|(unit, _)| unit) });
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Text;

    fn first(text: &str) -> Quantity {
        all(Text::new(text).cells()).next().unwrap()
    }

    #[test]
    fn one_amount_has_one_size_in_any_spelling() {
        for (a, b) in [
            ("500毫升", "0.5 L"),
            ("两千瓦", "2kW"),
            ("12万元", "120,000 元"),
            ("一万二", "1.2万"),
            ("八折", "8折"),
            ("三千克", "3kg"),
        ] {
            assert_eq!((first(a).size(), first(a).dimension()), (first(b).size(), first(b).dimension()), "{a}");
        }
    }

    #[test]
    fn spellings_convert_units_and_numerals() {
        let spellings = first("500毫升").spellings();
        assert!(["500ml", "0.5l", "五百毫升"].iter().all(|&spelling| spellings.contains(&spelling.into())));
        assert_eq!(first("12万").spellings(), ["120000", "12万", "十二万"]);
    }

    #[test]
    fn models_articles_and_words_are_no_quantities() {
        assert_eq!(all(Text::new("Mate60 第三条 统一 十分 万一").cells()).count(), 0);
    }
}
