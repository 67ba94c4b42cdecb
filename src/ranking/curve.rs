//! Maps relevance to a score from 0 to 1. The curve rises strictly, so it changes no order.

use super::{Candidate, Stage, Unseen};
use crate::tuning::scale::FLOOR;

pub(super) struct Curve {
    /// The relevance that scores 0.5.
    pub midpoint: f32,
    /// With vectors, even an unrelated passage has a place in the order.
    pub keeps_unmatched: bool,
}

impl Curve {
    fn score(&self, relevance: f32) -> f32 {
        let ratio = relevance / self.midpoint;
        if ratio <= 0.0 {
            FLOOR / (1.0 - ratio)
        } else {
            FLOOR + (1.0 - FLOOR) * ratio * ratio / (ratio * ratio + 1.0 / (1.0 - 2.0 * FLOOR))
        }
    }
}

impl Stage for Curve {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let stays = candidate.score > 0.0 || self.keeps_unmatched;
        candidate.score = self.score(candidate.score);
        stays
    }

    fn bound(&self, unseen: &mut Unseen) {
        unseen.change(|_, relevance| self.score(relevance));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_rises_from_0_to_1_through_the_midpoint() {
        let curve = Curve { midpoint: 0.4, keeps_unmatched: true };
        let scores = [-5.0, -0.1, 0.0, 0.1, 0.4, 1.0, 9.0].map(|relevance| curve.score(relevance));
        assert!(scores.is_sorted_by(|a, b| a < b) && scores[0] > 0.0 && scores[6] < 1.0);
        assert!((scores[4] - 0.5).abs() < 1e-6);
    }
}
