//! The container of segment and vector files: named sections, each with a checksum.
//!
//! After the sections come their table as JSON, the table's length and the table's checksum.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::draft::Draft;
use super::failpoint;
use crate::error::AtPath;
use crate::mapped::Mapped;
use crate::{Error, Result, parallel};

#[cfg(target_endian = "big")]
compile_error!("index files are little-endian and are read in place");

/// Sections start on cache lines, so that they can be read in place as any type.
const ALIGNMENT: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
struct Section {
    bytes: Range<usize>,
    /// Covers the padding after the section too.
    checksum: u64,
}

pub(super) struct PackWriter<'a> {
    out: BufWriter<&'a std::fs::File>,
    draft: &'a Draft,
    written: usize,
    table: BTreeMap<String, Section>,
}

impl<'a> PackWriter<'a> {
    pub fn new(draft: &'a Draft) -> Self {
        Self { out: BufWriter::with_capacity(1 << 18, &draft.file), draft, written: 0, table: BTreeMap::new() }
    }

    pub fn section<'p>(&mut self, name: &str, pieces: impl IntoIterator<Item = &'p [u8]>) -> Result<()> {
        failpoint::reach(&self.draft.path).at(&self.draft.path)?;
        let (start, mut hasher) = (self.written, Xxh3::new());
        let mut write = |bytes: &[u8]| {
            hasher.update(bytes);
            self.out.write_all(bytes).at(&self.draft.path).map(|()| bytes.len())
        };
        let end = pieces.into_iter().try_fold(start, |end, piece| write(piece).map(|count| end + count))?;
        self.written = end + write(&[0; ALIGNMENT][..end.next_multiple_of(ALIGNMENT) - end])?;
        self.table.insert(name.to_owned(), Section { bytes: start..end, checksum: hasher.digest() });
        Ok(())
    }

    pub fn values<T: bytemuck::Pod>(&mut self, name: &str, values: &[T]) -> Result<()> {
        self.section(name, [bytemuck::cast_slice(values)])
    }

    /// Returns once what is written so far is on disk.
    pub fn sync(&mut self) -> Result<()> {
        self.out.flush().at(&self.draft.path).and_then(|()| self.draft.write_durably(&[]))
    }

    pub fn finish(mut self) -> Result<()> {
        let table = serde_json::to_vec(&self.table).map_err(Error::internal)?;
        let footer = [&table[..], &(table.len() as u64).to_le_bytes(), &xxh3_64(&table).to_le_bytes()].concat();
        self.out.write_all(&footer).at(&self.draft.path)?;
        self.sync()
    }
}

#[derive(Debug)]
pub(super) struct Pack {
    pub path: PathBuf,
    pub map: Mapped,
    table: BTreeMap<String, Section>,
}

impl Pack {
    pub fn open(path: &Path) -> Result<Self> {
        let map = Mapped::open(path)?;
        let table = read_table(&map)
            .ok_or_else(|| Error::corrupt(path, "it is cut short, or its table of contents is wrong"))?;
        Ok(Self { path: path.to_owned(), map, table })
    }

    /// Checks the sections that `is_wanted` names. No section is read before this, so damage is never a crash.
    pub fn verify(&self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let wanted: Vec<_> = self.table.iter().filter(|(name, _)| is_wanted(name)).collect();
        let is_damaged = |(_, section): &&(&String, &Section)| {
            xxh3_64(&self.map[section.bytes.start..section.bytes.end.next_multiple_of(ALIGNMENT)]) != section.checksum
        };
        let damaged = if self.map.len() < 1 << 20 {
            wanted.iter().find(is_damaged)
        } else {
            parallel::run(|| wanted.par_iter().find_any(is_damaged))
        };
        damaged
            .map_or(Ok(()), |(name, _)| Err(Error::corrupt(&self.path, format!("the checksum of `{name}` is wrong"))))
    }

    pub fn verify_once(&self, is_verified: &AtomicBool, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        if !is_verified.load(Relaxed) {
            self.verify(is_wanted)?;
            is_verified.store(true, Relaxed);
        }
        Ok(())
    }

    /// Where a section lies. One that was never written is empty.
    pub fn range(&self, name: &str) -> Range<usize> {
        self.table.get(name).map_or(0..0, |section| section.bytes.clone())
    }

    #[inline]
    pub fn values<T: bytemuck::Pod>(&self, range: &Range<usize>) -> &[T] {
        bytemuck::try_cast_slice(&self.map[range.clone()]).unwrap_or_default()
    }

    /// Writes a verified, durable copy under a temporary name.
    pub fn copy_to(&self, folder: &Path) -> Result<Draft> {
        self.verify(|_| true)?;
        let copy = Draft::create(folder, "tmp")?;
        copy.write_durably(&self.map).map(|()| copy)
    }

    pub fn size(&self) -> usize {
        self.map.len()
    }
}

fn read_table(file: &[u8]) -> Option<BTreeMap<String, Section>> {
    let (rest, checksum) = file.split_last_chunk::<8>()?;
    let (rest, length) = rest.split_last_chunk::<8>()?;
    let (body, table) = rest.split_at(rest.len().checked_sub(usize::try_from(u64::from_le_bytes(*length)).ok()?)?);
    (xxh3_64(table) == u64::from_le_bytes(*checksum)).then_some(())?;
    let table: BTreeMap<String, Section> = serde_json::from_slice(table).ok()?;
    let lies_inside =
        |Section { bytes, .. }: &Section| bytes.start <= bytes.end && bytes.end <= body.len() / ALIGNMENT * ALIGNMENT;
    table.values().all(lies_inside).then_some(table)
}
