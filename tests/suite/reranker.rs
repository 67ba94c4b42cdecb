//! Rerankers: a real cross-encoder, which is fetched on first use, and mock servers.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{SMALL_MODEL, Scratch, mock_server, run};

const SMALL_RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

fn printers() -> Scratch {
    Scratch::of(json!([
        {"id": "short", "text": "打印机卡纸"},
        {"id": "liked", "text": "打印机卡纸时打开后盖，取出纸张"},
        {"id": "hidden", "text": "打印机卡纸的机密记录，请打开后盖", "readers": ["it"]},
        {"id": "sibling", "text": "HP2 打印机缺墨时打开后盖"},
        {"id": "named", "text": "HP1 打印机缺墨"},
    ]))
}

/// Likes the texts that say to open something, and answers in the shape that the path calls for, best first.
fn reply(head: &str, request: &str, [liked, other]: [f64; 2]) -> Vec<u8> {
    let request: Value = serde_json::from_str(request).unwrap();
    let (texts, field) = match head.split(' ').nth(1).unwrap() {
        "/rerank" => (&request["texts"], "score"),
        "/v1/rerank" => (&request["documents"], "relevance_score"),
        _ => (&request["input"]["documents"], "relevance_score"),
    };
    let score = |text: &Value| if text.as_str().unwrap().contains("打开") { liked } else { other };
    let scored = texts.as_array().unwrap().iter().enumerate().rev();
    let results: Vec<Value> = scored.map(|(index, text)| json!({"index": index, field: score(text)})).collect();
    let body = match (field, request.get("input")) {
        ("score", _) => json!(results),
        (_, None) => json!({"results": results}),
        _ => json!({"output": {"results": results}}),
    };
    body.to_string().into()
}

#[test]
fn each_kind_of_server_reorders_the_hits() {
    let index = printers();
    assert_eq!((index.ids("打印机卡纸")[0].as_str(), index.ask("打印机卡纸").reranked), ("short", None));
    for (path, scores) in
        [("/v1/rerank#m", [0.99, 0.01]), ("/rerank", [0.9, 0.0]), ("/api/v1/services/rerank/x#m", [6.0, -7.0])]
    {
        let url = mock_server(move |head, request| (200, reply(head, request, scores)));
        index.update_settings(json!({"reranker": url + path})).unwrap();
        let response = index.ask(json!({"query": "打印机卡纸", "explain": true}));
        assert_eq!((response.hits[0].id.as_str(), response.reranked), ("liked", Some(true)), "{path}");
        assert!(response.hits[0].explain.as_ref().unwrap().rerank_score.unwrap() > 0.8);
        assert_eq!(index.ids(json!({"query": "打印机卡纸", "rerank": false}))[0], "short");
    }
}

#[test]
fn a_server_sees_no_hidden_passage_and_lifts_no_sibling() {
    let (index, seen) = (printers(), Arc::new(Mutex::new(String::new())));
    let log = Arc::clone(&seen);
    let url = mock_server(move |head, request| {
        log.lock().push_str(request);
        (200, reply(head, request, [1.0, 0.0]))
    });
    index.update_settings(json!({"reranker": url + "/v1/rerank"})).unwrap();
    assert!(!index.ids("HP1 打印机缺墨").contains(&"sibling".into()));
    assert!(seen.lock().contains("取出纸张") && !seen.lock().contains("机密"));
}

#[test]
fn a_search_answers_without_a_failing_server_and_says_so() {
    let index = printers();
    let plain = index.ask("打印机卡纸").hits;
    for (status, body) in
        [(503, "busy"), (200, "<html>"), (200, r#"{"results": [{"index": 0, "relevance_score": 1}]}"#)]
    {
        let url = mock_server(move |_, _| (status, body.into()));
        index.update_settings(json!({"reranker": url})).unwrap();
        let response = index.ask("打印机卡纸");
        assert_eq!((json!(response.hits), response.reranked), (json!(plain), Some(false)), "{body}");
    }
    let ran = run(&mut index.command(&["search", "卡纸"]), "");
    assert!(ran.status == 0 && ran.err.contains("not reranked"), "{}", ran.err);
}

#[test]
fn a_cross_encoder_knows_an_answer_from_a_repeated_question() {
    let index = Scratch::of_texts(&[
        "How many people live in Berlin? Nobody here knows.",
        "Berlin has 3.5 million inhabitants.",
    ]);
    let ran = run(&mut index.command(&["settings", &format!("--reranker={SMALL_RERANKER}")]), "");
    assert_eq!(ran.lines()[0]["reranker"], SMALL_RERANKER, "{}", ran.err);
    index.put(json!([{"id": "2", "text": "Many people visit the museums of Paris."}]));
    let hits = index.ask(json!({"query": "How many people live in Berlin?", "explain": true})).hits;
    let score =
        |id: &str| hits.iter().find(|hit| hit.id == id).unwrap().explain.as_ref().unwrap().rerank_score.unwrap();
    assert!(score("1") > 0.99 && score("2") < 0.01);

    let refused = index.update_settings(json!({"reranker": SMALL_MODEL})).unwrap_err().to_string();
    assert!(refused.contains("no cross-encoder"), "{refused}");
}
