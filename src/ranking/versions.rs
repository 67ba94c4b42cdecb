//! Of several versions of a document, the one in force comes first.

use rustc_hash::FxHashMap;

use super::{Candidate, Stage, lowered};
use crate::analysis::{Cells, Kind};
use crate::query::Query;
use crate::retrieve::Passage;
use crate::tuning::time::{OLDER_VERSION, OLDER_VERSION_WHEN_ASKED};

/// What people add to the title of a document that no longer holds.
const REPEALED: &[&str] = &["已废止", "已失效", "已作废", "已过期", "已停用", "旧版"];

/// A version's place among the others: by its time, then by the numbers in its title.
type Age = (Option<i64>, Vec<u64>);

pub(super) struct Versions<'a> {
    query: &'a Query,
    /// For each title without its numbers, the latest version in the pool.
    latest: FxHashMap<Vec<u16>, Age>,
}

impl<'a> Versions<'a> {
    /// `None` if the query picks a version itself.
    pub fn new(query: &'a Query) -> Option<Self> {
        let picks = !query.times.is_empty() || query.names.iter().any(|name| name.is_code() && !name.is_citation());
        (!picks && !is_repealed(query.text.cells())).then(|| Self { query, latest: FxHashMap::default() })
    }

    /// Whether the present is asked for, and a passage's time or the first date in its title lies after it.
    fn is_yet_to_come(&self, passage: &Passage) -> bool {
        let titled = passage.mentions[..passage.heading_mentions].first().map(|mention| mention.start);
        self.query.present.is_some_and(|now| passage.time.max(titled) > Some(now))
    }
}

impl Stage for Versions<'_> {
    fn fit(&mut self, pool: &[Candidate]) {
        for (family, age) in Vec::from_iter(
            pool.iter()
                .filter(|candidate| !self.is_yet_to_come(&candidate.passage))
                .filter_map(|candidate| version(&candidate.passage)),
        ) {
            let latest = self.latest.entry(family).or_default();
            *latest = age.max(std::mem::take(latest));
        }
    }

    fn apply(&mut self, candidate: &mut Candidate) -> bool {
        let passage = &candidate.passage;
        let is_older = version(passage).is_some_and(|(family, age)| self.latest.get(&family) > Some(&age));
        let is_asked = self.query.present.is_some() || self.query.prefers_newest;
        if is_repealed(passage.headings()) || self.is_yet_to_come(passage) || (is_older && is_asked) {
            candidate.score = lowered(candidate.score, OLDER_VERSION_WHEN_ASKED);
        } else if is_older {
            candidate.score = lowered(candidate.score, OLDER_VERSION);
        }
        true
    }
}

fn is_repealed(cells: Cells) -> bool {
    (0..cells.len()).any(|at| cells.is_one_of(at, "已旧") && cells.skip_any(at, REPEALED).is_some())
}

/// A passage's title without its years and version numbers, and its age. `None` if nothing dates it.
fn version(passage: &Passage) -> Option<(Vec<u16>, Age)> {
    let headings = passage.headings();
    let title = headings.slice(headings.sentences().next()?);
    let (mut family, mut numbers) = (Vec::new(), Vec::new());
    for unit in title.units() {
        // The 60 of Mate60 makes another product, not another version.
        let is_version = title.is(unit.start, Kind::Digit)
            && (title.is_one_of(unit.end, "年月日版") || (unit.start > 0 && title.is_one_of(unit.start - 1, "v")));
        match is_version {
            true => numbers.extend(title.string(unit).split('.').filter_map(|part| part.parse::<u64>().ok())),
            false => family.extend(&title.codes[unit]),
        }
    }
    (passage.time.is_some() || !numbers.is_empty()).then_some((family, (passage.time, numbers)))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{candidate, scorer, scores};
    use super::*;

    #[test]
    fn the_present_asks_for_the_latest_that_is_not_repealed() {
        let query = scorer("现行的考勤办法").query;
        let titles = ["考勤办法（2024年版）", "考勤办法（2021年版）", "考勤细则（已废止）", "请假办法（2019年版）"];
        let mut pool = titles.map(|title| candidate(&query, title));
        pool.iter_mut().for_each(|titled| titled.passage.heading_cells = titled.passage.cells.len());
        let expected = [1.0, OLDER_VERSION_WHEN_ASKED, OLDER_VERSION_WHEN_ASKED, 1.0];
        assert_eq!(scores(&mut Versions::new(&query).unwrap(), &mut pool), expected.map(Some));
    }
}
