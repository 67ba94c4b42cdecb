//! Query understanding: what is asked for, what is only padding, and what may stand for each word.

mod lexicon;
mod padding;
mod period;
mod pinyin;
mod statistics;
mod syntax;
mod terms;

use std::ops::Range;

pub(crate) use self::lexicon::Lexicon;
pub use self::lexicon::WordList;
use self::padding::Role;
pub(crate) use self::period::{longest_mention, mention_grade};
use self::statistics::Frequencies;
pub(crate) use self::statistics::{Statistics, pair_terms};
pub(crate) use self::syntax::Syntax;
pub(crate) use self::terms::{Alternative, Term};
use crate::analysis::{Cells, Folded, Gap, Kind, Text};
use crate::names::{self, Judgement, Name};
use crate::time::{Clock, Mention};
use crate::{Expansion, Mechanism, QueryExplanation, Result, TermWeight, Weights};

/// Names past this many are searched as ordinary words.
const MOST_NAMES: usize = 16;
/// Words that ask for the latest passages.
const NEWEST: &[&str] = &["最新", "最近", "近期", "latest", "newest", "recent"];

pub(crate) struct Query {
    /// The characters as typed, with excluded words blanked out.
    pub source: Vec<char>,
    pub text: Text,
    roles: Vec<Role>,
    /// Their weights add up to 1.
    pub terms: Vec<Term>,
    pub alternatives: Vec<Alternative>,
    pub names: Vec<Name>,
    pub times: Vec<Mention>,
    pub prefers_newest: bool,
    /// Whether two of its characters may stand for a longer word.
    pub allows_abbreviations: bool,
}

/// What a query is read against.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    /// The mechanisms that are switched off.
    pub without: &'a [Mechanism],
    pub lexicon: &'a Lexicon,
    pub clock: &'a Clock,
    pub weights: Weights,
}

impl Context<'_> {
    fn uses(self, mechanism: Mechanism) -> bool {
        !self.without.contains(&mechanism)
    }
}

impl Query {
    pub fn new(syntax: &Syntax, context: Context, statistics: &dyn Statistics) -> Result<Self> {
        let frequencies = Frequencies::new(statistics);
        let folded = Folded::new(&syntax.text);
        let mut text = Text::from_folded(&folded);
        split_run_together(&mut text, context, &frequencies);
        let listed = context.lexicon.mark_words(&mut text);
        let quoted: Vec<Range<usize>> = syntax
            .quoted
            .iter()
            .map(|chars| text.cell_range(chars.clone()))
            .filter(|cells| !cells.is_empty())
            .collect();
        let is_protected = |cells: &Range<usize>| {
            listed.iter().chain(&quoted).any(|kept| kept.start < cells.end && cells.start < kept.end)
        };

        let mut roles = padding::roles(text.cells());
        listed.iter().chain(&quoted).for_each(|cells| roles[cells.clone()].fill(Role::Content));
        let uses_time = context.uses(Mechanism::Time);
        let mut times = if uses_time { context.clock.in_query(&folded) } else { Vec::new() };
        times.retain(|time| !is_protected(&text.cell_range(time.chars.clone())));
        for time in times.iter().filter(|time| !time.names_festival) {
            roles[text.cell_range(time.chars.clone())].fill(Role::Time);
        }
        let cells = text.cells();
        let is_newest = |word: &Range<usize>| {
            roles[word.start] == Role::Content && cells.skip_any(word.start, NEWEST).is_some() && !is_protected(word)
        };
        let newest = cells.words().find(is_newest).filter(|_| uses_time && statistics.has_dates());
        if let Some(word) = &newest {
            roles[word.start..cells.skip_any(word.start, NEWEST).unwrap_or(word.end)].fill(Role::Time);
        }
        if !roles.iter().any(|role| matches!(role, Role::Content | Role::Time)) {
            roles.fill(Role::Content);
        }

        let is_kept = |term: &Range<usize>| roles[term.clone()].contains(&Role::Content);
        let pairs = crate::analysis::terms::pairs(cells)
            .map(|(left, right)| crate::analysis::terms::pair_key(cells, left, right));
        frequencies.load(cells.units().chain(pairs).filter(is_kept).map(|term| &cells.codes[term]).collect());

        let source: Vec<char> = syntax.text.chars().collect();
        let names = if context.uses(Mechanism::Names) {
            find_names(&text, &source, &roles, &listed, &frequencies)
        } else {
            Vec::new()
        };
        names.iter().for_each(|name| roles[name.cells.clone()].fill(Role::Content));
        let (terms, alternatives) = terms::weigh(cells, &roles, &quoted, &names, context, &frequencies);
        frequencies.finish()?;
        let (prefers_newest, allows_abbreviations) = (newest.is_some(), context.uses(Mechanism::Synonyms));
        Ok(Self { source, text, roles, terms, alternatives, names, times, prefers_newest, allows_abbreviations })
    }

