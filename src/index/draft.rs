//! A new file that no commit names yet.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{failpoint, private};
use crate::Result;
use crate::error::AtPath;

/// Holds a lock on its file, which keeps other writers from sweeping it away, and removes it unless it is kept.
pub(super) struct Draft {
    pub file: File,
    pub path: PathBuf,
    pub name: String,
    is_kept: bool,
}

impl Draft {
    pub fn create(folder: &Path, extension: &str) -> Result<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        loop {
            let unique = (jiff::Timestamp::now().as_nanosecond(), std::process::id(), SERIAL.fetch_add(1, Relaxed));
            let name = format!("{:016x}.{extension}", xxhash_rust::xxh3::xxh3_64(format!("{unique:?}").as_bytes()));
            let path = folder.join(&name);
            let file = failpoint::reach(&path)
                .and_then(|()| private::open(File::options().read(true).write(true).create_new(true), &path))
                .at(&path)?;
            // Windows would refuse writes under a shared lock.
            file.lock().at(&path)?;
            if path.exists() {
                return Ok(Self { file, path, name, is_kept: false });
            }
        }
    }

    /// Appends `bytes`, and returns once all that was written is on disk.
    pub fn write_durably(&self, bytes: &[u8]) -> Result<()> {
        failpoint::reach(&self.path).and_then(|()| (&self.file).write_all(bytes)).at(&self.path)?;
        failpoint::reach(&self.path).and_then(|()| self.file.sync_all()).at(&self.path)
    }

    pub fn rename(&mut self, name: &str) -> Result<()> {
        let path = self.path.with_file_name(name);
        failpoint::reach(&path).and_then(|()| fs::rename(&self.path, &path)).at(&path)?;
        (self.path, self.name) = (path, name.to_owned());
        Ok(())
    }

    pub fn keep(mut self) {
        self.is_kept = true;
    }

    /// Whether a file is named as drafts are. Nothing else in the folder is ever removed.
    pub fn is_name(name: &str) -> bool {
        name.split_once('.').is_some_and(|(stem, extension)| {
            stem.len() == 16
                && stem.bytes().all(|byte| byte.is_ascii_hexdigit())
                && ["seg", "vec", "tmp"].contains(&extension)
        })
    }

    /// Removes a file that no commit names, unless a draft still holds it.
    pub fn sweep(path: &Path) -> std::io::Result<()> {
        failpoint::reach(path)?;
        let file = File::open(path)?;
        if file.try_lock().is_ok() { fs::remove_file(path) } else { Ok(()) }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_kept {
            // What cannot be removed now is swept by a later commit.
            let _ = failpoint::reach(&self.path).and_then(|()| fs::remove_file(&self.path));
        }
    }
}
