//! How well one passage matches a query, from its cells alone. Sources and ranking share it.

mod bounds;
mod highlight;
mod matcher;
mod scorer;
mod sentences;
mod similarity;

pub(crate) use self::bounds::{Bounds, Counts, LANES};
pub(crate) use self::highlight::{Marks, mark};
pub(crate) use self::scorer::Scorer;
pub(crate) use self::sentences::Sentence;
pub(crate) use self::similarity::{Similarity, relevance};
