//! Adding, replacing and deleting documents.

use std::collections::HashSet;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::Index;
use super::prepare::{Entry, Prepared, Preparer};
use crate::analysis::words;
use crate::embed::Vectors;
use crate::index::keys::{self, Key};
use crate::index::{Column, RowId, Snapshot, Transaction};
use crate::lifecycle::Gate;
use crate::vectors::Quantized;
use crate::{Document, Error, Purpose, Result, Stage, Viewer};

/// Input is committed in batches of about this many bytes, which bounds both memory and the time under the lock.
const BATCH_BYTES: usize = 64 << 20;
/// Up to this many passages are embedded before their commit. More are searchable by their words first.
const EMBEDDED_AT_ONCE: usize = 64;
/// Documents are prepared this many at a time, between looks at the observer.
const STEP: usize = 8192;

/// What a write did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[must_use = "documents may have been rejected; `into_result` turns that into an error"]
#[non_exhaustive]
pub struct AddReport {
    /// Documents that were added or replaced.
    pub added: usize,
    /// Documents that the index already had, exactly.
    pub unchanged: usize,
    /// Documents that were forgotten earlier, and so were not written again.
    pub forgotten: usize,
    /// Bad documents. The others are kept.
    pub rejected: Vec<Rejection>,
}

/// A document that was not written, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Rejection {
    /// Its place in the input, from 0.
    pub position: usize,
    /// The [code](Error::code) of the error.
    pub code: &'static str,
    /// The cause.
    pub message: String,
}

impl AddReport {
    /// The number of documents that the index now has from the input, or an error if any was rejected.
    pub fn into_result(self) -> Result<usize> {
        let kept = self.added + self.unchanged;
        let Some(first) = self.rejected.first() else { return Ok(kept) };
        Err(Error::Invalid(format!(
            "document {}: {} ({} rejected, {kept} kept)",
            first.position,
            first.message,
            self.rejected.len()
        )))
    }

    pub(crate) fn count(&mut self, position: usize, outcome: Result<Outcome>) {
        match outcome {
            Ok(Outcome::Added) => self.added += 1,
            Ok(Outcome::Unchanged) => self.unchanged += 1,
            Ok(Outcome::Forgotten) => self.forgotten += 1,
            Err(error) => self.rejected.push(Rejection { position, code: error.code(), message: error.to_string() }),
        }
    }
}

/// What became of a good document.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Added,
    Unchanged,
    Forgotten,
}

/// The changes of one commit.
#[cfg(feature = "files")]
#[derive(Default)]
pub(crate) struct Batch {
    /// An error stands for input that could not even be read as a document.
    entries: Vec<Result<Entry>>,
    bytes: usize,
    /// Whose view limits each entry: it may replace only what they own.
    writers: Vec<Option<Viewer>>,
    /// Files whose entries these are.
    pub files: Vec<FileChange>,
}

/// A file that sync has read again, or found gone.
#[derive(Default)]
pub(crate) struct FileChange {
    pub root: String,
    pub path: String,
    /// Its entries in this batch. A large file has others in earlier ones.
    pub entries: std::ops::Range<usize>,
    /// The documents that it has now; its others are deleted. `None` if it was not read.
    pub kept: Option<HashSet<Key>>,
    /// Whose upload it is. Only documents that they own are deleted.
    pub writer: Option<Viewer>,
    /// What sync remembers of it; `None` if it is gone.
    pub record: Option<Value>,
}

/// What a batch did: an outcome for each entry, and the number of documents that files no longer have.
pub(crate) struct Committed {
    pub outcomes: Vec<Result<Outcome>>,
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    pub removed: usize,
    /// The passages whose text the index had no vector for.
    pub embedded: usize,
}

impl Committed {
    /// Whether those were too many to embed before the commit.
    pub fn left_pending(&self) -> bool {
        self.embedded > EMBEDDED_AT_ONCE
    }
}

