//! The integer kernels, each with an AVX-512, an AVX2 and a portable path that give the same result.
//!
//! The path is chosen at run time. `LAOZHEN_SIMD=avx2` or `portable` caps it.
#![allow(unsafe_code)]

mod dot;
mod matmul;
mod nibbles;
mod sieve;

use std::sync::LazyLock;

pub(crate) use dot::{dot, prefetch};
pub(crate) use matmul::{PANEL, TILE_ROWS, Tile, multiply_tile};
pub(crate) use nibbles::Nibbles;
use rten_simd::SimdOp;
pub(crate) use sieve::{Bar, STRETCH, sieve};

/// An instruction set that this processor has. The field is private so that no other can be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Level(Path);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Path {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Level {
    /// Fastest first.
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            let has_avx2 = rten_simd::isa::Avx2Isa::new().is_some() && is_x86_feature_detected!("popcnt");
            if has_avx2 && is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw") {
                levels.push(Self(Path::Avx512));
            }
            if has_avx2 {
                levels.push(Self(Path::Avx2));
            }
        }
        levels.push(Self(Path::Portable));
        levels
    }

    pub fn current() -> Self {
        static CURRENT: LazyLock<Level> = LazyLock::new(|| {
            let (levels, cap) = (Level::available(), std::env::var("LAOZHEN_SIMD").unwrap_or_default());
            levels.iter().copied().find(|level| level.name() == cap).unwrap_or(levels[0])
        });
        *CURRENT
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Path::Avx2 => "avx2",
            Path::Portable => "portable",
        }
    }

    /// Runs plain code that is compiled once for each level. `work` must be `#[inline(always)]`.
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512f,avx512bw,popcnt")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,popcnt")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        match self.0 {
            // SAFETY: a `Level` names only what the processor has.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => unsafe { avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Path::Avx2 => unsafe { avx2(work) },
            Path::Portable => work(),
        }
    }

    /// Runs floating-point code at this level.
    pub fn run<Op: SimdOp>(self, op: Op) -> Op::Output {
        #[cfg(target_arch = "x86_64")]
        {
            use rten_simd::isa::{Avx2Isa, GenericIsa};

            #[target_feature(enable = "avx2,fma,f16c")]
            fn with_avx2<Op: SimdOp>(isa: Avx2Isa, op: Op) -> Op::Output {
                op.eval(isa)
            }
            match (self.0, Avx2Isa::new()) {
                (Path::Avx512, _) => {}
                // SAFETY: an `Avx2Isa` exists only where the processor has these features.
                (Path::Avx2, Some(isa)) => return unsafe { with_avx2(isa, op) },
                _ => return op.eval(GenericIsa::new()),
            }
        }
        op.dispatch()
    }
}

/// The places of the set bits, lowest first.
#[inline]
pub(crate) fn bits(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(bit)
    })
}
