//! What an index remembers of its model, so that it never mixes vectors of two.

use serde::{Deserialize, Serialize};

use super::{Backend, DEFAULT_MODEL, Embedder, FALLBACK_MODEL, Purpose};
use crate::vectors::{self, Quantized};
use crate::{Error, Result};

/// Unrelated sentences. Their mean vector shows how similar a model finds texts that have nothing in common.
const BACKGROUND: [&str; 10] = [
    "下午的雨停了，街边的梧桐树还在滴水。",
    "请在月底之前把签好字的表格交到前台。",
    "这条河发源于西部高原，向东流入大海。",
    "设备通电以后，指示灯会先闪烁三次。",
    "他小时候跟着祖父学过几年木工。",
    "双方对货款的数额没有异议。",
    "把面团揉匀，盖上湿布醒发半小时。",
    "今年的票房比往年略有增长。",
    "The train leaves from the second platform.",
    "患者服药一周后症状明显减轻。",
];

/// Where an index's vectors come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Vectors {
    None,
    /// The caller's; the first one sets the length.
    External {
        dimensions: Option<usize>,
    },
    Model(ModelRecord),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelRecord {
    pub source: String,
    /// A server's model has none; it is recognised by its `background`.
    pub fingerprint: Option<String>,
    pub is_fallback: bool,
    /// The mean vector of [`BACKGROUND`], as bytes times `background_scale`.
    background: Vec<i8>,
    background_scale: f32,
}

impl Vectors {
    pub fn name(&self) -> &str {
        match self {
            Self::None => "none",
            Self::External { .. } => "external",
            Self::Model(record) => &record.source,
        }
    }

    /// The name without a server's address or a folder's path, for callers who need not know the machine.
    pub fn public_name(&self) -> &str {
        match self.name() {
            url if super::is_url(url) => url.split_once('#').map_or("remote", |(_, model)| model),
            folder if std::path::Path::new(folder).is_absolute() => "local",
            name => name,
        }
    }

    pub fn dimensions(&self) -> Option<usize> {
        match self {
            Self::None => None,
            Self::External { dimensions } => *dimensions,
            Self::Model(record) => Some(record.background.len()),
        }
    }

    pub fn is_external(&self) -> bool {
        matches!(self, Self::External { .. })
    }

    pub fn notice(&self) -> Option<String> {
        matches!(self, Self::Model(record) if record.is_fallback).then(fallback_notice)
    }
}

impl ModelRecord {
    pub fn new(embedder: &Embedder, was_default: bool) -> Result<Self> {
        let mean = background(embedder)?;
        let Quantized { mut bytes, scale } = Quantized::new(&mean);
        bytes.truncate(mean.len());
        let is_fallback = was_default && embedder.source == FALLBACK_MODEL;
        Ok(Self {
            source: embedder.source.clone(),
            fingerprint: fingerprint(embedder),
            is_fallback,
            background: bytes,
            background_scale: scale,
        })
    }

    pub fn moved_to(&self, embedder: &Embedder) -> Self {
        Self { source: embedder.source.clone(), fingerprint: fingerprint(embedder), ..self.clone() }
    }

    /// The mean similarity of a unit vector to unrelated text.
    pub fn similarity_to_background(&self, vector: &[f32]) -> f32 {
        self.background.iter().zip(vector).map(|(&byte, value)| f32::from(byte) * value).sum::<f32>()
            * self.background_scale
    }

    /// Fails unless `embedder` is the recorded model, wherever it was loaded from.
    pub fn verify(&self, embedder: &Embedder) -> Result<()> {
        let is_same = match (&self.fingerprint, fingerprint(embedder)) {
            (Some(recorded), Some(loaded)) => *recorded == loaded,
            _ => {
                let mean = background(embedder)?;
                let length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();
                mean.len() == self.background.len()
                    && (self.similarity_to_background(&vectors::unit(&mean)) / length - 1.0).abs() < 0.03
            }
        };
        is_same.then_some(()).ok_or_else(|| {
            let original = if embedder.source == self.source { "its vectors have changed" } else { &self.source };
            Error::Model(format!(
                "{} is not the model that this index was built with ({original}); `laozhen reindex --model` changes an index's model",
                embedder.source
            ))
        })
    }
}

fn fingerprint(embedder: &Embedder) -> Option<String> {
    match &embedder.backend {
        Backend::Local(model, _) => Some(model.fingerprint.clone()),
        Backend::Remote(_) => None,
    }
}

fn background(embedder: &Embedder) -> Result<Vec<f32>> {
    let vectors = embedder.embed(&BACKGROUND, Purpose::Passage)?;
    Ok((0..vectors[0].len())
        .map(|at| vectors.iter().map(|vector| vector[at]).sum::<f32>() / vectors.len() as f32)
        .collect())
}

pub(super) fn fallback_notice() -> String {
    format!(
        "the hub did not offer {DEFAULT_MODEL}, so {FALLBACK_MODEL} is used; to change it, set HF_ENDPOINT to a full \
         mirror and run `laozhen reindex --model {DEFAULT_MODEL}`"
    )
}
