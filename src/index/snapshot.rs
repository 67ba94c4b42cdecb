//! One commit, opened. It stays readable whatever is committed later.

use std::ops::{Bound, Range};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::keys::Key;
use super::manifest::{SegmentEntry, Stamp};
use super::postings::Vocabulary;
use super::segment::Segment;
use super::vector_file::VectorFile;
use super::{Column, Facts, Header, Manifest, RowSet, Source};
use crate::analysis::Cells;
use crate::time::{Clock, Interval};
use crate::vectors::Quantized;
use crate::{Document, Error, Location, Result};

/// A row's number within one snapshot. Each segment starts at a multiple of 64.
pub(crate) type RowId = u32;

#[derive(Clone)]
pub(super) struct Part {
    pub entry: SegmentEntry,
    pub segment: Arc<Segment>,
    pub vectors: Option<Arc<VectorFile>>,
    pub base: RowId,
}

impl Part {
    pub fn rows(&self) -> Range<RowId> {
        self.base..self.base + self.segment.rows() as u32
    }

    pub fn alive(&self) -> RowSet {
        self.entry.alive(self.segment.rows())
    }

    pub fn alive_count(&self) -> usize {
        self.segment.rows() - self.entry.deleted_count()
    }
}

pub(crate) struct Snapshot {
    pub manifest: Manifest,
    pub clock: Clock,
    pub(super) stamp: Stamp,
    pub(super) parts: Vec<Part>,
    /// The rows that are not deleted.
    pub(super) alive: RowSet,
    /// Of those, the ones that are not records.
    pub passages: RowSet,
    /// The passages without a vector.
    pub unfilled: RowSet,
    pub with_lifecycle: RowSet,
    pub(super) scoped: RowSet,
    pub(super) restricted: RowSet,
    pub(super) passage_count: usize,
    pub(super) has_private_rows: bool,
    pub has_unfilled_rows: bool,
}

impl Snapshot {
    /// Opens the folder's commit, sharing the files that `previous` already has open.
    pub(super) fn open(folder: &Path, previous: Option<&Self>) -> Result<Self> {
        let (manifest, stamp) = Manifest::read(folder)?;
        let known = previous.map_or(&[][..], |previous| &previous.parts);
        let (mut parts, mut base) = (Vec::new(), 0);
        for entry in &manifest.segments {
            let same = known.iter().find(|part| part.entry.file == entry.file);
            let segment = same.map_or_else(
                || Segment::open(&folder.join(&entry.file)).map(Arc::new),
                |part| Ok(Arc::clone(&part.segment)),
            )?;
            let vectors = match (same.filter(|part| part.entry.vector_file == entry.vector_file), &entry.vector_file) {
                (Some(part), _) => part.vectors.clone(),
                (None, name) => {
                    name.as_ref().map(|name| VectorFile::open(&folder.join(name)).map(Arc::new)).transpose()?
                }
            };
            let rows = segment.rows() as u32;
            parts.push(Part { entry: entry.clone(), segment, vectors, base });
            base += rows.next_multiple_of(64);
        }

        let alive = RowSet::concat(parts.iter().map(Part::alive));
        let alive_among = |select: fn(&Segment) -> &RowSet| {
            let mut rows = RowSet::concat(parts.iter().map(|part| select(&part.segment)));
            rows.intersect(&alive);
            rows
        };
        let (passages, scoped, restricted) =
            (alive_among(|s| &s.passages), alive_among(|s| &s.scoped), alive_among(|s| &s.restricted));
        let filled = |part: &Part| {
            part.vectors.as_ref().map_or_else(|| RowSet::new(part.segment.rows()), |file| file.filled.clone())
        };
        let mut unfilled = passages.clone();
        unfilled.subtract(&RowSet::concat(parts.iter().map(filled)));
        Ok(Self {
            clock: Clock::new(&manifest.settings.time_zone, None)?,
            with_lifecycle: alive_among(|segment| &segment.with_lifecycle),
            passage_count: passages.count(),
            has_private_rows: scoped.count() + restricted.count() > 0,
            has_unfilled_rows: unfilled.count() > 0,
            manifest,
            stamp,
            parts,
            alive,
            passages,
            unfilled,
            scoped,
            restricted,
        })
    }

    /// The room that a set of this snapshot's rows needs.
    pub fn row_limit(&self) -> usize {
        self.alive.words.len() * 64
    }

    #[inline]
    pub(super) fn locate(&self, row: RowId) -> (&Part, u32) {
        let part = &self.parts[self.parts.partition_point(|part| part.base <= row) - 1];
        (part, row - part.base)
    }

    #[inline]
    pub fn facts(&self, row: RowId) -> Facts {
        let (part, row) = self.locate(row);
        part.segment.facts()[row as usize]
    }

    /// All the rows of the document that a row belongs to.
    pub fn document_rows(&self, row: RowId) -> Range<RowId> {
        self.facts(row).document(row)
    }

