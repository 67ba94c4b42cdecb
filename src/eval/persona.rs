//! A seeded generator of consistent personas, and months of their messages.

use serde::Deserialize;

use crate::{Document, Error, Result};

const DAYS: u32 = 240;
/// No fact is stated or changed after this day, so every checkpoint comes long after its fact.
const LAST_CHANGE: u32 = 150;
const CHATTER: usize = 100;

#[derive(Deserialize)]
pub(super) struct Templates {
    topics: Vec<Topic>,
    chatter: Chatter,
}

#[derive(Deserialize)]
struct Topic {
    key: String,
    kind: String,
    #[serde(default)]
    pinned: bool,
    values: Vec<String>,
    first: Vec<String>,
    change: Vec<String>,
    lookalike: Vec<String>,
    lookalike_values: Vec<String>,
    questions: Vec<String>,
}

#[derive(Deserialize)]
struct Chatter {
    openings: Vec<String>,
    events: Vec<String>,
    remarks: Vec<String>,
}

pub(super) struct Persona {
    pub scope: String,
    /// Oldest first. Facts carry the fields that an assistant's extractor would give them.
    pub messages: Vec<Document>,
    pub checkpoints: Vec<Checkpoint>,
}

/// A question on the last day, and the ids of the messages that bear on it.
pub(super) struct Checkpoint {
    pub question: String,
    pub now: String,
    pub answer: String,
    pub stale: Vec<String>,
    pub about_others: Vec<String>,
}

fn date(day: u32) -> String {
    (jiff::civil::date(2025, 1, 1) + jiff::Span::new().days(day)).to_string()
}

impl Templates {
    pub fn shipped() -> Result<Self> {
        serde_json::from_str(include_str!("../../eval/life.json")).map_err(Error::internal)
    }

    pub fn persona(&self, number: usize, seed: u64) -> Persona {
        let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(1_000_003).wrapping_add(number as u64));
        let mut chance = random.fork();
        let mut pick = |options: &[String]| chance.choice(options).cloned().unwrap_or_default();
        let (scope, mut messages, mut checkpoints) = (format!("user{number}"), Vec::new(), Vec::new());
        let mut say = |day: u32, text: String, topic: Option<&Topic>| {
            let id = format!("m{}", messages.len());
            let (key, kind, pinned) = topic
                .map_or((None, None, false), |topic| (Some(topic.key.clone()), Some(topic.kind.clone()), topic.pinned));
            messages.push(Document {
                scope: Some(scope.clone()),
                time: Some(date(day)),
                key,
                kind,
                pinned,
                ..Document::new(&id, text)
            });
            id
        };
        for topic in &self.topics {
            let (mut values, mut days) = (topic.values.clone(), (0..LAST_CHANGE).collect::<Vec<_>>());
            random.shuffle(&mut values);
            random.shuffle(&mut days);
            days.truncate(if topic.change.is_empty() { 1 } else { random.usize(1..=3) });
            days.sort_unstable();
            let version = |(index, (day, value)): (usize, (u32, &String))| {
                say(day, pick(if index == 0 { &topic.first } else { &topic.change }).replace("{v}", value), Some(topic))
            };
            let mut stale: Vec<String> = days.into_iter().zip(&values).enumerate().map(version).collect();
            let about_others = topic
                .lookalike
                .iter()
                .map(|template| say(random.u32(..DAYS), template.replace("{v}", &pick(&topic.lookalike_values)), None))
                .collect();
            checkpoints.push(Checkpoint {
                question: pick(&topic.questions),
                now: date(DAYS),
                answer: stale.pop().unwrap_or_default(),
                stale,
                about_others,
            });
        }
        for _ in 0..CHATTER {
            say(
                random.u32(..DAYS),
                [&self.chatter.openings, &self.chatter.events, &self.chatter.remarks]
                    .map(|options| pick(options))
                    .concat(),
                None,
            );
        }
        messages.sort_by(|a, b| a.time.cmp(&b.time));
        Persona { scope, messages, checkpoints }
    }
}
