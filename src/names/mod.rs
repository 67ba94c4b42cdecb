//! Names as a signal of their own: finding them in a query, and judging how a passage stands to each.
//!
//! No dictionary of products is involved. A name is recognised by its shape, compared in squeezed form, and checked
//! at both edges, so `Mate60` is `mate 60` but not `Mate 60 Pro`, `Mate600` or `Mate50`.

mod clues;
mod code;
mod family;
mod person;
mod shape;

use std::ops::Range;

pub(crate) use self::clues::Clue;
use self::code::Code;
use self::person::Person;
pub(crate) use self::shape::is_version_mark;
use crate::Verdict;
use crate::analysis::{Cells, Gap, Kind};

/// A name that starts within this many cells of the text's start is among its opening words.
const OPENING: usize = 14;

/// A name in a query.
pub(crate) struct Name {
    /// Its cells in the query.
    pub cells: Range<usize>,
    /// Whether its shape alone shows it to be a name. One that is not counts only if the index has it or its like.
    pub is_certain: bool,
    form: Form,
}

enum Form {
    Code(Code),
    Person(Person),
    /// A word from the index's own list.
    Listed(Vec<u16>),
}

/// A place where a passage has the name or a look-alike.
struct Sighting {
    cells: Range<usize>,
    verdict: Verdict,
    /// Something follows that may or may not belong to the name.
    is_loose: bool,
    /// It speaks of every model, as 全系列 does, and so does not show that this one exists.
    is_blanket: bool,
}

/// How a passage stands to one name.
#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub is_subject: bool,
    pub is_loose: bool,
    /// Whether the name, or a range or family that covers it, is anywhere in the passage.
    pub is_mentioned: bool,
    /// The cells that the verdict rests on.
    pub cells: Range<usize>,
}

/// The names among a query's `is_content` cells, in order. `is_indexed` tells whether any visible passage has a term.
pub(crate) fn detect(
    cells: Cells,
    is_content: &[bool],
    listed: &[Range<usize>],
    is_indexed: &dyn Fn(&[u16]) -> bool,
) -> Vec<Name> {
    let mut names: Vec<Name> = Vec::new();
    let mut is_free = is_content.to_vec();
    let mut claim = |name: Name, is_free: &mut [bool]| {
        is_free[name.cells.clone()].fill(false);
        names.push(name);
    };
    for word in listed
        .iter()
        .filter(|word| !cells.is(word.end, Kind::Digit) && (word.start..word.end).all(|at| cells.is(at, Kind::Han)))
    {
        claim(
            Name { cells: word.clone(), is_certain: false, form: Form::Listed(cells.codes[word.clone()].to_vec()) },
            &mut is_free,
        );
    }
    for read in [Code::numbered, Code::lettered] {
        for at in (0..cells.len()).filter(|&at| cells.is_unit_edge(at)) {
            if let Some(name) = is_free[at].then(|| read(cells, at, &is_free)).flatten() {
                claim(name, &mut is_free);
            }
        }
    }
    for at in 0..cells.len() {
        if let Some(name) = is_free[at].then(|| Person::asked(cells, at, &is_free, is_indexed)).flatten() {
            claim(name, &mut is_free);
        }
    }
    names.sort_by_key(|name| name.cells.start);
    names
}

impl Name {
    /// Whether a passage that lacks the name is unlikely to be an answer.
    pub fn is_code(&self) -> bool {
        matches!(self.form, Form::Code(_))
    }

    /// Whether it is a long code, such as an error or order number, which outweighs whatever else is asked.
    pub fn is_identifier(&self) -> bool {
        matches!(&self.form, Form::Code(code) if code.is_identifier())
    }

    /// `asked` holds all the query's names: a look-alike that was itself asked for is no sibling.
    pub fn judge(&self, passage: Cells, heading_cells: usize, asked: &[&[u16]]) -> Judgement {
        let mut sightings = match &self.form {
            Form::Code(code) => code.sightings(passage),
            Form::Person(person) => person.sightings(passage, heading_cells),
            Form::Listed(word) => {
                passage.find(word).map(|at| Sighting::new(at..at + word.len(), Verdict::Exact)).collect()
            }
        };
        sightings.retain(|sighting| {
            sighting.verdict >= Verdict::Covered || !asked.contains(&&passage.codes[sighting.cells.clone()])
        });
        let first_in_text =
            sightings.iter().map(|sighting| sighting.cells.start).filter(|&start| start >= heading_cells).min();
        let prominence = |sighting: &Sighting| {
            let start = sighting.cells.start;
            let opens_text = Some(start) == first_in_text
                && start <= heading_cells + OPENING
                && (heading_cells + 1..=start).all(|at| passage.gap(at) < Gap::Sentence);
            // The two cells allow for a brand.
            let opens_clause = sighting.verdict >= Verdict::Covered
                && (start.saturating_sub(2)..=start).any(|at| !passage.continues(at));
            if start < heading_cells { 2 } else { u8::from(opens_text || opens_clause) }
        };
        let is_mentioned =
            sightings.iter().any(|sighting| sighting.verdict >= Verdict::Covered && !sighting.is_blanket);
        match sightings.iter().rev().max_by_key(|sighting| (prominence(sighting), sighting.verdict, !sighting.is_loose))
        {
            Some(best) => Judgement {
                verdict: best.verdict,
                is_subject: prominence(best) > 0,
                is_loose: best.is_loose,
                is_mentioned,
                cells: best.cells.clone(),
            },
            None => {
                Judgement { verdict: Verdict::Absent, is_subject: false, is_loose: false, is_mentioned, cells: 0..0 }
            }
        }
    }
}

impl Sighting {
    fn new(cells: Range<usize>, verdict: Verdict) -> Self {
        Self { cells, verdict, is_loose: false, is_blanket: false }
    }
}
