//! Labelled sets: a BEIR folder, a CSV of a user's own queries, or MemDaily.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{AtPath, require};
use crate::files::{JsonLines, csv_rows};
use crate::{Document, Error, Index, Result, SearchRequest, decode};

/// MemDaily's own protocol mixes unrelated passages into each user's messages.
const NOISE_PER_USER: usize = 100;
/// Ids with more prefixes than this are not telling their kind.
const MOST_KINDS: usize = 12;

/// A query and what it should find.
#[derive(Clone, Debug, Default)]
pub struct LabelledQuery {
    /// The search; its mode and `k` are the evaluation's.
    pub request: SearchRequest,
    /// The group that it is reported under.
    pub kind: String,
    /// The ids of its relevant documents, with grades from 1. Empty if it has no answer.
    pub relevant: HashMap<String, u32>,
}

/// Queries, and the documents to search unless an index has them already.
#[derive(Clone, Debug, Default)]
pub struct Set {
    /// The corpus.
    pub documents: Vec<Document>,
    /// The queries.
    pub queries: Vec<LabelledQuery>,
}

pub(super) fn read_lines<T>(path: &Path, mut read: impl FnMut(Value) -> Result<T>) -> Result<Vec<T>> {
    let name = path.display().to_string();
    let numbered = |line: Result<(usize, Result<Value>)>| {
        line.and_then(|(number, value)| {
            value.and_then(&mut read).map_err(|error| error.within(format!("{name}: line {number}")))
        })
    };
    JsonLines::of_file(std::io::BufReader::new(File::open(path).at(path)?), &name)
        .map_err(|error| error.within(&name))?
        .map(numbered)
        .collect()
}

fn read_table(path: &Path) -> Result<Vec<(u32, Vec<String>)>> {
    let rows = decode(&fs::read(path).at(path)?)
        .and_then(|text| csv_rows(&text, &path.to_string_lossy()))
        .map_err(|error| error.within(path.display()))?;
    Ok(rows
        .into_iter()
        .filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
        .map(|row| (row.number, row.cells))
        .collect())
}

impl LabelledQuery {
    /// A mistyped id would otherwise pass for a miss.
    pub(super) fn check_against(&self, index: &Index) -> Result<()> {
        let SearchRequest { query, scope, .. } = &self.request;
        for id in self.relevant.keys() {
            let is_there = index.get(id, scope.as_deref())?.is_some() || index.get(id, None)?.is_some();
            crate::error::require!(is_there, "the query {query:?} expects {id:?}, but the index has no such document");
        }
        Ok(())
    }
}

