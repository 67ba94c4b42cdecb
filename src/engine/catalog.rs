//! A snapshot as the lifecycle's rules look documents up in it.

use xxhash_rust::xxh3::Xxh3;

use crate::Result;
use crate::index::{Reader, keys};
use crate::lifecycle::{Catalog, DocumentId, Record};

impl Catalog for Reader<'_> {
    fn record(&self, document: DocumentId) -> Result<Record> {
        Ok(Record {
            id: document,
            header: self.snapshot.header(document)?,
            time: self.snapshot.facts(document).time(),
            is_visible: self.visible.contains(document),
            is_allowed: self.snapshot.document_rows(document).any(|row| self.allowed().contains(row)),
        })
    }

    fn find(&self, scope: Option<&str>, id: &str) -> Result<Option<DocumentId>> {
        Ok(self.snapshot.row_with(&keys::document(scope, id)))
    }

    fn versions(&self, scope: Option<&str>, key: &str) -> Result<Vec<Record>> {
        self.snapshot.rows_with(&keys::versions(scope, key)).into_iter().map(|row| self.record(row)).collect()
    }

    fn wording(&self, document: DocumentId) -> Result<u64> {
        let mut hasher = Xxh3::new();
        for row in self.snapshot.document_rows(document) {
            let body = &self.snapshot.cells(row).codes[self.snapshot.facts(row).heading_cells as usize..];
            hasher.update(bytemuck::cast_slice(body));
        }
        Ok(hasher.digest())
    }

    fn opening(&self, document: DocumentId) -> Result<String> {
        Ok(self.snapshot.text(document).to_owned())
    }
}