#[cfg(feature = "files")]
impl Batch {
    pub fn push(&mut self, entry: Result<Entry>, writer: Option<Viewer>) {
        self.bytes += size(&entry);
        self.entries.push(entry);
        self.writers.push(writer);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= BATCH_BYTES
    }
}

/// What an entry counts towards [`BATCH_BYTES`].
fn size(entry: &Result<Entry>) -> usize {
    32 + entry.as_ref().map_or(0, |Entry { document, .. }| {
        document.text.len()
            + document.title.len()
            + 64 * document.metadata.len()
            + document.vector.as_ref().map_or(0, Vec::len)
    })
}

impl Index {
    /// Adds or replaces documents. When it returns they are durable, and searchable by words and by vectors.
    ///
    /// A bad document costs only itself: see [`AddReport::rejected`].
    pub fn add(&self, documents: impl IntoIterator<Item = Document>) -> Result<AddReport> {
        self.add_parsed(documents.into_iter().map(Ok))
    }

    /// Like [`Self::add`] for documents that are still being parsed: an error is that document's rejection.
    pub fn add_parsed(&self, documents: impl IntoIterator<Item = Result<Document>>) -> Result<AddReport> {
        let (mut documents, mut report, mut position) = (documents.into_iter().peekable(), AddReport::default(), 0..);
        let mut left_pending = false;
        words::start_loading();
        while documents.peek().is_some() {
            let mut bytes = 0;
            let entries = std::iter::from_fn(|| {
                let entry = documents.next_if(|_| bytes < BATCH_BYTES)?.map(Entry::from);
                bytes += size(&entry);
                Some(entry)
            });
            let committed = self.commit_entries(entries, &[], Vec::new())?;
            left_pending |= committed.left_pending();
            committed
                .outcomes
                .into_iter()
                .zip(&mut position)
                .for_each(|(outcome, position)| report.count(position, outcome));
        }
        // A small write does not wait for the vectors of someone else's large import.
        if left_pending || report.added == 0 { self.settle() } else { self.tidy_if_idle() }.map(|()| report)
    }

    /// Deletes documents of one scope, and returns how many there were. Their text stays on disk until a merge;
    /// [`Self::forget`] erases it.
    pub fn delete(&self, ids: &[impl AsRef<str>], scope: Option<&str>) -> Result<usize> {
        self.delete_as(ids, scope, None)
    }

    /// A document that `viewer` may not see counts as missing.
    pub(crate) fn delete_as(
        &self,
        ids: &[impl AsRef<str>],
        scope: Option<&str>,
        viewer: Option<&Viewer>,
    ) -> Result<usize> {
        scope.iter().try_for_each(|scope| crate::api::check_name("scope", scope))?;
        let deleted = self.store.write(|transaction| {
            let snapshot = transaction.snapshot.clone();
            Gate::new(&snapshot)?.check_thawed(scope)?;
            let mut deleted = HashSet::new();
            for row in ids.iter().filter_map(|id| snapshot.row_with(&keys::document(scope, id.as_ref()))) {
                let document = snapshot.header(row)?.document;
                if viewer.is_none_or(|viewer| viewer.sees(&document)) && deleted.insert(row) {
                    check_owned(&snapshot, row, viewer)?;
                    transaction.delete(row);
                }
            }
            Ok(deleted.len())
        })?;
        self.tidy_if_idle().map(|()| deleted)
    }

    #[cfg(feature = "files")]
    pub(crate) fn commit(&self, batch: Batch) -> Result<Committed> {
        self.commit_entries(batch.entries.into_iter(), &batch.writers, batch.files)
    }

