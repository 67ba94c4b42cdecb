//! Word edges, from jieba's dictionary.
//!
//! Its HMM stays off: it guesses a name's edges differently in a query and in a passage, and bigrams already cover
//! unknown words.

use std::ops::Range;
use std::sync::{LazyLock, Once};

use jieba_rs::Jieba;
use rustc_hash::FxHashMap;

use super::{Cells, Gap, Kind, Text};

pub(crate) static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);

/// Starts to load the dictionary in the background, so that its first use waits less.
pub(crate) fn start_loading() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| drop(crate::parallel::Task::start(|| _ = LazyLock::force(&JIEBA))));
}

/// Flags the first cell of every word. A unit that is not Han is a word of its own.
pub(super) fn mark(text: &mut Text) {
    let mut run_text = String::new();
    let mut at = 0;
    while at < text.codes.len() {
        let cells = text.cells();
        if !cells.is(at, Kind::Han) {
            let end = cells.unit_end(at);
            text.set_word_edge(at, true);
            at = end;
            continue;
        }
        let run = han_run(cells, at);
        run_text.clear();
        run_text.extend(char::decode_utf16(text.codes[run].iter().copied()).flatten());
        for token in JIEBA.cut(&run_text, false) {
            text.set_word_edge(at, true);
            at += token.word.chars().map(char::len_utf16).sum::<usize>();
        }
    }
}

/// The run of Han cells from `start` that is segmented as one. It crosses line wraps and the spaces that OCR puts
/// between all characters (承 担 责 任), but no other spaces.
fn han_run(cells: Cells, start: usize) -> Range<usize> {
    let is_spaced_out = |at: usize| cells.gap(at - 1) >= Gap::Space && cells.gap(at + 1) >= Gap::Space;
    let joins = |at: usize| cells.gap(at) <= Gap::Joiner || (cells.gap(at) == Gap::Space && is_spaced_out(at));
    let end = (start + 1..cells.len()).find(|&at| !(cells.is(at, Kind::Han) && joins(at)));
    start..end.unwrap_or(cells.len())
}

/// Each Chinese surname, and whether it is seldom anything else.
pub(crate) static SURNAMES: LazyLock<FxHashMap<Vec<u16>, bool>> = LazyLock::new(|| {
    let surname = |entry: &str| (entry.trim_start_matches('?').encode_utf16().collect(), !entry.starts_with('?'));
    super::entries(include_str!("../../dict/surnames.txt")).map(surname).collect()
});

pub(crate) fn is_clear_surname(character: char) -> bool {
    SURNAMES.get(&*character.encode_utf16(&mut [0; 2])) == Some(&true)
}

/// The words in jieba's corpus.
pub(crate) const CORPUS_WORDS: f32 = 6e7;

/// How often jieba's corpus had one of its words.
pub(crate) fn frequency(word: &str) -> usize {
    JIEBA.suggest_freq(word)
}

/// jieba's part-of-speech tag for one of its words.
pub(crate) fn tag(word: &str) -> Option<&str> {
    JIEBA.has_word(word).then(|| JIEBA.tag(word, false).first().map(|tagged| tagged.tag))?
}
