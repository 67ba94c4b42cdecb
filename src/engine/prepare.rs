//! A document to its rows: checked, split and analysed. It needs no lock, and runs on every core.

use serde_json::{Map, Value};

use crate::analysis::{Folded, Text};
use crate::embed::Vectors;
use crate::error::require;
use crate::index::keys::{self, Key};
use crate::index::{Column, Facts, Header, Row, RowId, Snapshot, Source, encode_spans};
use crate::passages::{self, Block, Characters, Passage, Ruler};
use crate::time::{Clock, Interval};
use crate::vectors::{self, Quantized};
use crate::{Document, Embedder, Error, Location, Result, lifecycle};

/// A document on its way in.
#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub document: Document,
    /// Its structure, if a file reader found one.
    pub blocks: Option<Vec<Block>>,
    pub origin: Option<Location>,
    /// See [`Header::label`].
    pub label: Option<String>,
    /// When the index first learnt it, if it is being indexed again.
    pub recorded: Option<i64>,
}

impl Entry {
    /// The document that a row belongs to, ready to be written again.
    pub fn stored(snapshot: &Snapshot, row: RowId) -> Result<Self> {
        let Header { origin, label, recorded, .. } = snapshot.header(row)?;
        Ok(Self {
            document: snapshot.document(row)?,
            blocks: snapshot.source(row)?.blocks,
            origin,
            label,
            recorded: Some(recorded),
        })
    }
}

impl From<Document> for Entry {
    fn from(document: Document) -> Self {
        Self { document, ..Self::default() }
    }
}

pub(crate) struct Prepared {
    pub key: Key,
    pub rows: Vec<Row<'static>>,
    /// What the model reads for each row, if the index has a model.
    pub embedded: Vec<String>,
}

impl Prepared {
    /// It is seldom needed, and as large as the rows, so it is kept only in them.
    pub fn header(&self) -> Result<Header> {
        serde_json::from_slice(self.rows[0].get(Column::Header)).map_err(Error::internal)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Preparer<'a> {
    pub vectors: &'a Vectors,
    pub embedder: Option<&'a Embedder>,
    pub clock: &'a Clock,
    /// The length that the caller's vectors must have.
    pub dimensions: Option<usize>,
}

impl Preparer<'_> {
    pub fn prepare(self, entry: Entry) -> Result<Prepared> {
        let Entry { mut document, blocks, origin, label, recorded } = entry;
        document.check()?;
        let (text, vector) = (std::mem::take(&mut document.text), document.vector.take());
        self.check_vector(vector.as_deref())?;
        let time = document
            .time
            .as_deref()
            .map(|time| self.clock.moment(time))
            .transpose()
            .map_err(|error| error.within("`time`"))?;
        let header = Header { label, ..lifecycle::header(document, origin, time, recorded, self.clock)? };
        let document = &header.document;

        let ruler: &dyn Ruler = self.embedder.map_or(&Characters, |embedder| embedder);
        let passages = match vector {
            Some(_) => vec![Passage { text: text.clone(), ..Passage::default() }],
            None => passages::split(&document.title, &text, blocks.as_deref(), ruler),
        };
        let embed =
            |passage: &Passage| passages::embedded_text(&document.title, &passage.headings, &passage.text, ruler);
        let embedded: Vec<String> = passages.iter().filter(|_| self.embedder.is_some()).map(embed).collect();
        let is_verbatim = blocks.is_none() && matches!(&passages[..], [only] if only.text == text);

        let shared = Facts {
            time: time.unwrap_or(0),
            document_rows: passages.len() as u32,
            flags: flags(document),
            ..Facts::default()
        };
        let mut heading = Heading::default();
        let mut rows = Vec::with_capacity(passages.len());
        for (ordinal, passage) in (0..).zip(passages) {
            if ordinal == 0 || heading.path != passage.headings {
                heading = self.heading(&header, &passage.headings, time);
            }
            rows.push(self.row(Facts { ordinal, ..shared }, &heading, passage)?);
        }
        rows.iter_mut().zip(&embedded).for_each(|(row, text)| row.add_key(&keys::embedding(text)));

        let (key, first) = (keys::document(document.scope.as_deref(), &document.id), &mut rows[0]);
        std::iter::once(&key).chain(&document_keys(&header)).for_each(|key| first.add_key(key));
        first.set(Column::Id, document.id.as_bytes());
        first.set(Column::Header, json(&header)?);
        if !is_verbatim {
            first.set(Column::Source, json(&Source { text, blocks })?);
        }
        if let Some(vector) = vector {
            first.vector = Some(Quantized::new(&vectors::unit(&vector)));
            first.set(Column::Vector, bytemuck::cast_slice(&vector));
        }
        Ok(Prepared { key, rows, embedded })
    }

