//! Dify's External Knowledge API. The knowledge id is the index's name.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::App;
use super::body;
use super::failure::Failure;
use super::keys::{Caller, bearer};
use crate::api::text_of;
use crate::time::Clock;
use crate::{Error, Hit, Result, SearchRequest};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    knowledge_id: String,
    query: String,
    retrieval_setting: Setting,
    metadata_condition: Option<Conditions>,
}

#[derive(Default, Deserialize)]
struct Setting {
    top_k: Option<usize>,
    score_threshold: Option<f32>,
}

#[derive(Deserialize)]
struct Conditions {
    logical_operator: Option<String>,
    conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
struct Condition {
    /// A name, or in older versions a list of names of which any may pass.
    name: Value,
    comparison_operator: String,
    #[serde(default)]
    value: Value,
}

pub(super) async fn retrieve(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    body: Body,
) -> Response {
    match records(&app, caller, body).await {
        Ok(records) => Json(json!({"records": records})).into_response(),
        Err(failure) if failure.status == StatusCode::NOT_FOUND => error(failure, 2001),
        Err(failure) => error(failure.clone(), failure.status.as_u16()),
    }
}

/// Dify expects 403 for any trouble with the key.
pub(super) fn refusal(failure: Failure, headers: &HeaderMap) -> Response {
    let status = if failure.status == StatusCode::UNAUTHORIZED { StatusCode::FORBIDDEN } else { failure.status };
    error(Failure { status, ..failure }, if bearer(headers).is_none() { 1001 } else { 1002 })
}

fn error(failure: Failure, code: u16) -> Response {
    (failure.status, Extension(failure.clone()), Json(json!({"error_code": code, "error_msg": failure.message})))
        .into_response()
}

async fn records(app: &Arc<App>, caller: Caller, body: Body) -> Result<Vec<Value>, Failure> {
    let (received, served) = (body::receive(body, body::SMALL).await?, Arc::clone(app));
    let search = move || {
        let bytes = received.bytes()?;
        let request: Request =
            if bytes.trim_ascii().is_empty() { Request::default() } else { crate::from_json(body::value(&bytes)?)? };
        // Dify registers an endpoint with a probe that has no body, or no query.
        if request.query.trim().is_empty() {
            return Ok(Vec::new());
        }
        let session = served.session(caller, &request.knowledge_id)?;
        let search = SearchRequest {
            k: request.retrieval_setting.top_k,
            min_score: request.retrieval_setting.score_threshold,
            filter: request
                .metadata_condition
                .map(|conditions| filter(conditions, &session.clock()?))
                .transpose()?
                .and_then(|filter| filter.as_object().cloned()),
            // Its hit test puts a backslash before each quote.
            ..SearchRequest::new(request.query.replace("\\\"", "\""))
        };
        Ok(session.search(search)?.hits.into_iter().map(record).collect())
    };
    app.reads.enter(1).await?.run(search).await
}

fn record(hit: Hit) -> Value {
    let content = hit.location.headings.iter().chain([&hit.text]).map(String::as_str).collect::<Vec<_>>().join("\n");
    let mut metadata = hit.metadata;
    let own = [json!({"document_id": hit.id}), json!(hit.location), json!(hit.standing)];
    for (name, value) in own.into_iter().filter_map(|fields| fields.as_object().cloned()).flatten() {
        metadata.entry(name).or_insert(value);
    }
    json!({"content": content, "score": hit.score, "title": if hit.title.is_empty() { hit.id } else { hit.title }, "metadata": metadata})
}

fn filter(given: Conditions, clock: &Clock) -> Result<Value> {
    let any_name = |condition: Condition| {
        let names = list(&condition.name);
        let test = |name: &Value| {
            test(name.as_str().ok_or_else(|| Error::invalid("a condition's name is not a string"))?, &condition, clock)
        };
        Ok(json!({"or": names.iter().map(test).collect::<Result<Vec<_>>>()?}))
    };
    let tests = given.conditions.unwrap_or_default().into_iter().map(any_name).collect::<Result<Vec<_>>>()?;
    match given.logical_operator.as_deref() {
        Some("or") if !tests.is_empty() => Ok(json!({"or": tests})),
        None | Some("and" | "or") => Ok(json!({"and": tests})),
        Some(other) => Err(Error::Invalid(format!("unknown logical operator {other:?}"))),
    }
}

fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_else(|| vec![value.clone()])
}

