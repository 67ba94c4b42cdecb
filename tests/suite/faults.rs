//! Kills and damaged files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use laozhen::{Error, Index, Mode, SearchRequest};
use serde_json::json;

use crate::forgetting::{documents_with_a_secret, has_trace};
use crate::support::{Scratch, copy_folder, embeddings, files_of, mock_server, sentence};

/// `LAOZHEN_KILLS=500` makes the long run.
fn kills() -> usize {
    std::env::var("LAOZHEN_KILLS").map_or(40, |kills| kills.parse().unwrap())
}

/// Runs a command, killing it at a random moment of about its usual duration. Returns whether it finished first.
fn run_or_kill(
    index: &Scratch,
    arguments: &[&str],
    stdin: &str,
    usual: &mut Duration,
    random: &mut fastrand::Rng,
) -> bool {
    let (started, mut child) = (Instant::now(), index.command(arguments).spawn().unwrap());
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let deadline = usual.mul_f32(0.3 + random.f32());
    while started.elapsed() < deadline && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code().is_none_or(|code| code == 0), "{}", String::from_utf8_lossy(&output.stderr));
    *usual = if output.status.success() { started.elapsed() } else { usual.mul_f32(1.05) };
    output.status.success()
}

#[test]
fn a_kill_loses_no_acknowledged_write_and_revives_no_deleted_document() {
    let index = Scratch::with_model(&mock_server(|_, body| (200, embeddings(body))));
    let (mut random, mut usual) = (fastrand::Rng::with_seed(16), [300, 15, 30, 30].map(Duration::from_millis));
    let (mut model, mut killed, mut round) = (BTreeMap::<String, String>::new(), 0, 0);
    while killed < kills() {
        round += 1;
        let (kind, mut after, mut stdin) = (round % 4, model.clone(), String::new());
        let victims: Vec<String> =
            (0..40).filter_map(|_| random.choice(model.keys()).cloned()).chain(["none".into()]).collect();
        let mut arguments = [vec!["index", "-"], vec!["delete"], vec!["compact"], vec!["forget"]][kind].clone();
        if kind == 0 {
            for id in (0..150).map(|_| random.u32(..600).to_string()).collect::<Vec<_>>() {
                let text = format!("标记{round} {}", sentence(&mut random, 12));
                stdin += &format!("{}\n", json!({"id": id, "text": text}));
                after.insert(id, text);
            }
        } else if kind != 2 {
            arguments.extend(victims.iter().map(String::as_str));
            after.retain(|id, _| !victims.contains(id));
        }
        let is_acknowledged = run_or_kill(&index, &arguments, &stdin, &mut usual[kind], &mut random);
        killed += usize::from(!is_acknowledged);

        let reopened = Index::open(index.path()).unwrap();
        let exported = reopened.export().unwrap().map(|document| document.map(|d| (d.id, d.text)).unwrap());
        let found: BTreeMap<_, _> = exported.filter(|(id, _)| !id.starts_with("laozhen:ledger:")).collect();
        assert!(found == after || (!is_acknowledged && found == model), "round {round}: a commit is whole or absent");
        model = found;
        assert_eq!(Index::check(index.path()).unwrap().problems, Vec::<String>::new());
        let count = |mode| {
            reopened
                .search(&SearchRequest { mode, k: Some(1000), ..SearchRequest::new("标记") })
                .map(|r| (r.hits.len(), r.pending_vectors))
                .unwrap()
        };
        let ((by_words, _), (by_vector, pending)) = (count(Mode::Lexical), count(Mode::Semantic));
        assert_eq!([by_words, by_vector + pending], [model.len(); 2], "round {round}: both legs are in step");
    }
}

#[test]
fn a_killed_forget_has_happened_wholly_or_not_at_all() {
    let (mut random, mut usual, mut outcomes) = (fastrand::Rng::with_seed(17), Duration::from_millis(20), [0, 0]);
    while outcomes.iter().sum::<usize>() < kills() || outcomes.contains(&0) {
        let index = Scratch::of(documents_with_a_secret());
        run_or_kill(&index, &["forget", "--phrase", "麤龘"], "", &mut usual, &mut random);
        let reopened = Index::open(index.path()).unwrap();
        let is_done = reopened.audit_log().unwrap().len() == 1;
        assert_eq!(
            (reopened.stats().unwrap().documents, has_trace(index.path())),
            if is_done { (1, false) } else { (6, true) }
        );
        outcomes[usize::from(is_done)] += 1;
    }
}

#[test]
fn any_damage_is_named_by_check_and_never_changes_an_answer() {
    let (index, mut random) = (Scratch::with_model("external"), fastrand::Rng::with_seed(18));
    index.put((0..40).map(|id| json!({"id": id, "text": sentence(&mut random, 20), "vector": [id + 1, 7]})).collect());
    index.delete(&["3"], None).unwrap();
    let request = SearchRequest { vector: Some(vec![1.0, 1.0]), ..SearchRequest::new("合同发票") };
    let answer = |index: &Index| Ok::<_, Error>(json!([index.search(&request)?.hits, index.get("5", None)?]));
    for file in
        files_of(index.path()).iter().filter(|file| file.extension().is_none_or(|extension| extension != "lock"))
    {
        let (name, whole) = (file.file_name().unwrap().to_str().unwrap(), fs::read(file).unwrap());
        for trial in 0..150 {
            let (copy, mut bytes, at) = (tempfile::tempdir().unwrap(), whole.clone(), random.usize(..whole.len()));
            if trial % 5 == 0 {
                bytes.truncate(at)
            } else {
                bytes[at] ^= 1 << random.u32(..8)
            }
            copy_folder(index.path(), copy.path());
            fs::write(copy.path().join(name), bytes).unwrap();
            let problems =
                Index::check(copy.path()).map_or_else(|error| error.to_string(), |report| report.problems.concat());
            assert!(problems.contains(name), "{name} at {at}: {problems}");
            match Index::open(copy.path()).and_then(|damaged| answer(&damaged)) {
                Ok(found) => assert_eq!(found, answer(&index).unwrap()),
                Err(error) => assert!(error.to_string().contains(name), "{error}"),
            }
        }
    }
}

