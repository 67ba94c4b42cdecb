//! Where a text's front matter ends and its body begins.

use crate::header::Fields;

/// The fields that date a document, the most trusted first.
pub(crate) const TIME_FIELDS: [&str; 9] =
    ["time", "date", "日期", "发布日期", "时间", "published", "updated", "lastmod", "created"];

pub(crate) fn is_time_field(name: &str) -> bool {
    TIME_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(name))
}

/// What stands between two `---` lines at the start, and what follows.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.trim_start().split_once(['\n', '\r']).filter(|(first, _)| first.trim() == "---")?;
    let lines = rest.split_inclusive(['\n', '\r']);
    let mut starts = lines.scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)));
    let (end, fence) = starts.find(|(_, line)| [first.trim(), "..."].contains(&line.trim()))?;
    Some((&rest[..end], &rest[end + fence.len()..]))
}

/// Whether `block` has a key that was read into `fields`. If not, its `---` lines are horizontal rules around text.
pub(crate) fn names_field(block: &str, fields: &Fields) -> bool {
    let mut names =
        block.lines().filter_map(|line| line.split_once(':')).map(|(name, _)| name.trim_matches([' ', '"']));
    names.any(|name| {
        fields.metadata.contains_key(name) || (fields.readers.is_some() && name.eq_ignore_ascii_case("readers"))
    })
}
