//! Sorts a query's words into evidence, function words and padding.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Cells, Gap, Kind, entries};

const LONGEST: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Content,
    /// Counts only in a bigram with content.
    Function,
    Padding,
    /// Padding that makes its clause a question.
    Question,
    /// Counts as a range of time, not as words.
    Time,
}

static LISTED: LazyLock<FxHashMap<Vec<u16>, Role>> = LazyLock::new(|| {
    let lists = [
        (include_str!("../../dict/function-words.txt"), Role::Function),
        (include_str!("../../dict/padding.txt"), Role::Padding),
        (include_str!("../../dict/question-words.txt"), Role::Question),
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
    // 够不够 asks whether it is 够, and 几天 how many 天.
    for at in (0..cells.len()).filter(|&at| cells.is(at, Kind::Han)) {
        if at > 0 && cells.is_one_of(at, "不没") && cells.codes.get(at + 1) == Some(&cells.codes[at - 1]) {
            roles[at - 1..=at].fill(Role::Question);
        } else if cells.is_one_of(at, "几") && cells.is_word_edge(at) && !cells.is_one_of(at + 1, "乎率何") {
            roles[at] = Role::Question;
        }
    }
    roles
}

static FOLLOW_UPS: LazyLock<FxHashSet<Vec<u16>>> = LazyLock::new(|| {
    entries(include_str!("../../dict/follow-up-words.txt")).map(|entry| entry.encode_utf16().collect()).collect()
});

/// Whether some cells say what they are about, as 再详细一点 and 那它多少钱 do not.
pub(super) fn has_topic(cells: Cells, roles: &[Role]) -> bool {
    let mut content = cells.words().filter(|word| roles[word.clone()].contains(&Role::Content));
    content.any(|word| !FOLLOW_UPS.contains(&cells.codes[word]))
}
