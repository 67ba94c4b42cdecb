//! ONNX models, through fastembed.

use std::path::Path;

use fastembed::{InitOptionsUserDefined, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel};
use parking_lot::Mutex;
use xxhash_rust::xxh3::Xxh3;

use super::folder::Pooling;
use super::unreadable;
use crate::error::AtPath;
use crate::{Error, Result};

pub(super) struct Onnx(Mutex<TextEmbedding>);

impl Onnx {
    pub fn load(folder: &Path, graph: &Path, pooling: Pooling, max_tokens: usize, hasher: &mut Xxh3) -> Result<Self> {
        load_library()?;
        let read = |name: &str| std::fs::read(folder.join(name)).at(folder.join(name));
        let tokenizer_files = TokenizerFiles {
            tokenizer_file: read("tokenizer.json")?,
            config_file: read("config.json")?,
            special_tokens_map_file: read("special_tokens_map.json")?,
            tokenizer_config_file: read("tokenizer_config.json")?,
        };
        let bytes = std::fs::read(graph).at(graph)?;
        hasher.update(&bytes);
        let pooling = if pooling == Pooling::Cls { fastembed::Pooling::Cls } else { fastembed::Pooling::Mean };
        let model = UserDefinedEmbeddingModel::new(bytes, tokenizer_files).with_pooling(pooling);
        let session =
            TextEmbedding::try_new_from_user_defined(model, InitOptionsUserDefined::new().with_max_length(max_tokens));
        Ok(Self(Mutex::new(session.map_err(|cause| unreadable(graph, cause))?)))
    }

    pub fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        self.0.lock().embed(texts, Some(8)).map_err(|cause| Error::Model(format!("ONNX Runtime failed: {cause}")))
    }
}

/// Loads the library up front, because a first use that cannot find it panics.
fn load_library() -> Result<()> {
    use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
    let path = std::env::var("ORT_DYLIB_PATH").unwrap_or_else(|_| format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}"));
    let missing =
        |cause| Error::Model(format!("cannot load ONNX Runtime ({cause}); set ORT_DYLIB_PATH to its library"));
    ort::init_from(path).map(drop).map_err(missing)
}
