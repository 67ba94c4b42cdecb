//! Upper bounds on a passage's lexical score, from how often it has each term. They mirror [`Scorer::score`].
//!
//! The *linear* bound is a sum of points, one for each posting, and so can be added up for a whole index. The
//! *refined* bound follows the score's own formula, and assumes only that the terms stand as well as they could.

use std::array::from_fn;

use rustc_hash::FxHashMap;

use super::matcher::may_be_abbreviated;
use super::scorer::{Formula, Scorer, wholeness};
use crate::View;
use crate::analysis::terms;
use crate::query::Query;
use crate::tuning::words::{ABBREVIATED, CLOSENESS};

/// Passages are refined this many at a time, one in each SIMD lane.
pub(crate) const LANES: usize = 32;
/// Counts stop here, so this one stands for any higher.
pub(crate) const MOST_COUNTED: u8 = 15;
/// How often each of [`LANES`] passages has one term.
pub(crate) type Counts = [u8; LANES];
type Lanes = [f32; LANES];

/// Covers rounding, and the lengths between those at which points are worked out.
const MARGIN: f32 = 1.0005;
const LINEAR_MARGIN: f32 = 1.01;
/// The most that all points add up to, which fits 16 bits.
const FULL_SUM: f32 = 60_000.0;

pub(crate) struct Bounds {
    /// The indexed terms that the bounds depend on. All other numbers of terms here are places in this list.
    pub terms: Vec<Vec<u16>>,
    /// For each, the points of a passage by how often it has the term.
    pub points: Vec<[u16; MOST_COUNTED as usize + 1]>,
    /// A score is at most `sum * point_value / (1 + length_slope * min(length, length_cap))`.
    pub point_value: f32,
    pub length_slope: f32,
    pub length_cap: f32,
    formula: Formula,
    query_terms: Vec<QueryTerm>,
    alternatives: Vec<Alternative>,
    phrases: Vec<Vec<Unit>>,
    /// The weight of all the query's units.
    unit_weight: f32,
    evidence: Vec<Lanes>,
}

struct QueryTerm {
    weight: f32,
    is_word: bool,
    /// It matches at most as often as these occur together.
    witnesses: Vec<usize>,
    /// If not empty, it may match as an abbreviation where all of these occur.
    abbreviation: Vec<usize>,
}

struct Alternative {
    witness: usize,
    share: f32,
    weight: f32,
    query_terms: Vec<usize>,
}

/// A unit of a phrase. Its numbers are those of query terms; where there is none, nothing is known.
struct Unit {
    weight: f32,
    itself: Option<usize>,
    /// The bigram of this unit and the one before it.
    link: Option<usize>,
}

impl Bounds {
    pub fn new(scorer: &Scorer) -> Self {
        let (query, formula) = (&*scorer.query, scorer.formula);
        let (mut places, mut indexed) = (FxHashMap::default(), Vec::new());
        let mut place = |codes: &[u16]| {
            *places.entry(codes.to_vec()).or_insert_with(|| {
                indexed.push(codes.to_vec());
                indexed.len() - 1
            })
        };
        let by_codes = |view: View| -> FxHashMap<&[u16], usize> {
            let terms = query.terms.iter().enumerate().filter(|(_, term)| term.view == view);
            terms.map(|(number, term)| (&query.text.codes[term.cells.clone()], number)).collect()
        };
        let (characters, bigrams) = (by_codes(View::Character), by_codes(View::Bigram));
        let mut query_terms = Vec::with_capacity(query.terms.len());
        for term in &query.terms {
            let codes = &query.text.codes[term.cells.clone()];
            // A function word is in most passages, so only its partner is looked for.
            let mut halves: Vec<&[u16]> = codes.chunks(1).filter(|half| characters.contains_key(half)).collect();
            halves.extend(halves.is_empty().then(|| &codes[..1]));
            halves.retain(|_| may_be_abbreviated(query, term));
            query_terms.push(QueryTerm {
                weight: term.weight,
                is_word: term.is_shown,
                witnesses: term.witnesses.iter().map(|codes| place(codes)).collect(),
                abbreviation: halves.into_iter().map(&mut place).collect(),
            });
        }
        let alternative = |alternative: &crate::query::Alternative| Alternative {
            witness: place(&alternative.witness),
            share: alternative.share,
            weight: alternative.weight(&query.terms),
            query_terms: alternative.terms.clone(),
        };
        let alternatives = query.alternatives.iter().map(alternative).collect();
        let mut bounds = Self {
            phrases: scorer.phrases.iter().map(|phrase| units(scorer, phrase.clone(), &characters, &bigrams)).collect(),
            unit_weight: scorer.weight_of(0..query.text.codes.len()).max(f32::MIN_POSITIVE),
            evidence: vec![[0.0; LANES]; query.terms.len()],
            terms: indexed,
            points: Vec::new(),
            point_value: 0.0,
            length_slope: 0.0,
            length_cap: 1.5 * formula.mean_length,
            formula,
            query_terms,
            alternatives,
        };
        bounds.set_points();
        bounds
    }

