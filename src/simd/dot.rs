//! The dot product of two int8 vectors.

use super::{Level, Path};

/// Both vectors are padded with zeros to the same multiple of 64.
#[inline]
pub(crate) fn dot(level: Level, a: &[i8], b: &[i8]) -> i32 {
    match level.0 {
        // SAFETY: a `Level` names only what the processor has.
        #[cfg(target_arch = "x86_64")]
        Path::Avx512 => unsafe { x86::avx512(a, b) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Path::Avx2 => unsafe { x86::avx2(a, b) },
        Path::Portable => a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum(),
    }
}

/// Starts to load memory that will soon be read.
#[inline]
pub(crate) fn prefetch<T>(data: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in data.chunks((64 / size_of::<T>()).max(1)) {
        // SAFETY: a prefetch reads nothing, and every x86-64 processor has it.
        unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.as_ptr().cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = data;
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// The instruction multiplies unsigned by signed bytes, so `a` is raised by 128 and the excess taken off.
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub fn avx512(a: &[i8], b: &[i8]) -> i32 {
        let bias = _mm512_set1_epi8(i8::MIN);
        let (mut raised, mut excess) = (_mm512_setzero_si512(), _mm512_setzero_si512());
        for (a, b) in a.as_chunks::<64>().0.iter().zip(b.as_chunks::<64>().0) {
            let (a, b): (__m512i, __m512i) = (cast(*a), cast(*b));
            raised = _mm512_dpbusd_epi32(raised, _mm512_xor_si512(a, bias), b);
            excess = _mm512_dpbusd_epi32(excess, bias, b);
        }
        _mm512_reduce_add_epi32(_mm512_sub_epi32(raised, excess))
    }

    /// Moves the sign of `a` to `b`. Values stay within ±127, so pairs of products cannot saturate.
    #[target_feature(enable = "avx2")]
    pub fn avx2(a: &[i8], b: &[i8]) -> i32 {
        let mut sums = _mm256_setzero_si256();
        for (a, b) in a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0) {
            let (a, b): (__m256i, __m256i) = (cast(*a), cast(*b));
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a));
            sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
        }
        cast::<_, [i32; 8]>(sums).iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_agrees_with_the_portable_one() {
        let mut random = fastrand::Rng::with_seed(2);
        for length in [0, 64, 384, 1024] {
            let [a, b] = [(); 2].map(|()| (0..length).map(|_| random.i8(-127..=127)).collect::<Vec<_>>());
            for level in Level::available() {
                assert_eq!(dot(level, &a, &b), dot(Level(Path::Portable), &a, &b), "{level:?}");
            }
        }
    }
}
