//! Ranked passages to hits: what holds now, up to the wanted number from each document, and none that overlap.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::lifecycle::{Ruling, Timeline};
use crate::matching::Scorer;
use crate::ranking::Candidate;
use crate::retrieve::{Passage, PassageId, Source};
use crate::{Error, Result, SearchRequest, Standing, Verdict};

pub(super) struct Chosen<'a> {
    pub candidate: Candidate<'a>,
    pub standing: Standing,
    /// The passages that the hit shows: its own, and those around it that no better hit has.
    pub stretch: Range<PassageId>,
}

pub(super) struct Selection<'a> {
    source: &'a dyn Source,
    timeline: &'a Timeline<'a>,
    scorer: &'a Scorer,
    request: &'a SearchRequest,
    hits: Vec<Chosen<'a>>,
    blocked: Vec<Chosen<'a>>,
    /// The stretches that each document has among the hits.
    taken: FxHashMap<PassageId, Vec<Range<PassageId>>>,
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
        let (ids, mut sections): (Vec<_>, _) =
            (candidates.iter().map(|candidate| candidate.passage.id).collect(), Vec::new());
        for (at, candidate) in candidates.into_iter().enumerate() {
            if at == sections.len() {
                sections.extend(
                    self.source.sections(&ids[at..ids.len().min(at + wanted)], self.request.characters_wanted())?,
                );
            }
            let score = candidate.score;
            if score < least {
                return Ok(true);
            }
            self.consider(candidate, sections[at].clone(), least)?;
            // An atypical environment lowers a hit's score, so a later candidate may still overtake it.
            if self.hits.len() >= wanted
                && self.hits.iter().filter(|hit| hit.candidate.score >= score).count() >= wanted
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn consider(&mut self, mut candidate: Candidate<'a>, mut section: Range<PassageId>, least: f32) -> Result<()> {
        let own = candidate.passage.document.start;
        let plain = || Ruling { document: own, standing: Standing::default(), factor: 1.0 };
        let ruling = if candidate.passage.has_lifecycle { self.timeline.rule(own)? } else { Some(plain()) };
        let Some(Ruling { document, standing, factor }) = ruling else { return Ok(()) };
        if document != own {
            candidate.passage = self.best_passage(document)?;
            candidate.judgements.clear();
            section = self.source.sections(&[candidate.passage.id], self.request.characters_wanted())?.swap_remove(0);
        }
        candidate.score *= factor;
        let (id, taken) = (candidate.passage.id, self.taken.get(&document).map_or(&[][..], Vec::as_slice));
        let is_wanted = taken.len() < self.request.passages_wanted() && candidate.score >= least;
        if let Some(free) = free_part(section, id, taken).filter(|_| is_wanted) {
            let stretch = self.short_of_siblings(free, id)?;
            self.taken.entry(document).or_default().push(stretch.clone());
            if standing.blocked_by.is_empty() {
                self.hits.push(Chosen { candidate, standing, stretch });
            } else if self.request.show_blocked && self.blocked.len() < self.request.hits_wanted() {
                self.blocked.push(Chosen { candidate, standing, stretch });
            }
        }
        Ok(())
    }

    /// A hit about Mate60 does not grow into the paragraph about Mate50.
    fn short_of_siblings(&self, stretch: Range<PassageId>, own: PassageId) -> Result<Range<PassageId>> {
        let query = &self.scorer.query;
        if query.names.is_empty() || stretch.len() == 1 {
            return Ok(stretch);
        }
        let is_sibling = |passage: &Passage| {
            (0..query.names.len())
                .any(|name| query.judge(name, passage.cells, passage.heading_cells).verdict == Verdict::Sibling)
        };
        let others = self.source.fetch(&stretch.clone().filter(|&id| id != own).collect::<Vec<_>>())?;
        let siblings: Vec<_> = others.into_iter().filter(is_sibling).map(|other| other.id..other.id + 1).collect();
        Ok(free_part(stretch, own, &siblings).unwrap_or(own..own + 1))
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
    pub fn finish(mut self) -> [Vec<Chosen<'a>>; 2] {
        self.hits.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
        self.hits.truncate(self.request.hits_wanted());
        [self.hits, self.blocked]
    }
}

/// The part of a section around `passage` that nothing has taken. `None` if a hit already shows the passage.
fn free_part(section: Range<PassageId>, passage: PassageId, taken: &[Range<PassageId>]) -> Option<Range<PassageId>> {
    taken.iter().try_fold(section, |free, other| match () {
        () if other.end <= passage => Some(free.start.max(other.end)..free.end),
        () if passage < other.start => Some(free.start..free.end.min(other.start)),
        () => None,
    })
}