    fn set_points(&mut self) {
        let (formula, shares) = (self.formula, self.shares());
        // With this slope, a term that occurs once loses nothing to the bound at either end of the lengths.
        let once = |length: f32| formula.saturate(1.0, formula.saturation(length)) + CLOSENESS;
        self.length_slope = (once(0.0) / once(self.length_cap) - 1.0) / self.length_cap;
        let at_length = |part: f32| {
            let (saturation, divisor) =
                (formula.saturation(part * self.length_cap), 1.0 + self.length_slope * part * self.length_cap);
            (
                from_fn::<_, { MOST_COUNTED as usize + 1 }, _>(|count| {
                    formula.saturate(occurrences(count as u8), saturation)
                }),
                divisor,
            )
        };
        let lengths = [0.0, 0.5, 1.0].map(at_length);
        let worth = |share: &Share, count: usize| {
            let at = |(saturated, divisor): &([f32; 16], f32)| {
                (share.saturated * saturated[count] + share.once * saturated[1] + share.flat) * divisor
            };
            if count == 0 { 0.0 } else { lengths.iter().map(at).fold(0.0, f32::max) }
        };
        let total: f32 = shares.iter().map(|share| worth(share, MOST_COUNTED.into())).sum();
        let scale = FULL_SUM / total.max(f32::MIN_POSITIVE.sqrt());
        // Any posting is worth a point, so a sum of 0 means that the passage has none.
        let points = |share: &Share| from_fn(|count| (worth(share, count) * scale) as u16 + u16::from(count > 0));
        self.points = shares.iter().map(points).collect();
        self.point_value = LINEAR_MARGIN / (scale * formula.total_weight());
    }

    /// What each indexed term can add to the score.
    fn shares(&self) -> Vec<Share> {
        let mut shares = vec![Share::default(); self.terms.len()];
        let mut flat: Vec<f32> = self.query_terms.iter().map(|term| CLOSENESS * term.weight).collect();
        // A run earns the square of its weight: that of each unit, and a product for each two, which needs every bigram between them.
        for phrase in &self.phrases {
            let (total, mut before) = (phrase.iter().map(|unit| unit.weight).sum::<f32>().max(f32::MIN_POSITIVE), 0.0);
            for (at, unit) in phrase.iter().enumerate() {
                let Some(itself) = unit.itself.filter(|_| unit.weight > 0.0) else { continue };
                let per_weight = self.formula.verbatim_weight * unit.weight / (total * self.unit_weight);
                flat[itself] += per_weight * unit.weight;
                flat[unit.link.unwrap_or(itself)] += per_weight * before;
                before += unit.weight;
                flat[phrase.get(at + 1).and_then(|next| next.link).unwrap_or(itself)] += per_weight * (total - before);
            }
        }
        for (term, flat) in self.query_terms.iter().zip(flat) {
            let abbreviated = if term.abbreviation.is_empty() { 0.0 } else { ABBREVIATED * term.weight };
            term.abbreviation
                .iter()
                .for_each(|&half| shares[half].once += abbreviated / term.abbreviation.len() as f32);
            for &witness in &term.witnesses {
                shares[witness].saturated += term.weight;
                // Its halves are there too, and have already counted it as an abbreviation.
                shares[witness].once -= abbreviated;
                shares[witness].flat += flat;
            }
        }
        for &Alternative { witness, weight, .. } in &self.alternatives {
            shares[witness].saturated += weight;
            shares[witness].flat += CLOSENESS * weight + self.formula.verbatim_weight * weight * weight;
        }
        shares
    }

