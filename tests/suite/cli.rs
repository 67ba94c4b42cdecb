//! The real binary.

use serde_json::json;

use crate::support::{Scratch, command, repo, run};

#[test]
fn bad_lines_are_named_and_the_rest_are_kept() {
    let index = Scratch::with_model("none");
    index.write("d/a.jsonl", "{\"id\": 1, \"text\": \"甲\"}\n{oops\n\n{\"id\": 2, \"text\": \"乙\", \"reader\": [\"hr\"]}\n{\"id\": 3, \"text\": \"丙\", \"dept\": \"售后\"}");
    let ran = run(&mut index.command(&["index", "d/a.jsonl", "--metadata-field", "dept"]), "");
    assert_eq!(ran.status, 1);
    assert!(ran.out.starts_with("2 documents indexed, 2 failed"), "{}", ran.out);
    assert!(
        ran.err.contains("a.jsonl: line 2: not valid JSON")
            && ran.err.contains("a.jsonl: line 4: unknown field `reader`")
            && ran.err.contains("metadata")
    );
    assert_eq!(index.ids(json!({"query": "甲乙丙", "filter": {"dept": "售后"}})), ["3"]);
}

#[test]
fn the_exit_status_tells_no_hits_from_failure_and_wrong_usage() {
    let index = Scratch::of_texts(&["内容"]);
    let status = |arguments: &[&str]| run(&mut index.command(arguments), "").status;
    assert_eq!(
        [status(&["search", "别的"]), status(&["search", " "]), status(&["search", "x", "--mode", "fuzzy"])],
        [0, 1, 2]
    );
    let missing = run(command(&["search", "内容"]).current_dir(&index.folder), "");
    assert!(missing.status == 1 && missing.err.contains("no index in"));
}

#[test]
fn a_file_of_queries_gives_a_line_for_each() {
    let index = Scratch::of(json!([{"id": "a b", "text": "报销"}, {"id": "c", "text": "报销", "scope": "u"}]));
    let queries = "{\"_id\": \"q1\", \"text\": \"报销\"}\n{\"_id\": \"q2\", \"query\": \"\"}\n{\"_id\": \"q3\", \"query\": \"报销\", \"scope\": \"u\"}";
    let lines = run(&mut index.command(&["search", "--queries", "-", "--json"]), queries).lines();
    assert_eq!(
        lines.iter().map(|line| line["hits"].as_array().map(Vec::len)).collect::<Vec<_>>(),
        [Some(1), None, Some(2)]
    );
    let trec = run(&mut index.command(&["search", "--queries", "-", "--trec", "-k", "1"]), queries).out;
    assert!(
        trec.starts_with("q1 Q0 a%20b 1 0.") && trec.lines().count() == 2 && trec.ends_with(" laozhen\n"),
        "{trec}"
    );
}

#[test]
fn a_documents_text_cannot_command_the_terminal() {
    let index = Scratch::of(json!([{"id": "\u{1B}[2J", "title": "\u{202E}\u{9B}", "text": "内容\u{1B}]0;x\u{7}"}]));
    let out = run(index.command(&["search", "内容"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"), "").out;
    assert!(
        out.contains("\u{1B}[31m内容")
            && !["\u{1B}[2J", "\u{1B}]", "\u{202E}", "\u{9B}", "\u{7}"].iter().any(|command| out.contains(command)),
        "{out:?}"
    );
}

#[test]
fn time_reads_lines_and_ignores_the_machines_zone() {
    let ran = run(
        command(&["time", "--json"]).env("TZ", "America/New_York"),
        "{\"text\": \"说好上周三交\", \"now\": \"2025-10-15T02:00:00Z\"}",
    );
    let span = json!({"text": "上周三", "start": "2025-10-08T00:00:00+08:00", "end": "2025-10-09T00:00:00+08:00", "char_start": 2, "char_end": 5});
    assert_eq!(ran.lines(), [json!({"spans": [span]})]);
}

#[test]
fn eval_takes_a_users_own_queries() {
    let index = Scratch::with_model("none");
    index.sync(repo("eval/sample"), &Default::default()).unwrap();
    let report = run(index.command(&["eval", "--json"]).arg(repo("eval/sample-queries.csv")), "").lines().remove(0);
    assert!(
        report["modes"][0]["hit5"]["mean"].as_f64() > Some(0.85) && report["threshold"]["unanswerable"] == 40,
        "{report}"
    );
}

#[test]
fn watch_keeps_the_index_current() {
    let index = Scratch::with_model("none");
    let first = index.write("d/甲.txt", "通知");
    let mut watcher = index.command(&["index", "d", "--watch"]).spawn().unwrap();
    let becomes = |expected: &str| {
        (0..300).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            index.ids("通知") == [expected]
        })
    };
    let saw_first = becomes("d/甲.txt");
    std::fs::rename(&first, first.with_file_name("乙.txt")).unwrap();
    let saw_second = becomes("d/乙.txt");
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(saw_first && saw_second);
}
