//! Plain reciprocal-rank fusion of words and vectors: the baseline that `rrf` mode offers.

use super::{Candidate, Ranks, Stage, Unseen};
use crate::tuning::scale::RRF_K;

#[derive(Default)]
pub(super) struct Fusion {
    /// The lowest score so far of a candidate that was proposed for its time.
    lowest_timely: Option<f32>,
}

impl Stage for Fusion {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let Ranks { words, vector, time, .. } = candidate.ranks;
        let [words, vector, time] =
            [words, vector, time].map(|rank| rank.map_or(0.0, |rank| (RRF_K + 1.0) / (RRF_K + rank as f32)));
        // Vectors are blind to dates, so their silence does not count against what a time proposes.
        candidate.score = (words.max(time) + vector.max(time)) / 2.0;
        if time > 0.0 {
            self.lowest_timely = Some(candidate.score.min(self.lowest_timely.unwrap_or(f32::MAX)));
        }
        true
    }

    /// Ranks compare only within a round, so a candidate waits for the next only if that has more of the asked time.
    fn bound(&self, unseen: &mut Unseen) {
        for ceiling in &mut unseen.ceilings {
            ceiling.score = ceiling.score.and(self.lowest_timely).filter(|_| ceiling.is_timely);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::scores;
    use super::*;

    #[test]
    fn a_middling_place_in_both_lists_beats_the_first_in_one() {
        let ranks = [(Some(1), Some(1)), (Some(9), Some(9)), (Some(1), None)];
        let mut pool = ranks.map(|(words, vector)| Candidate {
            ranks: Ranks { words, vector, ..Ranks::default() },
            ..Candidate::default()
        });
        assert_eq!(scores(&mut Fusion::default(), &mut pool), [Some(1.0), Some(61.0 / 69.0), Some(0.5)]);
    }
}
