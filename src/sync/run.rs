//! Carries a plan out: reads files on every core, and commits them in batches.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::plan::{FileRecord, Plan, ToRead, unsupported};
use super::root::Root;
use super::{Columns, Converter, FileProblem, JsonLines, Rules, SyncReport};
use crate::api::check_name;
use crate::engine::{Batch, Entry, FileChange, Outcome};
use crate::error::{AtPath, require};
use crate::files::{Format, Item, Source, check_size, extension};
use crate::index::{Snapshot, keys};
use crate::{Document, Error, Index, PathRule, Result, Stage, Viewer};

/// Files are parsed together up to this count, or this many bytes between them.
const STEP_FILES: usize = 128;
const STEP_BYTES: u64 = 64 << 20;

enum Reading {
    Unchanged(FileRecord),
    Parsed(u64, Vec<Item>),
    /// JSON Lines, which may be too large to hold.
    Streamed(u64),
}

pub(super) fn carry_out(
    index: &Index,
    snapshot: &Snapshot,
    root: &Root,
    rules: &Rules,
    plan: Plan,
    converters: &[Converter],
) -> Result<SyncReport> {
    let clock = snapshot.clock.at(None)?;
    let source = |path| Source { root: &root.name, path, columns: root.columns(path), clock: &clock };
    let mut importer = Importer { report: plan.report, ..Importer::new(index, None) };
    // What no rule covers any more must not stay published while the rest is read.
    let (refused, gone): (Vec<_>, Vec<_>) =
        plan.to_remove.iter().partition(|path| rules.for_file(&root.name, path).is_err());
    refused.iter().for_each(|path| importer.remove(&root.name, path));
    importer.flush()?;

    let (mut rest, total) = (&plan.to_read[..], plan.to_read.len());
    while !rest.is_empty() {
        index.observer.step(Stage::Index, total - rest.len(), total)?;
        let sizes = rest
            .iter()
            .take(STEP_FILES)
            .scan(0, |bytes, file| Some(std::mem::replace(bytes, *bytes + file.stamp.size)));
        let step;
        (step, rest) = rest.split_at(sizes.take_while(|&bytes_before| bytes_before < STEP_BYTES).count());
        let readings: Vec<_> =
            step.par_iter().with_max_len(1).map(|file| read(file, &source(&file.path), converters)).collect();
        for (file, reading) in step.iter().zip(readings) {
            importer.take(file, reading, &source(&file.path), snapshot)?;
        }
    }
    plan.to_keep.iter().try_for_each(|(path, rule)| importer.keep(&source(path), rule, snapshot))?;
    // Last, so that a renamed file has found its old vectors.
    gone.iter().for_each(|path| importer.remove(&root.name, path));
    importer.flush().map(|()| importer.report)
}

fn read(file: &ToRead, source: &Source, converters: &[Converter]) -> Result<Reading> {
    let converter = converters.iter().rfind(|converter| converter.extension == extension(&file.path));
    let format = Format::of(&file.path).filter(|_| converter.is_none());
    let is_held = format.is_some_and(|format| format != Format::JsonLines);
    if is_held {
        check_size(file.stamp.size)?;
    }
    let (mut input, mut hasher, mut bytes) = (File::open(&file.place).at(&file.path)?, Xxh3::new(), Vec::new());
    if is_held {
        input.read_to_end(&mut bytes).at(&file.path)?;
        hasher.update(&bytes);
    } else {
        std::io::copy(&mut input, &mut hasher).at(&file.path)?;
    }
    let contents = hasher.digest();
    Ok(match (file.previous.clone().filter(|previous| previous.contents == contents), converter, format) {
        (Some(previous), ..) => Reading::Unchanged(previous),
        (_, Some(converter), _) => {
            Reading::Parsed(contents, source.read(Format::Markdown, &converter.run(&file.place)?)?)
        }
        (_, _, Some(format)) if is_held => Reading::Parsed(contents, source.read(format, &bytes)?),
        _ => Reading::Streamed(contents),
    })
}

