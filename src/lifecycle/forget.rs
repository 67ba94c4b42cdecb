//! Erasure: documents, their versions and everything derived from them, out of every file in one commit.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::audit::{AuditEntry, Secret};
use super::gate::{Gate, frozen_key, tombstones};
use super::timeline::source_row;
use crate::analysis::Folded;
use crate::api::check_name;
use crate::error::require;
use crate::index::{Filter, Header, RowId, Snapshot, Transaction, keys};
use crate::{Error, Index, Result};

/// What to forget. Give one of `ids`, `key`, `filter`, `phrase` and `whole_scope`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ForgetRequest {
    /// Documents of `scope`.
    pub ids: Vec<String>,
    /// Every version of a fact of `scope`.
    pub key: Option<String>,
    /// Every document that passes; in every scope unless one is given.
    pub filter: Option<Map<String, Value>>,
    /// Every document that holds it anywhere, whatever its case, width, script or spacing; scoped as `filter` is.
    pub phrase: Option<String>,
    /// Every document of `scope`.
    pub whole_scope: bool,
    /// The scope that the others refer to.
    pub scope: Option<String>,
    /// Lists what would go and changes nothing.
    pub dry_run: bool,
    /// Who asks, for the audit log.
    pub actor: Option<String>,
}

/// What went, or would go.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ForgetReport {
    /// Ordered by scope and id.
    pub documents: Vec<Forgotten>,
    /// The files that they were read from, which only their owner can remove.
    pub source_files: Vec<String>,
    /// The entry that was written to the audit log; none for a dry run.
    pub audit: Option<AuditEntry>,
}

/// One erased document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Forgotten {
    /// Its scope.
    pub scope: Option<String>,
    /// Its id.
    pub id: String,
    /// `matched`, `version` or `derived`.
    pub reason: &'static str,
}

type Doomed = BTreeMap<RowId, (Header, &'static str)>;

impl Index {
    /// Erases documents. Afterwards their text and vectors are in no file of the index, and a replay of their
    /// writes or a folder sync does not bring them back.
    pub fn forget(&self, request: &ForgetRequest) -> Result<ForgetReport> {
        self.forget_within(request, &|_| true)
    }

    /// Chooses and reports only documents that `may_see` accepts. What derives from them goes too, unreported.
    pub(crate) fn forget_within(
        &self,
        request: &ForgetRequest,
        may_see: &(dyn Fn(&Header) -> bool + Sync),
    ) -> Result<ForgetReport> {
        let selector = request.selector()?;
        if request.dry_run {
            return Ok(report(&doomed(&*self.store.snapshot()?, request, may_see)?, may_see));
        }
        let report = self.store.write(|transaction| {
            let doomed = doomed(&transaction.snapshot, request, may_see)?;
            // Files that a killed writer left behind may hold the text too.
            self.store.sweep(&transaction.snapshot.manifest)?;
            let audit = erase(transaction, request, selector, &doomed)?;
            Ok(ForgetReport { audit: Some(audit), ..report(&doomed, may_see) })
        })?;
        self.tidy_if_idle().map(|()| report)
    }
}

impl ForgetRequest {
    fn selector(&self) -> Result<&'static str> {
        let given = [
            ("ids", !self.ids.is_empty()),
            ("key", self.key.is_some()),
            ("filter", self.filter.is_some()),
            ("phrase", self.phrase.is_some()),
            ("scope", self.whole_scope),
        ];
        let given: Vec<&str> = given.iter().filter(|(_, is_given)| *is_given).map(|&(name, _)| name).collect();
        require!(given.len() == 1, "give exactly one of ids, a key, a filter, a phrase or a whole scope to forget");
        require!(!self.whole_scope || self.scope.is_some(), "name the scope that is to be forgotten whole");
        require!(
            self.filter.as_ref().is_none_or(|filter| !filter.is_empty()),
            "the filter is empty, and would forget everything"
        );
        require!(self.phrase.as_deref().is_none_or(|phrase| !comparable(phrase).is_empty()), "the phrase is empty");
        [("scope", &self.scope), ("actor", &self.actor)]
            .iter()
            .try_for_each(|(field, name)| name.iter().try_for_each(|name| check_name(field, name)))?;
        Ok(given[0])
    }

    fn matches(&self, snapshot: &Snapshot) -> Result<Vec<RowId>> {
        let scope = self.scope.as_deref();
        let in_scope =
            || scope.map_or_else(|| snapshot.documents().collect(), |scope| snapshot.rows_with(&keys::scope(scope)));
        Ok(if let Some(key) = &self.key {
            snapshot.rows_with(&keys::versions(scope, key))
        } else if let Some(filter) = &self.filter {
            let passing = Filter::parse(filter, Some(&snapshot.clock.at(None)?))?.rows(snapshot);
            in_scope().into_iter().filter(|&row| passing.contains(row)).collect()
        } else if let Some(phrase) = self.phrase.as_deref().map(comparable) {
            let holder = |row: RowId| {
                let whole = (snapshot.header(row)?, snapshot.source(row)?);
                Ok(holds(&serde_json::to_value(whole).map_err(Error::internal)?, &phrase).then_some(row))
            };
            in_scope().into_par_iter().filter_map(|row| holder(row).transpose()).collect::<Result<_>>()?
        } else if self.whole_scope {
            in_scope()
        } else {
            self.ids.iter().filter_map(|id| snapshot.row_with(&keys::document(scope, id))).collect()
        })
    }
}

