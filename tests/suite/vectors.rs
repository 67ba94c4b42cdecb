//! The vector leg against an exact scan, with filters and deletes.

use std::collections::HashSet;

use laozhen::{Document, Mode, SearchRequest};
use serde_json::json;

use crate::support::{Scratch, ids};

#[test]
fn recall_holds_with_filters_and_after_deletes() {
    let mut random = fastrand::Rng::with_seed(12);
    let centres: Vec<Vec<f32>> = (0..50).map(|_| (0..48).map(|_| random.f32() - 0.5).collect()).collect();
    let mut near = |number: usize| {
        Some(centres[number % 50].iter().map(|value| value + 0.7 * (random.f32() - 0.5)).collect::<Vec<_>>())
    };
    let index = Scratch::with_model("external");
    let document = |number: usize| {
        let metadata = json!({"percent": number / 7 % 100, "topic": number % 50}).as_object().unwrap().clone();
        Document { vector: near(number), metadata, ..Document::new(number.to_string(), format!("第{number}段")) }
    };
    index.add((0..20_000).map(document)).unwrap().into_result().unwrap();

    let filters = [json!({}), json!({"percent": {"lt": 60}}), json!({"percent": 7}), json!({"topic": {"lt": 25}})];
    for deleted in [0..0, 0..4000] {
        index.delete(&deleted.clone().map(|number: usize| number.to_string()).collect::<Vec<_>>(), None).unwrap();
        for filter in &filters {
            let mut agreed = 0;
            for number in 0..50 {
                let request = SearchRequest {
                    mode: Mode::Semantic,
                    vector: near(number),
                    filter: filter.as_object().cloned(),
                    ..Default::default()
                };
                let (found, exact) =
                    (ids(&index.search(&request).unwrap()), ids(&index.search_exhaustively(&request).unwrap()));
                assert!(found.len() == 10 && found.iter().all(|id| !deleted.contains(&id.parse().unwrap())));
                agreed += HashSet::<String>::from_iter(found).intersection(&exact.into_iter().collect()).count();
            }
            assert!(agreed >= 490, "recall {agreed} of 500 with {filter} after {} deletes", deleted.len());
        }
    }
    assert_eq!(index.ids(json!({"query": "段", "filter": {"percent": 7}, "k": 50})).len(), 50, "a 1% filter fills k");
}

#[test]
fn a_replaced_document_changes_in_both_legs() {
    let index = Scratch::with_model("external");
    index.put(json!([{"id": "a", "text": "苹果", "vector": [1, 0]}, {"id": "b", "text": "香蕉", "vector": [1, 1]}]));
    index.put(json!([{"id": "a", "text": "葡萄", "vector": [0, 1]}]));
    assert_eq!(index.ids(json!({"query": "", "mode": "semantic", "vector": [1, 0]})), ["b", "a"]);
    assert_eq!([index.ids("苹果"), index.ids("葡萄")], [vec![], vec!["a"]]);
}
