//! 不含糖 has the words of 含糖, and asks for the opposite.

use super::{Candidate, Stage, lowered};
use crate::analysis::Cells;
use crate::query::{NEGATIONS, Query};
use crate::tuning::reading::*;

/// A negation reaches this many cells: 不得认定为工伤.
const REACH: usize = 8;

/// Lowers the passages that have the thing which the query rules out, and never negate it.
pub(super) struct Polarity<'a>(pub &'a Query);

impl Stage for Polarity<'_> {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let Some(thing) = &self.0.ruled_out else { return true };
        let cells = candidate.passage.cells;
        let mut places = cells.find(&self.0.text.codes[thing.clone()]).peekable();
        if places.peek().is_some() && !places.any(|at| is_negated(cells, at)) {
            candidate.score = lowered(candidate.score, RULED_OUT);
        }
        true
    }
}

fn is_negated(cells: Cells, at: usize) -> bool {
    let mut before = (0..at).rev().take(REACH).take_while(|&earlier| cells.continues(earlier + 1));
    before.any(|earlier| cells.is_one_of(earlier, NEGATIONS) || cells.is_one_of(earlier, "除"))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;

    #[test]
    fn only_the_opposite_falls() {
        let query = scorer("不含酒精的湿巾").query;
        let mut pool = ["无酒精湿巾", "婴儿湿巾", "含酒精湿巾，不可入口"].map(|text| candidate(&query, text));
        let found = scores(&mut Polarity(&query), &mut pool);
        assert!(found[..2] == [Some(1.0); 2] && found[2] < Some(0.5));
    }
}
