//! Reads tensors from a mapped safetensors file.

use std::borrow::Cow;
use std::path::Path;

use half::{bf16, f16};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use xxhash_rust::xxh3::Xxh3;

use crate::mapped::Mapped;
use crate::{Error, Result};

pub(super) struct Weights {
    file: Mapped,
    data_start: usize,
    header: Metadata,
}

/// The bytes at the start of a safetensors file that give its header's length.
const LENGTH_PREFIX: usize = 8;
/// What checkpoints put before the names of the encoder's tensors.
const NAME_PREFIXES: [&str; 3] = ["", "bert.", "roberta."];
/// About how many evenly spaced samples of a tensor are hashed.
const HASH_SAMPLES: usize = 64;
/// The size of each sample.
const SAMPLE_BYTES: usize = 4096;

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Mapped::open(path)?;
        let (header_length, header) =
            SafeTensors::read_metadata(&file).map_err(|cause| super::super::unreadable(path, cause))?;
        Ok(Self { file, data_start: LENGTH_PREFIX + header_length, header })
    }

    /// The tensor `name`, which must have `columns` values in each row.
    pub fn tensor(&self, name: &str, columns: usize) -> Result<Tensor<'_>> {
        let info = NAME_PREFIXES.iter().find_map(|prefix| self.header.info(&format!("{prefix}{name}")));
        let is_float = |info: &TensorInfo| matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16);
        let info = info.filter(|info| is_float(info) && info.shape.last() == Some(&columns));
        let info =
            info.ok_or_else(|| Error::Model(format!("the model has no float tensor {name} of {columns} columns")))?;
        Ok(Tensor { bytes: self.bytes(info), dtype: info.dtype, columns })
    }

    /// Hashes samples of every tensor: training changes them all, and start-up need not read the whole file.
    pub fn hash(&self, hasher: &mut Xxh3) {
        for name in self.header.offset_keys() {
            let bytes = self.header.info(&name).map(|info| self.bytes(info)).unwrap_or_default();
            hasher.update(name.as_bytes());
            bytes
                .chunks((bytes.len() / HASH_SAMPLES).max(SAMPLE_BYTES))
                .for_each(|part| hasher.update(&part[..part.len().min(SAMPLE_BYTES)]));
        }
    }

    fn bytes(&self, info: &TensorInfo) -> &[u8] {
        &self.file[self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tensor<'a> {
    bytes: &'a [u8],
    dtype: Dtype,
    columns: usize,
}

impl<'a> Tensor<'a> {
    pub fn row(self, index: usize) -> Option<Self> {
        let size = self.columns * self.dtype.bitsize() / 8;
        Some(Self { bytes: self.bytes.get(index * size..(index + 1) * size)?, ..self })
    }

    pub fn values(self) -> Cow<'a, [f32]> {
        let halves = || self.bytes.as_chunks::<2>().0.iter().copied();
        match (self.dtype, bytemuck::try_cast_slice(self.bytes)) {
            (Dtype::F32, Ok(aligned)) => Cow::Borrowed(aligned),
            (Dtype::F32, _) => bytemuck::pod_collect_to_vec(self.bytes).into(),
            (Dtype::F16, _) => halves().map(|half| f16::from_le_bytes(half).to_f32()).collect(),
            _ => halves().map(|half| bf16::from_le_bytes(half).to_f32()).collect(),
        }
    }
}
