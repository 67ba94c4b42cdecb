//! Keeps an index in step with files and folders.
//!
//! ```no_run
//! # fn main() -> laozhen::Result<()> {
//! let index = laozhen::Index::create(".laozhen", None)?;
//! let report = index.sync("共享盘", &laozhen::sync::SyncOptions::default())?;
//! println!("{} documents added, {} files failed", report.added, report.failed.len());
//! # Ok(())
//! # }
//! ```

mod plan;
mod root;
mod rules;
mod run;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::plan::{Plan, Stamp};
use self::root::Root;
pub(crate) use self::rules::{Rules, glob};
pub use crate::files::{Columns, Converter, JsonLines};
use crate::{Index, Result};

/// The root of the ids of uploaded files.
pub const UPLOADS: &str = "uploads";

/// How to sync.
#[derive(Clone, Debug, Default)]
pub struct SyncOptions {
    /// The first part of the documents' ids; the folder's own name unless given.
    pub root: Option<String>,
    /// How tables and JSON become documents. The index remembers them for the path until others are given.
    pub columns: Columns,
    /// Commands for formats that have no reader, or to use in place of one.
    pub converters: Vec<Converter>,
    /// Only works out the plan.
    pub dry_run: bool,
    /// Goes on although the folder is empty, has lost most of its files, or is not where its root was.
    pub force: bool,
}

/// What a sync did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SyncReport {
    /// Documents that were added or replaced.
    pub added: usize,
    /// Documents that were read again and found the same.
    pub unchanged: usize,
    /// Documents whose files are gone, or no longer have them.
    pub removed: usize,
    /// Documents that were forgotten earlier, and so were not written again.
    pub forgotten: usize,
    /// Passages that needed a new vector.
    pub embedded: usize,
    /// Files that had not changed, and were not read.
    pub unchanged_files: usize,
    /// The files that were read, or in a dry run would be.
    pub read_files: Vec<String>,
    /// The files whose documents were removed, or in a dry run would be.
    pub removed_files: Vec<String>,
    /// Files and lines that could not be indexed. A file keeps its last good version.
    pub failed: Vec<FileProblem>,
    /// Files of a kind that has no reader, and links.
    pub skipped: Vec<FileProblem>,
}

/// A file or a part of one that is not in the index, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct FileProblem {
    /// With its root.
    pub file: String,
    /// The cause, after the line or row if it concerns only that.
    pub cause: String,
}

impl SyncReport {
    /// Adds the figures of another sync.
    pub fn merge(&mut self, other: Self) {
        self.added += other.added;
        self.unchanged += other.unchanged;
        self.removed += other.removed;
        self.embedded += other.embedded;
        self.forgotten += other.forgotten;
        self.unchanged_files += other.unchanged_files;
        self.read_files.extend(other.read_files);
        self.removed_files.extend(other.removed_files);
        self.failed.extend(other.failed);
        self.skipped.extend(other.skipped);
    }
}

impl Index {
    /// Brings the index up to date with a file or a folder. A bad file costs only itself: see [`SyncReport::failed`].
    pub fn sync(&self, path: impl AsRef<Path>, options: &SyncOptions) -> Result<SyncReport> {
        Watcher::new(path, options.clone()).sync(self)
    }

    /// Indexes JSON Lines from a stream. They belong to no folder, so no sync removes them.
    pub fn add_json_lines(
        &self,
        input: impl std::io::Read,
        name: &str,
        metadata_fields: &[String],
    ) -> Result<SyncReport> {
        run::stream(self, input, name, metadata_fields)
    }

    /// Indexes the contents of a file as `root/path`, under the index's path rules, in place of any earlier version.
    pub fn add_file(&self, root: &str, path: &str, bytes: &[u8]) -> Result<SyncReport> {
        self.add_file_as(root, path, bytes, None)
    }
}

/// Syncs one path again and again. It polls, which works on network shares too, and reads a bad file only once.
pub struct Watcher {
    path: PathBuf,
    options: SyncOptions,
    failures: HashMap<String, (Stamp, u64, Vec<FileProblem>)>,
}

impl Watcher {
    /// Nothing is read until [`Self::sync`].
    pub fn new(path: impl AsRef<Path>, options: SyncOptions) -> Self {
        Self { path: path.as_ref().to_owned(), options, failures: HashMap::new() }
    }

    /// One round, as [`Index::sync`].
    pub fn sync(&mut self, index: &Index) -> Result<SyncReport> {
        let snapshot = index.store.snapshot()?;
        let root = Root::find(index.path(), &snapshot, &self.path, &self.options)?;
        let rules = Rules::new(&snapshot.manifest.settings.rules)?;
        let mut plan = Plan::new(&snapshot, &root, &rules, &self.options)?;
        plan.to_read.retain(|file| {
            let known = self
                .failures
                .get(&root.id(&file.path))
                .filter(|(stamp, recipe, _)| (stamp, recipe) == (&file.stamp, &file.recipe));
            known.map(|(.., problems)| plan.report.failed.extend(problems.iter().cloned())).is_none()
        });
        if self.options.dry_run {
            plan.report.read_files = plan.to_read.iter().map(|file| root.id(&file.path)).collect();
            return Ok(plan.report);
        }
        let attempts: Vec<_> = plan.to_read.iter().map(|file| (root.id(&file.path), file.stamp, file.recipe)).collect();
        root.remember(index, &snapshot)?;
        let mut report = run::carry_out(index, &snapshot, &root, &rules, plan, &self.options.converters)?;
        report.failed.sort_by(|a, b| a.file.cmp(&b.file));
        for (id, stamp, recipe) in attempts {
            let first = report.failed.partition_point(|problem| problem.file < id);
            let problems: Vec<_> =
                report.failed[first..].iter().take_while(|problem| problem.file == id).cloned().collect();
            self.failures.extend((!problems.is_empty()).then_some((id, (stamp, recipe, problems))));
        }
        index.settle().map(|()| report)
    }
}
