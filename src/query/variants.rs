//! Other ways to write what a query has: its amounts, its phone numbers and its identifiers.

use std::ops::Range;

use super::statistics::Frequencies;
use crate::analysis::{Cells, Gap, Kind, Text, terms};
use crate::quantities;

/// Fewer letters start too many words by chance.
const SHORTEST_PREFIX: usize = 6;
const MOST_COMPLETIONS: usize = 4;

pub(super) struct Variant {
    /// The query's cells that it stands for.
    pub word: Range<usize>,
    pub text: Text,
    /// The term to look it up by, if not its rarest pair.
    pub witness: Option<Vec<u16>>,
}

impl Variant {
    fn new(word: Range<usize>, spelling: &str) -> Self {
        Self { word, text: Text::new(spelling), witness: None }
    }
}

/// 500ml for 500毫升, and 120000 for 12万.
pub(super) fn of_amounts(cells: Cells) -> Vec<Variant> {
    let mut found = Vec::new();
    // A small bare number is in too many words and lists to be respelt.
    for quantity in quantities::all(cells).filter(|quantity| quantity.unit.is_some() || quantity.size() >= 1e4) {
        let variants = quantity.spellings().into_iter().map(|spelling| Variant::new(quantity.cells.clone(), &spelling));
        found.extend(variants.filter(|variant| variant.text.codes != cells.codes[quantity.cells.clone()]));
    }
    found
}

/// A long number or an identifier that was typed in groups may be stored in one piece, and the other way round.
pub(super) fn of_codes(cells: Cells, frequencies: &Frequencies) -> Vec<Variant> {
    let (mut found, mut units) = (Vec::new(), cells.units().peekable());
    while let Some(first) = units.next() {
        let (mut run, is_number) = (first.clone(), cells.is(first.start, Kind::Digit));
        let widest = if is_number { Gap::Space } else { Gap::Joiner };
        let is_next =
            |next: &Range<usize>| cells.kind(next.start) == cells.kind(first.start) && cells.gap(next.start) <= widest;
        while let Some(next) = units.next_if(|next| !cells.is(first.start, Kind::Han) && is_next(next)) {
            run.end = next.end;
        }
        let (codes, whole) = (&cells.codes[run.clone()], || Variant::new(run.clone(), &cells.string(run.clone())));
        if is_number && terms::is_long_number(codes) {
            // However the digits are grouped, the last few stay together.
            found.push(Variant { witness: Some(codes[codes.len() - terms::PART..].to_vec()), ..whole() });
        } else if !is_number && run != first {
            found.push(whole());
        } else if terms::is_english(codes) && codes.len() >= SHORTEST_PREFIX && frequencies.of(codes) == 0 {
            found.extend(
                completions(&cells.string(run.clone()), frequencies).map(|word| Variant::new(run.clone(), &word)),
            );
        }
    }
    found
}

/// NullPointerException for NullPointer.
fn completions(prefix: &str, frequencies: &Frequencies) -> impl Iterator<Item = String> {
    let mut terms = frequencies.or_record(frequencies.source.terms_starting(&[prefix.into()], &|_| true));
    terms.sort_by_key(|&(_, frequency)| std::cmp::Reverse(frequency));
    terms
        .into_iter()
        .take(MOST_COMPLETIONS)
        .filter_map(|(term, _)| frequencies.or_record(frequencies.source.word_of(&term)))
}
