//! Text analysis: [`fold`] normalises characters, [`Text`] drops spacing and punctuation and marks word boundaries,
//! and [`terms`] cuts the result into index terms.
//!
//! Any change in what these stages produce is a change of the index format.

mod cells;
mod decode;
mod fold;
pub(crate) mod numerals;
mod squeeze;
pub(crate) mod terms;
pub(crate) mod words;

pub(crate) use cells::{Cells, Gap, Kind, Text};
pub use decode::decode;
#[cfg(feature = "files")]
pub(crate) use decode::encoding_of;
pub(crate) use decode::strict_utf8;
pub(crate) use fold::{Folded, is_han};
pub use terms::{Token, View, analyze};

/// The entries of a shipped word list: separated by white space, with `#` comment lines.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}
