//! Folded characters to cells: drops spacing and punctuation, and finds the units.

use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::{Folded, Gap, Kind, Text, is_han, numerals, words};

impl Text {
    /// Runs every stage of the analysis.
    pub fn new(source: &str) -> Self {
        Self::from_folded(&Folded::new(source))
    }

    pub fn from_folded(folded: &Folded) -> Self {
        let mut text = squeeze(folded);
        words::mark(&mut text);
        numerals::to_digits(text)
    }
}

fn squeeze(folded: &Folded) -> Text {
    let chars = &folded.chars[..];
    let mut text = Text::with_capacity(chars.len());
    let mut gap = Gap::Sentence;
    let mut previous = None;
    for (at, (&character, &offset)) in chars.iter().zip(&folded.char_offsets).enumerate() {
        let touching = previous.filter(|_| gap == Gap::None);
        let Some(kind) = kind_at(chars, at, touching) else {
            gap = gap.max(gap_at(chars, at));
            continue;
        };
        let starts_unit = kind == Kind::Han || touching != Some(kind) || is_script_edge(chars, at);
        let mut buffer = [0; 2];
        let codes = character.encode_utf16(&mut buffer);
        text.push(codes[0], kind, gap, starts_unit, offset..offset + 1);
        if let Some(&low_surrogate) = codes.get(1) {
            text.push(low_surrogate, kind, Gap::None, false, offset..offset + 1);
        }
        (gap, previous) = (Gap::None, Some(kind));
    }
    text
}

/// The kind of cell that a character makes, if any. `touching` is the kind of the cell right before it.
fn kind_at(chars: &[char], at: usize, touching: Option<Kind>) -> Option<Kind> {
    let character = chars[at];
    let next = || chars.get(at + 1).copied().unwrap_or(' ');
    match character {
        _ if is_han(character) => Some(Kind::Han),
        'a'..='z' => Some(Kind::Letter),
        '0'..='9' => Some(Kind::Digit),
        '.' => (touching == Some(Kind::Digit) && next().is_ascii_digit()).then_some(Kind::Digit),
        '+' | '#' => {
            let ends_name = matches!(touching?, Kind::Letter | Kind::Digit) && !next().is_ascii_alphanumeric();
            (ends_name || touching == Some(Kind::Sign)).then_some(Kind::Sign)
        }
        '-' => (touching == Some(Kind::Letter) && is_grade(&chars[..at]) && !next().is_ascii_alphanumeric())
            .then_some(Kind::Sign),
        _ if character.is_ascii() => None,
        // Kana, hangul and emoji: each is a unit of its own, as a Han character is.
        '\u{3040}'..='\u{30FA}' | 'ー' | '\u{AC00}'..='\u{D7A3}' | '\u{1F300}'..='\u{1FAFF}' => Some(Kind::Han),
        _ => (character.is_alphanumeric() || is_combining_mark(character)).then_some(Kind::Letter),
    }
}

/// The most letters in a grade or rating: BBB-.
const MAX_GRADE_LETTERS: usize = 3;
/// The letters of school grades, credit ratings and blood groups.
const GRADE_LETTERS: &str = "abcdo";

/// Whether the text ends in a school grade, credit rating or blood group, after which `-` is a sign.
fn is_grade(before: &[char]) -> bool {
    let letters = before.iter().rev().take(MAX_GRADE_LETTERS + 1).take_while(|letter| letter.is_ascii_lowercase());
    letters.clone().count() <= MAX_GRADE_LETTERS && letters.into_iter().all(|letter| GRADE_LETTERS.contains(*letter))
}

/// Whether Unicode's word rules break before `at`, outside ASCII. They cut scripts without spaces into graphemes.
fn is_script_edge(chars: &[char], at: usize) -> bool {
    let pair = &chars[at - 1..=at];
    !pair.iter().all(char::is_ascii) && String::from_iter(pair).split_word_bounds().count() > 1
}

/// Whether the comma at `at` is one of 1,200,000: it has up to three digits before it, and exactly three after.
fn separates_thousands(chars: &[char], at: usize) -> bool {
    let digits = |run: &mut dyn Iterator<Item = &char>| run.take(4).take_while(|next| next.is_ascii_digit()).count();
    let before = digits(&mut chars[..at].iter().rev());
    let follows_name = at > before && matches!(chars[at - before - 1], 'a'..='z' | '.');
    (1..=3).contains(&before) && digits(&mut chars[at + 1..].iter()) == 3 && !follows_name
}

/// How strongly the dropped character at `at` separates its neighbours.
fn gap_at(chars: &[char], at: usize) -> Gap {
    let next = chars.get(at + 1).copied().unwrap_or(' ');
    match chars[at] {
        '\r' if next == '\n' => Gap::None,
        ',' if separates_thousands(chars, at) => Gap::None,
        '\n' | '\r' => {
            let before = chars[..at].strip_suffix(&['\r']).unwrap_or(&chars[..at]).last();
            if before.is_some_and(|&last| is_han(last)) && is_han(next) { Gap::Joiner } else { Gap::Sentence }
        }
        '.' if next.is_whitespace() => Gap::Sentence,
        '。' | '!' | '?' => Gap::Sentence,
        '-' | '_' | '.' | '·' | '・' | '•' | '@' | '&' | '+' | '\'' | '’' => Gap::Joiner,
        '/' | '\\' | '(' | ')' | '[' | ']' | '"' | '“' | '”' | '‘' | '〈'..='】' | '〔'..='〗' | '*' | '`' | '#' => {
            Gap::Space
        }
        other if other.is_whitespace() => Gap::Space,
        _ => Gap::Clause,
    }
}
