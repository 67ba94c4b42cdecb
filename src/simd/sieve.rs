//! Finds the few sums that reach a bar, which rises with each row's length.

use super::{Level, Path, bits};

/// The most rows that are sieved at once. A caller raises the bar between stretches.
pub(crate) const STRETCH: usize = 1024;

/// A line in fixed point: `least + slope * min(length, cap) / 256`.
#[derive(Clone, Copy)]
pub(crate) struct Bar {
    least: u16,
    slope: u16,
    cap: u8,
}

impl Bar {
    /// A bar just under `least + slope * min(length, cap)`, that no sum of 0 reaches.
    pub fn under(least: f32, slope: f32, cap: u8) -> Self {
        Self { least: ((least - 1.0) as u16).max(1), slope: (slope * 256.0) as u16, cap }
    }

    fn at(self, length: u8) -> u16 {
        self.least.saturating_add(((u32::from(self.slope) * u32::from(length.min(self.cap))) >> 8) as u16)
    }
}

/// Visits each row that has its bit set in `wanted` and whose sum reaches the bar. `lengths` has a multiple of 64 rows.
#[inline]
pub(crate) fn sieve(
    level: Level,
    sums: &[u16],
    lengths: &[u8],
    wanted: &[u64],
    bar: Bar,
    mut visit: impl FnMut(usize),
) {
    let mut reaching = [0; STRETCH / 64];
    let blocks = reaching.iter_mut().zip(sums.as_chunks::<64>().0.iter().zip(lengths.as_chunks::<64>().0));
    match level.0 {
        // SAFETY: a `Level` names only what the processor has.
        #[cfg(target_arch = "x86_64")]
        Path::Avx512 => unsafe { x86::avx512(blocks, bar) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Path::Avx2 => unsafe { x86::avx2(blocks, bar) },
        Path::Portable => {
            for (rows, (sums, lengths)) in blocks {
                let reaches: [u8; 64] = std::array::from_fn(|at| u8::from(sums[at] >= bar.at(lengths[at])));
                // The product gathers the low bits of eight bytes into the top one.
                let gather = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
                *rows = reaches.as_chunks::<8>().0.iter().rfold(0, |bits, bytes| bits << 8 | gather(bytes));
            }
        }
    }
    for (index, (reaching, wanted)) in reaching.iter().zip(wanted).enumerate() {
        bits(reaching & wanted).for_each(|bit| visit(index * 64 + bit as usize));
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Bar;

    type Block<'a> = (&'a mut u64, (&'a [u16; 64], &'a [u8; 64]));

    #[target_feature(enable = "avx512f,avx512bw")]
    pub fn avx512<'a>(blocks: impl Iterator<Item = Block<'a>>, bar: Bar) {
        let (least, slope) = (_mm512_set1_epi16(bar.least as i16), _mm512_set1_epi16(bar.slope as i16));
        for (rows, (sums, lengths)) in blocks {
            let (sums, lengths): ([__m512i; 2], [__m256i; 2]) = (cast(*sums), cast(*lengths));
            let reaching = |half: usize| {
                let rise = _mm512_mulhi_epu16(
                    _mm512_slli_epi16::<8>(_mm512_cvtepu8_epi16(_mm256_min_epu8(
                        lengths[half],
                        _mm256_set1_epi8(bar.cap as i8),
                    ))),
                    slope,
                );
                u64::from(_mm512_cmpge_epu16_mask(sums[half], _mm512_adds_epu16(least, rise)))
            };
            *rows = reaching(0) | reaching(1) << 32;
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2<'a>(blocks: impl Iterator<Item = Block<'a>>, bar: Bar) {
        let (least, slope) = (_mm256_set1_epi16(bar.least as i16), _mm256_set1_epi16(bar.slope as i16));
        for (rows, (sums, lengths)) in blocks {
            let (sums, lengths): ([__m256i; 4], [__m128i; 4]) = (cast(*sums), cast(*lengths));
            let lanes = |part: usize| {
                let rise = _mm256_mulhi_epu16(
                    _mm256_slli_epi16::<8>(_mm256_cvtepu8_epi16(_mm_min_epu8(
                        lengths[part],
                        _mm_set1_epi8(bar.cap as i8),
                    ))),
                    slope,
                );
                _mm256_cmpeq_epi16(_mm256_max_epu16(sums[part], _mm256_adds_epu16(least, rise)), sums[part])
            };
            let reaching = |half: usize| {
                // Packing interleaves the 128-bit halves, which the permutation undoes.
                let packed = _mm256_packs_epi16(lanes(2 * half), lanes(2 * half + 1));
                u64::from(_mm256_movemask_epi8(_mm256_permute4x64_epi64::<0b11_01_10_00>(packed)) as u32)
            };
            *rows = reaching(0) | reaching(1) << 32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_keeps_the_rows_that_a_plain_loop_keeps() {
        let mut random = fastrand::Rng::with_seed(5);
        let (sums, lengths): (Vec<u16>, Vec<u8>) = (0..640).map(|_| (random.u16(..), random.u8(..))).unzip();
        let wanted: Vec<u64> = (0..10).map(|_| random.u64(..)).collect();
        for (least, slope) in [(0.0, 0.0), (9000.5, 77.7), (60_000.0, 900.0)] {
            let bar = Bar::under(least, slope, 200);
            assert!((0..=255).all(|length| f32::from(bar.at(length)) <= (least + slope * f32::from(length)).max(1.0)));
            for level in Level::available() {
                let mut rows = Vec::new();
                sieve(level, &sums, &lengths, &wanted, bar, |at| rows.push(at));
                let is_kept = |&at: &usize| wanted[at / 64] >> (at % 64) & 1 == 1 && sums[at] >= bar.at(lengths[at]);
                assert_eq!(rows, (0..640).filter(is_kept).collect::<Vec<_>>(), "{level:?}");
            }
        }
    }
}