#[test]
fn an_unknown_format_is_refused_with_both_numbers() {
    let index = Scratch::of(json!([]));
    let manifest = index.path().join("manifest");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replacen("format 2,", "format 99,", 1)).unwrap();
    assert!(matches!(Index::open(index.path()), Err(Error::Format { found: 99, supported: 2, .. })));
}

#[test]
fn an_index_is_never_made_over_other_files_or_a_lost_manifest() {
    let index = Scratch::of_texts(&["内容"]);
    index.write("报告.txt", "别人的文件");
    assert!(Index::create(index.folder.path(), Some("none")).is_err());
    fs::remove_file(index.path().join("manifest")).unwrap();
    assert!(matches!(Index::create(index.path(), Some("none")), Err(Error::Corrupt { .. })));
}

#[test]
fn opening_and_searching_write_nothing() {
    let index = Scratch::of_texts(&["内容"]);
    let is_lock = |file: &std::path::PathBuf| file.extension().is_some_and(|extension| extension == "lock");
    files_of(index.path()).into_iter().filter(is_lock).for_each(|lock| fs::remove_file(lock).unwrap());
    let before = files_of(index.path());
    assert_eq!(Index::open(index.path()).unwrap().search(&"内容".into()).unwrap().hits.len(), 1);
    assert_eq!(files_of(index.path()), before);
}

/// A limit on file size fails a write as a full disk does.
#[cfg(unix)]
const SMALL_FILES: &str = "-f 64";

/// The error of a command that must fail cleanly under `ulimit`.
#[cfg(unix)]
fn refusal_within(index: &Scratch, ulimit: &str, arguments: &str) -> String {
    let script =
        format!("trap '' XFSZ; ulimit {ulimit}; exec '{}' {arguments} --index kb", env!("CARGO_BIN_EXE_laozhen"));
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", &script]).env("RAYON_NUM_THREADS", "2").current_dir(&index.folder).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{error}");
    error
}

#[cfg(unix)]
#[test]
fn a_failed_backup_leaves_nothing_and_can_be_repeated() {
    let index = Scratch::of_texts(&["原有的内容"]);
    index.put(json!([{"id": "big", "text": "很多内容。".repeat(50_000)}]));
    refusal_within(&index, SMALL_FILES, "backup copy");
    let copy = index.folder.path().join("copy");
    assert_eq!(files_of(&copy), [copy.join("write.lock")]);
    index.backup(&copy).unwrap();
    assert_eq!(Index::open(copy).unwrap().stats().unwrap().documents, 2);
}

#[cfg(target_os = "linux")]
#[test]
fn input_far_past_a_limit_is_refused_within_a_gigabyte() {
    let index = Scratch::of_texts(&["原有的内容"]);
    let long_vector = format!(r#"{{"id": "a", "text": "a", "vector": [{}1]}}"#, "1,".repeat(20_000_000));
    let objects = format!(r#"{{"metadata": {{"a": [{}1]}}}}"#, r#"{"a": [1, 1, 1, 1, 1, 1, 1, 1]},"#.repeat(1_000_000));
    for (name, contents, arguments, cause) in [
        ("a.jsonl", &long_vector, "index", "limit of 2000000 values"),
        ("a.json", &long_vector, "index", "limit of 2000000 values"),
        ("a.ndjson", &objects, "index", "limit of 2000000 values"),
        ("b.jsonl", &"[".repeat(128), "index", "limit of 127 levels"),
        ("c.jsonl", &"a".repeat(257 << 20), "search --queries", "limit of 256 MB"),
        ("d.txt", &"质保, 保修\n".repeat(1_300_000), "synonyms set", "longer than 16777216 bytes"),
    ] {
        index.write(name, contents);
        let error = refusal_within(&index, "-d 1048576", &format!("{arguments} {name}"));
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    // 190 MB that pass the limit only as UTF-8.
    index.write("e.txt", encoding_rs::GBK.encode("保修政策整机一年。\n").0.repeat(10_000_000));
    let error = refusal_within(&index, "-d 1048576", "index e.txt");
    assert!(error.contains("limit of 256 MB"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_last_commit() {
    let index = Scratch::of_texts(&["原有的内容"]);
    index.write("big.jsonl", json!({"id": "big", "text": "很多内容。".repeat(50_000)}).to_string());
    let error = refusal_within(&index, SMALL_FILES, "index - < big.jsonl");
    assert!(error.contains(".seg"), "{error}");
    assert_eq!(index.ids("内容"), ["0"]);
    assert_eq!(
        files_of(index.path())
            .iter()
            .filter(|file| file.extension().is_some_and(|extension| extension == "seg"))
            .count(),
        1
    );
}
