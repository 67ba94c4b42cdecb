//! What holds when: the ruling on each candidate of a search.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Map, Value};

use super::conditions;
use crate::index::keys::{self, Key};
use crate::index::{Header, Reader, RowId, Snapshot};
use crate::time::{Clock, DAY, Interval};
use crate::{Claim, Result, SearchRequest, Standing};

/// A document, and when it holds once later versions have closed it.
pub(super) struct Version {
    pub row: RowId,
    pub header: Header,
    pub validity: Interval,
    /// Whether a version that the caller may not see closed it, whose start is then not theirs to know.
    is_end_hidden: bool,
}

/// The versions of one fact, oldest first.
type Family = Rc<[Rc<Version>]>;

/// What to show for a passage that matched.
pub(crate) struct Ruling {
    /// A row of the document to show: its own, or that of the version that holds.
    pub document: RowId,
    pub standing: Standing,
    /// For its score.
    pub factor: f32,
}

pub(crate) struct Timeline<'a> {
    snapshot: &'a Snapshot,
    /// `None` is the index's owner, who sees everything.
    reader: Option<&'a Reader<'a>>,
    moment: i64,
    /// The periods that the query names, unless `as_of` is given.
    periods: Vec<Interval>,
    known_at: Option<i64>,
    env: Option<&'a Map<String, Value>>,
    families: RefCell<HashMap<Key, Family>>,
}

impl<'a> Timeline<'a> {
    pub fn now(snapshot: &'a Snapshot) -> Result<Self> {
        let moment = snapshot.clock.at(None)?.now();
        Ok(Self {
            snapshot,
            reader: None,
            moment,
            periods: Vec::new(),
            known_at: None,
            env: None,
            families: RefCell::default(),
        })
    }

    pub fn new(
        reader: &'a Reader<'a>,
        request: &'a SearchRequest,
        clock: &Clock,
        mut periods: Vec<Interval>,
    ) -> Result<Self> {
        let read = |field: &str, text: &Option<String>| {
            text.as_deref()
                .map(|text| clock.interval(text))
                .transpose()
                .map_err(|error| error.within(format!("`{field}`")))
        };
        // A day or a year means its last moment, by which all of its changes had happened; but never the future of today.
        let last = |interval: Interval| {
            if interval.contains(clock.now()) || interval.end == i64::MAX {
                clock.now().max(interval.start)
            } else {
                interval.end - 1
            }
        };
        let (as_of, known_at) =
            (read("as_of", &request.as_of)?.map(last), read("known_at", &request.known_at)?.map(last));
        periods.retain(|_| as_of.is_none());
        let moment = as_of.or(known_at).unwrap_or(clock.now());
        Ok(Self {
            snapshot: reader.snapshot,
            reader: Some(reader),
            moment,
            periods,
            known_at,
            env: request.env.as_ref(),
            families: RefCell::default(),
        })
    }

    /// `None` if neither the passage's document nor another version of it is to be shown.
    pub fn rule(&self, row: RowId) -> Result<Option<Ruling>> {
        if !self.snapshot.with_lifecycle.contains(row) {
            let is_known = self.known_at.is_none() || self.is_known(&self.snapshot.header(row)?);
            return Ok(is_known.then(|| Ruling { document: row, standing: Standing::default(), factor: 1.0 }));
        }
        let Some((own, family)) = self.version(row)? else { return Ok(None) };
        let moment = self.moment_for(&own, &family);
        let holding = self.holding(&family, moment)?;
        let is_allowed =
            |version: &&&Rc<Version>| self.reader.is_none_or(|reader| reader.allowed().contains(version.row));
        let mut eligible = Vec::new();
        for version in holding.iter().filter(is_allowed) {
            let (blocked_by, factor) = self.judge(version)?;
            // Only the matched version is worth reporting as blocked.
            if blocked_by.is_empty() || version.row == own.row {
                eligible.push((*version, blocked_by, factor));
            }
        }
        let winner = eligible.iter().position(|(_, blocked_by, _)| blocked_by.is_empty());
        let itself = eligible.iter().position(|(version, ..)| version.row == own.row);
        let stands = |&at: &usize| {
            !eligible[at].1.is_empty() || winner.is_some_and(|winner| is_same_file(eligible[winner].0, &own))
        };
        let Some((shown, blocked_by, factor)) = itself.filter(stands).or(winner).map(|at| eligible.swap_remove(at))
        else {
            return Ok(None);
        };
        let redirected_from = (shown.row != own.row).then(|| own.header.document.id.clone());
        let standing = Standing {
            redirected_from,
            blocked_by,
            conflicts: self.conflicts(shown, &holding),
            ..self.standing(shown)
        };
        Ok(Some(Ruling { document: shown.row, standing, factor }))
    }

