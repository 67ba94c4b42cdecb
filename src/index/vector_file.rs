//! A segment's vectors and their graph. Filling in vectors replaces this file and leaves the segment alone.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use super::RowSet;
use super::blobs::Blobs;
use super::draft::Draft;
use super::pack::{Pack, PackWriter};
use crate::vectors::{EmbeddingRef, Graph, Matrix, Windows, build_graph};
use crate::{Observer, Result};

/// Below this an exact scan is about as quick as a graph.
pub(super) const LEAST_GRAPH_ROWS: usize = 8192;

pub(super) struct VectorFile {
    pack: Pack,
    bytes: Range<usize>,
    scales: Range<usize>,
    windows: Blobs,
    graph: [Range<usize>; 3],
    /// The rows that have a vector.
    pub filled: RowSet,
    /// Those and the rows that the embedding server refused: all that wait for nothing.
    pub settled: RowSet,
    is_verified: AtomicBool,
}

const GRAPH_SECTIONS: [&str; 3] = ["entries", "offsets", "links"];

impl VectorFile {
    /// Writes one optional vector for each row, and a graph if `linker` is given. `None` if there is no vector.
    pub fn write(
        folder: &Path,
        vectors: &[Option<EmbeddingRef>],
        linker: Option<&dyn Observer>,
    ) -> Result<Option<Draft>> {
        let Some(first) = vectors.iter().flatten().next() else { return Ok(None) };
        let blank = vec![0; first.bytes.len()];
        let mut bytes = Vec::with_capacity(vectors.len() * blank.len());
        vectors.iter().for_each(|vector| bytes.extend_from_slice(vector.map_or(&blank, |vector| vector.bytes)));
        let scales: Vec<f32> = vectors.iter().map(|vector| vector.map_or(0.0, |vector| vector.scale)).collect();
        let graph =
            linker.map(|observer| build_graph(Matrix::new(&bytes, &scales), observer)).transpose()?.unwrap_or_default();

        let draft = Draft::create(folder, "vec")?;
        let mut pack = PackWriter::new(&draft);
        pack.values("bytes", &bytes)?;
        pack.values("scales", &scales)?;
        let windows =
            vectors.iter().map(|vector| bytemuck::cast_slice(vector.map_or(&[][..], |vector| vector.windows.0)));
        Blobs::write(&mut pack, "windows", windows)?;
        let Graph { entries, offsets, links } = graph.view();
        GRAPH_SECTIONS
            .iter()
            .zip([entries, offsets, links])
            .try_for_each(|(name, values)| pack.values(name, values))?;
        pack.finish()?;
        Ok(Some(draft))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let pack = Pack::open(path)?;
        pack.verify(|name| name == "scales")?;
        let scales: &[f32] = pack.values(&pack.range("scales"));
        let rows_where = |holds: fn(f32) -> bool| {
            RowSet::of(scales.len(), (0..).zip(scales).filter(|&(_, &scale)| holds(scale)).map(|(row, _)| row))
        };
        let (filled, settled) = (rows_where(|scale| scale != 0.0), rows_where(|scale| scale.to_bits() != 0));
        let graph = GRAPH_SECTIONS.map(|name| pack.range(name));
        Ok(Self {
            bytes: pack.range("bytes"),
            scales: pack.range("scales"),
            windows: Blobs::open(&pack, "windows"),
            graph,
            filled,
            settled,
            is_verified: AtomicBool::new(false),
            pack,
        })
    }

    /// Must pass before the matrix or the graph is read. A lexical search never pays for it.
    pub fn verify(&self) -> Result<()> {
        self.pack.verify_once(&self.is_verified, |name| name != "scales")
    }

    #[inline]
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.pack.values(&self.bytes), self.pack.values(&self.scales))
    }

    /// A row's vectors, or the mark of a refusal.
    pub fn get(&self, row: u32) -> Option<EmbeddingRef<'_>> {
        let (bytes, scale) = self.matrix().get(row)?;
        Some(EmbeddingRef { bytes, scale, windows: Windows(self.windows.get(&self.pack, row)) })
    }

    pub fn graph(&self) -> Option<Graph<'_>> {
        let [entries, offsets, links] = self.graph.each_ref().map(|range| self.pack.values(range));
        (!entries.is_empty()).then_some(Graph { entries, offsets, links })
    }

    pub fn pack(&self) -> &Pack {
        &self.pack
    }

    pub fn size(&self) -> usize {
        self.pack.size()
    }
}
