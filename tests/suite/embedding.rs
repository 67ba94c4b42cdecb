//! Real models, which are fetched on first use, and mock servers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use laozhen::{Document, Embedder, Error, FALLBACK_MODEL, Index, Observer, Options, Purpose, Stage};
use serde_json::{Value, json};

use crate::support::{
    SMALL_MODEL, Scratch, command, embeddings, files_of, json_lines, mock_server, repo, run, sentence,
};

fn cosine(a: &Value, b: &Value) -> f64 {
    a.as_array()
        .unwrap()
        .iter()
        .zip(b.as_array().unwrap())
        .map(|(a, b)| a.as_f64().unwrap() * b.as_f64().unwrap())
        .sum()
}

/// A copy of the small model that a test may change.
fn model_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    Embedder::load(Some(SMALL_MODEL), &()).unwrap().save(folder.path()).unwrap();
    folder
}

fn assert_matches_reference(model: &str, reference_model: &str, pooling: &str, simd: &str) {
    let mut rows = json_lines("tests/fixtures/reference-vectors.jsonl");
    rows.retain(|row| row["model"] == reference_model && row["pooling"] == pooling);
    let texts: String = rows.iter().map(|row| format!("{}\n", json!({"text": row["text"]}))).collect();
    let ran = run(command(&["embed", "--model", model]).env("LAOZHEN_SIMD", simd), &texts);
    assert!(!rows.is_empty() && ran.lines().len() == rows.len(), "{}", ran.err);
    for (row, line) in rows.iter().zip(ran.lines()) {
        assert!(cosine(&row["vector"], &line["vector"]) >= 0.985, "{model} {pooling} {simd}: {}", row["text"]);
    }
}

