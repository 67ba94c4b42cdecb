//! Reading facts back: a key's history, a scope's profile, and a context for a language model.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;

use super::gate::is_frozen;
use super::timeline::{Timeline, Version};
use crate::error::require;
use crate::index::{Facts, Reader, Snapshot, keys};
use crate::{Error, Index, Result, SearchRequest, Standing, Viewer};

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

impl Index {
    /// The versions of a fact that `viewer` may see, oldest first. The key is looked up in the viewer's scope.
    pub fn history(&self, key: &str, viewer: &Viewer) -> Result<Vec<Fact>> {
        self.recall(&request_of(viewer), |reader, timeline| {
            let family = timeline.family(keys::versions(viewer.scope.as_deref(), key))?;
            family
                .iter()
                .filter(|version| reader.visible.contains(version.row))
                .map(|version| fact(reader.snapshot, timeline, version, &family))
                .collect()
        })
    }

    /// What is held about the viewer's scope, by kind and source.
    pub fn profile(&self, viewer: &Viewer) -> Result<Profile> {
        let scope = viewer.scope.as_deref().ok_or_else(|| Error::invalid("a profile needs a `scope`"))?;
        self.recall(&request_of(viewer), |reader, timeline| {
            let mut groups = BTreeMap::<_, Vec<Fact>>::new();
            for row in
                reader.snapshot.rows_with(&keys::scope(scope)).into_iter().filter(|&row| reader.visible.contains(row))
            {
                let Some((version, family)) = timeline.version(row)? else { continue };
                let fact = fact(reader.snapshot, timeline, &version, &family)?;
                groups.entry((fact.standing.kind.clone(), fact.standing.source.clone())).or_default().push(fact);
            }
            groups.values_mut().for_each(|facts| facts.sort_by(|a, b| a.id.cmp(&b.id)));
            let groups =
                groups.into_iter().map(|((kind, source), facts)| ProfileGroup { kind, source, facts }).collect();
            Ok(Profile { is_frozen: is_frozen(reader.snapshot, scope), groups })
        })
    }

    /// Packs the pinned facts and then the request's hits into `budget` characters, whole items only.
    ///
    /// It is an error if the pinned facts alone do not fit, since dropping an allergy must never be silent.
    pub fn context(&self, request: &SearchRequest, budget: usize) -> Result<PackedContext> {
        let hits = self.search(request)?.hits;
        self.recall(request, |reader, timeline| {
            let snapshot = reader.snapshot;
            let is_pinned = |&row: &u32| snapshot.facts(row).has(Facts::PINNED) && snapshot.facts(row).ordinal == 0;
            let mut candidates = snapshot.with_lifecycle.clone();
            candidates.intersect(&reader.visible);
            let mut pinned = BTreeMap::new();
            for ruling in candidates.iter().filter(is_pinned).filter_map(|row| timeline.rule(row).transpose()) {
                let ruling = ruling?;
                if let Some((version, family)) =
                    timeline.version(ruling.document)?.filter(|_| ruling.standing.blocked_by.is_empty())
                {
                    let fact = fact(snapshot, timeline, &version, &family)?;
                    pinned.insert(
                        (version.header.document.scope.clone(), fact.id.clone()),
                        Fact { pinned: true, ..fact },
                    );
                }
            }
            let mut context = PackedContext::default();
            pinned.values().for_each(|fact| context.push(fact.clone()));
            let needed = context.text.chars().count();
            require!(needed <= budget, "the pinned facts alone take {needed} characters, but the budget is {budget}");
            for hit in hits.into_iter().filter(|hit| !pinned.contains_key(&(hit.scope.clone(), hit.id.clone()))) {
                let Some(row) = snapshot.row_with(&keys::document(hit.scope.as_deref(), &hit.id)) else { continue };
                let recorded_at = snapshot.clock.write(snapshot.header(row)?.recorded);
                let is_current = !timeline.has_ended(row)?;
                let fact = Fact {
                    id: hit.id,
                    title: hit.title,
                    text: hit.text,
                    time: hit.time,
                    recorded_at,
                    is_current,
                    pinned: false,
                    standing: hit.standing,
                };
                match context.text.chars().count()
                    + usize::from(!context.items.is_empty())
                    + fact.line().chars().count()
                    <= budget
                {
                    true => context.push(fact),
                    false => context.omitted.push(fact.id),
                }
            }
            Ok(context)
        })
    }

    fn recall<T>(&self, request: &SearchRequest, read: impl FnOnce(&Reader, &Timeline) -> Result<T>) -> Result<T> {
        let snapshot = self.store.snapshot()?;
        let reader = super::reader(&snapshot, &request.viewer())?;
        read(&reader, &Timeline::new(&reader, request, &snapshot.clock.at(request.now.as_deref())?, Vec::new())?)
    }
}

fn request_of(viewer: &Viewer) -> SearchRequest {
    SearchRequest { scope: viewer.scope.clone(), groups: viewer.groups.clone(), ..SearchRequest::default() }
}

fn fact(snapshot: &Snapshot, timeline: &Timeline, version: &Rc<Version>, family: &[Rc<Version>]) -> Result<Fact> {
    let (document, is_current) = (&version.header.document, timeline.holds(version)?);
    let conflicts = if is_current { timeline.conflicts_now(version, family)? } else { Vec::new() };
    Ok(Fact {
        id: document.id.clone(),
        title: document.title.clone(),
        text: snapshot.source(version.row)?.text,
        time: document.time.clone(),
        recorded_at: snapshot.clock.write(version.header.recorded),
        is_current,
        pinned: document.pinned,
        standing: Standing { conflicts, ..timeline.standing(version) },
    })
}

impl PackedContext {
    fn push(&mut self, fact: Fact) {
        self.text.extend([if self.items.is_empty() { "" } else { "\n" }, &fact.line()]);
        self.items.push(fact);
    }
}

impl Fact {
    /// On one line, so that a fact's own text cannot pass for another item.
    fn line(&self) -> String {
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
