//! A snapshot as the lifecycle's rules look documents up in it.

use xxhash_rust::xxh3::Xxh3;

use super::LocalSource;
use crate::Result;
use crate::index::keys;
use crate::lifecycle::{Catalog, DocumentId, Record};

impl Catalog for LocalSource<'_> {
    fn record(&self, document: DocumentId) -> Result<Record> {
        Ok(Record {
            id: document,
            header: self.reader.snapshot.header(document)?,
            time: self.reader.snapshot.info(document).time(),
            is_visible: self.reader.visible.contains(document),
            is_allowed: self.reader.allowed().contains(document),
        })
    }

    fn find(&self, scope: Option<&str>, id: &str) -> Result<Option<DocumentId>> {
        Ok(self.reader.snapshot.row_with(&keys::document(scope, id)))
    }

    fn versions(&self, scope: Option<&str>, key: &str) -> Result<Vec<Record>> {
        self.reader.snapshot.rows_with(&keys::versions(scope, key)).into_iter().map(|row| self.record(row)).collect()
    }

    fn wording(&self, document: DocumentId) -> Result<u64> {
        let mut hasher = Xxh3::new();
        for row in self.reader.snapshot.document_rows(document) {
            let body = &self.reader.snapshot.cells(row).codes[self.reader.snapshot.info(row).heading_cells as usize..];
            hasher.update(bytemuck::cast_slice(body));
        }
        Ok(hasher.digest())
    }

    fn opening(&self, document: DocumentId) -> Result<String> {
        Ok(self.reader.snapshot.text(document).to_owned())
    }
}
