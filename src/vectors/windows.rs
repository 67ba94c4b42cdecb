//! A passage's vectors: one that it is found by, and one for each window if it is longer than the model's.

use super::{Quantized, REFUSED, stride, unit};
use crate::simd::{self, Level};

#[derive(Clone)]
pub(crate) struct Embedding {
    /// The mean of its windows'.
    pub whole: Quantized,
    /// As in [`Windows`]. Empty if there is only one.
    pub windows: Vec<i8>,
}

impl Embedding {
    /// From the unit vectors of its windows. `None` if there is none, or they cancel out.
    pub fn new(windows: &[Vec<f32>]) -> Option<Self> {
        let sum = windows.iter().cloned().reduce(|sum, window| sum.iter().zip(window).map(|(a, b)| a + b).collect())?;
        let whole = sum.iter().any(|&value| value != 0.0).then(|| Quantized::new(&unit(&sum)))?;
        let packed = |window: &Vec<f32>| {
            let Quantized { bytes, scale } = Quantized::new(window);
            bytes.into_iter().chain(scale.to_le_bytes().map(u8::cast_signed))
        };
        Some(Self { whole, windows: windows.iter().filter(|_| windows.len() > 1).flat_map(packed).collect() })
    }

    /// Marks a passage that the embedding server refused. It counts as having no vector, and as not waiting for one.
    pub fn refused(dimensions: usize) -> Self {
        Self { whole: Quantized { bytes: vec![0; stride(dimensions)], scale: REFUSED }, windows: Vec::new() }
    }

    pub fn is_refused(&self) -> bool {
        self.whole.scale.is_sign_negative()
    }

    pub fn borrowed(&self) -> EmbeddingRef<'_> {
        EmbeddingRef { bytes: &self.whole.bytes, scale: self.whole.scale, windows: Windows(&self.windows) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct EmbeddingRef<'a> {
    pub bytes: &'a [i8],
    pub scale: f32,
    pub windows: Windows<'a>,
}

impl EmbeddingRef<'_> {
    pub fn to_owned(self) -> Embedding {
        Embedding {
            whole: Quantized { bytes: self.bytes.to_vec(), scale: self.scale },
            windows: self.windows.0.to_vec(),
        }
    }
}

/// The bytes of each window's vector, followed by the four of its scale.
#[derive(Clone, Copy)]
pub(crate) struct Windows<'a>(pub &'a [i8]);

impl Windows<'_> {
    pub fn best_cosine(self, query: &Quantized) -> Option<f32> {
        let cosine = |window: &[i8]| {
            let (bytes, scale) = window.split_last_chunk()?;
            let scale = f32::from_le_bytes(scale.map(i8::cast_unsigned));
            Some(simd::dot(Level::current(), &query.bytes, bytes) as f32 * query.scale * scale)
        };
        self.0.chunks_exact(query.bytes.len() + size_of::<f32>()).filter_map(cosine).reduce(f32::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_keeps_what_the_mean_dilutes() {
        let (one, other) = (vec![1.0, 0.0], vec![0.0, 1.0]);
        let best = |windows: &[Vec<f32>]| {
            Embedding::new(windows).unwrap().borrowed().windows.best_cosine(&Quantized::new(&one))
        };
        assert!(best(&[other.clone(), one.clone()]).is_some_and(|cosine| (cosine - 1.0).abs() < 1e-3));
        assert_eq!(best(&[other]), None);
    }
}
