//! How far a hit grows from its passage into the rest of its section.

use std::ops::Range;

use crate::Verdict;
use crate::matching::Scorer;
use crate::ranking::Candidate;
use crate::retrieve::{Passage, PassageId, Surroundings};

/// The passages that a hit shows, in at most `budget` characters. It grows towards whatever matches better, and
/// stops at what another hit has `taken`. `passages` are those of `around`.
pub(super) fn grow(
    candidate: &Candidate,
    (around, passages): (&Surroundings, &[Passage]),
    taken: &[Range<PassageId>],
    scorer: &mut Scorer,
    budget: usize,
) -> Range<PassageId> {
    let own = (candidate.passage.id - around.first) as usize;
    let is_free = |passage: &Passage| !taken.iter().any(|other| other.contains(&passage.id));
    let is_open = |passage: &&Passage| is_free(passage) && !is_about_sibling(passage, candidate, scorer);
    let reach = own - passages[..own].iter().rev().take_while(is_open).count()
        ..own + 1 + passages[own + 1..].iter().take_while(is_open).count();
    let size = |stretch: &Range<usize>| around.sizes[stretch.clone()].iter().sum::<usize>();
    let mut best = reach.clone();
    if size(&reach) > budget {
        // The cube prefers one good neighbour to several poor ones.
        let worth: Vec<f32> =
            passages.iter().map(|passage| scorer.score(passage.cells, passage.heading_cells).powi(3)).collect();
        let (mut most, mut end) = (f32::MIN, own + 1);
        best = own..end;
        for start in (reach.start..=own).filter(|&start| size(&(start..own + 1)) <= budget) {
            while end < reach.end && size(&(start..end + 1)) <= budget {
                end += 1;
            }
            let total: f32 = worth[start..end].iter().sum();
            if total >= most {
                (most, best) = (total, start..end);
            }
        }
    }
    around.first + best.start as PassageId..around.first + best.end as PassageId
}

/// A hit about Mate60 does not grow into the paragraph about Mate50, nor a cited article into the next.
fn is_about_sibling(passage: &Passage, candidate: &Candidate, scorer: &Scorer) -> bool {
    let query = &scorer.query;
    candidate.judgements.iter().zip(&query.names).enumerate().any(|(number, (own, name))| {
        (own.verdict == Verdict::Exact || (name.is_certain && !name.is_in_background))
            && matches!(
                query.judge(number, passage.cells, passage.heading_cells).verdict,
                Verdict::Sibling | Verdict::Extended
            )
    })
}
