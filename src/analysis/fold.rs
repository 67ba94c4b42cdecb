//! Normalises characters: width, case, accents, traditional script and invisible marks.

use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use ferrous_opencc::{OpenCC, config::BuiltinConfig};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

/// Folded characters, each with the index of the source character that it came from.
#[derive(Default)]
pub(crate) struct Folded {
    pub chars: Vec<char>,
    pub char_offsets: Vec<u32>,
}

impl Folded {
    pub fn new(text: &str) -> Self {
        let mut folded = Self { chars: Vec::with_capacity(text.len()), char_offsets: Vec::with_capacity(text.len()) };
        for (offset, source) in (0..).zip(text.chars()) {
            match cached(source) {
                Some(plain) => folded.push(plain, offset),
                None => folded.fold_uncached(source, offset),
            }
        }
        folded
    }

    fn push(&mut self, character: char, offset: u32) {
        self.chars.push(character);
        self.char_offsets.push(offset);
    }

    fn fold_uncached(&mut self, source: char, offset: u32) {
        let result = fold_char(source);
        if let ([single], Some(slot)) = (&result[..], SIMPLE_FOLDS.get(source as usize))
            && !may_compose(*single)
        {
            slot.store(u16::try_from(*single as u32).unwrap_or(0), Relaxed);
        }
        for character in result {
            match self.chars.last_mut().and_then(|last| Some((compose(*last, character)?, last))) {
                Some((composed, last)) => *last = composed,
                None => self.push(character, offset),
            }
        }
    }
}

/// A cache of the folds from one BMP character to one; 0 means not cached. Filling it on demand keeps start-up quick.
static SIMPLE_FOLDS: [AtomicU16; 1 << 16] = [const { AtomicU16::new(0) }; 1 << 16];

fn cached(source: char) -> Option<char> {
    let code = SIMPLE_FOLDS.get(source as usize)?.load(Relaxed);
    char::from_u32(code.into()).filter(|&folded| folded != '\0')
}

/// Hangul vowels and final consonants, which compose with the letter before them.
const HANGUL_TRAILING_JAMO: RangeInclusive<char> = '\u{1160}'..='\u{11FF}';

/// Whether a character can merge with the one before it, which makes its fold depend on context.
fn may_compose(character: char) -> bool {
    unicode_normalization::char::is_combining_mark(character) || HANGUL_TRAILING_JAMO.contains(&character)
}

fn fold_char(source: char) -> Vec<char> {
    match source {
        _ if is_invisible(source) => vec![],
        '‐'..='–' | '−' => vec!['-'],
        // NFKC alone would turn ①2024 into 12024.
        '①'..='⑳' => std::iter::once(' ').chain(source.nfkc()).chain([' ']).collect(),
        _ => {
            let unaccented = source.nfkd().flat_map(char::to_lowercase).filter(|&part| !is_invisible(part));
            unaccented.nfc().map(from_radical).map(simplify).collect()
        }
    }
}

/// Zero-width and direction marks, variation selectors, accents and trademark signs.
fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E01EF}' | '™' | '®' | '℠')
}

/// Unicode's block CJK Radicals Supplement.
const RADICALS_SUPPLEMENT: RangeInclusive<char> = '\u{2E80}'..='\u{2EFF}';

/// PDF extraction yields these radicals for whole characters, and NFKC maps only the Kangxi block.
fn from_radical(character: char) -> char {
    const PAIRS: &str = "⺟母⺠民⻁虎⻄西⻅见⻆角⻉贝⻋车⻑长⻒长⻓长⻔门⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻫齐⻬齐⻭齿⻮齿⻯龙⻰龙⻲龟⻳龟";
    if !RADICALS_SUPPLEMENT.contains(&character) {
        return character;
    }
    PAIRS.chars().skip_while(|&radical| radical != character).nth(1).unwrap_or(character)
}

/// Traditional to simplified script, one character at a time, so that a word folds the same way in any context.
fn simplify(character: char) -> char {
    static CONVERTER: LazyLock<Option<OpenCC>> = LazyLock::new(|| OpenCC::from_config(BuiltinConfig::T2s).ok());
    let Some(converter) = CONVERTER.as_ref().filter(|_| is_han(character)) else { return character };
    converter.convert(character.encode_utf8(&mut [0; 4])).chars().next().unwrap_or(character)
}

pub(crate) fn is_han(character: char) -> bool {
    matches!(character, '\u{4E00}'..='\u{9FFF}' | '\u{3400}'..='\u{4DBF}' | '〇' | '\u{20000}'..='\u{323AF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(text: &str) -> String {
        Folded::new(text).chars.into_iter().collect()
    }

    #[test]
    fn spellings_of_one_text_fold_alike() {
        for (written, plain) in [
            ("Ｍａｔｅ６０ Pro™", "mate60 pro"),
            ("頭髮乾燥", "头发干燥"),
            ("⼈⼒⻓⻔", "人力长门"),
            ("保\u{200B}修\u{FEFF}", "保修"),
            ("İstanbul Cafe\u{301} café", "istanbul cafe cafe"),
            ("Ⅱ型 ㎏", "ii型 kg"),
            ("ｶﾞか\u{3099}", "ガが"),
        ] {
            // The second pass takes the cached path.
            assert_eq!([folded(written), folded(written)], [plain; 2]);
        }
    }

    #[test]
    fn offsets_point_at_the_source_character() {
        assert_eq!(Folded::new("a\u{200B}㎏𠮷b").char_offsets, [0, 2, 2, 3, 4]);
    }
}
