//! What holds when: the ruling on each document that has a key, a validity, sources or conditions.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::family::{Family, Version};
use super::{Catalog, DocumentId, conditions};
use crate::time::{Clock, Interval};
use crate::{Claim, Result, SearchRequest, Settings, Standing, limits};

/// The moments and the environment that a request asks about.
#[derive(Clone, Default)]
pub(crate) struct Viewpoint<'a> {
    /// Facts are judged at this moment.
    moment: i64,
    has_as_of: bool,
    pub known_at: Option<i64>,
    /// The periods that the query names.
    periods: Vec<Interval>,
    env: Option<&'a Map<String, Value>>,
}

impl<'a> Viewpoint<'a> {
    pub fn now(clock: &Clock) -> Self {
        Self { moment: clock.now(), ..Self::default() }
    }

    pub fn of(request: &'a SearchRequest, clock: &Clock) -> Result<Self> {
        // A day or a year means its last moment, by which all of its changes had happened; but never the future of today.
        let last = |interval: Interval| {
            if interval.contains(clock.now()) || interval.end == i64::MAX {
                clock.now().max(interval.start)
            } else {
                interval.end - 1
            }
        };
        let read = |field: &str, text: &Option<String>| {
            let moment = text.as_deref().map(|text| clock.interval(text).map(last));
            moment.transpose().map_err(|error| error.within(format!("`{field}`")))
        };
        let (as_of, known_at) = (read("as_of", &request.as_of)?, read("known_at", &request.known_at)?);
        let moment = as_of.or(known_at).unwrap_or(clock.now());
        Ok(Self { moment, has_as_of: as_of.is_some(), known_at, periods: Vec::new(), env: request.env.as_ref() })
    }

    /// Judges a fact within these periods where it has a version in them, unless `as_of` was given.
    pub fn during(self, periods: Vec<Interval>) -> Self {
        if self.has_as_of { self } else { Self { periods, ..self } }
    }
}

/// What to show for a document that matched.
#[derive(Clone)]
pub(crate) struct Ruling {
    /// Itself, or the version that holds.
    pub document: DocumentId,
    pub standing: Standing,
    /// For its score.
    pub factor: f32,
}

/// The versions of a fact that hold at one moment.
struct Holding {
    /// The most trusted one that may be a hit.
    winner: Option<Rc<Version>>,
    /// Enough of them, the most trusted first and each with its wording, to list the conflicts of any.
    claims: Vec<(Rc<Version>, u64)>,
}

type ScopedKey = (Option<String>, String);

pub(crate) struct Timeline<'a> {
    catalog: &'a dyn Catalog,
    settings: &'a Settings,
    clock: &'a Clock,
    viewpoint: Viewpoint<'a>,
    // These caches keep the cost linear in the versions of a fact and in the length of a chain of sources.
    families: RefCell<HashMap<ScopedKey, Rc<Family>>>,
    holdings: RefCell<HashMap<(DocumentId, i64), Rc<Holding>>>,
    endings: RefCell<HashMap<(DocumentId, i64), bool>>,
}

impl<'a> Timeline<'a> {
    pub fn new(catalog: &'a dyn Catalog, settings: &'a Settings, clock: &'a Clock, viewpoint: Viewpoint<'a>) -> Self {
        let (families, holdings, endings) = Default::default();
        Self { catalog, settings, clock, viewpoint, families, holdings, endings }
    }

    /// `None` if neither the document nor another version of it is to be shown.
    pub fn rule(&self, document: DocumentId) -> Result<Option<Ruling>> {
        let Some((own, family)) = self.version(document)? else { return Ok(None) };
        let moment = family.moment_for(&own, self.viewpoint.moment, &self.viewpoint.periods);
        let holding = self.holding(&family, moment)?;
        // A blocked version is reported as such, and each row of a table stands for itself.
        let stands = own.record.is_allowed
            && self.holds_at(&own, moment)?
            && (self.is_blocked(&own)? || holding.winner.as_ref().is_some_and(|winner| winner.edition == own.edition));
        let Some(shown) = (if stands { Some(&own) } else { holding.winner.as_ref() }) else { return Ok(None) };
        let (blocked_by, factor) = self.judge(shown)?;
        let redirected_from = (shown.record.id != own.record.id).then(|| own.record.header.fields.id.clone());
        let conflicts = self.conflicts(shown, &holding)?;
        let standing = Standing { redirected_from, blocked_by, conflicts, ..self.standing(shown) };
        Ok(Some(Ruling { document: shown.record.id, standing, factor }))
    }