impl Set {
    /// Reads `corpus*.jsonl`, `queries.jsonl` and `qrels.tsv` (or `qrels/test.tsv`). Unjudged queries are left out.
    pub fn beir(folder: &Path) -> Result<Self> {
        let qrels = ["qrels.tsv", "qrels/test.tsv", "qrels/dev.tsv"].map(|name| folder.join(name));
        let qrels = qrels.iter().find(|path| path.exists()).unwrap_or(&qrels[0]);
        let mut judged: HashMap<String, HashMap<String, u32>> = HashMap::new();
        for (index, (line, cells)) in read_table(qrels)?.into_iter().enumerate() {
            match (&cells[..], cells.last().and_then(|grade| grade.parse::<f64>().ok())) {
                ([query, .., document, _], Some(grade)) => judged
                    .entry(query.clone())
                    .or_default()
                    .extend((grade > 0.0).then(|| (document.clone(), grade.ceil() as u32))),
                _ => require!(
                    index == 0,
                    "{}: line {line}: expected a query id, a document id and a grade",
                    qrels.display()
                ),
            }
        }
        let queries = read_lines(&folder.join("queries.jsonl"), |mut line| {
            let kind =
                [&line["kind"], &line["metadata"]["kind"]].into_iter().find_map(Value::as_str).map(str::to_owned);
            line.as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|name, _| !["kind", "metadata"].contains(&name.as_str())));
            SearchRequest::from_line(line).map(|(id, request)| (id.unwrap_or_default(), kind, request))
        })?;
        let prefix =
            |id: &str| id.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches(['-', '_']).to_owned();
        let ids_tell_kind =
            (2..=MOST_KINDS).contains(&queries.iter().map(|(id, ..)| prefix(id)).collect::<BTreeSet<_>>().len());
        let label = |(id, kind, request): (String, Option<String>, SearchRequest)| {
            let kind = kind.or(ids_tell_kind.then(|| prefix(&id))).unwrap_or_else(|| by_length(&request.query));
            Some(LabelledQuery { relevant: judged.remove(&id)?, kind, request })
        };
        Ok(Self { documents: corpus(folder)?, queries: queries.into_iter().filter_map(label).collect() })
    }

    /// Reads the columns `query`, `expected` (ids separated by `|`; empty for no answer), and optionally `kind`,
    /// `scope`, `groups` and `now`. Rows that repeat a query add to its expected documents.
    pub fn csv(path: &Path) -> Result<Self> {
        let rows = read_table(path)?;
        let find = |cells: &[String], names: &[&str]| {
            cells.iter().position(|cell| names.contains(&cell.to_lowercase().as_str()))
        };
        let columns = |(index, (_, cells)): (usize, &(u32, Vec<String>))| {
            Some((index, find(cells, &["query", "问题", "查询"])?, find(cells, &["expected", "答案", "文档"])?))
        };
        let missing = || Error::Invalid(format!("{}: no row names the columns `query` and `expected`", path.display()));
        let (header, query, expected) = rows.iter().enumerate().find_map(columns).ok_or_else(missing)?;
        let mut queries: Vec<LabelledQuery> = Vec::new();
        for (line, cells) in &rows[header + 1..] {
            let cell = |column: usize| cells.get(column).filter(|cell| !cell.is_empty()).cloned();
            let named = |name: &str| find(&rows[header].1, &[name]).and_then(cell);
            let list = |cell: Option<String>| {
                cell.unwrap_or_default()
                    .split(['|', '\n'])
                    .map(|item| item.trim().to_owned())
                    .filter(|item| !item.is_empty())
                    .collect::<Vec<_>>()
            };
            let text = cell(query)
                .ok_or_else(|| Error::Invalid(format!("{}: row {line}: the query is empty", path.display())))?;
            let request = SearchRequest {
                scope: named("scope"),
                groups: list(named("groups")),
                now: named("now"),
                ..SearchRequest::new(&text)
            };
            let relevant = list(cell(expected)).into_iter().map(|id| (id, 1));
            match queries.iter_mut().find(|known| known.request == request) {
                Some(known) => known.relevant.extend(relevant),
                None => queries.push(LabelledQuery {
                    request,
                    kind: named("kind").unwrap_or_else(|| by_length(&text)),
                    relevant: relevant.collect(),
                }),
            }
        }
        Ok(Self { documents: Vec::new(), queries })
    }

    /// Reads MemDaily, one scope a user. If `noise` names a BEIR folder, each user also gets 100 of its passages.
    pub fn memdaily(path: &Path, noise: Option<&Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct User {
            message_list: Vec<Message>,
            question_list: Vec<Question>,
            #[serde(default)]
            kind: String,
        }
        #[derive(Deserialize)]
        struct Message {
            mid: u64,
            message: String,
            time: String,
        }
        #[derive(Deserialize)]
        struct Question {
            question: String,
            target_step_id: Vec<u64>,
            time: String,
        }
        let (mut noise, mut set, mut random) =
            (noise.map(corpus).transpose()?.unwrap_or_default(), Self::default(), fastrand::Rng::with_seed(0));
        for (number, user) in read_lines(path, crate::from_json::<User>)?.into_iter().enumerate() {
            let scope = Some(format!("user{number}"));
            let times: Vec<String> = user.message_list.iter().map(|message| message.time.clone()).collect();
            let message = |message: Message| Document {
                scope: scope.clone(),
                time: Some(message.time),
                ..Document::new(message.mid.to_string(), message.message)
            };
            set.documents.extend(user.message_list.into_iter().map(message));
            random.shuffle(&mut noise);
            // Noise is dated like the messages, so that having a time gives nothing away.
            let noise = noise.iter().take(NOISE_PER_USER).map(|passage| Document {
                id: format!("noise-{}", passage.id),
                scope: scope.clone(),
                time: random.choice(&times).cloned(),
                ..passage.clone()
            });
            set.documents.extend(noise);
            set.queries.extend(user.question_list.into_iter().map(|question| LabelledQuery {
                request: SearchRequest {
                    scope: scope.clone(),
                    now: Some(question.time),
                    ..SearchRequest::new(question.question)
                },
                kind: user.kind.clone(),
                relevant: question.target_step_id.iter().map(|step| (step.to_string(), 1)).collect(),
            }));
        }
        Ok(set)
    }
}

fn corpus(folder: &Path) -> Result<Vec<Document>> {
    let names: BTreeSet<String> = fs::read_dir(folder)
        .at(folder)?
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    let mut documents = Vec::new();
    for name in names.iter().filter(|name| name.starts_with("corpus") && name.ends_with(".jsonl")) {
        documents.extend(read_lines(&folder.join(name), |line| Document::from_json(line, &[]))?);
    }
    require!(!documents.is_empty(), "{} has no documents in corpus.jsonl", folder.display());
    Ok(documents)
}

fn by_length(query: &str) -> String {
    let kind = match query.chars().count() {
        ..=6 => "up to 6 characters",
        7..=20 => "7 to 20 characters",
        _ => "over 20 characters",
    };
    kind.to_owned()
}
