//! Files as people save them, to documents. Each format has a reader; all prose becomes the same [`Block`]s.

mod converter;
mod dating;
mod delimited;
mod docx;
mod front_matter;
mod grid;
mod html;
mod json;
mod lines;
mod markdown;
mod numbering;
mod ooxml;
pub(crate) mod parse;
mod parts;
mod pdf;
mod pptx;
mod prose;
mod salvage;
mod workbook;
mod xls_formats;

use std::io::{BufRead, Cursor, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

pub use self::converter::Converter;
pub(crate) use self::delimited::csv_rows;
use self::grid::Table;
pub use self::lines::JsonLines;
use self::parts::{PART_BYTES, Parts};
pub(crate) use self::salvage::apparent_readers;
use crate::analysis::decode;
use crate::engine::Entry;
use crate::error::require;
use crate::header::Origin;
use crate::time::Clock;
use crate::{Document, Error, Result, limits};

/// Raised whenever a reader's output changes, so that sync reads every file again.
pub(crate) const READERS_VERSION: u32 = 2;

/// How tables and JSON become documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Columns {
    /// The column that holds a row's id (default: FILE#SHEET:ROW)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub id_column: Option<String>,
    /// The columns to search (default: all)
    #[cfg_attr(feature = "cli", arg(long = "text-column", value_name = "NAME", value_delimiter = ','))]
    pub text_columns: Vec<String>,
    /// The column that holds a row's time
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub time_column: Option<String>,
    /// The columns to keep as filterable metadata
    #[cfg_attr(feature = "cli", arg(long = "metadata-column", value_name = "NAME", value_delimiter = ','))]
    pub metadata_columns: Vec<String>,
    /// The extra fields of JSON documents to move into their metadata
    #[cfg_attr(feature = "cli", arg(long = "metadata-field", value_name = "NAME", value_delimiter = ','))]
    pub metadata_fields: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Markdown,
    Text,
    Html,
    Word,
    Slides,
    Workbook,
    Pdf,
    Csv,
    Json,
    JsonLines,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        Some(match extension(path).as_str() {
            "md" | "markdown" | "mdx" => Self::Markdown,
            "txt" | "text" | "log" | "rst" => Self::Text,
            "html" | "htm" | "xhtml" => Self::Html,
            "docx" | "docm" => Self::Word,
            "pptx" | "pptm" | "ppsx" => Self::Slides,
            "xlsx" | "xlsm" | "xls" => Self::Workbook,
            "pdf" => Self::Pdf,
            "csv" | "tsv" => Self::Csv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            _ => return None,
        })
    }
}

