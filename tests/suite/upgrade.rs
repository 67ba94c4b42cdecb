//! An index of a released format opens whole, without its source files.

use std::fs;

use laozhen::{Document, FORMAT_VERSION, Index, WordList};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{command, copy_folder, ids, json_lines, repo, request_of, run};

const RELEASED_FORMATS: [u32; 1] = [1];

/// Every later release must open this index and answer from it, unchanged or through a migration.
#[test]
fn the_frozen_index_of_each_format_still_answers() {
    for version in RELEASED_FORMATS {
        let (fixture, folder) = (format!("tests/fixtures/format-{version}"), tempfile::tempdir().unwrap());
        copy_folder(&repo(&format!("{fixture}/index")), folder.path());
        let index = Index::open(folder.path()).unwrap();
        for line in json_lines(&format!("{fixture}/documents.jsonl")) {
            let document = Document::from_json(line, &[]).unwrap();
            assert_eq!(index.get(&document.id, document.scope.as_deref()).unwrap(), Some(document));
        }
        for mut line in json_lines(&format!("{fixture}/queries.jsonl")) {
            let first: Value = line.as_object_mut().unwrap().remove("first").unwrap();
            assert_eq!(index.search(&request_of(line.clone())).unwrap().hits[0].id, first, "{line}");
        }
        assert_eq!(index.audit_log().unwrap().len(), 1);
    }
}

fn old_share() -> TempDir {
    let folder = TempDir::new().unwrap();
    copy_folder(&repo("tests/fixtures/format-1/share-index"), folder.path());
    folder
}

fn found(index: &Index, request: Value) -> Vec<String> {
    let mut ids = ids(&index.search(&request_of(request)).unwrap());
    ids.sort();
    ids
}

#[test]
fn rules_lists_freezes_and_erasures_survive() {
    let folder = old_share();
    let index = Index::open(folder.path()).unwrap();
    assert!(fs::read_to_string(folder.path().join("manifest")).unwrap().contains(&format!("format {FORMAT_VERSION},")));
    assert_eq!((index.settings().unwrap().rules.len(), index.audit_log().unwrap().len()), (3, 1));
    assert_eq!(index.word_list(WordList::Words).unwrap().trim(), "小蓝本 10 nz");
    assert_eq!(found(&index, json!({"query": "员工手册"})), ["盘/公告/放假.md"]);
    assert_eq!(found(&index, json!({"query": "通知"})), ["盘/公告/放假.md"]);
    assert_eq!(found(&index, json!({"query": "报价", "scope": "acme"})), ["盘/acme/报价.md"]);
    assert!(index.delete(&["m1"], Some("lin")).is_err(), "the scope is frozen");
    let revived = index.add_file("uploads", "又一份.md", "# 作废通知\n\n这份通知已经作废。\n".as_bytes()).unwrap();
    assert_eq!((revived.added, revived.forgotten), (0, 1));
}

#[test]
fn access_is_derived_as_if_this_release_had_indexed_the_files() {
    let folder = old_share();
    let index = Index::open(folder.path()).unwrap();
    let readable = |group: &str| found(&index, json!({"query": "调薪", "groups": [group]}));
    assert_eq!(readable("hr"), ["盘/人事/调薪.md", "盘/人事/高管.md"]);
    let rules = json!([{"path": "**", "public": true}, {"path": "人事/**", "readers": ["hr", "fin"]}, {"path": "acme/**", "scope": "acme"}]);
    index.update_settings(json!({"rules": rules})).unwrap();
    assert_eq!(readable("fin"), ["盘/人事/调薪.md"], "the other file names its own readers");
    assert!(index.get("盘/人事/调薪.md", None).unwrap().unwrap().metadata.is_empty());

    index.add_file("uploads", "a.md", "乙方的合同已经修订。".as_bytes()).unwrap();
    assert!(found(&index, json!({"query": "合同"})).is_empty());
    assert_eq!(index.get("uploads/a.md", Some("bolt")).unwrap().unwrap().text, "乙方的合同已经修订。");
}

#[test]
fn an_index_that_must_stay_as_it_is_can_be_checked_and_copied() {
    let (folder, target) = (old_share(), TempDir::new().unwrap());
    let manifest = || fs::read(folder.path().join("manifest")).unwrap();
    let before = manifest();
    assert_eq!(Index::check(folder.path()).unwrap().audit_entries, 1);
    run(command(&["upgrade", "--to"]).arg(target.path()).arg("--index").arg(folder.path()), "");
    assert_eq!(manifest(), before);
    assert!(fs::read_to_string(target.path().join("manifest")).unwrap().contains(&format!("format {FORMAT_VERSION},")));
    assert_eq!(Index::open(target.path()).unwrap().stats().unwrap().documents, 6);
}

#[test]
fn reading_an_unchanged_file_again_keeps_the_time_at_which_it_was_learnt() {
    let folder = old_share();
    let index = Index::open(folder.path()).unwrap();
    let upload = |options: Value| {
        let options = laozhen::from_json(options).unwrap();
        index.upload("uploads", "b.md", "住宿标准".as_bytes(), &options).unwrap();
        jiff::Timestamp::now().to_string()
    };
    index.update_settings(json!({"rules": [{"path": "**", "key": "通知", "readers": ["hr"]}]})).unwrap();
    let learnt = upload(json!({"readers": ["hr"]}));
    upload(json!({"readers": ["hr", "board"]}));
    assert_eq!(found(&index, json!({"query": "住宿", "groups": ["hr"], "known_at": learnt})), ["uploads/b.md"]);
}
