//! Names, relative time and permissions on a few invented documents: `cargo run --example knowledge_base`.

use laozhen::{Document, Index, SearchRequest};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    // `None` in place of "none" fetches the default embedding model and makes the search hybrid.
    let index = Index::create(folder.path(), Some("none"))?;
    let minutes = |day: &str, text: &str| Document { time: Some(day.into()), ..Document::new(day, text) };
    let documents = [
        Document::new("mate50", "Mate50 整机保修一年。"),
        Document::new("mate60", "Mate 60 整机保修两年。"),
        minutes("2025-03-05", "会议纪要：决定推迟发布。"),
        minutes("2025-03-06", "会议纪要：确认新的排期。"),
        Document { readers: Some(vec!["hr".into()]), ..Document::new("pay", "调薪方案：四月起普调。") },
    ];
    index.add(documents)?.into_result()?;

    let requests = [
        "Mate60 的质保政策".into(),
        SearchRequest { now: Some("2025-03-10".into()), .."上周三的会议纪要".into() },
        "调薪方案".into(),
        SearchRequest { groups: vec!["hr".into()], .."调薪方案".into() },
    ];
    for request in requests {
        let response = index.search(&request)?;
        let answer = response.hits.first().map_or("(nothing)", |hit| &hit.text);
        println!("{} {:?} → {answer}", request.query, request.groups);
    }
    Ok(())
}