    /// Whether a row states its validity, and that overlaps `interval`.
    pub fn holds_during(&self, row: RowId, interval: Interval) -> bool {
        matches!(self.version(row), Ok(Some((version, _))) if version.header.valid_from.is_some() && version.validity.overlaps(interval))
    }

    /// Whether a document has been superseded or has expired, or rests on one that has.
    pub fn has_ended(&self, row: RowId) -> Result<bool> {
        self.version(row)?.map_or(Ok(false), |(version, _)| self.has_ended_by(&version, self.moment))
    }

    pub(super) fn holds(&self, version: &Rc<Version>) -> Result<bool> {
        Ok(version.validity.contains(self.moment) && !self.has_ended_by(version, self.moment)?)
    }

    pub(super) fn standing(&self, version: &Version) -> Standing {
        let (document, clock) = (&version.header.document, &self.snapshot.clock);
        Standing {
            key: document.key.clone(),
            kind: document.kind.clone(),
            source: document.source.clone(),
            valid_from: clock.write(version.validity.start),
            valid_to: clock.write(version.validity.end).filter(|_| !version.is_end_hidden),
            ..Standing::default()
        }
    }

    /// The moment to judge a fact at: in a period that the query names if the fact has a version then, else the present.
    fn moment_for(&self, own: &Version, family: &[Rc<Version>]) -> i64 {
        let within = |version: &Version| {
            let period = self.periods.iter().find(|&&period| version.validity.overlaps(period))?;
            let shared =
                Interval { start: period.start.max(version.validity.start), end: period.end.min(version.validity.end) };
            Some(self.moment.clamp(shared.start, shared.end - 1))
        };
        within(own).or_else(|| family.iter().filter_map(|version| within(version)).max()).unwrap_or(self.moment)
    }

