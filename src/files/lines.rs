//! JSON Lines, streamed.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Seek};

use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde_json::Value;

use crate::analysis::{decode, encoding_of};
use crate::error::AtPath;
use crate::{Error, Result, limits};

/// Reads a JSON value from each line that is not blank, in any encoding that [`decode`](crate::decode) reads.
///
/// An item is the line's number and its value or fault. An outer error is one of input, and ends the stream.
pub struct JsonLines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    name: String,
    number: usize,
    line: Vec<u8>,
}

impl<R: BufRead + Seek> JsonLines<R> {
    /// Reads the whole input once to learn its encoding, as for any other file.
    pub(crate) fn of_file(mut input: R, name: &str) -> Result<Self> {
        let encoding = encoding_of(&mut input, name)?;
        Ok(Self::in_encoding(input, name, Some(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8)))
    }
}

impl<R: Read> JsonLines<R> {
    /// Decodes each line as it comes, so that a pipe is answered line by line. `name` is for messages.
    pub fn new(input: R, name: &str) -> Result<Self> {
        Ok(Self::in_encoding(input, name, None))
    }

    fn in_encoding(input: R, name: &str, encoding: Option<&'static Encoding>) -> Self {
        let mut builder = DecodeReaderBytesBuilder::new();
        let decoder = builder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(input);
        Self { input: BufReader::with_capacity(1 << 16, decoder), name: name.to_owned(), number: 0, line: Vec::new() }
    }

    /// The line that was read last, or nothing if it is not UTF-8.
    pub(super) fn last_line(&self) -> &str {
        simdutf8::basic::from_utf8(&self.line).unwrap_or_default()
    }

    /// Reads up to any line end, keeping no more than the limit. Returns false at the end of the input.
    fn read_line(&mut self) -> std::io::Result<bool> {
        let follows_return = self.line.last() == Some(&b'\r');
        self.line.clear();
        if follows_return && self.input.fill_buf()?.first() == Some(&b'\n') {
            self.input.consume(1);
        }
        loop {
            let buffer = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let taken = end.map_or(buffer.len(), |end| end + 1);
            let room = limits::FILE_BYTES as usize + 1 - self.line.len();
            if self.line.capacity() - self.line.len() < taken {
                self.line.reserve_exact((self.line.len() + taken).min(room));
            }
            self.line.extend_from_slice(&buffer[..taken.min(room)]);
            self.input.consume(taken);
            if end.is_some() || taken == 0 {
                return Ok(!self.line.is_empty());
            }
        }
    }

    fn value(&self) -> Option<Result<Value>> {
        if let Err(too_long) = super::check_size(self.line.len() as u64) {
            return Some(Err(too_long));
        }
        let line = match simdutf8::basic::from_utf8(&self.line).map(Cow::from).or_else(|_| decode(&self.line)) {
            Ok(line) => line,
            Err(error) => return Some(Err(Error::invalid(error.to_string().trim_start_matches("line 1: ")))),
        };
        // Files that were joined together have a byte-order mark in the middle.
        let line = line
            .trim_matches(|character: char| character.is_whitespace() || ['\u{FEFF}', '\u{1A}'].contains(&character));
        let parse = || {
            super::parse::record(line).map_err(|cause| {
                let hint = match line {
                    _ if line.contains('\0') => "; the file may be UTF-16 without a byte-order mark",
                    _ if line.contains("NaN") || line.contains("Infinity") => {
                        "; NaN and Infinity are not numbers in JSON"
                    }
                    _ => "",
                };
                Error::Invalid(format!("{}{hint}", cause.to_string().replace("at line 1 column", "at column")))
            })
        };
        (!line.is_empty()).then(parse)
    }
}

impl<R: Read> Iterator for JsonLines<R> {
    type Item = Result<(usize, Result<Value>)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.read_line().at(&self.name) {
                Ok(true) => self.number += 1,
                other => return other.err().map(Err),
            }
            if let Some(value) = self.value() {
                return Some(Ok((self.number, value)));
            }
        }
    }
}
