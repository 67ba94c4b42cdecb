//! Tables as people lay them out: a title above the header, empty rows, and headers of two levels.

use std::collections::HashSet;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::prose::one_line;
use super::{Item, Sink, Source};
use crate::error::require;
use crate::header::Origin;
use crate::{Document, Error, Result};

/// The header is looked for among this many rows.
const TOP: usize = 20;

pub(crate) struct Row {
    /// From 1, as the spreadsheet shows it.
    pub number: u32,
    /// A merged cell's value is in each of its places.
    pub cells: Vec<String>,
    /// Why it could not be read.
    pub fault: Option<Error>,
}

impl Row {
    pub fn new(number: u32, cells: Vec<String>) -> Self {
        Self { number, cells, fault: None }
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }

    fn distinct(&self) -> Vec<&str> {
        let mut cells: Vec<&str> = self.filled().collect();
        cells.dedup();
        cells
    }

    /// Column names are words, years or months.
    fn is_labels(&self) -> bool {
        let is_year = |text: &str| text.parse().is_ok_and(|year| crate::time::YEARS.contains(&year));
        let is_period = |cell: &str| {
            cell.split_once(['-', '/']).map_or(is_year(cell), |(year, month)| is_year(year) && month.len() <= 2)
        };
        let is_value = |cell: &&str| cell.bytes().all(|byte| b"0123456789.,-/:% ".contains(&byte)) && !is_period(cell);
        2 * self.filled().filter(is_value).count() < self.filled().count()
    }

    /// CSV keeps a merged cell's value only in its first place. This repeats a header's over the columns `below` it.
    fn spread_over(&mut self, below: &Self) {
        let has =
            |one: &Self, other: &Self| one.cells.iter().zip(&other.cells).any(|(a, b)| !a.is_empty() && b.is_empty());
        if below.is_labels() && has(self, below) && has(below, self) {
            for column in 1..self.cells.len().min(below.cells.len()) {
                if self.cells[column].is_empty() && !below.cells[column - 1].is_empty() {
                    self.cells[column] = self.cells[column - 1].clone();
                }
            }
        }
    }
}

type Rows<'a> = Box<dyn Iterator<Item = Row> + Send + 'a>;

pub(crate) struct Table<'a> {
    /// The lines above the header.
    pub preamble: Vec<String>,
    pub header: Vec<String>,
    /// Those below the header are read only when they are wanted.
    pub rows: Rows<'a>,
    pub has_rows: bool,
}

impl<'a> Table<'a> {
    pub fn new(rows: impl Iterator<Item = Row> + Send + 'a) -> Self {
        let tidied = |mut row: Row| {
            row.cells
                .iter_mut()
                .filter(|cell| cell.contains(char::is_whitespace))
                .for_each(|cell| *cell = one_line(cell));
            (row.fault.is_some() || row.filled().next().is_some()).then_some(row)
        };
        let mut later = rows.filter_map(tidied);
        // Enough for a header of two levels at the bottom of the top rows, and a row below it.
        let (faulty, mut rows): (Vec<Row>, Vec<Row>) =
            later.by_ref().take(TOP + 3).partition(|row| row.fault.is_some());
        let widest = rows.iter().take(TOP).map(|row| row.distinct().len()).max().unwrap_or(0);
        // 制表人：张三 is a note, however many cells its row has.
        let is_note = |row: &Row| row.filled().count() < widest && row.filled().any(|cell| cell.contains('：'));
        let is_wide =
            |row: &Row| row.distinct().len() >= widest.min(2) && 2 * row.filled().count() > widest && !is_note(row);
        let first = rows.iter().take(TOP).position(is_wide).unwrap_or(0);
        let preamble = rows.drain(..first).map(|row| row.distinct().join(" ")).collect();
        let mut header = Vec::new();
        if rows.len() > 1 && rows[0].is_labels() {
            let mut top = rows.remove(0);
            top.spread_over(&rows[0]);
            let columns = || top.cells.iter().zip(&rows[0].cells).collect::<HashSet<_>>().len();
            let has_groups = top.distinct().len() < top.filled().count()
                && rows.len() > 1
                && rows[0].is_labels()
                && columns() > top.distinct().len();
            header = top.cells;
            if has_groups {
                let lower = rows.remove(0).cells;
                header.resize(header.len().max(lower.len()), String::new());
                header
                    .iter_mut()
                    .zip(lower)
                    .filter(|(group, name)| *group != name)
                    .for_each(|(group, name)| *group = format!("{group} {name}").trim().to_owned());
            }
        }
        // A printed table repeats its header on every page.
        let (repeated, has_rows) = (header.clone(), !rows.is_empty());
        let rows =
            faulty.into_iter().chain(rows).chain(later).filter(move |row| row.fault.is_some() || row.cells != repeated);
        Self { preamble, header, rows: Box::new(rows), has_rows }
    }

