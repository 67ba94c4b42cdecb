//! Rows to sorted terms, on every core. A term is spelt and stemmed once, however often it occurs.

use std::cmp::Ordering;
use std::io;
use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Posting;
use crate::analysis::terms;
use crate::index::Row;
use crate::index::row::unpack_cells;

/// The units that a thread inverts at a time. Fewer are not worth a thread, and more would take too much memory.
const CHUNK_UNITS: RangeInclusive<usize> = 200_000..=4_000_000;

/// Terms in order, each with a list of rows in which a row stands once for every occurrence.
pub(super) struct Inverted {
    /// One term may have several.
    entries: Vec<Entry>,
    chunks: Vec<Chunk>,
}

/// What one thread made of some rows: the spellings and the lists of its terms, each with where they start.
struct Chunk {
    spellings: Vec<u8>,
    spelling_starts: Vec<usize>,
    lists: Vec<u32>,
    list_starts: Vec<usize>,
}

/// A term of a chunk.
struct Entry {
    /// Its first bytes, which settle most comparisons without a look at the rest.
    prefix: u64,
    chunk: u32,
    number: u32,
}

impl Chunk {
    fn new(terms: impl Iterator<Item = impl AsRef<[u8]>>, list_starts: Vec<usize>, lists: Vec<u32>) -> Self {
        let (mut spellings, mut spelling_starts) = (Vec::new(), Vec::with_capacity(list_starts.len()));
        spelling_starts.push(0);
        for term in terms {
            spellings.extend_from_slice(term.as_ref());
            spelling_starts.push(spellings.len());
        }
        Self { spellings, spelling_starts, lists, list_starts }
    }

    fn len(&self) -> usize {
        self.spelling_starts.len() - 1
    }

    fn term(&self, number: usize) -> &[u8] {
        &self.spellings[self.spelling_starts[number]..self.spelling_starts[number + 1]]
    }
}

impl Entry {
    fn term<'a>(&self, chunks: &'a [Chunk]) -> &'a [u8] {
        chunks[self.chunk as usize].term(self.number as usize)
    }

    fn list<'a>(&self, chunks: &'a [Chunk]) -> &'a [u32] {
        let (chunk, number) = (&chunks[self.chunk as usize], self.number as usize);
        &chunk.lists[chunk.list_starts[number]..chunk.list_starts[number + 1]]
    }

    fn by_term(&self, other: &Self, chunks: &[Chunk]) -> Ordering {
        self.prefix.cmp(&other.prefix).then_with(|| self.term(chunks).cmp(other.term(chunks)))
    }
}

impl Inverted {
    fn new(chunks: Vec<Chunk>) -> Self {
        let mut entries = Vec::with_capacity(chunks.iter().map(Chunk::len).sum());
        for (index, chunk) in (0..).zip(&chunks) {
            entries.extend((0..chunk.len()).map(|number| {
                let prefix = std::array::from_fn(|at| chunk.term(number).get(at).copied().unwrap_or(0));
                Entry { prefix: u64::from_be_bytes(prefix), chunk: index, number: number as u32 }
            }));
        }
        entries.par_sort_unstable_by(|a, b| a.by_term(b, &chunks).then(a.chunk.cmp(&b.chunk)));
        Self { entries, chunks }
    }

    pub fn try_for_each(&self, mut visit: impl FnMut(&[u8], &[Posting]) -> io::Result<()>) -> io::Result<()> {
        let (chunks, mut rows, mut postings) = (&self.chunks, Vec::new(), Vec::new());
        self.entries.chunk_by(|a, b| a.by_term(b, chunks).is_eq()).try_for_each(|same_term| {
            rows.clear();
            same_term.iter().for_each(|entry| rows.extend_from_slice(entry.list(chunks)));
            // Two spellings with one stem give lists that interleave.
            if same_term.windows(2).any(|pair| pair[0].chunk == pair[1].chunk) {
                rows.sort();
            }
            postings.clear();
            postings.extend(
                rows.chunk_by(|a, b| a == b).map(|same| Posting { row: same[0], frequency: same.len() as u32 }),
            );
            visit(same_term[0].term(chunks), &postings)
        })
    }
}

