//! Rules over document headers: versions, conflicts, derivation, conditions and forgetting.
//!
//! Nothing here rewrites a document when another arrives. What holds at a moment is worked out from the headers
//! when it is asked, so the order of writes cannot matter and documents without these fields cost nothing.

mod audit;
mod conditions;
mod erasure;
mod family;
mod timeline;
mod tombstones;

pub(crate) use self::audit::Secret;
pub(crate) use self::erasure::{Doomed, Erasure, Traces};
pub(crate) use self::timeline::{Ruling, Timeline, Viewpoint};
pub(crate) use self::tombstones::{Grave, Ledger, Marks};
use crate::Result;
use crate::error::require;
use crate::header::Header;
use crate::time::Clock;

/// A document's number within one snapshot: that of its first passage.
pub(crate) type DocumentId = u32;

/// A stored document, as one caller stands to it.
pub(crate) struct Record {
    pub id: DocumentId,
    pub header: Header,
    /// Its own `time`, resolved.
    pub time: Option<i64>,
    pub is_visible: bool,
    /// Whether it also passes the request's filter.
    pub is_allowed: bool,
}

/// Where the rules look documents up. It answers for hidden documents too, since those still close and derive.
pub(crate) trait Catalog {
    fn record(&self, document: DocumentId) -> Result<Record>;

    fn find(&self, scope: Option<&str>, id: &str) -> Result<Option<DocumentId>>;

    /// Every version of a fact, in any order.
    fn versions(&self, scope: Option<&str>, key: &str) -> Result<Vec<Record>>;

    /// A hash of a document's text that ignores spelling and punctuation.
    fn wording(&self, document: DocumentId) -> Result<u64>;

    /// A document's first passage.
    fn opening(&self, document: DocumentId) -> Result<String>;

    /// The document that an id in `derived_from` means: in the same scope, else unscoped.
    fn source(&self, scope: Option<&str>, id: &str) -> Result<Option<DocumentId>> {
        self.find(scope, id)?.map_or_else(|| self.find(None, id), |found| Ok(Some(found)))
    }
}

/// Checks a header's lifecycle fields and resolves when it holds. `time` is the document's own.
pub(crate) fn resolve_validity(header: &mut Header, time: Option<i64>, clock: &Clock) -> Result<()> {
    let (fields, written) = (&header.fields, time.unwrap_or(header.recorded));
    fields.conditions.iter().try_for_each(conditions::check)?;
    let resolve = |field: &str, text: &Option<String>| {
        let start = |text: &str| {
            let start = clock.interval_at(text, written)?.start;
            require!(start != i64::MIN, "{text:?} has no start");
            Ok(start)
        };
        text.as_deref().map(start).transpose().map_err(|error| error.within(format!("`{field}`")))
    };
    let (given_from, valid_to) = (resolve("valid_from", &fields.valid_from)?, resolve("valid_to", &fields.valid_to)?);
    require!(given_from.zip(valid_to).is_none_or(|(from, to)| from < to), "`valid_to` is not after `valid_from`");
    (header.valid_from, header.valid_to) = (given_from.or(fields.key.as_ref().map(|_| written)), valid_to);
    Ok(())
}
