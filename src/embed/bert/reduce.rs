//! Reductions of a row whose length is a multiple of [`LANES`].
//!
//! rten-vecmath has them too, but its loops may not be inlined, and then lose the caller's SIMD instruction set.

/// Independent accumulators, which let the compiler vectorise the loop.
const LANES: usize = 32;

#[inline(always)]
pub(super) fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, term, |a, b| a + b)
}

/// The least and the greatest.
#[inline(always)]
pub(super) fn min_max(values: &[f32]) -> (f32, f32) {
    // Unlike `f32::min`, a plain comparison is one instruction.
    let least = reduce(values, f32::MAX, |value| value, |a, b| if a < b { a } else { b });
    (least, reduce(values, f32::MIN, |value| value, |a, b| if a > b { a } else { b }))
}

#[inline(always)]
fn reduce(values: &[f32], start: f32, term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [start; LANES];
    for chunk in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(chunk[lane]));
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_agree_with_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(8);
        let values: Vec<f32> = (0..12 * LANES).map(|_| random.i16(-999..999).into()).collect();
        let plain = |join: fn(f32, f32) -> f32| values.iter().copied().reduce(join).unwrap();
        assert_eq!(sum(&values, |value| value), plain(|a, b| a + b));
        assert_eq!(min_max(&values), (plain(f32::min), plain(f32::max)));
    }
}