pub(super) fn terms(rows: &[Row]) -> Inverted {
    let units = |row: &Row| unpack_cells(&row.cells).unit_count();
    let total: usize = rows.iter().map(units).sum();
    let threads = rayon::current_num_threads();
    let count = total.div_ceil(*CHUNK_UNITS.end()).next_multiple_of(threads).min(total / CHUNK_UNITS.start()).max(1);
    let (mut ranges, mut start, mut so_far) = (Vec::new(), 0, 0);
    for (index, row) in rows.iter().enumerate() {
        so_far += units(row);
        if so_far * count > total * (ranges.len() + 1) || index + 1 == rows.len() {
            ranges.push(std::mem::replace(&mut start, index + 1)..index + 1);
        }
    }
    let chunk = |range: Range<usize>| {
        let (spellings, starts, lists) = invert(&rows[range.clone()], range.start as u32);
        Chunk::new(spellings.into_iter().map(terms::spell), starts, lists)
    };
    Inverted::new(ranges.into_par_iter().with_max_len(1).map(chunk).collect())
}

/// Numbers the terms as they come, then sorts the occurrences by counting.
fn invert<'a>(rows: &'a [Row], first_row: u32) -> (Vec<&'a [u16]>, Vec<usize>, Vec<u32>) {
    // Most terms fit an integer, which spares a pointer chase in every look-up.
    let mut short: FxHashMap<u64, u32> = FxHashMap::default();
    let mut long: FxHashMap<&[u16], u32> = FxHashMap::default();
    // A unit starts at most three terms, but for the parts of numbers.
    let mut occurrences = Vec::with_capacity(rows.iter().map(|row| 3 * unpack_cells(&row.cells).unit_count()).sum());
    let (mut spellings, mut row_ends) = (Vec::new(), Vec::with_capacity(rows.len()));
    for row in rows {
        terms::for_each(unpack_cells(&row.cells), |codes| {
            let number_it = || {
                spellings.push(codes);
                spellings.len() as u32 - 1
            };
            occurrences.push(match codes.len() {
                ..=4 => *short
                    .entry(codes.iter().fold(0, |packed, &code| packed << 16 | u64::from(code)))
                    .or_insert_with(number_it),
                _ => *long.entry(codes).or_insert_with(number_it),
            });
        });
        row_ends.push(occurrences.len());
    }
    let mut starts = vec![0; spellings.len() + 1];
    occurrences.iter().for_each(|&term| starts[term as usize] += 1);
    (1..starts.len()).for_each(|term| starts[term] += starts[term - 1]);
    // `starts` now holds each list's end. Filling the lists backwards moves it down to the list's start.
    let mut lists = vec![0; occurrences.len()];
    for row in (0..rows.len()).rev() {
        for &term in &occurrences[row.checked_sub(1).map_or(0, |before| row_ends[before])..row_ends[row]] {
            starts[term as usize] -= 1;
            lists[starts[term as usize]] = first_row + row as u32;
        }
    }
    (spellings, starts, lists)
}

pub(super) fn keys(rows: &[Row]) -> Inverted {
    let mut pairs: Vec<(&[u8], u32)> =
        rows.iter().zip(0..).flat_map(|(row, at)| row.keys().map(move |key| (key, at))).collect();
    pairs.sort_unstable();
    let by_key = || pairs.chunk_by(|a, b| a.0 == b.0);
    let mut starts = vec![0];
    by_key().for_each(|same_key| starts.push(starts[starts.len() - 1] + same_key.len()));
    let lists = pairs.iter().map(|&(_, row)| row).collect();
    Inverted::new(vec![Chunk::new(by_key().map(|same_key| same_key[0].0), starts, lists)])
}
