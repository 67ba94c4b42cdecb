//! The audit log of erasures: a hash chain that holds keyed hashes in place of text, ids, paths and keys.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::index::{Snapshot, Transaction, keys};
use crate::{Error, Index, Result, hex};

/// One erasure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct AuditEntry {
    /// Its place in the log, from 1.
    pub sequence: u64,
    /// When.
    pub at: String,
    /// Who.
    pub actor: String,
    /// How the documents were chosen: `ids`, `key`, `filter`, `phrase` or `scope`.
    pub selector: String,
    /// A keyed hash of what was asked.
    pub request_hash: String,
    /// A keyed hash of each erased document's scope and id.
    pub documents: Vec<String>,
    /// A keyed hash of each source file that still holds what was erased.
    pub source_files: Vec<String>,
    /// What the erasure could not reach.
    pub outside: Vec<String>,
    /// The hash of the entry before.
    pub previous: String,
    /// The hash of this entry.
    pub hash: String,
}

/// The index's random key, made at its first erasure.
#[derive(Serialize, Deserialize)]
pub(super) struct Secret(String);

impl Secret {
    pub fn read(snapshot: &Snapshot) -> Result<Option<Self>> {
        snapshot.record(&keys::record(&["secret"]))
    }

    pub fn read_or_make(transaction: &mut Transaction) -> Result<Self> {
        if let Some(secret) = Self::read(&transaction.snapshot)? {
            return Ok(secret);
        }
        let secret = Self(crate::random_token()?);
        transaction.put_record(keys::record(&["secret"]), &secret).map(|()| secret)
    }

    pub fn hash(&self, parts: &[&str]) -> String {
        // HMAC takes a key of any length.
        let Ok(mut mac) = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()) else { return String::new() };
        parts.iter().for_each(|part| [part.as_bytes(), &[0xFF]].iter().for_each(|bytes| mac.update(bytes)));
        hex(&mac.finalize().into_bytes()[..16])
    }

    fn seal(&self, entry: &AuditEntry) -> Result<String> {
        Ok(self
            .hash(&[&serde_json::to_string(&AuditEntry { hash: String::new(), ..entry.clone() })
                .map_err(Error::internal)?]))
    }

    /// Links `entry` to the end of the log.
    pub fn append(&self, transaction: &mut Transaction, mut entry: AuditEntry) -> Result<AuditEntry> {
        let head = &mut transaction.manifest().audit_head;
        (entry.sequence, entry.previous) = (head.0 + 1, head.1.clone());
        entry.hash = self.seal(&entry)?;
        *head = (entry.sequence, entry.hash.clone());
        transaction.put_record(keys::record(&["audit", &entry.sequence.to_string()]), &entry).map(|()| entry)
    }
}

impl Index {
    /// The erasures so far, oldest first. It is an error if an entry was changed, dropped or moved.
    pub fn audit_log(&self) -> Result<Vec<AuditEntry>> {
        let snapshot = self.store.snapshot()?;
        let mut entries: Vec<AuditEntry> = snapshot.records(&keys::record(&["audit"]))?;
        entries.sort_by_key(|entry| entry.sequence);
        let secret = Secret::read(&snapshot)?.unwrap_or(Secret(String::new()));
        let broken =
            |sequence: u64| Error::corrupt(self.path(), format!("the audit log's chain is broken at entry {sequence}"));
        let mut head = (0, String::new());
        for entry in &entries {
            if (entry.sequence, &entry.previous) != (head.0 + 1, &head.1) || entry.hash != secret.seal(entry)? {
                return Err(broken(head.0 + 1));
            }
            head = (entry.sequence, entry.hash.clone());
        }
        if head == snapshot.manifest.audit_head { Ok(entries) } else { Err(broken(head.0 + 1)) }
    }
}

#[cfg(test)]
mod tests {
    use crate::index::keys;
    use crate::{AuditEntry, Document, ForgetRequest, Index};

    #[test]
    fn a_changed_or_dropped_entry_breaks_the_chain() {
        for replacement in [Some("someone else"), None] {
            let folder = tempfile::tempdir().unwrap();
            let index = Index::create(folder.path(), Some("none")).unwrap();
            for id in ["a", "b"] {
                index.add([Document::new(id, "一条记录")]).unwrap().into_result().unwrap();
                index.forget(&ForgetRequest { ids: vec![id.into()], ..Default::default() }).unwrap();
            }
            let (last, key) = (index.audit_log().unwrap().remove(1), keys::record(&["audit", "2"]));
            index
                .store
                .write(|transaction| match replacement {
                    Some(actor) => transaction.put_record(key, &AuditEntry { actor: actor.into(), ..last }),
                    None => Ok(_ = transaction.delete_with(&key)),
                })
                .unwrap();
            assert!(Index::check(folder.path()).unwrap().problems[0].contains("broken at entry 2"));
        }
    }
}
