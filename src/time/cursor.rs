//! A position in folded text, with the few combinators that the grammar is built from.

use crate::analysis::numerals;

/// Every method that fails leaves the position as it was.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub chars: &'a [char],
    pub at: usize,
}

/// A number, and how it was written.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: i32,
    pub length: usize,
    pub is_arabic: bool,
    /// Whether it is written digit by digit (2023, 二〇二三) rather than with place values (二十三).
    pub is_by_digit: bool,
}

/// The most repeats of one character that are read. No calendar word has more than a few.
const MAX_REPEATS: usize = 6;
/// How far a run of numerals is read. This exceeds the longest valid number, so a longer run is rejected whole.
const MAX_NUMERAL_SCAN: usize = 10;

impl Cursor<'_> {
    pub fn peek(&self) -> Option<char> {
        self.chars.get(self.at).copied()
    }

    pub fn before(&self) -> Option<char> {
        self.chars.get(self.at.checked_sub(1)?).copied()
    }

    /// Runs `rule`, and backtracks if it fails.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = rule(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// Takes `word`. An English word must end where a word ends.
    #[inline]
    pub fn word(&mut self, word: &str) -> Option<()> {
        let mut end = self.at;
        for expected in word.chars() {
            (self.chars.get(end) == Some(&expected)).then(|| end += 1)?;
        }
        let is_cut =
            self.chars[end - 1].is_ascii_alphabetic() && self.chars.get(end).is_some_and(char::is_ascii_alphabetic);
        (!is_cut).then(|| self.at = end)
    }

    /// Takes the first of `words` that stands here, and gives its index.
    pub fn any(&mut self, words: &[&str]) -> Option<usize> {
        self.first_of(words.iter().copied())
    }

    /// Takes the first word of `table` that stands here, and gives its meaning.
    pub fn meaning<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.first_of(table.iter().map(|&(word, _)| word)).map(|index| table[index].1)
    }

    fn first_of<'w>(&mut self, mut words: impl Iterator<Item = &'w str>) -> Option<usize> {
        // For speed, first compare only the last UTF-8 byte of the next character, which rules out nearly every word.
        let mut buffer = [0; 4];
        let (byte, before) = self.peek()?.encode_utf8(&mut buffer).as_bytes().split_last()?;
        words.position(|word| word.as_bytes().get(before.len()) == Some(byte) && self.word(word).is_some())
    }

    /// Takes the next character if it is one of `characters`.
    pub fn one_of(&mut self, characters: &str) -> Option<char> {
        self.peek().filter(|&found| characters.contains(found)).inspect(|_| self.at += 1)
    }

    /// Lookahead: whether one of `words` starts here.
    pub fn sees(mut self, words: &[&str]) -> bool {
        self.any(words).is_some()
    }

    /// Lookbehind: whether one of `words` ends here.
    pub fn follows(&self, words: &[&str]) -> bool {
        let ends_here =
            |word: &str| word.chars().rev().eq(self.chars[..self.at].iter().rev().copied().take(word.chars().count()));
        words.iter().any(|word| ends_here(word))
    }

    /// Takes and counts the repeats of a character, as in 上上周.
    pub fn repeats(&mut self, character: &str) -> i32 {
        (0..MAX_REPEATS).take_while(|_| self.word(character).is_some()).count() as i32
    }

    pub fn skip_spaces(&mut self) -> &mut Self {
        self.repeats(" ");
        self
    }

    /// Takes a whole number in either script, and the spaces that typesetters put after digits.
    pub fn number(&mut self) -> Option<Number> {
        self.attempt(|cursor| {
            let number = cursor.bare_number()?;
            if number.is_arabic {
                cursor.attempt(|spaced| {
                    spaced.skip_spaces().peek().filter(|next| !next.is_ascii() && next.is_alphabetic())
                });
            }
            Some(number)
        })
    }

    fn bare_number(&mut self) -> Option<Number> {
        let is_arabic = self.peek()?.is_ascii_digit();
        let rest = &self.chars[self.at..];
        let length = rest
            .iter()
            .take(MAX_NUMERAL_SCAN)
            .take_while(|&&c| numerals::is_numeral(c) && c.is_ascii() == is_arabic)
            .count();
        let value = numerals::value(&rest[..length])? as i32;
        self.at += length;
        Some(Number {
            value,
            length,
            is_arabic,
            is_by_digit: rest[..length].iter().all(|&c| numerals::digit(c).is_some()),
        })
    }

    /// A number within `range`, written as people count: 二十三 or 23, not 二三.
    pub fn count(&mut self, range: std::ops::RangeInclusive<i32>) -> Option<i32> {
        self.attempt(|cursor| {
            let number = cursor.number()?;
            let is_spelt_out = !number.is_arabic && number.is_by_digit && number.length > 1;
            (range.contains(&number.value) && !is_spelt_out).then_some(number.value)
        })
    }

    /// A run of ASCII digits of a length within `lengths`.
    pub fn digits(&mut self, lengths: std::ops::RangeInclusive<usize>) -> Option<i32> {
        self.attempt(|cursor| {
            cursor.bare_number().filter(|number| number.is_arabic && lengths.contains(&number.length)).map(|n| n.value)
        })
    }

    /// Whether no letter, digit or Han character comes next.
    pub fn at_edge(&self) -> bool {
        !self.peek().is_some_and(char::is_alphanumeric)
    }
}