    /// The visible versions that hold, the most trusted first.
    fn holding<'v>(&self, family: &'v [Rc<Version>], moment: i64) -> Result<Vec<&'v Rc<Version>>> {
        let mut holding = Vec::new();
        for version in family.iter().filter(|version| version.validity.contains(moment)) {
            if self.is_visible(version) && !self.has_ended_by(version, moment)? {
                holding.push(version);
            }
        }
        let priority = &self.snapshot.manifest.settings.source_priority;
        let trust = |source: &Option<String>| {
            priority.iter().position(|trusted| Some(trusted) == source.as_ref()).unwrap_or(priority.len())
        };
        holding.sort_by_key(|version| {
            (
                trust(&version.header.document.source),
                Reverse((version.validity.start, version.header.recorded)),
                &version.header.document.id,
            )
        });
        Ok(holding)
    }

    pub(super) fn conflicts_now(&self, version: &Version, family: &[Rc<Version>]) -> Result<Vec<Claim>> {
        Ok(self.conflicts(version, &self.holding(family, self.moment)?))
    }

    fn conflicts(&self, shown: &Version, holding: &[&Rc<Version>]) -> Vec<Claim> {
        let snapshot = self.snapshot;
        let wording = |version: &Version| {
            snapshot
                .document_rows(version.row)
                .flat_map(|row| &snapshot.cells(row).codes[snapshot.facts(row).heading_cells as usize..])
        };
        let applies = |version: &Version| !self.judge(version).is_ok_and(|(blocked_by, _)| !blocked_by.is_empty());
        let disagreeing = holding
            .iter()
            .filter(|other| !is_same_file(shown, other) && applies(other) && wording(other).ne(wording(shown)));
        let claim = |other: &&Rc<Version>| Claim {
            id: other.header.document.id.clone(),
            text: snapshot.text(other.row).to_owned(),
            source: other.header.document.source.clone(),
            valid_from: snapshot.clock.write(other.validity.start),
        };
        disagreeing.map(claim).collect()
    }

    fn has_ended_by(&self, version: &Rc<Version>, moment: i64) -> Result<bool> {
        let (mut open, mut seen) = (vec![Rc::clone(version)], HashSet::new());
        while let Some(version) = open.pop() {
            if version.validity.end <= moment {
                return Ok(true);
            }
            let document = &version.header.document;
            let sources =
                document.derived_from.iter().filter_map(|id| source_row(self.snapshot, document.scope.as_deref(), id));
            for row in sources.filter(|&row| seen.insert(row)) {
                // A version may well be derived from the one that it supersedes.
                open.extend(
                    self.version(row)?
                        .map(|(source, _)| source)
                        .filter(|source| document.key.is_none() || source.header.document.key != document.key),
                );
            }
        }
        Ok(false)
    }

    /// The conditions that block a version here, and the factor for its score.
    fn judge(&self, version: &Version) -> Result<(Vec<String>, f32)> {
        match version.header.document.conditions.as_ref().zip(self.env) {
            Some((conditions, env)) => conditions::judge(conditions, env),
            None => Ok((Vec::new(), 1.0)),
        }
    }

    fn is_visible(&self, version: &Version) -> bool {
        self.reader.is_none_or(|reader| reader.visible.contains(version.row))
    }

    fn is_known(&self, header: &Header) -> bool {
        self.known_at.is_none_or(|known_at| header.recorded <= known_at)
    }

    /// A row's document with all the versions of its fact, unless the index had yet to learn it.
    pub(super) fn version(&self, row: RowId) -> Result<Option<(Rc<Version>, Family)>> {
        let (row, header) = (self.snapshot.document_rows(row).start, self.snapshot.header(row)?);
        let family = match &header.document.key {
            Some(fact) => self.family(keys::versions(header.document.scope.as_deref(), fact))?,
            None => self.is_known(&header).then(|| Rc::new(self.unclosed(row, header))).into_iter().collect(),
        };
        Ok(family.iter().find(|version| version.row == row).cloned().map(|own| (own, family)))
    }

    /// The versions of a fact, oldest first. Those that the caller may not see still close earlier ones.
    pub(super) fn family(&self, key: Key) -> Result<Family> {
        if let Some(family) = self.families.borrow().get(&key) {
            return Ok(Rc::clone(family));
        }
        let read = |row| self.snapshot.header(row).map(|header| self.unclosed(row, header));
        let mut versions = self.snapshot.rows_with(&key).into_iter().map(read).collect::<Result<Vec<_>>>()?;
        versions.retain(|version| self.is_known(&version.header));
        versions.sort_by_cached_key(|version| {
            (version.validity.start, version.header.recorded, version.header.document.id.clone())
        });
        // For each source, the start being walked and the next later one, each with whether the caller sees it.
        let mut starts: HashMap<Option<String>, [(i64, bool); 2]> = HashMap::new();
        for version in versions.iter_mut().rev() {
            let [current, later] =
                starts.entry(version.header.document.source.clone()).or_insert([(i64::MAX, true); 2]);
            if version.validity.start < current.0 {
                *later = std::mem::replace(current, (version.validity.start, false));
            }
            current.1 |= self.is_visible(version);
            if later.0 < version.validity.end {
                (version.validity.end, version.is_end_hidden) = (later.0, !later.1);
            }
        }
        let family: Rc<[_]> = versions.into_iter().map(Rc::new).collect();
        self.families.borrow_mut().insert(key, Rc::clone(&family));
        Ok(family)
    }

    fn unclosed(&self, row: RowId, header: Header) -> Version {
        let lifetime =
            header.document.kind.as_ref().and_then(|kind| self.snapshot.manifest.settings.lifetime_days.get(kind));
        let born = header.valid_from.or(self.snapshot.facts(row).time()).unwrap_or(header.recorded);
        let end = header
            .valid_to
            .or(lifetime.map(|&days| born.saturating_add(i64::from(days).saturating_mul(DAY))))
            .unwrap_or(i64::MAX);
        // A version that had ended before it was written down held at some earlier time.
        let start =
            header.valid_from.filter(|&start| start < end || header.document.valid_from.is_some()).unwrap_or(i64::MIN);
        Version { row, validity: Interval { start, end }, header, is_end_hidden: false }
    }
}

/// What one source claims in one file, such as the rows of a spreadsheet, is one version.
fn is_same_file(a: &Version, b: &Version) -> bool {
    let file = |version: &Version| version.header.first_origin().map(|origin| (origin.root, origin.path));
    let is_same_source = a.header.document.source == b.header.document.source;
    a.row == b.row || (is_same_source && file(a).is_some_and(|file_of_a| Some(file_of_a) == file(b)))
}

/// The document that an id in `derived_from` means: in the same scope, else unscoped.
pub(super) fn source_row(snapshot: &Snapshot, scope: Option<&str>, id: &str) -> Option<RowId> {
    snapshot.row_with(&keys::document(scope, id)).or_else(|| snapshot.row_with(&keys::document(None, id)))
}
