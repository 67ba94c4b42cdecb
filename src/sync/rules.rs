//! Path rules: the readers, scope, metadata and key that files get by where they are.

use globset::{GlobBuilder, GlobMatcher};

use crate::files::{Source, year_in_name};
use crate::{Document, Error, PathRule, Result};

pub(crate) fn glob(pattern: &str) -> Result<GlobMatcher> {
    // Shares are mostly case-insensitive, and a rule that missed `HR/` for `hr/**` could publish it under another.
    let built = GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/'))
        .literal_separator(true)
        .case_insensitive(true)
        .build();
    Ok(built.map_err(Error::invalid)?.compile_matcher())
}

pub(crate) struct Rules<'a>(Vec<(GlobMatcher, &'a PathRule)>);

impl<'a> Rules<'a> {
    pub fn new(rules: &'a [PathRule]) -> Result<Self> {
        rules.iter().map(|rule| Ok((glob(&rule.path)?, rule))).collect::<Result<_>>().map(Self)
    }

    /// All that the matching rules say of a file, as one rule. A rule for a folder covers what is in it.
    pub fn for_file(&self, root: &str, path: &str) -> Result<PathRule> {
        let covers = |glob: &GlobMatcher, path: &str| {
            let full = format!("{root}/{path}");
            full.match_indices('/').map(|(end, _)| end).chain([full.len()]).any(|end| {
                glob.is_match(&full[..end]) || full.get(root.len() + 1..end).is_some_and(|below| glob.is_match(below))
            })
        };
        let lies_in = |inner: &GlobMatcher, outer: &GlobMatcher| {
            let pattern = inner.glob().glob();
            covers(outer, pattern.strip_prefix(&format!("{root}/")).unwrap_or(pattern))
        };
        let matching: Vec<_> = self.0.iter().filter(|(glob, _)| covers(glob, path)).collect();
        // For who may read, a rule gives way only to one inside it. The rest must all allow a reader.
        let mut deciding: Vec<&(GlobMatcher, &PathRule)> = Vec::new();
        for &next in matching.iter().filter(|(_, rule)| rule.readers.is_some() || rule.public) {
            deciding.retain(|(earlier, _)| !lies_in(&next.0, earlier));
            if !deciding.iter().any(|(earlier, _)| lies_in(earlier, &next.0)) {
                deciding.push(next);
            }
        }
        let readers = deciding
            .iter()
            .filter_map(|(_, rule)| rule.readers.clone())
            .reduce(|some, others| some.into_iter().filter(|reader| others.contains(reader)).collect());
        crate::error::require!(
            readers.as_ref().is_none_or(|readers| !readers.is_empty()),
            "the rules that cover it have no reader in common; add one for its own path"
        );
        let mut merged = PathRule { public: readers.is_none() && !deciding.is_empty(), readers, ..PathRule::default() };
        for (_, rule) in matching {
            for (field, value) in [
                (&mut merged.scope, &rule.scope),
                (&mut merged.key, &rule.key),
                (&mut merged.valid_from, &rule.valid_from),
            ] {
                *field = value.clone().or(field.take());
            }
            merged.metadata.extend(rule.metadata.clone());
        }
        let needs_readers = self.0.iter().any(|(_, rule)| rule.readers.is_some());
        match needs_readers && merged.readers.is_none() && !merged.public {
            true => Err(Error::invalid("no rule says who may read it; add one with readers, or a public one")),
            false => Ok(merged),
        }
    }
}

impl PathRule {
    /// A document's own readers can only narrow the rule's.
    pub(crate) fn apply(&self, document: &mut Document, source: &Source) -> Result<()> {
        if let Some(readers) = &self.readers {
            let own = document.readers.get_or_insert_with(|| readers.clone());
            own.retain(|reader| readers.contains(reader));
            crate::error::require!(
                !own.is_empty(),
                "its own `readers` are none of those that the rule for its path allows"
            );
        }
        document.scope = self.scope.clone().or(document.scope.take());
        document.metadata.extend(self.metadata.clone());
        document.valid_from = document.valid_from.take().or(self.valid_from.clone());
        if document.key.is_none() && self.key.is_some() {
            document.key = self.key.clone();
            // A year in the name outweighs the day on which the file was last saved.
            let year = year_in_name(source.stem(), source.clock).filter(|year| {
                !document.time.as_ref().is_some_and(|time| time.starts_with(year) && time.contains("T00:00:00"))
            });
            document.valid_from = document.valid_from.take().or(year);
        }
        Ok(())
    }
}
