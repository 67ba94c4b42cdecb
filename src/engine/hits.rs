//! Ranked passages to the hits and name reports of a response.

use std::cell::Cell;
use std::ops::Range;

use crate::analysis::Text;
use crate::error::require;
use crate::index::{Column, Place, RowId, Snapshot};
use crate::query::Query;
use crate::ranking::{Candidate, Finding, Marks, Ranker, Ranking};
use crate::{Hit, HitExplanation, Location, NameReport, NameVerdict, Result, SearchRequest, Standing, Verdict, limits};

const NEAREST_NAMES: usize = 5;

pub(super) struct Presenter<'a> {
    pub snapshot: &'a Snapshot,
    pub request: &'a SearchRequest,
    pub query: &'a Query,
    pub ranker: &'a Ranker<'a>,
    pub ranking: &'a Ranking,
    /// The bytes that the hits so far take.
    pub spent: Cell<usize>,
}

impl Presenter<'_> {
    pub fn hit(&self, candidate: &Candidate, standing: Standing) -> Result<Hit> {
        let (snapshot, row) = (self.snapshot, candidate.row);
        let (header, place) = (snapshot.header(row)?, snapshot.place(row)?);
        let Marks { mut highlights, snippet } = self.ranker.marks(row);
        let rows = self.request.expand.map_or(Ok(row..row + 1), |budget| self.section(row, &place, budget))?;
        // Parsed metadata takes many times the memory of its JSON.
        let header_bytes = 8 * snapshot.column(Column::Header, snapshot.document_rows(row).start).len();
        self.spent
            .set(self.spent.get() + header_bytes + rows.clone().map(|row| snapshot.text(row).len()).sum::<usize>());
        require!(
            self.spent.get() <= limits::RESPONSE_BYTES,
            "the response would pass the limit of {} MB; ask for a smaller `k` or `expand`",
            limits::RESPONSE_BYTES >> 20
        );
        let before: usize = (rows.start..row).map(|row| snapshot.text(row).chars().count() + 1).sum();
        highlights.iter_mut().flatten().for_each(|offset| *offset += before);
        let is_sibling = |index: usize| {
            let (judgement, finding) = (candidate.judgements.get(index)?, self.ranking.findings[index]?);
            let is_lookalike =
                judgement.verdict == Verdict::Sibling || (judgement.verdict == Verdict::Extended && !finding.is_found);
            is_lookalike.then(|| self.written(row, judgement.cells.clone()))
        };
        Ok(Hit {
            title: header.title().to_owned(),
            id: header.fields.id,
            score: candidate.score,
            text: rows.map(|row| snapshot.text(row)).collect::<Vec<_>>().join("\n"),
            metadata: header.fields.metadata,
            passage: snapshot.facts(row).ordinal,
            highlights,
            snippet,
            location: Location {
                headings: place.headings,
                page: place.page,
                ..header.origin.map(Location::from).unwrap_or_default()
            },
            time: header.fields.time,
            scope: header.fields.scope,
            sibling: (0..self.ranking.findings.len()).find_map(is_sibling).transpose()?,
            standing,
            explain: self.request.explain.then(|| self.explain(candidate)),
        })
    }

    /// The passages around `row`, under the same headings, that fit in `budget` characters with it.
    fn section(&self, row: RowId, place: &Place, budget: usize) -> Result<Range<RowId>> {
        let (document, size) = (self.snapshot.document_rows(row), |row: RowId| self.snapshot.text(row).chars().count());
        let (mut rows, mut used) = (row..row + 1, size(row));
        loop {
            let grown = rows.clone();
            for next in
                [Some(rows.end), rows.start.checked_sub(1)].into_iter().flatten().filter(|next| document.contains(next))
            {
                if used + 1 + size(next) <= budget && self.snapshot.place(next)?.headings.starts_with(&place.headings) {
                    used += 1 + size(next);
                    rows = rows.start.min(next)..rows.end.max(next + 1);
                }
            }
            if rows == grown {
                return Ok(rows);
            }
        }
    }

    fn explain(&self, candidate: &Candidate) -> HitExplanation {
        let [lexical_rank, semantic_rank, name_rank] = candidate.ranks();
        let judged = self
            .query
            .names
            .iter()
            .zip(&candidate.judgements)
            .zip(&self.ranking.findings)
            .filter(|(_, finding)| finding.is_some());
        let verdict = |((name, judgement), _): ((&crate::names::Name, &crate::names::Judgement), _)| NameVerdict {
            name: self.query.typed(name.cells.clone()),
            verdict: judgement.verdict,
            is_subject: judgement.is_subject,
        };
        HitExplanation {
            lexical_rank,
            lexical_score: candidate.lexical,
            semantic_rank,
            cosine: candidate.cosine,
            semantic_score: candidate.semantic,
            name_rank,
            names: judged.map(verdict).collect(),
            in_time_range: (!self.query.times.is_empty()).then_some(candidate.timeliness > 0.0),
        }
    }

    pub fn names(&self) -> Result<Vec<NameReport>> {
        let real = Finding::real(&self.ranking.findings);
        real.map(|(index, finding)| {
            let nearest = if finding.is_found { Vec::new() } else { self.nearest(index)? };
            Ok(NameReport {
                name: self.query.typed(self.query.names[index].cells.clone()),
                found: finding.is_found,
                nearest,
            })
        })
        .collect()
    }

    /// The look-alikes among the candidates: those that share most of the name's start, then the closest after it.
    fn nearest(&self, index: usize) -> Result<Vec<String>> {
        let asked = &self.query.text.codes[self.query.names[index].cells.clone()];
        let lookalikes =
            self.ranking.candidates.iter().map(|candidate| (candidate.row, candidate.judgements[index].cells.clone()));
        let mut lookalikes: Vec<_> = lookalikes
            .filter(|(_, cells)| !cells.is_empty())
            .map(|(row, cells)| (&self.snapshot.cells(row).codes[cells.clone()], row, cells))
            .collect();
        lookalikes.sort_by_key(|&(codes, ..)| {
            let shared = codes.iter().zip(asked).take_while(|(a, b)| a == b).count();
            let step = codes.get(shared).zip(asked.get(shared)).map_or(0, |(a, b)| a.abs_diff(*b));
            (std::cmp::Reverse(shared), step, codes)
        });
        lookalikes.dedup_by_key(|&mut (codes, ..)| codes);
        lookalikes.into_iter().take(NEAREST_NAMES).map(|(_, row, cells)| self.written(row, cells)).collect()
    }

    /// Some cells of a row, as its document wrote them.
    fn written(&self, row: RowId, cells: Range<usize>) -> Result<String> {
        let (source, first) = match self.snapshot.facts(row).heading_cells as usize {
            heading_cells if cells.start < heading_cells => {
                (self.snapshot.header(row)?.heading_text(&self.snapshot.place(row)?.headings), 0)
            }
            heading_cells => (self.snapshot.text(row).to_owned(), heading_cells),
        };
        let text = Text::new(&source);
        let chars = text.char_range(cells.start - first..(cells.end - first).min(text.codes.len()));
        Ok(source.chars().skip(chars.start).take(chars.len()).collect())
    }
}
