//! A search from end to end.

use std::collections::HashMap;
use std::time::Instant;

use super::hits::Presenter;
use super::inspect::pending_among;
use super::{Index, gate};
use crate::analysis::{Text, terms};
use crate::embed::Vectors;
use crate::error::require;
use crate::index::{Filter, Reader, RowId, RowSet, Snapshot};
use crate::lifecycle::{Ruling, Timeline, Viewpoint};
use crate::query::{Context, Query, Syntax};
use crate::ranking::{Candidate, Probe, Ranker};
use crate::vectors::{self, Quantized};
use crate::{Mode, Purpose, QueryExplanation, Result, SearchRequest, SearchResponse, Standing};

/// Candidates beyond those for the wanted hits, since rescoring reorders them.
const SPARE_CANDIDATES: usize = 25;
/// A search that still lacks hits with this many candidates returns what it has.
const DEEPEST: usize = 1 << 18;

impl Index {
    /// Searches the latest commit.
    pub fn search(&self, request: &SearchRequest) -> Result<SearchResponse> {
        self.search_with(request, false)
    }

    /// The slow twin of [`Self::search`]: it scores every passage and compares every vector. For measuring recall.
    pub fn search_exhaustively(&self, request: &SearchRequest) -> Result<SearchResponse> {
        self.search_with(request, true)
    }

    /// The vector that a search for `query` would use, or `None` if the index has no model of its own.
    pub fn embed_query(&self, query: &str) -> Result<Option<Vec<f32>>> {
        self.query_vector(&*self.store.snapshot()?, &Syntax::parse(query))
    }

    fn search_with(&self, request: &SearchRequest, is_exhaustive: bool) -> Result<SearchResponse> {
        let started = Instant::now();
        request.check()?;
        let snapshot = &*self.store.snapshot()?;
        let (clock, syntax) = (snapshot.clock.at(request.now.as_deref())?, Syntax::parse(&request.query));
        let mut reader = gate::reader(snapshot, &request.viewer())?;
        if let Some(filter) = &request.filter {
            let passing = Filter::parse(filter, Some(&clock))?.rows(snapshot);
            reader.narrow(|allowed| allowed.intersect(&passing));
        }
        let viewpoint = Viewpoint::of(request, &clock)?;
        if let Some(known_at) = viewpoint.known_at {
            reader.narrow(|allowed| allowed.intersect(&snapshot.known_at(known_at)));
        }
        apply_syntax(&mut reader, &syntax);
        let probe = self.probe(snapshot, request, &syntax)?;
        let mode = if probe.is_none() && request.mode == Mode::Hybrid { Mode::Lexical } else { request.mode };

        let lexicon = self.lexicon(snapshot)?;
        let context = Context {
            request,
            reader: &reader,
            lexicon: &lexicon,
            clock: &clock,
            weights: snapshot.manifest.settings.weights,
        };
        let query = Query::new(&syntax, context);
        let viewpoint = viewpoint.during(query.times.iter().map(|time| time.interval).collect());
        let timeline = Timeline::new(&reader, &snapshot.manifest.settings, &clock, viewpoint);
        let holds_during =
            |row, interval| timeline.holds_during(snapshot.document_rows(row).start, interval).unwrap_or(false);
        let mut ranker = Ranker::new(&query, context, mode, probe.as_ref(), &holds_during);

        let wanted = request.hits_wanted();
        let mut depth = if is_exhaustive { reader.allowed_count + 1 } else { SPARE_CANDIDATES + wanted * 3 / 2 };
        let mut effort = if is_exhaustive { f32::INFINITY } else { (depth as f32 / 64.0).max(1.0).sqrt() };
        let (selection, ranking) = loop {
            let ranking = ranker.rank(depth, effort)?;
            let selection = select(&ranking.candidates, request, &timeline, &mut ranker, snapshot)?;
            if selection.is_complete || ranking.is_exhaustive || depth >= DEEPEST.min(reader.allowed_count) {
                break (selection, ranking);
            }
            // Siblings, ended facts or one long document took the places.
            (depth, effort) = (depth * 4, effort * 2.0);
        };

        selection.hits.iter().for_each(|(hit, _)| reader.prefetch_hit(hit.row));
        let presenter = Presenter {
            snapshot,
            request,
            query: &query,
            ranker: &ranker,
            ranking: &ranking,
            spent: Default::default(),
        };
        let present = |chosen: Vec<(Candidate, Standing)>| {
            chosen.into_iter().map(|(candidate, standing)| presenter.hit(&candidate, standing)).collect::<Result<_>>()
        };
        Ok(SearchResponse {
            hits: present(selection.hits)?,
            blocked: present(selection.blocked)?,
            names: presenter.names()?,
            time: query.times.iter().map(|time| clock.span(&query.source, time)).collect(),
            pending_vectors: pending_among(snapshot, &reader.visible),
            explain: request.explain.then(|| QueryExplanation { mode, ..query.explain(&syntax) }),
            took_ms: started.elapsed().as_micros() as f64 / 1000.0,
        })
    }

