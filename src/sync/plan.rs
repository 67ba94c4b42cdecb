//! Compares a folder with what the index remembers of it.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::root::Root;
use super::{FileProblem, Rules, SyncOptions, SyncReport, walk};
use crate::error::require;
use crate::files::{Format, READERS_VERSION, extension};
use crate::index::{Snapshot, keys};
use crate::{PathRule, Result};

/// From this many files on, losing most of them looks like an accident.
const LARGE_FOLDER: usize = 20;

/// What the file system says of a file's last change.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub size: u64,
    modified: i64,
    /// Unlike the time of modification, a copy cannot set this back.
    changed: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let changed = std::os::unix::fs::MetadataExt::ctime(metadata)
            .wrapping_mul(1_000_000_000)
            .wrapping_add(std::os::unix::fs::MetadataExt::ctime_nsec(metadata));
        #[cfg(not(unix))]
        let changed = 0;
        Self { size: metadata.len(), modified: metadata.modified().map_or(0, nanoseconds), changed }
    }

    /// Some file systems keep time in steps of two seconds, within which a second edit would leave no trace.
    pub fn is_settled(self) -> bool {
        self.modified.max(self.changed) < nanoseconds(SystemTime::now() - Duration::from_secs(2))
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// What the index remembers of a file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct FileRecord {
    pub path: String,
    pub stamp: Stamp,
    /// Whether the stamp alone can show that the file is unchanged.
    pub is_settled: bool,
    pub contents: u64,
    /// A hash of all else that shapes its documents.
    pub recipe: u64,
    pub has_documents: bool,
}

pub(super) struct ToRead {
    pub path: String,
    pub place: PathBuf,
    pub stamp: Stamp,
    pub recipe: u64,
    pub rule: PathRule,
    /// Its record, if only its contents can have changed.
    pub previous: Option<FileRecord>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub to_read: Vec<ToRead>,
    pub to_remove: Vec<String>,
    /// Files that stay as they were last read, but under today's rule.
    pub to_keep: Vec<(String, PathRule)>,
    pub report: SyncReport,
}

impl Plan {
    pub fn new(snapshot: &Snapshot, root: &Root, rules: &Rules, options: &SyncOptions) -> Result<Self> {
        let listing = walk::list(root)?;
        let mut known = remembered(snapshot, root)?;
        let (known_count, mut plan) = (known.len(), Self::default());
        let problem = |path: &str, cause: &str| FileProblem { file: root.id(path), cause: cause.to_owned() };
        require!(
            options.force || known_count == 0 || listing.files.len() + listing.unreadable.len() > 0,
            "{} is empty, but the index has {known_count} files from it; if it is not a dropped mount, pass --force",
            root.start.display()
        );
        plan.report
            .skipped
            .extend(listing.links.iter().map(|link| problem(link, "it is a link, and links are not followed")));
        plan.report.failed.extend(listing.unreadable.iter().map(|(path, cause)| problem(path, cause)));

        let (mut new_sizes, mut stranded) = (HashSet::new(), Vec::new());
        for (path, place, stamp) in listing.files {
            let record = known.remove(&path);
            let is_readable = Format::of(&path).is_some()
                || options.converters.iter().any(|converter| converter.extension == extension(&path));
            let rule = match rules.for_file(&root.name, &path) {
                Err(refusal) if is_readable || record.is_some() => {
                    plan.report.failed.push(problem(&path, &refusal.to_string()));
                    plan.to_remove.extend(record.map(|_| path));
                    continue;
                }
                rule => rule.unwrap_or_default(),
            };
            let recipe = xxhash_rust::xxh3::xxh3_64(
                format!("{READERS_VERSION} {}", serde_json::json!([rule, root.columns(&path)])).as_bytes(),
            );
            let is_whole = |record: &&FileRecord| {
                !record.has_documents || snapshot.row_with(&keys::origin(&root.name, &path)).is_some()
            };
            let previous = record.as_ref().filter(|record| record.recipe == recipe).filter(is_whole).cloned();
            new_sizes.extend(record.is_none().then_some(stamp.size));
            if previous.as_ref().is_some_and(|previous| previous.stamp == stamp && previous.is_settled) {
                plan.report.unchanged_files += 1;
            } else if is_readable {
                plan.to_read.push(ToRead { path, place, stamp, recipe, rule, previous });
            } else {
                let list = if place == root.start { &mut plan.report.failed } else { &mut plan.report.skipped };
                list.push(problem(&path, &unsupported(&path)));
                stranded.extend(record);
            }
        }
        let is_hidden_by_error =
            |record: &FileRecord| listing.unreadable.iter().any(|(folder, _)| is_within(&record.path, folder));
        let (hidden, gone): (Vec<_>, Vec<_>) = known.into_values().partition(is_hidden_by_error);
        for FileRecord { path, .. } in stranded.into_iter().chain(hidden) {
            match rules.for_file(&root.name, &path) {
                Ok(rule) => plan.to_keep.push((path, rule)),
                Err(_) => plan.to_remove.push(path),
            }
        }
        // A file whose size turns up under a new name has probably only moved.
        let lost = gone.iter().filter(|record| !new_sizes.contains(&record.stamp.size)).count();
        require!(
            options.force || options.dry_run || known_count < LARGE_FOLDER || 2 * lost <= known_count,
            "{lost} of the {known_count} files of {} are gone; see them with --dry-run, and pass --force to remove their documents",
            root.start.display()
        );
        plan.to_remove.extend(gone.into_iter().map(|record| record.path));
        plan.report.removed_files = plan.to_remove.iter().map(|path| root.id(path)).collect();
        Ok(plan)
    }
}

/// The files of this run's part of the root that have a record, or documents from a read that partly failed.
fn remembered(snapshot: &Snapshot, root: &Root) -> Result<BTreeMap<String, FileRecord>> {
    let records: Vec<FileRecord> = snapshot.records(&keys::record(&["file", &root.name]))?;
    let mut known: BTreeMap<_, _> = records.into_iter().map(|record| (record.path.clone(), record)).collect();
    for path in snapshot.names_under(&keys::origins(&root.name)) {
        known.entry(path.clone()).or_insert_with(|| FileRecord { path, ..FileRecord::default() });
    }
    known.retain(|path, _| is_within(path, &root.within));
    Ok(known)
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn unsupported(path: &str) -> String {
    match extension(path) {
        extension if extension.is_empty() => "unsupported: it has no extension to tell its format by".into(),
        extension => {
            format!("unsupported: .{extension} files have no reader; `laozhen index --convert` names a converter")
        }
    }
}
