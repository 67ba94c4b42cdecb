//! What names do to a ranking: they weigh each passage by its verdicts, and leave siblings out.

use rustc_hash::FxHashSet;

use super::{Candidate, Stage, Unseen, lowered};
use crate::Verdict;
use crate::matching::Sentence;
use crate::names::{Judgement, Name};
use crate::query::Query;
use crate::tuning::name::*;
use crate::tuning::scale::NO_ANSWER;
use crate::tuning::time::ON_TOPIC;

/// What the caller's passages have of one name.
#[derive(Clone, Copy, Default)]
pub(crate) struct Finding {
    pub is_found: bool,
    /// Whether some passage is about it, and does not only mention it.
    is_a_subject: bool,
}

impl Finding {
    /// One for each name, from a pool that has the best passages with each. A doubtful name is taken for none
    /// unless it, or a look-alike, is the subject of some passage there.
    pub fn of(names: &[Name], pool: &[Candidate]) -> Vec<Option<Self>> {
        let best = pool.iter().max_by(|a, b| a.lexical.total_cmp(&b.lexical));
        let finding = |(number, name): (usize, &Name)| {
            let judgements = || pool.iter().map(|candidate| &candidate.judgements[number]);
            let is_subject = |judgement: &&Judgement| {
                judgement.is_subject && (judgement.is_mentioned || judgement.verdict < Verdict::Covered)
            };
            let mut subjects = judgements().filter(is_subject);
            let is_name = match () {
                () if name.is_certain && !name.is_in_background => true,
                () if name.is_proper() => {
                    let is_there = judgements().any(|judgement| judgement.is_mentioned);
                    siblings(number, pool) >= if is_there || name.is_place() { 1 } else { SIBLINGS_OF_AN_UNKNOWN }
                }
                () => {
                    subjects.next().is_some()
                        || (name.is_code()
                            && best.is_some_and(|best| best.judgements[number].verdict == Verdict::Sibling))
                }
            };
            let is_about_it = |judgement: &Judgement| {
                judgement.is_mentioned && judgement.verdict >= Verdict::Covered && judgement.is_subject
            };
            is_name.then(|| Self {
                is_found: judgements().any(|judgement| judgement.is_mentioned),
                is_a_subject: judgements().any(is_about_it),
            })
        };
        names.iter().enumerate().map(finding).collect()
    }

    /// The findings of those that are names, each with its number.
    pub fn real(findings: &[Option<Self>]) -> impl Iterator<Item = (usize, Self)> {
        findings.iter().enumerate().filter_map(|(number, finding)| Some((number, (*finding)?)))
    }
}

/// How many different look-alikes of a name are the subjects of passages in the pool.
fn siblings(name: usize, pool: &[Candidate]) -> usize {
    let judged = pool.iter().map(|candidate| (candidate.passage.cells.codes, &candidate.judgements[name]));
    let about_one = judged.filter(|(_, judgement)| judgement.verdict == Verdict::Sibling && judgement.is_subject);
    about_one.map(|(codes, judgement)| &codes[judgement.cells.clone()]).collect::<FxHashSet<_>>().len()
}

/// Scales relevance by the verdicts, and drops passages about a sibling of a name that the index has.
pub(super) struct NameWeights<'a> {
    names: &'a [Name],
    findings: &'a [Option<Finding>],
    /// For each name, how much of a verdict's cost applies. A name that is a small part of a long question is
    /// probably not what the question is about.
    stakes: Vec<f32>,
    /// For each name, its share of the query, and whether a passage of the pool has it with the rest of the query.
    shares: Vec<f32>,
    has_own_entry: Vec<bool>,
}

