//! The limits of size and nesting. Input past one is refused with an error that names it.

/// Bytes in an id, scope, group name or key.
pub const NAME_BYTES: usize = 2048;
/// Bytes in a title.
pub const TITLE_BYTES: usize = 16 << 10;
/// Bytes of text in one document.
pub const TEXT_BYTES: usize = 256 << 20;
/// Bytes in a document's metadata, written as JSON.
pub const METADATA_BYTES: usize = 256 << 10;
/// Levels of nesting in metadata or a filter.
pub const NESTING: usize = 32;
/// Conditions and listed values in one filter.
pub const FILTER_VALUES: usize = 20_000;
/// Entries in a document's `readers` or `derived_from`, or a request's `groups`.
pub const GROUPS: usize = 10_000;
/// Characters in a query.
pub const QUERY_CHARS: usize = 4096;
/// Hits in one response.
pub const HITS: usize = 1000;
/// Dimensions of a vector.
pub const DIMENSIONS: usize = 8192;
/// Bytes in an index's own synonyms or words.
pub const LEXICON_BYTES: usize = 16 << 20;
/// Bytes in a file that is read whole. JSON Lines files are streamed, so there it applies to a line.
pub const FILE_BYTES: u64 = 256 << 20;
/// Values in a line of JSON Lines, or in any JSON list or object, where an object inside counts as one.
pub const JSON_VALUES: usize = 2_000_000;
/// Bytes that an Office file may unpack to.
pub const UNPACKED_BYTES: u64 = 1 << 30;
/// Levels of nesting in HTML and Office XML.
pub const MARKUP_NESTING: usize = 512;
