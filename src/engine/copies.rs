//! Tells a copy of a text that a hit already shows from another document that happens to say the same.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::Folded;
use crate::retrieve::{Passage, PassageId, Source, Stored};
use crate::{Duplicate, Result};

/// What file managers and people add to the name of a copy, besides a number in brackets.
const COPY_MARKS: [&str; 5] = ["副本", "复件", "拷贝", "备份", "copy"];
/// A text is compared with this many that hits show. More of them means that they are not copies of each other.
const MOST_COMPARED: usize = 4;

#[derive(Default)]
pub(super) struct Shown {
    /// By the hash of their cells: the passages, each with the place of its hit.
    passages: FxHashMap<u64, Vec<(PassageId, usize)>>,
}

impl Shown {
    pub fn add(&mut self, passage: &Passage, hit: usize) {
        self.passages.entry(hash(passage)).or_default().push((passage.id, hit));
    }

    /// The hit that shows what `passage` is a copy of. A fact has a history of its own, and is never a copy.
    pub fn original_of(&self, passage: &Passage, source: &dyn Source) -> Result<Option<(usize, Duplicate)>> {
        let Some(alike) = self.passages.get(&hash(passage)).filter(|_| !passage.has_lifecycle) else { return Ok(None) };
        let others: Vec<_> =
            alike.iter().filter(|(id, _)| !passage.document.contains(id)).take(MOST_COMPARED).collect();
        let ids = others.iter().map(|&&(id, _)| id).chain([passage.id]);
        let mut stored = source.load(&Vec::from_iter(ids.map(|id| (id, id..id + 1))))?;
        let Some(own) = stored.pop() else { return Ok(None) };
        let original = others.iter().zip(&stored).find(|(_, other)| is_copy(&own, other));
        Ok(original.map(|(&&(_, hit), _)| (hit, Duplicate { location: own.location(), id: own.header.fields.id })))
    }
}

fn hash(passage: &Passage) -> u64 {
    xxh3_64(bytemuck::cast_slice(passage.body().codes))
}

/// The same clause in two contracts, or the same message on two days, is two things.
fn is_copy(a: &Stored, b: &Stored) -> bool {
    let (one, other) = (&a.header.fields, &b.header.fields);
    // A file's time is often only when it was saved.
    let are_files = a.header.label.is_some() && b.header.label.is_some();
    (&one.scope, &one.metadata, &a.place.headings) == (&other.scope, &other.metadata, &b.place.headings)
        && !other.has_lifecycle()
        && (one.time == other.time
            || (are_files && original_name(a.header.label.as_deref()) == original_name(b.header.label.as_deref())))
        && original_name(Some(a.header.title())) == original_name(Some(b.header.title()))
        && squeezed(a.text) == squeezed(b.text)
}

/// Unlike its cells, this keeps the signs that tell ≥5 from ≤5.
fn squeezed(text: &str) -> String {
    Folded::new(text).chars.into_iter().filter(|character| !character.is_whitespace()).collect()
}

/// A title, or a file's name without its folders, less any " - 副本" or "(2)".
fn original_name(name: Option<&str>) -> String {
    let name = squeezed(name.and_then(|name| name.rsplit('/').next()).unwrap_or_default());
    let mut rest = name.as_str();
    loop {
        let numbered = rest.strip_suffix(')').and_then(|open| open.rsplit_once('('));
        let is_mark = |inside: &str| COPY_MARKS.contains(&inside) || inside.parse::<u8>().is_ok();
        let unnumbered = numbered.filter(|(_, inside)| is_mark(inside)).map(|(stem, _)| stem);
        match unnumbered.or_else(|| COPY_MARKS.iter().find_map(|mark| rest.strip_suffix(mark))) {
            Some(shorter) => rest = shorter.trim_end_matches(['-', '_', '的']),
            None => return rest.to_owned(),
        }
    }
}
