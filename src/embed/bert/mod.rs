//! The built-in encoder: a BERT-family model run in int8 from its official safetensors file.
//!
//! Each text runs alone on one core, without padding, so its vector never depends on its batch.

mod attention;
mod classifier;
mod linear;
mod reduce;
mod weights;

use std::cell::RefCell;
use std::path::Path;

use rayon::prelude::*;
use rten_simd::functional::simd_map;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use self::attention::Attention;
pub(super) use self::classifier::Classifier;
use self::linear::{Activations, Linear};
use self::weights::Weights;
use super::folder::Pooling;
use crate::simd::{Level, PANEL};
use crate::{Error, Result};

/// The fields of `config.json` that shape the network.
#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
    #[serde(default)]
    pad_token_id: usize,
    max_position_embeddings: Option<usize>,
    position_embedding_type: Option<String>,
}

pub(super) struct Bert {
    config: Config,
    /// Stays mapped for the embedding tables, of which a text reads only a few rows.
    weights: Weights,
    input_norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    /// The query, key and value projections, fused into one matrix.
    projection: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    feed_forward_in: Linear,
    feed_forward_out: Linear,
    output_norm: LayerNorm,
}

struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

/// Buffers that a thread reuses from one text to the next.
#[derive(Default)]
struct Scratch {
    quantized: Activations,
    attention: Attention,
    intermediate: Vec<f32>,
    context: Vec<f32>,
    update: Vec<f32>,
}

impl Bert {
    pub fn load(config: Config, path: &Path, fingerprint: &mut Xxh3) -> Result<Self> {
        config.check()?;
        let weights = Weights::open(path)?;
        weights.hash(fingerprint);
        let layers = (0..config.num_hidden_layers).into_par_iter().map(|index| Layer::load(&weights, &config, index));
        let layers = layers.collect::<Result<_>>()?;
        Ok(Self { input_norm: LayerNorm::load(&weights, &config, "embeddings.LayerNorm")?, layers, weights, config })
    }

    /// The pooled vector of one tokenised text, not yet normalised. `kinds` tells the two texts of a pair apart.
    pub fn encode(&self, level: Level, tokens: &[u32], kinds: &[u8], pooling: Pooling) -> Result<Vec<f32>> {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let mut hidden = self.embed_tokens(tokens, kinds)?;
        SCRATCH.with_borrow_mut(|scratch| level.run(Forward { model: self, level, hidden: &mut hidden, scratch }));
        let width = self.config.hidden_size;
        let pooled = if pooling == Pooling::Cls { &hidden[..width] } else { &hidden[..] };
        Ok((0..width).map(|column| pooled[column..].iter().step_by(width).sum()).collect())
    }

    /// The layers that a cross-encoder has on top.
    pub fn classifier(&self) -> Result<Classifier> {
        Classifier::load(&self.weights, self.config.hidden_size)
    }

    pub fn most_tokens(&self) -> usize {
        self.config
            .max_position_embeddings
            .map_or(usize::MAX, |positions| positions.saturating_sub(self.first_position()))
    }

    /// RoBERTa counts positions from after its padding token.
    fn first_position(&self) -> usize {
        if self.config.model_type == "bert" { 0 } else { self.config.pad_token_id + 1 }
    }

    /// The input to the first layer: the sum of each token's word, position and type embeddings.
    fn embed_tokens(&self, tokens: &[u32], kinds: &[u8]) -> Result<Vec<f32>> {
        let table =
            |name| self.weights.tensor(&format!("embeddings.{name}_embeddings.weight"), self.config.hidden_size);
        let (words, positions, types) = (table("word")?, table("position")?, table("token_type")?);
        let mut hidden = Vec::with_capacity(tokens.len() * self.config.hidden_size);
        for (at, &token) in tokens.iter().enumerate() {
            let (position, kind) = (self.first_position() + at, kinds.get(at).map_or(0, |&kind| kind.into()));
            let (Some(word), Some(place), Some(kind)) =
                (words.row(token as usize), positions.row(position), types.row(kind).or(types.row(0)))
            else {
                return Err(Error::Model(format!(
                    "the model's weights have no token {token} or no position {position}"
                )));
            };
            hidden.extend(word.values().iter().zip(&*place.values()).zip(&*kind.values()).map(|((a, b), c)| a + b + c));
        }
        Ok(hidden)
    }
}

/// The values of `model_type` that share the architecture which this encoder runs.
const MODEL_TYPES: [&str; 3] = ["bert", "roberta", "xlm-roberta"];

