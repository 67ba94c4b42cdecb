//! The three views of a text, as terms of the inverted index: units, pairs of units and words.
//!
//! They share one term space. A two-character word is its bigram, and `Wi-Fi` as a pair is the unit `wifi`.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use serde::Serialize;

use super::{Cells, Kind, Text};

/// Longer runs are hashes or encoded data; their start identifies them.
const LONGEST_TERM: usize = 64;
/// A number of this many digits (a phone or order number) is also found by any [`PART`] digits of it.
const LONG_NUMBER: usize = 7;
/// The length of the digit n-grams that index a long number.
pub(crate) const PART: usize = 4;

/// A way to cut text into terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// A Han character, or a run of letters or digits.
    Character,
    /// Two neighbouring characters or runs.
    Bigram,
    /// A word of jieba's dictionary.
    Word,
}

/// One term of an analysed text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Token {
    /// The view that it belongs to.
    pub view: View,
    /// The folded and stemmed term.
    pub term: String,
    /// The first source character, counted in Unicode code points.
    pub char_start: usize,
    /// The source character after the last.
    pub char_end: usize,
}

/// Cuts text into its terms, view by view.
///
/// ```
/// let tokens = laozhen::analyze("Ｍａｔｅ60 的保修政策");
/// assert!(tokens.iter().any(|token| token.view == laozhen::View::Word && token.term == "保修"));
/// ```
pub fn analyze(source: &str) -> Vec<Token> {
    let text = Text::new(source);
    let cells = text.cells();
    let token = |view, range: Range<usize>| {
        let Range { start: char_start, end: char_end } = text.char_range(range.clone());
        Token { view, term: spell(&cells.codes[range]), char_start, char_end }
    };
    let characters = cells.units().map(|unit| token(View::Character, unit));
    let bigrams = pairs(cells).map(|(left, right)| token(View::Bigram, left.start..right.end));
    characters.chain(bigrams).chain(cells.words().map(|word| token(View::Word, word))).collect()
}

/// Neighbouring units within a clause.
pub(crate) fn pairs(cells: Cells<'_>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + '_ {
    cells.units().zip(cells.units().skip(1)).filter(move |(_, right)| cells.continues(right.start))
}

/// The cells that index a pair. Letters beside anything else give only their nearest letter, so that
/// `vivo X100` and `vivox100` share the term `x100`.
pub(crate) fn pair_key(cells: Cells, left: Range<usize>, right: Range<usize>) -> Range<usize> {
    match (cells.is(left.start, Kind::Letter), cells.is(right.start, Kind::Letter)) {
        (true, false) => left.end - 1..right.end,
        (false, true) => left.start..right.start + 1,
        _ => left.start..right.end,
    }
}

/// Visits the cells of every term that indexes a text.
pub(crate) fn for_each<'a>(cells: Cells<'a>, mut visit: impl FnMut(&'a [u16])) {
    let mut previous = None;
    let (mut word_start, mut word_units) = (0, 0);
    for unit in cells.units() {
        let codes = &cells.codes[unit.clone()];
        visit(codes);
        if let Some(left) = previous.replace(unit.clone()).filter(|_| cells.continues(unit.start)) {
            visit(&cells.codes[pair_key(cells, left, unit.clone())]);
        }
        if codes.len() > 2 && cells.is(unit.start, Kind::Digit) {
            number_parts(codes).for_each(&mut visit);
        }
        word_units += 1;
        if cells.is_word_edge(unit.end) {
            // A word of one or two units has been visited already, as a unit or a pair.
            if word_units > 2 {
                visit(&cells.codes[word_start..unit.end]);
            }
            (word_start, word_units) = (unit.end, 0);
        }
    }
}

/// The parts by which a number is also found: `7.5` of `7.5.3`, and any few digits of a long one.
pub(crate) fn number_parts(number: &[u16]) -> impl Iterator<Item = &[u16]> {
    let number = &number[..number.len().min(LONGEST_TERM)];
    let dots = (0..number.len()).filter(|&at| number[at] == u16::from(b'.'));
    let is_long = is_long_number(number);
    dots.skip(1).map(|dot| &number[..dot]).chain(number.windows(PART).filter(move |_| is_long))
}

pub(crate) fn is_dotted(number: &[u16]) -> bool {
    number.contains(&u16::from(b'.'))
}

/// Whether a number is also indexed by each run of [`PART`] digits in it.
pub(crate) fn is_long_number(number: &[u16]) -> bool {
    number.len() >= LONG_NUMBER && !is_dotted(number)
}

/// The term for a run of cells: English words are stemmed, anything else is itself.
pub(crate) fn spell(codes: &[u16]) -> String {
    let term = String::from_utf16_lossy(&codes[..codes.len().min(LONGEST_TERM)]);
    if is_english(codes) { Stemmer::create(Algorithm::English).stem(&term).into_owned() } else { term }
}

/// Runs of up to this many letters are taken for abbreviations, such as `ios`, and not stemmed.
const MAX_ABBREVIATION: usize = 3;

/// Whether the cells can be an inflected English word.
pub(crate) fn is_english(codes: &[u16]) -> bool {
    codes.len() > MAX_ABBREVIATION
        && codes.iter().all(|&code| u8::try_from(code).is_ok_and(|letter| letter.is_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(source: &str, view: View) -> Vec<String> {
        analyze(source).into_iter().filter(|token| token.view == view).map(|token| token.term).collect()
    }

    #[test]
    fn letters_and_digits_are_atoms() {
        let units = view("Mate60Pro+ v2.1.3 C++ a+b A-级 policies", View::Character);
        assert_eq!(units.join(" "), "mate 60 pro + v 2.1.3 c ++ a b a - 级 polici");
    }

    #[test]
    fn bigrams_cross_spaces_and_line_wraps_but_not_punctuation() {
        assert_eq!(view("违\n约 金，好", View::Bigram), ["违约", "约金"]);
        assert_eq!(view("承 担 责 任", View::Word), view("承担责\r\n任", View::Word));
    }

    #[test]
    fn offsets_are_ordered_and_in_range_for_any_text() {
        let alphabet: Vec<char> =
            "第二十一号保修ａZ09.+#- \r\n，。𠮷İ㎏①\u{200B}\u{301}กำ🍢ｶﾞ\u{FDFA}".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let length = random.usize(..24);
            let source: String = (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let tokens = analyze(&source);
            assert!(tokens.iter().all(|token| token.char_start < token.char_end && token.char_end <= length));
            let ordered = |pair: &[Token]| pair[0].view != pair[1].view || pair[0].char_start <= pair[1].char_start;
            assert!(tokens.windows(2).all(ordered), "{source:?}");
        }
    }
}