    /// The refined bounds of passages that have `counts` of each of [`Self::terms`], and at least `lengths` cells.
    #[inline(always)]
    pub fn refine(&mut self, counts: &[Counts], lengths: &Lanes) -> Lanes {
        let formula = self.formula;
        let saturation: Lanes = lengths.map(|length| formula.saturation(length));
        let (mut closeness, mut synonym) = ([0.0; LANES], [0.0f32; LANES]);
        for (term, evidence) in self.query_terms.iter().zip(&mut self.evidence) {
            let found = total(&term.witnesses, counts);
            let mut abbreviated = [u8::from(!term.abbreviation.is_empty()); LANES];
            term.abbreviation.iter().for_each(|&half| {
                (0..LANES).for_each(|lane| abbreviated[lane] = abbreviated[lane].min(counts[half][lane]))
            });
            for lane in 0..LANES {
                let count = larger(occurrences(found[lane]), ABBREVIATED * f32::from(abbreviated[lane]));
                evidence[lane] = formula.saturate(count, saturation[lane]);
                closeness[lane] += term.weight * f32::from(found[lane].min(1));
            }
        }
        for alternative in &self.alternatives {
            let found = &counts[alternative.witness];
            let earned: Lanes =
                from_fn(|lane| alternative.share * formula.saturate(occurrences(found[lane]), saturation[lane]));
            for &term in &alternative.query_terms {
                (0..LANES).for_each(|lane| self.evidence[term][lane] = larger(self.evidence[term][lane], earned[lane]));
            }
            (0..LANES).for_each(|lane| {
                synonym[lane] = larger(synonym[lane], alternative.weight * f32::from(found[lane].min(1)))
            });
        }
        let has_words = self.query_terms.iter().any(|term| term.is_word);
        let (mut coverage, mut best_word) = ([0.0; LANES], [f32::from(!has_words); LANES]);
        for (term, evidence) in self.query_terms.iter().zip(&self.evidence) {
            for lane in 0..LANES {
                coverage[lane] += term.weight * evidence[lane];
                best_word[lane] = larger(best_word[lane], f32::from(term.is_word) * evidence[lane]);
            }
        }
        let verbatim = self.verbatim(counts);
        from_fn(|lane| {
            let (closeness, verbatim) =
                (larger(closeness[lane], synonym[lane]), larger(verbatim[lane], synonym[lane] * synonym[lane]));
            MARGIN * wholeness(best_word[lane]) * formula.combine(coverage[lane], closeness, verbatim)
        })
    }

    /// The most that the longest run of each phrase can earn, given the units and bigrams that are there.
    #[inline(always)]
    fn verbatim(&self, counts: &[Counts]) -> Lanes {
        let found =
            |term: Option<usize>| term.map_or([1; LANES], |term| total(&self.query_terms[term].witnesses, counts));
        let mut earned = [0.0; LANES];
        for phrase in &self.phrases {
            let (mut run, mut longest, mut weight) = ([0.0; LANES], [0.0; LANES], f32::MIN_POSITIVE);
            for unit in phrase {
                let (itself, link) = (found(unit.itself), found(unit.link));
                for lane in 0..LANES {
                    run[lane] = run[lane] * f32::from(link[lane].min(1)) + unit.weight * f32::from(itself[lane].min(1));
                    longest[lane] = larger(longest[lane], run[lane]);
                }
                weight += unit.weight;
            }
            (0..LANES).for_each(|lane| earned[lane] += longest[lane] * longest[lane] / weight / self.unit_weight);
        }
        earned
    }
}

/// A term's worth in a passage: this much of its saturated count, of that of one occurrence, and whatever the length.
#[derive(Clone, Default)]
struct Share {
    saturated: f32,
    once: f32,
    flat: f32,
}

fn units(
    scorer: &Scorer,
    phrase: std::ops::Range<usize>,
    characters: &FxHashMap<&[u16], usize>,
    bigrams: &FxHashMap<&[u16], usize>,
) -> Vec<Unit> {
    let query: &Query = &scorer.query;
    let (cells, mut previous) = (query.text.cells().slice(phrase.clone()), None);
    let unit = |unit: std::ops::Range<usize>| {
        let pair = previous.replace(unit.clone()).map(|left| &cells.codes[terms::pair_key(cells, left, unit.clone())]);
        // A version also matches the start of a longer one, whose bigram is another.
        let pair = pair.filter(|_| !terms::is_dotted(&cells.codes[unit.clone()]));
        Unit {
            weight: scorer.weight_of(phrase.start + unit.start..phrase.start + unit.end),
            itself: characters.get(&cells.codes[unit]).copied(),
            link: pair.and_then(|pair| bigrams.get(pair).copied()),
        }
    };
    cells.units().map(unit).collect()
}

#[inline(always)]
fn total(terms: &[usize], counts: &[Counts]) -> Counts {
    terms.iter().fold([0; LANES], |sum, &term| from_fn(|lane| sum[lane].saturating_add(counts[term][lane])))
}

/// The most occurrences that a count can stand for.
#[inline(always)]
fn occurrences(count: u8) -> f32 {
    if count >= MOST_COUNTED { 1e6 } else { f32::from(count) }
}

/// Unlike `f32::max`, this is one instruction, since it need not mind NaN.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
