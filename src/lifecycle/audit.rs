//! The audit log of erasures: a hash chain that holds keyed hashes in place of text, ids, paths and keys.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::{AuditEntry, Result, hex};

/// How many entries the log has, and the hash of the last.
type Head = (u64, String);

/// An index's random key, made at its first deletion or erasure.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Secret(String);

impl Secret {
    pub fn random() -> Result<Self> {
        crate::random_token().map(Self)
    }

    pub fn hash(&self, parts: &[&str]) -> String {
        // HMAC takes a key of any length.
        let Ok(mut mac) = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()) else { return String::new() };
        parts.iter().for_each(|part| [part.as_bytes(), &[0xFF]].iter().for_each(|bytes| mac.update(bytes)));
        hex(&mac.finalize().into_bytes()[..16])
    }

    fn seal(&self, entry: &AuditEntry) -> String {
        self.hash(&[&serde_json::json!(AuditEntry { hash: String::new(), ..entry.clone() }).to_string()])
    }

    /// Links `entry` to the end of the log.
    pub fn append(&self, head: &mut Head, mut entry: AuditEntry) -> AuditEntry {
        (entry.sequence, entry.previous) = (head.0 + 1, head.1.clone());
        entry.hash = self.seal(&entry);
        *head = (entry.sequence, entry.hash.clone());
        entry
    }

    /// The sequence number of the first entry that was changed, dropped or moved.
    pub fn first_break(&self, entries: &[AuditEntry], head: &Head) -> Option<u64> {
        let mut reached = Head::default();
        for entry in entries {
            if (entry.sequence, &entry.previous) != (reached.0 + 1, &reached.1) || entry.hash != self.seal(entry) {
                return Some(reached.0 + 1);
            }
            reached = (entry.sequence, entry.hash.clone());
        }
        (reached != *head).then_some(reached.0 + 1)
    }
}
