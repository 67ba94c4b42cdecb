//! An index's reranker, and which candidates it reads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Index;
use crate::embed::Reranker;
use crate::passages::Reading;
use crate::ranking::{Candidate, Finding, Ranker};
use crate::retrieve::{Question, Source, Stored};
use crate::tuning::pool;
use crate::{Error, Result};

/// After a failure that took this long, searches do without the reranker for a while, so that they do not all wait.
const STALL: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_secs(30);

impl Index {
    /// Loads a reranker, unless it is the one that was loaded last.
    pub(super) fn reranker(&self, source: &str) -> Result<Arc<Reranker>> {
        let mut cached = self.reranker.lock();
        match cached.as_ref().filter(|(known, _)| known == source) {
            Some((_, reranker)) => Ok(Arc::clone(reranker)),
            None => Ok(Arc::clone(&cached.insert((source.into(), Reranker::load(source, &*self.observer)?.into())).1)),
        }
    }

    /// Runs `task` with a reranker, and returns whether it worked. If not, the search goes on without it. The cause
    /// may name a server, so it is for the index's owner and not for the caller.
    pub(super) fn try_reranker(&self, source: &str, task: impl FnOnce(&Reranker) -> Result<()>) -> Result<bool> {
        let started = Instant::now();
        if self.reranker_stalled.lock().as_ref().is_some_and(|(known, at)| known == source && at.elapsed() < PAUSE) {
            return Ok(false);
        }
        match self.reranker(source).and_then(|reranker| task(&reranker)) {
            Err(error @ (Error::Model(_) | Error::Invalid(_) | Error::Io { .. })) => {
                *self.reranker_stalled.lock() = (started.elapsed() > STALL).then(|| (source.into(), Instant::now()));
                self.observer.notice(&format!("the search was not reranked: {error}"));
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }
}

/// Gives a logit to those of the pool that rank best without one, so that none is spent on a sibling.
pub(super) fn rerank(
    reranker: &Reranker,
    source: &dyn Source,
    question: &Question,
    findings: &[Option<Finding>],
    pool: &mut [Candidate],
) -> Result<()> {
    let mut best = pool.to_vec();
    Ranker::new(question, findings, false).rank(&mut best);
    best.sort_unstable_by(Candidate::order);
    best.truncate(pool::RERANKED);
    let ids = best.iter().map(|candidate| candidate.passage.id);
    let reading = |Stored { header, place, text, .. }| Reading {
        title: header.title().to_owned(),
        headings: place.headings,
        text: text.to_owned(),
    };
    let readings: Vec<_> =
        source.load(&Vec::from_iter(ids.clone().map(|id| (id, id..id + 1))))?.into_iter().map(reading).collect();
    for (id, logit) in ids.zip(reranker.logits(&question.scorer.query.wording, &readings)?) {
        pool.iter_mut()
            .filter(|candidate| candidate.passage.id == id)
            .for_each(|candidate| candidate.logit = Some(logit));
    }
    Ok(())
}
