//! Queries and candidates for testing a stage, with no index behind them.

use std::rc::Rc;

use super::{Candidate, Stage};
use crate::analysis::{Cells, Text};
use crate::matching::Scorer;
use crate::query::{Context, Lexicon, Query, Statistics, Syntax, understand};
use crate::retrieve::Passage;
use crate::time::{Clock, DEFAULT_ZONE};
use crate::{Result, Weights};

/// A collection in which every term is equally rare.
struct Uniform;

impl Statistics for Uniform {
    fn passage_count(&self) -> usize {
        100
    }

    fn mean_length(&self) -> f32 {
        10.0
    }

    fn has_dates(&self) -> bool {
        true
    }

    fn frequencies(&self, terms: &[&[u16]]) -> Result<Vec<usize>> {
        Ok(vec![1; terms.len()])
    }

    fn terms_starting(&self, _: &[String], _: &dyn Fn(&str) -> bool) -> Result<Vec<(String, usize)>> {
        Ok(Vec::new())
    }

    fn has_phrase(&self, _: Cells) -> Result<bool> {
        Ok(true)
    }

    fn word_of(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }
}

pub(super) fn clock() -> Clock {
    Clock::new(DEFAULT_ZONE, Some("2025-10-15")).unwrap()
}

pub(super) fn scorer(query: &str) -> Scorer {
    let context = Context {
        without: &[],
        lexicon: &Lexicon::default(),
        clock: &clock(),
        weights: Weights::default(),
        splits: true,
    };
    Scorer::new(
        Rc::new(understand(&Syntax::parse(query), context, &Uniform).unwrap().parts.remove(0)),
        Uniform.mean_length(),
    )
}

/// A candidate that has been judged, and that starts with a score of 1.
pub(super) fn candidate(query: &Query, text: &str) -> Candidate<'static> {
    let cells = Box::leak(Box::new(Text::new(text))).cells();
    let judgements = (0..query.names.len()).map(|name| query.judge(name, cells, 0)).collect();
    Candidate {
        passage: Passage { cells, ..Passage::default() },
        score: 1.0,
        judgements,
        is_in_pool: true,
        ..Candidate::default()
    }
}

/// Fits a stage to the pool and applies it. A candidate that it drops has no score.
pub(super) fn scores(stage: &mut dyn Stage, pool: &mut [Candidate]) -> Vec<Option<f32>> {
    stage.fit(pool);
    pool.iter_mut().map(|candidate| stage.apply(candidate).then_some(candidate.score)).collect()
}
