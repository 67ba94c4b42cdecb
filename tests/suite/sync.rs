//! Keeping an index in step with a folder.

use std::fs;

use laozhen::sync::{SyncOptions, SyncReport};
use laozhen::{Error, ForgetRequest};
use serde_json::json;

use crate::support::{Scratch, embeddings, mock_server};

fn sync_with(index: &Scratch, folder: &str, options: SyncOptions) -> Result<SyncReport, Error> {
    index.sync(index.folder.path().join(folder), &options)
}

fn sync(index: &Scratch) -> SyncReport {
    sync_with(index, "盘", SyncOptions::default()).unwrap()
}

#[test]
fn only_what_changed_is_embedded() {
    let index = Scratch::with_model(&mock_server(|_, body| (200, embeddings(body))));
    let manual = |term: &str| format!("# 手册\n## 保修\n保修{term}。\n## 退货\n七天内可退。\n## 运费\n满百包邮。");
    index.write("盘/手册.md", manual("一年"));
    let note = index.write("盘/便条.txt", "钥匙在前台。");
    assert_eq!(sync(&index).embedded, 4);
    assert_eq!(sync(&index).unchanged_files, 2);
    index.write("盘/手册.md", manual("两年"));
    assert_eq!(sync(&index).embedded, 1);
    fs::rename(&note, note.with_file_name("备忘.txt")).unwrap();
    let report = sync(&index);
    assert_eq!((report.added, report.removed, report.embedded), (1, 1, 0));
    assert_eq!(
        index.ids(json!({"query": "钥匙", "filter": {"root": "盘", "path": {"ends_with": ".txt"}}})),
        ["盘/备忘.txt"]
    );
}

#[test]
fn only_the_folders_own_vanished_documents_are_removed() {
    let index = Scratch::of(json!([{"id": "盘/手写.txt", "text": "通知"}]));
    let gone = index.write("盘/甲.txt", "通知甲");
    index.write("盘/表.csv", "内容,人\n通知乙,张三\n通知丙,李四");
    index.write("别处/甲.txt", "通知丁");
    sync(&index);
    sync_with(&index, "别处", SyncOptions::default()).unwrap();
    fs::remove_file(gone).unwrap();
    index.write("盘/表.csv", "内容,人\n通知乙,张三");

    let plan = sync_with(&index, "盘", SyncOptions { dry_run: true, ..SyncOptions::default() }).unwrap();
    assert_eq!(
        (plan.read_files, plan.removed_files, index.stats().unwrap().documents),
        (vec!["盘/表.csv".into()], vec!["盘/甲.txt".into()], 5)
    );
    sync(&index);
    assert_eq!(index.sorted_ids("通知"), ["别处/甲.txt", "盘/手写.txt", "盘/表.csv#表:2"]);
    index.write("再一处/盘/乙.txt", "同名的另一个文件夹");
    assert!(sync_with(&index, "再一处/盘", SyncOptions::default()).unwrap_err().to_string().contains("--root"));
}

#[test]
fn a_missing_empty_or_gutted_folder_deletes_nothing_unasked() {
    let index = Scratch::with_model("none");
    let files: Vec<_> = (0..30).map(|number| index.write(&format!("盘/{number}.txt"), "内容")).collect();
    sync(&index);
    let refusal = || sync_with(&index, "盘", SyncOptions::default()).unwrap_err().to_string();
    files[..20].iter().for_each(|file| fs::remove_file(file).unwrap());
    assert!(refusal().contains("20 of the 30 files"));
    files[20..].iter().for_each(|file| fs::remove_file(file).unwrap());
    assert!(refusal().contains("is empty"));
    fs::remove_dir(index.folder.path().join("盘")).unwrap();
    assert!(refusal().contains('盘') && index.stats().unwrap().documents == 30);
    fs::create_dir(index.folder.path().join("盘")).unwrap();
    assert_eq!(sync_with(&index, "盘", SyncOptions { force: true, ..SyncOptions::default() }).unwrap().removed, 30);
}

#[test]
fn hidden_ignored_and_linked_files_and_the_index_are_skipped() {
    let index = Scratch::with_model("none");
    for name in ["留下.txt", ".隐藏.txt", "~$锁.docx", "草稿/甲.txt"] {
        index.write(name, "内容");
    }
    index.write(".gitignore", "草稿/");
    let outside = tempfile::NamedTempFile::with_suffix(".txt").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(outside.path(), index.folder.path().join("链接.txt")).unwrap();
    let report = sync_with(&index, "", SyncOptions { root: Some("r".into()), ..SyncOptions::default() }).unwrap();
    assert_eq!((report.read_files, report.failed), (vec!["r/留下.txt".into()], vec![]));
}

