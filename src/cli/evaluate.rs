//! `laozhen eval`.

use std::path::PathBuf;

use clap::Args;

use super::output::{self, BOLD, DIM, safe, say};
use super::{Folder, Reranker, progress};
use crate::Result;
use crate::error::AtPath;
use crate::eval::{self, AnswerReport, Estimate, Evaluation, Figures, LifeReport, Report, Run, Task, TimeReport};

#[derive(Args)]
#[command(after_help = "Examples:
  laozhen eval eval/sample-answers.jsonl        questions with answer strings
  laozhen eval eval/names --ablate              a BEIR folder, in every mode
  laozhen eval my-queries.csv --index .laozhen  your own columns `query` and `expected`
  laozhen eval eval/time-cases.jsonl            time expressions
  laozhen eval memdaily.jsonl --noise SET_DIR   MemDaily
  laozhen eval --life                           facts that change")]
pub(super) struct Evaluate {
    /// Questions with answers, a BEIR folder, a CSV of queries, a file of time cases, or MemDaily
    #[arg(required_unless_present = "life", value_name = "SET")]
    set: Option<PathBuf>,
    /// The index to search. An empty or missing one is filled from the set and kept
    #[arg(long, value_name = "DIR")]
    index: Option<PathBuf>,
    /// As for `index`
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    reranker: Reranker,
    /// Also switch each mechanism off in turn
    #[arg(long)]
    ablate: bool,
    /// For MemDaily: a BEIR folder, 100 of whose passages are mixed into each user's messages
    #[arg(long, value_name = "SET")]
    noise: Option<PathBuf>,
    /// Run the synthetic-life evaluation
    #[arg(long, conflicts_with_all = ["set", "index"])]
    life: bool,
    /// How many lives to generate
    #[arg(long, default_value_t = crate::eval::DEFAULT_PERSONAS, requires = "life")]
    personas: usize,
    /// The generator's seed
    #[arg(long, default_value_t = 0, requires = "life")]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        progress::catch_interrupt();
        let scratch = tempfile::tempdir().at("a temporary folder")?;
        let task = match &self.set {
            Some(path) => Task::read(path, self.noise.as_deref())?,
            None => Task::Life { personas: self.personas, seed: self.seed },
        };
        let default_folder =
            if task.needs_own_index() { super::DEFAULT_INDEX.into() } else { scratch.path().to_owned() };
        let folder = Folder { index: self.index.unwrap_or(default_folder) };
        let options = crate::Options { create: !task.needs_own_index(), model: self.model, ..Default::default() };
        match eval::run(task, || self.reranker.set_in(folder.open_with(options)?), self.ablate)? {
            evaluation if self.json => output::json(&evaluation),
            Evaluation::Answers(report) => print_answers(&report),
            Evaluation::Retrieval(report) => print_retrieval(&report),
            Evaluation::Time(report) => print_time(&report),
            Evaluation::Life(report) => print_life(&report),
        }
    }
}

fn interval(Estimate { mean, low, high }: Estimate) -> String {
    format!("{mean:6.3} {DIM}[{low:6.3},{high:6.3}]{DIM:#}")
}

/// The most misses that are listed as text. `--json` has them all.
const LISTED_MISSES: usize = 20;

fn print_answers(report: &AnswerReport) -> Result<()> {
    let Some(default) = report.runs.first() else { return Ok(()) };
    say!("{} questions, model {}; 95% bootstrap intervals", default.figures.questions, safe(&report.model))?;
    let row = |name: &str, Figures { questions, first, top3, kept, rejected }: Figures| {
        let cells = [first, top3, kept, rejected].map(|figure| figure.map_or(" ".repeat(22), interval));
        say!("{} {questions:5}  {}", cells.join(" "), safe(name))
    };
    say!("\n{BOLD}{:23}{:23}{:23}{:23}count{BOLD:#}", " first", " top3", " kept", " rejected")?;
    report.runs.iter().try_for_each(|run| row(&run.name, run.figures))?;
    say!("\n{BOLD}By kind{BOLD:#}")?;
    default.kinds.iter().try_for_each(|(kind, &figures)| row(kind, figures))?;
    (!report.misses.is_empty()).then(|| say!("\n{BOLD}{} missed{BOLD:#}", report.misses.len())).transpose()?;
    report.misses.iter().take(LISTED_MISSES).try_for_each(|miss| {
        let first = safe(miss.first.as_deref().unwrap_or("nothing"));
        say!("{}  {DIM}fails {}; first was {first}{DIM:#}", safe(&miss.query), miss.fails.join(", "))
    })
}

