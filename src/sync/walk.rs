//! Lists the files of a folder.

use std::path::{Path, PathBuf};

use super::plan::Stamp;
use super::root::Root;
use crate::Result;
use crate::analysis::decode;
use crate::error::AtPath;
use crate::index::Store;

#[derive(Default)]
pub(super) struct Listing {
    /// Each file's path below the root, its place on disk and its stamp.
    pub files: Vec<(String, PathBuf, Stamp)>,
    pub links: Vec<String>,
    /// Paths that could not be looked at, with the cause. What was indexed from under them stays.
    pub unreadable: Vec<(String, String)>,
}

/// Skips hidden files, what ignore files name, Office's lock files and any index. Links are never followed, since
/// one could lead out of the folder or around a path rule.
pub(super) fn list(root: &Root) -> Result<Listing> {
    if root.start.is_dir() {
        std::fs::read_dir(&root.start).at(&root.start)?;
    }
    let is_wanted = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_index = entry.file_type().is_some_and(|kind| kind.is_dir()) && Store::is_index(entry.path());
        !(name.starts_with("~$")
            || ["Thumbs.db", "desktop.ini", "__MACOSX", "$RECYCLE.BIN"].contains(&&*name)
            || is_index)
    };
    let mut walker = ignore::WalkBuilder::new(&root.start);
    walker
        .parents(!root.within.is_empty())
        .git_global(false)
        .git_exclude(false)
        .require_git(false)
        .add_custom_ignore_filename(".laozhenignore");
    let below = |path: &Path| portable(path.strip_prefix(&root.folder).unwrap_or(path));
    let mut listing = Listing::default();
    for entry in walker.filter_entry(is_wanted).sort_by_file_name(Ord::cmp).build() {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, path)) if metadata.is_symlink() => listing.links.push(below(&path)),
            Ok((metadata, path)) if metadata.is_file() => {
                listing.files.push((below(&path), path, Stamp::of(&metadata)))
            }
            Ok(_) => {}
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), |cause| cause.kind().to_string());
                listing.unreadable.push((path_of(&error).map_or_else(|| root.within.clone(), below), cause));
            }
        }
    }
    Ok(listing)
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}

/// A path with `/` on every platform, and its names in Unicode even if an old archive left them in GBK.
pub(super) fn portable(path: &Path) -> String {
    let name = |part: &std::ffi::OsStr| {
        decode(part.as_encoded_bytes()).unwrap_or_else(|_| part.to_string_lossy()).into_owned()
    };
    path.iter().map(name).collect::<Vec<_>>().join("/")
}
