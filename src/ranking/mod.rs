//! From an understood query to ranked passages.
//!
//! Each leg proposes candidates: terms, vectors, names and time. Weighted reciprocal-rank fusion merges them, and
//! the best are rescored on one absolute scale.

mod fusion;
mod highlight;
mod matcher;
mod naming;
mod scorer;
mod tally;
mod timing;

use self::fusion::Leg;
pub(crate) use self::highlight::Marks;
pub(crate) use self::naming::Finding;
use self::naming::Naming;
use self::scorer::Scorer;
use self::tally::Tally;
use self::timing::Timing;
use crate::index::RowId;
use crate::names::Judgement;
use crate::query::{Context, Query};
use crate::time::Interval;
use crate::vectors::Quantized;
use crate::{Mechanism, Mode, Result};

/// The relevance that scores 0.5: by words alone, by vectors alone, and what vectors add to words in `hybrid`.
const LEXICAL_MIDPOINT: f32 = 0.36;
const SEMANTIC_MIDPOINT: f32 = 0.45;
const ANSWER_SIMILARITY: f32 = 0.3;
/// The graph search's beam. In `hybrid` the words propose most hits, and those get their exact cosines anyway.
const BEAM: usize = 480;
const HYBRID_BEAM: usize = 48;
/// The model's own background counts as this many sampled passages, since a small index is no fair sample.
const PRIOR: f32 = 20.0;
/// How many of the best passages borrow from their neighbours, and the share that they get.
const SUPPORTED: usize = 16;
const SUPPORT_WEIGHT: f32 = 0.36;

/// A passage with the evidence for it.
#[derive(Clone, Default)]
pub(crate) struct Candidate {
    pub row: RowId,
    pub score: f32,
    /// Its rank in each [`Leg`], from 1.
    ranks: [Option<u32>; 4],
    pub lexical: f32,
    pub cosine: Option<f32>,
    pub semantic: Option<f32>,
    /// One for each of the query's names.
    pub judgements: Vec<Judgement>,
    /// How surely it lies in the query's time range, from 0 to 1.
    pub timeliness: f32,
}

impl Candidate {
    /// The same evidence, for another row or score.
    pub fn shown_as(&self, row: RowId, score: f32, judgements: Vec<Judgement>) -> Self {
        Self { row, score, judgements, ..*self }
    }

    /// Its ranks by terms, by vector and by name.
    pub fn ranks(&self) -> [Option<usize>; 3] {
        [Leg::Terms, Leg::Vector, Leg::Name].map(|leg| self.ranks[leg as usize].map(|rank| rank as usize))
    }
}

pub(crate) struct Ranking {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// One for each of the query's names; `None` where it turned out to be no name.
    pub findings: Vec<Option<Finding>>,
    /// Whether a deeper search would find nothing more.
    pub is_exhaustive: bool,
}

/// The query's vector, and the cosine that it has with unrelated text.
pub(crate) struct Probe {
    pub vector: Quantized,
    pub background: f32,
}

pub(crate) struct Ranker<'a> {
    query: &'a Query,
    context: Context<'a>,
    mode: Mode,
    probe: Option<&'a Probe>,
    scorer: Scorer<'a>,
    /// Whether a row's fact holds at some moment of a range.
    holds_during: &'a dyn Fn(RowId, Interval) -> bool,
}

impl<'a> Ranker<'a> {
    pub fn new(
        query: &'a Query,
        context: Context<'a>,
        mode: Mode,
        probe: Option<&'a Probe>,
        holds_during: &'a dyn Fn(RowId, Interval) -> bool,
    ) -> Self {
        let scorer = Scorer::new(query, context.reader, context.request.uses(Mechanism::Synonyms));
        Self { query, context, mode, probe, scorer, holds_during }
    }

