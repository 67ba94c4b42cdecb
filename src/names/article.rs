//! The articles of a law or a rule, as people cite them: 劳动合同法38条, 第38、39条.

use crate::analysis::{Cells, Gap, Kind, Text, terms};

/// The last characters of the titles of laws, rules and contracts: 法, 条例, 规定, 细则, 章程, 法典.
pub(super) const TITLE_ENDINGS: &str = "法例定则程典册度同议约释准范";
/// The most digits in an article's number.
const MOST_DIGITS: usize = 4;

/// Writes each cited article in full, as 第38条.
pub(crate) fn complete_articles(text: &mut Text) {
    let mut at = 0;
    while at < text.codes.len() {
        let (cells, end) = (text.cells(), text.cells().unit_end(at));
        let is_number =
            cells.is(at, Kind::Digit) && end - at <= MOST_DIGITS && !terms::is_dotted(&cells.codes[at..end]);
        let has_prefix = cells.ends_with_any(at, &["第"]);
        let follows_article = cells.ends_with_any(at, &["条", "条和", "条与", "条及", "条跟"])
            && (0..at).any(|earlier| cells.is_one_of(earlier, "第"));
        let is_cited = has_prefix || follows_article || (at > 1 && cells.is_one_of(at - 1, TITLE_ENDINGS));
        let is_alone = at == 0 && end + 1 == cells.len();
        let has_counter = cells.is_one_of(end, "条");
        let ends_query =
            end == cells.len() && end - at < MOST_DIGITS && cells.ends_with_any(at, &["法", "条例", "法典"]);
        if is_number && (is_cited || is_alone) && (has_counter || ends_query || opens_a_list(cells, end)) {
            let [prefix, counter] =
                [("第", has_prefix), ("条", has_counter)].map(|(word, is_there)| if is_there { "" } else { word });
            let whole = Text::new(&format!("{prefix}{}{counter}", cells.string(at..end)));
            let length = whole.codes.len();
            text.splice(at..end, whole);
            at += length;
        } else {
            at = end;
        }
    }
}

/// Whether more numbers follow from `at`, of which the last has the 条.
fn opens_a_list(cells: Cells, at: usize) -> bool {
    let next = |&at: &usize| (cells.is(at, Kind::Digit) && cells.gap(at) == Gap::Clause).then(|| cells.unit_end(at));
    std::iter::successors(next(&at), next).take(MOST_LISTED).last().is_some_and(|end| cells.is_one_of(end, "条"))
}

const MOST_LISTED: usize = 8;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_citation_is_completed() {
        for (typed, read) in [
            ("公路法12条", "公路法第12条"),
            ("公路法12、13条", "公路法第12条第13条"),
            ("公路法第12条和13条", "公路法第12条和第13条"),
            ("最近12条记录", "最近12条记录"),
            ("每条12元", "每条12元"),
        ] {
            let mut text = Text::new(typed);
            complete_articles(&mut text);
            assert_eq!(String::from_utf16_lossy(&text.codes), read);
        }
    }
}
