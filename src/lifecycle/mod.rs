//! Facts that change: versions, conflicts, derivation, conditions, memory and forgetting.
//!
//! Nothing here rewrites a document when another arrives. What holds at a moment is worked out from the headers
//! when it is asked, so the order of writes cannot matter and documents without these fields cost nothing.

mod audit;
mod conditions;
mod forget;
mod gate;
mod memory;
mod timeline;

pub use self::audit::AuditEntry;
pub use self::forget::{ForgetReport, ForgetRequest, Forgotten};
pub(crate) use self::gate::{Gate, reader};
pub use self::memory::{Fact, PackedContext, Profile, ProfileGroup};
pub(crate) use self::timeline::{Ruling, Timeline};
use crate::error::require;
use crate::index::Header;
use crate::time::Clock;
use crate::{Document, Location, Result};

/// Checks a document's lifecycle fields and fixes its times. `time` is the document's own.
pub(crate) fn header(
    document: Document,
    origin: Option<Location>,
    time: Option<i64>,
    recorded: Option<i64>,
    clock: &Clock,
) -> Result<Header> {
    document.conditions.iter().try_for_each(conditions::check)?;
    let given =
        document.recorded_at.as_deref().map(|given| clock.moment(given).map_err(|error| error.within("`recorded_at`")));
    let recorded = given.transpose()?.or(recorded).unwrap_or(clock.now());
    let written = time.unwrap_or(recorded);
    let resolve = |field: &str, text: &Option<String>| {
        let start = |text: &str| {
            let start = clock.interval_at(text, written)?.start;
            require!(start != i64::MIN, "{text:?} has no start");
            Ok(start)
        };
        text.as_deref().map(start).transpose().map_err(|error| error.within(format!("`{field}`")))
    };
    let (given_from, valid_to) =
        (resolve("valid_from", &document.valid_from)?, resolve("valid_to", &document.valid_to)?);
    require!(given_from.zip(valid_to).is_none_or(|(from, to)| from < to), "`valid_to` is not after `valid_from`");
    let valid_from = given_from.or(document.key.as_ref().map(|_| written));
    Ok(Header { document, origin, label: None, recorded, valid_from, valid_to })
}