pub(crate) fn extension(path: &str) -> String {
    std::path::Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A document of a file, or what is wrong with it.
pub(crate) struct Item {
    /// Its line or row, for messages.
    pub place: Option<String>,
    pub entry: Entry,
}

/// Takes a file's items one at a time, so that memory does not follow the size of the file.
pub(crate) type Sink<'a> = dyn FnMut(Item) -> Result<()> + 'a;

/// A file after the part of its reading that can run on any thread.
pub(crate) enum Parsed {
    Items(Vec<Item>),
    /// A workbook's sheets by name, and when it was saved.
    Sheets(Vec<(String, Table<'static>)>, Option<String>),
    /// Text whose items would take far more memory than it does.
    Text(Format, String),
}

/// A file being read.
pub(crate) struct Source<'a> {
    pub file: &'a Origin,
    pub columns: &'a Columns,
    pub clock: &'a Clock,
}

impl Source<'_> {
    pub fn read(&self, format: Format, bytes: &[u8], sink: &mut Sink) -> Result<()> {
        match format {
            Format::JsonLines => self.json_lines(Cursor::new(bytes), sink),
            _ => self.emit(self.parse(format, bytes)?, sink),
        }
    }

    pub fn parse(&self, format: Format, bytes: &[u8]) -> Result<Parsed> {
        check_size(bytes.len() as u64)?;
        // Text can grow past the limit as it becomes UTF-8.
        let text = || decode(bytes).and_then(|text| check_size(text.len() as u64).map(|()| text));
        let mut items = Vec::new();
        let mut collect = |item| {
            items.push(item);
            Ok(())
        };
        let prose = match format {
            Format::Markdown | Format::Text if bytes.len() <= PART_BYTES => {
                return parts::read_text(self, format, &text()?, &mut collect).map(|()| Parsed::Items(items));
            }
            Format::Html => guarded(|| html::read(&text()?))?,
            Format::Word => guarded(|| docx::read(bytes))?,
            Format::Slides => guarded(|| pptx::read(bytes))?,
            Format::Pdf => guarded(|| pdf::read(bytes))?,
            Format::Workbook => return guarded(|| workbook::read(bytes)),
            _ => return Ok(Parsed::Text(format, text()?.into_owned())),
        };
        require!(prose.blocks.iter().any(|block| block.content().is_some()) || bytes.is_empty(), "it has no text");
        // Only Markdown and plain text have front matter.
        let top: Vec<&str> = prose.blocks.iter().filter_map(|block| block.content()).take(8).collect();
        match front_matter::check_names_no_readers(&top.join("\n").replace("--- ", "---\n")) {
            Ok(()) => Parts::new(self).add(prose, &mut collect)?,
            Err(error) => items.push(parts::unclear(error)),
        }
        Ok(Parsed::Items(items))
    }

    pub fn emit(&self, parsed: Parsed, sink: &mut Sink) -> Result<()> {
        match parsed {
            Parsed::Items(items) => items.into_iter().try_for_each(sink),
            Parsed::Sheets(sheets, saved_time) => grid::documents(self, sheets, saved_time, sink),
            Parsed::Text(Format::Csv, text) => match front_matter::check_names_no_readers(&text) {
                Ok(()) => delimited::read(self, text, sink),
                Err(error) => sink(parts::unclear(error)),
            },
            Parsed::Text(Format::Json | Format::JsonLines, text) => json::read(self, &text, sink),
            Parsed::Text(format, text) => parts::read_text(self, format, &text, sink),
        }
    }

    /// Streams a JSON Lines file. An error ends it; a bad line is only a bad item.
    pub fn json_lines(&self, input: impl BufRead + Seek, sink: &mut Sink) -> Result<()> {
        let mut lines = JsonLines::of_file(input, &self.file.path)?;
        while let Some((number, value)) = lines.next().transpose()? {
            sink(self.own_document(format!("line {number}"), value, lines.last_line()))?;
        }
        Ok(())
    }

    /// A document that brings its own id and fields. `json` is the text that `value` came from.
    fn own_document(&self, place: String, value: Result<serde_json::Value>, json: &str) -> Item {
        let (document, fault) = match value.and_then(|value| Document::from_json(value, &self.columns.metadata_fields))
        {
            Ok(document) => (document, None),
            Err(fault) => (salvage::apparent_document(json), Some(fault)),
        };
        Item { place: Some(place), entry: Entry { document, fault, origin: Some(self.origin()), ..Entry::default() } }
    }

    fn entry(&self, document: Document, origin: Origin) -> Entry {
        let label = self.file.path.rsplit_once('.').map_or(&*self.file.path, |(label, _)| label);
        Entry { document, origin: Some(origin), label: Some(label.to_owned()), ..Entry::default() }
    }

    pub fn id(&self) -> String {
        self.file.name()
    }

    fn origin(&self) -> Origin {
        self.file.clone()
    }

    pub fn stem(&self) -> &str {
        let name = self.file.path.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }
}

/// A reader's panic is this file's error.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("its reader failed on it")))
}

/// A tree of tags takes many times the memory of its text.
fn check_tags(markup: &str) -> Result<()> {
    let tags = memchr::memchr_iter(b'<', markup.as_bytes()).count();
    require!(tags <= limits::MARKUP_TAGS, "it has more than {} tags; split it", limits::MARKUP_TAGS);
    Ok(())
}

pub(crate) fn check_size(bytes: u64) -> Result<()> {
    require!(bytes <= limits::FILE_BYTES, "it is larger than the limit of {} MB", limits::FILE_BYTES >> 20);
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("it is damaged: {cause}"))
}

fn encrypted() -> Error {
    Error::invalid("it is encrypted; save a copy without the password")
}

fn too_deep() -> Error {
    Error::Invalid(format!("it is nested more than {} levels deep", limits::MARKUP_NESTING))
}
