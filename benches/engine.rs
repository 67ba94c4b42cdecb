//! `cargo bench`: each stage of a search on invented passages, and the kernels at every level that the processor has.

use std::hint::black_box;
use std::sync::LazyLock;

use divan::Bencher;
use divan::counter::{BytesCount, ItemsCount};
use laozhen::{Document, Index, Mode, SearchRequest};
use tempfile::TempDir;

use self::simd::Level;

// The kernels are private to the library and depend on nothing else in it.
#[allow(dead_code, unused_imports)]
#[path = "../src/simd/mod.rs"]
mod simd;

const PASSAGES: usize = 20_000;
const DIMENSIONS: usize = 384;
const VOCABULARY: usize = 8000;
const TOPICS: u64 = 200;

fn main() {
    divan::main();
}

/// Two-character words, the earlier the more frequent, as in real text.
fn word(random: &mut fastrand::Rng, among: usize) -> String {
    let mut spelling = fastrand::Rng::with_seed((among as f32).powf(random.f32()) as u64);
    [(); 2].map(|()| spelling.char('一'..='培')).into_iter().collect()
}

fn text(random: &mut fastrand::Rng, words: usize) -> String {
    (1..=words).map(|count| word(random, VOCABULARY) + if count.is_multiple_of(8) { "，" } else { "" }).collect()
}

/// Near one of a few topics, since a graph over uniform noise behaves unlike one over real vectors.
fn vector(random: &mut fastrand::Rng) -> Vec<f32> {
    let mut topic = fastrand::Rng::with_seed(random.u64(..TOPICS));
    (0..DIMENSIONS).map(|_| topic.f32() + random.f32() - 1.0).collect()
}

fn build(passages: usize) -> (Index, TempDir) {
    let (folder, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let index = Index::create(folder.path(), Some("external")).unwrap();
    let document = |id: usize| Document {
        vector: Some(vector(&mut random)),
        time: Some(format!("2025-{:02}-{:02}", 1 + id % 12, 1 + id % 28)),
        ..Document::new(id.to_string(), format!("Mate{} {}", id % 90, text(&mut random, 60)))
    };
    index.add((0..passages).map(document)).unwrap().into_result().unwrap();
    index.warm_up().unwrap();
    (index, folder)
}

fn time_searches(bencher: Bencher, mode: Mode, k: usize, query: impl Fn(&mut fastrand::Rng) -> String) {
    static INDEX: LazyLock<(Index, TempDir)> = LazyLock::new(|| build(PASSAGES));
    let (index, mut random) = (&INDEX.0, fastrand::Rng::with_seed(2));
    let request = || SearchRequest {
        query: query(&mut random),
        vector: Some(vector(&mut random)),
        now: Some("2025-06-18".into()),
        k: Some(k),
        mode,
        ..SearchRequest::default()
    };
    bencher.with_inputs(request).bench_local_refs(|request| index.search(request).unwrap());
}

#[divan::bench]
fn analysis(bencher: Bencher) {
    let text = "华为Ｍａｔｅ 60 Pro 自购机之日起整机保修十二个月，電池保修六个月；进液或人为损坏除外。".repeat(20);
    laozhen::analyze(&text);
    bencher.counter(BytesCount::of_str(&text)).bench(|| laozhen::analyze(black_box(&text)));
}

#[divan::bench(args = [10, 100])]
fn top_k_of_common_words(bencher: Bencher, k: usize) {
    time_searches(bencher, Mode::Lexical, k, |random| format!("{} {}", word(random, 30), word(random, 30)));
}

#[divan::bench(args = [10, 100])]
fn top_k_of_a_sentence(bencher: Bencher, k: usize) {
    time_searches(bencher, Mode::Lexical, k, |random| text(random, 10));
}

#[divan::bench]
fn graph_search(bencher: Bencher) {
    time_searches(bencher, Mode::Semantic, 10, |random| text(random, 1));
}

#[divan::bench(sample_count = 3)]
fn build_with_a_graph(bencher: Bencher) {
    bencher.counter(ItemsCount::new(PASSAGES)).bench(|| build(PASSAGES));
}

#[divan::bench(args = ["", "Mate60 ", "上周 "])]
fn whole_search(bencher: Bencher, opening: &str) {
    time_searches(bencher, Mode::Hybrid, 10, |random| opening.to_owned() + &text(random, 4));
}

#[divan::bench(args = Level::available())]
fn kernel_dot(bencher: Bencher, level: Level) {
    let (a, b) = (vec![3; DIMENSIONS], vec![-5; DIMENSIONS]);
    bencher.bench(|| simd::dot(level, black_box(&a), black_box(&b)));
}

#[divan::bench(args = Level::available())]
fn kernel_matrix_tile(bencher: Bencher, level: Level) {
    let (rows, panel) = (vec![[[7; 4]; simd::TILE_ROWS]; DIMENSIONS / 4], vec![[[-3; 4]; simd::PANEL]; DIMENSIONS / 4]);
    let mut tile = [[0; simd::PANEL]; simd::TILE_ROWS];
    bencher.bench_local(|| simd::multiply_tile(level, black_box(&rows), black_box(&panel), black_box(&mut tile)));
}

#[divan::bench(args = Level::available())]
fn kernel_points(bencher: Bencher, level: Level) {
    let rows = PASSAGES.next_multiple_of(64);
    let (counts, mut sums) = (simd::Nibbles::new(rows), vec![0; rows]);
    bencher.counter(ItemsCount::new(rows)).bench_local(|| counts.add_points(level, &[0; 16], black_box(&mut sums)));
}
