//! How long calls report progress and learn that they should stop.

use crate::{Error, Result};

/// A stage of a long call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Fetching a model file, counted in bytes.
    Download,
    /// Reading and indexing text, counted in files or documents.
    Index,
    /// Filling in vectors, counted in passages.
    Embed,
    /// Merging segments and linking their vectors, counted in passages.
    Merge,
    /// Running an evaluation, counted in queries.
    Evaluate,
}

/// Watches long calls. The library itself never prints.
pub trait Observer: Send + Sync {
    /// `done` of `total` units of `stage` are finished.
    fn progress(&self, _stage: Stage, _done: u64, _total: u64) {}

    /// Something that the user should know, such as a fallback to another model.
    fn notice(&self, _message: &str) {}

    /// Polled between steps; `true` ends the call with [`Error::Interrupted`].
    fn should_stop(&self) -> bool {
        false
    }
}

impl Observer for () {}

impl dyn Observer + '_ {
    /// Reports progress, then fails if the observer wants to stop.
    pub(crate) fn step(&self, stage: Stage, done: usize, total: usize) -> Result<()> {
        self.progress(stage, done as u64, total as u64);
        if self.should_stop() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
