//! Text to JSON values, within limits. A value takes some forty times the memory of its text.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::{Error, Result, limits};

/// The one value in `text`.
pub(crate) fn value(text: &str) -> Result<Value> {
    check_counts(text)?;
    serde_json::from_str(text).map_err(refusal)
}

/// The values that follow each other in `text`.
pub(super) fn values(text: &str) -> Result<Vec<Value>> {
    check_counts(text)?;
    serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().map_err(refusal)
}

fn check_counts(text: &str) -> Result<()> {
    let may_be_over = text.len() > 2 * limits::JSON_VALUES;
    let mut counts = serde_json::Deserializer::from_str(if may_be_over { text } else { "" }).into_iter::<Count>();
    counts.try_for_each(|count| count.map(drop)).map_err(refusal)
}

fn refusal(cause: serde_json::Error) -> Error {
    Error::Invalid(match cause.to_string() {
        message if cause.is_data() => message,
        message if message.starts_with("recursion limit") => {
            message.replace("recursion limit exceeded", "JSON is nested past the limit of 127 levels")
        }
        message => format!("not valid JSON: {message}"),
    })
}

/// How many values a value counts as: a list as all that it holds, anything else as one.
struct Count(usize);

impl Count {
    fn add<E: de::Error>(&mut self, more: Self) -> Result<(), E> {
        self.0 += more.0;
        let too_many = || E::custom(format!("a list or object passes the limit of {} values", limits::JSON_VALUES));
        (self.0 <= limits::JSON_VALUES).then_some(()).ok_or_else(too_many)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(1))
    }
}

macro_rules! count_as_one {
    ($($visit:ident($($scalar:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Count {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    count_as_one!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.add(item)?;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut inside = Self(0);
        while let Some((IgnoredAny, field)) = fields.next_entry()? {
            inside.add(field)?;
        }
        Ok(self)
    }
}
