//! The versions of one fact, and how each closes those before it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::{DocumentId, Record};
use crate::Settings;
use crate::time::{DAY, Interval};

pub(super) struct Version {
    pub record: Record,
    /// When it holds, once later versions have closed it.
    pub validity: Interval,
    /// Whether a version that the caller may not see closed it, whose start is then not theirs to know.
    pub is_end_hidden: bool,
    /// What one source claims in one file, such as the rows of a spreadsheet, is one edition and has one number.
    pub edition: usize,
}

pub(super) struct Family {
    /// Oldest first. Those that the caller may not see are here too, since they close earlier ones.
    pub versions: Vec<Rc<Version>>,
    pub has_several_editions: bool,
    positions: HashMap<DocumentId, usize>,
    latest_in_periods: OnceCell<Option<i64>>,
}

impl Family {
    pub fn new(records: Vec<Record>, settings: &Settings, known_at: Option<i64>) -> Self {
        let is_known = |record: &Record| known_at.is_none_or(|known_at| record.header.recorded <= known_at);
        let mut versions: Vec<Version> =
            records.into_iter().filter(is_known).map(|record| Version::unclosed(record, settings)).collect();
        versions.sort_by_cached_key(|Version { record, validity, .. }| {
            (validity.start, record.header.recorded, record.header.fields.id.clone())
        });
        close_earlier(&mut versions);
        let mut editions = HashMap::new();
        for (position, version) in versions.iter_mut().enumerate() {
            let header = &version.record.header;
            let file = header.first_origin().map(|origin| (origin.file(), header.fields.source.clone()));
            version.edition = file.map_or(position, |file| *editions.entry(file).or_insert(position));
        }
        Self {
            has_several_editions: versions.iter().any(|version| version.edition != 0),
            positions: versions.iter().enumerate().map(|(position, version)| (version.record.id, position)).collect(),
            versions: versions.into_iter().map(Rc::new).collect(),
            latest_in_periods: OnceCell::new(),
        }
    }

    pub fn get(&self, document: DocumentId) -> Option<Rc<Version>> {
        self.positions.get(&document).map(|&position| Rc::clone(&self.versions[position]))
    }

    /// The moment to judge `own` at: within one of the query's periods if the fact has a version then, else `present`.
    pub fn moment_for(&self, own: &Version, present: i64, periods: &[Interval]) -> i64 {
        let within = |version: &Version| {
            let period = periods.iter().find(|&&period| version.validity.overlaps(period))?;
            Some(present.clamp(period.start.max(version.validity.start), period.end.min(version.validity.end) - 1))
        };
        let latest = || self.versions.iter().filter_map(|version| within(version)).max();
        within(own).or_else(|| *self.latest_in_periods.get_or_init(latest)).unwrap_or(present)
    }
}

impl Version {
    fn unclosed(record: Record, settings: &Settings) -> Self {
        let header = &record.header;
        let lifetime = header.fields.kind.as_ref().and_then(|kind| settings.lifetime_days.get(kind));
        let born = header.valid_from.or(record.time).unwrap_or(header.recorded);
        let expiry = lifetime.map(|&days| born.saturating_add(i64::from(days).saturating_mul(DAY)));
        let end = header.valid_to.or(expiry).unwrap_or(i64::MAX);
        // A version that had ended before it was written down held at some earlier time.
        let start =
            header.valid_from.filter(|&start| start < end || header.fields.valid_from.is_some()).unwrap_or(i64::MIN);
        Self { record, validity: Interval { start, end }, is_end_hidden: false, edition: 0 }
    }
}

/// Ends each version where the next one of the same source starts.
fn close_earlier(oldest_first: &mut [Version]) {
    #[derive(Clone, Copy)]
    struct Start {
        moment: i64,
        is_visible: bool,
    }
    // For each source, the start that the walk has reached, and the one after it.
    let mut starts: HashMap<Option<String>, [Start; 2]> = HashMap::new();
    for version in oldest_first.iter_mut().rev() {
        let never = Start { moment: i64::MAX, is_visible: true };
        let [current, next] = starts.entry(version.record.header.fields.source.clone()).or_insert([never; 2]);
        if version.validity.start < current.moment {
            *next = std::mem::replace(current, Start { moment: version.validity.start, is_visible: false });
        }
        current.is_visible |= version.record.is_visible;
        if next.moment < version.validity.end {
            (version.validity.end, version.is_end_hidden) = (next.moment, !next.is_visible);
        }
    }
}