    pub fn take_rows(&mut self) -> Rows<'a> {
        std::mem::replace(&mut self.rows, Box::new(std::iter::empty()))
    }

    /// A row's wanted cells, each after its column's name.
    pub fn line(&self, row: &Row, is_wanted: impl Fn(usize) -> bool) -> String {
        let named = |(column, cell): (usize, &String)| match self.header.get(column).filter(|name| !name.is_empty()) {
            Some(name) => format!("{name}：{cell}"),
            None => cell.clone(),
        };
        row.cells
            .iter()
            .enumerate()
            .filter(|&(column, cell)| !cell.is_empty() && is_wanted(column))
            .map(named)
            .collect::<Vec<_>>()
            .join("；")
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|header| header.eq_ignore_ascii_case(name.trim()))
    }
}

/// A document for each row of each sheet. `saved_time` is the file's own, if it has one.
pub(super) fn documents(
    source: &Source,
    mut sheets: Vec<(String, Table)>,
    saved_time: Option<String>,
    sink: &mut Sink,
) -> Result<()> {
    let columns = source.columns;
    let named = columns
        .id_column
        .iter()
        .chain(&columns.time_column)
        .chain(&columns.text_columns)
        .chain(&columns.metadata_columns);
    for name in named.filter(|_| sheets.iter().any(|(_, table)| table.has_rows)) {
        let headers =
            || sheets.iter().flat_map(|(_, table)| &table.header).map(String::as_str).collect::<Vec<_>>().join(", ");
        require!(
            sheets.iter().any(|(_, table)| table.column(name).is_some()),
            "it has no column {name:?}; its columns are: {}",
            headers()
        );
    }
    let (has_several_sheets, mut ids) = (sheets.len() > 1, HashSet::new());
    for (sheet, table) in &mut sheets {
        let (rows, sheet) = (table.take_rows(), &*sheet);
        let find = |name: &String| table.column(name);
        let (id_column, time_column) =
            (columns.id_column.as_ref().and_then(find), columns.time_column.as_ref().and_then(find));
        let text_columns: Vec<usize> = columns.text_columns.iter().filter_map(find).collect();
        let is_default_name =
            sheet == source.stem() || ["sheet", "工作表"].iter().any(|name| sheet.to_lowercase().starts_with(name));
        let title = table
            .preamble
            .iter()
            .chain(Some(sheet).filter(|_| !is_default_name))
            .flat_map(|line| line.chars().chain([' ']))
            .take(200)
            .collect::<String>();
        let sheet_time = super::dating::first_of(
            &table.preamble.join("\n"),
            &[source.stem(), &title],
            saved_time.as_deref(),
            source.clock,
        );
        for mut row in rows {
            let fault = row.fault.take();
            let cell = |column: usize| row.cells.get(column).filter(|cell| !cell.is_empty());
            let mut document = || {
                let id = match id_column {
                    Some(column) => cell(column).cloned().ok_or_else(|| Error::invalid("its id cell is empty"))?,
                    None => format!("{}#{sheet}:{}", source.id(), row.number),
                };
                require!(
                    id_column.is_none() || ids.insert(xxh3_128(id.as_bytes())),
                    "an earlier row has the id {id:?} too"
                );
                let metadata: Map<_, _> = columns
                    .metadata_columns
                    .iter()
                    .filter_map(|name| Some((name.clone(), typed(cell(find(name)?)?))))
                    .collect();
                let text = table.line(&row, |column| text_columns.is_empty() || text_columns.contains(&column));
                let time = time_column.map_or(sheet_time.clone(), |column| cell(column).cloned());
                Ok(Document { title: title.trim().to_owned(), time, metadata, ..Document::new(id, text) })
            };
            let origin = Origin { sheet: Some(sheet.clone()), row: Some(row.number), ..source.origin() };
            let place = if has_several_sheets {
                format!("sheet {sheet}, row {}", row.number)
            } else {
                format!("row {}", row.number)
            };
            let entry = fault
                .map_or_else(&mut document, Err)
                .map_or_else(|fault| Err(fault).into(), |document| source.entry(document, origin));
            sink(Item { place: Some(place), entry })?;
        }
    }
    Ok(())
}

/// A number, with or without thousands separators. 007 and an 18-digit id stay text.
fn typed(cell: &str) -> Value {
    let (whole, fraction) = cell.split_once('.').unwrap_or((cell, ""));
    let is_grouped =
        whole.trim_start_matches('-').split_once(',').is_none_or(|(first, rest)| {
            (1..=3).contains(&first.len()) && rest.split(',').all(|group| group.len() == 3)
        }) && !fraction.contains(',');
    let number = cell.replace(',', "").parse::<serde_json::Number>().ok().filter(|_| is_grouped && cell.len() <= 15);
    number.map_or_else(|| cell.into(), Value::Number)
}