fn test(
    name: &str,
    Condition { comparison_operator: operator, value, .. }: &Condition,
    clock: &Clock,
) -> Result<Value> {
    // Dify's forms do not keep 2024 and "2024" apart.
    let spellings = |value: &Value| {
        let scalar = serde_json::from_str(&text_of(value))
            .ok()
            .filter(|scalar: &Value| scalar.is_number() || scalar.is_boolean());
        std::iter::once(json!(text_of(value))).chain(scalar).collect::<Vec<_>>()
    };
    let any = |test: &str, operands: Vec<Value>| json!({"or": operands.into_iter().map(|operand| json!({name: {test: operand}})).collect::<Vec<_>>()});
    let texts = || list(value).iter().map(|item| json!(text_of(item))).collect();
    let members = || match value {
        Value::String(joined) => joined.split(',').map(|item| json!(item.trim())).collect(),
        other => list(other),
    };
    let empty = || if name == "time" { json!({name: null}) } else { json!({name: [null, ""]}) };
    let takes_value = !["empty", "not empty", "null", "not null"].contains(&operator.as_str());
    crate::error::require!(!takes_value || !value.is_null(), "the condition `{operator}` on {name:?} has no value");
    let (is_negated, filter) = match operator.as_str() {
        "contains" | "not contains" => (operator.starts_with("not"), any("contains", texts())),
        "start with" => (false, any("starts_with", texts())),
        "end with" => (false, any("ends_with", texts())),
        "is" | "=" | "is not" | "≠" => {
            (["is not", "≠"].contains(&operator.as_str()), any("eq", list(value).iter().flat_map(spellings).collect()))
        }
        "in" | "not in" => (operator.starts_with("not"), any("eq", members().iter().flat_map(spellings).collect())),
        "empty" | "null" | "not empty" | "not null" => (operator.starts_with("not"), empty()),
        ">" | "<" | "≥" | "≤" => {
            let test = [(">", "gt"), ("<", "lt"), ("≥", "gte")]
                .iter()
                .find(|(sign, _)| sign == operator)
                .map_or("lte", |(_, test)| test);
            (false, any(test, Vec::from_iter(spellings(value).pop())))
        }
        "after" => (false, any("gt", moments(name, value, clock)?)),
        "before" => {
            // As text, a bare date sorts before its own midnight.
            let date = |moment: Value| {
                moment
                    .as_str()
                    .and_then(|text| text.split_once("T00:00:00"))
                    .map_or(moment.clone(), |(date, _)| json!(date))
            };
            (false, any("lt", moments(name, value, clock)?.into_iter().map(date).collect()))
        }
        _ => return Err(Error::Invalid(format!("unknown comparison operator {operator:?}"))),
    };
    Ok(if is_negated { json!({"not": filter}) } else { filter })
}

/// A time may be stored as ISO text or as seconds since 1970, and given either way.
fn moments(name: &str, value: &Value, clock: &Clock) -> Result<Vec<Value>> {
    let seconds = value.as_f64().or_else(|| value.as_str().filter(|digits| digits.len() >= 9)?.parse().ok());
    let (micros, written) = match (seconds, value.as_str()) {
        (Some(seconds), _) => ((seconds * 1e6) as i64, clock.write((seconds * 1e6) as i64).unwrap_or_default()),
        (_, text) => (clock.moment(text.unwrap_or_default())?, text.unwrap_or_default().to_owned()),
    };
    Ok(std::iter::once(json!(written)).chain((name != "time").then(|| json!(micros / 1_000_000))).collect())
}