fn comparable(text: &str) -> String {
    Folded::new(text).chars.into_iter().filter(|character| !character.is_whitespace()).collect()
}

/// Looks in text, titles, ids and metadata alike.
fn holds(value: &Value, phrase: &str) -> bool {
    match value {
        Value::String(text) => comparable(text).contains(phrase),
        Value::Array(items) => items.iter().any(|item| holds(item, phrase)),
        Value::Object(fields) => fields.iter().any(|(name, item)| {
            holds(item, phrase) || (name == "metadata" && comparable(&item.to_string()).contains(phrase))
        }),
        _ => false,
    }
}

fn doomed(snapshot: &Snapshot, request: &ForgetRequest, may_see: &dyn Fn(&Header) -> bool) -> Result<Doomed> {
    let mut doomed = Doomed::new();
    for row in request.matches(snapshot)? {
        doomed.extend(
            Some(snapshot.header(row)?).filter(|header| may_see(header)).map(|header| (row, (header, "matched"))),
        );
    }
    // The other rows of a spreadsheet share its key, but are no versions of this row.
    let fact = |header: &Header| {
        let is_row = header.first_origin().is_some_and(|origin| origin.row.is_some());
        let Header { document, .. } = header;
        document.key.as_deref().filter(|_| !is_row).map(|fact| keys::versions(document.scope.as_deref(), fact))
    };
    let facts: BTreeSet<_> = doomed.values().filter_map(|(header, _)| fact(header)).collect();
    for row in facts.iter().flat_map(|fact| snapshot.rows_with(fact)) {
        if let Some(header) = Some(snapshot.header(row)?).filter(|header| may_see(header)) {
            doomed.entry(row).or_insert((header, "version"));
        }
    }
    let mut open: Vec<(Option<RowId>, String)> =
        doomed.iter().map(|(&row, (header, _))| (Some(row), header.document.id.clone())).collect();
    // A source that was merely deleted may have left summaries behind.
    open.extend(
        request
            .ids
            .iter()
            .filter(|id| source_row(snapshot, request.scope.as_deref(), id).is_none())
            .map(|id| (None, id.clone())),
    );
    while let Some((source, id)) = open.pop() {
        for row in snapshot.rows_with(&keys::derived_from(&id)) {
            let header = snapshot.header(row)?;
            let scope = &header.document.scope;
            let is_derived = match (source_row(snapshot, scope.as_deref(), &id), source) {
                (None, None) => *scope == request.scope && may_see(&header),
                // An unscoped summary can only mean the scoped document.
                (None, Some(_)) => scope.is_none(),
                (meant, _) => meant == source,
            };
            if is_derived && !doomed.contains_key(&row) {
                open.push((Some(row), header.document.id.clone()));
                doomed.insert(row, (header, "derived"));
            }
        }
    }
    let gate = Gate::new(snapshot)?;
    doomed.values().try_for_each(|(header, _)| gate.check_thawed(header.document.scope.as_deref())).map(|()| doomed)
}

