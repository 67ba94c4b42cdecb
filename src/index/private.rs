//! Creates files and folders that other users of the machine cannot read.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;

#[cfg(unix)]
const SETGID: u32 = 0o2000;

/// Makes `folder` for its owner alone. Missing parents get the usual permissions.
pub(super) fn create_folder(folder: &Path) -> io::Result<()> {
    folder.parent().filter(|parent| !parent.as_os_str().is_empty()).map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Opens a file that, if new, only its folder's owner can use; also the folder's group, if that has the setgid bit.
#[cfg(unix)]
pub(super) fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};

    let file = options.mode(0o600).open(path)?;
    let folder = path.parent().unwrap_or(path).metadata()?;
    // Both are refused on another user's file and on some file systems, which leaves the file as private as it was.
    if folder.mode() & SETGID != 0 {
        let _ = file.set_permissions(fs::Permissions::from_mode(0o600 | folder.mode() & 0o060));
    }
    // Otherwise one command run as root would lock a service out of its own index.
    if file.metadata()?.uid() == 0 && folder.uid() != 0 {
        let _ = fchown(&file, Some(folder.uid()), None);
    }
    Ok(file)
}

/// A new file inherits its folder's access list.
#[cfg(not(unix))]
pub(super) fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.open(path)
}

/// Closes an existing index to other users. Its group keeps its access only if the folder has the setgid bit.
pub(super) fn close_folder(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata()?.permissions().mode();
        fs::set_permissions(
            folder,
            fs::Permissions::from_mode(mode & if mode & SETGID == 0 { !0o077 } else { !0o007 }),
        )?;
    }
    folder.metadata().map(drop)
}
