//! Chinese personal names: a surname and one or two characters that belong to no other word.

use super::{Form, Name, Occurrence};
use crate::Verdict;
use crate::analysis::words::{self, JIEBA, SURNAMES};
use crate::analysis::{Cells, Gap, Kind};

/// Characters that follow a name and are hardly ever part of one.
const AFTER_A_NAME: &str = "的了是在和与及或跟同对把被给向从于为以将已曾也都就还又再才很不没未有要会能可想说问找请让叫去来到做写发提等之吗呢吧啊呀们该这那哪谁几总工老姐哥任因由则但而所每各第号期";
/// A word that jieba tags as a name is trusted only below this frequency, since common words get the tag too.
const NAME_FREQUENCY_LIMIT: usize = 200;

pub(super) struct Person {
    name: Vec<u16>,
    surname_length: usize,
}

/// Whether a character is part of the given name before it.
#[derive(PartialEq)]
enum Belongs {
    Yes,
    /// A verb, preposition or conjunction of one character, which given names also use.
    Perhaps,
    No,
}

impl Person {
    /// The personal name at `start` of a query. If its last character is in doubt, the index decides: the character is
    /// kept when some passage has it after the one before.
    pub fn in_query(cells: Cells, start: usize, is_free: &[bool], is_indexed: &dyn Fn(&[u16]) -> bool) -> Option<Name> {
        let (surname_length, is_clear, shortest) = shortest_at(cells, start)?;
        let is_longer = shortest == start + surname_length + 1
            && is_free.get(shortest) == Some(&true)
            && match belongs(cells, shortest) {
                Belongs::Yes => true,
                Belongs::Perhaps => is_indexed(&cells.codes[shortest - 1..=shortest]),
                Belongs::No => false,
            };
        let name = start..shortest + usize::from(is_longer);
        let person = Self { name: cells.codes[name.clone()].to_vec(), surname_length };
        let is_certain = is_clear && name.len() > 2;
        is_free[name.clone()].iter().all(|&is_free| is_free).then(|| Name::new(name, is_certain, Form::Person(person)))
    }

    /// Every place where a passage has this name, a longer one (李明华 for 李明), or a similar one near its start.
    pub fn occurrences(&self, passage: Cells, heading_cells: usize) -> Vec<Occurrence> {
        let surname = &self.name[..self.surname_length];
        let occurrence = |start: usize| {
            let end = start + self.name.len();
            if passage.has_at(start, &self.name) {
                let may_grow = self.name.len() == self.surname_length + 1;
                let follower = match belongs(passage, end) {
                    _ if !may_grow => Belongs::No,
                    Belongs::Perhaps if stands_alone(passage, &passage.codes[start..=end]) => Belongs::Yes,
                    other => other,
                };
                let is_in_longer_name =
                    may_grow && shortest_at(passage, start).is_some_and(|(.., shortest)| shortest > end);
                // A short name must touch a word boundary: 行李|明细 has no 李明 in it.
                (passage.is_word_edge(start) || passage.is_word_edge(end) || !may_grow).then_some(())?;
                return Some(match follower == Belongs::Yes || is_in_longer_name {
                    true => Occurrence::new(start..end + 1, Verdict::Sibling),
                    false => Occurrence {
                        is_loose: follower == Belongs::Perhaps,
                        ..Occurrence::new(start..end, Verdict::Exact)
                    },
                });
            }
            // Others of the same surname matter only as a passage's subject.
            let (length, _, end) =
                (start <= heading_cells + super::OPENING_CELLS).then(|| shortest_at(passage, start))??;
            let end = end + usize::from(end == start + length + 1 && belongs(passage, end) == Belongs::Yes);
            let shares_a_character =
                passage.codes[start + length..end].iter().any(|code| self.name[self.surname_length..].contains(code));
            (shares_a_character || end - start == self.name.len())
                .then(|| Occurrence::new(start..end, Verdict::Sibling))
        };
        passage.find(surname).filter_map(occurrence).collect()
    }
}

