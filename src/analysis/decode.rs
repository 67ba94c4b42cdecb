//! Bytes to text, for every file that the product reads.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use crate::Result;
use crate::error::require;

/// Decodes UTF-8, UTF-16 with a byte-order mark, GB18030, Big5 or another legacy encoding.
///
/// Bytes that are not whole text in any of them are an error, never replaced.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, used, is_malformed) = encoding_of(bytes).decode(bytes);
    let line = || text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
    require!(!is_malformed, "line {}: its bytes are not valid {}; save the file again as UTF-8", line(), used.name());
    require!(!text.contains('\0'), "it is binary, or UTF-16 without a byte-order mark; save the file as UTF-8");
    Ok(text)
}

/// The encoding of a file that starts with `bytes`, unless a byte-order mark says otherwise.
pub(crate) fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let first_invalid = Encoding::utf8_valid_up_to(bytes);
    let sample = &bytes[..bytes.len().min(first_invalid + (256 << 10))];
    // chardetng rules UTF-8 out at the first bad byte, and would turn a damaged file into nonsense.
    let balance = |chunk: std::str::Utf8Chunk| {
        chunk.valid().chars().filter(|c| !c.is_ascii()).count() as isize - 4 * chunk.invalid().len() as isize
    };
    if first_invalid == bytes.len() || sample.utf8_chunks().map(balance).sum::<isize>() > 0 {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    // Singapore's domain is the hint that favours both GB18030 and Big5, which settles short files.
    detector.guess(Some(b"sg"), Utf8Detection::Deny)
}
