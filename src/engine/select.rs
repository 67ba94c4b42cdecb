//! Ranked passages to hits: what holds now, up to the wanted passages of each document.

use rustc_hash::FxHashMap;

use crate::lifecycle::{Ruling, Timeline};
use crate::matching::Scorer;
use crate::ranking::Candidate;
use crate::retrieve::{Passage, PassageId, Source};
use crate::{Error, Result, SearchRequest, Standing};

pub(super) struct Selection<'a> {
    source: &'a dyn Source,
    timeline: &'a Timeline<'a>,
    scorer: &'a Scorer,
    request: &'a SearchRequest,
    hits: Vec<(Candidate<'a>, Standing)>,
    blocked: Vec<(Candidate<'a>, Standing)>,
    /// The passages that each document has among the hits.
    taken: FxHashMap<PassageId, Vec<PassageId>>,
    /// The best passage of each version that another has redirected to.
    redirects: FxHashMap<PassageId, Passage<'a>>,
}

impl<'a> Selection<'a> {
    pub fn new(
        source: &'a dyn Source,
        timeline: &'a Timeline<'a>,
        scorer: &'a Scorer,
        request: &'a SearchRequest,
    ) -> Self {
        let (hits, blocked, taken, redirects) = Default::default();
        Self { source, timeline, scorer, request, hits, blocked, taken, redirects }
    }

    /// Takes the next candidates in order, and returns whether later ones can change nothing.
    pub fn extend(&mut self, candidates: Vec<Candidate<'a>>) -> Result<bool> {
        let (wanted, least) = (self.request.hits_wanted(), self.request.min_score.unwrap_or(0.0));
        for candidate in candidates {
            let score = candidate.score;
            if score < least {
                return Ok(true);
            }
            self.consider(candidate, least)?;
            // An atypical environment lowers a hit's score, so a later candidate may still overtake it.
            if self.hits.len() >= wanted && self.hits.iter().filter(|(hit, _)| hit.score >= score).count() >= wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn consider(&mut self, mut candidate: Candidate<'a>, least: f32) -> Result<()> {
        let own = candidate.passage.document.start;
        let plain = || Ruling { document: own, standing: Standing::default(), factor: 1.0 };
        let ruling = if candidate.passage.has_lifecycle { self.timeline.rule(own)? } else { Some(plain()) };
        let Some(Ruling { document, standing, factor }) = ruling else { return Ok(()) };
        if document != own {
            candidate.passage = self.best_passage(document)?;
            candidate.judgements.clear();
        }
        candidate.score *= factor;
        let taken = self.taken.entry(document).or_default();
        if taken.len() < self.request.passages.unwrap_or(1)
            && !taken.contains(&candidate.passage.id)
            && candidate.score >= least
        {
            taken.push(candidate.passage.id);
            if standing.blocked_by.is_empty() {
                self.hits.push((candidate, standing));
            } else if self.request.show_blocked && self.blocked.len() < self.request.hits_wanted() {
                self.blocked.push((candidate, standing));
            }
        }
        Ok(())
    }

    fn best_passage(&mut self, document: PassageId) -> Result<Passage<'a>> {
        if let Some(known) = self.redirects.get(&document) {
            return Ok(known.clone());
        }
        let ids: Vec<_> = self.source.fetch(&[document])?.into_iter().flat_map(|first| first.document).collect();
        let mut scorer = self.scorer.clone();
        let scored = self
            .source
            .fetch(&ids)?
            .into_iter()
            .map(|passage| (scorer.score(passage.cells, passage.heading_cells), passage));
        let (_, best) =
            scored.min_by(|a, b| b.0.total_cmp(&a.0)).ok_or_else(|| Error::internal("a document has no passage"))?;
        Ok(self.redirects.entry(document).or_insert(best).clone())
    }

    /// The hits, and those that conditions block.
    pub fn finish(mut self) -> [Vec<(Candidate<'a>, Standing)>; 2] {
        self.hits.sort_by(|(a, _), (b, _)| b.score.total_cmp(&a.score));
        self.hits.truncate(self.request.hits_wanted());
        [self.hits, self.blocked]
    }
}
