//! The two layers by which a cross-encoder turns its first token into a score.

use super::weights::Weights;
use crate::{Error, Result};

/// The names of the hidden layer and the output, in RoBERTa's checkpoints and in BERT's.
const LAYOUTS: [[&str; 2]; 2] = [["classifier.dense", "classifier.out_proj"], ["pooler.dense", "classifier"]];

pub(in crate::embed) struct Classifier {
    hidden: Dense,
    output: Dense,
}

struct Dense {
    weights: Vec<f32>,
    bias: Vec<f32>,
}

impl Classifier {
    pub(super) fn load(weights: &Weights, width: usize) -> Result<Self> {
        let dense = |name: &str, outputs: usize| {
            let read = |part, columns| Ok(weights.tensor(&format!("{name}.{part}"), columns)?.values().into_owned());
            let dense = Dense { weights: read("weight", width)?, bias: read("bias", outputs)? };
            let is_whole = dense.weights.len() == width * outputs && dense.bias.len() == outputs;
            is_whole.then_some(dense).ok_or_else(|| Error::Model(format!("{name} has the wrong shape")))
        };
        let load = |[hidden, output]: [&str; 2]| Ok(Self { hidden: dense(hidden, width)?, output: dense(output, 1)? });
        load(LAYOUTS[0]).or_else(|_: Error| load(LAYOUTS[1]))
    }

    pub fn logit(&self, first_token: &[f32]) -> f32 {
        let hidden: Vec<f32> = self.hidden.apply(first_token).map(f32::tanh).collect();
        self.output.apply(&hidden).sum()
    }
}

impl Dense {
    fn apply(&self, input: &[f32]) -> impl Iterator<Item = f32> {
        let output = move |(row, bias): (&[f32], &f32)| bias + row.iter().zip(input).map(|(a, b)| a * b).sum::<f32>();
        self.weights.chunks_exact(input.len()).zip(&self.bias).map(output)
    }
}
