//! JSON files: Laozhen's own documents, a list of records, or any other data.

use serde_json::Value;

use super::grid::{self, Row, Table};
use super::prose::Prose;
use super::{Item, Source};
use crate::Result;

pub(super) fn read(source: &Source, text: &str) -> Result<Vec<Item>> {
    // JSON Lines is often saved as .json.
    let mut values = super::parse::values(text)?;
    let is_list = values.len() > 1 || values.first().is_some_and(Value::is_array);
    if let [Value::Array(items)] = &mut values[..] {
        values = std::mem::take(items);
    }
    // Anything that tries to limit its readers must not be published as mere data.
    let is_document = |value: &Value| value.get("text").is_some_and(Value::is_string) || value.get("readers").is_some();
    if values.iter().any(is_document) && source.columns.id_column.is_none() && source.columns.text_columns.is_empty() {
        return Ok((1..)
            .zip(values)
            .map(|(number, value)| source.own_document(format!("item {number}"), Ok(value)))
            .collect());
    }
    if is_list && values.iter().all(Value::is_object) {
        return grid::documents(source, vec![(source.stem().to_owned(), table(&values))], None);
    }
    let mut prose = Prose::default();
    for value in &values {
        leaves(value, "", &mut |path, leaf| {
            prose.paragraph(&if path.is_empty() { leaf } else { format!("{path}：{leaf}") })
        });
    }
    Ok(source.prose(prose))
}

fn table(records: &[Value]) -> Table {
    let mut columns = serde_json::Map::new();
    let row = |(number, record): (u32, &Value)| {
        let mut cells: Vec<String> = Vec::new();
        leaves(record, "", &mut |path, leaf| {
            // Records keyed by id would make a column of every field of every record.
            let next = columns.len().min(1000);
            let column = columns.entry(path).or_insert(next.into()).as_u64().unwrap_or(0) as usize;
            cells.resize(cells.len().max(column + 1), String::new());
            let separator = if cells[column].is_empty() { "" } else { "、" };
            cells[column].extend([separator, &leaf]);
        });
        Row { number, cells }
    };
    let rows = (1..).zip(records).map(row).collect();
    Table { preamble: Vec::new(), header: columns.keys().take(1000).cloned().collect(), rows }
}

fn leaves(value: &Value, path: &str, visit: &mut dyn FnMut(&str, String)) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, inner)| leaves(inner, format!("{path}.{name}").trim_start_matches('.'), visit)),
        Value::Array(items) => items.iter().for_each(|item| leaves(item, path, visit)),
        Value::String(text) => visit(path, text.clone()),
        Value::Null => {}
        scalar => visit(path, scalar.to_string()),
    }
}
