//! Cuts text that is too long at the best edges available: sentences, then clauses, then words.

use unicode_segmentation::UnicodeSegmentation;

use super::Ruler;
use crate::analysis::is_han;

/// No token is longer, so text past this many bytes a token is cut without being measured.
const MOST_BYTES_A_TOKEN: usize = 32;

#[derive(Clone, Copy)]
enum Edge {
    Sentence,
    Clause,
    Word,
}

/// Consecutive slices of `text`, each with a size of at most `room`.
pub(super) fn pieces<'a>(text: &'a str, ruler: &dyn Ruler, room: usize) -> Vec<(&'a str, usize)> {
    let mut found = Vec::new();
    cut(text, Edge::Sentence, ruler, room, &mut found);
    found
}

pub(super) fn size_within(text: &str, ruler: &dyn Ruler, room: usize) -> Option<usize> {
    (text.len() <= room * MOST_BYTES_A_TOKEN).then(|| ruler.measure(text)).filter(|&size| size <= room)
}

fn cut<'a>(text: &'a str, edge: Edge, ruler: &dyn Ruler, room: usize, found: &mut Vec<(&'a str, usize)>) {
    if let Some(size) = size_within(text, ruler, room).or_else(|| text.chars().nth(1).is_none().then_some(room)) {
        return found.push((text, size));
    }
    let mut cut_at = |finer: Edge, part: &'a str| cut(part, finer, ruler, room, found);
    match edge {
        Edge::Sentence => sentences(text).for_each(|part| cut_at(Edge::Clause, part)),
        Edge::Clause => {
            text.split_inclusive(['，', '；', '、', '：', ';', '\n']).for_each(|part| cut_at(Edge::Word, part))
        }
        Edge::Word => {
            <[&str; 2]>::from(text.split_at(middle(text))).into_iter().for_each(|part| cut_at(Edge::Word, part))
        }
    }
}

/// Unicode's sentences, except that a hard line wrap inside Han text ends none.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let is_wrap = |at: usize| {
        text[..at].strip_suffix('\n').is_some_and(|line| line.ends_with(is_han)) && text[at..].starts_with(is_han)
    };
    let ends = text.split_sentence_bound_indices().map(|(start, sentence)| start + sentence.len());
    ends.filter(move |&end| !is_wrap(end)).scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]))
}

/// A word edge near the middle of two or more characters, else a grapheme edge, else a character edge.
fn middle(text: &str) -> usize {
    let start = (text.len() / 2..text.len())
        .chain((1..text.len() / 2).rev())
        .find(|&at| text.is_char_boundary(at))
        .unwrap_or(0);
    let end = text[start..].char_indices().nth(32).map_or(text.len(), |(at, _)| start + at);
    let window = &text[start..end];
    let edge = window.split_word_bound_indices().nth(1).or_else(|| window.grapheme_indices(true).nth(1));
    start + edge.map_or(0, |(at, _)| at)
}
