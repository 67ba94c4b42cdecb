//! Dates in the names of files.

use super::{Clock, DAY, YEAR_DIGITS};
use crate::analysis::Folded;

/// Longer than any month and shorter than a quarter.
const MONTH: i64 = 32 * DAY;

/// The start of the first day or month in a file's name. Letters and underscores are first spaced apart from digits, so
/// that the date of `minutes_20250308-v2` is not taken for part of a code.
pub(crate) fn date_in_name(name: &str, clock: &Clock) -> Option<i64> {
    let mut spaced = String::new();
    for character in name.chars() {
        let after_letter = spaced.trim_end_matches('-').ends_with(|last: char| last.is_ascii_alphabetic());
        let after_digit = spaced.ends_with(|last: char| last.is_ascii_digit());
        spaced.extend(
            ((character.is_ascii_digit() && after_letter) || (character.is_ascii_alphabetic() && after_digit))
                .then_some(' '),
        );
        spaced.push(if character == '_' { ' ' } else { character });
    }
    clock
        .in_document(&Folded::new(&spaced), None)
        .iter()
        .find(|date| date.interval.length() <= MONTH)
        .map(|date| date.interval.start)
}

/// The numbers in a file's name that are taken for a year.
const NAMED_YEARS: std::ops::Range<u16> = 1950..2100;

/// The year in a name such as 差旅制度2025, unless the name has a day or a month.
pub(crate) fn year_in_name(name: &str, clock: &Clock) -> Option<String> {
    let is_year = |digits: &&str| {
        digits.len() == YEAR_DIGITS && digits.parse().is_ok_and(|year: u16| NAMED_YEARS.contains(&year))
    };
    let year = name.split(|character: char| !character.is_ascii_digit()).rfind(is_year);
    year.filter(|_| date_in_name(name, clock).is_none()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::{date_in_name, year_in_name};
    use crate::time::tests::clock;

    #[test]
    fn a_day_or_month_is_found_even_when_joined_to_letters() {
        let clock = clock();
        for (name, expected) in [
            ("minutes_20250308-v2", Some("2025-03-08T00:00:00+08:00")),
            ("report2025-03-08final", Some("2025-03-08T00:00:00+08:00")),
            ("2025年3月月报", Some("2025-03-01T00:00:00+08:00")),
            ("2025年总结", None),
        ] {
            let found = date_in_name(name, &clock).and_then(|moment| clock.write(moment));
            assert_eq!(found.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn the_last_year_counts_unless_there_is_a_finer_date() {
        for (name, expected) in [
            ("差旅制度2025", Some("2025")),
            ("制度2023修订2025", Some("2025")),
            ("型号1234", None),
            ("2025年3月月报", None),
        ] {
            assert_eq!(year_in_name(name, &clock()).as_deref(), expected, "{name}");
        }
    }
}
