//! Runs labelled queries in every mode, and with each mechanism switched off.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use super::metrics::{Measures, quantile};
use super::{Change, LabelledQuery};
use crate::error::require;
use crate::{Hit, Index, Mode, Result, SearchRequest, Stage};

const MISSES: usize = 10;

/// The results on one set.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The index's model.
    pub model: String,
    /// Its documents.
    pub documents: usize,
    /// The queries that have an answer.
    pub queries: usize,
    /// The median time to embed a query, which the runs' latencies leave out.
    pub embedding_ms: Option<f64>,
    /// One for each mode that the index can run. The last is the default.
    pub modes: Vec<Run>,
    /// The default mode with its reranker, or one mechanism, switched off.
    pub ablations: Vec<Run>,
    /// The default mode's worst queries.
    pub misses: Vec<Miss>,
    /// How well a score tells an answer from none.
    pub threshold: Option<Threshold>,
}

/// One way of searching, over all the queries.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The mode, or the mechanism that was switched off.
    pub name: String,
    /// Over all queries.
    #[serde(flatten)]
    pub measures: Measures,
    /// This run less the default mode, paired by query.
    pub difference: Measures,
    /// For each kind of query.
    pub kinds: BTreeMap<String, Measures>,
    /// The median latency.
    pub p50_ms: f64,
    /// The 99th percentile.
    pub p99_ms: f64,
}

/// A query that went badly.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Miss {
    /// Its text.
    pub query: String,
    /// Its best document.
    pub expected: String,
    /// Where a relevant document first ranked, from 1.
    pub rank: Option<usize>,
    /// What ranked first.
    pub first: Option<String>,
}

/// Scores of answers against scores of what is none.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Threshold {
    /// How many queries have no answer. With none, each query's best wrong hit stands in for one.
    pub unanswerable: usize,
    /// The share of found answers that score 0.5 or more.
    pub answers_kept: f64,
    /// The share of non-answers that score less.
    pub non_answers_dropped: f64,
    /// The threshold with the highest sum of the two.
    pub suggested: f32,
    /// `answers_kept` there.
    pub answers_kept_at_suggested: f64,
    /// `non_answers_dropped` there.
    pub non_answers_dropped_at_suggested: f64,
}

/// The hits and latency of each query.
type Answers = Vec<(Vec<Hit>, f64)>;

/// Evaluates an index that has the set's documents. `with_ablations` adds a run for each mechanism.
pub(super) fn evaluate(index: &Index, queries: &[LabelledQuery], with_ablations: bool) -> Result<Report> {
    require!(queries.iter().any(|query| !query.relevant.is_empty()), "no query has an expected document");
    index.warm_up()?;
    let (mut requests, mut embedding_ms) = (Vec::new(), Vec::new());
    for (done, query) in queries.iter().enumerate() {
        index.observer.step(Stage::Evaluate, done, queries.len())?;
        let started = Instant::now();
        let embedded = index
            .embed_query(&query.request.query)?
            .inspect(|_| embedding_ms.push(started.elapsed().as_secs_f64() * 1e3));
        requests.push(SearchRequest {
            k: Some(10),
            passages: Some(1),
            vector: query.request.vector.clone().or(embedded),
            ..query.request.clone()
        });
    }
    index.observer.step(Stage::Evaluate, queries.len(), queries.len())?;
    let answer = |mode: Mode, change: Change| {
        let search = |request: &SearchRequest| {
            let response = super::search(index, change.applied_to(SearchRequest { mode, ..request.clone() }))?;
            Ok((response.hits.into_iter().flat_map(Hit::with_copies).take(10).collect(), response.took_ms))
        };
        requests.iter().map(search).collect::<Result<Answers>>()
    };
    let default = answer(Mode::Hybrid, Change::Nothing)?;
    let run = |name: String, answers: Answers| summarise(name.to_lowercase(), queries, &answers, &default);
    let has_vectors = requests.iter().all(|request| request.vector.is_some());
    let modes: &[Mode] =
        if has_vectors { &[Mode::Lexical, Mode::Semantic, Mode::Rrf, Mode::Hybrid] } else { &[Mode::Lexical] };
    let ablation = |(name, change)| Ok(run(name, answer(Mode::Hybrid, change)?));
    let in_mode = |mode: Mode| if mode == Mode::Hybrid { Ok(default.clone()) } else { answer(mode, Change::Nothing) };
    let stats = index.stats()?;
    Ok(Report {
        model: stats.model,
        documents: stats.documents,
        queries: answerable(queries, &default).count(),
        embedding_ms: (!embedding_ms.is_empty()).then(|| quantile(&mut embedding_ms, 0.5)),
        modes: modes.iter().map(|&mode| Ok(run(format!("{mode:?}"), in_mode(mode)?))).collect::<Result<_>>()?,
        ablations: super::variations(index, with_ablations)?
            .into_iter()
            .skip(1)
            .map(ablation)
            .collect::<Result<_>>()?,
        misses: misses(queries, &default),
        threshold: threshold(queries, &default),
    })
}

