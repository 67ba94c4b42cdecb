//! A query as it was typed, analysed and corrected, with a role for each cell. Its questions are read from this.

use std::ops::Range;

use super::padding::{self, Role};
use super::spelling::Speller;
use super::statistics::Frequencies;
use super::{Context, Syntax, period};
use crate::analysis::{Folded, Kind, Text, terms};
use crate::time::Mention;
use crate::{Correction, Mechanism, names};

/// Words that ask for the latest passages.
const NEWEST: &[&str] = &["最新", "最近", "近期", "latest", "newest", "recent"];
/// Words that ask for what holds now.
const PRESENT: &[&str] = &["现在", "现行", "目前", "如今"];

pub(super) struct Message {
    /// The characters as typed, with excluded words blanked out.
    pub source: Vec<char>,
    pub text: Text,
    pub roles: Vec<Role>,
    /// The cells of the index's own words, and those inside quotes.
    pub listed: Vec<Range<usize>>,
    pub quoted: Vec<Range<usize>>,
    pub times: Vec<Mention>,
    /// The characters that were read as others.
    pub corrections: Vec<(Range<usize>, String)>,
}

impl Message {
    pub fn new(syntax: &Syntax, context: Context, frequencies: &Frequencies) -> Self {
        let (source, folded) = (Vec::from_iter(syntax.text.chars()), Folded::new(&syntax.text));
        let mut text = Text::from_folded(&folded);
        split_run_together(&mut text, &source, context, frequencies);
        names::complete_articles(&mut text);
        let times = if context.uses(Mechanism::Time) { context.clock.in_query(&folded) } else { Vec::new() };
        let (roles, listed, quoted, corrections) = Default::default();
        let mut message = Self { source, text, roles, listed, quoted, times, corrections };
        message.assign_roles(syntax, context, frequencies);
        if context.uses(Mechanism::Synonyms) && message.correct(context, frequencies) {
            message.assign_roles(syntax, context, frequencies);
        }
        message
    }

    fn assign_roles(&mut self, syntax: &Syntax, context: Context, frequencies: &Frequencies) {
        self.listed = context.lexicon.mark_words(&mut self.text);
        let quoted = syntax.quoted.iter().map(|chars| self.text.cell_range(chars.clone()));
        self.quoted = quoted.filter(|cells| !cells.is_empty()).collect();
        self.roles = padding::roles(self.text.cells());
        self.listed.iter().chain(&self.quoted).for_each(|cells| self.roles[cells.clone()].fill(Role::Content));
        let mut times = std::mem::take(&mut self.times);
        times.retain(|time| {
            !self.is_protected(&self.cells_of(time))
                && !period::is_subject_matter(self.text.cells(), self.cells_of(time), time)
        });
        for time in times.iter().filter(|time| !time.is_topic) {
            let cells = self.cells_of(time);
            self.roles[cells].fill(Role::Time);
        }
        self.times = times;
        let cells = self.text.cells();
        let pairs = terms::pairs(cells).map(|(left, right)| terms::pair_key(cells, left, right));
        let is_kept = |term: &Range<usize>| self.roles[term.clone()].contains(&Role::Content);
        frequencies.load(cells.units().chain(pairs).filter(is_kept).map(|term| &cells.codes[term]).collect());
    }

    /// Returns whether anything changed.
    fn correct(&mut self, context: Context, frequencies: &Frequencies) -> bool {
        let is_free = |at: usize| self.roles[at] == Role::Content && !self.is_protected(&(at..at + 1));
        let is_free: Vec<bool> = (0..self.roles.len()).map(is_free).collect();
        let speller = Speller { cells: self.text.cells(), is_free: &is_free, lexicon: context.lexicon, frequencies };
        for (cells, reading) in speller.corrections().into_iter().rev() {
            let chars = self.text.char_range(cells.clone());
            self.text.splice(cells, Text::new(&reading));
            self.corrections.insert(0, (chars, reading));
        }
        !self.corrections.is_empty()
    }

