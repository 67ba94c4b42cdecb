//! An int8 linear layer: weights scaled per output channel, activations per token.

use super::reduce;
use crate::simd::{Level, PANEL, TILE_ROWS, Tile, multiply_tile};

/// The int8 products that [`multiply_tile`] sums into one 32-bit lane at each step.
const QUAD: usize = 4;
/// The greatest quantised activation.
const MAX_BYTE: f32 = 255.0;

/// The weights of [`QUAD`] inputs for each output of a panel. Aligned to a cache line, where wide loads are twice as
/// fast.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Step([[i8; QUAD]; PANEL]);

pub(super) struct Linear {
    inputs: usize,
    /// Packed in panels of [`PANEL`] outputs, each `inputs / QUAD` steps long.
    weights: Vec<Step>,
    scales: Vec<f32>,
    /// The sum of each channel's weights. Multiplied by a token's offset, it restores what quantisation subtracted.
    sums: Vec<f32>,
    bias: Vec<f32>,
}

/// Quantised rows, in tiles. A value is `offset + scale * byte`.
#[derive(Default)]
pub(super) struct Activations {
    tiles: Vec<[[u8; QUAD]; TILE_ROWS]>,
    offsets_and_scales: Vec<(f32, f32)>,
    row: Vec<u8>,
}

impl Linear {
    /// `weights` has a row for each output. Both sizes are multiples of [`PANEL`].
    pub fn new(weights: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        let mut layer = Self {
            inputs,
            weights: bytemuck::zeroed_vec(weights.len() / QUAD / PANEL),
            scales: vec![],
            sums: vec![],
            bias,
        };
        let mut bytes = vec![0; inputs];
        for (output, channel) in weights.chunks_exact(inputs).enumerate() {
            let scale = crate::vectors::quantize(channel, &mut bytes);
            let panel = &mut layer.weights[output / PANEL * inputs / QUAD..];
            panel.iter_mut().zip(bytes.as_chunks::<QUAD>().0).for_each(|(step, quad)| step.0[output % PANEL] = *quad);
            layer.scales.push(scale);
            layer.sums.push(scale * bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32);
        }
        layer
    }

    #[inline(always)]
    pub fn apply(&self, level: Level, input: &[f32], quantized: &mut Activations, output: &mut Vec<f32>) {
        let (depth, outputs) = (self.inputs / QUAD, self.bias.len());
        quantized.fill(input, self.inputs);
        output.resize(input.len() / self.inputs * outputs, 0.0);
        let mut tile: Tile = [[0; PANEL]; TILE_ROWS];
        for (index, panel) in
            bytemuck::cast_slice::<_, [[i8; QUAD]; PANEL]>(&self.weights).chunks_exact(depth).enumerate()
        {
            let [scales, sums, bias] =
                [&self.scales, &self.sums, &self.bias].map(|values| values.as_chunks::<PANEL>().0[index]);
            let row_tiles = quantized.tiles.chunks_exact(depth).zip(quantized.offsets_and_scales.chunks(TILE_ROWS));
            for ((rows, ranges), targets) in row_tiles.zip(output.chunks_mut(TILE_ROWS * outputs)) {
                multiply_tile(level, rows, panel, &mut tile);
                for ((products, &(offset, scale)), target) in
                    tile.iter().zip(ranges).zip(targets.chunks_exact_mut(outputs))
                {
                    let target = &mut target.as_chunks_mut::<PANEL>().0[index];
                    for column in 0..PANEL {
                        target[column] =
                            products[column] as f32 * scale * scales[column] + offset * sums[column] + bias[column];
                    }
                }
            }
        }
    }
}

impl Activations {
    /// Quantises each row of `input` to bytes between its least and greatest value, and packs the rows into tiles.
    #[inline(always)]
    fn fill(&mut self, input: &[f32], width: usize) {
        self.tiles.resize((input.len() / width).div_ceil(TILE_ROWS) * width / QUAD, [[0; QUAD]; TILE_ROWS]);
        self.row.resize(width, 0);
        self.offsets_and_scales.clear();
        for (index, values) in input.chunks_exact(width).enumerate() {
            let (least, greatest) = reduce::min_max(values);
            let scale = ((greatest - least) / MAX_BYTE).max(f32::MIN_POSITIVE);
            let inverse = scale.recip();
            for (byte, value) in self.row.iter_mut().zip(values) {
                *byte = crate::vectors::round_to_byte((value - least) * inverse);
            }
            let tile = &mut self.tiles[index / TILE_ROWS * width / QUAD..];
            for (step, quad) in tile.iter_mut().zip(self.row.as_chunks::<QUAD>().0) {
                step[index % TILE_ROWS] = *quad;
            }
            self.offsets_and_scales.push((least, scale));
        }
    }
}
