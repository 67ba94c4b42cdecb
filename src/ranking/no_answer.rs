//! Some findings show that the collection has no answer, however well the words match.

use super::{Candidate, Finding, Stage, Unseen};
use crate::Verdict;
use crate::query::Query;
use crate::tuning::scale::NO_ANSWER;

/// Scales scores to below that of an answer, and keeps their order.
pub(super) struct NoAnswer<'a> {
    query: &'a Query,
    findings: &'a [Option<Finding>],
    /// The scale of every passage, and that of the dated ones.
    scale: Option<f32>,
    scale_of_dated: Option<f32>,
}

impl<'a> NoAnswer<'a> {
    pub fn new(query: &'a Query, findings: &'a [Option<Finding>]) -> Self {
        Self { query, findings, scale: None, scale_of_dated: None }
    }

    /// Whether the collection lacks a name of the query, and answers the rest of it only for other names.
    fn lacks_name(&self, best: &Candidate) -> bool {
        Finding::real(self.findings).filter(|(_, finding)| !finding.is_found).any(|(number, _)| {
            let (name, judgement) = (&self.query.names[number], &best.judgements[number]);
            let is_irreplaceable = name.is_citation()
                || (name.is_proper() && !name.is_place())
                || (name.is_certain && name.is_identifier());
            !name.is_in_background && (judgement.verdict == Verdict::Sibling || is_irreplaceable)
        })
    }
}

/// Whether any of the ranked pool is both on the topic and of the asked time.
pub(crate) fn has_timely(pool: &[Candidate]) -> bool {
    pool.iter().any(|candidate| candidate.is_on_topic && candidate.timeliness > 0.0)
}

fn scaled(score: f32, scale: Option<f32>) -> f32 {
    scale.map_or(score, |scale| (score * scale).min(NO_ANSWER))
}

impl Stage for NoAnswer<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        let Some(best) = pool.iter().max_by(|a, b| a.score.total_cmp(&b.score)) else { return };
        let scale = (NO_ANSWER / best.score).min(1.0);
        self.scale = (!self.query.has_topic || self.lacks_name(best)).then_some(scale);
        self.scale_of_dated = self.query.needs_its_period.then_some(scale);
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let is_dated = candidate.passage.time.is_some()
            || candidate.passage.heading_mentions > 0
            || candidate.passage.mentions.iter().any(|mention| mention.length() <= crate::time::DAY);
        let is_of_another_time = is_dated && candidate.timeliness == 0.0;
        candidate.score = scaled(candidate.score, self.scale.or(self.scale_of_dated.filter(|_| is_of_another_time)));
        true
    }

    fn bound(&self, unseen: &mut Unseen) {
        unseen.change(|_, score| scaled(score, self.scale));
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;

    #[test]
    fn a_place_that_the_collection_lacks_has_no_answer_where_places_differ() {
        let best = |passages: &[&str]| {
            let query = scorer("云南的高温津贴").query;
            let mut pool: Vec<_> = passages.iter().map(|text| candidate(&query, text)).collect();
            pool[0].score = 2.0;
            let findings = Finding::of(&query.names, &pool);
            scores(&mut NoAnswer::new(&query, &findings), &mut pool)[0]
        };
        assert_eq!(best(&["江西的高温津贴为三百元", "高温津贴按月发放"]), Some(NO_ANSWER));
        assert_eq!(best(&["高温津贴按月发放", "江西的高温津贴为三百元"]), Some(2.0));
    }
}
