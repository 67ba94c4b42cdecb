//! Whether a piece of know-how applies in an environment.

use serde_json::{Map, Value};

use crate::index::Filter;
use crate::tuning::ATYPICAL_ENVIRONMENT;
use crate::{Conditions, Result};

pub(super) fn check(conditions: &Conditions) -> Result<()> {
    let parts = [&conditions.must, &conditions.must_not, &conditions.typical_env];
    parts.iter().try_for_each(|part| Filter::parse(part, None).map(drop)).map_err(|error| error.within("`conditions`"))
}

/// The conditions that `env` fails, and the factor for its score. What `env` does not say fails a `must`.
pub(super) fn judge(conditions: &Conditions, env: &Map<String, Value>) -> Result<(Vec<String>, f32)> {
    let holds = |name: &String, test: &Value| {
        Ok(Filter::parse(&Map::from_iter([(name.clone(), test.clone())]), None)?.matches(env))
    };
    let mut failed = Vec::new();
    for (label, part, wanted) in [("must", &conditions.must, true), ("must_not", &conditions.must_not, false)] {
        for (name, test) in part {
            if holds(name, test)? != wanted {
                failed.push(format!("{label} {name}: {test}"));
            }
        }
    }
    let mut stated = conditions.typical_env.iter().filter(|(name, _)| env.contains_key(*name));
    let is_typical =
        stated.try_fold(true, |so_far, (name, test)| holds(name, test).map(|holds: bool| so_far && holds))?;
    Ok((failed, if is_typical { 1.0 } else { ATYPICAL_ENVIRONMENT }))
}
