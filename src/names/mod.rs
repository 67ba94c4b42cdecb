//! Finds the names in a query (models, codes, versions, people, places, laws) and gives a passage a [`Verdict`] for each.
//!
//! No dictionary of products is involved. A shape only proposes a name, and the passages show whether it is one. It is
//! compared without spaces or punctuation and checked at both boundaries, so `Mate60` is `mate 60` but not `Mate 60 Pro`, `Mate600` or `Mate50`.

mod article;
mod clues;
mod code;
mod family;
mod person;
mod proper;
mod shape;

use std::ops::Range;

pub(crate) use self::article::complete_articles;
pub(crate) use self::clues::Clue;
use self::code::Code;
use self::person::Person;
use self::proper::Proper;
pub(crate) use self::shape::is_version_mark;
use crate::Verdict;
use crate::analysis::{Cells, Gap, Kind};

/// A name that starts within this many cells of the text's start is among its opening words.
const OPENING_CELLS: usize = 14;

/// A name in a query.
pub(crate) struct Name {
    /// Its cells in the query.
    pub cells: Range<usize>,
    /// Whether its shape alone shows it to be a name. If not, it counts only when a passage has it or a similar name.
    pub is_certain: bool,
    /// Whether it stands outside the clause that asks.
    pub is_in_background: bool,
    form: Form,
}

enum Form {
    Code(Code),
    Person(Person),
    Proper(Proper),
    /// A word from the index's own list, or the identifier that the typed letters start.
    Listed(Vec<u16>),
}

/// A place where a passage has the name or a look-alike.
struct Occurrence {
    cells: Range<usize>,
    verdict: Verdict,
    /// Something follows that may or may not belong to the name.
    is_loose: bool,
    /// The passage says "all models" (全系列) or names a family (Mate 系列), which does not show that this one exists.
    is_whole_range: bool,
}

/// What a passage has of one name, judged by its most prominent occurrence.
#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// Whether the occurrence is in a heading, or opens the text or a clause.
    pub is_subject: bool,
    /// Whether something next to the occurrence may make it a different name.
    pub is_loose: bool,
    /// Whether the name, or a range that covers it, is anywhere in the passage.
    pub is_mentioned: bool,
    /// The cells that the verdict rests on.
    pub cells: Range<usize>,
}

/// What the visible passages and the synonym lists have.
pub(crate) struct Vocabulary<'a> {
    pub has_term: &'a dyn Fn(&[u16]) -> bool,
    pub has_phrase: &'a dyn Fn(Cells) -> bool,
    pub has_synonyms: &'a dyn Fn(&[u16]) -> bool,
}

/// The names among a query's `is_content` cells, in order.
pub(crate) fn detect(cells: Cells, is_content: &[bool], listed: &[Range<usize>], vocabulary: &Vocabulary) -> Vec<Name> {
    let mut names: Vec<Name> = Vec::new();
    let mut is_free = is_content.to_vec();
    let claim = |name: Option<Name>, is_free: &mut [bool]| name.inspect(|name| is_free[name.cells.clone()].fill(false));
    for word in listed
        .iter()
        .filter(|word| !cells.is(word.end, Kind::Digit) && (word.start..word.end).all(|at| cells.is(at, Kind::Han)))
    {
        let name = Name::new(word.clone(), false, Form::Listed(cells.codes[word.clone()].to_vec()));
        names.extend(claim(Some(name), &mut is_free));
    }
    type Reader = fn(Cells, usize, &[bool], &Vocabulary) -> Option<Name>;
    let readers: [Reader; 5] = [
        |cells, at, is_free, _| Code::numbered(cells, at, is_free),
        |cells, at, is_free, _| Code::lettered(cells, at, is_free),
        |cells, at, is_free, vocabulary| {
            Person::in_query(cells, at, is_free, vocabulary.has_term)
                .or_else(|| Proper::unlisted(cells, at, is_free, vocabulary))
        },
        |cells, at, is_free, _| Proper::place(cells, at, is_free),
        Proper::foreign,
    ];
    for read in readers {
        for at in (0..cells.len()).filter(|&at| cells.is_unit_edge(at)) {
            let name = is_free[at].then(|| read(cells, at, &is_free, vocabulary)).flatten();
            // k8s is a word, if the lists know what it stands for.
            let is_word = |name: &Name| (vocabulary.has_synonyms)(&cells.codes[name.cells.clone()]) && name.is_code();
            let Some(name) = claim(name.filter(|name| !is_word(name)), &mut is_free) else { continue };
            // An article's clauses and items are seldom numbered in its text.
            if names.last().is_some_and(Name::is_article) && cells.is_one_of(name.cells.end - 1, "款项") {
                continue;
            }
            let title = name.is_article().then(|| {
                Proper::title_before(cells, name.cells.start, &is_free, vocabulary)
                    .or_else(|| Proper::title_after(cells, name.cells.end, &is_free, vocabulary))
            });
            names.extend(claim(title.flatten(), &mut is_free).into_iter().chain([name]));
        }
    }
    names.sort_by_key(|name| name.cells.start);
    names
}

