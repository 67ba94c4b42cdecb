//! Who may read a document that came from a file.
//!
//! Access is derived from three stored facts: the path rules, the document's own `readers` and `scope`, and any
//! restriction that a newer version asked for. A change of any of them therefore applies without reading the file.
//! Wherever they disagree or are unclear, the narrower reading wins, down to nobody.

mod grant;
mod pattern;
mod rules;

pub(crate) use self::grant::Grant;
pub(crate) use self::rules::{Folder, Rules};

/// The groups in both lists, in the order of the first. `None` is everyone.
pub(crate) fn common_readers(some: Option<&[String]>, others: Option<&[String]>) -> Option<Vec<String>> {
    match (some, others) {
        (Some(some), Some(others)) => Some(some.iter().filter(|group| others.contains(group)).cloned().collect()),
        _ => some.or(others).map(<[String]>::to_vec),
    }
}
