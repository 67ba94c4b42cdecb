//! The counts of a segment's commonest terms, kept decoded as half a byte for each row.
//!
//! A common character is in a third of all passages. In this form its points are added many rows at a time, and
//! one row's count is found without a search.

use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::postings::{Detail, List, Postings};
use crate::simd::Nibbles;

/// A term is kept if at least one row in this many has it.
const LEAST_DENSITY: usize = 48;
/// Bounds the cache to 384 bytes a row. Terms that come later are read from their postings.
const MOST_TERMS: usize = 768;
/// In a smaller segment every list is short.
const LEAST_ROWS: usize = 4096;

#[derive(Default)]
pub(super) struct DenseTerms(RwLock<FxHashMap<usize, Arc<Nibbles>>>);

impl DenseTerms {
    /// `None` if the term is not one to keep.
    pub fn get(&self, postings: &Postings, list: &List, rows: usize) -> Option<Arc<Nibbles>> {
        if rows < LEAST_ROWS || list.len() * LEAST_DENSITY < rows {
            return None;
        }
        let cached = self.0.read();
        if let Some(counts) = cached.get(&list.address()) {
            return Some(Arc::clone(counts));
        }
        // The last places are for the very commonest terms, which gain the most.
        let room = if list.len() * LEAST_DENSITY / 4 < rows { MOST_TERMS * 3 / 4 } else { MOST_TERMS };
        (cached.len() < room).then_some(())?;
        drop(cached);
        let mut counts = Nibbles::new(rows);
        postings.blocks(list, None, Detail::Frequencies, |rows, frequencies| {
            rows.iter().zip(frequencies).for_each(|(&row, &frequency)| counts.set(row, frequency));
            true
        });
        Some(Arc::clone(self.0.write().entry(list.address()).or_insert(counts.into())))
    }
}
