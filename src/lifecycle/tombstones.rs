//! How a forgotten document is known again, without keeping any of it.

use serde::{Deserialize, Serialize};

use super::Secret;
use crate::header::Header;
use crate::{Document, Error, Result, Viewer};

/// The keyed hashes by which a document is recognised. An erasure stores them as tombstones.
///
/// A write is known by its id, time and text together, so a new statement passes. A file is known by its text
/// under any name, and under its own name by any passage, so that neither renaming nor a small edit revives it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Marks {
    hashes: Vec<String>,
    pub readers: Option<Vec<String>>,
}

impl Marks {
    pub fn new(secret: &Secret, header: &Header, text: &str, passages: &[&str]) -> Self {
        let fields = &header.fields;
        // A rule may give the same file another scope later.
        let mut scopes = vec![fields.scope.as_deref().unwrap_or_default(), header.stated_scope().unwrap_or_default()];
        scopes.dedup();
        let time = fields.time.as_deref().unwrap_or_default();
        let mut hashes: Vec<String> =
            scopes.iter().map(|scope| secret.hash(&["write", scope, &fields.id, time, &fields.title, text])).collect();
        if header.origin.is_some() {
            hashes.push(secret.hash(&["file", scopes[0], text]));
            for scope in scopes {
                hashes.extend(passages.iter().map(|passage| secret.hash(&["passage", scope, &fields.id, passage])));
            }
        }
        Self { hashes, readers: fields.readers.clone() }
    }

    /// The tombstones that bar the document whoever writes it.
    pub fn for_everyone(&self) -> Vec<String> {
        self.hashes.clone()
    }

    /// The tombstones that bar it only for its present readers, so that a group cannot bar what others write.
    pub fn for_its_readers(&self, secret: &Secret) -> Vec<String> {
        let mut readers: Vec<&str> = self.readers.iter().flatten().map(String::as_str).collect();
        readers.sort_unstable();
        self.hashes.iter().map(|hash| secret.hash(&[&["readers", hash], &readers[..]].concat())).collect()
    }
}

/// What a plain delete leaves of a document, so that forgetting it later can still bar a replay.
#[derive(Serialize, Deserialize)]
pub(crate) struct Grave {
    /// See [`Self::id_hash`] and [`Self::scope_hash`].
    pub id: String,
    pub scope: String,
    pub marks: Marks,
    /// Whether it came from a synced folder.
    pub is_synced: bool,
}

impl Grave {
    pub fn id_hash(secret: &Secret, scope: Option<&str>, id: &str) -> String {
        secret.hash(&["id", scope.unwrap_or_default(), id])
    }

    pub fn scope_hash(secret: &Secret, scope: Option<&str>) -> String {
        secret.hash(&["scope", scope.unwrap_or_default()])
    }
}

/// What an export carries besides documents, so that an import neither revives forgotten writes nor thaws scopes.
///
/// It travels as documents with a reserved id, which every interface that reads an export can already pass on.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    pub frozen: Vec<String>,
    /// The keys of the tombstones.
    pub secrets: Vec<Secret>,
    pub tombstones: Vec<String>,
}

impl Ledger {
    const ID_PREFIX: &str = "laozhen:ledger:";
    const TOMBSTONES_IN_A_DOCUMENT: usize = 20_000;

    pub fn is_id(id: &str) -> bool {
        id.starts_with(Self::ID_PREFIX)
    }

    pub fn read(document: &Document) -> Result<Self> {
        serde_json::from_str(&document.text).map_err(|cause| Error::Invalid(format!("the ledger is damaged: {cause}")))
    }

    /// None if nothing is frozen or forgotten.
    pub fn into_documents(self) -> Vec<Document> {
        let page = |tombstones: &[String]| Self {
            secrets: self.secrets.clone(),
            tombstones: tombstones.to_vec(),
            frozen: Vec::new(),
        };
        let mut pages: Vec<Self> = self.tombstones.chunks(Self::TOMBSTONES_IN_A_DOCUMENT).map(page).collect();
        pages.extend((!self.frozen.is_empty()).then(|| Self { frozen: self.frozen, ..Self::default() }));
        let document = |(number, page): (usize, Self)| Document {
            // Hides it from searches of an index that takes it for a document.
            readers: Some(vec![Viewer::NOBODY.into()]),
            ..Document::new(format!("{}{number}", Self::ID_PREFIX), serde_json::json!(page).to_string())
        };
        (1..).zip(pages).map(document).collect()
    }
}
