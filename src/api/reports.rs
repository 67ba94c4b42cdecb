//! What writes and inspections report.

use serde::Serialize;

use super::is_default;
use crate::{Error, Result, limits};

/// What a write did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[must_use = "documents may have been rejected; `into_result` turns that into an error"]
#[non_exhaustive]
pub struct AddReport {
    /// Documents that were added or replaced.
    pub added: usize,
    /// Documents that the index already had, exactly.
    pub unchanged: usize,
    /// Documents that were forgotten earlier, and so were not written again.
    pub forgotten: usize,
    /// The first 1,000 bad documents. The others are kept.
    pub rejected: Vec<Rejection>,
    /// How many more were rejected than are listed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more_rejected: usize,
    /// Passages that the embedding server refused. They are written, and found by their words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused_passages: usize,
}

/// A document that was not written, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Rejection {
    /// Its place in the input, from 0.
    pub position: usize,
    /// The [code](Error::code) of the error.
    pub code: &'static str,
    /// The cause.
    pub message: String,
}

/// What became of a good document.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    /// With the number of its passages that needed a new vector, and of those that the server refused.
    Added {
        embedded: usize,
        refused: usize,
    },
    Unchanged,
    Forgotten,
}

impl AddReport {
    /// The number of documents that the index now has from the input, or an error if any was rejected.
    pub fn into_result(self) -> Result<usize> {
        let (kept, rejected) = (self.added + self.unchanged, self.rejected.len() + self.more_rejected);
        let Some(Rejection { position, message, .. }) = self.rejected.first() else { return Ok(kept) };
        Err(Error::Invalid(format!("document {position}: {message} ({rejected} rejected, {kept} kept)")))
    }

    /// How many documents it accounts for.
    pub(crate) fn len(&self) -> usize {
        self.added + self.unchanged + self.forgotten + self.rejected.len() + self.more_rejected
    }

    /// Counts the next document of the input.
    pub(crate) fn count(&mut self, outcome: Result<Outcome>) {
        match outcome {
            Ok(Outcome::Added { refused, .. }) => {
                self.added += 1;
                self.refused_passages += refused;
            }
            Ok(Outcome::Unchanged) => self.unchanged += 1,
            Ok(Outcome::Forgotten) => self.forgotten += 1,
            Err(_) if self.rejected.len() == limits::LISTED_REJECTIONS => self.more_rejected += 1,
            Err(error) => {
                self.rejected.push(Rejection { position: self.len(), code: error.code(), message: error.brief() })
            }
        }
    }
}

/// An index's figures.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Stats {
    /// Live documents.
    pub documents: usize,
    /// Their passages.
    pub passages: usize,
    /// Passages that still wait for a vector.
    pub pending_vectors: usize,
    /// Passages that the embedding server refused. They are found by their words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused_passages: usize,
    /// Documents that nobody may read, because a rule or a newer version of their file shuts everyone out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub withheld: usize,
    /// Documents that no longer hold: superseded, expired, or derived from such.
    pub stale_facts: usize,
    /// The model's id, folder or URL, or `external` or `none`. A bound key is not told a folder or URL.
    pub model: String,
    /// Set if the default model was not to be had: what was used, and how to change it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// The length of a vector.
    pub dimensions: Option<usize>,
    /// The zone of local times.
    pub time_zone: String,
    /// The version of the files.
    pub format_version: u32,
    /// The files of the current commit. This and the next two are left out for a caller who sees only a part.
    pub segments: Option<usize>,
    /// Deleted rows that a merge has yet to drop.
    pub deleted_rows: Option<usize>,
    /// The size on disk.
    pub bytes: Option<usize>,
}

/// What `check` found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// Each names a file and its fault. Empty if the index is whole.
    pub problems: Vec<String>,
    /// The entries of the audit log, whose chain was verified.
    pub audit_entries: usize,
}