fn answerable<'a>(
    queries: &'a [LabelledQuery],
    answers: &'a Answers,
) -> impl Iterator<Item = (&'a LabelledQuery, &'a [Hit], Measures<f64>)> {
    queries.iter().zip(answers).filter(|(query, _)| !query.relevant.is_empty()).map(|(query, (hits, _))| {
        (
            query,
            &hits[..],
            Measures::of_ranking(&hits.iter().map(|hit| hit.id.as_str()).collect::<Vec<_>>(), &query.relevant),
        )
    })
}

fn summarise(name: String, queries: &[LabelledQuery], answers: &Answers, default: &Answers) -> Run {
    let mut kinds: BTreeMap<String, Vec<Measures<f64>>> = BTreeMap::new();
    answerable(queries, answers)
        .for_each(|(query, _, measures)| kinds.entry(query.kind.clone()).or_default().push(measures));
    let each: Vec<_> = answerable(queries, answers).map(|(.., measures)| measures).collect();
    let differences: Vec<_> =
        each.iter().zip(answerable(queries, default)).map(|(own, (.., default))| own.minus(default)).collect();
    let mut latencies: Vec<f64> = answers.iter().map(|&(_, took_ms)| took_ms).collect();
    Run {
        name,
        measures: Measures::mean(&each),
        difference: Measures::mean(&differences),
        kinds: kinds.into_iter().map(|(kind, each)| (kind, Measures::mean(&each))).collect(),
        p50_ms: quantile(&mut latencies, 0.5),
        p99_ms: quantile(&mut latencies, 0.99),
    }
}

fn misses(queries: &[LabelledQuery], answers: &Answers) -> Vec<Miss> {
    let mut missed: Vec<_> = answerable(queries, answers).filter(|(.., measures)| measures.hit1 == 0.0).collect();
    missed.sort_by(|a, b| a.2.ndcg10.total_cmp(&b.2.ndcg10));
    let miss = |(query, hits, _): (&LabelledQuery, &[Hit], _)| Miss {
        query: query.request.query.clone(),
        expected: query
            .relevant
            .iter()
            .max_by_key(|&(id, grade)| (grade, id))
            .map(|(id, _)| id.clone())
            .unwrap_or_default(),
        rank: hits.iter().position(|hit| query.relevant.contains_key(&hit.id)).map(|rank| rank + 1),
        first: hits.first().map(|hit| hit.id.clone()),
    };
    missed.into_iter().take(MISSES).map(miss).collect()
}

fn threshold(queries: &[LabelledQuery], answers: &Answers) -> Option<Threshold> {
    let unanswerable = queries.iter().filter(|query| query.relevant.is_empty()).count();
    let best = |is_relevant: bool| {
        queries.iter().zip(answers).map(move |(query, (hits, _))| {
            (query, hits.iter().find(|hit| query.relevant.contains_key(&hit.id) == is_relevant).map(|hit| hit.score))
        })
    };
    let right: Vec<f32> = best(true).filter_map(|(_, score)| score).collect();
    let wrong: Vec<f32> = best(false)
        .filter(|(query, _)| unanswerable == 0 || query.relevant.is_empty())
        .map(|(_, score)| score.unwrap_or(0.0))
        .collect();
    let passing = |scores: &[f32], threshold: f32| {
        scores.iter().filter(|&&score| score >= threshold).count() as f64 / scores.len() as f64
    };
    let shares = |threshold: f32| (passing(&right, threshold), 1.0 - passing(&wrong, threshold));
    let merit = |threshold: f32| shares(threshold).0 + shares(threshold).1;
    let suggested = (1..100u8)
        .map(|step| f32::from(step) / 100.0)
        .max_by(|&a, &b| merit(a).total_cmp(&merit(b)))
        .filter(|_| !right.is_empty())?;
    let ((answers_kept, non_answers_dropped), (answers_kept_at_suggested, non_answers_dropped_at_suggested)) =
        (shares(0.5), shares(suggested));
    Some(Threshold {
        unanswerable,
        answers_kept,
        non_answers_dropped,
        suggested,
        answers_kept_at_suggested,
        non_answers_dropped_at_suggested,
    })
}
