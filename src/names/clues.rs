//! A prefilter for names: index terms that a passage must have to hold or cover a name.
//!
//! Looking them up in the inverted index leaves few passages for the slower [`Name::judge`].

use super::family::WHOLE_RANGE;
use super::{Form, Name};
use crate::analysis::{Cells, Kind, Text, terms};

/// A condition on a passage that the index can test.
pub(crate) enum Clue {
    /// Every one of these terms.
    Terms(Vec<Vec<u16>>),
    /// Any number with a dot in it, since any version may open a range.
    DottedNumber,
}

impl Name {
    /// A passage whose verdict is `Extended` or better meets at least one of these.
    pub fn clues(&self, query: Cells) -> Vec<Clue> {
        let Form::Code(code) = &self.form else { return vec![stable_terms(query.slice(self.cells.clone()))] };
        let mut clues = vec![stable_terms(query.slice(code.required.clone()))];
        clues.extend(WHOLE_RANGE.iter().map(|word| stable_terms(Text::new(word).cells())));
        // A range, list or family shares the stem, or else the counter: 3至5号楼.
        let counter = code.number.end..code.required.end;
        let shared = [code.stem.clone(), if code.stem.is_empty() { counter } else { 0..0 }];
        clues
            .extend(shared.into_iter().filter(|cells| !cells.is_empty()).map(|cells| stable_terms(query.slice(cells))));
        let digits = &query.codes[code.number.clone()];
        if code.is_version {
            let major = digits.split(|&code| code == u16::from(b'.')).next().unwrap_or_default();
            clues.extend([Clue::DottedNumber, Clue::Terms(vec![major.to_vec()])]);
        } else if code.is_identifier() {
            clues.push(Clue::Terms(digits.windows(terms::PART).map(<[u16]>::to_vec).collect()));
        }
        clues
    }
}

/// Terms that any spelling of `cells` has. Pairs of letter runs are left out, since those can be split either way.
fn stable_terms(cells: Cells) -> Clue {
    let pairs = terms::pairs(cells)
        .filter(|(left, right)| cells.kind(left.start) != cells.kind(right.start) || cells.is(left.start, Kind::Han))
        .map(|(left, right)| terms::pair_key(cells, left, right));
    let mut found: Vec<_> = pairs.collect();
    if found.is_empty() {
        found.extend(cells.units().take(1));
    }
    Clue::Terms(found.into_iter().map(|term| cells.codes[term].to_vec()).collect())
}
