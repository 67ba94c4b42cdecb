//! A query's terms in the three views, their weights, and the alternatives that may stand for them.

use std::ops::Range;

use super::padding::Role;
use super::{Context, pinyin};
use crate::analysis::{Cells, Kind, Text, terms, words};
use crate::index;
use crate::names::{self, Name};
use crate::{Mechanism, View};

/// A word that jieba's corpus had more often than this starts to lose weight.
const EVERYDAY: f32 = 3000.0;
/// The weight of a bigram across two words, of one that is half a function word, and of a term's repetition.
const SEAM: f32 = 0.7;
const HALF_FUNCTION: f32 = 0.4;
const REPEAT: f32 = 0.5;
const MOST_ALTERNATIVES: usize = 64;

pub(crate) struct Term {
    pub view: View,
    pub cells: Range<usize>,
    pub weight: f32,
    pub postings: index::Term,
    /// Whether it is worth marking in a hit: a word, not the seam between two or a piece of one.
    pub is_shown: bool,
}

/// A synonym or pinyin reading, which earns a share of the terms that it stands for.
pub(crate) struct Alternative {
    /// The query's cells that it stands for.
    pub word: Range<usize>,
    pub codes: Vec<u16>,
    pub terms: Vec<usize>,
    pub share: f32,
    /// Its rarest term, by which its passages are found.
    pub postings: index::Term,
}

impl Alternative {
    /// The share of the query that it earns.
    pub fn weight(&self, terms: &[Term]) -> f32 {
        self.share * self.terms.iter().map(|&term| terms[term].weight).sum::<f32>()
    }
}

pub(super) fn weigh(
    cells: Cells,
    roles: &[Role],
    quoted: &[Range<usize>],
    names: &[Name],
    context: Context,
) -> (Vec<Term>, Vec<Alternative>) {
    let mut builder = Builder {
        cells,
        context,
        saliences: saliences(cells),
        terms: Vec::new(),
        alternatives: Vec::new(),
        repeats: Vec::new(),
    };
    builder.add_views(roles);
    for phrase in quoted.iter().filter(|phrase| phrase.len() > 2) {
        builder.add(View::Word, phrase.clone(), phrase.len() as f32 / 2.0, true);
    }
    if context.request.uses(Mechanism::Synonyms) {
        builder.add_synonyms();
        builder.add_pinyin(roles, names);
    }
    let total: f32 = builder.terms.iter().map(|term| term.weight).sum();
    builder.terms.iter_mut().for_each(|term| term.weight /= total);
    (builder.terms, builder.alternatives)
}

/// How likely each word is to be what a query is about, going by the language rather than by the index. An everyday
/// word such as 别人 is rare in a formal corpus, and would otherwise outweigh the topic.
fn saliences(cells: Cells) -> Vec<f32> {
    let salience = |word: Range<usize>| {
        let written = cells.string(word.clone());
        std::iter::repeat_n((EVERYDAY / words::frequency(&written) as f32).min(1.0).powf(0.1), word.len())
    };
    cells.words().flat_map(salience).collect()
}

struct Builder<'a> {
    cells: Cells<'a>,
    context: Context<'a>,
    terms: Vec<Term>,
    alternatives: Vec<Alternative>,
    /// Later places where the query has a term again, and the term.
    repeats: Vec<(Range<usize>, usize)>,
    /// For each cell, that of its word.
    saliences: Vec<f32>,
}

