//! A heading, or the question of an FAQ entry, says what a passage is for. A match there counts more.

use std::ops::Range;

use super::{Candidate, Stage};
use crate::analysis::{Cells, Gap};
use crate::matching::Scorer;
use crate::tuning::reading::*;

/// The labels of an FAQ's columns. They also end longer ones: 标准问题, 参考答案.
const QUESTION_LABELS: &[&str] = &["问题", "问", "问法", "question", "q"];
const ANSWER_LABELS: &[&str] = &["答案", "答", "回复", "答复", "answer", "a"];
/// A question's label stands within this many cells of the start, after a serial number or a category.
const LABEL_REACH: usize = 40;

/// Raises the pool's passages by how much of a heading the query has, and by how well their question matches.
pub(super) struct Headings(Scorer);

impl Headings {
    pub fn new(scorer: &Scorer) -> Self {
        Self(scorer.clone())
    }
}

impl Stage for Headings {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        if candidate.is_in_pool {
            let (headings, body) = (candidate.passage.headings(), candidate.passage.body());
            // A title that is only the name says nothing that the name's verdict does not.
            let counted = headings.sentences().skip(usize::from(!self.0.query.names.is_empty()));
            let precision = counted.map(|heading| self.0.precision(headings.slice(heading))).fold(0.0, f32::max);
            let question = question(body).map_or(0.0, |question| self.0.score(body.slice(question), 0));
            candidate.lexical = candidate.lexical * (1.0 + HEADING * precision) + FAQ_QUESTION * question;
        }
        true
    }
}

/// The cells between the labels of a question and of its answer.
fn question(body: Cells) -> Option<Range<usize>> {
    let ends_label = |end: usize, labels: &[&str]| {
        body.gap(end) == Gap::Clause && body.ends_with_any(end, labels) && body.is_unit_edge(end)
    };
    let start = (1..body.len().min(LABEL_REACH)).find(|&end| ends_label(end, QUESTION_LABELS))?;
    let answer = (start + 2..body.len()).find(|&end| ends_label(end, ANSWER_LABELS))?;
    Some(start..body.word_start(answer).max(start + 1))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;

    #[test]
    fn a_match_in_the_question_counts_and_one_in_the_answer_does_not() {
        let scorer = scorer("开发票");
        let entries = ["序号：1；标准问题：如何开发票；答案：在订单页申请。", "问：能退款吗？\n答：能，但不再开发票。"];
        let mut pool = entries.map(|text| candidate(&scorer.query, text));
        scores(&mut Headings::new(&scorer), &mut pool);
        assert!(pool[0].lexical > 0.2 && pool[1].lexical == 0.0);
    }
}