/// How many cells before a name are taken for its brand: 华为.
const BRAND_CELLS: usize = 2;
/// The prominence of a name in a heading. One that opens the text or a clause has 1, and any other 0.
const HEADING_PROMINENCE: u8 = 2;

impl Name {
    fn new(cells: Range<usize>, is_certain: bool, form: Form) -> Self {
        Self { cells, is_certain, is_in_background: false, form }
    }

    /// Whether it has no shape, and only the passages can show it to be a name.
    pub fn is_proper(&self) -> bool {
        matches!(self.form, Form::Proper(_))
    }

    /// Whether it names a document or one of its articles, for which nothing else can stand.
    pub fn is_citation(&self) -> bool {
        self.is_article() || matches!(&self.form, Form::Proper(proper) if proper.is_title())
    }

    /// Whether it is a place, where rules that name no place hold too.
    pub fn is_place(&self) -> bool {
        matches!(&self.form, Form::Proper(proper) if proper.is_place())
    }

    /// Whether it is a word of letters that no passage has.
    pub fn is_foreign(&self) -> bool {
        matches!(&self.form, Form::Proper(proper) if proper.is_foreign())
    }

    /// Makes it stand for one word of the collection.
    pub fn read_as(&mut self, word: &[u16]) {
        self.form = Form::Listed(word.to_vec());
    }

    pub fn is_article(&self) -> bool {
        matches!(&self.form, Form::Code(code) if code.is_article())
    }

    /// Whether it is a model, code or version. A passage that lacks such a name is unlikely to be an answer.
    pub fn is_code(&self) -> bool {
        matches!(self.form, Form::Code(_))
    }

    /// Whether it is a long code, such as an error or order number, which outweighs whatever else is asked.
    pub fn is_identifier(&self) -> bool {
        match &self.form {
            Form::Code(code) => code.is_identifier(),
            Form::Listed(_) => self.is_certain,
            _ => false,
        }
    }

