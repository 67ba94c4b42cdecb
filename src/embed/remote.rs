//! An OpenAI-compatible `/v1/embeddings` server.

use serde::Deserialize;
use serde_json::json;

use super::http::{Endpoint, Patience};
use crate::Result;

/// Servers commonly cap a request at 10 to 64 texts, and hosted Chinese ones at the low end.
const BATCH: usize = 10;
const PATIENCE: Patience = Patience { variable: "LAOZHEN_EMBEDDING_TIMEOUT", seconds: 60, attempts: 5 };
/// A server that refuses this too is failing, whatever it is sent.
const HARMLESS_TEXT: &str = "你好";

pub(super) struct RemoteModel(Endpoint);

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
        let mut endpoint = Endpoint::new("embedding server", source, "LAOZHEN_EMBEDDING_KEY", PATIENCE)?;
        let base = endpoint.url.trim_end_matches('/');
        endpoint.url = match endpoint.path() {
            "" => format!("{base}/v1/embeddings"),
            path if path.ends_with("/v1") => format!("{base}/embeddings"),
            _ => endpoint.url.clone(),
        };
        // OpenAI's own variable is often set, and must not leak to other servers.
        let is_openai = endpoint.url.starts_with("https://api.openai.com/");
        endpoint.key = endpoint.key.or_else(|| std::env::var("OPENAI_API_KEY").ok().filter(|_| is_openai));
        Ok(Self(endpoint))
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
        let body = json!({"model": self.0.model.as_deref().unwrap_or("default"), "input": batch});
        let body = match self.0.post(&body)? {
            Ok(body) => body,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let Reply { data: mut items } = serde_json::from_str(&body)
            .map_err(|cause| self.0.failed(format!("its reply is not embeddings: {cause}")))?;
        items.sort_by_key(|item| item.index);
        let is_in_order =
            items.iter().enumerate().all(|(position, item)| item.index.is_none_or(|index| index == position));
        if items.len() != batch.len() || !is_in_order {
            return Err(self.0.failed(format!("its {} vectors do not answer the {} texts", items.len(), batch.len())));
        }
        Ok(Ok(items.into_iter().map(|item| item.embedding).collect()))
    }
}