    /// Ranks with `depth` candidates from the leading leg. `effort` multiplies the postings that may be read.
    pub fn rank(&mut self, depth: usize, effort: f32) -> Result<Ranking> {
        let (query, reader) = (self.query, self.context.reader);
        let (vector_depth, beam) = if self.mode == Mode::Hybrid { (depth / 2, HYBRID_BEAM) } else { (depth, BEAM) };
        let by_vector = self
            .probe
            .map(|probe| reader.nearest(&probe.vector, vector_depth, effort.is_finite().then_some(beam)))
            .transpose()?
            .unwrap_or_default();
        let mut is_exhaustive = by_vector.len() < vector_depth;
        let mut legs = vec![(Leg::Vector, rows(by_vector))];
        let (mut naming, timing) = (Naming::new(query, reader), Timing::new(query, reader, self.holds_during));
        if self.mode != Mode::Semantic {
            let mut tally = Tally::new(query, reader, &self.scorer, effort);
            let by_terms = rows(tally.best(reader.allowed(), depth, &mut self.scorer));
            let by_name = if self.mode == Mode::Rrf { Vec::new() } else { naming.candidates(&tally, depth) };
            let by_time = timing.candidates(&mut tally, &mut self.scorer, depth);
            is_exhaustive &= by_terms.len() < depth && by_time.len() < depth;
            legs.extend([(Leg::Terms, by_terms), (Leg::Time, by_time), (Leg::Name, by_name)]);
        }
        legs.iter().flat_map(|(_, rows)| rows).for_each(|&row| reader.prefetch(row, self.probe.is_some()));
        if self.mode == Mode::Rrf {
            // The ablation fuses the true lexical order, not the first pass's.
            for (_, found) in legs.iter_mut().filter(|(leg, _)| *leg == Leg::Terms) {
                *found = rows(reader.best(found.iter().map(|&row| (self.scorer.score(row), row)).collect(), depth));
            }
        }
        let mut candidates = fusion::fuse(&legs, self.mode, depth);
        self.add_similarity(&mut candidates);
        if self.mode != Mode::Semantic {
            candidates.iter_mut().for_each(|candidate| candidate.lexical = self.scorer.score(candidate.row));
        }

        let mut findings = Vec::new();
        match self.mode {
            Mode::Semantic => candidates.iter_mut().for_each(|candidate| {
                candidate.score = calibrate(candidate.semantic.unwrap_or(0.0), SEMANTIC_MIDPOINT)
            }),
            Mode::Rrf => timing.apply(&mut candidates, |candidate| candidate.lexical),
            Mode::Lexical | Mode::Hybrid => {
                self.rescore(&mut candidates);
                findings = naming.weigh(&mut candidates);
                let midpoint = LEXICAL_MIDPOINT + self.semantic_weight() * ANSWER_SIMILARITY;
                timing.apply(&mut candidates, |candidate| candidate.score);
                candidates.retain(|candidate| candidate.score > 0.0 || self.mode == Mode::Hybrid);
                candidates.iter_mut().for_each(|candidate| candidate.score = calibrate(candidate.score, midpoint));
                naming::demote_siblings(&mut candidates, &findings);
            }
        }
        candidates.sort_unstable_by(|a, b| reader.order((a.score, a.row), (b.score, b.row)));
        Ok(Ranking { candidates, findings, is_exhaustive })
    }

    /// Cosines sit in a different band for every model, so they are measured from the query's typical one.
    fn add_similarity(&self, candidates: &mut [Candidate]) {
        let (Some(probe), reader) = (self.probe, self.context.reader) else { return };
        let sample = reader.sample_cosines(&probe.vector);
        let typical = (sample.iter().sum::<f32>() + PRIOR * probe.background) / (sample.len() as f32 + PRIOR);
        for candidate in candidates {
            candidate.cosine = reader.cosine(&probe.vector, candidate.row);
            candidate.semantic = candidate.cosine.map(|cosine| (cosine - typical) / (1.0 - typical).max(0.01));
        }
    }

    fn semantic_weight(&self) -> f32 {
        if self.probe.is_some() { self.context.weights.semantic } else { 0.0 }
    }

    fn rescore(&mut self, candidates: &mut [Candidate]) {
        candidates.sort_unstable_by(|a, b| self.context.reader.order((a.lexical, a.row), (b.lexical, b.row)));
        for candidate in candidates.iter_mut().take(SUPPORTED).filter(|candidate| candidate.lexical > 0.0) {
            candidate.lexical += SUPPORT_WEIGHT * self.scorer.support(candidate.row);
        }
        // A passage that still waits for its vector gets what its lexical peers have, so that it neither gains nor loses.
        let peers = candidates.iter().filter_map(|candidate| {
            candidate.semantic.filter(|_| candidate.lexical > 0.0).map(|semantic| (semantic, candidate.lexical))
        });
        let (semantic_sum, lexical_sum) =
            peers.take(10).fold((0.0, 0.0), |sums, peer| (sums.0 + peer.0, sums.1 + peer.1));
        let ratio = if lexical_sum > 0.0 { semantic_sum / lexical_sum } else { 1.0 };
        let weight = self.semantic_weight();
        for candidate in candidates.iter_mut() {
            candidate.score = candidate.lexical + weight * candidate.semantic.unwrap_or(ratio * candidate.lexical);
        }
    }

    /// The passage of a document that matches best.
    pub fn best_passage(&mut self, rows: std::ops::Range<RowId>) -> RowId {
        let first = rows.start;
        let scored = rows.map(|row| (self.scorer.score(row), row)).collect();
        self.context.reader.best(scored, 1).first().map_or(first, |&(_, row)| row)
    }

    pub fn marks(&self, row: RowId) -> Marks {
        highlight::mark(self.query, &self.scorer.matcher, self.context.reader.snapshot, row)
    }
}

fn rows(scored: Vec<(f32, RowId)>) -> Vec<RowId> {
    scored.into_iter().map(|(_, row)| row).collect()
}

/// Maps relevance to 0..1, with `midpoint` at 0.5. It rises strictly, so it changes no order.
fn calibrate(relevance: f32, midpoint: f32) -> f32 {
    const FLOOR: f32 = 0.01;
    let ratio = relevance / midpoint;
    if ratio <= 0.0 {
        FLOOR / (1.0 - ratio)
    } else {
        FLOOR + (1.0 - FLOOR) * ratio * ratio / (ratio * ratio + 1.0 / (1.0 - 2.0 * FLOOR))
    }
}
