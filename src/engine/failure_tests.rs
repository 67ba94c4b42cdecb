//! Fails each write, fsync and rename of each kind of change in turn.

use std::path::Path;

use serde_json::{Value, json};

use super::Index;
use crate::index::failpoint::{Failpoint, Failure};
use crate::{Document, ForgetRequest, Result};

fn document(id: usize, text: &str) -> Document {
    Document { vector: Some(vec![1.0, id as f32]), ..Document::new(id.to_string(), text) }
}

/// Three segments, so that one more is merged with them.
fn fresh(folder: &Path) -> Index {
    let index = Index::create(folder, Some("external")).unwrap();
    (0..3).for_each(|id| _ = index.add([document(2 * id, "旧的"), document(2 * id + 1, "内容")]).unwrap());
    index
}

fn contents(folder: &Path) -> Value {
    assert_eq!(Index::check(folder).unwrap().problems, Vec::<String>::new());
    let index = Index::open(folder).unwrap();
    let documents =
        index.export().unwrap().map(|document| document.unwrap()).filter(|document| document.vector.is_some());
    json!([documents.collect::<Vec<_>>(), index.audit_log().unwrap().len(), index.settings().unwrap()])
}

#[test]
fn a_failure_at_any_step_leaves_the_old_commit_or_the_new() {
    type Change = fn(&Index) -> Result<()>;
    let changes: [(&str, Change); 6] = [
        ("add", |index| index.add([document(0, "新的"), document(9, "增加")]).map(drop)),
        ("delete", |index| index.delete(&["0", "3"], None).map(drop)),
        ("forget", |index| {
            index.forget(&ForgetRequest { phrase: Some("旧的".into()), ..Default::default() }).map(drop)
        }),
        ("settings", |index| index.update_settings(json!({"rules": [{"path": "**", "readers": ["hr"]}]})).map(drop)),
        ("reindex", |index| index.reindex(None, Some("UTC"))),
        ("compact", Index::compact),
    ];
    for ((name, change), failure) in
        changes.into_iter().flat_map(|change| [(change, Failure::Once), (change, Failure::Crash)])
    {
        let folder = tempfile::tempdir().unwrap();
        let index = fresh(folder.path());
        let old = contents(folder.path());
        change(&index).unwrap();
        let new = contents(folder.path());
        // Failures after a commit, in its merge, that the call rightly did not report.
        let mut unreported = 0;
        for step in 0.. {
            let folder = tempfile::tempdir().unwrap();
            let index = fresh(folder.path());
            let failpoint = Failpoint::arm(index.path(), step, failure);
            let outcome = change(&index);
            let was_reached = failpoint.disarm();
            let found = contents(folder.path());
            assert!(found == new || (outcome.is_err() && found == old), "{name}, step {step}, {failure:?}");
            if !was_reached {
                assert!(
                    step >= 5 && (name != "add" || unreported >= 10),
                    "{name}: {step} steps, {unreported} unreported"
                );
                break;
            }
            unreported += usize::from(outcome.is_ok());
            index.add([document(20, "之后")]).unwrap().into_result().unwrap();
        }
    }
}
