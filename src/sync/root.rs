//! The folders that an index is kept in step with, each under a name of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::walk::portable;
use super::{Columns, SyncOptions};
use crate::api::check_name;
use crate::error::{AtPath, require};
use crate::index::{Snapshot, keys};
use crate::{Index, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    name: String,
    folder: String,
    /// Where the index was, so that the two can move together.
    index: String,
    /// By the path below the folder that they were given for.
    columns: BTreeMap<String, Columns>,
    /// Whether the folder itself has been synced, rather than only files in it.
    is_whole: bool,
}

pub(super) struct Root {
    pub name: String,
    pub folder: PathBuf,
    /// The part of the folder that this run covers: a path below it, or empty for all of it.
    pub within: String,
    /// The file or folder to walk.
    pub start: PathBuf,
    columns: BTreeMap<String, Columns>,
    index: PathBuf,
    is_whole: bool,
}

impl Root {
    pub fn find(index: &Path, snapshot: &Snapshot, path: &Path, options: &SyncOptions) -> Result<Self> {
        let (start, index) = (path.canonicalize().at(path)?, index.canonicalize().at(index)?);
        let known: Vec<Record> = snapshot.records(&keys::record(&["root"]))?;
        let is_asked = |record: &&Record| options.root.as_ref().is_none_or(|name| *name == record.name);
        // A part of a known folder keeps its ids and its rules.
        let holder = known
            .iter()
            .filter(is_asked)
            .filter(|record| start.starts_with(&record.folder))
            .max_by_key(|record| record.folder.len());
        let holder = holder.filter(|record| start.is_file() || Path::new(&record.folder) == start || record.is_whole);
        let folder = match holder {
            Some(record) => PathBuf::from(&record.folder),
            None if start.is_dir() => start.clone(),
            None => start.parent().unwrap_or(&start).to_owned(),
        };
        let named = std::path::absolute(path)
            .ok()
            .filter(|_| start.is_dir())
            .and_then(|named| named.file_name().map(|name| portable(name.as_ref())));
        let own_name = || {
            named.or_else(|| folder.file_name().map(|name| portable(name.as_ref()))).unwrap_or_else(|| "root".into())
        };
        let name = options.root.clone().or(holder.map(|record| record.name.clone())).unwrap_or_else(own_name);
        check_name("root", &name)?;
        require!(!name.contains('/'), "the root's name {name:?} has a `/`");

        let record = known.iter().find(|record| record.name == name);
        if let Some(record) = record.filter(|record| Path::new(&record.folder) != folder && !options.force) {
            let has_moved = !Path::new(&record.folder).exists()
                && offset(record.index.as_ref(), record.folder.as_ref()) == offset(&index, &folder);
            require!(
                has_moved,
                "the name {name} already belongs to the folder {}; give this one another with --root, or pass --force if it has moved",
                record.folder
            );
        }

        let within = portable(start.strip_prefix(&folder).unwrap_or(Path::new("")));
        let mut columns = record.map(|record| record.columns.clone()).unwrap_or_default();
        if options.columns != Columns::default() {
            columns.retain(|path, _| !Path::new(path).starts_with(&within));
            columns.insert(within.clone(), options.columns.clone());
        }
        let is_whole = within.is_empty() || record.is_some_and(|record| record.is_whole);
        Ok(Self { columns, name, folder, within, start, index, is_whole })
    }

    /// The columns that were given for a file, or else for the nearest folder above it.
    pub fn columns(&self, path: &str) -> &Columns {
        static UNNAMED: LazyLock<Columns> = LazyLock::new(Columns::default);
        self.columns
            .iter()
            .rfind(|(given, _)| Path::new(path).starts_with(given))
            .map_or(&UNNAMED, |(_, columns)| columns)
    }

    pub fn id(&self, path: &str) -> String {
        format!("{}/{path}", self.name)
    }

    pub fn remember(&self, index: &Index, snapshot: &Snapshot) -> Result<()> {
        let key = keys::record(&["root", &self.name]);
        let [folder, index_folder] = [&self.folder, &self.index].map(|path| path.to_string_lossy().into_owned());
        let record = Record {
            name: self.name.clone(),
            folder,
            index: index_folder,
            columns: self.columns.clone(),
            is_whole: self.is_whole,
        };
        if snapshot.record(&key)?.as_ref() == Some(&record) {
            Ok(())
        } else {
            index.store.write(|transaction| transaction.put_record(key, &record))
        }
    }
}

/// How to get from one folder to another: the steps up, then the path down.
fn offset<'a>(from: &Path, to: &'a Path) -> Option<(usize, &'a Path)> {
    from.ancestors().enumerate().find_map(|(steps, ancestor)| Some((steps, to.strip_prefix(ancestor).ok()?)))
}
