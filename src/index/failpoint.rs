//! Lets a test fail any one write, fsync or rename. Outside tests it compiles to nothing.

use std::io;
use std::path::Path;

/// Called before each operation that changes `path` on disk.
#[cfg(not(test))]
#[inline(always)]
pub(super) fn reach(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
pub(super) use self::armed::reach;
#[cfg(test)]
pub(crate) use self::armed::{Failpoint, Failure};

#[cfg(test)]
mod armed {
    use std::path::PathBuf;

    use parking_lot::Mutex;

    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) enum Failure {
        /// One operation fails.
        Once,
        /// It and every later one fail, clean-up included, as if the process had died there.
        Crash,
    }

    /// For each folder under test, the operations left before the failure.
    static ARMED: Mutex<Vec<(PathBuf, isize, Failure)>> = Mutex::new(Vec::new());

    pub(in crate::index) fn reach(path: &Path) -> io::Result<()> {
        let mut armed = ARMED.lock();
        let Some((_, left, failure)) = armed.iter_mut().find(|(folder, ..)| path.starts_with(folder)) else {
            return Ok(());
        };
        *left -= 1;
        let fails = *left == -1 || (*left < 0 && *failure == Failure::Crash);
        if fails { Err(io::Error::other("failpoint")) } else { Ok(()) }
    }

    pub(crate) struct Failpoint(PathBuf);

    impl Failpoint {
        pub fn arm(folder: &Path, after: usize, failure: Failure) -> Self {
            ARMED.lock().push((folder.to_owned(), after as isize, failure));
            Self(folder.to_owned())
        }

        /// Returns whether it was reached.
        pub fn disarm(self) -> bool {
            let mut armed = ARMED.lock();
            let was_reached = armed.iter().any(|(folder, left, _)| *folder == self.0 && *left < 0);
            armed.retain(|(folder, ..)| *folder != self.0);
            was_reached
        }
    }
}
