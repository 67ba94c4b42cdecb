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

pub(super) fn load<'a>(reader: &Reader<'a>, rows: &[(RowId, Range<RowId>)]) -> Result<Vec<Stored<'a>>> {
    let (snapshot, mut bytes) = (reader.snapshot, 0);
    rows.iter().for_each(|&(row, _)| reader.prefetch_hit(row));
    let load_one = |&(row, ref section): &(RowId, Range<RowId>)| {
        let (info, place, text) = (snapshot.info(row), snapshot.place(row)?, snapshot.text(row));
        bytes += HEADER_WEIGHT * snapshot.column(Column::Header, row - info.ordinal).len();
        bytes += section.clone().map(|row| snapshot.column(Column::Text, row).len()).sum::<usize>();
        require!(
            bytes <= limits::RESPONSE_BYTES,
            "the response would pass the limit of {} MB; ask for a smaller `k` or `expand`",
            limits::RESPONSE_BYTES >> 20
        );
        let new_part = |row: RowId| match row > section.start {
            true => without_repeated_lead(snapshot.text(row), snapshot.text(row - 1)),
            false => snapshot.text(row),
        };
        let joined = || section.clone().map(new_part).collect::<Vec<_>>().join("\n");
        Ok(Stored {
            header: snapshot.header(row)?,
            spans: decode_spans(
                snapshot.column(Column::Spans, row),
                snapshot.cells(row).len() - info.heading_cells as usize,
            ),
            expanded: if section.len() == 1 { Cow::Borrowed(text) } else { Cow::Owned(joined()) },
            offset: (section.start..row).map(|row| new_part(row).chars().count() + 1).sum(),
            repeated: text[..text.len() - new_part(row).len()].chars().count(),
            place,
            text,
        })
    };
    rows.iter().map(load_one).collect()
}

/// Each piece of a long table or list opens with the same lines.
fn without_repeated_lead<'a>(text: &'a str, previous: &str) -> &'a str {
    let lines = text.split_inclusive('\n').zip(previous.split_inclusive('\n'));
    &text[lines.take_while(|(line, other)| line == other && line.ends_with('\n')).map(|(line, _)| line.len()).sum()..]
}

/// The passages around `row`, under the same headings, that fit in `budget` characters with it.
pub(super) fn section(snapshot: &Snapshot, row: RowId, budget: usize) -> Result<Range<RowId>> {
    let (document, size) = (snapshot.document_rows(row), |row: RowId| snapshot.text(row).chars().count());
    if document.len() == 1 {
        return Ok(document);
    }
    let place = snapshot.place(row)?;
    let (mut rows, mut used) = (row..row + 1, size(row));
    loop {
        let before = rows.clone();
        for next in
            [Some(rows.end), rows.start.checked_sub(1)].into_iter().flatten().filter(|next| document.contains(next))
        {
            // A hit cites one page.
            let belongs = |other: Place| other.headings.starts_with(&place.headings) && other.page == place.page;
            if used + 1 + size(next) <= budget && belongs(snapshot.place(next)?) {
                used += 1 + size(next);
                rows = rows.start.min(next)..rows.end.max(next + 1);
            }
        }
        if rows == before {
            return Ok(rows);
        }
    }
}
