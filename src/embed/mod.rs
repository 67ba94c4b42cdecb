//! Text to vectors: a hub model or a local folder run in process, or a server behind a URL.

mod bert;
mod folder;
mod http;
mod hub;
#[cfg(feature = "fastembed")]
mod onnx;
mod record;
mod remote;

use std::path::{Path, PathBuf};

use self::folder::LocalModel;
pub(crate) use self::record::{ModelRecord, Vectors};
use self::remote::RemoteModel;
use crate::error::{AtPath, require};
use crate::passages::Ruler;
use crate::vectors::Quantized;
use crate::{Error, Observer, Result, parallel, vectors};

/// The model of an index that names none.
pub const DEFAULT_MODEL: &str = "BAAI/bge-small-zh-v1.5";
/// Used when the hub answers that it does not have [`DEFAULT_MODEL`], as partial mirrors do.
pub const FALLBACK_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

const WAYS_OUT: &str = "Set HF_ENDPOINT to a mirror, or pass --model a local folder (`laozhen model fetch --to DIR` \
                        writes one), or use --model none to search without vectors";
/// Fits the 512-token limit that most served models have.
const REMOTE_PASSAGE_CHARS: usize = 480;

/// What a text is embedded as. Some models want a different prefix for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A search query.
    Query,
    /// A passage to be found.
    Passage,
}

enum Backend {
    Local(Box<LocalModel>, PathBuf),
    Remote(RemoteModel),
}

/// A loaded embedding model.
pub struct Embedder {
    source: String,
    backend: Backend,
}

impl Embedder {
    /// Loads a hub id, a folder or an OpenAI-compatible URL; `None` is the default model. Downloads on first use.
    pub fn load(model: Option<&str>, observer: &dyn Observer) -> Result<Self> {
        let Some(source) = model else {
            if let Some(folder) = hub::cached(DEFAULT_MODEL, observer)? {
                return Self::local(DEFAULT_MODEL, folder);
            }
            observer.notice(&record::fallback_notice());
            return Self::load(Some(FALLBACK_MODEL), observer);
        };
        require!(!["none", "external"].contains(&source), "the model `{source}` cannot embed text");
        if is_url(source) {
            return Ok(Self { source: source.to_owned(), backend: Backend::Remote(RemoteModel::new(source)?) });
        }
        if Path::new(source).is_dir() {
            let folder = std::path::absolute(source).at(source)?;
            return Self::local(&folder.to_string_lossy(), folder.clone());
        }
        let is_part = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_hub_id = source.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name));
        require!(is_hub_id, "the model {source:?} is not a folder, a hub id (owner/name), a URL, `external` or `none`");
        let missing =
            || Error::Model(format!("the hub has no model {source} with safetensors or ONNX weights. {WAYS_OUT}"));
        Self::local(source, hub::cached(source, observer)?.ok_or_else(missing)?)
    }

    fn local(source: &str, folder: PathBuf) -> Result<Self> {
        let model = parallel::run(|| LocalModel::load(&folder))?;
        Ok(Self { source: source.to_owned(), backend: Backend::Local(model.into(), folder) })
    }

    /// The hub id, folder or URL that was loaded.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// A unit vector for each text. A text longer than the model's limit is cut.
    pub fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let raw = match &self.backend {
            Backend::Local(model, _) => model.embed(texts, purpose)?,
            Backend::Remote(model) => model.embed(texts)?,
        };
        let dimensions = raw.first().map(Vec::len);
        raw.iter().map(|vector| self.check(vector, dimensions).map(|()| vectors::unit(vector))).collect()
    }

    /// The stored form of each passage's vector. A passage that a server refuses costs only itself.
    pub(crate) fn embed_passages(&self, texts: &[&str], dimensions: Option<usize>) -> Result<Vec<Quantized>> {
        // Servers refuse empty input.
        let texts: Vec<&str> = texts.iter().map(|&text| if text.is_empty() { "-" } else { text }).collect();
        let raw = match &self.backend {
            Backend::Local(model, _) => model.embed(&texts, Purpose::Passage)?.into_iter().map(Some).collect(),
            Backend::Remote(model) => model.embed_accepted(&texts)?,
        };
        let quantize = |vector: Option<Vec<f32>>| match vector {
            Some(vector) => self.check(&vector, dimensions).map(|()| Quantized::new(&vectors::unit(&vector))),
            None => Ok(Quantized::refused(dimensions.unwrap_or_default())),
        };
        raw.into_iter().map(quantize).collect()
    }

    /// A server may change its model at any time.
    pub(crate) fn check(&self, vector: &[f32], dimensions: Option<usize>) -> Result<()> {
        vectors::check(vector, dimensions)
            .map_err(|cause| Error::Model(format!("{} returned an unusable vector: {cause}", self.source)))
    }

    /// Writes the model's files to `folder`, from which another machine can load it without a network.
    pub fn save(&self, folder: &Path) -> Result<()> {
        match &self.backend {
            Backend::Local(_, files) => hub::copy(files, folder),
            Backend::Remote(_) => Err(Error::invalid("a model behind a URL has no files to save")),
        }
    }
}

impl Ruler for Embedder {
    fn limit(&self) -> usize {
        match &self.backend {
            Backend::Local(model, _) => model.passage_tokens(),
            Backend::Remote(_) => REMOTE_PASSAGE_CHARS,
        }
    }

    fn measure(&self, text: &str) -> usize {
        match &self.backend {
            Backend::Local(model, _) => model.count_tokens(text),
            Backend::Remote(_) => text.chars().count(),
        }
    }
}

pub(crate) fn is_url(source: &str) -> bool {
    source.starts_with("http://") || source.starts_with("https://")
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Model(format!("cannot use the model file {}: {cause}", path.display()))
}
