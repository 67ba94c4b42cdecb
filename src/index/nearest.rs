//! The vector leg: in each segment, a graph search or an exact scan, whichever is cheaper.

use std::borrow::Cow;

use super::{Reader, RowId, RowSet, TopRows};
use crate::Result;
use crate::tuning::scale::SAMPLED_PASSAGES;
use crate::vectors::Quantized;

/// About how many vectors a graph search compares for each candidate that it keeps, when no row is filtered out.
const COMPARISONS_PER_CANDIDATE: usize = 16;

impl Reader<'_> {
    /// The `count` allowed rows nearest to the query, nearest first, with their cosines.
    ///
    /// `beam` is the least number of candidates that a graph search keeps, which sets its recall. `None` is exact.
    pub fn nearest(&self, query: &Quantized, count: usize, beam: Option<usize>) -> Result<Vec<(f32, RowId)>> {
        let (mut found, is_exact, least_beam) = (TopRows::new(count), beam.is_none(), beam.unwrap_or(0));
        for (part, file) in self.snapshot.parts.iter().filter_map(|part| Some((part, part.vectors.as_ref()?))) {
            file.verify()?;
            let (matrix, allowed) = (file.matrix(), self.allowed().slice(part.rows()));
            let allowed_count = allowed.count();
            // The nearest rows that pass a filter lie farther out, where a search needs more candidates.
            let sparseness = part.segment.rows() as f32 / allowed_count.max(1) as f32;
            let beam = count.max((least_beam as f32 * sparseness.min(3.0)) as usize);
            let expected_comparisons = ((COMPARISONS_PER_CANDIDATE * beam) as f32 * sparseness) as usize;
            let graph = file.graph().filter(|_| !is_exact && expected_comparisons < allowed_count / 2);
            let searched = graph
                .and_then(|graph| graph.search(matrix, query, beam, allowed_count / 2, |row| allowed.contains(row)));
            let offer = |(cosine, row): (f32, u32)| found.offer(cosine, part.base + row);
            match searched {
                Some(near) => near.into_iter().for_each(offer),
                None => matrix.scan(query, &allowed.iter().collect::<Vec<_>>()).for_each(offer),
            }
        }
        Ok(self.best(found.rows, count))
    }

    /// `None` if the row has no vector yet. [`Self::sample_cosines`] must have run, which verifies the files.
    pub fn cosine(&self, query: &Quantized, row: RowId) -> Option<f32> {
        let (part, row) = self.snapshot.locate(row);
        let matrix = part.vectors.as_ref()?.matrix();
        matrix.has(row).then(|| matrix.cosine(query, row))
    }

    /// The cosine of a row's nearest window, if it has several.
    pub fn window_cosine(&self, query: &Quantized, row: RowId) -> Option<f32> {
        let (part, row) = self.snapshot.locate(row);
        part.vectors.as_ref()?.get(row)?.windows.best_cosine(query)
    }

    pub fn prefetch_vector(&self, row: RowId) {
        let (part, row) = self.snapshot.locate(row);
        part.vectors.iter().for_each(|file| file.matrix().prefetch(row));
    }

    /// Those of `rows` that have a vector, and the others if there are any.
    pub fn split_by_vectors<'r>(&self, rows: &'r RowSet) -> (Cow<'r, RowSet>, Option<RowSet>) {
        let without = [&self.snapshot.unfilled, &self.snapshot.refused];
        if !without.iter().any(|without| without.intersects(rows)) {
            return (Cow::Borrowed(rows), None);
        }
        let (mut with_vectors, mut others) = (rows.clone(), rows.clone());
        without.iter().for_each(|without| with_vectors.subtract(without));
        others.subtract(&with_vectors);
        (Cow::Owned(with_vectors), Some(others))
    }

    /// The query's cosines to an even sample of the visible passages.
    pub fn sample_cosines(&self, query: &Quantized) -> Result<Vec<f32>> {
        self.snapshot.parts.iter().flat_map(|part| &part.vectors).try_for_each(|file| file.verify())?;
        let sample = self.visible.sample(self.visible_count.div_ceil(SAMPLED_PASSAGES).max(1));
        sample.iter().for_each(|&row| self.prefetch_vector(row));
        Ok(sample.into_iter().filter_map(|row| self.cosine(query, row)).collect())
    }
}
