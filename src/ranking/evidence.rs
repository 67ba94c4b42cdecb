//! The stages that turn words and vectors into one relevance.

use super::{Candidate, Stage, Unseen};
use crate::matching::{Scorer, Similarity, relevance};
use crate::tuning::reranker;
use crate::tuning::words::SUPPORT;

/// Adds a share of the query's weight that a passage lacks and its neighbours have.
///
/// Only candidates of the pool are given neighbours, so it raises no passage that is yet to be seen.
pub(super) struct Support<'a> {
    template: &'a Scorer,
    scorer: Option<Scorer>,
}

impl<'a> Support<'a> {
    pub fn new(template: &'a Scorer) -> Self {
        Self { template, scorer: None }
    }
}

impl Stage for Support<'_> {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        if candidate.neighbours.is_empty() {
            return true;
        }
        let scorer = self.scorer.get_or_insert_with(|| self.template.clone());
        let own = scorer.evidence_in(candidate.passage.cells).to_vec();
        let mut best = own.clone();
        for neighbour in &candidate.neighbours {
            best.iter_mut()
                .zip(scorer.evidence_in(neighbour.cells))
                .for_each(|(best, &evidence)| *best = best.max(evidence));
        }
        let gains =
            scorer.query.terms.iter().zip(best.iter().zip(own)).map(|(term, (best, own))| term.weight * (best - own));
        candidate.lexical += SUPPORT * gains.sum::<f32>();
        true
    }
}

pub(super) struct Relevance<'a>(pub Option<&'a Similarity>);

impl Stage for Relevance<'_> {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        candidate.score = relevance(candidate.lexical, candidate.cosine, self.0);
        true
    }
}

/// Mixes in a cross-encoder's verdict. A passage that it has not read counts as one that it turned down.
pub(super) struct Reranking {
    /// The relevance that scores 0.5.
    pub midpoint: f32,
}

impl Reranking {
    fn mixed(&self, relevance: f32, logit: f32) -> f32 {
        let verdict = 1.0 / (1.0 + ((reranker::EVEN_LOGIT - logit) / reranker::TEMPERATURE).exp());
        // An even verdict counts as the relevance that scores 0.5.
        (1.0 - reranker::SHARE) * relevance + reranker::SHARE * 2.0 * verdict * self.midpoint
    }
}

impl Stage for Reranking {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        candidate.score = self.mixed(candidate.score, candidate.logit.unwrap_or(f32::NEG_INFINITY));
        true
    }

    fn bound(&self, unseen: &mut Unseen) {
        unseen.change(|_, relevance| self.mixed(relevance, f32::NEG_INFINITY));
    }
}

pub(super) struct VectorOnly<'a>(pub Option<&'a Similarity>);

impl Stage for VectorOnly<'_> {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        candidate.score = self.0.zip(candidate.cosine).map_or(0.0, |(similarity, cosine)| similarity.of(cosine));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;
    use crate::vectors::Quantized;

    #[test]
    fn a_passage_borrows_only_what_it_lacks() {
        let scorer = scorer("冰箱 噪音");
        let lexical = |neighbour: &str| {
            let neighbours = vec![candidate(&scorer.query, neighbour).passage];
            let mut pool = [Candidate { neighbours, ..candidate(&scorer.query, "冰箱说明") }];
            scores(&mut Support::new(&scorer), &mut pool);
            pool[0].lexical
        };
        assert!(lexical("冰箱尺寸") == 0.0 && lexical("噪音很小") > 0.1);
    }

    #[test]
    fn a_cosine_counts_from_that_of_unrelated_text() {
        let similarity = Similarity::new(Quantized::new(&[1.0]), &[0.8; 20], None, 0.5);
        let mut pool =
            [0.8, 1.0].map(|cosine| Candidate { lexical: 0.25, cosine: Some(cosine), ..Candidate::default() });
        let rounded =
            |scores: Vec<Option<f32>>| scores.iter().map(|score| (score.unwrap() * 100.0).round()).collect::<Vec<_>>();
        assert_eq!(rounded(scores(&mut Relevance(Some(&similarity)), &mut pool)), [25.0, 75.0]);
        assert_eq!(rounded(scores(&mut VectorOnly(Some(&similarity)), &mut pool)), [0.0, 100.0]);
    }
}
