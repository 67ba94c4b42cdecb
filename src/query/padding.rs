//! Sorts a query's words into evidence, function words and padding.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::analysis::{Cells, Gap, Kind, entries};

const LONGEST: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Content,
    /// Counts only in a bigram with content.
    Function,
    Padding,
    /// Counts as a range of time, not as words.
    Time,
}

static LISTED: LazyLock<FxHashMap<Vec<u16>, Role>> = LazyLock::new(|| {
    let lists = [
        (include_str!("../../dict/function-words.txt"), Role::Function),
        (include_str!("../../dict/padding.txt"), Role::Padding),
    ];
    lists
        .into_iter()
        .flat_map(|(list, role)| entries(list).map(move |entry| (entry.encode_utf16().collect(), role)))
        .collect()
});

/// A role for each cell. The longest entry that is made of whole words wins.
pub(super) fn roles(cells: Cells) -> Vec<Role> {
    let mut roles = vec![Role::Content; cells.len()];
    // Among Han text, a and IT are a grade and a department.
    let is_english = !(0..cells.len()).any(|at| cells.is(at, Kind::Han));
    let mut at = 0;
    while at < cells.len() {
        let reach =
            (at + 1..=cells.len()).take(LONGEST).take_while(|&end| end == at + 1 || cells.gap(end - 1) <= Gap::Joiner);
        let listed = reach
            .filter(|&end| cells.is_word_edge(end))
            .filter_map(|end| Some((end, *LISTED.get(&cells.codes[at..end])?)))
            .last();
        let listed = listed.filter(|_| is_english || cells.is(at, Kind::Han));
        let (end, role) = listed.unwrap_or((cells.word_end(at), Role::Content));
        roles[at..end].fill(role);
        at = end;
    }
    roles
}