pub(super) fn stream(index: &Index, input: impl Read, name: &str, metadata_fields: &[String]) -> Result<SyncReport> {
    let mut importer = Importer::new(index, None);
    for line in JsonLines::new(input, name)? {
        let (number, value) = line?;
        let entry = value.and_then(|value| Document::from_json(value, metadata_fields)).map(Entry::from);
        importer.push(name, Item { place: Some(format!("line {number}")), entry })?;
    }
    importer.flush()?;
    index.settle().map(|()| importer.report)
}

impl Index {
    /// A `writer` that is bound to a scope or groups files the upload under them.
    pub(crate) fn add_file_as(
        &self,
        root: &str,
        path: &str,
        bytes: &[u8],
        writer: Option<&Viewer>,
    ) -> Result<SyncReport> {
        [("root", root), ("path", path)].iter().try_for_each(|(field, name)| check_name(field, name))?;
        require!(
            path.split(['/', '\\']).all(|step| !["", ".", ".."].contains(&step)),
            "the file's name must be a plain relative path"
        );
        let snapshot = self.store.snapshot()?;
        require!(
            snapshot.row_with(&keys::record(&["root", root])).is_none(),
            "the root {root} belongs to a synced folder"
        );
        let source = Source { root, path, columns: &Columns::default(), clock: &snapshot.clock.at(None)? };
        let mut importer = Importer::new(self, writer);
        let has_readers = writer.is_some_and(|writer| !writer.groups.is_empty());
        let rule = Rules::new(&snapshot.manifest.settings.rules)?
            .for_file(root, path)
            .or_else(|refusal| if has_readers { Ok(PathRule::default()) } else { Err(refusal) });
        let items = Format::of(path)
            .ok_or_else(|| Error::Invalid(unsupported(path)))
            .and_then(|format| source.read(format, bytes));
        let (rule, items) = rule.and_then(|rule| Ok((rule, items?))).map_err(|error| error.within(path))?;
        importer.file(&source, &rule, items.into_iter().map(Ok), None)?;
        importer.flush()?;
        self.settle().map(|()| importer.report)
    }
}

struct Importer<'a> {
    index: &'a Index,
    writer: Option<&'a Viewer>,
    batch: Batch,
    /// The file and place of each entry in the batch.
    places: Vec<(String, Option<String>)>,
    report: SyncReport,
}

impl<'a> Importer<'a> {
    fn new(index: &'a Index, writer: Option<&'a Viewer>) -> Self {
        Self { index, writer, batch: Batch::default(), places: Vec::new(), report: SyncReport::default() }
    }

    fn take(&mut self, file: &ToRead, reading: Result<Reading>, source: &Source, snapshot: &Snapshot) -> Result<()> {
        let ToRead { stamp, recipe, .. } = *file;
        let record = |contents| FileRecord {
            path: file.path.clone(),
            stamp,
            is_settled: stamp.is_settled(),
            contents,
            recipe,
            has_documents: false,
        };
        let opened = reading.and_then(|reading| match reading {
            Reading::Streamed(_) => Ok((reading, Some(source.json_lines(File::open(&file.place).at(&file.path)?)?))),
            _ => Ok((reading, None)),
        });
        match opened {
            Ok((Reading::Unchanged(previous), _)) => {
                self.report.unchanged_files += 1;
                if stamp.is_settled() {
                    self.change(
                        source,
                        0..0,
                        None,
                        Some(FileRecord { has_documents: previous.has_documents, ..record(previous.contents) }),
                    );
                }
                Ok(())
            }
            Ok((Reading::Parsed(contents, items), _)) => {
                self.file(source, &file.rule, items.into_iter().map(Ok), Some(record(contents)))
            }
            Ok((Reading::Streamed(contents), lines)) => {
                self.file(source, &file.rule, lines.into_iter().flatten(), Some(record(contents)))
            }
            Err(error) => {
                let cause = if let Error::Io { cause, .. } = &error { cause.to_string() } else { error.to_string() };
                self.report.failed.push(FileProblem { file: source.id(), cause });
                self.keep(source, &file.rule, snapshot)
            }
        }
    }

