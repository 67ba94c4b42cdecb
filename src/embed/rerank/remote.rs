//! A rerank server: Jina's and Cohere's shape, which most others copy, TEI's, or DashScope's nested one.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::embed::http::{Endpoint, Patience};

/// TEI's default limit, which is the lowest.
const BATCH: usize = 32;
/// Room for a whole passage with its headings.
const TEXT_CHARS: usize = 1000;
/// A search waits for the answer, so a failing server is not tried again.
const PATIENCE: Patience = Patience { variable: "LAOZHEN_RERANK_TIMEOUT", seconds: 10, attempts: 1 };
/// Keeps the log-odds of a probability finite.
const LEAST_PROBABILITY: f32 = 1e-5;

pub(crate) struct RerankServer(Endpoint);

#[derive(Deserialize)]
struct Scored {
    index: usize,
    #[serde(alias = "score")]
    relevance_score: f32,
}

impl RerankServer {
    /// `source` is the URL, with the model's name after `#`.
    pub(super) fn new(source: &str) -> Result<Self> {
        Endpoint::new("rerank server", source, "LAOZHEN_RERANK_KEY", PATIENCE).map(Self)
    }

    pub(super) fn logits(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let mut scores = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            let batch: Vec<String> = batch.iter().map(|text| text.chars().take(TEXT_CHARS).collect()).collect();
            scores.extend(self.scores(query, &batch)?);
        }
        // Most servers give probabilities, and some the model's own log-odds.
        if scores.iter().all(|score| (0.0..=1.0).contains(score)) {
            let odds =
                |probability: f32| probability.max(LEAST_PROBABILITY) / (1.0 - probability).max(LEAST_PROBABILITY);
            scores.iter_mut().for_each(|score| *score = odds(*score).ln());
        }
        Ok(scores)
    }

    fn scores(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let reply = self.0.post(&self.body(query, texts))??;
        let mut reply: Value = serde_json::from_str(&reply).map_err(|cause| self.0.failed(cause))?;
        let results = ["/results", "/output/results"].iter().find_map(|path| reply.pointer_mut(path).map(Value::take));
        let mut results: Vec<Scored> = serde_json::from_value(results.unwrap_or(reply))
            .map_err(|cause| self.0.failed(format!("its reply is not scores: {cause}")))?;
        results.sort_by_key(|scored| scored.index);
        let is_whole = results.iter().map(|scored| scored.index).eq(0..texts.len())
            && results.iter().all(|scored| scored.relevance_score.is_finite());
        let scores = is_whole.then(|| results.iter().map(|scored| scored.relevance_score).collect());
        scores.ok_or_else(|| {
            self.0.failed(format!("its {} scores do not answer the {} texts", results.len(), texts.len()))
        })
    }

    fn body(&self, query: &str, texts: &[String]) -> Value {
        let (model, path) = (self.0.model.as_deref(), self.0.path());
        let mut body = match () {
            () if path.contains("/services/rerank/") => {
                json!({"input": {"query": query, "documents": texts}, "parameters": {"top_n": texts.len()}})
            }
            // TEI serves one model, at this path only.
            () if path == "/rerank" && model.is_none() => {
                json!({"query": query, "texts": texts, "documents": texts, "truncate": true})
            }
            () => json!({"query": query, "documents": texts, "top_n": texts.len()}),
        };
        model.iter().for_each(|&model| body["model"] = model.into());
        body
    }
}
