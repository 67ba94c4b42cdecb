//! The slow work behind writes: filling in vectors and merging.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Index;
use super::write::embed;
use crate::embed::Vectors;
use crate::index::{RowId, Snapshot};
use crate::passages::embedded_text;
use crate::{Result, Stage};

/// Vectors are committed this often, which bounds what a kill can cost.
const COMMIT_EVERY: Duration = Duration::from_secs(8);
/// How often a call looks whether another process has finished its upkeep.
const POLL_EVERY: Duration = Duration::from_millis(200);
pub(super) const EMBEDDED_AT_A_TIME: usize = 64;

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
                None => std::thread::sleep(POLL_EVERY),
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
                None => self.observer.step(Stage::Merge, 0, 0).map(|()| std::thread::sleep(POLL_EVERY))?,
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
}

pub(super) fn has_pending(snapshot: &Snapshot) -> bool {
    snapshot.has_unfilled_rows && matches!(snapshot.manifest.vectors, Vectors::Model(_))
}