    /// Judges a passage whose first `heading_cells` are its title and headings. `asked` holds all the query's names, so
    /// that in a comparison of Mate50 and Mate60 neither counts as a sibling of the other.
    pub fn judge(&self, passage: Cells, heading_cells: usize, asked: &[&[u16]]) -> Judgement {
        let mut occurrences = match &self.form {
            Form::Code(code) => code.occurrences(passage),
            Form::Person(person) => person.occurrences(passage, heading_cells),
            Form::Proper(proper) => proper.occurrences(passage, heading_cells),
            Form::Listed(word) => {
                passage.find(word).map(|at| Occurrence::new(at..at + word.len(), Verdict::Exact)).collect()
            }
        };
        occurrences.retain(|occurrence| {
            let found = &passage.codes[occurrence.cells.clone()];
            // A place is asked for without its rank.
            occurrence.verdict >= Verdict::Covered
                || !asked.iter().any(|name| *name == found || (self.is_place() && found.starts_with(name)))
        });
        let first_in_text =
            occurrences.iter().map(|occurrence| occurrence.cells.start).filter(|&start| start >= heading_cells).min();
        let prominence = |occurrence: &Occurrence| {
            let start = occurrence.cells.start;
            let opens_text = Some(start) == first_in_text
                && start <= heading_cells + OPENING_CELLS
                && (heading_cells + 1..=start).all(|at| passage.gap(at) < Gap::Sentence);
            let opens_clause = (occurrence.verdict >= Verdict::Covered || self.is_proper())
                && (start.saturating_sub(BRAND_CELLS)..=start).any(|at| !passage.continues(at));
            // An article is the subject of the line that it opens. Anywhere else it is only cited.
            let (opens_text, opens_clause) = match self.is_article() {
                true => (
                    passage.gap(start) == Gap::Sentence || !passage.continues(occurrence.cells.end) && opens_text,
                    false,
                ),
                false => (opens_text, opens_clause),
            };
            if start < heading_cells { HEADING_PROMINENCE } else { u8::from(opens_text || opens_clause) }
        };
        // Any article may cite others, which says nothing of what it is.
        let is_citation = |occurrence: &&Occurrence| {
            self.is_article() && occurrence.verdict == Verdict::Sibling && prominence(occurrence) == 0
        };
        let is_mentioned =
            occurrences.iter().any(|occurrence| occurrence.verdict >= Verdict::Covered && !occurrence.is_whole_range);
        match occurrences
            .iter()
            .rev()
            .filter(|occurrence| !is_citation(occurrence))
            .max_by_key(|occurrence| (prominence(occurrence), occurrence.verdict, !occurrence.is_loose))
        {
            Some(best) => Judgement {
                verdict: best.verdict,
                is_subject: prominence(best) > 0,
                is_loose: best.is_loose,
                is_mentioned,
                cells: best.cells.clone(),
            },
            None => {
                Judgement { verdict: Verdict::Absent, is_subject: false, is_loose: false, is_mentioned, cells: 0..0 }
            }
        }
    }
}

impl Occurrence {
    fn new(cells: Range<usize>, verdict: Verdict) -> Self {
        Self { cells, verdict, is_loose: false, is_whole_range: false }
    }
}

#[cfg(test)]
mod tests {
    use super::{Name, Vocabulary, detect};
    use crate::Verdict;
    use crate::analysis::Text;

    /// The names in a query whose words are all content, against an index that has every term.
    pub(super) fn names_in(query: &Text) -> Vec<Name> {
        let vocabulary = Vocabulary { has_term: &|_| true, has_phrase: &|_| true, has_synonyms: &|_| false };
        detect(query.cells(), &vec![true; query.codes.len()], &[], &vocabulary)
    }

    /// Each case is a query, a passage without a title, and its verdict for the query's first name.
    pub(super) fn assert_verdicts(cases: &[(&str, &str, Verdict)]) {
        for &(query, passage, expected) in cases {
            let names = names_in(&Text::new(query));
            let verdict = names.first().map(|name| name.judge(Text::new(passage).cells(), 0, &[]).verdict);
            assert_eq!(verdict, Some(expected), "{query} in {passage}");
        }
    }

    #[test]
    fn names_are_found_in_order_and_quantities_are_not() {
        for (query, expected) in [
            ("Mate60 对比 Mate50", "Mate60|Mate50"),
            ("天枢二期 v7.5.3", "天枢二期|v7.5.3"),
            ("欧阳明华 3号楼", "欧阳明华|3号楼"),
            ("保修 3 天", ""),
            ("一张明细", ""),
        ] {
            let text = Text::new(query);
            let chars: Vec<char> = query.chars().collect();
            let typed = |name: Name| String::from_iter(&chars[text.char_range(name.cells)]);
            let found: Vec<String> = names_in(&text).into_iter().map(typed).collect();
            assert_eq!(found.join("|"), expected, "{query}");
        }
    }

    #[test]
    fn spacing_case_and_width_do_not_change_a_name() {
        assert_verdicts(&[
            ("Mate60", "mate 60 保修", Verdict::Exact),
            ("Mate60", "MATE-60 保修", Verdict::Exact),
            ("mate 60", "Ｍａｔｅ６０保修", Verdict::Exact),
        ]);
    }

    #[test]
    fn a_clause_opening_outranks_a_passing_mention() {
        assert_verdicts(&[
            ("Mate60", "Mate50 的电池容量小于 Mate60", Verdict::Sibling),
            ("Mate60", "Mate50 已停产，Mate60 仍在售", Verdict::Exact),
        ]);
    }
}
