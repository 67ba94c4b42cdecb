//! Rows to sorted terms, on every core. A term is spelt and stemmed once, however often it occurs.

use std::io;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::terms;
use crate::index::Row;
use crate::index::row::unpack_cells;

/// Fewer rows are not worth a thread.
const LEAST_CHUNK: usize = 2000;

/// Terms in order, each with a list of rows in which a row stands once for every occurrence.
pub(super) struct Inverted {
    /// The term, its chunk, and where its list is in that chunk's rows. One term may have several entries.
    entries: Vec<(Vec<u8>, usize, std::ops::Range<usize>)>,
    chunks: Vec<Vec<u32>>,
}

impl Inverted {
    pub fn try_for_each(&self, mut visit: impl FnMut(&[u8], &[u32]) -> io::Result<()>) -> io::Result<()> {
        let mut rows = Vec::new();
        self.entries.chunk_by(|a, b| a.0 == b.0).try_for_each(|same_term| {
            rows.clear();
            same_term.iter().for_each(|(_, chunk, list)| rows.extend_from_slice(&self.chunks[*chunk][list.clone()]));
            // Two spellings with one stem give lists that interleave.
            if same_term.windows(2).any(|pair| pair[0].1 == pair[1].1) {
                rows.sort();
            }
            visit(&same_term[0].0, &rows)
        })
    }
}

pub(super) fn terms(rows: &[Row]) -> Inverted {
    let size = rows.len().div_ceil(rayon::current_num_threads()).max(LEAST_CHUNK);
    let (entries, chunks): (Vec<Vec<_>>, _) = rows
        .par_chunks(size)
        .enumerate()
        .map(|(chunk, rows)| {
            let (spellings, starts, lists) = invert(rows, (chunk * size) as u32);
            let entry = |(codes, list): (&[u16], &[usize])| (terms::spell(codes).into_bytes(), chunk, list[0]..list[1]);
            (spellings.into_iter().zip(starts.windows(2)).map(entry).collect(), lists)
        })
        .unzip();
    let mut entries: Vec<_> = entries.into_iter().flatten().collect();
    entries.par_sort_unstable_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    Inverted { entries, chunks }
}

/// Numbers the terms as they come, then sorts the occurrences by counting.
fn invert<'a>(rows: &'a [Row], first_row: u32) -> (Vec<&'a [u16]>, Vec<usize>, Vec<u32>) {
    // Most terms fit an integer, which spares a pointer chase in every look-up.
    let mut short: FxHashMap<u64, u32> = FxHashMap::default();
    let mut long: FxHashMap<&[u16], u32> = FxHashMap::default();
    let (mut spellings, mut occurrences, mut row_ends) = (Vec::new(), Vec::new(), Vec::with_capacity(rows.len()));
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
    // Filling each list from its end leaves `starts` true to its name.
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
    let mut start = 0;
    let entries = pairs.chunk_by(|a, b| a.0 == b.0).map(|same_key| {
        start += same_key.len();
        (same_key[0].0.to_vec(), 0, start - same_key.len()..start)
    });
    Inverted { entries: entries.collect(), chunks: vec![pairs.iter().map(|&(_, row)| row).collect()] }
}
