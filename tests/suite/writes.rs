//! Writes say what happened, and lose nothing that they do not name.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use laozhen::sync::{SyncOptions, SyncReport};
use laozhen::{Document, Index};
use rayon::prelude::*;
use serde_json::json;

use crate::support::{SMALL_MODEL, Scratch, embeddings, mock_server, run};

fn sync(index: &Scratch) -> SyncReport {
    index.sync(index.folder.path().join("盘"), &SyncOptions::default()).unwrap()
}

fn line(id: &str, text: &str) -> String {
    format!("{}\n", json!({"id": id, "text": text}))
}

#[test]
fn an_id_belongs_to_one_file_at_a_time() {
    let index = Scratch::of(json!([{"id": "direct", "text": "丙通知"}]));
    let first = index.write("盘/a.jsonl", line("x", "甲通知"));
    index.write("盘/b.jsonl", line("x", "乙通知"));
    let report = sync(&index);
    assert!(
        report.added == 1 && report.failed[0].file == "盘/b.jsonl" && report.failed[0].cause.contains("盘/a.jsonl")
    );
    let taking = index.add_file("uploads", "c.jsonl", (line("x", "丁") + &line("direct", "丁")).as_bytes()).unwrap();
    assert_eq!((taking.added, taking.failed.len()), (0, 2));
    std::fs::remove_file(first).unwrap();
    assert_eq!(sync(&index).failed, []);
    assert_eq!(index.get("x", None).unwrap().unwrap().text, "乙通知");
}

#[test]
fn a_folder_does_not_take_the_name_of_the_uploads() {
    let index = Scratch::with_model("none");
    index.add_file("uploads", "a.txt", "通知".as_bytes()).unwrap();
    let folder = index.write("uploads/b.txt", "别的").with_file_name("");
    assert!(index.sync(folder, &SyncOptions::default()).unwrap_err().to_string().contains("--root"));
    assert_eq!(index.ids("通知"), ["uploads/a.txt"]);
}

#[test]
fn rows_that_are_gone_are_not_found_while_another_row_is_bad() {
    for (bad_row, id_column) in [(",无编号", Some("编号")), ("K9,\"没有闭合", None)] {
        let index = Scratch::with_model("none");
        let columns = laozhen::sync::Columns { id_column: id_column.map(Into::into), ..Default::default() };
        let options = SyncOptions { columns, ..Default::default() };
        let file = index.write("盘/a.csv", "编号,名称\nK1,远山\nK2,近水\nK3,清风");
        index.sync(&file, &options).unwrap();
        index.write("盘/a.csv", format!("编号,名称\nK1,远山\n{bad_row}\nK3,清风"));
        assert!(index.sync(&file, &options).unwrap().failed[0].cause.starts_with("row 3"));
        assert_eq!(["远山", "近水", "清风"].map(|name| index.ids(name).len()), [1, 0, 1]);
    }
}

#[test]
fn an_upload_without_text_fails_and_leaves_the_old_version() {
    let index = Scratch::with_model("none");
    for (name, empty) in [("a.html", "<img src=a.png>"), ("a.txt", " ")] {
        index.add_file("uploads", name, "保修两年".as_bytes()).unwrap();
        assert!(index.add_file("uploads", name, empty.as_bytes()).unwrap_err().to_string().contains("no text"));
    }
    assert_eq!(index.ids("保修").len(), 2);
}

#[test]
fn a_refused_passage_costs_only_its_own_vector_and_is_tried_again() {
    for files in [3, 300] {
        let refuses = Arc::new(AtomicBool::new(true));
        let flag = Arc::clone(&refuses);
        let index =
            Scratch::with_model(&mock_server(move |_, body| match flag.load(Relaxed) && body.contains("违禁") {
                true => (400, b"filtered".into()),
                false => (200, embeddings(body)),
            }));
        (0..files).for_each(|number| _ = index.write(&format!("盘/{number}.txt"), format!("通知{number}")));
        index.write("盘/1a.txt", "违禁品清单");
        for _ in 0..2 {
            let ran = run(&mut index.command(&["index", "盘"]), "");
            assert!(ran.status == 1 && ran.err.contains("盘/1a.txt: passage 0"), "{}", ran.err);
        }
        let stats = index.stats().unwrap();
        assert_eq!((stats.documents, stats.pending_vectors, stats.refused_passages), (files + 1, 0, 1));
        assert_eq!(index.ids(json!({"query": "违禁品", "mode": "lexical"})), ["盘/1a.txt"]);
        refuses.store(false, Relaxed);
        assert_eq!((sync(&index).failed, index.stats().unwrap().refused_passages), (vec![], 0));
    }
}