fn print_retrieval(report: &Report) -> Result<()> {
    say!(
        "{} documents, {} queries, model {}; 95% bootstrap intervals",
        report.documents,
        report.queries,
        safe(&report.model)
    )?;
    let runs = || report.modes.iter().chain(&report.ablations);
    say!(
        "\n{BOLD}{:19}{:23}{:23}{:23}{:23}recall@5  p50 ms  p99 ms{BOLD:#}",
        "",
        " nDCG@10",
        " hit@1",
        " hit@5",
        " MRR"
    )?;
    for Run { name, measures: m, p50_ms, p99_ms, .. } in runs() {
        say!(
            "{name:19}{} {:8.3}{p50_ms:8.2}{p99_ms:8.2}",
            [m.ndcg10, m.hit1, m.hit5, m.mrr].map(interval).join(" "),
            m.recall5.mean
        )?;
    }
    report.embedding_ms.iter().try_for_each(|ms| say!("{DIM}Embedding a query adds {ms:.2} ms.{DIM:#}"))?;

    let Some(default) = report.modes.last() else { return Ok(()) };
    if runs().count() > 1 {
        say!("\n{BOLD}{:19}{:23}{:23}{BOLD:#}", format!("minus {}", default.name), " nDCG@10", " hit@1")?;
    }
    runs().filter(|run| run.name != default.name).try_for_each(|run| {
        say!("{:19}{} {}", run.name, interval(run.difference.ndcg10), interval(run.difference.hit1))
    })?;

    say!(
        "\n{BOLD}{}  nDCG@10 / hit@1 by kind{BOLD:#}",
        report.modes.iter().map(|run| format!("{:15}", run.name)).collect::<String>()
    )?;
    for kind in default.kinds.keys() {
        let cell = |run: &Run| {
            run.kinds.get(kind).map(|m| format!("{:.3} / {:.3}  ", m.ndcg10.mean, m.hit1.mean)).unwrap_or_default()
        };
        say!("{}  {}", report.modes.iter().map(cell).collect::<String>(), safe(kind))?;
    }

    if let Some(threshold) = &report.threshold {
        let others = if threshold.unanswerable > 0 { "unanswerable queries" } else { "the best wrong hits" };
        let line = |label: String, kept: f64, dropped: f64| {
            say!("{label} keeps {:.0}% of answers and drops {:.0}% of {others}", kept * 100.0, dropped * 100.0)
        };
        line("\nA threshold of 0.5".into(), threshold.answers_kept, threshold.non_answers_dropped)?;
        line(
            format!("The suggested {:.2}", threshold.suggested),
            threshold.answers_kept_at_suggested,
            threshold.non_answers_dropped_at_suggested,
        )?;
    }
    (!report.misses.is_empty()).then(|| say!("\n{BOLD}Worst misses{BOLD:#}")).transpose()?;
    report.misses.iter().try_for_each(|miss| {
        let rank = miss.rank.map_or("not in the top 10".into(), |rank| format!("at rank {rank}"));
        say!(
            "{}  {DIM}expected {}, {rank}; first was {}{DIM:#}",
            safe(&miss.query),
            safe(&miss.expected),
            safe(miss.first.as_deref().unwrap_or("nothing"))
        )
    })
}

fn print_time(report: &TimeReport) -> Result<()> {
    say!("right        {} of {} times", interval(report.right), report.positives)?;
    say!("false alarms {} of {} look-alikes", interval(report.false_alarms), report.lookalikes)?;
    report.misses.iter().try_for_each(|text| say!("{DIM}missed{DIM:#} {}", safe(text)))
}

fn print_life(report: &LifeReport) -> Result<()> {
    say!(
        "{} personas, {} checkpoints, model {}; 95% intervals over personas",
        report.personas,
        report.checkpoints,
        safe(&report.model)
    )?;
    say!("\n{BOLD}{:17}{:23}{:23}{:23}{:23}errors{BOLD:#}", "", " right", " right, low-ranked", " missing", " wrong")?;
    report.strategies.iter().try_for_each(|strategy| {
        let errors: Vec<String> =
            strategy.errors.iter().map(|(kind, count)| format!("{count} {}", kind.replace('_', " "))).collect();
        say!(
            "{:17}{}{}",
            strategy.name,
            strategy.grades.iter().map(|&(_, share)| interval(share) + " ").collect::<String>(),
            errors.join(", ")
        )
    })
}
