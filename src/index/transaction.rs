//! The changes of one commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::draft::Draft;
use super::keys::Key;
use super::manifest::{SegmentEntry, sync_folder};
use super::merge::Merged;
use super::segment::Segment;
use super::vector_file::VectorFile;
use super::{Manifest, Row, RowId, Snapshot, stamp};
use crate::error::AtPath;
use crate::header::Header;
use crate::vectors::Embedding;
use crate::{Error, Result};

/// The memory that the rows of one new segment may take.
pub(crate) const BATCH_BYTES: usize = 448 << 20;

pub(crate) struct Transaction {
    pub folder: PathBuf,
    /// The commit that this one follows. Row numbers refer to it.
    pub snapshot: Arc<Snapshot>,
    pub(super) manifest: Manifest,
    pub(super) drafts: Vec<Draft>,
    rows: Vec<Row<'static>>,
    /// The memory that `rows` will take.
    footprint: usize,
    is_changed: bool,
}

impl Transaction {
    pub(super) fn new(folder: &Path, snapshot: Arc<Snapshot>) -> Self {
        let mut manifest = snapshot.manifest.clone();
        manifest.erasing.retain(|name| folder.join(name).exists());
        Self {
            folder: folder.to_owned(),
            manifest,
            snapshot,
            drafts: Vec::new(),
            rows: Vec::new(),
            footprint: 0,
            is_changed: false,
        }
    }

    pub fn manifest(&mut self) -> &mut Manifest {
        self.is_changed = true;
        &mut self.manifest
    }

    /// Adds the rows of a whole document. Past a batch's memory, what has been added is written out.
    pub fn add(&mut self, document: Vec<Row<'static>>) -> Result<()> {
        if self.footprint > BATCH_BYTES {
            self.spill()?;
        }
        self.footprint += document.iter().map(Row::footprint).sum::<usize>();
        self.rows.extend(document);
        Ok(())
    }

    /// Writes a stored document again under another header, with its analysis and vectors as they are.
    pub fn restamp(&mut self, document: RowId, header: &Header) -> Result<()> {
        let mut rows = self.snapshot.copy_of(document)?;
        stamp(&mut rows, header)?;
        self.delete(document);
        self.add(rows)
    }

    /// Deletes the whole document, or the record, that a row belongs to.
    pub fn delete(&mut self, row: RowId) {
        let snapshot = Arc::clone(&self.snapshot);
        let (part, local) = snapshot.locate(row);
        if let Some(entry) = self.manifest().segments.iter_mut().find(|entry| entry.file == part.entry.file) {
            snapshot.info(row).document(local).for_each(|row| entry.delete(row));
        }
    }

    /// Deletes everything that has a key, and returns how many there were.
    pub fn delete_with(&mut self, key: &Key) -> usize {
        self.snapshot.rows_with(key).into_iter().map(|row| self.delete(row)).count()
    }

    pub fn put_record(&mut self, key: Key, value: &impl Serialize) -> Result<()> {
        self.delete_with(&key);
        self.add_record(&[key], value)
    }

    /// Adds a record that any of `keys` finds, beside those that they already find.
    pub fn add_record(&mut self, keys: &[Key], value: &impl Serialize) -> Result<()> {
        self.add(vec![Row::record(keys, serde_json::to_vec(value).map_err(Error::internal)?)])
    }

    /// Rewrites every segment that has deleted rows, so that after this commit they are in no file.
    /// Their graphs are left to the next upkeep, which holds no lock.
    pub fn erase_deleted(&mut self) -> Result<()> {
        let snapshot = Arc::clone(&self.snapshot);
        for (part, entry) in snapshot.parts.iter().zip(self.manifest.segments.clone()) {
            if !entry.deleted.is_empty() {
                let part = super::snapshot::Part { entry, ..part.clone() };
                self.manifest.erasing.extend(part.entry.files().cloned());
                Merged::build(&self.folder, vec![part], None)?.install(self);
            }
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        self.footprint = 0;
        let rows = std::mem::take(&mut self.rows);
        if !rows.is_empty() {
            let vectors: Vec<_> = rows.iter().map(|row| row.vector.as_ref().map(Embedding::borrowed)).collect();
            let (segment, vector_file) =
                (Segment::write(&self.folder, &rows, &[])?, VectorFile::write(&self.folder, &vectors, None)?);
            self.manifest().segments.push(SegmentEntry::new(&segment, vector_file.as_ref()));
            self.drafts.extend([Some(segment), vector_file].into_iter().flatten());
        }
        Ok(())
    }

    /// Returns the new manifest, unless nothing has changed.
    pub(super) fn commit(mut self) -> Result<Option<Manifest>> {
        self.spill()?;
        if !self.is_changed {
            return Ok(None);
        }
        let parts = &self.snapshot.parts;
        let is_spent = |entry: &SegmentEntry| {
            parts.iter().any(|part| part.entry.file == entry.file && part.segment.rows() == entry.deleted_count())
        };
        self.manifest.segments.retain(|entry| !is_spent(entry));
        self.manifest.generation += 1;
        // Windows lets nobody else read a locked file, and the write lock protects these now.
        self.drafts.iter().try_for_each(|draft| draft.file.unlock().at(&draft.path))?;
        self.manifest.publish(&self.folder)?;
        self.drafts.into_iter().for_each(Draft::keep);
        sync_folder(&self.folder)?;
        Ok(Some(self.manifest))
    }
}
