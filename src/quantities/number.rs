//! Numbers in digits, numerals or both: 1200, 1.2万, 一万二.

use crate::analysis::{Cells, Gap, Kind, numerals};

/// The places that multiply all that stands before them.
const MULTIPLIERS: [(char, f64); 2] = [('万', 1e4), ('亿', 1e8)];
/// Longer runs of digits are codes.
const MAX_DIGITS: usize = 12;

fn character(cells: Cells, at: usize) -> Option<char> {
    char::from_u32((*cells.codes.get(at)?).into())
}

/// Whether the cell is one of a number in Chinese numerals.
pub(crate) fn is_numeral_at(cells: Cells, at: usize) -> bool {
    character(cells, at).is_some_and(|found| !found.is_ascii() && numerals::is_numeral(found))
}

/// The value and the end of the number that starts at `start`.
pub(super) fn read(cells: Cells, start: usize) -> Option<(f64, usize)> {
    let (value, end) = plain(cells, start)?;
    let multiplier = MULTIPLIERS.iter().find(|&&(word, _)| character(cells, end) == Some(word) && cells.continues(end));
    let Some(&(_, multiplier)) = multiplier else { return Some((value, end)) };
    Some(match plain(cells, end + 1).filter(|_| cells.gap(end + 1) == Gap::None) {
        // 一万二 leaves out its last place.
        Some((rest, rest_end)) if rest_end == end + 2 && rest < 10.0 => ((value + rest / 10.0) * multiplier, rest_end),
        Some((rest, rest_end)) if rest < multiplier => (value * multiplier + rest, rest_end),
        _ => (value * multiplier, end + 1),
    })
    .map(|(value, end)| (rounded(value), end))
}

/// A number without 万 or 亿.
fn plain(cells: Cells, start: usize) -> Option<(f64, usize)> {
    if cells.is(start, Kind::Digit) {
        let end = cells.unit_end(start);
        let is_number = cells.is_unit_edge(start) && end - start <= MAX_DIGITS;
        return Some((is_number.then(|| cells.string(start..end).parse().ok())??, end));
    }
    let is_next = |&at: &usize| is_numeral_at(cells, at) && (at == start || cells.gap(at) <= Gap::Joiner);
    let mut end = (start..).take_while(is_next).last()? + 1;
    // The 千 of 三千克 belongs to the unit.
    end -= usize::from(end > start + 1 && super::unit_at(cells, end - 1).is_some() && !cells.is_one_of(end, "瓦"));
    let numeral: Vec<char> = (start..end).filter_map(|at| character(cells, at)).collect();
    // Two digits in a row are an estimate: 两三天.
    let is_counted = numeral.len() == 1 || numeral.iter().any(|&part| numerals::digit(part).is_none());
    Some((numerals::value(&numeral).filter(|_| is_counted)?.into(), end))
}

/// Without the noise of binary fractions.
fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// The ways in which people write a number. None if it takes more than three decimals, as nobody would.
pub(super) fn spellings(value: f64) -> Vec<String> {
    let is_short = |value: f64| value >= 0.01 && rounded(value * 1e3).fract() == 0.0;
    let mut found = Vec::from_iter(is_short(value).then(|| rounded(value).to_string()));
    found.extend(in_numerals(value));
    for (word, multiplier) in MULTIPLIERS.into_iter().filter(|&(_, multiplier)| value >= multiplier) {
        let count = rounded(value / multiplier);
        let counts = is_short(count).then(|| count.to_string()).into_iter().chain(in_numerals(count));
        found.extend(counts.map(|count| format!("{count}{word}")));
    }
    found
}

/// A whole number below 10,000. If it starts with 二, its spoken form with 两 comes first.
pub(crate) fn in_numerals(value: f64) -> Vec<String> {
    const DIGITS: [char; 10] = ['零', '一', '二', '三', '四', '五', '六', '七', '八', '九'];
    if value.fract() != 0.0 || !(1.0..1e4).contains(&value) {
        return Vec::new();
    }
    let mut written = String::new();
    for (size, place) in [(1000, "千"), (100, "百"), (10, "十"), (1, "")] {
        match value as usize / size % 10 {
            0 if written.is_empty() || written.ends_with('零') => {}
            0 => written.push('零'),
            1 if size == 10 && written.is_empty() => written.push('十'),
            digit => written.extend([DIGITS[digit]].into_iter().chain(place.chars())),
        }
    }
    let written = written.trim_end_matches('零');
    let spoken = written.strip_prefix('二').filter(|rest| !rest.starts_with('十')).map(|rest| format!("两{rest}"));
    spoken.into_iter().chain([written.to_owned()]).collect()
}
