//! A frozen HNSW graph: its bottom layer as flat arrays, and a random sample of its nodes as entry points.
//!
//! Descending through layers finds one good start. Scanning a sample finds one in every cluster near the query.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Matrix, Quantized, Ranked};
use crate::simd;

/// A search scans this many entry points for each candidate that it keeps.
const ENTRIES_PER_CANDIDATE: usize = 16;

#[derive(Default)]
pub(crate) struct GraphBuf {
    entries: Vec<u32>,
    offsets: Vec<u32>,
    links: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Graph<'a> {
    pub entries: &'a [u32],
    /// Row `n` links to `links[offsets[n]..offsets[n + 1]]`.
    pub offsets: &'a [u32],
    pub links: &'a [u32],
}

impl GraphBuf {
    pub(super) fn new(entries: Vec<u32>, lists: &[Vec<u32>]) -> Self {
        let ends = lists.iter().scan(0, |end, list| {
            *end += list.len() as u32;
            Some(*end)
        });
        Self { entries, offsets: std::iter::once(0).chain(ends).collect(), links: lists.concat() }
    }

    pub fn view(&self) -> Graph<'_> {
        Graph { entries: &self.entries, offsets: &self.offsets, links: &self.links }
    }
}

impl Graph<'_> {
    fn neighbours(&self, row: u32) -> &[u32] {
        &self.links[self.offsets[row as usize] as usize..self.offsets[row as usize + 1] as usize]
    }

    /// About the `beam` nearest rows that `admits` passes, with their cosines, in no order.
    ///
    /// Gives up after `most_comparisons` comparisons, which happens when the admitted rows all lie far from the query.
    pub fn search(
        &self,
        matrix: Matrix,
        query: &Quantized,
        beam: usize,
        most_comparisons: usize,
        admits: impl Fn(u32) -> bool,
    ) -> Option<Vec<(f32, u32)>> {
        let mut seen = vec![0u64; matrix.scales.len().div_ceil(64)];
        let mut is_new = |row: u32| {
            let (word, bit) = (&mut seen[row as usize / 64], 1 << (row % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        let entries = &self.entries[..self.entries.len().min(beam * ENTRIES_PER_CANDIDATE)];
        let mut starts: Vec<Ranked> =
            matrix.scan(query, entries).map(|(cosine, row)| Ranked::new(cosine, row)).collect();
        if starts.len() > beam {
            starts.select_nth_unstable_by_key(beam, |&start| Reverse(start));
        }
        let mut fresh: Vec<u32> =
            starts.iter().take(beam).map(|start| start.row()).filter(|&row| is_new(row)).collect();
        let mut open = BinaryHeap::with_capacity(4 * beam);
        let mut best: BinaryHeap<Reverse<Ranked>> = BinaryHeap::with_capacity(beam + 1);
        let is_close = |best: &BinaryHeap<Reverse<Ranked>>, scored: Ranked| {
            best.len() < beam || best.peek().is_some_and(|worst| scored >= worst.0)
        };
        let mut compared = 0;
        loop {
            compared += fresh.len();
            for row in fresh.drain(..) {
                let scored = Ranked::new(matrix.cosine(query, row), row);
                if is_close(&best, scored) {
                    simd::prefetch(&self.offsets[row as usize..=row as usize]);
                    open.push(scored);
                    if admits(row) {
                        best.push(Reverse(scored));
                        if best.len() > beam {
                            best.pop();
                        }
                    }
                }
            }
            let Some(next) = open.pop().filter(|&next| is_close(&best, next)) else {
                let is_starved = best.len() < beam;
                return (!is_starved)
                    .then(|| best.into_iter().map(|Reverse(found)| (found.score(), found.row())).collect());
            };
            if compared > most_comparisons {
                return None;
            }
            fresh.extend(self.neighbours(next.row()).iter().copied().filter(|&row| is_new(row)));
            fresh.iter().for_each(|&row| matrix.prefetch(row));
            open.peek().inspect(|later| simd::prefetch(self.neighbours(later.row())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{build_graph, unit};
    use super::*;

    #[test]
    fn the_graph_finds_what_an_exact_scan_finds() {
        let mut random = fastrand::Rng::with_seed(4);
        let centres: Vec<Vec<f32>> = (0..30).map(|_| (0..64).map(|_| random.f32() - 0.5).collect()).collect();
        let mut near = |centre: usize| {
            Quantized::new(&unit(
                &centres[centre % 30].iter().map(|value| value + 0.6 * (random.f32() - 0.5)).collect::<Vec<_>>(),
            ))
        };
        let mut vectors: Vec<Quantized> = (0..4000).map(&mut near).collect();
        vectors.extend(vec![vectors[0].clone(); 200]);
        let bytes: Vec<i8> = vectors.iter().flat_map(|vector| vector.bytes.clone()).collect();
        let scales: Vec<f32> = vectors.iter().map(|vector| vector.scale).collect();
        let matrix = Matrix::new(&bytes, &scales);
        let graph = build_graph(matrix, &()).unwrap();

        let everything = graph.view().search(matrix, &vectors[1], vectors.len(), usize::MAX, |_| true);
        let everything = everything.unwrap();
        assert_eq!(everything.len(), vectors.len(), "every row is reachable");
        assert!(everything.iter().all(|&(cosine, row)| cosine == matrix.cosine(&vectors[1], row)));
        for one_in in [1, 3] {
            let admitted: Vec<u32> = (0..vectors.len() as u32).step_by(one_in).collect();
            let mut agreed = 0;
            for query in (0..100).map(&mut near) {
                let top = |scored: Vec<(f32, u32)>| {
                    let mut cosines: Vec<f32> = scored.into_iter().map(|(cosine, _)| cosine).collect();
                    cosines.sort_by(|a, b| b.total_cmp(a));
                    cosines[..10].to_vec()
                };
                let found =
                    graph.view().search(matrix, &query, 64, usize::MAX, |row| row % one_in as u32 == 0).unwrap();
                let tenth_best = top(matrix.scan(&query, &admitted).collect())[9];
                agreed += top(found).iter().filter(|&&cosine| cosine >= tenth_best).count();
            }
            assert!(agreed >= 980, "recall {agreed} of 1000 with one row in {one_in} admitted");
        }
    }
}
