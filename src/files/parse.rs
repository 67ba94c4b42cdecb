//! Text to JSON values, within limits. A value takes some forty times the memory of its text.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::require;
use crate::{Error, Result, limits};

/// One document or request, which is held to the limit as a whole.
pub(crate) fn record(text: &str) -> Result<Value> {
    check_record(text).and_then(|()| serde_json::from_str(text).map_err(refusal))
}

pub(crate) fn check_record(text: &str) -> Result<()> {
    let values = count(text)?;
    require!(values <= limits::JSON_VALUES, "it passes the limit of {} values", limits::JSON_VALUES);
    require!(values <= limits::RECORD_VALUES, "it passes the limit of {} values in one record", limits::RECORD_VALUES);
    Ok(())
}

/// The text of each item of a list.
pub(crate) fn list(text: &str) -> Result<Vec<&str>> {
    count(text)?;
    Ok(serde_json::from_str::<Vec<&RawValue>>(text).map_err(refusal)?.into_iter().map(RawValue::get).collect())
}

/// The text of each of the values that follow each other in `text`.
pub(super) fn values(text: &str) -> Result<Vec<&str>> {
    count(text)?;
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().take(limits::JSON_VALUES + 1);
    let values: Vec<&str> = values.map(|value| value.map(RawValue::get)).collect::<Result<_, _>>().map_err(refusal)?;
    require!(
        values.len() <= limits::JSON_VALUES,
        "it passes the limit of {} values; name it .jsonl",
        limits::JSON_VALUES
    );
    Ok(values)
}

/// Checks each list and object, and counts their values in all. A text too short to pass the limit counts as empty.
fn count(text: &str) -> Result<usize> {
    let may_be_over = text.len() > 2 * limits::RECORD_VALUES;
    let counts = serde_json::Deserializer::from_str(if may_be_over { text } else { "" }).into_iter::<Count>();
    counts.map(|count| count.map(|count| count.in_all)).sum::<Result<_, _>>().map_err(refusal)
}

pub(super) fn refusal(cause: serde_json::Error) -> Error {
    Error::Invalid(match cause.to_string() {
        message if cause.is_data() => message,
        message if message.starts_with("recursion limit") => {
            message.replace("recursion limit exceeded", "JSON is nested past the limit of 127 levels")
        }
        message => format!("not valid JSON: {message}"),
    })
}

/// The values inside a value.
#[derive(Default)]
struct Count {
    /// Those that are not inside an object.
    listed: usize,
    in_all: usize,
}

impl Count {
    fn add<E: de::Error>(&mut self, inner: Self) -> Result<(), E> {
        self.listed += inner.listed.max(1);
        self.in_all += inner.in_all + 1;
        let too_many = || E::custom(format!("a list or object passes the limit of {} values", limits::JSON_VALUES));
        (self.listed <= limits::JSON_VALUES).then_some(()).ok_or_else(too_many)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

macro_rules! hold_nothing {
    ($($visit:ident($($scalar:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Count {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    hold_nothing!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.add(item)?;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((IgnoredAny, field)) = fields.next_entry()? {
            self.add(field)?;
        }
        Ok(Self { listed: 0, ..self })
    }
}
