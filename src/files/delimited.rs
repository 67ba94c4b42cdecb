//! CSV and TSV.

use super::grid::{self, Row, Table};
use super::{Item, Source, damaged, extension};
use crate::Result;
use crate::error::require;

const SEPARATORS: [u8; 4] = *b",;\t|";

pub(super) fn read(source: &Source, text: &str) -> Result<Vec<Item>> {
    // Excel names a CSV's one sheet after its file.
    grid::documents(source, vec![(source.stem().to_owned(), Table::new(csv_rows(text, source.path)?))], None)
}

pub(crate) fn csv_rows(text: &str, path: &str) -> Result<Vec<Row>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let (separator, text) = match text.strip_prefix("sep=").map(str::as_bytes) {
        Some(&[separator, b'\n', ..]) => (separator, &text[6..]),
        _ => (sniff(&text).unwrap_or(if extension(path) == "tsv" { b'\t' } else { b',' }), &text[..]),
    };
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut rows, mut record, mut breaks_in_cells) = (Vec::new(), csv::StringRecord::new(), 0);
    while reader.read_record(&mut record).map_err(damaged)? {
        let breaks = record.as_slice().matches('\n').count() as u64;
        let written =
            &text[record.position().map_or(0, |start| start.byte() as usize)..reader.position().byte() as usize];
        let is_open = breaks > 0 && written.matches('"').count() % 2 == 1;
        require!(
            !is_open,
            "line {}: a quote is opened and never closed",
            record.position().map_or(1, csv::Position::line)
        );
        breaks_in_cells += breaks;
        // The reader skips empty lines, which a spreadsheet counts.
        rows.push(Row {
            number: (reader.position().line() - 1 - breaks_in_cells) as u32,
            cells: record.iter().map(|cell| unformula(cell.trim()).to_owned()).collect(),
        });
    }
    Ok(rows)
}

fn sniff(text: &str) -> Option<u8> {
    let sample = &text.as_bytes()[..text.len().min(64 << 10)];
    let separator = csv_nose::Sniffer::new().sniff_bytes(sample).ok().map(|found| found.dialect.delimiter);
    let commonest = || {
        SEPARATORS
            .into_iter()
            .rev()
            .map(|separator| (memchr::memchr_iter(separator, sample).count(), separator))
            .max_by_key(|&(count, _)| count)
    };
    // The sniffer also proposes spaces and other marks, which no spreadsheet writes.
    separator
        .filter(|separator| SEPARATORS.contains(separator) && sample.contains(separator))
        .or_else(|| commonest().filter(|&(count, _)| count > 0).map(|(_, separator)| separator))
}

/// Exports write `="007"` to keep a spreadsheet from dropping the zeros.
fn unformula(cell: &str) -> &str {
    cell.strip_prefix("=\"").and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}
