//! A segment's inverted index: tantivy's term dictionary and block postings, kept inside the segment's file.

mod invert;
mod shell;

use std::io;
use std::ops::Bound;
use std::sync::Arc;

use tantivy::postings::{InvertedIndexSerializer, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::termdict::TermMerger;
use tantivy::{InvertedIndexReader, SegmentReader};

pub(super) use self::shell::SECTIONS;
use super::pack::Pack;
use super::{Row, RowSet};
use crate::{Error, Result};

/// The two vocabularies of a segment.
#[derive(Clone, Copy)]
pub(super) enum Vocabulary {
    /// The terms of the analysed text, with their frequencies.
    Terms,
    /// The exact-match keys.
    Keys,
}

/// How much of a list to decode.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Rows,
    Frequencies,
}

/// The bytes of [`SECTIONS`]. The terms are those of the given rows of `sources` if there are any, else of `rows`.
pub(super) fn build(rows: &[Row], sources: &[(&Postings, RowSet)]) -> Result<Vec<impl AsRef<[u8]> + use<>>> {
    let (terms, keys) = rayon::join(|| sources.is_empty().then(|| invert::terms(rows)), || invert::keys(rows));
    let files = shell::write(|serializer: &mut InvertedIndexSerializer| {
        for (vocabulary, inverted) in [(Vocabulary::Terms, terms), (Vocabulary::Keys, Some(keys))] {
            let mut field = serializer.new_field(shell::field(vocabulary), 0, None)?;
            let mut write = |term: &[u8], postings: &[Posting]| {
                field.new_term(term, 0, matches!(vocabulary, Vocabulary::Terms))?;
                postings.iter().for_each(|posting| field.write_doc(posting.row, posting.frequency, &[]));
                field.close_term()
            };
            match inverted {
                Some(inverted) => inverted.try_for_each(&mut write)?,
                None => merge_terms(sources, &mut write)?,
            }
            field.close()?;
        }
        Ok(())
    });
    files.map_err(Error::internal)
}

/// A row that has a term, and how often.
struct Posting {
    row: u32,
    frequency: u32,
}

/// Visits, in order, every term that one of the kept rows has. The kept rows are numbered anew.
fn merge_terms(
    sources: &[(&Postings, RowSet)],
    mut visit: impl FnMut(&[u8], &[Posting]) -> io::Result<()>,
) -> io::Result<()> {
    let mut next_row = 0..;
    let renumber = |(_, kept): &(_, RowSet)| -> Vec<Option<u32>> {
        (0..kept.capacity() as u32).map(|row| kept.contains(row).then(|| next_row.next())?).collect()
    };
    let new_rows: Vec<_> = sources.iter().map(renumber).collect();
    let streams = sources.iter().map(|(source, _)| source.readers[Vocabulary::Terms as usize].terms().stream());
    let (mut merger, mut postings) = (TermMerger::new(streams.collect::<io::Result<_>>()?), Vec::new());
    while merger.advance() {
        postings.clear();
        for (source, list) in merger.current_segment_ords_and_term_infos() {
            sources[source].0.blocks(&List(list), None, Detail::Frequencies, |rows, frequencies| {
                let moved = |(&row, &frequency): (&u32, &u32)| {
                    Some(Posting { row: new_rows[source][row as usize]?, frequency })
                };
                postings.extend(rows.iter().zip(frequencies).filter_map(moved));
                true
            });
        }
        if !postings.is_empty() {
            visit(merger.key(), &postings)?;
        }
    }
    Ok(())
}

pub(super) struct Postings {
    readers: [Arc<InvertedIndexReader>; 2],
}

/// Where one term's rows are.
#[derive(Clone, PartialEq)]
pub(super) struct List(TermInfo);

impl List {
    /// Tells it from every other list of its segment.
    pub fn address(&self) -> usize {
        self.0.postings_range.start
    }

    pub fn len(&self) -> usize {
        self.0.doc_freq as usize
    }
}

// The pack is in memory and its checksums are verified, so tantivy's read errors below cannot occur.
impl Postings {
    pub fn open(pack: &Arc<Pack>) -> Result<Self> {
        let open = || {
            let segment = SegmentReader::open(&shell::read(pack)?)?;
            let [terms, keys] = [Vocabulary::Terms, Vocabulary::Keys]
                .map(|vocabulary| segment.inverted_index(shell::field(vocabulary)));
            tantivy::Result::Ok(Self { readers: [terms?, keys?] })
        };
        open().map_err(|cause| Error::corrupt(&pack.path, cause))
    }

    pub fn find(&self, vocabulary: Vocabulary, term: &[u8]) -> Option<List> {
        self.readers[vocabulary as usize].terms().get(term).ok().flatten().map(List)
    }

    /// Visits, in order, the terms from `from` for as long as they start with `prefix` and `visit` returns true.
    pub fn scan(
        &self,
        vocabulary: Vocabulary,
        prefix: &[u8],
        from: Bound<&[u8]>,
        mut visit: impl FnMut(&[u8], List) -> bool,
    ) {
        let range = self.readers[vocabulary as usize].terms().range();
        let range = match from {
            Bound::Included(first) => range.ge(first),
            Bound::Excluded(before) => range.gt(before),
            Bound::Unbounded => range.ge(prefix),
        };
        let Ok(mut stream) = range.into_stream() else { return };
        while stream.advance() && stream.key().starts_with(prefix) && visit(stream.key(), List(stream.value().clone()))
        {
        }
    }

    /// Visits a list's rows, and their frequencies if `detail` asks for them, a block at a time.
    ///
    /// `wanted` is a set of rows in which this segment starts at the given base. Blocks with none of them are skipped.
    /// It stops, and returns false, when `visit` does.
    #[inline]
    pub fn blocks(
        &self,
        list: &List,
        wanted: Option<(&RowSet, u32)>,
        detail: Detail,
        mut visit: impl FnMut(&[u32], &[u32]) -> bool,
    ) -> bool {
        let reader = &self.readers[Vocabulary::Terms as usize];
        let option = match detail {
            Detail::Rows => IndexRecordOption::Basic,
            Detail::Frequencies => IndexRecordOption::WithFreqs,
        };
        let Ok(mut blocks) = reader.read_block_postings_from_terminfo(&list.0, option) else {
            return true;
        };
        let mut next = 0;
        loop {
            if let Some((wanted, base)) = wanted {
                let Some(target) = wanted.next_from(base + next) else { return true };
                blocks.seek(target - base);
            }
            let Some(&last) = blocks.docs().last() else { return true };
            if !visit(blocks.docs(), blocks.freqs()) {
                return false;
            }
            next = last + 1;
            blocks.advance();
        }
    }

    pub fn rows(&self, vocabulary: Vocabulary, list: &List, mut visit: impl FnMut(u32)) {
        let reader = &self.readers[vocabulary as usize];
        let Ok(mut blocks) = reader.read_block_postings_from_terminfo(&list.0, IndexRecordOption::Basic) else {
            return;
        };
        while !blocks.docs().is_empty() {
            blocks.docs().iter().copied().for_each(&mut visit);
            blocks.advance();
        }
    }
}
