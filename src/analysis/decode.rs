//! Bytes to text, for every file that the product reads.

use std::borrow::Cow;
use std::io::{self, BufRead, Cursor, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, GB18030, UTF_8};

use crate::error::{AtPath, require};
use crate::{Error, Result};

/// Decodes UTF-8, UTF-16 with a byte-order mark, GB18030 or Big5.
///
/// Bytes that are not whole text in any of them are an error, never replaced.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_of(&mut Cursor::new(bytes), "the text")?.decode(bytes);
    require!(!text.contains('\0'), "it is binary, or UTF-16 without a byte-order mark; save the file as UTF-8");
    Ok(text)
}

/// The encoding of a whole input, all of which is valid in it: that of its byte-order mark, else chardetng's guess.
pub(crate) fn encoding_of(input: &mut (impl BufRead + Seek), name: &str) -> Result<&'static Encoding> {
    let marked = Encoding::for_bom(input.fill_buf().at(name)?).map(|(encoding, _)| encoding);
    // For valid UTF-8 the detector would say the same, far more slowly.
    let Some(bad_line) = first_bad_line(input, marked.unwrap_or(UTF_8)).at(name)? else {
        return Ok(marked.unwrap_or(UTF_8));
    };
    let refusal = |line: usize, expected: &str| {
        Error::Invalid(format!("line {line}: its bytes are not valid {expected}; save the file again as UTF-8"))
    };
    if let Some(marked) = marked {
        return Err(refusal(bad_line, marked.name()));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for_each_chunk(input, |chunk| {
        detector.feed(chunk, chunk.is_empty());
        true
    })
    .at(name)?;
    // Singapore's domain is the hint that favours both GB18030 and Big5, which settles short files.
    let guess = detector.guess(Some(b"sg"), Utf8Detection::Deny);
    // A single-byte encoding accepts any bytes, so it is also what a damaged Chinese file is taken for.
    if !guess.is_single_byte() && first_bad_line(input, guess).at(name)?.is_none() {
        return Ok(guess);
    }
    Err(refusal(first_bad_line(input, GB18030).at(name)?.unwrap_or(0).max(bad_line), "UTF-8, GB18030 or Big5"))
}

fn first_bad_line(input: &mut (impl BufRead + Seek), encoding: &'static Encoding) -> io::Result<Option<usize>> {
    let (mut decoder, mut text, mut line, mut is_valid) = (encoding.new_decoder(), String::new(), 1, true);
    for_each_chunk(input, |chunk| {
        text.clear();
        text.reserve(decoder.max_utf8_buffer_length_without_replacement(chunk.len()).unwrap_or_default());
        let (result, _) = decoder.decode_to_string_without_replacement(chunk, &mut text, chunk.is_empty());
        line += memchr::memchr_iter(b'\n', text.as_bytes()).count();
        is_valid = result == DecoderResult::InputEmpty;
        is_valid
    })?;
    Ok((!is_valid).then_some(line))
}

/// Visits the input from its start for as long as `visit` returns true, ending with an empty chunk, and rewinds it.
fn for_each_chunk(input: &mut (impl BufRead + Seek), mut visit: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
    loop {
        let available = input.fill_buf()?;
        let length = available.len().min(64 << 10);
        if !visit(&available[..length]) || length == 0 {
            return input.rewind();
        }
        input.consume(length);
    }
}

/// Decodes what a program wrote, such as a request's body or a model's configuration, which can only be UTF-8.
pub(crate) fn strict_utf8(bytes: &[u8]) -> Result<&str> {
    let text = std::str::from_utf8(bytes)
        .map_err(|cause| Error::Invalid(format!("byte {} is not valid UTF-8", cause.valid_up_to())))?;
    Ok(text.trim_start_matches('\u{FEFF}'))
}