/// Whether a passage has `name` with nothing joined to it, as in a title or a list of people.
fn stands_alone(passage: Cells, name: &[u16]) -> bool {
    passage.find(name).any(|at| (at == 0 || !passage.continues(at)) && !passage.continues(at + name.len()))
}

/// Numerals and demonstratives that a measure word follows.
const QUANTIFIERS: &str = "一两三几这那每哪";
/// Surnames that are also measure words: 一张, 两周.
const MEASURE_SURNAMES: &str = "张周段章石方季";
/// The prefix of jieba's part-of-speech tags for personal names.
const PERSON_TAG: &str = "nr";
/// The most characters in a given name.
const MAX_GIVEN_NAME: usize = 2;

/// The shortest name at `start`: its surname's length, whether that surname is seldom anything else, and its end.
fn shortest_at(cells: Cells, start: usize) -> Option<(usize, bool, usize)> {
    let surname = |length: usize| Some((length, *SURNAMES.get(cells.codes.get(start..start + length)?)?));
    let (length, is_clear) = cells.is_word_edge(start).then(|| surname(2).or_else(|| surname(1)))??;
    let given = start + length;
    let is_counted = start > 0
        && cells.continues(start)
        && (cells.is(start - 1, Kind::Digit) || cells.is_one_of(start - 1, QUANTIFIERS));
    if !cells.is(given, Kind::Han)
        || cells.gap(given) > Gap::Joiner
        || (is_counted && cells.is_one_of(start, MEASURE_SURNAMES))
    {
        return None;
    }
    let is_name = |word: &str| {
        words::tag(word).is_some_and(|tag| tag.starts_with(PERSON_TAG))
            && (is_clear || words::frequency(word) < NAME_FREQUENCY_LIMIT)
    };
    let word_end = cells.word_end(start);
    let end = match (word_end > given, cells.word_end(given)) {
        (true, _) => is_name(&cells.string(start..word_end)).then_some(word_end)?,
        _ if belongs(cells, given) == Belongs::Yes || (is_clear && belongs(cells, given) == Belongs::Perhaps) => {
            given + 1
        }
        (_, end) if end == given + MAX_GIVEN_NAME && (is_clear || is_name(&cells.string(given..end))) => end,
        _ => return None,
    };
    (end <= given + MAX_GIVEN_NAME).then_some((length, is_clear, end))
}

/// The initials of jieba's tags for verbs, prepositions and conjunctions.
const AMBIGUOUS_TAGS: [char; 3] = ['v', 'p', 'c'];

/// Whether the character at `at` belongs to the name before it, having no word of its own to be in.
fn belongs(cells: Cells, at: usize) -> Belongs {
    if !cells.is(at, Kind::Han)
        || cells.gap(at) > Gap::Joiner
        || !cells.is_word_edge(at)
        || cells.is_one_of(at, AFTER_A_NAME)
    {
        return Belongs::No;
    }
    match cells.word_end(at) - at {
        1 if words::tag(&cells.string(at..at + 1)).is_some_and(|tag| tag.starts_with(AMBIGUOUS_TAGS)) => {
            Belongs::Perhaps
        }
        1 => Belongs::Yes,
        // 李晓月报销 is wrongly segmented as 李晓|月报|销: 报销 is a word, which leaves 月 to the name.
        2 if cells.is(at + 2, Kind::Han)
            && cells.is_word_edge(at + 3)
            && JIEBA.has_word(&cells.string(at + 1..at + 3)) =>
        {
            Belongs::Yes
        }
        _ => Belongs::No,
    }
}

#[cfg(test)]
mod tests {
    use crate::Verdict;
    use crate::names::tests::assert_verdicts;

    #[test]
    fn a_name_is_told_from_longer_and_similar_ones() {
        assert_verdicts(&[
            ("李明", "李明的报销单", Verdict::Exact),
            ("李明", "李明华的报销单", Verdict::Sibling),
            ("李明华", "李明辉的报销单", Verdict::Sibling),
        ]);
    }

    #[test]
    fn characters_of_other_words_make_no_name() {
        assert_verdicts(&[("李明", "行李明细", Verdict::Absent)]);
    }
}
