//! What may not be written or recalled: frozen scopes, and documents that were forgotten.

use std::collections::HashSet;

use super::audit::Secret;
use crate::api::check_name;
use crate::index::keys::{self, Key};
use crate::index::{Column, Header, Reader, Row, Snapshot, Source};
use crate::{Error, Index, Result, Viewer};

pub(super) fn frozen_key(scope: &str) -> Key {
    keys::record(&["frozen", scope])
}

pub(super) fn is_frozen(snapshot: &Snapshot, scope: &str) -> bool {
    snapshot.row_with(&frozen_key(scope)).is_some()
}

/// What a viewer may recall. A frozen scope adds nothing to the unscoped documents.
pub(crate) fn reader<'a>(snapshot: &'a Snapshot, viewer: &Viewer) -> Result<Reader<'a>> {
    viewer.check()?;
    Ok(match viewer.scope.as_deref().is_some_and(|scope| is_frozen(snapshot, scope)) {
        true => Reader::new(snapshot, &Viewer { scope: None, groups: viewer.groups.clone() }),
        false => Reader::new(snapshot, viewer),
    })
}

impl Index {
    /// Freezes a scope, or thaws it. While it is frozen nothing in it is written, deleted or recalled.
    pub fn set_frozen(&self, scope: &str, is_frozen: bool) -> Result<()> {
        check_name("scope", scope)?;
        self.store.write(|transaction| match is_frozen {
            true => transaction.put_record(frozen_key(scope), &scope),
            false => Ok(_ = transaction.delete_with(&frozen_key(scope))),
        })
    }
}

pub(crate) struct Gate<'a> {
    snapshot: &'a Snapshot,
    frozen: HashSet<String>,
    /// `None` until something has been forgotten.
    secret: Option<Secret>,
}

impl<'a> Gate<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Result<Self> {
        Ok(Self {
            snapshot,
            frozen: snapshot.records(&keys::record(&["frozen"]))?.into_iter().collect(),
            secret: Secret::read(snapshot)?,
        })
    }

    /// Whether nothing is frozen or forgotten, so that any document passes.
    pub fn is_open(&self) -> bool {
        self.frozen.is_empty() && self.secret.is_none()
    }

    pub fn check_thawed(&self, scope: Option<&str>) -> Result<()> {
        match scope.filter(|&scope| self.frozen.contains(scope)) {
            Some(scope) => {
                Err(Error::Forbidden(format!("the scope {scope:?} is frozen; `laozhen freeze --undo` thaws it")))
            }
            None => Ok(()),
        }
    }

    pub fn is_forgotten(&self, header: &Header, rows: &[Row]) -> Result<bool> {
        let Some(secret) = &self.secret else { return Ok(false) };
        let passages: Vec<&str> =
            rows.iter().map(|row| std::str::from_utf8(row.get(Column::Text)).unwrap_or_default()).collect();
        let source: Option<Source> = serde_json::from_slice(rows[0].get(Column::Source)).ok();
        let text = source.as_ref().map_or(passages[0], |source| &source.text);
        Ok(tombstones(secret, header, text, &passages)
            .iter()
            .any(|tombstone| self.snapshot.row_with(tombstone).is_some()))
    }
}

/// The keys by which a forgotten document is known again.
///
/// A write is known by its id, time and text together, so a new statement passes. A file is known by its text
/// under any name, and under its own name by any of `passages`, so that neither renaming nor a small edit revives it.
pub(super) fn tombstones(secret: &Secret, header: &Header, text: &str, passages: &[&str]) -> Vec<Key> {
    let document = &header.document;
    let [scope, time] = [&document.scope, &document.time].map(|field| field.as_deref().unwrap_or_default());
    let mut hashes = vec![secret.hash(&["write", scope, &document.id, time, &document.title, text])];
    if header.origin.is_some() {
        hashes.push(secret.hash(&["file", scope, text]));
        hashes.extend(passages.iter().map(|passage| secret.hash(&["passage", scope, &document.id, passage])));
    }
    hashes.iter().map(|hash| keys::record(&["tombstone", hash])).collect()
}