#[test]
fn json_lines_are_decoded_as_a_whole_and_never_with_replacements() {
    let ascii: String = (0..30_000).map(|id| line(&id.to_string(), "plain ascii text, and more of it")).collect();
    let text = ascii + &line("a", "医院") + &line("b", "门诊部在二楼，挂号请到一楼大厅。");
    let mut bytes = encoding_rs::GBK.encode(&text).0.into_owned();
    let index = Scratch::with_model("none");
    assert_eq!(index.add_json_lines(&bytes[..], "input", &[]).unwrap().added, 30_002);
    assert_eq!(index.get("a", None).unwrap().unwrap().text, "医院");
    let at = bytes.len() - 9;
    bytes[at] = 0xFF;
    index.write("盘/a.jsonl", bytes);
    let report = sync(&index);
    assert!(report.added == 0 && report.failed[0].cause.starts_with("line 30002: "), "{report:?}");
}

#[test]
fn an_exclusion_drops_the_document_wherever_the_word_is() {
    let index = Scratch::of_texts(&[
        "数据安全管理办法",
        &format!("# 甲\n数据安全。{}\n# 乙\n本文是草案。", "铺垫。".repeat(300)),
    ]);
    assert_eq!(index.ids("\"数据安全\" -草案"), ["0"]);
}

#[test]
fn parallel_calls_on_a_cold_index_do_not_deadlock() {
    let scratch = Scratch::with_model(SMALL_MODEL);
    scratch.put((0..8).map(|id| json!({"id": id, "title": id.to_string(), "text": "warranty ".repeat(20)})).collect());
    let index = Index::open(scratch.path()).unwrap();
    let found = (0..32).into_par_iter().with_max_len(1).map(|number| {
        index.add([Document::new(format!("n{number}"), "note")]).unwrap().into_result().unwrap();
        index.search(&"warranty".into()).unwrap().hits.len()
    });
    assert!(found.min().unwrap() >= 8);
}

#[test]
fn a_trec_run_has_each_document_once_under_a_name_of_its_own() {
    let long = "# 甲\n保修。\n# 乙\n保修。".to_owned() + &"铺垫。".repeat(300);
    let index = Scratch::of(json!([{"id": "a b", "text": long}, {"id": "a%20b", "text": "保修"}]));
    let ran = run(
        &mut index.command(&["search", "--queries", "-", "--trec", "--passages", "3"]),
        r#"{"_id": "", "text": "保修"}"#,
    );
    let mut rows: Vec<Vec<&str>> = ran.out.lines().map(|row| row.split(' ').take(3).collect()).collect();
    rows.sort();
    assert_eq!(rows, [["1", "Q0", "a%20b"], ["1", "Q0", "a%2520b"]]);
}

#[test]
fn printed_json_holds_no_raw_controls() {
    let text = "保修\u{9B}31m\u{202E}\u{7F}";
    let index = Scratch::of(json!([{"id": "a", "text": text}, {"id": "b", "text": "乙"}]));
    run(&mut index.command(&["forget", "b", "--actor", text]), "");
    for arguments in [&["get", "a"][..], &["export"], &["audit"], &["search", "保修", "--json"]] {
        let ran = run(&mut index.command(arguments), "");
        assert!(!ran.out.contains(['\u{9B}', '\u{202E}', '\u{7F}']) && ran.lines()[0].to_string().contains(text));
    }
}

#[test]
fn a_very_long_text_becomes_parts_that_share_its_readers_and_its_erasure() {
    let index = Scratch::with_model("none");
    index.write("盘/a.log", format!("---\nreaders: ops\n---\n{}the needle", "line\n".repeat(250_000)));
    assert_eq!(sync(&index).added, 2);
    assert_eq!(
        [index.ids("needle"), index.ids(json!({"query": "needle", "groups": ["ops"]}))],
        [vec![], vec!["盘/a.log#2"]]
    );
    let request = laozhen::ForgetRequest { ids: vec!["盘/a.log".into()], ..Default::default() };
    assert_eq!(index.forget(&request).unwrap().documents.len(), 2);
}

#[test]
fn a_report_lists_only_the_first_rejections() {
    let index = Scratch::with_model("none");
    let report = index.add((0..1500).map(|_| Document::new("", "文"))).unwrap();
    assert_eq!((report.rejected.len(), report.more_rejected), (1000, 500));
    let failed = index.add_json_lines("{}\n".repeat(1500).as_bytes(), "input", &[]).unwrap().failed;
    assert_eq!((failed.len(), &*failed[100].cause), (101, "and 1400 more rows or lines"));
}
