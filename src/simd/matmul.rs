//! One tile of an unsigned by signed int8 matrix product.

use super::{Level, Path};

/// Columns of weights that are stored together.
pub(crate) const PANEL: usize = 64;
/// With [`PANEL`], fills 24 of AVX-512's 32 registers with sums.
pub(crate) const TILE_ROWS: usize = 6;

pub(crate) type Tile = [[i32; PANEL]; TILE_ROWS];

/// Multiplies a tile of activations by a panel of weights. Each element of both holds four steps of the depth.
#[inline]
pub(crate) fn multiply_tile(level: Level, rows: &[[[u8; 4]; TILE_ROWS]], panel: &[[[i8; 4]; PANEL]], tile: &mut Tile) {
    match level.0 {
        // SAFETY: a `Level` names only what the processor has.
        #[cfg(target_arch = "x86_64")]
        Path::Avx512 => unsafe { x86::avx512(rows, panel, tile) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Path::Avx2 => unsafe { x86::avx2(rows, panel, tile) },
        Path::Portable => portable(rows, panel, tile),
    }
}

fn portable(rows: &[[[u8; 4]; TILE_ROWS]], panel: &[[[i8; 4]; PANEL]], tile: &mut Tile) {
    *tile = [[0; PANEL]; TILE_ROWS];
    for (inputs, weights) in rows.iter().zip(panel) {
        // Planes of 16-bit weights are a shape that compilers vectorise.
        let planes: [[i16; PANEL]; 4] = std::array::from_fn(|step| weights.map(|column| column[step].into()));
        for (input, sums) in inputs.iter().zip(tile.iter_mut()) {
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum += (0..4)
                    .map(|step| i32::from(i16::from(input[step]).wrapping_mul(planes[step][column])))
                    .sum::<i32>();
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{PANEL, TILE_ROWS, Tile};

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub fn avx512(rows: &[[[u8; 4]; TILE_ROWS]], panel: &[[[i8; 4]; PANEL]], tile: &mut Tile) {
        let mut sums = [[_mm512_setzero_si512(); 4]; TILE_ROWS];
        for (inputs, weights) in rows.iter().zip(panel) {
            let weights: [__m512i; 4] = cast(*weights);
            for row in 0..TILE_ROWS {
                let input = _mm512_set1_epi32(i32::from_le_bytes(inputs[row]));
                for part in 0..4 {
                    sums[row][part] = _mm512_dpbusd_epi32(sums[row][part], input, weights[part]);
                }
            }
        }
        *tile = cast(sums);
    }

    /// Widens to 16 bits first, because AVX2's byte multiply saturates.
    #[target_feature(enable = "avx2")]
    pub fn avx2(rows: &[[[u8; 4]; TILE_ROWS]], panel: &[[[i8; 4]; PANEL]], tile: &mut Tile) {
        let wide: Vec<[i64; TILE_ROWS]> =
            rows.iter().map(|inputs| inputs.map(|input| cast(input.map(i16::from)))).collect();
        for block in 0..PANEL / 8 {
            let mut sums = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
            for (inputs, weights) in wide.iter().zip(panel) {
                let [low, high]: [__m128i; 2] = cast(weights.as_chunks::<8>().0[block]);
                let weights = [_mm256_cvtepi8_epi16(low), _mm256_cvtepi8_epi16(high)];
                for row in 0..TILE_ROWS {
                    let input = _mm256_set1_epi64x(inputs[row]);
                    for half in 0..2 {
                        sums[row][half] = _mm256_add_epi32(sums[row][half], _mm256_madd_epi16(input, weights[half]));
                    }
                }
            }
            for (row, sums) in tile.iter_mut().zip(sums) {
                row.as_chunks_mut::<8>().0[block] = cast::<_, [[i32; 2]; 8]>(sums).map(|[a, b]| a + b);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn every_path_gives_the_exact_product() {
        let mut random = fastrand::Rng::with_seed(3);
        let rows: Vec<[[u8; 4]; TILE_ROWS]> = (0..40).map(|_| from_fn(|_| from_fn(|_| random.u8(..)))).collect();
        let panel: Vec<[[i8; 4]; PANEL]> = (0..40).map(|_| from_fn(|_| from_fn(|_| random.i8(-127..=127)))).collect();
        let product = |row: usize, column: usize| {
            (0..160).map(|k| i32::from(rows[k / 4][row][k % 4]) * i32::from(panel[k / 4][column][k % 4])).sum()
        };
        let expected: Tile = from_fn(|row| from_fn(|column| product(row, column)));
        for level in Level::available() {
            let mut tile = [[1; PANEL]; TILE_ROWS];
            multiply_tile(level, &rows, &panel, &mut tile);
            assert_eq!(tile, expected, "{level:?}");
        }
    }
}
