//! The slow work behind writes: filling in vectors, merging, and rebuilding from the stored text.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::prepare::{Entry, Prepared, Preparer};
use super::write::{embed, reuse_vectors};
use super::{Index, load_model};
use crate::embed::Vectors;
use crate::error::require;
use crate::index::keys::{self, Key};
use crate::index::{RowId, Snapshot};
use crate::passages::embedded_text;
use crate::time::Clock;
use crate::vectors::Quantized;
use crate::{Embedder, Error, Result, Stage};

/// Vectors are committed this often, which bounds what a kill can cost.
const COMMIT_EVERY: Duration = Duration::from_secs(8);
const EMBEDDED_AT_A_TIME: usize = 64;
const REBUILT_AT_A_TIME: usize = 50_000;

impl Index {
    /// Fills in missing vectors and merges segments. It resumes whatever an earlier call left undone.
    pub fn finish(&self) -> Result<()> {
        let mut done = 0;
        loop {
            let lock = self.store.try_upkeep()?;
            while lock.is_some() && self.store.tidy(false, &*self.observer)? {}
            let snapshot = self.store.snapshot()?;
            if !has_pending(&snapshot) {
                return Ok(());
            }
            let total = done + snapshot.unfilled.count();
            self.observer.step(Stage::Embed, done, total)?;
            match lock {
                Some(_lock) => self.fill(&snapshot, &mut done, total)?,
                // Another process is at it.
                None => std::thread::sleep(Duration::from_millis(200)),
            }
        }
    }

    /// Whether any passage still waits for its vector.
    pub fn has_pending_vectors(&self) -> Result<bool> {
        Ok(has_pending(&*self.store.snapshot()?))
    }

    /// Merges the index into as few segments as it can, and drops deleted rows.
    pub fn compact(&self) -> Result<()> {
        let _lock = loop {
            match self.store.try_upkeep()? {
                Some(lock) => break lock,
                None => {
                    self.observer.step(Stage::Merge, 0, 0).map(|()| std::thread::sleep(Duration::from_millis(200)))?
                }
            }
        };
        while self.store.tidy(true, &*self.observer)? {}
        Ok(())
    }

    /// Writes a consistent copy of the index to an empty folder, while writes go on.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.store.copy_to(folder.as_ref())
    }

    /// What follows a write, unless the caller chose not to wait.
    pub(crate) fn settle(&self) -> Result<()> {
        if self.waits && self.has_pending_vectors()? { self.finish() } else { self.tidy_if_idle() }
    }

    pub(crate) fn tidy_if_idle(&self) -> Result<()> {
        let lock = if self.waits { self.store.try_upkeep()? } else { None };
        while lock.is_some() && self.store.tidy(false, &*self.observer)? {}
        Ok(())
    }

    /// Embeds pending passages for a while, and commits what it has even if it is then stopped or fails.
    fn fill(&self, snapshot: &Snapshot, done: &mut usize, total: usize) -> Result<()> {
        let Some(embedder) = self.embedder(snapshot)? else { return Ok(()) };
        let (pending, started, mut vectors) =
            (snapshot.unfilled.iter().collect::<Vec<_>>(), Instant::now(), HashMap::new());
        let steps = pending.chunks(EMBEDDED_AT_A_TIME).take_while(|_| started.elapsed() < COMMIT_EVERY);
        let outcome = steps.into_iter().try_for_each(|rows| {
            let text = |&row: &RowId| {
                Ok(embedded_text(
                    &snapshot.header(row)?.document.title,
                    &snapshot.place(row)?.headings,
                    snapshot.text(row),
                    &*embedder,
                ))
            };
            let texts = rows.par_iter().map(text).collect::<Result<Vec<String>>>()?;
            let made = embed(
                &embedder,
                &texts.iter().map(String::as_str).collect::<Vec<_>>(),
                snapshot.manifest.vectors.dimensions(),
            )?;
            vectors.extend(rows.iter().copied().zip(made));
            *done += rows.len();
            self.observer.step(Stage::Embed, *done, total)
        });
        self.store.attach_vectors(snapshot, &vectors).and(outcome)
    }

    /// Builds the index again from its stored text, with another model or time zone if one is given.
    ///
    /// Searches and writes go on meanwhile, and one commit makes the switch. Vectors are reused where they still apply.
    pub fn reindex(&self, model: Option<&str>, time_zone: Option<&str>) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        let old = &snapshot.manifest.vectors;
        let (vectors, embedder) = match model.filter(|&model| model != old.name() || matches!(old, Vectors::Model(_))) {
            Some(model) => load_model(Some(model), &*self.observer)?,
            None => (old.clone(), self.embedder(&snapshot)?),
        };
        let is_external = |vectors: &Vectors| matches!(vectors, Vectors::External { .. });
        require!(
            !is_external(&vectors) || is_external(old),
            "the documents have no vectors of their own; export them, add vectors and index them anew"
        );
        let zone = time_zone.unwrap_or(&snapshot.manifest.settings.time_zone);
        let clock = Clock::new(zone, None)?;
        let preparer = Preparer {
            vectors: &vectors,
            embedder: embedder.as_deref(),
            clock: &clock,
            dimensions: vectors.dimensions(),
        };
        let is_same_model =
            matches!((old, &embedder), (Vectors::Model(record), Some(embedder)) if record.verify(embedder).is_ok());
        let mut rebuild = Rebuild { index: self, preparer, is_same_model, made: HashMap::new() };
        // A rehearsal does the embedding, so that the lock is held only for the analysis.
        if embedder.is_some() {
            rebuild.run(&snapshot, |_| Ok(()))?;
        }
        self.store.write(|transaction| {
            let current = transaction.snapshot.clone();
            if current.manifest.vectors != *old {
                return Err(Error::Busy(self.path().to_owned()));
            }
            current.documents().for_each(|row| transaction.delete(row));
            transaction.erase_deleted()?;
            transaction.manifest().vectors = vectors.clone();
            transaction.manifest().settings.time_zone = zone.to_owned();
            rebuild.run(&current, |documents| {
                transaction.add(documents.into_iter().flat_map(|document| document.rows));
                transaction.spill()
            })
        })?;
        *self.embedder.lock() = embedder.clone().map(|embedder| (vectors.clone(), embedder));
        self.tidy_if_idle()
    }
}

