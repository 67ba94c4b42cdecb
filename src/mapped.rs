//! Read-only memory maps.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use crate::Result;
use crate::error::AtPath;

/// A mapped file. Clones share the map.
#[derive(Clone, Debug)]
pub(crate) struct Mapped(Arc<Mmap>);

impl Mapped {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        // SAFETY: segment and model files are complete before anything names them, and are never written again.
        Ok(Self(Arc::new(unsafe { Mmap::map(&file) }.at(path)?)))
    }
}

impl Deref for Mapped {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

// SAFETY: the bytes belong to the map, so they stay where they are when a handle moves.
unsafe impl stable_deref_trait::StableDeref for Mapped {}
