//! Reciprocal-rank fusion of the legs' candidates.

use rustc_hash::FxHashMap;

use super::Candidate;
use crate::Mode;
use crate::index::RowId;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leg {
    Terms,
    Vector,
    Name,
    Time,
}

/// The constant of Cormack, Clarke and Büttcher (2009), for the `rrf` mode.
const PLAIN_K: f32 = 60.0;
/// With a smaller constant and a lighter vector leg, a weak list cannot drag a strong one down.
const WEIGHTED_K: f32 = 10.0;
const VECTOR_WEIGHT: f32 = 0.6;

/// The best of the legs' rows, with a fused score from 0 to 1. What a name or a time proposes is always kept.
pub(super) fn fuse(legs: &[(Leg, Vec<RowId>)], mode: Mode, depth: usize) -> Vec<Candidate> {
    let (k, vector_weight) = if mode == Mode::Rrf { (PLAIN_K, 1.0) } else { (WEIGHTED_K, VECTOR_WEIGHT) };
    let proposed: usize = legs.iter().map(|(_, rows)| rows.len()).sum();
    let mut places = FxHashMap::with_capacity_and_hasher(proposed, Default::default());
    let mut candidates: Vec<Candidate> = Vec::with_capacity(proposed);
    for &(leg, ref rows) in legs {
        for (rank, &row) in (1..).zip(rows) {
            let place = *places.entry(row).or_insert_with(|| {
                candidates.push(Candidate { row, ..Candidate::default() });
                candidates.len() - 1
            });
            candidates[place].ranks[leg as usize] = Some(rank);
        }
    }
    for candidate in &mut candidates {
        let term = |leg: Leg| candidate.ranks[leg as usize].map(|rank| (k + 1.0) / (k + rank as f32));
        let lexical = [Leg::Terms, Leg::Name, Leg::Time].into_iter().filter_map(term).fold(0.0, f32::max);
        // Vectors are blind to dates, so their silence does not count against what a time proposes.
        let vector = term(Leg::Vector).unwrap_or(0.0).max(term(Leg::Time).unwrap_or(0.0));
        candidate.score = (lexical + vector_weight * vector) / (1.0 + vector_weight);
    }
    let is_assured =
        |candidate: &Candidate| [Leg::Name, Leg::Time].iter().any(|&leg| candidate.ranks[leg as usize].is_some());
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut others = 0..depth + depth / 4;
    candidates.retain(|candidate| is_assured(candidate) || others.next().is_some());
    candidates
}
