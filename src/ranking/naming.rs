//! What names do to a ranking: they propose candidates, weigh them by verdict, and leave siblings out.

use super::Candidate;
use super::tally::Tally;
use crate::Verdict;
use crate::index::{Reader, RowId};
use crate::names::{Judgement, Name};
use crate::query::Query;

/// How many passages with a name's terms are judged in search of the name itself.
const MOST_JUDGED: usize = 4096;
/// A sibling's score stays below this share of 1, and so below the threshold of an answer.
const SIBLING_CEILING: f32 = 0.4;
/// Mate60 Pro is no answer about Mate60 either.
const EXTENDED_CEILING: f32 = 0.5;

/// What the caller's passages have of one name.
#[derive(Clone, Copy, Default)]
pub(crate) struct Finding {
    pub is_found: bool,
    is_a_subject: bool,
}

impl Finding {
    /// The findings of those of a query's names that turned out to be names, each with its index.
    pub fn real(findings: &[Option<Self>]) -> impl Iterator<Item = (usize, Self)> {
        findings.iter().enumerate().filter_map(|(index, finding)| Some((index, (*finding)?)))
    }
}

pub(super) struct Naming<'a> {
    query: &'a Query,
    reader: &'a Reader<'a>,
    asked: Vec<&'a [u16]>,
    findings: Vec<Finding>,
}

impl<'a> Naming<'a> {
    pub fn new(query: &'a Query, reader: &'a Reader<'a>) -> Self {
        let asked = query.names.iter().map(|name| &query.text.codes[name.cells.clone()]).collect();
        Self { query, reader, asked, findings: vec![Finding::default(); query.names.len()] }
    }

    fn judge(&mut self, index: usize, row: RowId) -> Judgement {
        let snapshot = self.reader.snapshot;
        let judgement =
            self.query.names[index].judge(snapshot.cells(row), snapshot.facts(row).heading_cells as usize, &self.asked);
        self.findings[index].is_found |= judgement.is_mentioned;
        self.findings[index].is_a_subject |= judgement.verdict >= Verdict::Covered && judgement.is_subject;
        judgement
    }

    /// For each name, the passages that have it and match the rest of the query best.
    pub fn candidates(&mut self, tally: &Tally, depth: usize) -> Vec<RowId> {
        let wanted = (depth / 2 / self.query.names.len().max(1)).max(8);
        let mut found = Vec::new();
        for (index, name) in self.query.names.iter().enumerate() {
            let terms: Vec<_> = name
                .stable_terms(self.query.text.cells())
                .into_iter()
                .map(|codes| self.reader.term(codes))
                .filter(|term| term.frequency > 0)
                .collect();
            if terms.is_empty() {
                continue;
            }
            let holders = self.reader.rows_with_all(self.reader.allowed(), &terms);
            // Usually the first few are the name, so the rest are ranked only if they are not.
            let (reader, first_few) = (self.reader, 2 * wanted);
            let first = tally.best_so_far(&holders, first_few);
            let has_more = first.len() == first_few;
            let others = std::iter::once_with(|| tally.best_so_far(&holders, MOST_JUDGED).into_iter().skip(first_few));
            let unranked = std::iter::once_with(|| {
                let rows = holders.iter().filter(|&row| tally.sum(row) == 0);
                reader.best(rows.map(|row| (0.0, row)).collect(), MOST_JUDGED)
            });
            let rows = first.into_iter().chain(others.take(has_more.into()).flatten()).chain(unranked.flatten());
            let rows = rows.take(MOST_JUDGED).map(|(_, row)| row);
            found.extend(rows.filter(|&row| self.judge(index, row).verdict >= Verdict::Covered).take(wanted));
        }
        found
    }

    /// Scales each candidate by its verdicts and drops those about a sibling of a name that the index has.
    pub fn weigh(mut self, candidates: &mut Vec<Candidate>) -> Vec<Option<Finding>> {
        let names = &self.query.names;
        for candidate in candidates.iter_mut() {
            candidate.judgements = (0..names.len()).map(|index| self.judge(index, candidate.row)).collect();
        }
        let has_lookalike =
            |index: usize| candidates.iter().any(|candidate| candidate.judgements[index].verdict != Verdict::Absent);
        let findings: Vec<_> = (0..names.len())
            .map(|index| (names[index].is_certain || has_lookalike(index)).then_some(self.findings[index]))
            .collect();
        let real = || Finding::real(&findings);
        candidates.retain_mut(|candidate| {
            let factor: f32 =
                real().map(|(index, finding)| factor(&names[index], &candidate.judgements[index], finding)).product();
            // Of two names that are compared, each has its own passages.
            let has_one = real()
                .any(|(index, _)| names[index].is_certain && candidate.judgements[index].verdict >= Verdict::Covered);
            candidate.score = candidate
                .score
                .min(candidate.score * if has_one && real().count() > 1 { factor.sqrt() } else { factor });
            !real().any(|(index, finding)| {
                let judgement = &candidate.judgements[index];
                judgement.verdict == Verdict::Sibling
                    && judgement.is_subject
                    && (finding.is_a_subject || (finding.is_found && !judgement.is_mentioned))
            })
        });
        findings
    }
}

/// The share of its relevance that a passage keeps, given what it has of one name.
fn factor(name: &Name, judgement: &Judgement, finding: Finding) -> f32 {
    let prominence = if judgement.is_subject { 1.0 } else { 0.85 };
    let factor = match judgement.verdict {
        Verdict::Exact => prominence,
        Verdict::Covered => 0.95 * prominence,
        // A doubtful name that the index lacks may be no name at all.
        _ if !name.is_certain && !finding.is_found => 1.0,
        Verdict::Extended => 0.5,
        // No general passage answers a question about one error code or part number.
        _ if name.is_identifier() && finding.is_found => 0.25,
        _ if name.is_certain && name.is_code() => 0.55,
        _ => 0.46,
    };
    if judgement.is_loose { 0.88 * factor } else { factor }
}

/// Puts every passage about a sibling below the threshold of an answer, and below every one with the name.
pub(super) fn demote_siblings(candidates: &mut [Candidate], findings: &[Option<Finding>]) {
    for (index, finding) in Finding::real(findings) {
        let verdict = |candidate: &Candidate| candidate.judgements[index].verdict;
        let with_name = candidates
            .iter()
            .filter(|candidate| verdict(candidate) == Verdict::Exact && candidate.judgements[index].is_subject);
        let lowest = with_name.map(|candidate| candidate.score).fold(1.0, f32::min);
        for candidate in candidates
            .iter_mut()
            .filter(|candidate| !candidate.judgements[index].is_mentioned || candidate.judgements[index].is_subject)
        {
            match verdict(candidate) {
                Verdict::Sibling if candidate.judgements[index].is_subject || finding.is_found => {
                    candidate.score *= lowest.min(SIBLING_CEILING)
                }
                Verdict::Extended if candidate.judgements[index].is_subject => candidate.score *= EXTENDED_CEILING,
                _ => {}
            }
        }
    }
}