fn source_files<'a>(headers: impl Iterator<Item = &'a Header>) -> BTreeSet<(&'a str, &'a str)> {
    headers
        .filter_map(|header| header.origin.as_ref())
        .filter_map(|origin| origin.root.as_deref().zip(origin.path.as_deref()))
        .collect()
}

fn report(doomed: &Doomed, may_see: &dyn Fn(&Header) -> bool) -> ForgetReport {
    let seen = || doomed.values().filter(|(header, _)| may_see(header));
    let mut documents: Vec<_> = seen()
        .map(|(Header { document, .. }, reason)| Forgotten {
            scope: document.scope.clone(),
            id: document.id.clone(),
            reason,
        })
        .collect();
    documents.sort();
    let source_files =
        source_files(seen().map(|(header, _)| header)).iter().map(|(root, path)| format!("{root}/{path}")).collect();
    ForgetReport { documents, source_files, audit: None }
}

fn erase(
    transaction: &mut Transaction,
    request: &ForgetRequest,
    selector: &str,
    doomed: &Doomed,
) -> Result<AuditEntry> {
    let (snapshot, secret) = (transaction.snapshot.clone(), Secret::read_or_make(transaction)?);
    let phrase = request.phrase.as_deref().map(comparable);
    let mut graves = BTreeSet::new();
    for (&row, (header, _)) in doomed {
        // A file may come back once the phrase has been taken out of it.
        let is_barred = |passage: &&str| phrase.as_ref().is_none_or(|phrase| comparable(passage).contains(phrase));
        let passages: Vec<&str> = snapshot.document_rows(row).map(|row| snapshot.text(row)).filter(is_barred).collect();
        graves.extend(tombstones(&secret, header, &snapshot.source(row)?.text, &passages));
        transaction.delete(row);
    }
    graves.into_iter().try_for_each(|tombstone| transaction.put_record(tombstone, &()))?;
    let files = source_files(doomed.values().map(|(header, _)| header));
    for (root, path) in &files {
        transaction.delete_with(&keys::synced_file(root, path));
    }
    request
        .scope
        .iter()
        .filter(|_| request.whole_scope)
        .for_each(|scope| _ = transaction.delete_with(&frozen_key(scope)));
    transaction.erase_deleted()?;

    let mut outside = vec!["backups, exports and copies of the index made before now".to_owned()];
    outside.extend(
        (!files.is_empty()).then(|| format!("{} source file(s), listed as hashes in source_files", files.len())),
    );
    outside.extend(
        crate::embed::is_url(snapshot.manifest.vectors.name()).then(|| "what the embedding server keeps".to_owned()),
    );
    let identity = |(header, _): &(Header, _)| {
        secret.hash(&[header.document.scope.as_deref().unwrap_or_default(), &header.document.id])
    };
    let entry = AuditEntry {
        at: snapshot.clock.write(snapshot.clock.at(None)?.now()).unwrap_or_default(),
        actor: request.actor.clone().unwrap_or_else(|| "unnamed".into()),
        selector: selector.to_owned(),
        request_hash: secret.hash(&[&serde_json::to_string(request).map_err(Error::internal)?]),
        documents: doomed.values().map(identity).collect(),
        source_files: files.iter().map(|&(root, path)| secret.hash(&[root, path])).collect(),
        outside,
        ..AuditEntry::default()
    };
    secret.append(transaction, entry)
}
