//! Multi-head self-attention over one text, in f32.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

/// The columns in a strip, the block in which keys and values are packed: two of the widest SIMD vectors.
const STRIP: usize = 32;
/// Query tokens that are processed together, to share the loads of keys and values.
const ROWS: usize = 4;

#[derive(Default)]
pub(super) struct Attention {
    /// One head's keys, transposed: for each strip of tokens, one row per dimension.
    keys: Vec<[f32; STRIP]>,
    /// One head's values: for each strip of dimensions, one row per token.
    values: Vec<[f32; STRIP]>,
    scores: [Vec<f32>; ROWS],
}

impl Attention {
    /// `projected` holds each token's query, key and value side by side; the queries are already scaled.
    #[inline(always)]
    pub fn apply<I: Isa>(&mut self, isa: I, projected: &[f32], width: usize, heads: usize, context: &mut Vec<f32>) {
        let (tokens, head_size) = (projected.len() / (3 * width), width / heads);
        context.resize(tokens * width, 0.0);
        for head in (0..width).step_by(head_size) {
            let part = |token: usize, which: usize| &projected[(token * 3 + which) * width + head..][..head_size];
            self.keys.resize(tokens.div_ceil(STRIP) * head_size, [0.0; STRIP]);
            self.values.resize(head_size.div_ceil(STRIP) * tokens, [0.0; STRIP]);
            for token in 0..tokens {
                for (row, &key) in self.keys[token / STRIP * head_size..].iter_mut().zip(part(token, 1)) {
                    row[token % STRIP] = key;
                }
                for (strip, values) in part(token, 2).chunks(STRIP).enumerate() {
                    self.values[strip * tokens + token][..values.len()].copy_from_slice(values);
                }
            }
            for first in (0..tokens).step_by(ROWS) {
                let queries = std::array::from_fn(|row| part((first + row).min(tokens - 1), 0));
                self.score(isa, queries, tokens);
                for (strip, values) in self.values.chunks_exact(tokens).enumerate() {
                    let block = multiply(isa, self.scores.each_ref().map(|scores| &scores[..tokens]), values);
                    let columns = STRIP.min(head_size - strip * STRIP);
                    for (token, row) in (first..tokens).zip(&block) {
                        context[token * width + head + strip * STRIP..][..columns].copy_from_slice(&row[..columns]);
                    }
                }
            }
        }
    }

    /// Sets `scores` to the attention weights of `queries`: the softmax of their dot products with every key.
    #[inline(always)]
    fn score<I: Isa>(&mut self, isa: I, queries: [&[f32]; ROWS], tokens: usize) {
        self.scores.iter_mut().for_each(Vec::clear);
        for keys in self.keys.chunks_exact(queries[0].len()) {
            for (scores, row) in self.scores.iter_mut().zip(&multiply(isa, queries, keys)) {
                scores.extend_from_slice(row);
            }
        }
        for scores in &mut self.scores {
            Softmax::new_mut(&mut scores[..tokens]).eval(isa);
        }
    }
}

/// The matrix product of [`ROWS`] rows and one strip.
#[inline(always)]
fn multiply<I: Isa>(isa: I, left: [&[f32]; ROWS], right: &[[f32; STRIP]]) -> [[f32; STRIP]; ROWS] {
    let ops = isa.f32();
    let left = left.map(|row| &row[..right.len()]);
    let mut product = [[0.0; STRIP]; ROWS];
    for column in (0..STRIP).step_by(2 * ops.len()) {
        let mut sums = [[ops.zero(); 2]; ROWS];
        for (step, row) in right.iter().enumerate() {
            let pair = ops.load_many::<2>(&row[column..]);
            for (sums, left) in sums.iter_mut().zip(left) {
                let factor = ops.splat(left[step]);
                *sums = [ops.mul_add(factor, pair[0], sums[0]), ops.mul_add(factor, pair[1], sums[1])];
            }
        }
        for (row, sums) in product.iter_mut().zip(sums) {
            ops.store(sums[0], &mut row[column..]);
            ops.store(sums[1], &mut row[column + ops.len()..]);
        }
    }
    product
}
