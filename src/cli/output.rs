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
    std::io::stdout().write_all(json_line(value)?.as_bytes()).at("standard output")
}

/// The same JSON value, with escapes for the controls that serde leaves as they are.
pub(super) fn json_line(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(Error::internal)?;
    let mut line = String::with_capacity(json.len() + 1);
    for piece in json.split_inclusive(is_unsafe) {
        match piece.chars().next_back().filter(|&last| is_unsafe(last)) {
            Some(last) => {
                line.extend([&piece[..piece.len() - last.len_utf8()], &format!("\\u{:04x}", u32::from(last))])
            }
            None => line.push_str(piece),
        }
    }
    Ok(line + "\n")
}

/// Whether a character can command a terminal, or break or reorder a line.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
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
        _ if is_unsafe(character) && character.is_whitespace() => ' ',
        _ if is_unsafe(character) => '\u{FFFD}',
        _ => character,
    };
    text.chars().map(harmless).collect()
}

/// "1 hit", "2 hits".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