pub(super) fn has_pending(snapshot: &Snapshot) -> bool {
    snapshot.has_unfilled_rows && matches!(snapshot.manifest.vectors, Vectors::Model(_))
}

struct Rebuild<'a> {
    index: &'a Index,
    preparer: Preparer<'a>,
    is_same_model: bool,
    made: HashMap<Key, Quantized>,
}

impl Rebuild<'_> {
    fn run(&mut self, snapshot: &Snapshot, mut take: impl FnMut(Vec<Prepared>) -> Result<()>) -> Result<()> {
        let (rows, preparer) = (snapshot.documents().collect::<Vec<_>>(), self.preparer);
        for rows in rows.chunk_by(|a, b| *a as usize / REBUILT_AT_A_TIME == *b as usize / REBUILT_AT_A_TIME) {
            let prepare = |&row: &RowId| {
                let mut entry = Entry::stored(snapshot, row)?;
                entry.document.vector.take_if(|_| !matches!(preparer.vectors, Vectors::External { .. }));
                preparer.prepare(entry)
            };
            let mut documents = rows.par_iter().map(prepare).collect::<Result<Vec<_>>>()?;
            if let Some(embedder) = preparer.embedder {
                self.embed(snapshot, embedder, &mut documents)?;
            }
            self.index.observer.step(Stage::Index, rows.len(), rows.len())?;
            take(documents)?;
        }
        Ok(())
    }

    fn embed(&mut self, snapshot: &Snapshot, embedder: &Embedder, documents: &mut [Prepared]) -> Result<()> {
        let mut missing = reuse_vectors(Some(snapshot).filter(|_| self.is_same_model), documents.iter_mut())?;
        missing.retain_mut(|(text, slot)| {
            **slot = self.made.get(&keys::embedding(text)).cloned();
            slot.is_none()
        });
        let total = missing.len();
        for (index, step) in missing.chunks_mut(EMBEDDED_AT_A_TIME).enumerate() {
            let made =
                embed(embedder, &step.iter().map(|(text, _)| *text).collect::<Vec<_>>(), self.preparer.dimensions)?;
            for ((text, slot), vector) in step.iter_mut().zip(made) {
                self.made.insert(keys::embedding(text), slot.insert(vector).clone());
            }
            self.index.observer.step(Stage::Embed, index * EMBEDDED_AT_A_TIME + step.len(), total)?;
        }
        Ok(())
    }
}
