//! An int8 linear layer: weights scaled per output channel, activations per token.

use super::reduce;
use crate::simd::{Level, PANEL, TILE_ROWS, Tile, multiply_tile};

/// Keeps the weights on cache-line edges, where wide loads are twice as fast.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Step([[i8; 4]; PANEL]);

pub(super) struct Linear {
    inputs: usize,
    /// Panel after panel, each `inputs / 4` steps deep.
    weights: Vec<Step>,
    scales: Vec<f32>,
    /// The sum of each channel's weights, which undoes the activations' offset.
    sums: Vec<f32>,
    bias: Vec<f32>,
}

/// Quantised rows, in tiles. A value is `offset + scale * byte`.
#[derive(Default)]
pub(super) struct Activations {
    tiles: Vec<[[u8; 4]; TILE_ROWS]>,
    offsets_and_scales: Vec<(f32, f32)>,
    row: Vec<u8>,
}

impl Linear {
    /// `weights` has a row for each output. Both sizes are multiples of [`PANEL`].
    pub fn new(weights: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        let mut layer = Self {
            inputs,
            weights: bytemuck::zeroed_vec(weights.len() / 4 / PANEL),
            scales: vec![],
            sums: vec![],
            bias,
        };
        let mut bytes = vec![0; inputs];
        for (output, channel) in weights.chunks_exact(inputs).enumerate() {
            let scale = crate::vectors::quantize(channel, &mut bytes);
            let panel = &mut layer.weights[output / PANEL * inputs / 4..];
            panel.iter_mut().zip(bytes.as_chunks::<4>().0).for_each(|(step, quad)| step.0[output % PANEL] = *quad);
            layer.scales.push(scale);
            layer.sums.push(scale * bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32);
        }
        layer
    }

    #[inline(always)]
    pub fn apply(&self, level: Level, input: &[f32], quantized: &mut Activations, output: &mut Vec<f32>) {
        let (depth, outputs) = (self.inputs / 4, self.bias.len());
        quantized.fill(input, self.inputs);
        output.resize(input.len() / self.inputs * outputs, 0.0);
        let mut tile: Tile = [[0; PANEL]; TILE_ROWS];
        for (index, panel) in bytemuck::cast_slice::<_, [[i8; 4]; PANEL]>(&self.weights).chunks_exact(depth).enumerate()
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
    #[inline(always)]
    fn fill(&mut self, input: &[f32], width: usize) {
        self.tiles.resize((input.len() / width).div_ceil(TILE_ROWS) * width / 4, [[0; 4]; TILE_ROWS]);
        self.row.resize(width, 0);
        self.offsets_and_scales.clear();
        for (index, values) in input.chunks_exact(width).enumerate() {
            let (least, greatest) = reduce::extent(values);
            let scale = ((greatest - least) / 255.0).max(f32::MIN_POSITIVE);
            let inverse = scale.recip();
            for (byte, value) in self.row.iter_mut().zip(values) {
                *byte = crate::vectors::round_to_byte((value - least) * inverse);
            }
            let tile = &mut self.tiles[index / TILE_ROWS * width / 4..];
            for (step, quad) in tile.iter_mut().zip(self.row.as_chunks::<4>().0) {
                step[index % TILE_ROWS] = *quad;
            }
            self.offsets_and_scales.push((least, scale));
        }
    }
}
