//! Looking at an index as a whole: its figures, its health and its contents.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::Index;
use super::upkeep::has_pending;
use crate::index::{FORMAT_VERSION, Header, Reader, Snapshot, Store};
use crate::lifecycle::{self, Timeline};
use crate::{Document, Error, Result, Viewer};

/// An index's figures.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Stats {
    /// Live documents.
    pub documents: usize,
    /// Their passages.
    pub passages: usize,
    /// Passages that still wait for a vector.
    pub pending_vectors: usize,
    /// Documents that no longer hold: superseded, expired, or derived from such.
    pub stale_facts: usize,
    /// The model's id, folder or URL, or `external` or `none`.
    pub model: String,
    /// Set if the default model was not to be had: what was used, and how to change it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// The length of a vector.
    pub dimensions: Option<usize>,
    /// The zone of local times.
    pub time_zone: String,
    /// The version of the files.
    pub format_version: u32,
    /// The files of the current commit. This and the next two are left out for a caller who sees only a part.
    pub segments: Option<usize>,
    /// Deleted rows that a merge has yet to drop.
    pub deleted_rows: Option<usize>,
    /// The size on disk.
    pub bytes: Option<usize>,
}

/// What `check` found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// Each names a file and its fault. Empty if the index is whole.
    pub problems: Vec<String>,
    /// The entries of the audit log, whose chain was verified.
    pub audit_entries: usize,
}

impl Index {
    /// The figures of the whole index.
    pub fn stats(&self) -> Result<Stats> {
        self.stats_for(None)
    }

    /// With a viewer, counts only what they may see.
    pub(crate) fn stats_for(&self, viewer: Option<&Viewer>) -> Result<Stats> {
        let snapshot = &*self.store.snapshot()?;
        let reader = viewer.map(|viewer| lifecycle::reader(snapshot, viewer)).transpose()?;
        let rows = reader.as_ref().map_or(&snapshot.passages, |reader: &Reader| &reader.visible);
        let documents = || rows.iter().filter(|&row| snapshot.facts(row).ordinal == 0);
        let timeline = Timeline::now(snapshot)?;
        let ended = documents()
            .filter(|&row| snapshot.with_lifecycle.contains(row))
            .map(|row| timeline.has_ended(row).map(usize::from));
        let vectors = &snapshot.manifest.vectors;
        let whole = |figure: usize| viewer.is_none().then_some(figure);
        Ok(Stats {
            documents: documents().count(),
            passages: rows.count(),
            pending_vectors: pending_among(snapshot, rows),
            stale_facts: ended.sum::<Result<_>>()?,
            model: vectors.name().to_owned(),
            notice: vectors.notice(),
            dimensions: vectors.dimensions(),
            time_zone: snapshot.manifest.settings.time_zone.clone(),
            format_version: FORMAT_VERSION,
            segments: whole(snapshot.segment_count()),
            deleted_rows: whole(snapshot.deleted_count()),
            bytes: whole(snapshot.bytes()),
        })
    }

    /// Verifies every byte of an index, which need not be whole enough to open, and the chain of its audit log.
    pub fn check(folder: impl AsRef<Path>) -> Result<CheckReport> {
        let folder = folder.as_ref();
        let damage = match Store::damage(folder) {
            Err(error @ Error::Corrupt { .. }) => vec![error],
            other => other?,
        };
        let mut report =
            CheckReport { problems: damage.iter().map(Error::to_string).collect(), ..CheckReport::default() };
        if report.problems.is_empty() {
            match Self::open(folder)?.audit_log() {
                Ok(entries) => report.audit_entries = entries.len(),
                Err(error) => report.problems.push(error.to_string()),
            }
        }
        Ok(report)
    }

    /// Every document of one commit, ordered by scope and id. A file's `root` and `path` go into its metadata.
    pub fn export(&self) -> Result<impl Iterator<Item = Result<Document>> + use<>> {
        let snapshot = self.store.snapshot()?;
        let mut rows = snapshot
            .documents()
            .map(|row| snapshot.header(row).map(|header| (header.document.scope, header.document.id, row)))
            .collect::<Result<Vec<_>>>()?;
        rows.sort_unstable();
        Ok(rows.into_iter().map(move |(.., row)| {
            let header = snapshot.header(row)?;
            let mut document = Document { title: header.title().to_owned(), ..snapshot.document(row)? };
            if let Some(origin) = &header.origin {
                let fields = [("root", json!(origin.root)), ("path", json!(origin.path))];
                let of_fact = document.key.is_some().then(|| (Header::EXPORTED_ORIGIN, json!(origin)));
                for (name, value) in fields.into_iter().chain(of_fact) {
                    document.metadata.entry(name).or_insert(value);
                }
            }
            if document.has_lifecycle() && document.recorded_at.is_none() {
                document.recorded_at = snapshot.clock.write(header.recorded);
            }
            Ok(document)
        }))
    }
}

pub(super) fn pending_among(snapshot: &Snapshot, rows: &crate::index::RowSet) -> usize {
    if !has_pending(snapshot) {
        return 0;
    }
    let mut pending = snapshot.unfilled.clone();
    pending.intersect(rows);
    pending.count()
}
