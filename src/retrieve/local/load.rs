//! What hits show, within the limit on a response's size.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::require;
use crate::header::Place;
use crate::index::{Column, Reader, RowId, Snapshot, decode_spans};
use crate::retrieve::Stored;
use crate::{Result, limits};

/// Parsed metadata takes many times the memory of its JSON.
const HEADER_WEIGHT: usize = 8;

pub(super) fn load<'a>(reader: &Reader<'a>, rows: &[RowId], expand: usize) -> Result<Vec<Stored<'a>>> {
    let (snapshot, mut bytes) = (reader.snapshot, 0);
    rows.iter().for_each(|&row| reader.prefetch_hit(row));
    let load_one = |&row: &RowId| {
        let (info, place, text) = (snapshot.info(row), snapshot.place(row)?, snapshot.text(row));
        let section = if expand == 0 { row..row + 1 } else { section(snapshot, row, &place, expand)? };
        bytes += HEADER_WEIGHT * snapshot.column(Column::Header, row - info.ordinal).len();
        bytes += section.clone().map(|row| snapshot.column(Column::Text, row).len()).sum::<usize>();
        require!(
            bytes <= limits::RESPONSE_BYTES,
            "the response would pass the limit of {} MB; ask for a smaller `k` or `expand`",
            limits::RESPONSE_BYTES >> 20
        );
        let joined = || section.clone().map(|row| snapshot.text(row)).collect::<Vec<_>>().join("\n");
        Ok(Stored {
            header: snapshot.header(row)?,
            spans: decode_spans(
                snapshot.column(Column::Spans, row),
                snapshot.cells(row).len() - info.heading_cells as usize,
            ),
            expanded: if section.len() == 1 { Cow::Borrowed(text) } else { Cow::Owned(joined()) },
            offset: (section.start..row).map(|row| snapshot.text(row).chars().count() + 1).sum(),
            place,
            text,
        })
    };
    rows.iter().map(load_one).collect()
}

/// The passages around `row`, under the same headings, that fit in `budget` characters with it.
fn section(snapshot: &Snapshot, row: RowId, place: &Place, budget: usize) -> Result<Range<RowId>> {
    let (document, size) = (snapshot.document_rows(row), |row: RowId| snapshot.text(row).chars().count());
    let (mut rows, mut used) = (row..row + 1, size(row));
    loop {
        let before = rows.clone();
        for next in
            [Some(rows.end), rows.start.checked_sub(1)].into_iter().flatten().filter(|next| document.contains(next))
        {
            if used + 1 + size(next) <= budget && snapshot.place(next)?.headings.starts_with(&place.headings) {
                used += 1 + size(next);
                rows = rows.start.min(next)..rows.end.max(next + 1);
            }
        }
        if rows == before {
            return Ok(rows);
        }
    }
}
