//! An OpenAI-compatible `/v1/embeddings` server.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use ureq::Agent;
use ureq::http::Uri;

use super::http;
use crate::error::require;
use crate::{Error, Result};

/// Servers commonly cap a request at 10 to 64 texts, and hosted Chinese ones at the low end.
const BATCH: usize = 10;
const ATTEMPTS: u32 = 5;
/// The statuses with which servers answer a text that is too long or that a content filter stops.
const REFUSALS: [u16; 5] = [400, 413, 422, 451, 500];
/// A server that refuses this too is failing, whatever it is sent.
const HARMLESS_TEXT: &str = "你好";
const LARGEST_REPLY: u64 = 64 << 20;

pub(super) struct RemoteModel {
    agent: Agent,
    timeout: Duration,
    url: String,
    name: Option<String>,
    key: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl RemoteModel {
    /// `source` is the URL, with the model's name after `#`.
    pub fn new(source: &str) -> Result<Self> {
        let (url, name) = source.split_once('#').map_or((source, None), |(url, name)| (url, Some(name.to_owned())));
        let uri: Uri = url.parse().map_err(|cause| Error::Invalid(format!("the model's URL is malformed: {cause}")))?;
        let has_password = uri.authority().is_some_and(|authority| authority.as_str().contains('@'));
        require!(!has_password, "the model's URL is stored in the index; put its key in LAOZHEN_EMBEDDING_KEY instead");
        let url = match uri.path().trim_end_matches('/') {
            "" => format!("{}/v1/embeddings", url.trim_end_matches('/')),
            path if path.ends_with("/v1") => format!("{}/embeddings", url.trim_end_matches('/')),
            _ => url.to_owned(),
        };
        // OpenAI's own variable is often set, and must not leak to other servers.
        let is_openai = url.starts_with("https://api.openai.com/");
        let key = std::env::var("LAOZHEN_EMBEDDING_KEY")
            .ok()
            .or_else(|| std::env::var("OPENAI_API_KEY").ok().filter(|_| is_openai));
        let timeout = http::timeout("LAOZHEN_EMBEDDING_TIMEOUT", 60);
        Ok(Self { agent: http::agent(timeout), timeout, url, name, key })
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            vectors.extend(self.request(batch)??);
        }
        Ok(vectors)
    }

    /// Like [`Self::embed`], with `None` for each text that the server refuses although it is working.
    pub fn embed_accepted(&self, texts: &[&str]) -> Result<Vec<Option<Vec<f32>>>> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            if let Ok(accepted) = self.request(batch)? {
                vectors.extend(accepted.into_iter().map(Some));
                continue;
            }
            self.request(&[HARMLESS_TEXT])??;
            for &text in batch {
                vectors.push(self.request(&[text])?.ok().and_then(|mut only| only.pop()));
            }
        }
        Ok(vectors)
    }

    /// The inner error is a refusal that the texts may have caused.
    fn request(&self, batch: &[&str]) -> Result<Result<Vec<Vec<f32>>>> {
        let body = json!({"model": self.name.as_deref().unwrap_or("default"), "input": batch}).to_string();
        let body = match self.post(&body)? {
            Ok(body) => body,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let Reply { data: mut items } = serde_json::from_str(&body)
            .map_err(|cause| self.failed(format!("its reply is not embeddings: {cause}")))?;
        items.sort_by_key(|item| item.index);
        let is_in_order =
            items.iter().enumerate().all(|(position, item)| item.index.is_none_or(|index| index == position));
        if items.len() != batch.len() || !is_in_order {
            return Err(self.failed(format!("its {} vectors do not answer the {} texts", items.len(), batch.len())));
        }
        Ok(Ok(items.into_iter().map(|item| item.embedding).collect()))
    }

    fn post(&self, body: &str) -> Result<Result<String>> {
        let mut attempt = 1;
        loop {
            let mut request = self.agent.post(&self.url).config().timeout_global(Some(self.timeout)).build();
            if let Some(key) = &self.key {
                request = request.header("Authorization", format!("Bearer {key}"));
            }
            let mut response =
                request.content_type("application/json").send(body).map_err(|cause| self.failed(cause))?;
            let status = response.status();
            let reply = response
                .body_mut()
                .with_config()
                .limit(LARGEST_REPLY)
                .read_to_string()
                .map_err(|cause| self.failed(cause))?;
            if status.is_success() {
                return Ok(Ok(reply));
            }
            if attempt == ATTEMPTS || !(status.as_u16() == 429 || status.is_server_error()) {
                let reply = self.key.as_ref().map_or(reply.clone(), |key| reply.replace(key, "…"));
                let opening: String = reply.chars().take(200).collect();
                let error = self.failed(format!("HTTP status {status}: {opening:?}"));
                return if REFUSALS.contains(&status.as_u16()) { Ok(Err(error)) } else { Err(error) };
            }
            let asked = response.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let backoff = Duration::from_millis(125 << attempt);
            std::thread::sleep(asked.map_or(backoff, |seconds: u64| Duration::from_secs(seconds.min(30))));
            attempt += 1;
        }
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::Model(format!("the embedding server {} failed: {cause}", self.url))
    }
}