    #[inline]
    pub fn cells(&self, row: RowId) -> Cells<'_> {
        let (part, row) = self.locate(row);
        part.segment.cells(row)
    }

    #[inline]
    pub fn column(&self, column: Column, row: RowId) -> &[u8] {
        let (part, row) = self.locate(row);
        part.segment.column(column, row)
    }

    pub fn mentions(&self, row: RowId) -> &[Interval] {
        bytemuck::try_cast_slice(self.column(Column::Mentions, row)).unwrap_or_default()
    }

    /// What breaks ties: the document's id, then the passage's place in it, then scoped before unscoped.
    pub fn tie_key(&self, row: RowId) -> (&[u8], u32, bool) {
        let facts = self.facts(row);
        (self.column(Column::Id, row - facts.ordinal), facts.ordinal, !facts.has(Facts::SCOPED))
    }

    pub fn text(&self, row: RowId) -> &str {
        simdutf8::basic::from_utf8(self.column(Column::Text, row)).unwrap_or_default()
    }

    /// The header of the document that a row belongs to.
    pub fn header(&self, row: RowId) -> Result<Header> {
        self.json(Column::Header, self.document_rows(row).start)
    }

    /// A passage's headings and page.
    pub fn place(&self, row: RowId) -> Result<Location> {
        if self.column(Column::Place, row).is_empty() { Ok(Location::default()) } else { self.json(Column::Place, row) }
    }

    /// Must pass before a row's source or vector column is read.
    pub fn verify_sources(&self, row: RowId) -> Result<()> {
        self.locate(row).0.segment.verify_cold()
    }

    pub fn source(&self, row: RowId) -> Result<Source> {
        let first = self.document_rows(row).start;
        self.verify_sources(first)?;
        match self.column(Column::Source, first) {
            [] => Ok(Source { text: self.text(first).to_owned(), blocks: None }),
            _ => self.json(Column::Source, first),
        }
    }

    /// The whole document that a row belongs to, as it was given.
    pub fn document(&self, row: RowId) -> Result<Document> {
        let text = self.source(row)?.text;
        let vector = self.column(Column::Vector, self.document_rows(row).start);
        Ok(Document {
            text,
            vector: (!vector.is_empty()).then(|| bytemuck::pod_collect_to_vec(vector)),
            ..self.header(row)?.document
        })
    }

    fn json<T: DeserializeOwned>(&self, column: Column, row: RowId) -> Result<T> {
        serde_json::from_slice(self.column(column, row))
            .map_err(|cause| Error::corrupt(self.locate(row).0.segment.path(), cause))
    }

    /// The live rows that have a key.
    pub fn rows_with(&self, key: &Key) -> Vec<RowId> {
        let mut rows = Vec::new();
        self.parts.iter().for_each(|part| part.segment.rows_with(key, |row| rows.push(part.base + row)));
        rows.retain(|&row| self.alive.contains(row));
        rows
    }

    pub fn row_with(&self, key: &Key) -> Option<RowId> {
        self.rows_with(key).pop()
    }

    /// Visits each key that starts with `prefix` with each of its live rows.
    fn scan_keys(&self, prefix: &Key, mut visit: impl FnMut(&[u8], RowId)) {
        for Part { segment, base, .. } in &self.parts {
            segment.postings.scan(Vocabulary::Keys, prefix, Bound::Unbounded, |key, list| {
                segment.postings.rows(Vocabulary::Keys, &list, |row| {
                    _ = self.alive.contains(base + row).then(|| visit(key, base + row))
                });
                true
            });
        }
    }

    /// The field after `prefix` in each key that a live row has.
    #[cfg(feature = "files")]
    pub fn names_under(&self, prefix: &Key) -> Vec<String> {
        let mut names = Vec::new();
        self.scan_keys(prefix, |key, _| {
            let name = String::from_utf8_lossy(&key[prefix.len()..key.len() - 1]);
            if names.last().is_none_or(|last| *last != name) {
                names.push(name.into_owned());
            }
        });
        names
    }

    /// The first row of every live document.
    pub fn documents(&self) -> impl Iterator<Item = RowId> + '_ {
        self.passages.iter().filter(|&row| self.facts(row).ordinal == 0)
    }

    pub fn record<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>> {
        self.row_with(key).map(|row| self.json(Column::Text, row)).transpose()
    }

    pub fn records<T: DeserializeOwned>(&self, prefix: &Key) -> Result<Vec<T>> {
        let mut records = Vec::new();
        self.scan_keys(prefix, |_, row| records.push(self.json(Column::Text, row)));
        records.into_iter().collect()
    }

    /// A vector that was made for the same text, even if its document has since been replaced.
    pub fn vector_with(&self, key: &Key) -> Result<Option<Quantized>> {
        for part in &self.parts {
            let (Some(file), mut found) = (&part.vectors, None) else { continue };
            part.segment.rows_with(key, |row| found = found.or(file.filled.contains(row).then_some(row)));
            if let Some(row) = found {
                file.verify()?;
                return Ok(file.matrix().get(row).map(|(bytes, scale)| Quantized { bytes: bytes.to_vec(), scale }));
            }
        }
        Ok(None)
    }

    pub fn segment_count(&self) -> usize {
        self.parts.len()
    }

    pub fn deleted_count(&self) -> usize {
        self.parts.iter().map(|part| part.entry.deleted_count()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.segment.size() + part.vectors.as_ref().map_or(0, |file| file.size())).sum()
    }
}
