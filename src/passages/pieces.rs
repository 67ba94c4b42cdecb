//! Cuts text that is too long at the best edges available: sentences, then clauses, then words.

use unicode_segmentation::UnicodeSegmentation;

use crate::analysis::is_han;

/// Measures text in a model's tokens, or in characters.
pub(crate) trait Ruler: Sync {
    fn measure(&self, text: &str) -> usize;
}

pub(super) struct Characters;

impl Ruler for Characters {
    fn measure(&self, text: &str) -> usize {
        text.chars().count()
    }
}

/// An upper bound on the bytes in a token. Text longer than its budget times this cannot fit, so is not tokenised.
const MAX_BYTES_PER_TOKEN: usize = 32;

#[derive(Clone, Copy)]
enum Edge {
    Sentence,
    Clause,
    Word,
}

/// Consecutive slices of `text` with their sizes, each at most `budget`.
pub(super) fn pieces<'a>(text: &'a str, ruler: &dyn Ruler, budget: usize) -> Vec<(&'a str, usize)> {
    let mut found = Vec::new();
    cut(text, Edge::Sentence, ruler, budget, &mut found);
    found
}

/// The size of `text`, if it is at most `budget`.
pub(super) fn size_within(text: &str, ruler: &dyn Ruler, budget: usize) -> Option<usize> {
    (text.len() <= budget * MAX_BYTES_PER_TOKEN).then(|| ruler.measure(text)).filter(|&size| size <= budget)
}

/// Bounds the search for a prefix that fits, in characters for each token of the budget.
const MAX_CHARS_PER_TOKEN: usize = 8;

/// As much of the start of `text` as fits.
pub(super) fn fitting_prefix<'a>(text: &'a str, ruler: &dyn Ruler, budget: usize) -> &'a str {
    let ends: Vec<usize> = text
        .char_indices()
        .map(|(at, character)| at + character.len_utf8())
        .take(MAX_CHARS_PER_TOKEN * budget)
        .collect();
    let fitting = ends.partition_point(|&end| ruler.measure(&text[..end]) <= budget);
    fitting.checked_sub(1).map_or("", |last| &text[..ends[last]])
}

/// Characters that end a clause within a sentence.
const CLAUSE_ENDS: [char; 6] = ['，', '；', '、', '：', ';', '\n'];

/// Adds `text` to `found` if it fits or is one character; otherwise splits it at `edge` and recurses.
fn cut<'a>(text: &'a str, edge: Edge, ruler: &dyn Ruler, budget: usize, found: &mut Vec<(&'a str, usize)>) {
    if let Some(size) = size_within(text, ruler, budget).or_else(|| text.chars().nth(1).is_none().then_some(budget)) {
        return found.push((text, size));
    }
    let mut cut_at = |finer: Edge, part: &'a str| cut(part, finer, ruler, budget, found);
    match edge {
        Edge::Sentence => sentences(text).for_each(|part| cut_at(Edge::Clause, part)),
        Edge::Clause => text.split_inclusive(CLAUSE_ENDS).for_each(|part| cut_at(Edge::Word, part)),
        Edge::Word => {
            <[&str; 2]>::from(text.split_at(middle(text))).into_iter().for_each(|part| cut_at(Edge::Word, part))
        }
    }
}

/// Unicode's sentences, except that a hard line wrap inside Han text ends none.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let is_wrap = |at: usize| {
        text[..at].strip_suffix('\n').is_some_and(|line| line.ends_with(is_han)) && text[at..].starts_with(is_han)
    };
    let ends = text.split_sentence_bound_indices().map(|(start, sentence)| start + sentence.len());
    ends.filter(move |&end| !is_wrap(end)).scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]))
}

/// How far past the middle of a text a boundary is sought.
const BOUNDARY_SEARCH_CHARS: usize = 32;

/// A word edge near the middle of two or more characters, else a grapheme edge, else a character edge.
fn middle(text: &str) -> usize {
    let start = (text.len() / 2..text.len())
        .chain((1..text.len() / 2).rev())
        .find(|&at| text.is_char_boundary(at))
        .unwrap_or(0);
    let end = text[start..].char_indices().nth(BOUNDARY_SEARCH_CHARS).map_or(text.len(), |(at, _)| start + at);
    let window = &text[start..end];
    let edge = window.split_word_bound_indices().nth(1).or_else(|| window.grapheme_indices(true).nth(1));
    start + edge.map_or(0, |(at, _)| at)
}
