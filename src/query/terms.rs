//! A query's terms in the three views, their weights, and the alternatives that may stand for them.

use std::ops::Range;

use super::message::Message;
use super::padding::Role;
use super::statistics::{Frequencies, pair_terms};
use super::variants::{self, Variant};
use super::{Context, pinyin};
use crate::analysis::{Cells, Kind, Text, terms, words};
use crate::names::{self, Name};
use crate::tuning::term::*;
use crate::{Mechanism, View};

const MOST_ALTERNATIVES: usize = 64;
/// How many parts of a long number are compared for their rarity.
const MOST_PARTS: usize = 32;
/// Fewer letters are no pinyin. An indexed word is taken for English, unless it is too long to be pinyin by chance.
const SHORTEST_PINYIN: usize = 4;
const SHORTEST_SURE_PINYIN: usize = 7;

pub(crate) struct Term {
    pub view: View,
    pub cells: Range<usize>,
    pub weight: f32,
    /// How many visible passages have it, or at most could.
    frequency: usize,
    /// A passage that matches it has one of these indexed terms, and at least as often. None if no passage does.
    pub witnesses: Vec<Vec<u16>>,
    /// Whether it is worth marking in a hit: a word, not the seam between two or a piece of one.
    pub is_shown: bool,
}

/// A synonym, another spelling or a pinyin reading, which earns a share of the terms that it stands for.
pub(crate) struct Alternative {
    /// The query's cells that it stands for.
    pub word: Range<usize>,
    pub codes: Vec<u16>,
    pub terms: Vec<usize>,
    pub share: f32,
    /// Its rarest indexed term, by which its passages are found.
    pub witness: Vec<u16>,
}

impl Alternative {
    /// The share of the query that it earns.
    pub fn weight(&self, terms: &[Term]) -> f32 {
        self.share * self.terms.iter().map(|&term| terms[term].weight).sum::<f32>()
    }
}

/// `emphasis` has the share of its weight that each cell keeps.
pub(super) fn weigh(
    message: &Message,
    (roles, emphasis): (&[Role], &[f32]),
    names: &[Name],
    context: Context,
    frequencies: &Frequencies,
) -> (Vec<Term>, Vec<Alternative>) {
    let (cells, quoted) = (message.text.cells(), &message.quoted);
    let mut builder = Builder {
        cells,
        context,
        frequencies,
        saliences: saliences(cells).iter().zip(emphasis).map(|(salience, emphasis)| salience * emphasis).collect(),
        terms: Vec::new(),
        alternatives: Vec::new(),
        repeats: Vec::new(),
    };
    builder.add_views(roles);
    for phrase in quoted.iter().filter(|phrase| phrase.len() > 2) {
        builder.add(View::Word, phrase.clone(), phrase.len() as f32 / 2.0, true);
    }
    builder.add_variants(variants::of_amounts(cells));
    builder.add_variants(variants::of_codes(cells, frequencies));
    if context.uses(Mechanism::Synonyms) {
        builder.add_synonyms();
        builder.add_pinyin(roles, names);
    }
    builder.discount_absent(emphasis);
    let total: f32 = builder.terms.iter().map(|term| term.weight).sum();
    builder.terms.iter_mut().for_each(|term| term.weight /= total);
    (builder.terms, builder.alternatives)
}

/// For each cell, how likely its word is to be what a query is about, going by the language and not by the index.
fn saliences(cells: Cells) -> Vec<f32> {
    let salience = |word: Range<usize>| {
        let written = cells.string(word.clone());
        std::iter::repeat_n(
            (EVERYDAY_FREQUENCY / words::frequency(&written) as f32).min(1.0).powf(EVERYDAY_POWER),
            word.len(),
        )
    };
    cells.words().flat_map(salience).collect()
}

struct Builder<'a> {
    cells: Cells<'a>,
    context: Context<'a>,
    frequencies: &'a Frequencies<'a>,
    terms: Vec<Term>,
    alternatives: Vec<Alternative>,
    /// Later places where the query has a term again, and the term.
    repeats: Vec<(Range<usize>, usize)>,
    saliences: Vec<f32>,
}

