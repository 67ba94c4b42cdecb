//! Looking at an index as a whole: its figures, its health and its contents.

use std::path::Path;

use serde_json::json;

use super::upkeep::has_pending;
use super::{Index, Searcher, forget, gate};
use crate::header::Header;
use crate::index::{FORMAT_VERSION, Reader, RowInfo, Snapshot, Store};
use crate::lifecycle::{Timeline, Viewpoint};
use crate::retrieve::local::LocalSource;
use crate::{CheckReport, Document, Error, Result, Stats, Viewer};

impl Searcher<'_> {
    /// The figures of the whole index.
    pub fn stats(&self) -> Result<Stats> {
        self.stats_for(None)
    }

    /// With a viewer, counts only what they may see.
    pub(crate) fn stats_for(&self, viewer: Option<&Viewer>) -> Result<Stats> {
        let snapshot = &*self.snapshot;
        let reader = viewer.map(|viewer| gate::reader(snapshot, viewer)).transpose()?;
        let rows = reader.as_ref().map_or(&snapshot.passages, |reader: &Reader| &reader.visible);
        let documents = || rows.iter().filter(|&row| snapshot.info(row).ordinal == 0);
        let (whole_index, clock) = (LocalSource::new(Reader::unrestricted(snapshot)), snapshot.clock.at(None)?);
        let timeline = Timeline::new(&whole_index, &snapshot.manifest.settings, &clock, Viewpoint::now(&clock));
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
            refused_passages: snapshot.refused.iter().filter(|&row| rows.contains(row)).count(),
            withheld: documents().filter(|&row| snapshot.info(row).has(RowInfo::WITHHELD)).count(),
            model: if viewer.is_some() { vectors.public_name() } else { vectors.name() }.to_owned(),
            notice: vectors.notice(),
            dimensions: vectors.dimensions(),
            time_zone: snapshot.manifest.settings.time_zone.clone(),
            format_version: FORMAT_VERSION,
            segments: whole(snapshot.segment_count()),
            deleted_rows: whole(snapshot.deleted_count()),
            bytes: whole(snapshot.bytes()),
        })
    }
}

impl Index {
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
            match forget::audit_log(&Store::open(folder)?) {
                Ok(entries) => report.audit_entries = entries.len(),
                Err(error) => report.problems.push(error.to_string()),
            }
        }
        Ok(report)
    }

    /// Every document of one commit, ordered by scope and id. A file's `root` and `path` go into its metadata.
    ///
    /// If anything is frozen or was forgotten, documents whose ids start with `laozhen:ledger:` come last. An index
    /// that is given them freezes and bars the same.
    pub fn export(&self) -> Result<impl Iterator<Item = Result<Document>> + use<>> {
        let snapshot = self.store.snapshot()?;
        let mut rows = snapshot
            .documents()
            .map(|row| snapshot.header(row).map(|header| (header.fields.scope, header.fields.id, row)))
            .collect::<Result<Vec<_>>>()?;
        rows.sort_unstable();
        let ledger = gate::ledger(&snapshot)?.into_documents();
        let documents = rows.into_iter().map(move |(.., row)| {
            let header = snapshot.header(row)?;
            let mut document = Document { title: header.title().to_owned(), ..snapshot.document(row)? };
            if let Some(origin) = &header.origin {
                let fields = [("root", json!(origin.root)), ("path", json!(origin.path))];
                let of_fact = document.key.is_some().then(|| (Header::EXPORTED_ORIGIN, json!(origin)));
                for (name, value) in fields.into_iter().chain(of_fact) {
                    document.metadata.entry(name).or_insert(value);
                }
            }
            if header.fields.has_lifecycle() && document.recorded_at.is_none() {
                document.recorded_at = snapshot.clock.write(header.recorded);
            }
            if header.is_withheld() {
                document.readers = Some(vec![Viewer::NOBODY.into()]);
            }
            Ok(document)
        });
        Ok(documents.chain(ledger.into_iter().map(Ok)))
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