    fn file(
        &mut self,
        source: &Source,
        rule: &PathRule,
        items: impl Iterator<Item = Result<Item>>,
        record: Option<FileRecord>,
    ) -> Result<()> {
        let (id, mut kept, mut count) = (source.id(), HashSet::new(), 0);
        for item in items {
            let mut item = item?;
            item.entry = item.entry.and_then(|mut entry| {
                rule.apply(&mut entry.document, source)?;
                self.writer.iter().try_for_each(|writer| writer.confine(&mut entry.document))?;
                kept.insert(keys::document(entry.document.scope.as_deref(), &entry.document.id));
                Ok(entry)
            });
            self.push(&id, item)?;
            count += 1;
        }
        let entries = self.batch.len().saturating_sub(count)..self.batch.len();
        let has_failed_already =
            count > self.batch.len() && self.report.failed.iter().any(|problem| problem.file == id);
        if !has_failed_already {
            self.change(
                source,
                entries,
                Some(kept),
                record.map(|record| FileRecord { has_documents: count > 0, ..record }),
            );
        }
        self.report.read_files.push(id);
        Ok(())
    }

    /// A file that cannot be read keeps its documents, but not readers or a scope that its rule no longer gives.
    fn keep(&mut self, source: &Source, rule: &PathRule, snapshot: &Snapshot) -> Result<()> {
        let rows = snapshot.rows_with(&keys::origin(source.root, source.path));
        let is_outdated = |Document { readers, scope, .. }: &Document| {
            let is_wider = |allowed: &Vec<String>| {
                readers.as_ref().is_none_or(|readers| readers.iter().any(|reader| !allowed.contains(reader)))
            };
            rule.readers.as_ref().is_some_and(is_wider) || (rule.scope.is_some() && *scope != rule.scope)
        };
        if !rows.iter().try_fold(false, |so_far, &row| {
            snapshot.header(row).map(|header| so_far || is_outdated(&header.document))
        })? {
            return Ok(());
        }
        let item = |&row| {
            let mut entry = Entry::stored(snapshot, row)?;
            entry.document.readers.take_if(|_| rule.readers.is_some());
            Ok(Item { place: None, entry: Ok(entry) })
        };
        self.file(source, rule, rows.iter().map(item), None)
    }

    fn change(
        &mut self,
        source: &Source,
        entries: std::ops::Range<usize>,
        kept: Option<HashSet<keys::Key>>,
        record: Option<FileRecord>,
    ) {
        let (root, path, record) =
            (source.root.to_owned(), source.path.to_owned(), record.map(|record| serde_json::json!(record)));
        self.batch.files.push(FileChange { root, path, entries, kept, record, writer: self.writer.cloned() });
    }

    fn remove(&mut self, root: &str, path: &str) {
        self.batch.files.push(FileChange {
            root: root.to_owned(),
            path: path.to_owned(),
            kept: Some(HashSet::new()),
            ..FileChange::default()
        });
    }

    fn push(&mut self, file: &str, item: Item) -> Result<()> {
        if self.batch.is_full() {
            self.flush()?;
        }
        self.batch.push(item.entry, self.writer.cloned());
        self.places.push((file.to_owned(), item.place));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.batch.len() + self.batch.files.len() == 0 {
            return Ok(());
        }
        let committed = self.index.commit(std::mem::take(&mut self.batch))?;
        self.report.removed += committed.removed;
        self.report.embedded += committed.embedded;
        for (outcome, (file, place)) in committed.outcomes.into_iter().zip(self.places.drain(..)) {
            match outcome {
                Ok(Outcome::Added) => self.report.added += 1,
                Ok(Outcome::Unchanged) => self.report.unchanged += 1,
                Ok(Outcome::Forgotten) => self.report.forgotten += 1,
                Err(error) => self.report.failed.push(FileProblem {
                    file,
                    cause: place.map_or_else(|| error.to_string(), |place| format!("{place}: {error}")),
                }),
            }
        }
        Ok(())
    }
}