    /// Whether a document states its validity, and that overlaps `interval`.
    pub fn holds_during(&self, document: DocumentId, interval: Interval) -> Result<bool> {
        let states_it = |version: &Version| version.record.header.valid_from.is_some();
        Ok(self
            .version(document)?
            .is_some_and(|(version, _)| states_it(&version) && version.validity.overlaps(interval)))
    }

    /// Whether a document has been superseded or has expired, or rests on one that has.
    pub fn has_ended(&self, document: DocumentId) -> Result<bool> {
        self.version(document)?.map_or(Ok(false), |(version, _)| self.has_ended_by(&version, self.viewpoint.moment))
    }

    /// Whether a document holds now, and its standing with any conflicts. `None` if the index had yet to learn it.
    pub fn status(&self, document: DocumentId) -> Result<Option<(bool, Standing)>> {
        let Some((version, family)) = self.version(document)? else { return Ok(None) };
        let is_current = self.holds_at(&version, self.viewpoint.moment)?;
        let conflicts = match is_current {
            true => self.conflicts(&version, &*self.holding(&family, self.viewpoint.moment)?)?,
            false => Vec::new(),
        };
        Ok(Some((is_current, Standing { conflicts, ..self.standing(&version) })))
    }

    /// The versions of a fact that the caller may see, oldest first.
    pub fn history(&self, scope: Option<&str>, key: &str) -> Result<Vec<DocumentId>> {
        let family = self.family(scope, key)?;
        Ok(family
            .versions
            .iter()
            .filter(|version| version.record.is_visible)
            .map(|version| version.record.id)
            .collect())
    }

    fn standing(&self, version: &Version) -> Standing {
        let fields = &version.record.header.fields;
        Standing {
            key: fields.key.clone(),
            kind: fields.kind.clone(),
            source: fields.source.clone(),
            valid_from: self.clock.write(version.validity.start),
            valid_to: self.clock.write(version.validity.end).filter(|_| !version.is_end_hidden),
            ..Standing::default()
        }
    }

    fn holds_at(&self, version: &Rc<Version>, moment: i64) -> Result<bool> {
        Ok(version.record.is_visible && version.validity.contains(moment) && !self.has_ended_by(version, moment)?)
    }

    fn holding(&self, family: &Family, moment: i64) -> Result<Rc<Holding>> {
        let cache_key = family.versions.get(1).map(|second| (second.record.id, moment));
        if let Some(known) = cache_key.and_then(|key| self.holdings.borrow().get(&key).cloned()) {
            return Ok(known);
        }
        let mut versions = Vec::new();
        for version in &family.versions {
            if self.holds_at(version, moment)? && !self.is_blocked(version)? {
                versions.push(Rc::clone(version));
            }
        }
        let priority = &self.settings.source_priority;
        versions.sort_by_cached_key(|version| {
            let header = &version.record.header;
            let trust = priority.iter().position(|source| Some(source) == header.fields.source.as_ref());
            let newest_first = Reverse((version.validity.start, header.recorded));
            (trust.unwrap_or(priority.len()), newest_first, header.fields.id.clone())
        });
        let winner = versions.iter().find(|version| version.record.is_allowed).cloned();
        let claims = if family.has_several_editions { self.claims(versions)? } else { Vec::new() };
        let holding = Rc::new(Holding { winner, claims });
        self.holdings.borrow_mut().extend(cache_key.map(|key| (key, Rc::clone(&holding))));
        Ok(holding)
    }

    /// Keeps no more of one edition, or of one wording, than a hit can list.
    fn claims(&self, versions: Vec<Rc<Version>>) -> Result<Vec<(Rc<Version>, u64)>> {
        let (mut of_edition, mut of_wording, mut claims) = (HashMap::new(), HashMap::new(), Vec::new());
        let has_room = |count: &mut usize| std::mem::replace(count, *count + 1) <= limits::CONFLICTS;
        for version in versions.into_iter().filter(|version| has_room(of_edition.entry(version.edition).or_default())) {
            let wording = self.catalog.wording(version.record.id)?;
            claims.extend(has_room(of_wording.entry(wording).or_default()).then_some((version, wording)));
        }
        Ok(claims)
    }

