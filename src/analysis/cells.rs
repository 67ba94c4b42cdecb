//! Normalised text without spacing or punctuation. A *cell* is one UTF-16 code unit of it, with a byte of flags: its
//! kind, what was dropped before it, and whether it starts a unit or a word. An *edge* is such a boundary.
//!
//! `Mate 60`, `mate-60` and `ＭＡＴＥ６０` have the same cells, so a name, phrase or synonym is found by comparing
//! slices and then checking its two edges. A *unit* is a Han character or a run of letters, digits or signs.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Han, and anything else that stands alone: kana, hangul, emoji.
    Han,
    Letter,
    /// A digit, or a dot between digits.
    Digit,
    /// The `+` of Pro+, the `#` of C#, the `-` of A-.
    Sign,
}

/// What stood between a cell and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    None,
    /// A hyphen, dot or underscore, or a line wrap inside Han text.
    Joiner,
    /// White space, a slash, brackets or quotes.
    Space,
    /// A comma or other punctuation inside a sentence.
    Clause,
    /// The end of a sentence, line or field.
    Sentence,
}

// A cell's flags, from the lowest bit: two for its `Kind`, three for its `Gap`, then the two boundaries.
const KIND_BITS: u8 = 0b11;
const GAP_SHIFT: u8 = 2;
const GAP_BITS: u8 = 0b111 << GAP_SHIFT;
const UNIT_START: u8 = 1 << 5;
const WORD_START: u8 = 1 << 6;

/// A borrowed run of cells, from a [`Text`] or straight from the index.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cells<'a> {
    /// UTF-16 code units.
    pub codes: &'a [u16],
    pub flags: &'a [u8],
}

impl<'a> Cells<'a> {
    pub fn len(self) -> usize {
        self.codes.len()
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        Self { codes: &self.codes[range.clone()], flags: &self.flags[range] }
    }

    /// The kind of a cell, or `None` past the end.
    pub fn kind(self, at: usize) -> Option<Kind> {
        const KINDS: [Kind; 4] = [Kind::Han, Kind::Letter, Kind::Digit, Kind::Sign];
        self.flags.get(at).map(|flags| KINDS[usize::from(flags & KIND_BITS)])
    }

    pub fn is(self, at: usize, kind: Kind) -> bool {
        self.kind(at) == Some(kind)
    }

    /// The gap before a cell. The end of the text ends a sentence.
    pub fn gap(self, at: usize) -> Gap {
        match self.flags.get(at).map(|flags| (flags & GAP_BITS) >> GAP_SHIFT) {
            Some(0) => Gap::None,
            Some(1) => Gap::Joiner,
            Some(2) => Gap::Space,
            Some(3) => Gap::Clause,
            _ => Gap::Sentence,
        }
    }

    /// Whether a cell belongs to the same clause as the one before it.
    pub fn continues(self, at: usize) -> bool {
        self.gap(at) < Gap::Clause
    }

    /// Whether a space separates two words here and both are Han. Chinese needs no spaces, so the break is deliberate.
    pub fn is_spaced(self, at: usize) -> bool {
        self.gap(at) == Gap::Space && self.is_word_edge(at) && self.is(at, Kind::Han) && self.is(at - 1, Kind::Han)
    }

    pub fn is_unit_edge(self, at: usize) -> bool {
        self.flags.get(at).is_none_or(|flags| flags & UNIT_START != 0)
    }

    pub fn is_word_edge(self, at: usize) -> bool {
        self.flags.get(at).is_none_or(|flags| flags & WORD_START != 0)
    }

    pub fn unit_end(self, start: usize) -> usize {
        (start + 1..self.len()).find(|&at| self.is_unit_edge(at)).unwrap_or(self.len())
    }

    /// The start of the unit that ends at `end`.
    pub fn unit_start(self, end: usize) -> usize {
        (0..end).rfind(|&at| self.is_unit_edge(at)).unwrap_or(0)
    }

    pub fn word_end(self, start: usize) -> usize {
        (start + 1..self.len()).find(|&at| self.is_word_edge(at)).unwrap_or(self.len())
    }

    /// The start of the word that ends at `end`.
    pub fn word_start(self, end: usize) -> usize {
        (0..end).rfind(|&at| self.is_word_edge(at)).unwrap_or(0)
    }

    pub fn unit_count(self) -> usize {
        self.flags.iter().filter(|&flags| flags & UNIT_START != 0).count()
    }

