//! Documents to passages. Every format becomes a list of [`Block`]s, which one splitter cuts.

pub(crate) mod front_matter;
mod outline;
mod pieces;
mod plain;
mod splitter;

pub(crate) use outline::Block;
#[cfg(feature = "files")]
pub(crate) use plain::heading;
pub(crate) use plain::plain_blocks;
pub(crate) use splitter::{Passage, embedded_text, split};

/// Measures text in the unit that bounds a passage: the model's tokens, or characters.
pub(crate) trait Ruler: Sync {
    /// The largest size of a passage, with its title and headings.
    fn limit(&self) -> usize;
    fn measure(&self, text: &str) -> usize;
}

/// The ruler of an index without a model.
pub(crate) struct Characters;

/// The most characters in a passage, with its title and headings, when no model sets the limit.
const PASSAGE_CHARS: usize = 640;

impl Ruler for Characters {
    fn limit(&self) -> usize {
        PASSAGE_CHARS
    }

    fn measure(&self, text: &str) -> usize {
        text.chars().count()
    }
}