    fn conflicts(&self, shown: &Version, holding: &Holding) -> Result<Vec<Claim>> {
        let mut rivals = holding.claims.iter().filter(|(other, _)| other.edition != shown.edition).peekable();
        let Some(own_wording) = rivals.peek().map(|_| self.catalog.wording(shown.record.id)).transpose()? else {
            return Ok(Vec::new());
        };
        let claim = |(other, _): &(Rc<Version>, u64)| {
            Ok(Claim {
                id: other.record.header.fields.id.clone(),
                text: self.catalog.opening(other.record.id)?,
                source: other.record.header.fields.source.clone(),
                valid_from: self.clock.write(other.validity.start),
            })
        };
        rivals.filter(|(_, wording)| *wording != own_wording).take(limits::CONFLICTS).map(claim).collect()
    }

    /// Searches the version's sources, at any depth, for one that has ended.
    fn has_ended_by(&self, version: &Rc<Version>, moment: i64) -> Result<bool> {
        if version.validity.end <= moment || version.record.header.fields.derived_from.is_empty() {
            return Ok(version.validity.end <= moment);
        }
        // Each document that was reached, and the one that derives from it.
        let mut reached_from = HashMap::from([(version.record.id, None)]);
        let mut open = vec![Rc::clone(version)];
        while let Some(version) = open.pop() {
            let (id, fields) = (version.record.id, &version.record.header.fields);
            let known = self.endings.borrow().get(&(id, moment)).copied();
            if known.unwrap_or(version.validity.end <= moment) {
                let path = std::iter::successors(Some(id), |id| reached_from[id]);
                self.endings.borrow_mut().extend(path.map(|id| ((id, moment), true)));
                return Ok(true);
            }
            for source in fields.derived_from.iter().filter(|_| known.is_none()) {
                let Some(source) = self.catalog.source(fields.scope.as_deref(), source)? else { continue };
                let Some((source, _)) = self.version(source)? else { continue };
                // A version may well be derived from the one that it supersedes.
                let is_own_fact = fields.key.is_some() && source.record.header.fields.key == fields.key;
                if !is_own_fact && !reached_from.contains_key(&source.record.id) {
                    reached_from.insert(source.record.id, Some(id));
                    open.push(source);
                }
            }
        }
        self.endings.borrow_mut().extend(reached_from.into_keys().map(|id| ((id, moment), false)));
        Ok(false)
    }

    /// The conditions that block a version here, and the factor for its score.
    fn judge(&self, version: &Version) -> Result<(Vec<String>, f32)> {
        match version.record.header.fields.conditions.as_ref().zip(self.viewpoint.env) {
            Some((conditions, env)) => conditions::judge(conditions, env),
            None => Ok((Vec::new(), 1.0)),
        }
    }

    fn is_blocked(&self, version: &Version) -> Result<bool> {
        self.judge(version).map(|(blocked_by, _)| !blocked_by.is_empty())
    }

    /// A document with all the versions of its fact, unless the index had yet to learn it.
    fn version(&self, document: DocumentId) -> Result<Option<(Rc<Version>, Rc<Family>)>> {
        let record = self.catalog.record(document)?;
        let family = match &record.header.fields.key {
            Some(key) => self.family(record.header.fields.scope.as_deref(), key)?,
            None => Rc::new(Family::new(vec![record], self.settings, self.viewpoint.known_at)),
        };
        Ok(family.get(document).map(|own| (own, Rc::clone(&family))))
    }

    fn family(&self, scope: Option<&str>, key: &str) -> Result<Rc<Family>> {
        let name = (scope.map(str::to_owned), key.to_owned());
        if let Some(family) = self.families.borrow().get(&name) {
            return Ok(Rc::clone(family));
        }
        let family = Rc::new(Family::new(self.catalog.versions(scope, key)?, self.settings, self.viewpoint.known_at));
        self.families.borrow_mut().insert(name, Rc::clone(&family));
        Ok(family)
    }
}
