//! A user's command that turns a file into text.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use crate::error::{AtPath, require};
use crate::{Error, Result, limits};

/// A command for the files of one extension. It prints their text, as Markdown or plain text.
#[derive(Clone, Debug, PartialEq)]
pub struct Converter {
    /// In lower case, without the dot.
    pub extension: String,
    /// The program and its arguments; `{}` stands for the file, which otherwise comes last. No shell sees them.
    pub command: Vec<String>,
    /// It is killed after this long.
    pub time_limit: Duration,
}

impl std::str::FromStr for Converter {
    type Err = Error;

    /// Reads `doc=antiword {}`. Quotes group words as in a shell.
    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('=').and_then(|(extension, command)| {
            Some((extension, shlex::split(command).filter(|words| !words.is_empty())?))
        });
        let (extension, command) =
            parts.ok_or_else(|| Error::invalid("a converter is written EXTENSION=COMMAND, as in 'doc=antiword {}'"))?;
        Ok(Self {
            extension: extension.trim().trim_start_matches('.').to_lowercase(),
            command,
            time_limit: Duration::from_secs(Self::DEFAULT_SECONDS),
        })
    }
}

impl Converter {
    /// The time limit of a converter that names none.
    pub const DEFAULT_SECONDS: u64 = 120;

    /// `path` is absolute, so that no file's name can pass for an option.
    pub(crate) fn run(&self, path: &Path) -> Result<Vec<u8>> {
        let Some((program, arguments)) = self.command.split_first() else {
            return Err(Error::invalid("the converter has no command"));
        };
        let mut command = Command::new(program);
        for argument in arguments {
            if argument == "{}" {
                command.arg(path)
            } else {
                command.arg(argument.replace("{}", &path.to_string_lossy()))
            };
        }
        command.args((!arguments.iter().any(|argument| argument.contains("{}"))).then_some(path));
        // Files rather than pipes, so that a grandchild that outlives it cannot block us.
        let (mut output, mut errors) = (tempfile::tempfile().at(path)?, tempfile::tempfile().at(path)?);
        command.stdin(Stdio::null()).stdout(output.try_clone().at(path)?).stderr(errors.try_clone().at(path)?);
        let mut child = command
            .spawn()
            .map_err(|cause| Error::Invalid(format!("its converter {program} cannot be started: {cause}")))?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.wait_timeout(Duration::from_millis(100)).at(program)? {
                break status;
            }
            let is_late = started.elapsed() > self.time_limit;
            if is_late
                || output.metadata().at(program)?.len() + errors.metadata().at(program)?.len() > limits::FILE_BYTES
            {
                child.kill().and_then(|()| child.wait()).at(program)?;
                require!(!is_late, "its converter {program} passed the time limit of {} s", self.time_limit.as_secs());
                return Err(Error::Invalid(format!(
                    "its converter {program} printed more than {} MB",
                    limits::FILE_BYTES >> 20
                )));
            }
        };
        let contents = |file: &mut std::fs::File, most: u64| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.take(most).read_to_end(&mut bytes)).at(program).map(|_| bytes)
        };
        require!(
            status.success(),
            "its converter {program} failed ({status}): {}",
            String::from_utf8_lossy(&contents(&mut errors, 300)?).trim()
        );
        let text = contents(&mut output, limits::FILE_BYTES + 1)?;
        require!(!text.trim_ascii().is_empty(), "its converter {program} printed no text");
        Ok(text)
    }
}
