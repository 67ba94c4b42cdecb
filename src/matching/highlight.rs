//! A hit's highlights and snippet.

use std::ops::Range;

use super::Scorer;
use super::matcher::Match;
use super::sentences::{Sentence, sentences};
use crate::analysis::Cells;
use crate::query::Query;
use crate::tuning::words::INSIDE_A_WORD;

/// A passage this short is its own snippet.
const SHORT_CELLS: usize = 48;
/// A sentence that opens with one of these limits the one before it.
const QUALIFYING_OPENERS: &[&str] = &[
    "但", "不过", "然而", "仅", "只", "除", "不", "其中", "否则", "注", "另", "上述", "以上", "前提", "此项", "该",
    "例外", "however", "except", "only", "but", "unless",
];
/// Characters that negate or limit what a list says.
const QUALIFIERS: [char; 9] = ['不', '仅', '除', '无', '未', '非', '禁', '限', '只'];

#[derive(Default)]
pub(crate) struct Marks {
    /// In characters of the passage.
    pub highlights: Vec<[usize; 2]>,
    pub snippet: String,
}

/// `cells` are those of `text` alone, and `spans` has the characters that each stands for.
pub(crate) fn mark(scorer: &Scorer, cells: Cells, text: &str, spans: &[Range<u32>]) -> Marks {
    let (query, matcher) = (&*scorer.query, &scorer.matcher);
    let mut matches = Vec::with_capacity(64);
    matcher.find(cells, &mut matches);
    let is_shown = |found: &&Match| {
        found.strength >= INSIDE_A_WORD && query.terms.get(found.needle).is_none_or(|term| term.is_shown)
    };
    let shows_any = matches.iter().any(|found| is_shown(&found));

    let mut highlights: Vec<[usize; 2]> = Vec::new();
    for found in matches.iter().filter(|found| is_shown(found) || (!shows_any && found.strength == 1.0)) {
        let [start, end] =
            [spans[found.cells.start].start, spans[found.cells.end - 1].end].map(|offset| offset as usize);
        match highlights.last_mut().filter(|last| start <= last[1]) {
            Some(last) => last[1] = last[1].max(end),
            None => highlights.push([start, end]),
        }
    }
    let snippet = match cells.len() {
        ..=SHORT_CELLS => text.trim().to_owned(),
        _ => cut(text, spans, best_sentences(query, cells, &matches)),
    };
    Marks { highlights, snippet }
}

/// The sentence with the most of the query's weight, whole, and those after it that limit it.
fn best_sentences(query: &Query, cells: Cells, matches: &[Match]) -> Range<usize> {
    let mut best = Sentence::best(&sentences(query, cells, matches)).map_or(0..0, |best| best.cells.clone());
    while best.end < cells.len() && cells.skip_any(best.end, QUALIFYING_OPENERS).is_some() {
        best.end = cells.sentence_end(best.end);
    }
    best
}

fn cut(text: &str, spans: &[Range<u32>], sentences: Range<usize>) -> String {
    let mut offsets = text.char_indices().map(|(byte, _)| byte);
    let first = spans[sentences.start].start as usize;
    let start = offsets.nth(first).unwrap_or(text.len());
    let end = spans
        .get(sentences.end)
        .and_then(|next| offsets.nth((next.start as usize).checked_sub(first + 1)?))
        .unwrap_or(text.len());
    // Brackets and quotes that open a sentence stand before its first cell.
    const OPENERS: [char; 7] = ['（', '(', '“', '「', '《', '【', '['];
    let start = text[..start].trim_end_matches(OPENERS).len();
    let sentence = text[start..end].trim_end_matches(OPENERS).trim();
    // An item of a list means the opposite without a lead such as 以下情形不予保修：.
    let lead = text[..start]
        .lines()
        .rev()
        .map(str::trim)
        .find(|line| line.ends_with(['：', ':']))
        .filter(|lead| lead.contains(QUALIFIERS));
    lead.map_or_else(|| sentence.to_owned(), |lead| format!("{lead}\n{sentence}"))
}
