//! Wrong homophones and slips of the finger, read as the collection's word. What the collection has is never changed.

mod homophones;
mod slips;

use std::ops::Range;

use super::Lexicon;
use super::statistics::Frequencies;
use crate::analysis::{Cells, Kind};

/// Bounds the work on a long text of words that the collection lacks.
const MOST_ATTEMPTS: usize = 64;
const MOST_SLIPS: usize = 3;

pub(super) struct Speller<'a> {
    pub cells: Cells<'a>,
    /// For each cell, whether it is plain content, and not quoted, listed or a time.
    pub is_free: &'a [bool],
    pub lexicon: &'a Lexicon,
    pub frequencies: &'a Frequencies<'a>,
}

impl Speller<'_> {
    /// The cells to replace, in order, each with its reading.
    pub fn corrections(&self) -> Vec<(Range<usize>, String)> {
        let (cells, mut found) = (self.cells, Vec::<(Range<usize>, String)>::new());
        let (mut attempts, mut slips) = (0..MOST_ATTEMPTS, 0..MOST_SLIPS);
        for word in cells.words().filter(|word| self.is_free[word.start]) {
            if found.last().is_some_and(|(last, _)| word.start < last.end) {
                continue;
            }
            if cells.is(word.start, Kind::Han) {
                let mut suspects = self.spans_from(word.start).filter(|span| self.is_suspect(span)).zip(&mut attempts);
                found.extend(suspects.find_map(|(span, _)| Some((span.clone(), self.homophone(span)?))));
            } else if self.may_be_slip(&word) && slips.next().is_some() {
                found.extend(self.slip(&word).map(|reading| (word, reading)));
            }
        }
        found
    }
}
