//! What each fuzz target feeds its input to, and what must hold afterwards.

use std::fs;
use std::sync::LazyLock;

use laozhen::time::Clock;
use laozhen::{Document, Error, Index, SearchRequest, WordList};
use serde_json::json;
use tempfile::TempDir;

/// An index of invented documents, which lasts as long as the process.
static SAMPLE: LazyLock<(TempDir, Index)> = LazyLock::new(|| {
    let texts = [
        "Mate60 Pro+ 保修两年，仅限中国大陆。错误码 E-1024 见第二十一条。",
        "v7.1.0 及以上、7.5.x 全系列支持 C++ 与 GB/T 7714-2015。",
        "张伟和欧阳娜娜下周五在3号楼开会，讨论报销流程与环境影响评价。",
    ];
    let document = |(n, text): (usize, &str)| {
        let fields = json!({"id": n.to_string(), "text": text, "time": "2025-03-01", "vector": [1, n, -1],
            "metadata": {"n": n, "tags": ["甲", "乙"]}});
        Document::from_json(fields, &[]).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    let index = Index::create(folder.path(), Some("external")).unwrap();
    index.add(texts.into_iter().enumerate().map(document)).unwrap().into_result().unwrap();
    (folder, index)
});

/// Input may be refused, but only as invalid.
fn accepted<T>(result: laozhen::Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(matches!(error, Error::Invalid(_)), "{error}")).ok()
}

fn search(request: SearchRequest) {
    for hit in
        accepted(SAMPLE.1.search(&SearchRequest { explain: true, ..request })).iter().flat_map(|found| &found.hits)
    {
        assert!((0.0..=1.0).contains(&hit.score), "{}", hit.score);
        assert!(hit.highlights.iter().all(|&[start, end]| start < end && end <= hit.text.chars().count()));
    }
}

/// Adds a text, and checks that it reads back whole.
fn store(text: &str) {
    let document = Document { vector: Some(vec![1.0; 3]), time: Some("2024-02-29".into()), ..Document::new("x", text) };
    if SAMPLE.1.add([document]).unwrap().rejected.is_empty() {
        assert_eq!(SAMPLE.1.get("x", None).unwrap().unwrap().text, text);
    }
}

pub fn query(input: &str) {
    search(input.into());
}

/// The first line is a query, and the rest a passage to judge its names in.
pub fn names(input: &str) {
    let (asked, passage) = input.split_once('\n').unwrap_or((input, input));
    store(passage);
    search(asked.into());
}

pub fn time(input: &str) {
    static CLOCK: LazyLock<Clock> = LazyLock::new(|| Clock::new("Asia/Shanghai", Some("2024-02-29T10:00")).unwrap());
    for span in CLOCK.find(input) {
        assert!(span.start.as_ref().zip(span.end.as_ref()).is_none_or(|(start, end)| start < end));
        assert!(input.chars().skip(span.char_start).collect::<String>().starts_with(&span.text));
    }
}

pub fn filter(input: &str) {
    if let Ok(filter) = serde_json::from_str(input) {
        search(SearchRequest { filter: Some(filter), .."保修 开会".into() });
    }
}

pub fn synonyms(input: &str) {
    for list in [WordList::Synonyms, WordList::Words] {
        accepted(SAMPLE.1.set_word_list(list, input));
    }
    search(input.into());
}

/// The input is repeated so that it outgrows a passage.
pub fn splitter(input: &str) {
    store(&input.repeat(1 + 2000 / (input.len() + 1)));
}

/// The first byte cuts the file short; each three after it give a place and the bits to flip there.
pub fn vector_file(input: &[u8]) {
    let Some((&cut, flips)) = input.split_first() else { return };
    let copy = tempfile::tempdir().unwrap();
    SAMPLE.1.backup(copy.path()).unwrap();
    let mut paths = fs::read_dir(copy.path()).unwrap().map(|entry| entry.unwrap().path());
    let path = paths.find(|path| path.extension().is_some_and(|extension| extension == "vec")).unwrap();
    let whole = fs::read(&path).unwrap();
    let mut damaged = whole.clone();
    for &[low, high, bits] in flips.as_chunks().0 {
        damaged[usize::from(u16::from_le_bytes([low, high])) % whole.len()] ^= bits;
    }
    damaged.truncate(whole.len() - usize::from(cut.saturating_sub(128)));
    fs::write(&path, &damaged).unwrap();
    let request = SearchRequest { vector: Some(vec![1.0; 3]), .."保修".into() };
    let searched = Index::open(copy.path()).and_then(|index| index.search(&request));
    assert_eq!(searched.is_ok(), damaged == whole);
}
