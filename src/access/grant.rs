//! What the rules give one file, and how that combines with what its documents say.

use serde_json::{Map, Value};

use super::common_readers;
use crate::error::require;
use crate::header::{Header, Stated};
use crate::time::{Clock, year_in_name};
use crate::{Error, Result};

/// The default changes nothing, and serves documents that came from no file.
#[derive(Clone, Default)]
pub(crate) struct Grant {
    pub readers: Option<Vec<String>>,
    pub scope: Option<String>,
    pub metadata: Map<String, Value>,
    pub key: Option<String>,
    pub valid_from: Option<String>,
    /// Why the rules that cover the file let nobody in.
    pub(super) conflict: Option<String>,
    /// Other files get readers, or a scope, from rules, and this one does not.
    pub(super) lacks_readers: bool,
    pub(super) lacks_scope: bool,
    /// An uploader may name readers in place of a rule.
    pub(super) is_upload: bool,
}

impl Grant {
    /// Refuses a document whose audience neither the rules nor its own fields settle.
    pub fn check(&self, has_readers: bool, has_scope: bool) -> Result<()> {
        if let Some(conflict) = &self.conflict {
            return Err(Error::Invalid(format!("{conflict}; add one for its own path")));
        }
        let is_addressed = self.is_upload && has_readers;
        require!(
            !self.lacks_readers || is_addressed,
            "no rule says who may read it; add one with readers, or a public one"
        );
        require!(
            !self.lacks_scope || is_addressed || has_scope,
            "no rule gives it a scope; add one with a scope, or a public one"
        );
        Ok(())
    }

    /// Derives the fields in force from those that were stated. On an error the document is withheld from everyone.
    pub fn apply(&self, header: &mut Header, clock: &Clock) -> Result<()> {
        header.restore_stated();
        let (as_stated, fields) = (header.fields.clone(), &mut header.fields);
        let mut stated = Stated::of(fields);
        for (name, value) in &self.metadata {
            match fields.metadata.insert(name.clone(), value.clone()) {
                Some(own) => _ = stated.overwritten.insert(name.clone(), own),
                None => stated.added.push(name.clone()),
            }
        }
        fields.valid_from = fields.valid_from.take().or(self.valid_from.clone());
        if let (None, Some(_), Some(origin)) = (&fields.key, &self.key, &header.origin) {
            fields.key = self.key.clone();
            // A year in the name outweighs the day on which the file was last saved, but not a date in that year.
            let is_dated_in = |year: &String| {
                fields.time.as_ref().is_some_and(|time| time.starts_with(year) && time.contains("T00:00:00"))
            };
            let stem = std::path::Path::new(&origin.path).file_stem().unwrap_or_default().to_string_lossy();
            let year = year_in_name(&stem, clock).filter(|year| !is_dated_in(year));
            fields.valid_from = fields.valid_from.take().or(year);
        }

        let verdict = self.admit(&stated);
        let allowed = common_readers(stated.readers.as_deref(), self.readers.as_deref());
        fields.scope = fields.scope.take().or(self.scope.clone());
        fields.readers = match verdict {
            Ok(()) => common_readers(allowed.as_deref(), header.restriction.as_deref()),
            Err(_) => Some(Vec::new()),
        };
        header.stated = (*fields != as_stated).then(|| stated.into());
        verdict
    }

    /// A document's own readers and scope can only narrow the rule's.
    fn admit(&self, stated: &Stated) -> Result<()> {
        self.check(stated.readers.is_some(), stated.scope.is_some())?;
        require!(
            self.readers.is_none()
                || common_readers(stated.readers.as_deref(), self.readers.as_deref()) != Some(Vec::new()),
            "its own `readers` are none of those that the rule for its path allows"
        );
        require!(
            stated.scope.is_none() || self.scope.is_none() || stated.scope == self.scope,
            "its own `scope` is not the one that the rule for its path gives"
        );
        Ok(())
    }
}
