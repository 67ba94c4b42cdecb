//! The number formats of an xls workbook's cells, which calamine keeps to itself. They hold leading zeros and `%`.
//!
//! The record numbers and layouts are those of [MS-XLS], section 2.4.

use std::collections::HashMap;
use std::io::{Cursor, Read};

const SHEET: u16 = 0x85;
const FORMAT: u16 = 0x41E;
const STYLE: u16 = 0xE0;
const NUMBER_CELLS: [u16; 3] = [0x203, 0x27E, 0x06];
const RUN_OF_NUMBERS: u16 = 0xBD;
const END: u16 = 0x0A;

#[derive(Default)]
pub(super) struct Formats {
    /// For each style, its format.
    styles: Vec<String>,
    /// For each sheet, the style of each numeric cell.
    cells: Vec<HashMap<(u32, u32), u16>>,
}

impl Formats {
    pub fn read(file: &[u8]) -> Option<Self> {
        let mut stream = Vec::new();
        cfb::CompoundFile::open(Cursor::new(file))
            .ok()?
            .open_stream("Workbook")
            .ok()?
            .take(file.len() as u64)
            .read_to_end(&mut stream)
            .ok()?;
        let mut codes = HashMap::from([(9, "0%".to_owned()), (10, "0.00%".to_owned())]);
        let mut formats = Self::default();
        for (kind, body) in records(&stream) {
            match kind {
                // Only digits and `%` matter, so dropping the zero bytes reads both widths of character.
                FORMAT => {
                    _ = codes.insert(
                        word(body, 0)?,
                        body.get(5..)?.iter().filter(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect(),
                    )
                }
                STYLE => formats.styles.push(codes.get(&word(body, 2)?).cloned().unwrap_or_default()),
                SHEET => {
                    formats.cells.push(cell_styles(stream.get(u32::from_le_bytes(*body.first_chunk()?) as usize..)?)?)
                }
                _ => {}
            }
        }
        Some(formats)
    }

    pub fn of_cell(&self, sheet: usize, row: u32, column: u32) -> &str {
        let style = self.cells.get(sheet).and_then(|cells| cells.get(&(row, column)));
        style.and_then(|&style| self.styles.get(usize::from(style))).map_or("", String::as_str)
    }
}

fn cell_styles(sheet: &[u8]) -> Option<HashMap<(u32, u32), u16>> {
    let mut styles = HashMap::new();
    for (kind, body) in records(sheet).filter(|(kind, _)| NUMBER_CELLS.contains(kind) || *kind == RUN_OF_NUMBERS) {
        let (row, first) = (u32::from(word(body, 0)?), u32::from(word(body, 2)?));
        for cell in 0..if kind == RUN_OF_NUMBERS { body.len().saturating_sub(6) / 6 } else { 1 } {
            styles.insert((row, first + cell as u32), word(body, 4 + 6 * cell)?);
        }
    }
    Some(styles)
}

/// The records up to the end of the workbook's globals, or of a sheet.
fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let (kind, body);
        (kind, (body, bytes)) =
            (word(bytes, 0).filter(|&kind| kind != END)?, bytes.get(4..)?.split_at_checked(word(bytes, 2)?.into())?);
        Some((kind, body))
    })
}

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.get(at..)?.first_chunk().map(|&pair| u16::from_le_bytes(pair))
}
