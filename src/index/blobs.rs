//! Columns of byte strings, as two sections of a file.

use std::ops::Range;

use super::pack::{Pack, PackWriter};
use crate::{Error, Result};

/// A column of byte strings. One with no bytes has no offsets either.
pub(super) struct Blobs {
    offsets: Range<usize>,
    bytes: Range<usize>,
}

impl Blobs {
    pub fn open(pack: &Pack, name: &str) -> Self {
        Self { offsets: pack.range(&format!("{name}.offsets")), bytes: pack.range(name) }
    }

    pub fn write<'a>(pack: &mut PackWriter, name: &str, blobs: impl Iterator<Item = &'a [u8]> + Clone) -> Result<()> {
        let mut offsets = vec![0u32];
        for blob in blobs.clone() {
            let end = u32::try_from(offsets[offsets.len() - 1] as usize + blob.len());
            offsets.push(end.map_err(|_| Error::invalid("one document comes to more than 4 GB of index; split it"))?);
        }
        if offsets.last() != Some(&0) {
            pack.values(&format!("{name}.offsets"), &offsets)?;
            pack.section(name, blobs)?;
        }
        Ok(())
    }

    #[inline]
    pub fn get<'a, T: bytemuck::Pod>(&self, pack: &'a Pack, row: u32) -> &'a [T] {
        match pack.values::<u32>(&self.offsets).get(row as usize..row as usize + 2) {
            Some(&[start, end]) => pack.values(&(self.bytes.start + start as usize..self.bytes.start + end as usize)),
            _ => &[],
        }
    }
}