impl Builder<'_> {
    fn add_views(&mut self, roles: &[Role]) {
        let (cells, context, weights) = (self.cells, self.context, self.context.weights);
        let is_version_mark = |range: &Range<usize>| names::is_version_mark(cells, range.start);
        let is_content = |range: &Range<usize>| roles[range.start] == Role::Content && !is_version_mark(range);
        let is_word = |range: &Range<usize>| cells.is_word_edge(range.start) && cells.is_word_edge(range.end);
        for unit in cells.units().filter(is_content) {
            let is_han = cells.is(unit.start, Kind::Han);
            if context.uses(Mechanism::Characters) || !is_han {
                self.add(View::Character, unit.clone(), if is_han { 1.0 } else { LATIN_UNIT }, is_word(&unit));
            }
        }
        for (left, right) in terms::pairs(cells).filter(|_| context.uses(Mechanism::Bigrams)) {
            let is_seam = cells.is_word_edge(right.start);
            let is_spaced = cells.is_spaced(right.start);
            let weight = match (roles[left.start], roles[right.start]) {
                _ if is_spaced || is_version_mark(&left) || is_version_mark(&right) => continue,
                (Role::Content, Role::Content) => {
                    if is_seam {
                        BIGRAM_ACROSS_WORDS
                    } else {
                        1.0
                    }
                }
                (Role::Content, Role::Function) | (Role::Function, Role::Content) => BIGRAM_WITH_FUNCTION_WORD,
                _ => continue,
            };
            self.add(View::Bigram, terms::pair_key(cells, left, right), weight * weights.bigrams, !is_seam);
        }
        for word in cells.words().filter(|word| is_content(word) && context.uses(Mechanism::Words)) {
            let is_single = cells.unit_end(word.start) == word.end;
            if !is_single || cells.is(word.start, Kind::Han) {
                self.add(View::Word, word, weights.words, true);
            }
        }
    }

    fn add(&mut self, view: View, cells: Range<usize>, weight: f32, is_shown: bool) {
        let codes = &self.cells.codes[cells.clone()];
        let is_same = |term: &Term| &self.cells.codes[term.cells.clone()] == codes;
        if let Some(known) = self.terms.iter().position(|term| term.view == view && is_same(term)) {
            self.terms[known].weight +=
                REPEATED * weight * self.rarity(self.terms[known].frequency) * self.salience(&cells);
            return self.repeats.push((cells, known));
        }
        let is_number = view == View::Character && self.cells.is(cells.start, Kind::Digit);
        let mut witnesses = match view {
            View::Word if codes.len() > 2 => vec![self.rarest_term(self.cells.slice(cells.clone()))],
            _ => std::iter::once(codes).chain(is_number.then(|| self.rarest_part(codes)).flatten()).collect(),
        };
        witnesses.retain(|witness| self.frequencies.of(witness) > 0);
        let frequency = witnesses.first().map_or(0, |witness| self.frequencies.of(witness));
        if weight > 0.0 {
            let (weight, witnesses) = (
                weight * self.rarity(frequency) * self.salience(&cells),
                witnesses.into_iter().map(Vec::from).collect(),
            );
            self.terms.push(Term { view, cells, weight, frequency, witnesses, is_shown });
        }
    }

    /// BM25's inverse document frequency.
    fn rarity(&self, frequency: usize) -> f32 {
        let passages = self.frequencies.source.passage_count() as f32 + PRIOR_PASSAGES;
        (passages / (frequency as f32 + 1.0)).ln().max(0.01).powf(RARITY_POWER)
    }

    fn salience(&self, cells: &Range<usize>) -> f32 {
        (self.saliences[cells.start] * self.saliences[cells.end - 1]).sqrt()
    }

    /// A number may stand inside a longer one, which is indexed by its parts.
    fn rarest_part<'c>(&self, digits: &'c [u16]) -> Option<&'c [u16]> {
        let may_be_inside = digits.len() > terms::PART && !terms::is_dotted(digits);
        self.rarest(digits.windows(terms::PART).take(MOST_PARTS).filter(|_| may_be_inside).collect())
    }

    /// The rarest of the terms that a passage must have if it has all of `cells`.
    fn rarest_term<'c>(&self, cells: Cells<'c>) -> &'c [u16] {
        self.rarest(pair_terms(cells).collect()).unwrap_or(cells.codes)
    }

    fn rarest<'c>(&self, terms: Vec<&'c [u16]>) -> Option<&'c [u16]> {
        self.frequencies.load(terms.clone());
        terms.into_iter().min_by_key(|term| self.frequencies.of(term))
    }

    fn terms_within(&self, word: &Range<usize>) -> Vec<usize> {
        let places = self
            .terms
            .iter()
            .map(|term| &term.cells)
            .zip(0..)
            .chain(self.repeats.iter().map(|(cells, term)| (cells, *term)));
        places.filter(|(cells, _)| word.start <= cells.start && cells.end <= word.end).map(|(_, term)| term).collect()
    }

    fn add_variants(&mut self, variants: Vec<Variant>) {
        self.frequencies.load(variants.iter().flat_map(|variant| pair_terms(variant.text.cells())).collect());
        for Variant { word, text, witness } in variants {
            let witness = witness.unwrap_or_else(|| self.rarest_term(text.cells()).to_vec());
            let terms = self.terms_within(&word);
            if !terms.is_empty() && self.frequencies.of(&witness) > 0 && self.alternatives.len() < MOST_ALTERNATIVES {
                self.alternatives.push(Alternative { word, codes: text.codes, terms, share: 1.0, witness });
            }
        }
    }

    /// A term that no passage can match lowers every score alike. For a word of the question that is evidence of no
    /// answer, but not for one of the background.
    fn discount_absent(&mut self, emphasis: &[f32]) {
        for (number, term) in self.terms.iter_mut().enumerate() {
            let has_alternative = || self.alternatives.iter().any(|alternative| alternative.terms.contains(&number));
            if emphasis[term.cells.start] < 1.0 && term.witnesses.is_empty() && !has_alternative() {
                term.weight *= crate::tuning::focus::ABSENT_BACKGROUND;
            }
        }
    }

    fn add_synonyms(&mut self) {
        let mut expansions = self.context.lexicon.expansions(self.cells);
        // A synonym that the query has elsewhere is matched literally already.
        expansions.retain(|(word, synonym)| {
            !self.cells.find(&synonym.codes).any(|at| at >= word.end || at + synonym.codes.len() <= word.start)
        });
        self.frequencies.load(expansions.iter().flat_map(|(_, synonym)| pair_terms(synonym.cells())).collect());
        for (word, synonym) in expansions {
            let terms = self.terms_within(&word);
            let witness = self.rarest_term(synonym.cells());
            let frequency = self.frequencies.of(witness);
            if terms.is_empty() || frequency == 0 || self.alternatives.len() >= MOST_ALTERNATIVES {
                continue;
            }
            let literal_rarity = terms.iter().map(|&term| self.rarity(self.terms[term].frequency)).fold(0.0, f32::max);
            // A common synonym of a rare word is weaker evidence than the word.
            let share = self.context.weights.synonyms * (self.rarity(frequency) / literal_rarity).min(1.0).sqrt();
            self.alternatives.push(Alternative {
                word,
                codes: synonym.codes.clone(),
                terms,
                share,
                witness: witness.to_vec(),
            });
        }
    }

    /// Pinyin is read two syllables at a time, so that baoxiaoliucheng also finds 报销的流程.
    fn add_pinyin(&mut self, roles: &[Role], names: &[Name]) {
        let cells = self.cells;
        let is_letters = |at: usize| {
            cells.is(at, Kind::Letter)
                && roles[at] == Role::Content
                && !names.iter().any(|name| !name.is_foreign() && name.cells.contains(&at))
        };
        let mut units = cells.units().filter(|unit| is_letters(unit.start)).peekable();
        while let Some(mut run) = units.next() {
            let is_syllable = |unit: &Range<usize>| {
                unit.len() <= pinyin::LONGEST_SYLLABLE
                    && pinyin::syllables(&cells.string(unit.clone())).is_some_and(|found| found.len() == 1)
            };
            if units.peek().is_some_and(|next| next.start == run.end) && is_syllable(&run) {
                while let Some(next) =
                    units.next_if(|next| next.start == run.end && cells.continues(next.start) && is_syllable(next))
                {
                    run.end = next.end;
                }
            }
            let literal = self.terms_within(&run);
            let is_english = || run.len() < SHORTEST_SURE_PINYIN && self.frequencies.of(&cells.codes[run.clone()]) > 0;
            if run.len() < SHORTEST_PINYIN || is_english() {
                continue;
            }
            self.add_readings(run, &literal);
        }
    }

    fn add_readings(&mut self, run: Range<usize>, literal: &[usize]) {
        let letters = self.cells.string(run.clone());
        let Some(syllables) = pinyin::syllables(&letters).filter(|syllables| syllables.len() > 1) else { return };
        let read = |pair: &[Range<usize>]| {
            let readings = pinyin::readings(&letters[pair[0].clone()], &letters[pair[1].clone()], self.frequencies);
            (!readings.is_empty()).then(|| (run.start + pair[0].start..run.start + pair[1].end, readings))
        };
        let pairs: Vec<_> = syllables.windows(2).filter_map(read).collect();
        if pairs.is_empty() {
            return;
        }
        // The letters hand their weight to a term for each pair, and earn it all back where they stand literally.
        let weight = literal.iter().map(|&term| std::mem::take(&mut self.terms[term].weight)).sum::<f32>()
            * syllables.len() as f32
            / 2.0;
        let (first, count) = (self.terms.len(), pairs.len());
        for (word, readings) in pairs {
            let terms = vec![self.terms.len()];
            self.terms.push(Term {
                view: View::Word,
                cells: word.clone(),
                weight: weight / count as f32,
                frequency: 0,
                witnesses: vec![self.cells.codes[word.clone()].to_vec()],
                is_shown: false,
            });
            for (reading, is_word) in readings {
                let codes = Text::new(&reading).codes;
                let (witness, share) = (codes.clone(), if is_word { PINYIN_WORD } else { PINYIN_BIGRAM });
                self.alternatives.push(Alternative { word: word.clone(), codes, terms: terms.clone(), share, witness });
            }
        }
        let codes = self.cells.codes[run.clone()].to_vec();
        if self.frequencies.of(&codes) > 0 {
            self.alternatives.push(Alternative {
                word: run,
                witness: codes.clone(),
                codes,
                terms: (first..first + count).collect(),
                share: 1.0,
            });
        }
    }
}
