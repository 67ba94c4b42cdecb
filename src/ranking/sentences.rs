//! An answer is usually one sentence. These stages look at the one that matches best.

use super::{Candidate, Stage, lowered};
use crate::analysis::Cells;
use crate::matching::{Scorer, Sentence};
use crate::tuning::reading::*;

/// Finds the sentences of the pool's passages, and raises each passage by its best.
pub(super) struct BestSentence(Scorer);

impl BestSentence {
    pub fn new(scorer: &Scorer) -> Self {
        Self(scorer.clone())
    }
}

impl Stage for BestSentence {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        if candidate.is_in_pool {
            candidate.sentences = self.0.sentences(candidate.passage.body());
            candidate.lexical += BEST_SENTENCE * Sentence::best(&candidate.sentences).map_or(0.0, |best| best.coverage);
        }
        true
    }
}

/// Words that send the reader elsewhere.
const POINTERS: &[&str] = &["参见", "详见", "参阅", "请参考", "请参照", "可参考", "可以参考", "seealso"];
/// The headings of lists of links.
const LISTINGS: &[&str] = &["目录", "目次", "另请参阅", "相关链接", "相关文档", "延伸阅读", "contents", "seealso"];

/// Lowers a passage that only says where the answer is: a cross-reference, a list of links or a table of contents.
pub(super) struct Signposts;

impl Stage for Signposts {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let (body, headings) = (candidate.passage.body(), candidate.passage.headings());
        let points = |sentence: Cells| {
            (0..sentence.len())
                .any(|at| sentence.is_one_of(at, "参详请可s") && sentence.skip_any(at, POINTERS).is_some())
        };
        let is_pointer =
            Sentence::best(&candidate.sentences).is_some_and(|best| points(body.slice(best.cells.clone())));
        let is_listing =
            headings.sentences().any(|heading| headings.skip_any(heading.start, LISTINGS) == Some(heading.end));
        if is_pointer || is_listing {
            candidate.score = lowered(candidate.score, if is_listing { LISTING } else { POINTER });
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;

    #[test]
    fn words_count_more_in_one_sentence_unless_it_points_elsewhere() {
        let scorer = scorer("重置密码");
        let texts = ["在首页重置密码。其他操作详见手册。", "忘了密码别急。可以重置。", "重置密码的步骤详见手册。"];
        let mut pool = texts.map(|text| candidate(&scorer.query, text));
        scores(&mut BestSentence::new(&scorer), &mut pool);
        assert!(pool[0].lexical > pool[1].lexical);
        let kept = scores(&mut Signposts, &mut pool);
        assert!(kept[..2] == [Some(1.0); 2] && kept[2] < Some(1.0));
    }
}
