//! All that a query needs to know about the passages that its caller may see.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::analysis::{Cells, terms};
use crate::{Error, Result};

pub(crate) trait Statistics {
    fn passage_count(&self) -> usize;

    /// The mean cells in a passage.
    fn mean_length(&self) -> f32;

    /// Whether any passage has a date or mentions one.
    fn has_dates(&self) -> bool;

    /// How many passages have each term.
    fn frequencies(&self, terms: &[&[u16]]) -> Result<Vec<usize>>;

    /// The terms that start with one of `starts` and that `is_wanted` accepts, each with its frequency.
    fn terms_starting(&self, starts: &[String], is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<(String, usize)>>;

    /// Whether any passage has a phrase word for word.
    fn has_phrase(&self, phrase: Cells) -> Result<bool>;

    /// The word that some passage has for an English term, which is a stem.
    fn word_of(&self, term: &str) -> Result<Option<String>>;
}

/// Asks for frequencies in batches, and for none twice. A failure counts as no passage until [`Self::finish`].
pub(super) struct Frequencies<'a> {
    pub source: &'a dyn Statistics,
    known: RefCell<FxHashMap<Vec<u16>, usize>>,
    failure: RefCell<Option<Error>>,
}

impl<'a> Frequencies<'a> {
    pub fn new(source: &'a dyn Statistics) -> Self {
        let known = FxHashMap::with_capacity_and_hasher(64, Default::default()).into();
        Self { source, known, failure: RefCell::default() }
    }

    pub fn load(&self, mut terms: Vec<&[u16]>) {
        let mut known = self.known.borrow_mut();
        terms.retain(|term| !known.contains_key(*term));
        let found = if terms.is_empty() { Vec::new() } else { self.or_record(self.source.frequencies(&terms)) };
        known.extend(terms.into_iter().map(<[u16]>::to_vec).zip(found));
    }

    pub fn of(&self, term: &[u16]) -> usize {
        let known = || self.known.borrow().get(term).copied();
        known().unwrap_or_else(|| {
            self.load(vec![term]);
            known().unwrap_or(0)
        })
    }

    pub fn has_phrase(&self, phrase: Cells) -> bool {
        pair_terms(phrase).all(|pair| self.of(pair) > 0)
            && (phrase.unit_count() == 2 || self.or_record(self.source.has_phrase(phrase)))
    }

    pub fn or_record<T: Default>(&self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            self.failure.borrow_mut().get_or_insert(error);
            T::default()
        })
    }

    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// The terms of the pairs in `cells`.
pub(crate) fn pair_terms(cells: Cells<'_>) -> impl Iterator<Item = &[u16]> {
    terms::pairs(cells).map(move |(left, right)| &cells.codes[terms::pair_key(cells, left, right)])
}
