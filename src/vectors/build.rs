//! Builds a graph with hnsw_rs and freezes it into flat arrays.

use hnsw_rs::prelude::{Distance, Hnsw};
use rayon::prelude::*;

use super::{GraphBuf, Matrix};
use crate::{Observer, Result, Stage, parallel};

/// HNSW's M. The bottom layer has up to twice as many links.
const LINKS: usize = 24;
const BUILD_BEAM: usize = 200;
/// One row in this many is an entry point. Short queries lie far from every passage, and need many starts.
const ENTRY_SPACING: usize = 20;
const STEP: usize = 2048;
const REGIONS: usize = 256;

/// Points are row numbers, so that hnsw_rs keeps no copy of the vectors.
struct ByRow<'a>(Matrix<'a>);

impl Distance<u32> for ByRow<'_> {
    fn eval(&self, a: &[u32], b: &[u32]) -> f32 {
        // hnsw_rs panics on a negative distance, which rounding can give.
        (1.0 - self.0.cosine_between(a[0], b[0])).max(0.0)
    }
}

pub(crate) fn build_graph(matrix: Matrix, observer: &dyn Observer) -> Result<GraphBuf> {
    let mut links = vec![Vec::new(); matrix.scales.len()];
    let mut rows = distinct_rows(matrix, &mut links);
    // Documents arrive topic by topic, and a graph grown in that order links its topics badly.
    fastrand::Rng::with_seed(0).shuffle(&mut rows);
    let entries = rows[..rows.len().div_ceil(ENTRY_SPACING)].to_vec();
    parallel::run(|| group_by_region(matrix, &mut rows));
    let hnsw = Hnsw::new(LINKS, rows.len(), 16, BUILD_BEAM, ByRow(matrix));
    let insert = |&row: &u32| hnsw.insert_slice((&[row], row as usize));
    let (seed, rest) = rows.split_at(rows.len().min(64));
    seed.iter().for_each(insert);
    for (index, step) in rest.chunks(STEP).enumerate() {
        observer.step(Stage::Merge, index * STEP, rows.len())?;
        parallel::run(|| step.par_iter().for_each(insert));
    }
    observer.step(Stage::Merge, rows.len(), rows.len())?;

    for point in (0..16).flat_map(|layer| hnsw.get_point_indexation().get_layer_iterator(layer)) {
        let row = point.get_origin_id();
        let bottom = point.get_neighborhood_id().into_iter().next().unwrap_or_default();
        links[row].extend(bottom.iter().map(|neighbour| neighbour.d_id as u32));
    }
    link_back(&rows, &mut links);
    connect(&rows, &mut links);
    Ok(GraphBuf::new(entries, &links))
}

/// One row for each distinct vector. Copies would fill each other's link lists, so they hang in a chain behind it.
fn distinct_rows(matrix: Matrix, links: &mut [Vec<u32>]) -> Vec<u32> {
    let mut latest_copy = rustc_hash::FxHashMap::default();
    let is_first = |&row: &u32| {
        latest_copy.insert(matrix.bytes(row), row).inspect(|&copy| links[copy as usize].push(row)).is_none()
    };
    (0..matrix.scales.len() as u32).filter(|&row| matrix.has(row)).filter(is_first).collect()
}

/// Puts neighbours side by side, so that an insertion finds in the cache what the one before it read.
///
/// Only within waves that each add an eighth to the graph, so that it still grows evenly.
fn group_by_region(matrix: Matrix, rows: &mut [u32]) {
    let centres: Vec<u32> = rows.iter().copied().take(REGIONS).collect();
    let region = |&row: &u32| {
        let cosines = centres.iter().map(|&centre| (matrix.cosine_between(row, centre), centre));
        cosines.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, centre)| centre)
    };
    let mut start = STEP;
    while start < rows.len() {
        let end = rows.len().min(start + start / 8);
        rows[start..end].par_sort_by_cached_key(region);
        start = end;
    }
}

/// Makes each row's nearest links mutual, which raises recall at no cost in search time.
fn link_back(rows: &[u32], links: &mut [Vec<u32>]) {
    let nearest = |&row: &u32| links[row as usize].iter().take(LINKS / 2).map(move |&neighbour| (neighbour, row));
    for (from, to) in rows.iter().flat_map(nearest).collect::<Vec<_>>() {
        if !links[from as usize].contains(&to) {
            links[from as usize].push(to);
        }
    }
}

/// hnsw_rs drops the farthest link of a full list, which can leave an outlier with no way in. This gives it one.
fn connect(rows: &[u32], links: &mut [Vec<u32>]) {
    let mut is_reached = vec![false; links.len()];
    let reach_from = |start: u32, links: &[Vec<u32>], is_reached: &mut [bool]| {
        let mut open = vec![start];
        while let Some(row) = open.pop() {
            if !std::mem::replace(&mut is_reached[row as usize], true) {
                open.extend(&links[row as usize]);
            }
        }
    };
    rows.first().inspect(|&&first| reach_from(first, links, &mut is_reached));
    for &row in rows {
        if !is_reached[row as usize] {
            let nearest_reached = links[row as usize].iter().find(|&&neighbour| is_reached[neighbour as usize]);
            let host = *nearest_reached.unwrap_or(&rows[0]);
            links[host as usize].push(row);
            reach_from(row, links, &mut is_reached);
        }
    }
}