impl Builder<'_> {
    fn add_views(&mut self, roles: &[Role]) {
        let (cells, Context { request, weights, .. }) = (self.cells, self.context);
        let is_version_mark = |range: &Range<usize>| names::is_version_mark(cells, range.start);
        let is_content = |range: &Range<usize>| roles[range.start] == Role::Content && !is_version_mark(range);
        let is_word = |range: &Range<usize>| cells.is_word_edge(range.start) && cells.is_word_edge(range.end);
        for unit in cells.units().filter(is_content) {
            // A run of letters or digits is a whole word, where a Han word has two characters to its name.
            let is_han = cells.is(unit.start, Kind::Han);
            if request.uses(Mechanism::Characters) || !is_han {
                self.add(View::Character, unit.clone(), if is_han { 1.0 } else { 1.5 }, is_word(&unit));
            }
        }
        for (left, right) in terms::pairs(cells).filter(|_| request.uses(Mechanism::Bigrams)) {
            let is_seam = cells.is_word_edge(right.start);
            let is_spaced = cells.is_spaced(right.start) && !cells.is(right.start, Kind::Digit);
            let weight = match (roles[left.start], roles[right.start]) {
                _ if is_spaced || is_version_mark(&left) || is_version_mark(&right) => continue,
                (Role::Content, Role::Content) => {
                    if is_seam {
                        SEAM
                    } else {
                        1.0
                    }
                }
                (Role::Content, Role::Function) | (Role::Function, Role::Content) => HALF_FUNCTION,
                _ => continue,
            };
            self.add(View::Bigram, terms::pair_key(cells, left, right), weight * weights.bigrams, !is_seam);
        }
        for word in cells.words().filter(|word| is_content(word) && request.uses(Mechanism::Words)) {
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
                REPEAT * weight * self.rarity(&self.terms[known].postings) * self.salience(&cells);
            return self.repeats.push((cells, known));
        }
        let postings = match self.terms.iter().find(|term| is_same(term)) {
            Some(term) => term.postings.clone(),
            None if view == View::Word && codes.len() > 2 => self.rarest_term(self.cells.slice(cells.clone())),
            None if self.cells.is(cells.start, Kind::Digit) && view == View::Character => self.number(codes),
            None => self.context.reader.term(codes),
        };
        if weight > 0.0 {
            self.terms.push(Term {
                view,
                weight: weight * self.rarity(&postings) * self.salience(&cells),
                cells,
                postings,
                is_shown,
            });
        }
    }

    /// BM25's inverse document frequency, as if the index had some more passages. In a tiny index every term is
    /// then about equally rare, where BM25 would give all the weight to the terms that are missing.
    fn rarity(&self, postings: &index::Term) -> f32 {
        let passages = self.context.reader.visible_count as f32 + 50.0;
        (passages / (postings.frequency as f32 + 1.0)).ln().max(0.01).powf(1.2)
    }

    fn salience(&self, cells: &Range<usize>) -> f32 {
        (self.saliences[cells.start] * self.saliences[cells.end - 1]).sqrt()
    }

    /// A number is found by itself, or failing that by a part, since it may be part of a longer one.
    fn number(&self, digits: &[u16]) -> index::Term {
        let whole = self.context.reader.term(digits);
        if whole.frequency > 0 || digits.len() <= terms::PART || terms::is_dotted(digits) {
            return whole;
        }
        digits
            .windows(terms::PART)
            .take(32)
            .map(|part| self.context.reader.term(part))
            .min_by_key(|part| part.frequency)
            .unwrap_or(whole)
    }

    /// The rarest of the terms that a passage must have if it has all of `cells`.
    fn rarest_term(&self, cells: Cells) -> index::Term {
        let mut rarest: Option<index::Term> = None;
        for (left, right) in terms::pairs(cells) {
            let term = self.context.reader.term(&cells.codes[terms::pair_key(cells, left, right)]);
            if term.frequency == 0 {
                return term;
            }
            rarest = rarest.filter(|rarest| rarest.frequency <= term.frequency).or(Some(term));
        }
        rarest.unwrap_or_else(|| self.context.reader.term(cells.codes))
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

    fn add_synonyms(&mut self) {
        for (word, synonym) in self.context.lexicon.expansions(self.cells) {
            let terms = self.terms_within(&word);
            // A synonym inside the word itself, or around it, is matched literally already.
            let is_in_query =
                self.cells.find(&synonym.codes).any(|at| at >= word.end || at + synonym.codes.len() <= word.start);
            if terms.is_empty() || is_in_query || self.alternatives.len() == MOST_ALTERNATIVES {
                continue;
            }
            let postings = self.rarest_term(synonym.cells());
            let literal_rarity = terms.iter().map(|&term| self.rarity(&self.terms[term].postings)).fold(0.0, f32::max);
            // A common synonym of a rare word is weaker evidence than the word.
            let share = self.context.weights.synonyms * (self.rarity(&postings) / literal_rarity).min(1.0).sqrt();
            if postings.frequency > 0 {
                self.alternatives.push(Alternative { word, codes: synonym.codes.clone(), terms, share, postings });
            }
        }
    }

    /// Pinyin is read two syllables at a time, so that baoxiaoliucheng also finds 报销的流程.
    fn add_pinyin(&mut self, roles: &[Role], names: &[Name]) {
        let cells = self.cells;
        let is_letters = |at: usize| {
            cells.is(at, Kind::Letter)
                && roles[at] == Role::Content
                && !names.iter().any(|name| name.cells.contains(&at))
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
            // An indexed word is taken for English, unless it is too long to be pinyin by chance.
            if run.len() < 4 || (run.len() < 7 && self.context.reader.term(&cells.codes[run.clone()]).frequency > 0) {
                continue;
            }
            self.add_readings(run, &literal);
        }
    }

    fn add_readings(&mut self, run: Range<usize>, literal: &[usize]) {
        let letters = self.cells.string(run.clone());
        let Some(syllables) = pinyin::syllables(&letters).filter(|syllables| syllables.len() > 1) else { return };
        let read = |pair: &[Range<usize>]| {
            let readings = pinyin::readings(&letters[pair[0].clone()], &letters[pair[1].clone()], self.context.reader);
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
                postings: index::Term::default(),
                is_shown: false,
            });
            for (reading, is_word) in readings {
                let codes = Text::new(&reading).codes;
                let (postings, share) = (self.context.reader.term(&codes), if is_word { 0.9 } else { 0.7 });
                self.alternatives.push(Alternative {
                    word: word.clone(),
                    codes,
                    terms: terms.clone(),
                    share,
                    postings,
                });
            }
        }
        let codes = self.cells.codes[run.clone()].to_vec();
        let postings = self.context.reader.term(&codes);
        if postings.frequency > 0 {
            self.alternatives.push(Alternative {
                word: run,
                codes,
                terms: (first..first + count).collect(),
                share: 1.0,
                postings,
            });
        }
    }
}
