//! Facts as they are read back: a key's history, a scope's profile, and a context for a language model.

use serde::Serialize;

use super::Standing;

/// A document seen as a fact.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Fact {
    /// The document's id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Its text, or in a context the passage that matched.
    pub text: String,
    /// Its own time, as given.
    pub time: Option<String>,
    /// When the index learnt it.
    pub recorded_at: Option<String>,
    /// Whether it holds now.
    pub is_current: bool,
    /// Whether it enters every context.
    pub pinned: bool,
    /// When it holds and who claims it.
    #[serde(flatten)]
    pub standing: Standing,
}

/// Everything that is held about a scope.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Profile {
    /// A frozen scope lists nothing.
    pub is_frozen: bool,
    /// By kind, then source.
    pub groups: Vec<ProfileGroup>,
}

/// The facts of one kind from one source.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ProfileGroup {
    /// Their kind.
    pub kind: Option<String>,
    /// Their source.
    pub source: Option<String>,
    /// Ordered by id; ended ones too.
    pub facts: Vec<Fact>,
}

/// Pinned facts and hits, packed for a prompt.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PackedContext {
    /// An item on each line, after its date and source. Never longer than the budget.
    pub text: String,
    /// The items in it: pinned facts, then hits by rank.
    pub items: Vec<Fact>,
    /// The ids of hits that did not fit.
    pub omitted: Vec<String>,
}

impl PackedContext {
    /// The budget of a call that gives none, in characters.
    pub const DEFAULT_BUDGET: usize = 2000;
}

impl PackedContext {
    pub(crate) fn push(&mut self, fact: Fact) {
        self.text.extend([if self.items.is_empty() { "" } else { "\n" }, &fact.line()]);
        self.items.push(fact);
    }
}

impl Fact {
    /// On one line, so that a fact's own text cannot pass for another item.
    pub(crate) fn line(&self) -> String {
        let label = |date: Option<&String>, source: &str| {
            format!("[{} {source}]", date.and_then(|date| date.split(['T', ' ']).next()).unwrap_or_default())
        };
        let date = self.standing.valid_from.as_ref().or(self.time.as_ref()).or(self.recorded_at.as_ref());
        let mut words =
            vec![label(date, self.standing.source.as_ref().unwrap_or(&self.id)), self.title.clone(), self.text.clone()];
        for claim in &self.standing.conflicts {
            words.extend([
                "≠".into(),
                label(claim.valid_from.as_ref(), claim.source.as_ref().unwrap_or(&claim.id)),
                claim.text.clone(),
            ]);
        }
        words.iter().flat_map(|word| word.split_whitespace()).collect::<Vec<_>>().join(" ")
    }
}