    /// An entry past the end of `writers` is the owner's.
    fn commit_entries(
        &self,
        mut entries: impl Iterator<Item = Result<Entry>>,
        writers: &[Option<Viewer>],
        files: Vec<FileChange>,
    ) -> Result<Committed> {
        let mut next_step = || entries.by_ref().take(STEP).collect::<Vec<_>>();
        let (mut step, snapshot) = (next_step(), self.store.snapshot()?);
        let (vectors, clock) = (&snapshot.manifest.vectors, snapshot.clock.at(None)?);
        let embedder = if step.is_empty() { None } else { self.embedder(&snapshot)? };
        let usable_length = |entry: &Entry| {
            entry.document.vector.as_ref().filter(|vector| crate::vectors::check(vector, None).is_ok()).map(Vec::len)
        };
        let (mut dimensions, mut prepared) = (vectors.dimensions(), Vec::new());
        while !step.is_empty() {
            dimensions = dimensions.or_else(|| step.iter().flatten().find_map(usable_length));
            let preparer = Preparer { vectors, embedder: embedder.as_deref(), clock: &clock, dimensions };
            let is_last = step.len() < STEP;
            let prepare = || prepared.par_extend(step.into_par_iter().map(|entry| preparer.prepare(entry?)));
            step = if is_last {
                prepare();
                Vec::new()
            } else {
                // The input may be tied to this thread, so the preparing goes to the pool.
                rayon::in_place_scope(|scope| {
                    scope.spawn(|_| prepare());
                    next_step()
                })
            };
            self.observer.step(Stage::Index, prepared.len(), writers.len().max(prepared.len() + step.len()))?;
        }
        let mut missing = reuse_vectors(Some(&snapshot), prepared.iter_mut().flatten())?;
        if let Some(embedder) = embedder.filter(|_| (1..=EMBEDDED_AT_ONCE).contains(&missing.len())) {
            let made = embed(&embedder, &missing.iter().map(|(text, _)| *text).collect::<Vec<_>>(), dimensions)?;
            missing.iter_mut().zip(made).for_each(|((_, slot), vector)| **slot = Some(vector));
        }
        let embedded = missing.len();

        self.store.write(|transaction| {
            let current = &transaction.snapshot.manifest;
            let has_other_length = current.vectors.dimensions().is_some_and(|length| Some(length) != dimensions);
            if current.vectors.name() != vectors.name()
                || has_other_length
                || current.settings.time_zone != snapshot.manifest.settings.time_zone
            {
                return Err(Error::Busy(self.path().to_owned()));
            }
            let committed = apply(transaction, prepared, writers, files)?;
            if *vectors == (Vectors::External { dimensions: None }) && committed.outcomes.iter().any(Result::is_ok) {
                transaction.manifest().vectors = Vectors::External { dimensions };
            }
            Ok(Committed { embedded, ..committed })
        })
    }
}

/// Gives each row the vector that the index already has for its text, and returns the others' texts and slots.
pub(super) fn reuse_vectors<'a>(
    snapshot: Option<&Snapshot>,
    documents: impl Iterator<Item = &'a mut Prepared>,
) -> Result<Vec<(&'a str, &'a mut Option<Quantized>)>> {
    let mut missing = Vec::new();
    for (text, row) in documents.flat_map(|document| document.embedded.iter().zip(&mut document.rows)) {
        row.vector = snapshot.map_or(Ok(None), |snapshot| snapshot.vector_with(&keys::embedding(text)))?;
        if row.vector.is_none() {
            missing.push((text.as_str(), &mut row.vector));
        }
    }
    Ok(missing)
}

pub(super) fn embed(embedder: &crate::Embedder, texts: &[&str], dimensions: Option<usize>) -> Result<Vec<Quantized>> {
    // Servers refuse empty input.
    let texts: Vec<&str> = texts.iter().map(|&text| if text.is_empty() { "-" } else { text }).collect();
    let quantize = |vector: &Vec<f32>| embedder.check(vector, dimensions).map(|()| Quantized::new(vector));
    embedder.embed(&texts, Purpose::Passage)?.iter().map(quantize).collect()
}

/// Refuses to change a document that is not the writer's own.
fn check_owned(snapshot: &Snapshot, row: RowId, writer: Option<&Viewer>) -> Result<()> {
    match writer {
        Some(writer) if !writer.owns(&snapshot.header(row)?.document) => {
            Err(Error::Forbidden("this API key may not change a document with that id or key".into()))
        }
        _ => Ok(()),
    }
}

