//! A prefilter for names: index terms that a passage must have to hold or cover a name.
//!
//! Looking them up in the inverted index leaves few passages for the slower [`Name::judge`].

use super::family::WHOLE_RANGE;
use super::{Form, Name};
use crate::Verdict;
use crate::analysis::{Cells, Kind, Text, terms};

/// A condition on a passage that the index can test.
pub(crate) enum Clue {
    /// Every one of these terms.
    Terms(Vec<Vec<u16>>),
    /// Any number with a dot in it, since any version may open a range.
    DottedNumber,
}

impl Name {
    /// The lowest verdict whose passages are sought out. Passages without an identifier lose so much that those
    /// with a longer form of it matter too.
    pub fn least_sought(&self) -> Verdict {
        if self.is_identifier() { Verdict::Extended } else { Verdict::Covered }
    }

    /// A passage whose verdict is `Extended` or better meets at least one of these.
    pub fn clues(&self, query: Cells) -> Vec<Clue> {
        let own = query.slice(self.cells.clone());
        let code = match &self.form {
            Form::Code(code) => code,
            Form::Proper(proper) if proper.may_be_short() => {
                return vec![Clue::Terms(own.units().map(|unit| own.codes[unit].to_vec()).collect())];
            }
            Form::Listed(word) if word != own.codes => return vec![Clue::Terms(vec![word.clone()])],
            _ => return vec![Clue::Terms(stable_terms(own))],
        };
        let mut clues = vec![Clue::Terms(stable_terms(query.slice(code.required.clone())))];
        clues.extend(WHOLE_RANGE.iter().map(|word| Clue::Terms(stable_terms(Text::new(word).cells()))));
        // A range, list or family shares the stem, or else the counter: 3至5号楼.
        let counter = code.number.end..code.required.end;
        let shared = match &code.stem {
            stem if stem.is_empty() => vec![counter],
            // 第 alone is in most passages, and only what has the same counter is related.
            stem if query.is_one_of(stem.start, "第") => vec![stem.clone(), counter],
            stem => vec![stem.clone()],
        };
        let shared: Vec<_> = shared
            .into_iter()
            .filter(|cells| !cells.is_empty())
            .flat_map(|cells| stable_terms(query.slice(cells)))
            .collect();
        clues.extend((!shared.is_empty()).then_some(Clue::Terms(shared)));
        let digits = &query.codes[code.number.clone()];
        if code.is_version {
            let major = digits.split(|&code| code == u16::from(b'.')).next().unwrap_or_default();
            clues.extend([Clue::DottedNumber, Clue::Terms(vec![major.to_vec()])]);
        } else if code.is_identifier() {
            // The last digits are indexed however the number is grouped, and also inside a longer one.
            clues.push(Clue::Terms(vec![digits[digits.len() - terms::PART..].to_vec()]));
        }
        clues
    }
}

/// Terms that any spelling of `cells` has. Pairs of letter runs are left out, since those can be split either way.
fn stable_terms(cells: Cells) -> Vec<Vec<u16>> {
    let pairs = terms::pairs(cells)
        .filter(|(left, right)| cells.kind(left.start) != cells.kind(right.start) || cells.is(left.start, Kind::Han))
        .map(|(left, right)| terms::pair_key(cells, left, right));
    let mut found: Vec<_> = pairs.collect();
    if found.is_empty() {
        found.extend(cells.units().take(1));
    }
    found.into_iter().map(|term| cells.codes[term].to_vec()).collect()
}

#[cfg(test)]
mod tests {
    use super::Clue;
    use crate::Verdict;
    use crate::analysis::{Text, terms};
    use crate::names::tests::names_in;

    #[test]
    fn a_passage_judged_extended_or_better_meets_a_clue() {
        for (query, passage) in [
            ("Mate60", "mate 60 保修"),
            ("Mate60", "Mate60 Pro 保修"),
            ("Mate60", "Mate50 至 Mate70"),
            ("Mate60", "Mate 50/60/70"),
            ("Mate60", "Mate 系列"),
            ("Mate60 保修", "全系列保修"),
            ("X100", "X-100 保修"),
            ("v7.5.3 保修", "v7.1 及以上，保修"),
            ("v7.5.3 保修", "7.x 版本，保修"),
            ("4号楼", "3号楼至5号楼"),
            ("第4条", "第3条至第5条"),
            ("5678", "电话 13912345678"),
            ("李明", "李明的报销单"),
        ] {
            let (query_text, passage_text) = (Text::new(query), Text::new(passage));
            let names = names_in(&query_text);
            let verdict = names[0].judge(passage_text.cells(), 0, &[]).verdict;
            assert!(verdict >= Verdict::Extended, "{query} in {passage} is {verdict:?}");

            let mut indexed: Vec<Vec<u16>> = Vec::new();
            terms::for_each(passage_text.cells(), |term| indexed.push(term.to_vec()));
            let is_met = |clue: &Clue| match clue {
                Clue::Terms(wanted) => !wanted.is_empty() && wanted.iter().all(|term| indexed.contains(term)),
                Clue::DottedNumber => indexed.iter().any(|term| terms::is_dotted(term)),
            };
            assert!(names[0].clues(query_text.cells()).iter().any(is_met), "{passage} meets no clue of {query}");
        }
    }
}
