//! The structure that all formats share.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    /// The level, from 1, and the text.
    Heading(u8, String),
    /// A paragraph, list item or table row.
    Text {
        text: String,
        /// Context that the text needs, such as a table's header or a nested item's parents. Repeated if a passage
        /// starts here.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        lead: String,
    },
    /// What follows is on this page or slide, counted from 1.
    Page(u32),
}

impl Block {
    /// Its own words, without any lead.
    pub fn content(&self) -> Option<&str> {
        match self {
            Self::Heading(_, text) | Self::Text { text, .. } => Some(text),
            Self::Page(_) => None,
        }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), lead: String::new() }
    }
}
