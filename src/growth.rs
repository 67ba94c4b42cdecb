//! Lets a public struct gain fields without breaking callers.

/// The type of a hidden last field. Callers cannot name it, so they build the struct with `..Default::default()`,
/// which `#[non_exhaustive]` would forbid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MoreToCome(());