    pub fn corrected(&self) -> Vec<Correction> {
        let correction = |(chars, reading): &(Range<usize>, String)| Correction {
            typed: self.source[chars.clone()].iter().collect(),
            read_as: reading.clone(),
        };
        self.corrections.iter().map(correction).collect()
    }

    /// The corrected text, without the cells that `is_left_out` names. A model reads this.
    pub fn wording(&self, is_left_out: impl Fn(usize) -> bool) -> String {
        let mut parts: Vec<String> = self.source.iter().map(char::to_string).collect();
        for (chars, reading) in &self.corrections {
            parts[chars.clone()].fill(String::new());
            parts[chars.start].clone_from(reading);
        }
        for at in (0..self.roles.len()).filter(|&at| is_left_out(at)) {
            let (spans, own) = (&self.text.char_spans, self.text.char_range(at..at + 1));
            let next = spans.get(at + 1).map_or(parts.len(), |next| next.start as usize);
            parts[own.start..next.max(own.end)].fill(String::new());
        }
        parts.concat().trim().to_owned()
    }

    pub fn cells_of(&self, time: &Mention) -> Range<usize> {
        self.text.cell_range(time.chars.clone())
    }

    /// The characters that were dropped before a cell, or after the last.
    pub fn punctuation_before(&self, at: usize) -> &[char] {
        let spans = &self.text.char_spans;
        let start = at.checked_sub(1).map_or(0, |previous| spans[previous].end as usize);
        self.source.get(start..spans.get(at).map_or(self.source.len(), |next| next.start as usize)).unwrap_or_default()
    }

    fn is_protected(&self, cells: &Range<usize>) -> bool {
        self.listed.iter().chain(&self.quoted).any(|kept| kept.start < cells.end && cells.start < kept.end)
    }

    /// Where a word such as 最新 stands among the cells that `counts`.
    pub fn newest(&self, counts: impl Fn(usize) -> bool) -> Option<Range<usize>> {
        self.find(NEWEST, counts)
    }

    /// Likewise for a word such as 现在.
    pub fn present(&self, counts: impl Fn(usize) -> bool) -> Option<Range<usize>> {
        self.find(PRESENT, counts).filter(|word| self.text.cells().is_word_edge(word.end))
    }

    fn find(&self, wanted: &[&str], counts: impl Fn(usize) -> bool) -> Option<Range<usize>> {
        let cells = self.text.cells();
        let free = |word: &Range<usize>| {
            self.roles[word.start] == Role::Content && counts(word.start) && !self.is_protected(word)
        };
        cells.words().filter(free).find_map(|word| Some(word.start..cells.skip_any(word.start, wanted)?))
    }
}

/// Cuts runs of letters that no passage has: `huaweimate60` before the longest ending that one does have, and
/// `maxRetryCount` at its capitals if passages have it in pieces.
fn split_run_together(text: &mut Text, source: &[char], context: Context, frequencies: &Frequencies) {
    let (cells, mut cuts) = (text.cells(), Vec::new());
    let is_indexed = |part: Range<usize>| frequencies.of(&cells.codes[part]) > 0;
    let is_known = |part: Range<usize>| is_indexed(part.clone()) || context.lexicon.has_synonyms(&cells.codes[part]);
    let is_capital = |at: usize| source[text.char_spans[at].start as usize].is_uppercase();
    for unit in cells.units().filter(|unit| cells.is(unit.start, Kind::Letter) && (4..=64).contains(&unit.len())) {
        let humps: Vec<usize> =
            (unit.start + 1..unit.end).filter(|&at| is_capital(at) && !is_capital(at - 1)).collect();
        if cells.is(unit.end, Kind::Digit) && !is_known(unit.clone()) {
            cuts.extend((unit.start + 2..unit.end).find(|&at| is_indexed(at..unit.end) && is_known(unit.start..at)));
        } else if humps.len() > 1 && !is_known(unit.clone()) && is_indexed(unit.start..humps[1]) {
            cuts.extend(humps);
        }
    }
    cuts.into_iter().for_each(|at| text.set_word_edge(at, true));
}