impl<'a> NameWeights<'a> {
    pub fn new(query: &'a Query, findings: &'a [Option<Finding>]) -> Self {
        let shares: Vec<f32> = query.names.iter().map(|name| query.share_of(&name.cells)).collect();
        let stake = |(name, share): (&Name, &f32)| if name.is_citation() { 1.0 } else { (share / FULL_STAKE).min(1.0) };
        let stakes = query.names.iter().zip(&shares).map(stake).collect();
        Self { names: &query.names, findings, stakes, shares, has_own_entry: Vec::new() }
    }

    /// The product of each name's factor. Of several articles a passage need be only one.
    fn combined(&self, factor: impl Fn(usize, Finding) -> f32) -> f32 {
        let (mut product, mut of_articles) = (1.0, None::<f32>);
        for (number, finding) in Finding::real(self.findings) {
            let factor = factor(number, finding).powf(self.stakes[number]);
            match self.names[number].is_article() {
                true => of_articles = Some(factor.max(of_articles.unwrap_or(0.0))),
                false => product *= factor,
            }
        }
        product * of_articles.unwrap_or(1.0)
    }
}

impl Stage for NameWeights<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        let has_own_entry = |(number, &share): (usize, &f32)| {
            let is_on_topic = |best: &Sentence| best.coverage - share >= ON_TOPIC * (1.0 - share);
            let mut own = pool.iter().filter(|candidate| candidate.judgements[number].verdict == Verdict::Exact);
            own.any(|candidate| Sentence::best(&candidate.sentences).is_some_and(is_on_topic))
        };
        self.has_own_entry = self.shares.iter().enumerate().map(has_own_entry).collect();
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let judged = || {
            Finding::real(self.findings)
                .map(|(number, finding)| (&self.names[number], &candidate.judgements[number], finding))
        };
        let factor = self.combined(|number, finding| {
            let judgement = &candidate.judgements[number];
            let is_family = judgement.verdict == Verdict::Covered && !judgement.is_mentioned;
            factor(&self.names[number], judgement, finding)
                * if is_family && self.has_own_entry[number] { FAMILY } else { 1.0 }
        });
        // Of two names that are compared, each has its own passages.
        let has_one = judged().any(|(name, judgement, _)| {
            name.is_certain && !name.is_citation() && judgement.verdict >= Verdict::Covered
        });
        let is_about_one = judged().any(|(name, judgement, _)| {
            !name.is_citation() && judgement.verdict == Verdict::Exact && judgement.is_subject
        });
        let is_about_sibling = judged().any(|(name, judgement, finding)| {
            judgement.verdict == Verdict::Sibling
                && (name.is_code() || name.is_citation() || !is_about_one)
                && judgement.is_subject
                && (finding.is_a_subject || (finding.is_found && !judgement.is_mentioned))
        });
        candidate.score =
            lowered(candidate.score, if has_one && judged().count() > 1 { factor.sqrt() } else { factor });
        !is_about_sibling
    }

    fn bound(&self, unseen: &mut Unseen) {
        let highest = |number: usize, finding: Finding| {
            let name = &self.names[number];
            let verdicts =
                [Verdict::Absent, Verdict::Extended].into_iter().filter(|&verdict| verdict < name.least_sought());
            verdicts.map(|verdict| share(name, verdict, finding)).fold(0.0, f32::max)
        };
        let without_names: f32 = self.combined(highest);
        unseen.change(|ceiling, score| if ceiling.has_name { score } else { lowered(score, without_names) });
    }
}

/// The share of its relevance that a passage keeps, given what it has of one name.
fn factor(name: &Name, judgement: &Judgement, finding: Finding) -> f32 {
    let is_passing = judgement.verdict >= Verdict::Covered && !judgement.is_subject;
    let prominence = match () {
        () if is_passing && name.is_citation() => CITED,
        () if is_passing && !name.is_proper() => MENTIONED_IN_PASSING,
        () => 1.0,
    };
    share(name, judgement.verdict, finding) * prominence * if judgement.is_loose { UNCLEAR_EDGE } else { 1.0 }
}

