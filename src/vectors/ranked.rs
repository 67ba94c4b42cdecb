//! A scored row for heaps.

/// A score and a row in one integer that sorts by score.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranked(i64);

impl Ranked {
    pub fn new(score: f32, row: u32) -> Self {
        Self(i64::from(Self::sortable(score.to_bits() as i32)) << 32 | i64::from(row))
    }

    /// Makes a float's bits sort as the float does, and back.
    fn sortable(bits: i32) -> i32 {
        bits ^ (bits >> 31 & i32::MAX)
    }

    pub fn score(self) -> f32 {
        f32::from_bits(Self::sortable((self.0 >> 32) as i32) as u32)
    }

    pub fn row(self) -> u32 {
        self.0 as u32
    }
}
