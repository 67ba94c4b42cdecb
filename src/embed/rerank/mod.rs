//! Cross-encoders, which read a query and a passage together: run in process, or by a server behind a URL.

mod local;
mod remote;

use self::local::CrossEncoder;
use self::remote::RerankServer;
use super::{is_url, locate};
use crate::passages::Reading;
use crate::{Observer, Result, parallel};

/// The query is read again with each passage, and shares its room.
const QUERY_CHARS: usize = 128;

pub(crate) enum Reranker {
    Local(Box<CrossEncoder>),
    Remote(Box<RerankServer>),
}

impl Reranker {
    /// Loads a hub id, a folder or a URL. Downloads on first use.
    pub fn load(source: &str, observer: &dyn Observer) -> Result<Self> {
        if is_url(source) {
            return RerankServer::new(source).map(|server| Self::Remote(server.into()));
        }
        let folder = locate(source, observer)?;
        parallel::run(|| CrossEncoder::load(&folder)).map(|model| Self::Local(model.into()))
    }

    /// For each passage, the log-odds that it answers the query.
    pub fn logits(&self, query: &str, passages: &[Reading]) -> Result<Vec<f32>> {
        // The question of a long message is at its end.
        let query: &String = &query.chars().skip(query.chars().count().saturating_sub(QUERY_CHARS)).collect();
        let texts: Vec<String> = passages.iter().map(Reading::whole).collect();
        match self {
            Self::Local(model) => model.logits(query, &texts),
            Self::Remote(server) => server.logits(query, &texts),
        }
    }
}
