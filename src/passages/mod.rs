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
    fn limit(&self) -> usize;
    fn measure(&self, text: &str) -> usize;
}

/// The ruler of an index without a model.
pub(crate) struct Characters;

impl Ruler for Characters {
    fn limit(&self) -> usize {
        640
    }

    fn measure(&self, text: &str) -> usize {
        text.chars().count()
    }
}
