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
        let (mut merged, mut deciding) = (PathRule::default(), None);
        for (glob, rule) in self.0.iter().filter(|(glob, _)| covers(glob, path)) {
            // Whatever their order, a wider rule does not open what a narrower one closed.
            let overrules = |earlier| lies_in(glob, earlier) || (!rule.public && !lies_in(earlier, glob));
            if (rule.readers.is_some() || rule.public) && deciding.is_none_or(overrules) {
                (merged.readers, merged.public, deciding) = (rule.readers.clone(), rule.public, Some(glob));
            }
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
