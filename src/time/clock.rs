//! The zone and the moment that expressions are resolved against.

use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Serialize, Serializer};

use super::grammar::Expression;
use super::resolve::Placement;
use super::scan;
use crate::analysis::Folded;
use crate::{Error, Result};

/// A day in microseconds.
pub(crate) const DAY: i64 = 86_400_000_000;

/// The zone of an index whose settings name none. The machine's zone is never used.
pub const DEFAULT_ZONE: &str = "Asia/Shanghai";

/// A time expression and the half-open range that it means.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct TimeSpan {
    /// The expression as written.
    pub text: String,
    /// The first moment, or `None` if the range is open to the past.
    #[serde(serialize_with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    pub start: Option<ZonedDateTime>,
    /// The first moment after the range, or `None` if it is open to the future.
    #[serde(serialize_with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    pub end: Option<ZonedDateTime>,
    /// Where the expression starts, in Unicode code points.
    pub char_start: usize,
    /// Where it ends.
    pub char_end: usize,
}

fn rfc3339<S: Serializer>(moment: &Option<ZonedDateTime>, serializer: S) -> Result<S::Ok, S::Error> {
    moment.as_ref().map(format_rfc3339).serialize(serializer)
}

fn format_rfc3339(moment: &ZonedDateTime) -> String {
    moment.strftime("%Y-%m-%dT%H:%M:%S%.f%:z").to_string()
}

/// A half-open range in microseconds since 1970; an open side is the least or greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Interval {
    pub start: i64,
    pub end: i64,
}

impl Interval {
    pub fn contains(self, moment: i64) -> bool {
        (self.start..self.end).contains(&moment)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn is_closed(self) -> bool {
        self.start != i64::MIN && self.end != i64::MAX
    }

    pub fn length(self) -> i64 {
        self.end.saturating_sub(self.start)
    }
}

/// An expression found in folded text.
#[derive(Clone)]
pub(crate) struct Mention {
    /// The source characters.
    pub chars: Range<usize>,
    pub interval: Interval,
    /// Whether it is a topic as well as a date, as 春节, 周末 and 10分钟前 are. Its words then stay search terms.
    pub is_topic: bool,
}

/// Resolves time expressions in one zone, as of one moment.
#[derive(Clone, Debug)]
pub struct Clock {
    zone: TimeZone,
    now: Timestamp,
}

/// Later dates are clamped to this one, since the last days of 9999 lie beyond jiff's last timestamp.
const LAST_DATE: Date = jiff::civil::date(9999, 12, 28);

impl Clock {
    /// A clock in an IANA `zone`. `now` is RFC 3339 or a local date or date-time; `None` is the present.
    pub fn new(zone: &str, now: Option<&str>) -> Result<Self> {
        let unknown =
            |_| Error::Invalid(format!("unknown time zone {zone:?}; use an IANA name such as {DEFAULT_ZONE}"));
        Self { zone: TimeZone::get(zone).map_err(unknown)?, now: Timestamp::now() }.at(now)
    }

    /// The same zone at another moment; `None` is the present.
    pub fn at(&self, now: Option<&str>) -> Result<Self> {
        let now = match now {
            Some(now) => self.timestamp(now).map_err(|error| error.within("now"))?,
            None => Timestamp::now(),
        };
        Ok(Self { zone: self.zone.clone(), now })
    }

    /// The time expressions of a query or a sentence, in order.
    pub fn find(&self, text: &str) -> Vec<TimeSpan> {
        let mentions = self.in_query(&Folded::new(text));
        if mentions.is_empty() {
            return Vec::new();
        }
        let chars: Vec<char> = text.chars().collect();
        mentions.iter().map(|mention| self.span(&chars, mention)).collect()
    }

    pub(crate) fn span(&self, source: &[char], mention: &Mention) -> TimeSpan {
        TimeSpan {
            text: source[mention.chars.clone()].iter().collect(),
            start: self.zoned(mention.interval.start),
            end: self.zoned(mention.interval.end),
            char_start: mention.chars.start,
            char_end: mention.chars.end,
        }
    }

    pub(crate) fn now(&self) -> i64 {
        self.now.as_microsecond()
    }

    pub(crate) fn in_query(&self, folded: &Folded) -> Vec<Mention> {
        self.mentions(folded, Placement::Latest(self.zone.to_datetime(self.now)))
    }

    /// The dates that a document mentions. Relative ones need the `time` at which it was written.
    pub(crate) fn in_document(&self, folded: &Folded, time: Option<i64>) -> Vec<Mention> {
        self.mentions(folded, self.written_at(time))
    }

