//! A BERT or XLM-RoBERTa model with a classifier of one output, on the built-in encoder.

use std::path::Path;

use rayon::prelude::*;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::Xxh3;

use crate::embed::bert::{Bert, Classifier};
use crate::embed::folder::{Pooling, SAFETENSORS, read_json, tokenizer_failed};
use crate::embed::unreadable;
use crate::simd::Level;
use crate::{Result, parallel};

/// The most tokens in a query and a passage together. The longer of the two is cut.
const MOST_TOKENS: usize = 512;

pub(crate) struct CrossEncoder {
    bert: Bert,
    classifier: Classifier,
    tokenizer: Tokenizer,
}

impl CrossEncoder {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let [config, tokenizer, weights] = ["config.json", "tokenizer.json", SAFETENSORS].map(|name| folder.join(name));
        let config = serde_json::from_value(read_json(&config)?).map_err(|cause| unreadable(&config, cause))?;
        let (tokenizer, bert) = rayon::join(
            || tokenizers::from_file(&tokenizer).map_err(|cause| unreadable(&tokenizer, cause)),
            || Bert::load(config, &weights, &mut Xxh3::new()),
        );
        let bert = bert?;
        let classifier = bert.classifier().map_err(|_| {
            unreadable(&weights, "it has no classifier with one output, so it is no cross-encoder for reranking")
        })?;
        Ok(Self { bert, classifier, tokenizer: tokenizer? })
    }

    pub(super) fn logits(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let truncation = TruncationParams::new(MOST_TOKENS.min(self.bert.most_tokens()));
        let options = EncodeOptions::default().without_padding().with_truncation(truncation);
        let logit = |text: &String| {
            let pair = self.tokenizer.encode((query, text.as_str()), &options).wait().map_err(tokenizer_failed)?;
            let (tokens, kinds) = pair.first().map(|pair| (pair.ids(), pair.type_ids())).unwrap_or_default();
            let first = self.bert.encode(Level::current(), tokens, kinds.unwrap_or_default(), Pooling::Cls)?;
            Ok(self.classifier.logit(&first))
        };
        parallel::run(|| texts.par_iter().with_max_len(1).map(logit).collect())
    }
}