fn share(name: &Name, verdict: Verdict, finding: Finding) -> f32 {
    match verdict {
        Verdict::Exact => 1.0,
        Verdict::Covered => COVERED,
        // A doubtful name that the index lacks may be no name at all.
        _ if !name.is_certain && !finding.is_found => 1.0,
        Verdict::Extended => EXTENDED,
        _ if name.is_foreign() => 1.0,
        _ if name.is_proper() && !name.is_certain => WITHOUT_DOUBTFUL_NAME,
        _ if name.is_identifier() && finding.is_found => WITHOUT_IDENTIFIER,
        _ if name.is_certain && name.is_code() => WITHOUT_MODEL,
        _ => WITHOUT_OTHER_NAME,
    }
}

/// Puts passages about a look-alike below the threshold of an answer, and siblings below the pool's passages about the name.
pub(super) struct SiblingDemotion<'a> {
    names: &'a [Name],
    findings: &'a [Option<Finding>],
    /// For each name, what a sibling's score is scaled by.
    scales: Vec<f32>,
}

impl<'a> SiblingDemotion<'a> {
    pub fn new(names: &'a [Name], findings: &'a [Option<Finding>]) -> Self {
        Self { names, findings, scales: Vec::new() }
    }
}

impl Stage for SiblingDemotion<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        let scale = |number: usize| {
            let is_about_it = |judgement: &Judgement| judgement.verdict == Verdict::Exact && judgement.is_subject;
            let about_it = pool.iter().filter(|candidate| is_about_it(&candidate.judgements[number]));
            // An unknown city may lie in a sibling province, which so keeps its place as far as it can.
            let may_hold =
                self.names[number].is_place() && self.findings[number].is_some_and(|finding| !finding.is_found);
            let siblings = pool.iter().filter(|candidate| candidate.judgements[number].verdict == Verdict::Sibling);
            let least = (NO_ANSWER / siblings.map(|candidate| candidate.score).fold(NO_ANSWER, f32::max)).min(1.0);
            about_it.map(|candidate| candidate.score).fold(if may_hold { least } else { SIBLING_CEILING }, f32::min)
        };
        self.scales = (0..self.findings.len()).map(scale).collect();
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        for (number, finding) in Finding::real(self.findings) {
            let Judgement { verdict, is_subject, is_mentioned, .. } = candidate.judgements[number];
            candidate.score *= match verdict {
                Verdict::Sibling if is_subject || (finding.is_found && !is_mentioned) => self.scales[number],
                Verdict::Extended if is_subject => EXTENDED_CEILING,
                _ => 1.0,
            };
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;

    const PASSAGES: [&str; 4] = ["Mate60 保修两年", "Mate60 Pro 保修三年", "所有手机凭发票保修", "Mate50 保修一年"];

    #[test]
    fn verdicts_weigh_passages_and_a_sibling_goes_only_if_the_name_is_there() {
        let query = scorer("Mate60 保修").query;
        let weighed = |passages: &[&str]| {
            let mut pool: Vec<_> = passages.iter().map(|text| candidate(&query, text)).collect();
            let findings = Finding::of(&query.names, &pool);
            scores(&mut NameWeights::new(&query, &findings), &mut pool)
        };
        assert_eq!(weighed(&PASSAGES), [Some(1.0), Some(EXTENDED), Some(WITHOUT_MODEL), None]);
        assert_eq!(weighed(&PASSAGES[3..]), [Some(WITHOUT_MODEL)]);
    }

    #[test]
    fn a_look_alike_is_no_answer() {
        let query = scorer("Mate60 保修").query;
        let mut pool = PASSAGES.map(|text| candidate(&query, text));
        pool[0].score = 0.3;
        let findings = Finding::of(&query.names, &pool);
        assert_eq!(
            scores(&mut SiblingDemotion::new(&query.names, &findings), &mut pool),
            [0.3, EXTENDED_CEILING, 1.0, 0.3].map(Some)
        );
    }
}