/// The part of a write that depends on the latest commit, and so runs under the lock.
fn apply(
    transaction: &mut Transaction,
    prepared: Vec<Result<Prepared>>,
    writers: &[Option<Viewer>],
    files: Vec<FileChange>,
) -> Result<Committed> {
    let snapshot = transaction.snapshot.clone();
    let gate = Gate::new(&snapshot)?;
    let mut written: HashSet<Key> = HashSet::with_capacity(prepared.len());
    let (mut outcomes, mut added) = (Vec::with_capacity(prepared.len()), Vec::new());
    let mut decide = |document: Prepared, writer: Option<&Viewer>| {
        let existing = snapshot.row_with(&document.key);
        if writer.is_some() || !gate.is_open() {
            let header = document.header()?;
            let Document { scope, key: fact, .. } = &header.document;
            gate.check_thawed(scope.as_deref())?;
            let versions = fact
                .iter()
                .filter(|_| writer.is_some())
                .flat_map(|fact| snapshot.rows_with(&keys::versions(scope.as_deref(), fact)));
            existing.into_iter().chain(versions).try_for_each(|row| check_owned(&snapshot, row, writer))?;
            if gate.is_forgotten(&header, &document.rows)? {
                return Ok(Outcome::Forgotten);
            }
        }
        // Of two writes of one id, the later is the one that stays.
        if !written.insert(document.key.clone()) {
            return Ok(Outcome::Added);
        }
        if existing.map_or(Ok(false), |row| is_same(&snapshot, row, &document))? {
            return Ok(Outcome::Unchanged);
        }
        existing.into_iter().for_each(|row| transaction.delete(row));
        added.push(document.rows);
        Ok(Outcome::Added)
    };
    for (index, document) in prepared.into_iter().enumerate().rev() {
        outcomes.push(document.and_then(|document| decide(document, writers.get(index).and_then(Option::as_ref))));
    }
    outcomes.reverse();
    transaction.add(added.into_iter().rev().collect());

    let mut removed = 0;
    for file in files {
        let (outcomes, record_key) = (&outcomes[file.entries], keys::synced_file(&file.root, &file.path));
        // A file with a fault loses nothing, and is read again next time.
        if outcomes.iter().any(Result::is_err) {
            continue;
        }
        for (row, kept) in file.kept.iter().flat_map(|kept| {
            snapshot.rows_with(&keys::origin(&file.root, &file.path)).into_iter().zip(std::iter::repeat(kept))
        }) {
            let document = snapshot.header(row)?.document;
            let key = keys::document(document.scope.as_deref(), &document.id);
            let is_theirs = file.writer.as_ref().is_none_or(|writer| writer.owns(&document));
            if !kept.contains(&key)
                && !written.contains(&key)
                && is_theirs
                && gate.check_thawed(document.scope.as_deref()).is_ok()
            {
                transaction.delete(row);
                removed += 1;
            }
        }
        // The record would bring back the name of a forgotten file.
        let is_forgotten =
            !outcomes.is_empty() && outcomes.iter().all(|outcome| matches!(outcome, Ok(Outcome::Forgotten)));
        match file.record.filter(|_| !is_forgotten) {
            Some(record) => transaction.put_record(record_key, &record)?,
            None => _ = transaction.delete_with(&record_key),
        }
    }
    Ok(Committed { outcomes, removed, embedded: 0 })
}

/// Leaving an identical document alone keeps the time at which the index learnt it, so repeating a write is harmless.
fn is_same(snapshot: &Snapshot, row: RowId, new: &Prepared) -> Result<bool> {
    let (header, new_header) = (snapshot.header(row)?, new.header()?);
    snapshot.verify_sources(row)?;
    Ok((header.document, header.origin) == (new_header.document, new_header.origin)
        && [Column::Text, Column::Source, Column::Vector]
            .iter()
            .all(|&column| snapshot.column(column, row) == new.rows[0].get(column)))
}