    /// How a passage stands to one of the names.
    pub fn judge(&self, name: usize, passage: Cells, heading_cells: usize) -> Judgement {
        let asked: Vec<&[u16]> = self.names.iter().map(|name| &self.text.codes[name.cells.clone()]).collect();
        self.names[name].judge(passage, heading_cells, &asked)
    }

    /// The words of each time, which an undated passage may well use for the same. A festival's name is a term instead.
    pub fn quotable_times(&self) -> impl Iterator<Item = Cells<'_>> {
        let times = self.times.iter().filter(|time| !time.names_festival);
        times.map(|time| self.text.cells().slice(self.text.cell_range(time.chars.clone())))
    }

    /// The stretches that were typed in one piece, between spaces, punctuation and padding.
    pub fn phrases(&self) -> Vec<Range<usize>> {
        let cells = self.text.cells();
        let is_kept = |at: usize| matches!(self.roles[at], Role::Content | Role::Function);
        let mut phrases: Vec<Range<usize>> = Vec::new();
        for at in (0..cells.len()).filter(|&at| is_kept(at)) {
            match phrases.last_mut().filter(|last| last.end == at && cells.continues(at) && !cells.is_spaced(at)) {
                Some(last) => last.end += 1,
                None => phrases.push(at..at + 1),
            }
        }
        phrases
    }

    /// Some cells of the query, as they were typed.
    pub fn typed(&self, cells: Range<usize>) -> String {
        self.source[self.text.char_range(cells)].iter().collect()
    }

    pub fn explain(&self, syntax: &Syntax) -> QueryExplanation {
        let cells = self.text.cells();
        let same_word = |a: &Alternative, b: &Alternative| a.word == b.word;
        let expansion = |same: &[Alternative]| Expansion {
            word: cells.string(same[0].word.clone()),
            alternatives: same.iter().map(|alternative| String::from_utf16_lossy(&alternative.codes)).collect(),
        };
        QueryExplanation {
            terms: self
                .terms
                .iter()
                .map(|term| TermWeight { term: cells.string(term.cells.clone()), view: term.view, weight: term.weight })
                .collect(),
            ignored: cells
                .words()
                .filter(|word| self.roles[word.start] != Role::Content)
                .map(|word| self.typed(word))
                .collect(),
            synonyms: self.alternatives.chunk_by(same_word).map(expansion).collect(),
            excluded: syntax.excluded.clone(),
            phrase: syntax.phrase.clone(),
            prefers_newest: self.prefers_newest,
            ..QueryExplanation::default()
        }
    }
}

fn find_names(
    text: &Text,
    source: &[char],
    roles: &[Role],
    listed: &[Range<usize>],
    frequencies: &Frequencies,
) -> Vec<Name> {
    let cells = text.cells();
    let is_percentage = |at: usize| {
        source.get(text.char_spans[cells.unit_end(at) - 1].end as usize).is_some_and(|next| "%％℃".contains(*next))
    };
    let is_attached = |at: usize| {
        cells.is(at, Kind::Letter)
            && !cells.is(cells.unit_end(at), Kind::Letter)
            && cells.gap(cells.unit_end(at)) <= Gap::Joiner
    };
    // The A of A100 and of A- is no article.
    let is_content = |at: usize| {
        (roles[at] == Role::Content || (roles[at] == Role::Function && is_attached(at)))
            && !(cells.is(at, Kind::Digit) && is_percentage(at))
    };
    let is_content: Vec<bool> = (0..cells.len()).map(is_content).collect();
    let mut names = names::detect(cells, &is_content, listed, &|codes| frequencies.of(codes) > 0);
    names.truncate(MOST_NAMES);
    names
}

/// Cuts the `huaweimate` of `huaweimate60`, which no passage has, before the longest ending that one does have.
fn split_run_together(text: &mut Text, context: Context, frequencies: &Frequencies) {
    let cells = text.cells();
    let is_indexed = |part: Range<usize>| frequencies.of(&cells.codes[part]) > 0;
    let is_stem = |unit: &Range<usize>| {
        cells.is(unit.start, Kind::Letter) && cells.is(unit.end, Kind::Digit) && (4..=32).contains(&unit.len())
    };
    let is_known = |part: Range<usize>| is_indexed(part.clone()) || context.lexicon.has_synonyms(&cells.codes[part]);
    let cut = |unit: Range<usize>| {
        (unit.start + 2..unit.end).find(|&at| is_indexed(at..unit.end) && is_known(unit.start..at))
    };
    let cuts: Vec<usize> =
        cells.units().filter(|unit| is_stem(unit) && !is_known(unit.clone())).filter_map(cut).collect();
    cuts.into_iter().for_each(|at| text.set_word_edge(at, true));
}
