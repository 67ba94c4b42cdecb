//! Adding, replacing and deleting documents.

use std::collections::BTreeSet;

use super::batch::Author;
use super::commit::check_owned;
use super::gate::Gate;
use super::writer::Writer;
use super::{Index, graves};
use crate::api::check_name;
use crate::header::Header;
use crate::index::{Reader, RowId, Snapshot, keys};
use crate::{AddReport, Document, Result, Viewer};

impl Index {
    /// Adds or replaces documents. When it returns they are durable, and searchable by words and by vectors.
    ///
    /// A bad document costs only itself: see [`AddReport::rejected`].
    pub fn add(&self, documents: impl IntoIterator<Item = Document>) -> Result<AddReport> {
        self.add_parsed(documents.into_iter().map(Ok))
    }

    /// Like [`Self::add`] for documents that are still being parsed: an error is that document's rejection.
    pub fn add_parsed(&self, documents: impl IntoIterator<Item = Result<Document>>) -> Result<AddReport> {
        let (mut report, author) = (AddReport::default(), Author::direct(None));
        let mut count = |(), outcome| report.count(outcome);
        let mut writer = Writer::new(self, None, &mut count)?;
        for document in documents {
            writer.push(document.into(), &author, ())?;
            if writer.has_failed() {
                break;
            }
        }
        // A small write does not wait for the vectors of someone else's large import.
        if writer.finish()?.left_pending || report.added == 0 {
            let refused_before = self.store.snapshot()?.refused.count();
            self.settle()?;
            report.refused_passages += self.store.snapshot()?.refused.count().saturating_sub(refused_before);
        } else {
            self.tidy_if_idle();
        }
        Ok(report)
    }

    /// Deletes documents of one scope, and returns how many there were. Their text stays on disk until a merge;
    /// [`Self::forget`] erases it.
    pub fn delete(&self, ids: &[impl AsRef<str>], scope: Option<&str>) -> Result<usize> {
        self.delete_as(ids, scope, None)
    }

    /// A document that a bound `writer` may not see counts as missing.
    pub(crate) fn delete_as(
        &self,
        ids: &[impl AsRef<str>],
        scope: Option<&str>,
        writer: Option<&Viewer>,
    ) -> Result<usize> {
        scope.iter().try_for_each(|scope| check_name("scope", scope))?;
        let author = Author::direct(writer.cloned());
        let deleted = self.store.write(|transaction| {
            let snapshot = transaction.snapshot.clone();
            Gate::new(&snapshot)?.check_thawed(scope)?;
            let (mut rows, reader) = (BTreeSet::new(), writer.map(|writer| Reader::new(&snapshot, writer)));
            let mut parts = BTreeSet::new();
            for row in ids.iter().filter_map(|id| snapshot.row_with(&keys::document(scope, id.as_ref()))) {
                let header = snapshot.header(row)?;
                if author.owns(&header) || reader.as_ref().is_some_and(|reader| reader.visible.contains(row)) {
                    check_owned(&header, &author)?;
                    rows.insert(row);
                    parts.extend(later_parts(&snapshot, &header)?);
                }
            }
            graves::bury(transaction, &Vec::from_iter(&rows | &parts)).map(|()| rows.len())
        })?;
        self.tidy_if_idle();
        Ok(deleted)
    }
}

/// The documents that hold the rest of a long file.
fn later_parts(snapshot: &Snapshot, first: &Header) -> Result<Vec<RowId>> {
    let (prefix, mut parts) = (format!("{}#", first.fields.id), Vec::new());
    for row in first.label.iter().flat_map(|_| snapshot.rows_with(&keys::derived_from(&first.fields.id))) {
        let header = snapshot.header(row)?;
        parts.extend((header.origin == first.origin && header.fields.id.starts_with(&prefix)).then_some(row));
    }
    Ok(parts)
}