impl Config {
    fn check(&self) -> Result<()> {
        let is_bert = MODEL_TYPES.contains(&self.model_type.as_str())
            && self.hidden_act == "gelu"
            && self.position_embedding_type.as_deref().is_none_or(|kind| kind == "absolute")
            && [self.hidden_size, self.intermediate_size].iter().all(|&size| size > 0 && size % PANEL == 0)
            && self.hidden_size.checked_rem(self.num_attention_heads) == Some(0);
        is_bert.then_some(()).ok_or_else(|| {
            Error::Model(format!(
                "the built-in encoder runs BERT and (XLM-)RoBERTa models, not this {}; serve it behind an \
                 OpenAI-compatible URL, or use its ONNX export with the `fastembed` feature",
                self.model_type
            ))
        })
    }
}

impl Layer {
    fn load(weights: &Weights, config: &Config, index: usize) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let read = |part: &str, inputs: usize, outputs: usize| {
            let matrix = weights.tensor(&name(&format!("{part}.weight")), inputs)?.values();
            let bias = weights.tensor(&name(&format!("{part}.bias")), outputs)?.values().into_owned();
            let is_whole = matrix.len() == inputs * outputs && bias.len() == outputs;
            is_whole
                .then_some((matrix, bias))
                .ok_or_else(|| Error::Model(format!("{} has the wrong shape", name(part))))
        };
        let linear =
            |part, inputs, outputs| read(part, inputs, outputs).map(|(matrix, bias)| Linear::new(&matrix, bias));

        let (mut matrix, mut bias) = (Vec::new(), Vec::new());
        let query_scale = ((width / config.num_attention_heads) as f32).sqrt().recip();
        for (part, scale) in [("query", query_scale), ("key", 1.0), ("value", 1.0)] {
            let (part_matrix, part_bias) = read(&format!("attention.self.{part}"), width, width)?;
            matrix.extend(part_matrix.iter().map(|weight| weight * scale));
            bias.extend(part_bias.iter().map(|weight| weight * scale));
        }
        Ok(Self {
            projection: Linear::new(&matrix, bias),
            attention_output: linear("attention.output.dense", width, width)?,
            attention_norm: LayerNorm::load(weights, config, &name("attention.output.LayerNorm"))?,
            feed_forward_in: linear("intermediate.dense", width, inner)?,
            feed_forward_out: linear("output.dense", inner, width)?,
            output_norm: LayerNorm::load(weights, config, &name("output.LayerNorm"))?,
        })
    }
}

impl LayerNorm {
    fn load(weights: &Weights, config: &Config, name: &str) -> Result<Self> {
        let read = |part| {
            Ok(weights.tensor(&format!("{name}.{part}"), config.hidden_size)?.values()[..config.hidden_size].to_vec())
        };
        Ok(Self { scale: read("weight")?, bias: read("bias")?, epsilon: config.layer_norm_eps })
    }

    /// Adds `update` to `hidden`, then normalises each token.
    #[inline(always)]
    fn apply<I: Isa>(&self, isa: I, hidden: &mut [f32], update: &[f32]) {
        for (value, update) in hidden.iter_mut().zip(update) {
            *value += update;
        }
        for token in hidden.chunks_exact_mut(self.scale.len()) {
            let mean = reduce::sum(token, |value| value) / token.len() as f32;
            let variance = reduce::sum(token, |value| (value - mean) * (value - mean)) / token.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(token, options).eval(isa);
        }
    }
}

/// The forward pass, as a [`SimdOp`] so that all of it is inlined and compiled once for each instruction set.
struct Forward<'a> {
    model: &'a Bert,
    level: Level,
    hidden: &'a mut [f32],
    scratch: &'a mut Scratch,
}

impl SimdOp for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { model, level, hidden, scratch: Scratch { quantized, attention, intermediate, context, update } } =
            self;
        model.input_norm.apply(isa, hidden, &[]);
        for layer in &model.layers {
            layer.projection.apply(level, hidden, quantized, intermediate);
            attention.apply(isa, intermediate, model.config.hidden_size, model.config.num_attention_heads, context);
            layer.attention_output.apply(level, context, quantized, update);
            layer.attention_norm.apply(isa, hidden, update);
            layer.feed_forward_in.apply(level, hidden, quantized, intermediate);
            simd_map(
                isa.f32(),
                &mut intermediate[..],
                #[inline(always)]
                |values| Gelu {}.eval(isa, values),
            );
            layer.feed_forward_out.apply(level, intermediate, quantized, update);
            layer.output_norm.apply(isa, hidden, update);
        }
    }
}
