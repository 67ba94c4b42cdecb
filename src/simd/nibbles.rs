//! A count from 0 to 15 for each row, and the kernel that turns counts into points.

use super::{Level, Path};

/// In each block, byte `n` has row `n` in its low half and row `32 + n` in its high half.
pub(crate) struct Nibbles(Vec<[u8; 32]>);

impl Nibbles {
    pub fn new(rows: usize) -> Self {
        Self(vec![[0; 32]; rows.div_ceil(64)])
    }

    /// Each row is set once. A count past 15 is kept as 15.
    #[inline]
    pub fn set(&mut self, row: u32, count: u32) {
        self.0[row as usize / 64][row as usize % 32] |= (count.min(15) as u8) << (row / 32 % 2 * 4);
    }

    #[inline]
    pub fn get(&self, row: u32) -> u8 {
        self.0[row as usize / 64][row as usize % 32] >> (row / 32 % 2 * 4) & 15
    }

    /// Adds to each row's sum the points for its count, saturating. `sums` has a multiple of 64 rows.
    pub fn add_points(&self, level: Level, points: &[u16; 16], sums: &mut [u16]) {
        let sums = sums.as_chunks_mut::<64>().0;
        match level.0 {
            // SAFETY: a `Level` names only what the processor has, and AVX-512 includes AVX2.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 | Path::Avx2 => unsafe { x86::avx2(&self.0, points, sums) },
            Path::Portable => {
                for (block, sums) in self.0.iter().zip(sums) {
                    for (row, sum) in sums.iter_mut().enumerate() {
                        *sum = sum.saturating_add(points[usize::from(block[row % 32] >> (row / 32 * 4) & 15)]);
                    }
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// A shuffle looks 32 counts up in a table of 16 bytes, so the points' low and high bytes each have a table.
    #[target_feature(enable = "avx2")]
    pub fn avx2(blocks: &[[u8; 32]], points: &[u16; 16], sums: &mut [[u16; 64]]) {
        let [low_bytes, high_bytes]: [__m256i; 2] =
            [0, 1].map(|byte| cast([points.map(|value| value.to_le_bytes()[byte]); 2]));
        let half = _mm256_set1_epi8(15);
        for (block, sums) in blocks.iter().zip(sums) {
            // Unpacking works within 128-bit halves, which this permutation allows for.
            let block = _mm256_permute4x64_epi64::<0b11_01_10_00>(cast(*block));
            let mut added: [__m256i; 4] = cast(*sums);
            for (at, counts) in [(0, block), (2, _mm256_srli_epi16::<4>(block))] {
                let counts = _mm256_and_si256(counts, half);
                let (low, high) = (_mm256_shuffle_epi8(low_bytes, counts), _mm256_shuffle_epi8(high_bytes, counts));
                added[at] = _mm256_adds_epu16(added[at], _mm256_unpacklo_epi8(low, high));
                added[at + 1] = _mm256_adds_epu16(added[at + 1], _mm256_unpackhi_epi8(low, high));
            }
            *sums = cast(added);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_adds_what_a_plain_loop_adds() {
        let mut random = fastrand::Rng::with_seed(7);
        let (counts, start): (Vec<u32>, Vec<u16>) = (0..256).map(|_| (random.u32(..20), random.u16(..))).unzip();
        let (points, mut nibbles) = (std::array::from_fn(|_| random.u16(..9000)), Nibbles::new(256));
        (0..).zip(&counts).for_each(|(row, &count)| nibbles.set(row, count));
        assert!((0..).zip(&counts).all(|(row, &count)| u32::from(nibbles.get(row)) == count.min(15)));
        let expected: Vec<u16> =
            start.iter().zip(&counts).map(|(sum, &count)| sum.saturating_add(points[count.min(15) as usize])).collect();
        for level in Level::available() {
            let mut sums = start.clone();
            nibbles.add_points(level, &points, &mut sums);
            assert_eq!(sums, expected, "{level:?}");
        }
    }
}