    fn probe(&self, snapshot: &Snapshot, request: &SearchRequest, syntax: &Syntax) -> Result<Option<Probe>> {
        let model = &snapshot.manifest.vectors;
        let unit = match &request.vector {
            Some(given) => {
                require!(*model != Vectors::None, "the request has a `vector`, but the index's model is `none`");
                vectors::check(given, model.dimensions())?;
                Some(vectors::unit(given)).filter(|_| request.mode != Mode::Lexical)
            }
            None if request.mode == Mode::Lexical => None,
            None => self.query_vector(snapshot, syntax)?,
        };
        require!(
            unit.is_some() || request.mode != Mode::Semantic,
            "a semantic search needs a `vector` or an index with a model; this one's is `{}`",
            model.name()
        );
        let background =
            |unit: &[f32]| if let Vectors::Model(record) = model { record.similarity_to_background(unit) } else { 0.0 };
        Ok(unit.map(|unit| Probe { background: background(&unit), vector: Quantized::new(&unit) }))
    }

    fn query_vector(&self, snapshot: &Snapshot, syntax: &Syntax) -> Result<Option<Vec<f32>>> {
        let Some(embedder) = self.embedder(snapshot)? else { return Ok(None) };
        let vector = embedder.embed(&[syntax.text.trim()], Purpose::Query)?.pop();
        vector.iter().try_for_each(|vector| embedder.check(vector, snapshot.manifest.vectors.dimensions()))?;
        Ok(vector)
    }
}

/// A strict phrase keeps only its passages; an excluded word drops the documents that have it.
fn apply_syntax(reader: &mut Reader, syntax: &Syntax) {
    let snapshot = reader.snapshot;
    for word in &syntax.excluded {
        let documents = RowSet::of(
            snapshot.row_limit(),
            holders(reader, word).into_iter().flat_map(|row| snapshot.document_rows(row)),
        );
        reader.narrow(|allowed| allowed.subtract(&documents));
    }
    if let Some(phrase) = &syntax.phrase {
        let holders = RowSet::of(snapshot.row_limit(), holders(reader, phrase));
        reader.narrow(|allowed| allowed.intersect(&holders));
    }
}

/// The allowed passages that have `phrase` word for word.
fn holders(reader: &Reader, phrase: &str) -> Vec<RowId> {
    let text = Text::new(phrase);
    let cells = text.cells();
    let mut required: Vec<_> =
        terms::pairs(cells).map(|(left, right)| terms::pair_key(cells, left, right)).take(32).collect();
    if required.is_empty() {
        required.extend(cells.units().take(32));
    }
    let required: Vec<_> = required.into_iter().map(|term| reader.term(&cells.codes[term])).collect();
    let has_phrase = |&row: &RowId| {
        let passage = reader.snapshot.cells(row);
        let is_at = |at: usize| {
            passage.codes[at..].starts_with(cells.codes)
                && [at, at + cells.len()].iter().all(|&edge| passage.is_unit_edge(edge))
                && (1..cells.len()).all(|inner| passage.continues(at + inner) || !cells.continues(inner))
        };
        (0..passage.len()).any(is_at)
    };
    if required.is_empty() {
        Vec::new()
    } else {
        reader.rows_with_all(reader.allowed(), &required).iter().filter(has_phrase).collect()
    }
}

struct Selection {
    hits: Vec<(Candidate, Standing)>,
    blocked: Vec<(Candidate, Standing)>,
    /// Whether more candidates could add no hit.
    is_complete: bool,
}

/// Walks down the ranking, keeping what holds now, up to the wanted passages of each document.
fn select(
    candidates: &[Candidate],
    request: &SearchRequest,
    timeline: &Timeline,
    ranker: &mut Ranker,
    snapshot: &Snapshot,
) -> Result<Selection> {
    let (wanted, per_document, least) =
        (request.hits_wanted(), request.passages.unwrap_or(1), request.min_score.unwrap_or(0.0));
    let mut selection = Selection { hits: Vec::with_capacity(wanted), blocked: Vec::new(), is_complete: false };
    let mut taken: HashMap<RowId, Vec<RowId>> = HashMap::new();
    for candidate in candidates {
        // An atypical environment lowers a score, so a later candidate may still overtake.
        let is_overtaken = |hits: &[(Candidate, Standing)]| {
            hits.iter().filter(|(hit, _)| hit.score >= candidate.score).count() >= wanted
        };
        if candidate.score < least || (selection.hits.len() >= wanted && is_overtaken(&selection.hits)) {
            selection.is_complete = true;
            break;
        }
        let ruling = match snapshot.with_lifecycle.contains(candidate.row) {
            true => timeline.rule(snapshot.document_rows(candidate.row).start)?,
            false => Some(Ruling { document: candidate.row, standing: Standing::default(), factor: 1.0 }),
        };
        let Some(Ruling { document, standing, factor }) = ruling else { continue };
        let rows = snapshot.document_rows(document);
        let row = if rows.contains(&candidate.row) { candidate.row } else { ranker.best_passage(rows.clone()) };
        let (passages, score) = (taken.entry(rows.start).or_default(), candidate.score * factor);
        if passages.len() < per_document && !passages.contains(&row) && score >= least {
            passages.push(row);
            let judgements = if row == candidate.row { candidate.judgements.clone() } else { Vec::new() };
            let chosen = if standing.blocked_by.is_empty() { &mut selection.hits } else { &mut selection.blocked };
            chosen.push((candidate.shown_as(row, score, judgements), standing));
        }
    }
    selection.is_complete |= selection.hits.len() >= wanted;
    selection.hits.sort_by(|(a, _), (b, _)| b.score.total_cmp(&a.score));
    selection.hits.truncate(wanted);
    selection.blocked.truncate(if request.show_blocked { wanted } else { 0 });
    Ok(selection)
}
