//! What a passage's vector adds to its words.

use crate::tuning::scale::{ANSWER_SIMILARITY, BACKGROUND_PASSAGES, LEXICAL_MIDPOINT};
use crate::vectors::Quantized;

/// A query's vector, and the scale that its cosines are read on.
pub(crate) struct Similarity {
    pub vector: Quantized,
    /// Its cosine with unrelated text. That differs from model to model and from query to query.
    typical: f32,
    /// Against a full match by words.
    pub weight: f32,
}

impl Similarity {
    /// `sample` has its cosines with some passages of the index, and `background` that with the model's own sample.
    /// For the caller's vectors there is none, and the farther passages of `sample` stand in.
    pub fn new(vector: Quantized, sample: &[f32], background: Option<f32>, weight: f32) -> Self {
        let background = background.unwrap_or_else(|| {
            let mut farther = sample.to_vec();
            farther.sort_unstable_by(f32::total_cmp);
            farther.truncate(sample.len() * 3 / 4);
            farther.iter().sum::<f32>() / farther.len().max(1) as f32
        });
        let total = sample.iter().sum::<f32>() + BACKGROUND_PASSAGES * background;
        Self { vector, typical: total / (sample.len() as f32 + BACKGROUND_PASSAGES), weight }
    }

    /// A cosine on the scale where unrelated text is 0 and the query itself 1.
    pub fn of(&self, cosine: f32) -> f32 {
        (cosine - self.typical) / (1.0 - self.typical).max(0.01)
    }

    /// What a cosine adds to a lexical score.
    pub fn bonus(&self, cosine: f32) -> f32 {
        self.weight * self.of(cosine)
    }
}

/// Words and vector together. A passage without a vector ends with the score that its words alone would give it.
pub(crate) fn relevance(lexical: f32, cosine: Option<f32>, similarity: Option<&Similarity>) -> f32 {
    match (similarity, cosine) {
        (Some(similarity), Some(cosine)) => lexical + similarity.bonus(cosine),
        (Some(similarity), None) => lexical * (1.0 + similarity.weight * ANSWER_SIMILARITY / LEXICAL_MIDPOINT),
        (None, _) => lexical,
    }
}
