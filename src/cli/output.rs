//! Data to standard output and messages to standard error, with users' text made harmless to a terminal.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::json;

use crate::error::AtPath;
use crate::{Error, Result};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const MATCH: Style = AnsiColor::Red.on_default().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();

/// Prints a formatted line, in colour if standard output is a terminal.
macro_rules! say {
    ($($format:tt)*) => { $crate::cli::output::line(format!($($format)*)) };
}
pub(super) use say;

pub(super) fn line(text: String) -> Result<()> {
    anstream::stdout().write_all((text + "\n").as_bytes()).at("standard output")
}

pub(super) fn json(value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value).map_err(Error::internal)?;
    line.push(b'\n');
    std::io::stdout().write_all(&line).at("standard output")
}

/// Reports a bad line of input. In JSON it still gets a line of output, so that the two stay in step.
pub(super) fn bad_line(name: &str, number: usize, error: &Error, is_json: bool) -> Result<()> {
    complain("error", &format!("{name}: line {number}: {error}"));
    if is_json { json(&json!({"error": {"code": error.code(), "message": error.to_string()}})) } else { Ok(()) }
}

pub(super) fn complain(label: &str, message: &str) {
    tell(&format!("{WARNING}{label}:{WARNING:#} {}", safe(message)));
}

pub(super) fn tell(message: &str) {
    // There is nowhere left to report a failure to write this.
    let _ = anstream::stderr().write_all(format!("{message}\n").as_bytes());
}

/// On one line, and with no character that could command a terminal or reorder its text.
pub(super) fn safe(text: &str) -> String {
    let harmless = |character: char| match character {
        _ if character.is_whitespace() && character.is_control() => ' ',
        _ if character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}') => {
            '\u{FFFD}'
        }
        _ => character,
    };
    text.chars().map(harmless).collect()
}

/// "1 hit", "2 hits".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
