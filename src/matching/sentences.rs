//! Where in a passage the query is matched.

use std::ops::Range;

use super::Scorer;
use super::matcher::Match;
use crate::analysis::Cells;
use crate::query::Query;

#[derive(Clone)]
pub(crate) struct Sentence {
    pub cells: Range<usize>,
    /// The share of the query's weight that it has, however often.
    pub coverage: f32,
}

impl Sentence {
    /// The first of those that match best.
    pub fn best(sentences: &[Self]) -> Option<&Self> {
        sentences.iter().min_by(|a, b| b.coverage.total_cmp(&a.coverage))
    }
}

impl Scorer {
    pub fn sentences(&mut self, cells: Cells) -> Vec<Sentence> {
        self.matcher.find(cells, &mut self.matches);
        sentences(&self.query, cells, &self.matches)
    }

    /// The share of some cells that the query has, counting nothing shorter than two cells.
    pub fn precision(&mut self, cells: Cells) -> f32 {
        self.matcher.find(cells, &mut self.matches);
        let (mut matched, mut end) = (0, 0);
        for found in self.matches.iter().filter(|found| found.strength == 1.0 && found.cells.len() > 1) {
            // Counting units keeps a word of letters from outweighing the Han words beside it.
            matched += cells.slice(found.cells.start.max(end).min(found.cells.end)..found.cells.end).unit_count();
            end = end.max(found.cells.end);
        }
        matched as f32 / cells.unit_count().max(1) as f32
    }
}

pub(super) fn sentences(query: &Query, cells: Cells, matches: &[Match]) -> Vec<Sentence> {
    let (mut earned, mut matches) = (vec![0.0f32; query.terms.len()], matches.iter().peekable());
    let sentence = |cells: Range<usize>| {
        earned.fill(0.0);
        while let Some(found) = matches.next_if(|found| found.cells.start < cells.end) {
            let (terms, share) = match found.needle.checked_sub(query.terms.len()) {
                Some(number) => (&query.alternatives[number].terms[..], query.alternatives[number].share),
                None => (std::slice::from_ref(&found.needle), 1.0),
            };
            terms.iter().for_each(|&term| earned[term] = earned[term].max(share * found.strength));
        }
        Sentence { cells, coverage: query.terms.iter().zip(&earned).map(|(term, earned)| term.weight * earned).sum() }
    };
    cells.sentences().map(sentence).collect()
}
