//! A model in a local folder, laid out as sentence-transformers saves it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::Xxh3;

use super::bert::Bert;
use super::{Purpose, unreadable};
use crate::analysis::strict_utf8;
use crate::error::AtPath;
use crate::simd::Level;
use crate::{Error, Result, parallel};

pub(super) const SAFETENSORS: &str = "model.safetensors";
pub(super) const ONNX_FILES: [&str; 2] = ["onnx/model.onnx", "model.onnx"];
/// Longer passages dilute a vector, and attention's cost grows with the square.
const MOST_TOKENS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pooling {
    Mean,
    Cls,
}

enum Runtime {
    BuiltIn(Box<Bert>),
    #[cfg(feature = "fastembed")]
    Onnx(Box<super::onnx::Onnx>),
}

pub(super) struct LocalModel {
    runtime: Runtime,
    tokenizer: Tokenizer,
    pooling: Pooling,
    lowers_case: bool,
    /// The prefixes for queries and for passages.
    prompts: [String; 2],
    pub max_tokens: usize,
    /// Identifies the model by its content.
    pub fingerprint: String,
}

impl LocalModel {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = read_json(&folder.join("config.json"))?;
        let optional = |name: &str| {
            Some(folder.join(name)).filter(|path| path.exists()).map_or(Ok(Value::Null), |path| read_json(&path))
        };
        let sentence_config = optional("sentence_bert_config.json")?;
        let prompts = &optional("config_sentence_transformers.json")?["prompts"];
        let prompt =
            |names: &[&str]| names.iter().find_map(|name| prompts[name].as_str()).unwrap_or_default().to_owned();
        let prompts = [prompt(&["query"]), prompt(&["document", "passage"])];
        let pooling = pooling(folder, &optional("modules.json")?, &optional("1_Pooling/config.json")?)?;
        let lowers_case = sentence_config["do_lower_case"] == true;
        let length = sentence_config["max_seq_length"].as_u64().or(config["max_position_embeddings"].as_u64());
        let max_tokens = length.map_or(MOST_TOKENS, |length| (length as usize).clamp(16, MOST_TOKENS));

        let mut hasher = Xxh3::new();
        let tokenizer_path = folder.join("tokenizer.json");
        let tokenizer_bytes = std::fs::read(&tokenizer_path).at(&tokenizer_path)?;
        hasher.update(&tokenizer_bytes);
        hasher.update(format!("{pooling:?} {lowers_case} {max_tokens} {prompts:?}").as_bytes());
        let (tokenizer, runtime) = rayon::join(
            || tokenizers::from_bytes(&tokenizer_bytes).map_err(|cause| unreadable(&tokenizer_path, cause)),
            || Runtime::load(folder, config, pooling, max_tokens, &mut hasher),
        );
        let fingerprint = format!("{:032x}", hasher.digest128());
        Ok(Self { runtime: runtime?, tokenizer: tokenizer?, pooling, lowers_case, prompts, max_tokens, fingerprint })
    }

    pub fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let prepare = |text: &&str| self.cased(&format!("{}{text}", self.prompts[purpose as usize])).into_owned();
        match &self.runtime {
            Runtime::BuiltIn(bert) => {
                let truncation = TruncationParams::new(self.max_tokens);
                let options = EncodeOptions::default().without_padding().with_truncation(truncation);
                let encode =
                    |text| bert.encode(Level::current(), &self.tokens(&prepare(text), &options)?, &[], self.pooling);
                match texts {
                    [only] => encode(only).map(|vector| vec![vector]),
                    _ => parallel::run(|| texts.par_iter().with_max_len(1).map(encode).collect()),
                }
            }
            #[cfg(feature = "fastembed")]
            Runtime::Onnx(onnx) => onnx.embed(texts.iter().map(prepare).collect()),
        }
    }

    /// The tokens that `text` takes inside a passage.
    pub fn count_tokens(&self, text: &str) -> usize {
        let options = EncodeOptions::no_specials().without_padding().without_truncation();
        self.tokens(&self.cased(text), &options).map_or(text.len(), |tokens| tokens.len())
    }

    /// The tokens left for a window of a passage, after the prompt, the two markers, and two for joins that tokenise worse.
    pub fn passage_tokens(&self) -> usize {
        self.max_tokens.saturating_sub(self.count_tokens(&self.prompts[Purpose::Passage as usize]) + 4).max(8)
    }

    fn cased<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.lowers_case { text.to_lowercase().into() } else { text.into() }
    }

    fn tokens(&self, text: &str, options: &EncodeOptions) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        self.tokenizer.encode_into(text, options, &mut tokens).map_err(tokenizer_failed)?;
        Ok(tokens.into_iter().map(|token| token.id()).collect())
    }
}

impl Runtime {
    #[cfg_attr(not(feature = "fastembed"), expect(unused_variables))]
    fn load(folder: &Path, config: Value, pooling: Pooling, max_tokens: usize, hasher: &mut Xxh3) -> Result<Self> {
        let weights = folder.join(SAFETENSORS);
        let onnx: Option<PathBuf> = ONNX_FILES.iter().map(|name| folder.join(name)).find(|path| path.exists());
        match onnx.filter(|_| !weights.exists()) {
            #[cfg(feature = "fastembed")]
            Some(onnx) => Ok(Self::Onnx(super::onnx::Onnx::load(folder, &onnx, pooling, max_tokens, hasher)?.into())),
            #[cfg(not(feature = "fastembed"))]
            Some(onnx) => Err(unreadable(&onnx, "ONNX models need a build with `--features fastembed`")),
            None => {
                let config =
                    serde_json::from_value(config).map_err(|cause| unreadable(&folder.join("config.json"), cause))?;
                Ok(Self::BuiltIn(Bert::load(config, &weights, hasher)?.into()))
            }
        }
    }
}

fn pooling(folder: &Path, modules: &Value, config: &Value) -> Result<Pooling> {
    let is_known = |kind: &str| ["Transformer", "Pooling", "Normalize"].iter().any(|known| kind.ends_with(known));
    let mut kinds = modules.as_array().into_iter().flatten().filter_map(|module| module["type"].as_str());
    if let Some(unknown) = kinds.find(|kind| !is_known(kind)) {
        return Err(unreadable(&folder.join("modules.json"), format!("the module {unknown} is not supported")));
    }
    match config["pooling_mode"].as_str() {
        Some("cls") => Ok(Pooling::Cls),
        Some("mean") => Ok(Pooling::Mean),
        None if config["pooling_mode_cls_token"] == true => Ok(Pooling::Cls),
        None if config["pooling_mode_mean_tokens"] != false => Ok(Pooling::Mean),
        _ => Err(unreadable(&folder.join("1_Pooling/config.json"), "only mean and CLS pooling are supported")),
    }
}

pub(super) fn read_json(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).at(path)?;
    serde_json::from_str(strict_utf8(&bytes).map_err(|cause| unreadable(path, cause))?)
        .map_err(|cause| unreadable(path, cause))
}

pub(super) fn tokenizer_failed(cause: tokenizers::Error) -> Error {
    Error::Model(format!("the model's tokenizer failed: {cause}"))
}
