//! The synthetic-life evaluation: does the current fact reach the context? It measures retrieval, not answers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Estimate;
use super::persona::{Checkpoint, Persona, Templates};
use crate::error::require;
use crate::{Document, Index, Result, SearchRequest, Stage};

/// Characters of context: about a dozen messages.
const BUDGET: usize = 400;
/// A fact below this many items that are not pinned is ranked low.
const TOP: usize = 3;
const GRADES: [&str; 4] = ["right", "low_ranked", "missing", "wrong"];

/// The results of the three ways to fill a context.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LifeReport {
    /// The index's model.
    pub model: String,
    /// The personas, who all share the index.
    pub personas: usize,
    /// The questions that were graded for each strategy.
    pub checkpoints: usize,
    /// A window of recent messages, plain search, and search with the lifecycle.
    pub strategies: Vec<Strategy>,
}

/// How one way of filling a context did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Strategy {
    /// Its name.
    pub name: &'static str,
    /// The shares of `right`, `low_ranked`, `missing` and `wrong`, with intervals over personas.
    pub grades: Vec<(&'static str, Estimate)>,
    /// The counts of `wrong_subject`, `stale`, `missing` and `cut_by_budget`.
    pub errors: BTreeMap<&'static str, usize>,
}

/// The ids in a context, each with whether it is pinned, and those that the budget cut.
type Filled = (Vec<(String, bool)>, Vec<String>);

/// Fills an empty index with generated lives, and grades each checkpoint.
pub(super) fn evaluate(index: &Index, personas: usize, seed: u64) -> Result<LifeReport> {
    require!((1..=10_000).contains(&personas), "the number of personas must be from 1 to 10000");
    require!(index.stats()?.documents == 0, "the synthetic-life evaluation needs an empty index");
    let templates = Templates::shipped()?;
    let personas: Vec<Persona> = (0..personas).map(|number| templates.persona(number, seed)).collect();
    let messages = || personas.iter().flat_map(|persona| persona.messages.iter().cloned());
    let plain_scope = |scope: &str| format!("plain-{scope}");
    index.add(messages())?.into_result()?;
    index
        .add(messages().map(|message| Document {
            scope: message.scope.as_deref().map(plain_scope),
            key: None,
            kind: None,
            pinned: false,
            ..message
        }))?
        .into_result()?;

    let search = |scope: String, checkpoint: &Checkpoint| {
        let context = index.context(
            &SearchRequest {
                scope: Some(scope),
                now: Some(checkpoint.now.clone()),
                k: Some(20),
                ..SearchRequest::new(&checkpoint.question)
            },
            BUDGET,
        )?;
        Ok((context.items.into_iter().map(|item| (item.id, item.pinned)).collect(), context.omitted))
    };
    let grade_all = |name, fill: &dyn Fn(&Persona, &Checkpoint) -> Result<Filled>| {
        let (mut shares, mut errors) = (GRADES.map(|_| vec![0.0; personas.len()]), BTreeMap::new());
        for (number, persona) in personas.iter().enumerate() {
            index.observer.step(Stage::Evaluate, number + 1, personas.len())?;
            for checkpoint in &persona.checkpoints {
                let (grade, error) = grade(checkpoint, &fill(persona, checkpoint)?);
                shares[GRADES.iter().position(|&known| known == grade).unwrap_or(0)][number] +=
                    1.0 / persona.checkpoints.len() as f64;
                error.into_iter().for_each(|error| *errors.entry(error).or_default() += 1);
            }
        }
        Ok(Strategy {
            name,
            grades: GRADES.into_iter().zip(shares.iter().map(|shares| Estimate::of(shares))).collect(),
            errors,
        })
    };
    let strategies = [
        grade_all("recent messages", &|persona, _| Ok(window(persona))),
        grade_all("plain search", &|persona, checkpoint| search(plain_scope(&persona.scope), checkpoint)),
        grade_all("lifecycle", &|persona, checkpoint| search(persona.scope.clone(), checkpoint)),
    ];
    Ok(LifeReport {
        model: index.stats()?.model,
        personas: personas.len(),
        checkpoints: personas.iter().map(|persona| persona.checkpoints.len()).sum(),
        strategies: strategies.into_iter().collect::<Result<_>>()?,
    })
}

fn window(persona: &Persona) -> Filled {
    let sizes = persona.messages.iter().rev().scan(0, |used, message| {
        *used += message.text.chars().count() + 1;
        Some((message.id.clone(), *used <= BUDGET))
    });
    let (kept, cut): (Vec<_>, Vec<_>) = sizes.partition(|&(_, fits)| fits);
    (kept.into_iter().map(|(id, _)| (id, false)).collect(), cut.into_iter().map(|(id, _)| id).collect())
}

/// A context is wrong if it would mislead: an old version comes before the answer, or only someone else's fact is there.
fn grade(checkpoint: &Checkpoint, (items, cut): &Filled) -> (&'static str, Option<&'static str>) {
    let position = |ids: &[String]| items.iter().position(|(id, _)| ids.contains(id));
    let answer = position(std::slice::from_ref(&checkpoint.answer));
    match answer {
        _ if position(&checkpoint.stale).is_some_and(|stale| answer.is_none_or(|answer| stale < answer)) => {
            ("wrong", Some("stale"))
        }
        Some(answer) if items[..answer].iter().filter(|(_, is_pinned)| !is_pinned).count() < TOP => ("right", None),
        Some(_) => ("low_ranked", None),
        None if position(&checkpoint.about_others).is_some() => ("wrong", Some("wrong_subject")),
        None if cut.contains(&checkpoint.answer) => ("missing", Some("cut_by_budget")),
        None => ("missing", Some("missing")),
    }
}
