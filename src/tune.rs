use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
pub static P: [AtomicU32; 64] = [const { AtomicU32::new(u32::MAX) }; 64];
#[inline]
pub fn p(i: usize, d: f32) -> f32 {
    let v = P[i].load(Relaxed);
    if v == u32::MAX {
        P[i].store(d.to_bits(), Relaxed);
        d
    } else {
        f32::from_bits(v)
    }
}