    /// Reads a moment that must be absolute: RFC 3339, or a local date or date-time in any common spelling.
    pub(crate) fn moment(&self, text: &str) -> Result<i64> {
        self.timestamp(text).map(|moment| moment.as_microsecond())
    }

    /// Reads text that is one time, which may be relative to now. A timestamp is an interval of one instant.
    pub(crate) fn interval(&self, text: &str) -> Result<Interval> {
        self.interval_placed(text, Placement::Latest(self.zone.to_datetime(self.now)))
    }

    /// Like [`Self::interval`], as a document written at `moment` means it.
    pub(crate) fn interval_at(&self, text: &str, moment: i64) -> Result<Interval> {
        self.interval_placed(text, self.written_at(Some(moment)))
    }

    /// How to resolve the dates of a document that was written at `moment`, if that is known.
    fn written_at(&self, moment: Option<i64>) -> Placement {
        moment
            .and_then(|moment| self.zoned(moment))
            .map_or(Placement::Unanchored, |moment| Placement::Nearest(moment.datetime()))
    }

    fn interval_placed(&self, text: &str, placement: Placement) -> Result<Interval> {
        if let Some(instant) = self.parse_iso(text).filter(|_| text.contains(':')) {
            return Ok(Interval { start: instant.as_microsecond(), end: instant.as_microsecond() + 1 });
        }
        // The grammar rejects far-off years, but a database's 9999-12-31 is still a date.
        self.parse_expression(text, placement).or_else(|error| {
            let start = self.parse_iso(text).ok_or(error)?.as_microsecond();
            Ok(Interval { start, end: start + DAY })
        })
    }

    /// A moment as RFC 3339 in this zone.
    pub(crate) fn write(&self, moment: i64) -> Option<String> {
        self.zoned(moment).as_ref().map(format_rfc3339)
    }

    fn timestamp(&self, text: &str) -> Result<Timestamp> {
        let spelt_out = || {
            Timestamp::from_microsecond(self.parse_expression(text, Placement::Unanchored)?.start)
                .map_err(|_| unreadable(text))
        };
        self.parse_iso(text).map_or_else(spelt_out, Ok)
    }

    /// Parses RFC 3339, or an ISO date or date-time in this zone.
    fn parse_iso(&self, text: &str) -> Option<Timestamp> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let zone = pieces.to_numeric_offset().map_or_else(|| self.zone.clone(), TimeZone::fixed);
        let date = pieces.date().min(LAST_DATE);
        zone.to_timestamp(date.to_datetime(pieces.time().unwrap_or_default())).ok()
    }

    /// Parses text that is one time expression and nothing else.
    fn parse_expression(&self, text: &str, placement: Placement) -> Result<Interval> {
        let trimmed = text.trim();
        let is_year = trimmed.len() == super::YEAR_DIGITS && trimmed.bytes().all(|byte| byte.is_ascii_digit());
        let folded = Folded::new(&if is_year { format!("{trimmed}年") } else { trimmed.to_owned() });
        match &self.mentions(&folded, placement)[..] {
            [only] if only.chars.len() >= folded.chars.len() => Ok(only.interval),
            _ => Err(unreadable(text)),
        }
    }

    fn mentions(&self, folded: &Folded, placement: Placement) -> Vec<Mention> {
        let micros = |side: Option<DateTime>, open: i64| match side {
            Some(civil) => self.zone.to_timestamp(civil).ok().map(|moment| moment.as_microsecond()),
            None => Some(open),
        };
        let resolve = |(chars, expression): (Range<usize>, Expression)| {
            let (start, end) = placement.resolve(&expression)?;
            let interval = Interval { start: micros(start, i64::MIN)?, end: micros(end, i64::MAX)? };
            let is_topic = expression.is_topic();
            let chars = folded.char_offsets[chars.start] as usize..folded.char_offsets[chars.end - 1] as usize + 1;
            (interval.start < interval.end).then_some(Mention { chars, interval, is_topic })
        };
        scan::expressions(&folded.chars).into_iter().filter_map(resolve).collect()
    }

    fn zoned(&self, moment: i64) -> Option<ZonedDateTime> {
        Timestamp::from_microsecond(moment).ok().map(|moment| moment.to_zoned_datetime(self.zone.clone()))
    }
}

fn unreadable(text: &str) -> Error {
    Error::Invalid(format!(
        "{text:?} is not a time; write it like 2025-03-08, 2025-03-08 14:30 or 2025-03-08T14:30:00+08:00"
    ))
}