#[test]
fn the_encoder_matches_f32_on_every_path() {
    let with_cls = model_folder();
    std::fs::write(with_cls.path().join("1_Pooling/config.json"), r#"{"pooling_mode_cls_token": true}"#).unwrap();
    for simd in ["avx512", "avx2", "portable"] {
        assert_matches_reference(SMALL_MODEL, SMALL_MODEL, "mean", simd);
        assert_matches_reference(with_cls.path().to_str().unwrap(), SMALL_MODEL, "cls", simd);
        assert_matches_reference(FALLBACK_MODEL, FALLBACK_MODEL, "mean", simd);
    }
}

#[cfg(feature = "fastembed")]
#[test]
fn an_onnx_model_runs_through_fastembed() {
    assert_matches_reference("Xenova/all-MiniLM-L6-v2", SMALL_MODEL, "mean", "");
}

#[test]
fn lower_casing_may_be_asked_for_only_in_the_sentence_config() {
    let folder = model_folder();
    let tokenizer = std::fs::read_to_string(folder.path().join("tokenizer.json")).unwrap();
    let mut tokenizer: Value = serde_json::from_str(&tokenizer).unwrap();
    tokenizer["normalizer"]["lowercase"] = false.into();
    std::fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    for lowers_case in [false, true] {
        std::fs::write(
            folder.path().join("sentence_bert_config.json"),
            json!({"do_lower_case": lowers_case}).to_string(),
        )
        .unwrap();
        let vectors = Embedder::load(folder.path().to_str(), &())
            .unwrap()
            .embed(&["Warranty POLICY", "warranty policy"], Purpose::Passage)
            .unwrap();
        assert_eq!(vectors[0] == vectors[1], lowers_case);
    }
}

#[test]
fn a_vector_does_not_depend_on_its_batch() {
    let embedder = Embedder::load(Some(SMALL_MODEL), &()).unwrap();
    let together = embedder.embed(&[&"long text ".repeat(200), "reset the router"], Purpose::Passage).unwrap();
    assert_eq!(together[1], embedder.embed(&["reset the router"], Purpose::Passage).unwrap()[0]);
}

#[test]
fn the_end_of_a_long_text_is_embedded() {
    let index = Scratch::with_model(SMALL_MODEL);
    let filler = "The committee reviewed the budget and approved the minutes. ".repeat(60);
    index.put(json!([{"id": "long", "text": format!("{filler}\n\n# Pets\nKittens sleep most of the day.")}, {"id": "short", "text": "The warehouse opens at nine."}]));
    let hit = index.ask(json!({"query": "baby cats napping", "mode": "semantic"})).hits.remove(0);
    assert!(hit.id == "long" && hit.text.contains("Kittens"));
}

#[test]
fn an_index_knows_its_model_by_content() {
    let (index, moved) = (Scratch::with_model(SMALL_MODEL), model_folder());
    Index::create(index.path(), moved.path().to_str()).unwrap();
    std::fs::write(moved.path().join("1_Pooling/config.json"), r#"{"pooling_mode": "cls"}"#).unwrap();
    let error = Index::open(index.path()).unwrap().search(&"anything".into()).unwrap_err();
    assert!(error.to_string().contains("is not the model that this index was built with"), "{error}");
    assert!(Index::create(index.path(), Some("none")).is_err());
}

#[test]
fn the_readme_search_puts_the_asked_policy_first() {
    let folder = tempfile::tempdir().unwrap();
    let search = |query| {
        run(command(&["search", "--json", query, "--from"]).arg(repo("eval/sample")).current_dir(&folder), "")
            .lines()
            .remove(0)
    };
    assert_eq!(search("Mate60 的保修政策")["hits"][0]["id"], "sample/产品/Mate60保修政策.md");
    assert_eq!(search("Mate99 的保修政策")["names"][0]["found"], false);
}

#[test]
fn only_a_hub_that_lacks_the_default_model_causes_the_fallback() {
    let files = model_folder();
    let served = files.path().to_owned();
    let serve = move |head: &str| {
        let name = head
            .split([' ', '\n'])
            .nth(1)
            .and_then(|path| path.strip_prefix(&format!("/{FALLBACK_MODEL}/resolve/main/")));
        name.and_then(|name| std::fs::read(served.join(name)).ok()).map_or((404, vec![]), |bytes| (200, bytes))
    };
    let mirror_with = |weights: Option<&'static str>| {
        let serve = serve.clone();
        mock_server(move |head, _| match weights.filter(|_| head.contains(".safetensors")) {
            Some(weights) => (200, weights.into()),
            None => serve(head),
        })
    };
    let mirror = mirror_with(None);
    let index_from = |hub: &str| {
        let folder = tempfile::tempdir().unwrap();
        let with_hub = |arguments| {
            run(command(arguments).current_dir(&folder).env("HF_ENDPOINT", hub).env("HF_HOME", folder.path()), "")
        };
        let outputs = (with_hub(&["index", "-"]), with_hub(&["stats"]));
        let cached = files_of(&folder.path().join("laozhen")).iter().filter(|path| path.is_dir()).count();
        assert_eq!(cached, usize::from(outputs.0.status == 0), "only a usable model is kept");
        outputs
    };
    let (indexed, stats) = index_from(&mirror);
    assert!(
        indexed.status == 0 && indexed.err.contains(FALLBACK_MODEL) && stats.out.contains("reindex --model"),
        "{}",
        indexed.err
    );
    for hub in
        [mock_server(|_, _| (500, vec![])), mock_server(|_, _| (200, b"<html>".into())), mirror_with(Some("<html>"))]
    {
        let (indexed, stats) = index_from(&hub);
        assert!(
            indexed.status == 1
                && ["HF_ENDPOINT", "local folder", "--model none"].iter().all(|way| indexed.err.contains(way)),
            "{}",
            indexed.err
        );
        assert!(stats.err.contains("no index"));
    }
}

#[test]
fn a_server_is_retried_and_gets_the_key() {
    let calls = AtomicUsize::new(0);
    let url = mock_server(move |head, body| match calls.fetch_add(1, SeqCst) {
        0 => (429, vec![]),
        1 => (503, vec![]),
        _ if head.starts_with("POST /v1/embeddings") && head.contains("Bearer secret") && body.contains("\"m3\"") => {
            (200, embeddings(body))
        }
        _ => (401, vec![]),
    });
    let texts = "{\"text\": \"A\"}\n{\"text\": \"B\"}\n".repeat(12);
    let ran =
        run(command(&["embed", "--model", &format!("{url}/v1#m3")]).env("LAOZHEN_EMBEDDING_KEY", "secret"), &texts);
    let peaks: Vec<bool> =
        ran.lines().iter().map(|line| line["vector"]['A' as usize % 32].as_f64() > Some(0.9)).collect();
    assert_eq!(peaks, [true, false].repeat(12), "{}", ran.err);
}

#[test]
fn a_server_that_hangs_or_returns_rubbish_is_a_clear_error() {
    let hanging = mock_server(|_, _| {
        std::thread::sleep(std::time::Duration::from_secs(3));
        (200, vec![])
    });
    let replying = |reply: &'static str| mock_server(move |_, _| (200, reply.into()));
    for (url, cause) in [
        (hanging, "timeout"),
        (replying("<html>"), "not embeddings"),
        (replying(r#"{"data": []}"#), "do not answer"),
        (replying(r#"{"data": [{"embedding": [0, 0]}]}"#), "all zeros"),
    ] {
        let ran = run(command(&["embed", "--model", &url]).env("LAOZHEN_EMBEDDING_TIMEOUT", "1"), "{\"text\": \"A\"}");
        assert!(ran.status == 1 && ran.err.contains(cause), "{}", ran.err);
    }
}

#[test]
fn a_large_import_is_searchable_first_and_resumes() {
    struct StopsHalfWay;

    impl Observer for StopsHalfWay {
        fn progress(&self, stage: Stage, done: u64, _: u64) {
            DONE.store(if stage == Stage::Embed { done as usize } else { 0 }, SeqCst);
        }

        fn should_stop(&self) -> bool {
            DONE.load(SeqCst) >= 128
        }
    }
    static DONE: AtomicUsize = AtomicUsize::new(0);
    static EMBEDDED: AtomicUsize = AtomicUsize::new(0);
    let index = Scratch::with_model(&mock_server(|_, body| {
        EMBEDDED.fetch_add(body.matches("第").count(), SeqCst);
        (200, embeddings(body))
    }));
    let mut random = fastrand::Rng::with_seed(13);
    let documents: Vec<_> =
        (0..300).map(|id| Document::new(id.to_string(), format!("第{id}号 {}", sentence(&mut random, 9)))).collect();
    let interrupted =
        Options { observer: Some(Arc::new(StopsHalfWay)), ..Options::default() }.open(index.path()).unwrap();
    assert!(matches!(interrupted.add(documents), Err(Error::Interrupted)));
    let response = index.ask("299号");
    assert_eq!((&*response.hits[0].id, response.pending_vectors), ("299", 172));

    index.finish().unwrap();
    assert_eq!((index.ask("299号").pending_vectors, EMBEDDED.load(SeqCst)), (0, 300), "nothing is embedded twice");
    index.reindex(Some(SMALL_MODEL), None).unwrap();
    assert_eq!((index.stats().unwrap().dimensions, &*index.ids("299号")[0]), (Some(384), "299"));
}
