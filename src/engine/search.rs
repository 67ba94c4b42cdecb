//! A search from end to end: restrict, understand, retrieve and rank in rounds, select, present.

use std::rc::Rc;
use std::time::Instant;

use super::hits::Presenter;
use super::inspect::pending_among;
use super::rounds::Rounds;
use super::select::Selection;
use super::{Searcher, gate};
use crate::embed::Vectors;
use crate::error::require;
use crate::index::Filter;
use crate::lifecycle::{Timeline, Viewpoint};
use crate::matching::{Scorer, Similarity};
use crate::query::{Context, Query, Statistics, Syntax};
use crate::ranking::{Finding, Ranker};
use crate::retrieve::local::LocalSource;
use crate::retrieve::{Question, Source};
use crate::time::Clock;
use crate::vectors::{self, Quantized};
use crate::{Mode, Purpose, QueryExplanation, Result, SearchRequest, SearchResponse};

impl Searcher<'_> {
    /// Searches.
    pub fn search(&self, request: &SearchRequest) -> Result<SearchResponse> {
        self.search_with(request, false)
    }

    /// The slow twin of [`Self::search`]: it scores every passage and compares every vector. For measuring recall.
    pub fn search_exhaustively(&self, request: &SearchRequest) -> Result<SearchResponse> {
        self.search_with(request, true)
    }

    /// The vector that a search for `query` would use, or `None` if the index has no model of its own.
    pub fn embed_query(&self, query: &str) -> Result<Option<Vec<f32>>> {
        self.query_vector(&Syntax::parse(query))
    }

    fn search_with(&self, request: &SearchRequest, is_exhaustive: bool) -> Result<SearchResponse> {
        let started = Instant::now();
        request.check()?;
        let (snapshot, settings) = (&*self.snapshot, &self.snapshot.manifest.settings);
        let (clock, syntax) = (snapshot.clock.at(request.now.as_deref())?, Syntax::parse(&request.query));
        let viewpoint = Viewpoint::of(request, &clock)?;
        let source = self.source(request, &syntax, &clock, viewpoint.known_at)?;

        let similarity = self.similarity(request, &syntax, &source)?;
        let mode = if similarity.is_none() && request.mode == Mode::Hybrid { Mode::Lexical } else { request.mode };
        let lexicon = self.index.lexicon(snapshot)?;
        let context =
            Context { without: &request.without, lexicon: &lexicon, clock: &clock, weights: settings.weights };
        let query = Rc::new(Query::new(&syntax, context, &source)?);
        let question =
            Question { mode, scorer: Scorer::new(Rc::clone(&query), source.mean_length()), similarity, is_exhaustive };
        let viewpoint = viewpoint.during(query.times.iter().map(|time| time.interval).collect());

        let response = answer(&source, request, &question, &Timeline::new(&source, settings, &clock, viewpoint))?;
        Ok(SearchResponse {
            time: query.times.iter().map(|time| clock.span(&query.source, time)).collect(),
            pending_vectors: pending_among(snapshot, &source.reader.visible),
            explain: request.explain.then(|| QueryExplanation { mode, ..query.explain(&syntax) }),
            took_ms: started.elapsed().as_micros() as f64 / 1000.0,
            ..response
        })
    }

    /// The passages that the caller may see, narrowed to those that the request allows.
    fn source(
        &self,
        request: &SearchRequest,
        syntax: &Syntax,
        clock: &Clock,
        known_at: Option<i64>,
    ) -> Result<LocalSource<'_>> {
        let mut reader = gate::reader(&self.snapshot, &request.viewer())?;
        let filter = request.filter.as_ref().map(|filter| Filter::parse(filter, Some(clock))).transpose()?;
        let passing = filter.map(|filter| filter.rows(&self.snapshot)).into_iter();
        for rows in passing.chain(known_at.map(|moment| self.snapshot.known_at(moment))) {
            reader.narrow(|allowed| allowed.intersect(&rows));
        }
        let mut source = LocalSource::new(reader);
        source.apply_syntax(syntax);
        Ok(source)
    }

    fn similarity(&self, request: &SearchRequest, syntax: &Syntax, source: &dyn Source) -> Result<Option<Similarity>> {
        let model = &self.snapshot.manifest.vectors;
        let unit = match &request.vector {
            Some(given) => {
                require!(*model != Vectors::None, "the request has a `vector`, but the index's model is `none`");
                vectors::check(given, model.dimensions())?;
                (request.mode != Mode::Lexical).then(|| vectors::unit(given))
            }
            None if request.mode == Mode::Lexical => None,
            None => self.query_vector(syntax)?,
        };
        require!(
            unit.is_some() || request.mode != Mode::Semantic,
            "a semantic search needs a `vector` or an index with a model; this one's is `{}`",
            model.public_name()
        );
        let Some(unit) = unit else { return Ok(None) };
        let background = if let Vectors::Model(record) = model { record.similarity_to_background(&unit) } else { 0.0 };
        let vector = Quantized::new(&unit);
        let sample = source.sample_cosines(&vector)?;
        Ok(Some(Similarity::new(vector, &sample, background, self.snapshot.manifest.settings.weights.semantic)))
    }

    fn query_vector(&self, syntax: &Syntax) -> Result<Option<Vec<f32>>> {
        let Some(embedder) = self.index.embedder(&self.snapshot)? else { return Ok(None) };
        let vector = embedder.embed(&[syntax.text.trim()], Purpose::Query)?.pop();
        vector.iter().try_for_each(|vector| embedder.check(vector, self.snapshot.manifest.vectors.dimensions()))?;
        Ok(vector)
    }
}

/// The hits and the name report, from any source.
fn answer(
    source: &dyn Source,
    request: &SearchRequest,
    question: &Question,
    timeline: &Timeline,
) -> Result<SearchResponse> {
    let mut rounds = Rounds::new(source, question, timeline);
    let pool = rounds.pool()?;
    let judges_names = matches!(question.mode, Mode::Lexical | Mode::Hybrid);
    let findings = if judges_names { Finding::of(&question.scorer.query.names, &pool) } else { Vec::new() };
    let mut presenter = Presenter { source, request, question, findings: &findings, evidence: Vec::new() };
    let names = presenter.names(&pool)?;

    let (mut ranker, mut selection) =
        (Ranker::new(question, &findings), Selection::new(source, timeline, &question.scorer, request));
    let mut next = Some(pool);
    while let Some(round) = next {
        presenter
            .evidence
            .extend(round.iter().filter(|_| request.explain).map(|candidate| (candidate.lexical, candidate.cosine)));
        let is_complete = selection.extend(rounds.release(round, &mut ranker)?)?;
        next = if is_complete { None } else { rounds.deepen()? };
    }
    let [hits, blocked] = selection.finish();
    Ok(SearchResponse {
        hits: presenter.hits(hits)?,
        blocked: presenter.hits(blocked)?,
        names,
        ..SearchResponse::default()
    })
}
