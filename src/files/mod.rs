//! Files as people save them, to documents. Each format has a reader; all prose becomes the same [`Block`]s.

mod converter;
mod dating;
mod delimited;
mod docx;
mod grid;
mod html;
mod json;
mod lines;
mod markdown;
mod ooxml;
pub(crate) mod parse;
mod pdf;
mod pptx;
mod prose;
mod workbook;
mod xls_formats;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

pub use self::converter::Converter;
pub(crate) use self::dating::year_in_name;
pub(crate) use self::delimited::csv_rows;
pub use self::lines::JsonLines;
use self::prose::Prose;
use crate::analysis::decode;
use crate::engine::Entry;
use crate::error::require;
use crate::time::Clock;
use crate::{Document, Error, Location, Result, limits};

/// Raised whenever a reader's output changes, so that sync reads every file again.
pub(crate) const READERS_VERSION: u32 = 1;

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
    pub entry: Result<Entry>,
}

/// A file being read.
pub(crate) struct Source<'a> {
    pub root: &'a str,
    /// Below the root, with `/`.
    pub path: &'a str,
    pub columns: &'a Columns,
    pub clock: &'a Clock,
}

impl Source<'_> {
    /// A reader's panic is this file's error.
    pub fn read(&self, format: Format, bytes: &[u8]) -> Result<Vec<Item>> {
        check_size(bytes.len() as u64)?;
        catch_unwind(AssertUnwindSafe(|| self.parse(format, bytes)))
            .unwrap_or_else(|_| Err(damaged("its reader failed on it")))
    }

    fn parse(&self, format: Format, bytes: &[u8]) -> Result<Vec<Item>> {
        // Text can grow past the limit as it becomes UTF-8.
        let text = || decode(bytes).and_then(|text| check_size(text.len() as u64).map(|()| text));
        let prose = match format {
            Format::Markdown => markdown::read(&text()?)?,
            Format::Text => Prose::plain(&text()?),
            Format::Html => html::read(&decode(bytes)?)?,
            Format::Word => docx::read(bytes)?,
            Format::Slides => pptx::read(bytes)?,
            Format::Pdf => pdf::read(bytes)?,
            Format::Workbook => return workbook::read(self, bytes),
            Format::Csv => return delimited::read(self, &decode(bytes)?),
            Format::Json => return json::read(self, &decode(bytes)?),
            Format::JsonLines => return self.json_lines(bytes)?.collect(),
        };
        Ok(self.prose(prose))
    }

    /// Streams a JSON Lines file. An error ends it; a bad line is only a bad item.
    pub fn json_lines(&self, input: impl std::io::Read) -> Result<impl Iterator<Item = Result<Item>>> {
        let item = |(line, value): (usize, Result<serde_json::Value>)| self.own_document(format!("line {line}"), value);
        Ok(JsonLines::new(input, self.path)?.map(move |line| line.map(item)))
    }

    /// A document that brings its own id and fields.
    fn own_document(&self, place: String, value: Result<serde_json::Value>) -> Item {
        let document = value.and_then(|value| Document::from_json(value, &self.columns.metadata_fields));
        Item {
            place: Some(place),
            entry: document.map(|document| Entry { origin: Some(self.origin()), ..document.into() }),
        }
    }

    fn prose(&self, prose: Prose) -> Vec<Item> {
        let time = dating::time_of(&prose, self.stem(), self.clock);
        let (document, blocks) = prose.finish();
        let is_empty = blocks.is_empty() && document.title.is_empty();
        let entry = || Entry {
            blocks: Some(blocks),
            ..self.entry(Document { id: self.id(), time, ..document }, self.origin())
        };
        (!is_empty).then(|| Item { place: None, entry: Ok(entry()) }).into_iter().collect()
    }

    fn entry(&self, document: Document, origin: Location) -> Entry {
        let label = self.path.rsplit_once('.').map_or(self.path, |(label, _)| label);
        Entry { origin: Some(origin), label: Some(label.to_owned()), ..document.into() }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.root, self.path)
    }

    fn origin(&self) -> Location {
        Location { root: Some(self.root.to_owned()), path: Some(self.path.to_owned()), ..Location::default() }
    }

    pub fn stem(&self) -> &str {
        let name = self.path.rsplit('/').next().unwrap_or(self.path);
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }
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
