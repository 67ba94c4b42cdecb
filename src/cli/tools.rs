//! The commands that need no index: `time`, `embed`, `analyze` and `model`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::Done;
use super::output::{self, BOLD, safe, say};
use super::progress::Terminal;
use crate::sync::JsonLines;
use crate::time::{Clock, DEFAULT_ZONE, TimeSpan};
use crate::{Embedder, Error, Purpose, Result, View, analyze};

const STDIN: &str = "standard input";
const EMBEDDED_TOGETHER: usize = 64;

#[derive(Args)]
#[command(after_help = r#"Examples:
  laozhen time 去年下半年到上周三
  echo '{"text": "下周五交付", "now": "2025-03-01"}' | laozhen time --json"#)]
pub(super) struct Time {
    /// Without it, reads {"text", "now"} lines on standard input
    text: Option<String>,
    /// The moment that relative times count from
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
    /// An IANA time zone
    #[arg(long, value_name = "ZONE", default_value = DEFAULT_ZONE)]
    time_zone: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Time {
    pub fn run(self) -> Result<Done> {
        let clock = Clock::new(&self.time_zone, self.now.as_deref())?;
        let print = |spans: Vec<TimeSpan>| {
            if self.json {
                output::json(&json!({"spans": spans}))
            } else {
                spans.iter().try_for_each(|span| say!("{}", describe(span)))
            }
        };
        if let Some(text) = &self.text {
            return print(clock.find(text)).map(|()| Done::Wholly);
        }
        let mut has_failures = false;
        for line in JsonLines::new(std::io::stdin(), STDIN)? {
            let (number, line) = line?;
            match line
                .and_then(|line| Ok(clock.at(line["now"].as_str().or(self.now.as_deref()))?.find(&text_of(line)?)))
            {
                Ok(spans) => print(spans)?,
                Err(error) => has_failures = output::bad_line(STDIN, number, &error, self.json).map(|()| true)?,
            }
        }
        Ok(Done::unless(has_failures))
    }
}

pub(super) fn describe(span: &TimeSpan) -> String {
    let [start, end] = [&span.start, &span.end].map(|side| {
        side.as_ref().map_or("…".into(), |side| side.strftime("%Y-%m-%d %H:%M").to_string().replace(" 00:00", ""))
    });
    format!("{} = [{start}, {end})", safe(&span.text))
}

fn text_of(line: Value) -> Result<String> {
    line["text"].as_str().map(Into::into).ok_or_else(|| Error::invalid("expected an object with a string `text`"))
}

#[derive(Args)]
#[command(after_help = r#"Example:
  echo '{"text": "Mate60 的保修政策"}' | laozhen embed"#)]
pub(super) struct Embed {
    /// A hub id, a folder or an OpenAI-compatible URL
    #[arg(long)]
    model: Option<String>,
    /// Embed the texts as queries; some models prefix those differently
    #[arg(long)]
    query: bool,
}

impl Embed {
    pub fn run(self) -> Result<Done> {
        let embedder = Embedder::load(self.model.as_deref(), &Terminal::default())?;
        let (mut lines, mut has_failures) = (JsonLines::new(std::io::stdin(), STDIN)?, false);
        loop {
            let numbered =
                |line: Result<(usize, Result<Value>)>| line.map(|(number, line)| (number, line.and_then(text_of)));
            let batch = lines.by_ref().take(EMBEDDED_TOGETHER).map(numbered).collect::<Result<Vec<_>>>()?;
            if batch.is_empty() {
                return Ok(Done::unless(has_failures));
            }
            let texts: Vec<&str> = batch.iter().filter_map(|(_, text)| text.as_deref().ok()).collect();
            let mut vectors =
                embedder.embed(&texts, if self.query { Purpose::Query } else { Purpose::Passage })?.into_iter();
            for (number, text) in &batch {
                match text {
                    Ok(_) => output::json(&std::collections::BTreeMap::from([("vector", vectors.next())]))?,
                    Err(error) => has_failures = output::bad_line(STDIN, *number, error, true).map(|()| true)?,
                }
            }
        }
    }
}

#[derive(Args)]
pub(super) struct Analyze {
    text: String,
    /// Print JSON, with offsets
    #[arg(long)]
    json: bool,
}

impl Analyze {
    pub fn run(self) -> Result<()> {
        let tokens = analyze(&self.text);
        if self.json {
            return output::json(&json!({"tokens": tokens}));
        }
        [("characters", View::Character), ("bigrams", View::Bigram), ("words", View::Word)].iter().try_for_each(
            |&(label, view)| {
                let terms: Vec<&str> =
                    tokens.iter().filter(|token| token.view == view).map(|token| token.term.as_str()).collect();
                say!("{BOLD}{label:10}{BOLD:#} {}", safe(&terms.join(" ")))
            },
        )
    }
}

#[derive(Subcommand)]
pub(super) enum Model {
    /// Write a model's files to a folder, which `--model` takes on any machine
    Fetch {
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
        /// A hub id (default: the default model)
        #[arg(long)]
        model: Option<String>,
    },
}

impl Model {
    pub fn run(self) -> Result<()> {
        let Self::Fetch { to, model } = self;
        let embedder = Embedder::load(model.as_deref(), &Terminal::default())?;
        embedder.save(&to)?;
        say!("{} is in {}; pass that folder as --model", embedder.source(), to.display())
    }
}
