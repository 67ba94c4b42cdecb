//! Request bodies. One is received before its request takes a turn, so a slow sender holds up nobody.

use std::io::{Read, Seek, Write};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::SpooledTempFile;
use tokio::time::{Instant, timeout_at};

use super::failure::Failure;
use crate::Result;
use crate::analysis::strict_utf8;
use crate::error::AtPath;
use crate::files::parse;

/// The largest body of a request that writes documents or a file, of an MCP call, and of any other request.
pub(super) const LARGE: usize = 64 << 20;
pub(super) const MCP: usize = 4 << 20;
pub(super) const SMALL: usize = 1 << 20;
/// How long a client may stay silent in the middle of a request, or between two.
pub(super) const SILENCE_TIMEOUT: Duration = Duration::from_secs(15);
const WHOLE_BODY_TIMEOUT: Duration = Duration::from_secs(120);
/// A larger body waits for its turn in a temporary file.
const HELD_IN_MEMORY: usize = 64 << 10;
const SPOOL: &str = "a temporary file";

pub(super) struct Received {
    spool: SpooledTempFile,
    pub size: usize,
}

pub(super) async fn receive(mut body: Body, limit: usize) -> Result<Received, Failure> {
    let too_large = || {
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", format!("the body is larger than {} MB", limit >> 20))
    };
    let too_slow = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body took too long to arrive");
    let mut received = Received { spool: SpooledTempFile::new(HELD_IN_MEMORY), size: 0 };
    let deadline = Instant::now() + WHOLE_BODY_TIMEOUT;
    while !body.is_end_stream() {
        let next = timeout_at(deadline.min(Instant::now() + SILENCE_TIMEOUT), body.frame());
        let Some(frame) = next.await.map_err(too_slow)? else { break };
        let data = frame.map_err(|_| crate::Error::invalid("the body is incomplete"))?.into_data().unwrap_or_default();
        received.size += data.len();
        if received.size > limit {
            return Err(too_large());
        }
        received.spool.write_all(&data).at(SPOOL)?;
    }
    Ok(received)
}

impl Received {
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size);
        self.spool.rewind().and_then(|()| self.spool.read_to_end(&mut bytes)).at(SPOOL).map(|_| bytes)
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        crate::from_json(value(&self.bytes()?)?)
    }
}

pub(super) fn value(bytes: &[u8]) -> Result<Value> {
    strict_utf8(bytes).and_then(parse::record).map_err(|error| error.within("the body"))
}
