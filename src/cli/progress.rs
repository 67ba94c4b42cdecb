//! Progress bars, and Ctrl-C.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::output::{complain, tell};
use crate::{Observer, Stage};

/// Without a terminal, a long stage writes a line this often.
const LOG_EVERY: Duration = Duration::from_secs(15);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes the first Ctrl-C or SIGTERM stop the work at its next step, keeping what is done. The second ends it at once.
pub(super) fn catch_interrupt() {
    // If the handler cannot be set, the signal ends the process, which loses no commit either.
    let _ = ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Relaxed) {
            std::process::exit(1);
        }
    });
}

pub(super) fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Relaxed)
}

#[derive(Default)]
pub(super) struct Terminal {
    /// The stage under way, its bar, and when it last wrote a line.
    current: Mutex<Option<(Stage, ProgressBar, Instant)>>,
}

impl Observer for Terminal {
    fn progress(&self, stage: Stage, done: u64, total: u64) {
        let mut current = self.current.lock();
        current.take_if(|(shown, bar, _)| *shown != stage || done >= total || done < bar.position());
        if done >= total {
            return;
        }
        let (_, bar, logged) = current.get_or_insert_with(|| (stage, new_bar(stage), Instant::now()));
        bar.set_length(total);
        bar.set_position(done);
        if !std::io::stderr().is_terminal() && logged.elapsed() > LOG_EVERY {
            *logged = Instant::now();
            tell(&format!("{} {done}/{total}, about {} s left", bar.message(), bar.eta().as_secs()));
        }
    }

    fn notice(&self, message: &str) {
        self.current.lock().take();
        complain("note", message);
    }

    fn should_stop(&self) -> bool {
        is_interrupted()
    }
}

fn new_bar(stage: Stage) -> ProgressBar {
    let (label, counts) = match stage {
        Stage::Download => ("fetching the model", "{bytes}/{total_bytes}"),
        Stage::Index => ("indexing", "{pos}/{len}"),
        Stage::Embed => ("embedding (searchable already)", "{pos}/{len} passages"),
        Stage::Merge => ("linking vectors", "{pos}/{len} passages"),
        Stage::Evaluate => ("evaluating", "{pos}/{len}"),
    };
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar:.cyan/dim}} {counts}, ETA {{eta}}"));
    ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