#[test]
fn rules_decide_who_reads_and_a_bad_file_keeps_its_last_version() {
    let index = Scratch::with_model(&mock_server(|_, body| (200, embeddings(body))));
    index.write("盘/人事/工资.txt", "调整通知");
    index.write("盘/公告.txt", "放假通知");
    let seen_by = |groups: &[&str]| index.sorted_ids(json!({"query": "通知", "groups": groups}));
    sync(&index);

    index.write("盘/人事/工资.txt", [0, 1, 2]);
    index
        .update_settings(json!({"rules": [{"path": "人事/**", "readers": ["hr"], "metadata": {"dept": "人事"}}]}))
        .unwrap();
    let report = sync(&index);
    assert_eq!((report.failed.len(), report.embedded), (2, 0));
    assert_eq!([seen_by(&[]), seen_by(&["hr"])], [vec![], vec!["盘/人事/工资.txt"]], "the uncovered file is withdrawn");

    index
        .update_settings(json!({"rules": [{"path": "**", "public": true}, {"path": "人事", "readers": ["hr"]}]}))
        .unwrap();
    sync(&index);
    assert_eq!(seen_by(&[]), ["盘/公告.txt"]);

    index.write("盘/人事/招聘/启事.txt", "招聘通知");
    let rules = json!([
        {"path": "人事/**", "readers": ["hr"]},
        {"path": "人事/招聘/**", "public": true},
        {"path": "**/*.txt", "public": true},
        {"path": "**", "readers": ["staff"]},
    ]);
    index.update_settings(json!({"rules": rules})).unwrap();
    sync(&index);
    assert_eq!(seen_by(&["staff"]), ["盘/人事/招聘/启事.txt", "盘/公告.txt"], "wider rules open nothing");

    let rules = json!([{"path": "人事/**", "readers": ["hr"]}, {"path": "**/*.txt", "readers": ["staff"]}]);
    index.update_settings(json!({"rules": rules})).unwrap();
    sync(&index);
    assert_eq!(seen_by(&["staff"]), ["盘/公告.txt"], "overlapping rules must both allow a reader");
}

#[test]
fn columns_belong_to_the_file_that_they_were_given_for() {
    let index = Scratch::with_model("none");
    index.write("盘/客户.csv", "编号,名称\nK1,远山商贸");
    index.write("盘/库存.csv", "货品,数量\n纸箱,30");
    let columns = laozhen::sync::Columns { id_column: Some("编号".into()), ..Default::default() };
    sync_with(&index, "盘/客户.csv", SyncOptions { columns, ..Default::default() }).unwrap();
    assert_eq!(sync(&index).failed, []);
    assert_eq!([index.ids("远山"), index.ids("纸箱")], [["K1"], ["盘/库存.csv#库存:2"]]);
}

#[test]
fn a_later_edition_supersedes_an_earlier_one_whole() {
    let index = Scratch::with_model("none");
    index.update_settings(json!({"rules": [{"path": "差旅制度*", "key": "差旅制度"}]})).unwrap();
    index.write("盘/差旅制度2025.md", "## 住宿\n每晚五百元。");
    index.write("盘/差旅制度2024.md", "## 住宿\n每晚四百元。\n## 洗衣\n可以报销洗衣费。");
    sync(&index);
    assert_eq!([index.ids("住宿"), index.ids("洗衣费")], [["盘/差旅制度2025.md"]; 2]);
    assert_eq!(index.ids("2024年的住宿标准"), ["盘/差旅制度2024.md"]);
}

#[test]
fn a_forgotten_file_stays_out_until_the_phrase_is_gone_from_it() {
    let index = Scratch::with_model("none");
    let list = |second: &str| format!("## 甲\n联系人王小虎。\n## 乙\n{second}");
    let file = index.write("盘/名单.md", list("待定"));
    sync(&index);
    assert_eq!(
        index.forget(&ForgetRequest { phrase: Some("王小虎".into()), ..Default::default() }).unwrap().source_files,
        ["盘/名单.md"]
    );
    fs::copy(&file, file.with_file_name("副本.md")).unwrap();
    index.write("盘/名单.md", list("已定"));
    assert_eq!((sync(&index).forgotten, index.stats().unwrap().documents), (2, 0));
    index.write("盘/名单.md", "## 乙\n已定");
    assert_eq!(sync(&index).added, 1);
}

#[cfg(unix)]
#[test]
fn a_converter_runs_without_a_shell_and_with_a_time_limit() {
    let index = Scratch::with_model("none");
    index.write("盘/a; touch pwned $(x).doc", "转换出来的文字");
    index.write("盘/b.wps", "x");
    let mut converters: Vec<laozhen::sync::Converter> =
        ["doc=cat {}", "wps=tail -f"].map(|text| text.parse().unwrap()).into();
    converters[1].time_limit = std::time::Duration::from_millis(200);
    let report = sync_with(&index, "盘", SyncOptions { converters, ..SyncOptions::default() }).unwrap();
    assert_eq!(index.ids("转换"), ["盘/a; touch pwned $(x).doc"]);
    assert!(report.failed[0].cause.contains("time limit"));
}

#[test]
fn facts_hold_alike_from_a_file_and_after_an_export() {
    let index = Scratch::with_model("none");
    index.update_settings(json!({"rules": [{"path": "标准*", "key": "标准"}]})).unwrap();
    index.write("盘/标准.csv", "城市,住宿标准\n北京,500\n上海,600\n");
    let claims = [("hr", "天津", "2024-01-01"), ("chat", "重庆", "2024-02-01")].map(|(source, city, from)| {
        json!({"id": source, "key": "住址", "source": source, "text": format!("小王搬到{city}"), "valid_from": from})
    });
    index.write("盘/住址.jsonl", format!("{}\n{}\n", claims[0], claims[1]));
    sync(&index);

    let imported = Scratch::with_model("none");
    let lines: Vec<String> = index.export().unwrap().map(|document| json!(document.unwrap()).to_string()).collect();
    imported.write("盘/导出.jsonl", lines.join("\n"));
    sync(&imported);
    for index in [index, imported] {
        let conflicts =
            |query: &str| index.ask(query).hits.iter().map(|hit| hit.standing.conflicts.len()).collect::<Vec<_>>();
        assert_eq!([conflicts("住宿标准"), conflicts("小王搬到")], [vec![0, 0], vec![1]]);
        let request = laozhen::from_json::<ForgetRequest>(json!({"phrase": "上海"})).unwrap();
        assert_eq!(index.forget(&request).unwrap().documents.len(), 1, "the other row is no version of it");
    }
}
