//! Brings an index of an earlier format up to date, in one commit and without its source files.
//!
//! Format 2 has the segments and the analysis of format 1. What format 1 lacks is the facts that access is derived
//! from: it stored a file's fields only as the path rules had left them.

use std::io::ErrorKind;
use std::path::Path;

use super::Index;
use super::access::{Regrant, rules_of};
use crate::access::Grant;
use crate::header::{Header, Stated};
use crate::index::{FORMAT_VERSION, Store, Transaction, keys};
use crate::passages::front_matter;
use crate::{Error, Observer, Result};

impl Index {
    /// Writes an upgraded copy of the index in `folder`, which may be read-only, to the empty folder `target`.
    ///
    /// Opening an index upgrades it in place, so nothing else needs this.
    pub fn upgrade_copy(folder: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<Self> {
        Store::open(folder.as_ref())?.copy_to(target.as_ref())?;
        Self::open(target)
    }
}

/// Returns whether the index was of an earlier format.
pub(super) fn upgrade(store: &Store, observer: &dyn Observer) -> Result<bool> {
    let found = store.snapshot()?.manifest.version;
    if found == FORMAT_VERSION {
        return Ok(false);
    }
    let upgraded = loop {
        // Another process may be upgrading it, which takes longer than a writer waits.
        match store.write(from_format_1) {
            Err(Error::Busy(_)) => observer.step(crate::Stage::Index, 0, 0)?,
            outcome => break outcome,
        }
    };
    upgraded.map_err(|error| match error {
        Error::Io { cause, .. } if matches!(cause.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied) => {
            let advice = format!(
                "the index has format {found} and cannot be upgraded here ({cause}); `laozhen upgrade --to DIR` writes an upgraded copy"
            );
            Error::Io { path: store.folder.clone(), cause: std::io::Error::new(cause.kind(), advice) }
        }
        other => other,
    })?;
    observer.notice(&format!("upgraded the index from format {found} to {FORMAT_VERSION}"));
    if let Err(error) = store.make_private() {
        observer.notice(&format!("other users of this machine may still read the index: {error}"));
    }
    Ok(true)
}

fn from_format_1(transaction: &mut Transaction) -> Result<()> {
    let snapshot = transaction.snapshot.clone();
    if snapshot.manifest.version != 1 {
        return Ok(());
    }
    transaction.manifest().version = FORMAT_VERSION;
    let rules = rules_of(&snapshot)?;
    let mut regrant = Regrant::new(transaction, &rules);
    for file in snapshot.keys_under(&keys::origins(None)) {
        let (root, path) = (&file[0], &file[1]);
        let (grant, is_upload) = (rules.grant(root, path), !rules.is_synced(root));
        let is_json = [".json", ".jsonl", ".ndjson"].iter().any(|extension| path.to_lowercase().ends_with(extension));
        for row in snapshot.rows_with(&keys::origin(root, path)) {
            let text = snapshot.source(row)?.text;
            let names_readers =
                front_matter::split(&text).is_some_and(|(yaml, _)| yaml.to_lowercase().contains("readers"));
            regrant.document(row, |header| {
                recover_stated(header, &grant, is_upload || is_json, names_readers);
                let scope = header
                    .stated_scope()
                    .filter(|_| is_upload && (!is_json || header.label.is_some()))
                    .map(String::from);
                header.origin.iter_mut().for_each(|origin| origin.upload_scope = scope.clone());
            })?;
        }
    }
    Ok(())
}

/// Takes a field for the rule's if it equals that and the document cannot have given it. In doubt it counts as the
/// document's own, which can only narrow access, until the next sync reads the file.
fn recover_stated(header: &mut Header, grant: &Grant, may_state_audience: bool, names_readers: bool) {
    let mut stated = Stated::of(&header.fields);
    stated
        .readers
        .take_if(|readers| !may_state_audience && !names_readers && Some(&*readers) == grant.readers.as_ref());
    stated.scope.take_if(|_| !may_state_audience && grant.scope.is_some());
    stated.valid_from.take_if(|from| Some(&*from) == grant.valid_from.as_ref());
    stated.key.take_if(|key| Some(&*key) == grant.key.as_ref());
    let is_from_rule = |name: &&String| header.fields.metadata.get(*name) == grant.metadata.get(*name);
    stated.added = grant.metadata.keys().filter(is_from_rule).cloned().collect();
    header.stated = Some(stated.into());
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::index::failpoint::{Failpoint, Failure};

    #[test]
    fn a_crash_at_any_step_of_the_upgrade_leaves_a_whole_index() {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/share-index");
        let mut exports = Vec::new();
        for step in 0.. {
            let folder = tempfile::tempdir().unwrap();
            for file in fs::read_dir(&fixture).unwrap().map(Result::unwrap) {
                fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
            }
            let failpoint = Failpoint::arm(folder.path(), step, Failure::Crash);
            drop(Index::open(folder.path()));
            let was_reached = failpoint.disarm();
            assert_eq!(Index::check(folder.path()).unwrap().problems, Vec::<String>::new());
            exports.push(Index::open(folder.path()).unwrap().export().unwrap().collect::<Result<Vec<_>>>().unwrap());
            if !was_reached {
                break;
            }
        }
        assert!(exports.len() > 5 && exports.iter().all(|export| *export == exports[0]));
    }
}