    fn check_vector(self, vector: Option<&[f32]>) -> Result<()> {
        let is_external = self.vectors.is_external();
        require!(
            vector.is_some() || !is_external,
            "it has no `vector`, which an index whose model is `external` needs"
        );
        require!(
            vector.is_none() || is_external,
            "it has a `vector`, but the index's model is {}, not `external`",
            self.vectors.name()
        );
        vector.map_or(Ok(()), |vector| vectors::check(vector, self.dimensions))
    }

    fn analyse(self, source: &str, time: Option<i64>) -> (Text, Vec<Interval>) {
        let folded = Folded::new(source);
        (
            Text::from_folded(&folded),
            self.clock.in_document(&folded, time).iter().map(|mention| mention.interval).collect(),
        )
    }

    fn heading(self, header: &Header, path: &[String], time: Option<i64>) -> Heading {
        let (text, mentions) = self.analyse(&heading_text(header, path), time);
        Heading { path: path.to_vec(), text, mentions }
    }

    fn row(self, facts: Facts, heading: &Heading, passage: Passage) -> Result<Row<'static>> {
        let (body, mentions) = self.analyse(&passage.text, facts.time());
        let mut row = Row::default();
        row.facts = Facts {
            heading_cells: heading.text.codes.len() as u32,
            heading_mentions: heading.mentions.len() as u16,
            ..facts
        };
        row.set_cells(&[heading.text.cells(), body.cells()]);
        row.set(Column::Mentions, bytemuck::cast_slice(&[&heading.mentions[..], &mentions].concat()));
        row.set(Column::Spans, encode_spans(&body.char_spans));
        if !passage.headings.is_empty() || passage.page.is_some() {
            row.set(
                Column::Place,
                json(&Location { headings: passage.headings, page: passage.page, ..Location::default() })?,
            );
        }
        row.set(Column::Text, passage.text);
        Ok(row)
    }
}

/// A title and heading path, analysed once for all the passages under it.
#[derive(Default)]
struct Heading {
    path: Vec<String>,
    text: Text,
    mentions: Vec<Interval>,
}

/// The text that a row's heading cells come from.
pub(super) fn heading_text(header: &Header, headings: &[String]) -> String {
    headings.iter().chain(&header.label).fold(header.document.title.clone(), |text, heading| text + "\n\n" + heading)
}

fn flags(document: &Document) -> u16 {
    let flags = [
        (Facts::SCOPED, document.scope.is_some()),
        (Facts::HAS_READERS, document.readers.is_some()),
        (Facts::DATED, document.time.is_some()),
        (Facts::HAS_LIFECYCLE, document.has_lifecycle()),
        (Facts::PINNED, document.pinned),
    ];
    flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum()
}

fn document_keys(Header { document, origin, .. }: &Header) -> Vec<Key> {
    let (root, path) = origin.as_ref().map_or((&None, &None), |origin| (&origin.root, &origin.path));
    let own_fields = [
        ("key", &document.key),
        ("kind", &document.kind),
        ("source", &document.source),
        ("root", root),
        ("path", path),
    ];
    let own_fields: Map<String, Value> =
        own_fields.iter().filter_map(|&(name, value)| Some((name.to_owned(), value.clone()?.into()))).collect();

    let mut found = [keys::filterable(&document.metadata), keys::filterable(&own_fields)].concat();
    found.extend(document.scope.as_deref().map(keys::scope));
    found.extend(document.readers.iter().flatten().map(|group| keys::reader(group)));
    found.extend(document.key.as_deref().map(|fact| keys::versions(document.scope.as_deref(), fact)));
    found.extend(document.derived_from.iter().map(|source| keys::derived_from(source)));
    found.extend(root.as_deref().zip(path.as_deref()).map(|(root, path)| keys::origin(root, path)));
    found
}

fn json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(Error::internal)
}