    pub fn units(self) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pieces(Self::unit_end)
    }

    pub fn words(self) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pieces(Self::word_end)
    }

    /// Sentences, lines and headings.
    pub fn sentences(self) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pieces(Self::sentence_end)
    }

    pub fn sentence_end(self, start: usize) -> usize {
        (start + 1..self.len()).find(|&at| self.gap(at) == Gap::Sentence).unwrap_or(self.len())
    }

    /// Consecutive ranges that cover all the cells, each ending where `end_of` says.
    fn pieces(self, end_of: impl Fn(Self, usize) -> usize + 'a) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut start = 0;
        std::iter::from_fn(move || {
            let piece = (start < self.len()).then(|| start..end_of(self, start))?;
            start = piece.end;
            Some(piece)
        })
    }

    /// Whether `needle` stands at `at` within one clause, even if it starts or ends inside a unit.
    pub fn has_at(self, at: usize, needle: &[u16]) -> bool {
        let Some(window) = self.codes.get(at..at + needle.len()) else { return false };
        window.iter().zip(needle).all(|(a, b)| a == b) && (at + 1..at + needle.len()).all(|inner| self.continues(inner))
    }

    /// Like [`Self::has_at`], and the needle is made of whole units there.
    pub fn has_whole_at(self, at: usize, needle: &[u16]) -> bool {
        self.has_at(at, needle) && self.is_unit_edge(at) && self.is_unit_edge(at + needle.len())
    }

    /// Every place where `needle` stands as whole units.
    pub fn find(self, needle: &'a [u16]) -> impl Iterator<Item = usize> + 'a {
        (0..self.len()).filter(move |&at| Some(&self.codes[at]) == needle.first() && self.has_whole_at(at, needle))
    }

    /// Whether `phrase` stands anywhere as whole units, with no punctuation inside it that it lacks itself.
    pub fn has_phrase(self, phrase: Cells) -> bool {
        let is_at = |at: usize| {
            self.codes[at..].starts_with(phrase.codes)
                && self.is_unit_edge(at)
                && self.is_unit_edge(at + phrase.len())
                && (1..phrase.len()).all(|inner| self.continues(at + inner) || !phrase.continues(inner))
        };
        (0..self.len()).any(|at| Some(&self.codes[at]) == phrase.codes.first() && is_at(at))
    }

    /// The end of `word`, if it stands at `at`.
    pub fn skip(self, at: usize, word: &str) -> Option<usize> {
        word.encode_utf16().try_fold(at, |at, code| (self.codes.get(at) == Some(&code)).then_some(at + 1))
    }

    /// The end of the first of `words` that stands at `at`.
    pub fn skip_any(self, at: usize, words: &[&str]) -> Option<usize> {
        words.iter().find_map(|word| self.skip(at, word))
    }

    /// Whether one of `words` ends at `end`.
    pub fn ends_with_any(self, end: usize, words: &[&str]) -> bool {
        let start = |word: &str| end.checked_sub(word.encode_utf16().count());
        words.iter().any(|word| start(word).is_some_and(|start| self.skip(start, word).is_some()))
    }

    /// Whether the cell is one of `characters`.
    pub fn is_one_of(self, at: usize, characters: &str) -> bool {
        self.codes.get(at).is_some_and(|&code| characters.encode_utf16().any(|other| other == code))
    }

    pub fn string(self, range: Range<usize>) -> String {
        String::from_utf16_lossy(&self.codes[range])
    }
}

/// Analysed text: its cells, and for each the source characters that it stands for.
#[derive(Clone, Default)]
pub(crate) struct Text {
    pub codes: Vec<u16>,
    pub flags: Vec<u8>,
    pub char_spans: Vec<Range<u32>>,
}

impl Text {
    pub fn with_capacity(cells: usize) -> Self {
        Self {
            codes: Vec::with_capacity(cells),
            flags: Vec::with_capacity(cells),
            char_spans: Vec::with_capacity(cells),
        }
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells { codes: &self.codes, flags: &self.flags }
    }

    /// The source characters behind a run of cells.
    pub fn char_range(&self, cells: Range<usize>) -> Range<usize> {
        self.char_spans[cells.start].start as usize..self.char_spans[cells.end - 1].end as usize
    }

    /// The cells that come from a run of source characters.
    pub fn cell_range(&self, chars: Range<usize>) -> Range<usize> {
        let first_from = |offset: usize| self.char_spans.partition_point(|span| (span.start as usize) < offset);
        first_from(chars.start)..first_from(chars.end)
    }

    pub(super) fn push(&mut self, code: u16, kind: Kind, gap: Gap, starts_unit: bool, char_span: Range<u32>) {
        self.codes.push(code);
        self.flags.push(kind as u8 | (gap as u8) << GAP_SHIFT | if starts_unit { UNIT_START } else { 0 });
        self.char_spans.push(char_span);
    }

    /// Puts another text in place of some cells. It stands for their source characters.
    pub fn splice(&mut self, cells: Range<usize>, mut other: Self) {
        let span = self.char_spans[cells.start].start..self.char_spans[cells.end - 1].end;
        if let Some(first) = other.flags.first_mut() {
            *first = *first & !GAP_BITS | self.flags[cells.start] & GAP_BITS;
        }
        if cells.len() != other.codes.len() {
            self.char_spans.splice(cells.clone(), vec![span; other.codes.len()]);
        }
        self.codes.splice(cells.clone(), other.codes);
        self.flags.splice(cells, other.flags);
    }

    pub fn set_word_edge(&mut self, at: usize, is_edge: bool) {
        if let Some(flags) = self.flags.get_mut(at) {
            *flags = if is_edge { *flags | WORD_START | UNIT_START } else { *flags & !WORD_START };
        }
    }
}
