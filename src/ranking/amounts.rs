//! Numbers as evidence: a question for an amount needs one, and an amount in a question picks its tier.

use std::ops::RangeBounds;

use super::{Candidate, Stage, Unseen, lowered};
use crate::analysis::{Cells, Gap};
use crate::matching::Sentence;
use crate::quantities::{self, Quantity};
use crate::query::{Amount, Query};
use crate::tuning::reading::*;

/// Weighs a passage by whether it gives the kind of amount that is asked for, where it speaks of the topic.
pub(super) struct AskedAmount(pub Amount);

impl AskedAmount {
    /// From 0 without such an amount, to 1 if the sentence that matches best has one, or more if a heading announces it.
    fn grade(&self, candidate: &Candidate) -> f32 {
        let Some(best) = Sentence::best(&candidate.sentences) else { return 0.0 };
        let body = candidate.passage.body();
        let answers = quantities::all(body).filter(|found| is_answer(body, found, self.0));
        let sentence =
            |found: Quantity| candidate.sentences.partition_point(|sentence| sentence.cells.end <= found.cells.start);
        let coverage = answers.map(|found| candidate.sentences[sentence(found)].coverage).reduce(f32::max);
        let nearness = |coverage: f32| if best.coverage > 0.0 { coverage / best.coverage } else { 1.0 };
        let grade = |coverage| match self.is_announced(candidate.passage.headings()) {
            true => AMOUNT_ANNOUNCED,
            false => AMOUNT_ANYWHERE + (1.0 - AMOUNT_ANYWHERE) * nearness(coverage),
        };
        coverage.map_or(0.0, grade)
    }

    /// Whether a heading below the title says that such an amount follows: 保修期限.
    fn is_announced(&self, headings: Cells) -> bool {
        let words: &[&str] = match self.0 {
            Amount::Of("time") => &["期限", "时限", "时长", "有效期", "天数"],
            Amount::Of("money") => &["价格", "费用", "收费", "金额"],
            _ => return false,
        };
        headings.sentences().skip(1).any(|heading| headings.ends_with_any(heading.end, words))
    }

    /// What a passage keeps of its relevance at the lowest grade, and at the highest.
    fn limits(&self) -> (f32, f32) {
        match self.0 {
            Amount::Of(_) => ASKED_UNIT,
            Amount::Any => ASKED_NUMBER,
        }
    }
}

fn is_answer(body: Cells, found: &Quantity, amount: Amount) -> bool {
    let Quantity { cells, .. } = found;
    // A table gives the unit once, in its header.
    let is_field = found.unit.is_none() && body.gap(cells.start) == Gap::Clause && !body.continues(cells.end);
    let is_item_number = found.unit.is_none() && body.gap(cells.start) == Gap::Sentence && cells.len() <= 2;
    let is_date = found.is_date(body);
    match amount {
        Amount::Of(dimension) => is_field || (found.dimension() == Some(dimension) && !is_date),
        Amount::Any => !is_item_number && !is_date,
    }
}

impl Stage for AskedAmount {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let grade = self.grade(candidate);
        let (least, most) = self.limits();
        candidate.score = lowered(candidate.score, least) + candidate.score.max(0.0) * (most - least) * grade;
        true
    }

    fn bound(&self, unseen: &mut Unseen) {
        unseen.change(|_, score| lowered(score, self.limits().0));
    }
}

/// Raises the pool's passages that have an amount of the query, or a tier that holds it.
pub(super) struct Tiers<'a>(pub &'a Query);

impl Stage for Tiers<'_> {
    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        for amount in self.0.amounts.iter().filter(|_| candidate.is_in_pool) {
            let tiers = quantities::tiers(candidate.passage.cells, amount.dimension().unwrap_or_default());
            if tiers.iter().any(|tier| tier.contains(&amount.size())) {
                candidate.score *= 1.0 + TIER * self.0.share_of(&amount.cells);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;
    use crate::matching::Scorer;
    use crate::ranking::BestSentence;

    fn falls(stage: &mut dyn Stage, scorer: &Scorer, passages: &[&str]) -> bool {
        let mut pool: Vec<_> = passages.iter().map(|text| candidate(&scorer.query, text)).collect();
        scores(&mut BestSentence::new(scorer), &mut pool);
        scores(stage, &mut pool).is_sorted_by(|a, b| a > b)
    }

    #[test]
    fn a_length_of_time_beside_the_topic_answers_how_long() {
        let scorer = scorer("押金多久退");
        let passages = ["押金在三天内退回。", "押金可以退。合同为期两年。", "押金自2024年起可以退。"];
        assert!(falls(&mut AskedAmount(scorer.query.asked_amount.unwrap()), &scorer, &passages));
    }

    #[test]
    fn the_tier_that_holds_the_amount_rises() {
        let scorer = scorer("行李23公斤");
        assert!(falls(&mut Tiers(&scorer.query), &scorer, &["行李20至30公斤", "行李不超过20公斤"]));
    }
}
