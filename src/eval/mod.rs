//! Evaluations that anyone can rerun: retrieval on labelled sets, time expressions, and facts that change.

mod life;
mod metrics;
mod persona;
mod retrieval;
mod sets;
mod times;

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::life::{LifeReport, Strategy};
pub use self::metrics::{Estimate, Measures};
pub use self::retrieval::{Miss, Report, Run, Threshold};
pub use self::sets::{LabelledQuery, Set};
pub use self::times::TimeReport;
use crate::error::{AtPath, require};
use crate::files::{Format, JsonLines};
use crate::{Index, Result};

/// How many lives [`Task::Life`] usually generates.
pub const DEFAULT_PERSONAS: usize = 40;

/// What to evaluate.
#[derive(Clone, Debug)]
pub enum Task {
    /// Labelled queries.
    Retrieval(Set),
    /// A file of time cases: lines of `text`, `now` and `expect`, a list of local half-open ranges.
    Time(PathBuf),
    /// Generated lives.
    Life {
        /// How many.
        personas: usize,
        /// The generator's seed.
        seed: u64,
    },
}

/// The results of a [`Task`].
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Evaluation {
    /// Of labelled queries.
    Retrieval(Report),
    /// Of time cases.
    Time(TimeReport),
    /// Of generated lives.
    Life(LifeReport),
}

impl Task {
    /// Reads a BEIR folder, a CSV of queries, time cases or MemDaily. `noise` is as in [`Set::memdaily`].
    pub fn read(path: &Path, noise: Option<&Path>) -> Result<Self> {
        let name = path.to_string_lossy();
        if path.is_dir() {
            return Set::beir(path).map(Self::Retrieval);
        }
        if Format::of(&name) == Some(Format::Csv) {
            return Set::csv(path).map(Self::Retrieval);
        }
        let first = JsonLines::new(std::fs::File::open(path).at(path)?, &name)?.next().transpose()?;
        let has = |field: &str| matches!(&first, Some((_, Ok(line))) if line.get(field).is_some());
        require!(
            has("expect") || has("message_list"),
            "{name} is not a BEIR folder, a CSV of queries, time cases or MemDaily"
        );
        if has("expect") { Ok(Self::Time(path.to_owned())) } else { Set::memdaily(path, noise).map(Self::Retrieval) }
    }

    /// Whether it brings queries but no documents.
    pub fn needs_own_index(&self) -> bool {
        matches!(self, Self::Retrieval(set) if set.documents.is_empty())
    }
}

/// Runs a task. `open` gives its index, which is filled from the task if it is empty.
pub fn run<I: Borrow<Index>>(task: Task, open: impl FnOnce() -> Result<I>, with_ablations: bool) -> Result<Evaluation> {
    match task {
        Task::Time(path) => times::evaluate(&path).map(Evaluation::Time),
        Task::Life { personas, seed } => life::evaluate(open()?.borrow(), personas, seed).map(Evaluation::Life),
        Task::Retrieval(Set { documents, queries }) => {
            let opened = open()?;
            let index = opened.borrow();
            if documents.is_empty() {
                queries.iter().try_for_each(|query| query.check_against(index))?;
            } else if index.stats()?.documents == 0 {
                index.add(documents)?.into_result()?;
            }
            if index.has_pending_vectors()? {
                index.finish()?;
            }
            retrieval::evaluate(index, &queries, with_ablations).map(Evaluation::Retrieval)
        }
    }
}
