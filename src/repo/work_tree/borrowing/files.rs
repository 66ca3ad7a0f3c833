//! Copies, links and removes borrowed files.

use std::fs::{Metadata, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::Relocation;

/// Larger files are programs or data, and are not searched for paths.
pub const MAX_SCRIPT_BYTES: u64 = 256 << 10;

/// Tells whether an installer writes absolute paths into such a file.
pub fn is_launcher(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"))
        || ["__editable__", "_editable_"].iter().any(|start| name.starts_with(start))
        || [".pth", ".egg-link", "direct_url.json", "pyvenv.cfg"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// Copies the file `from`, of which `found` is known, with the paths in it relocated.
pub fn copy_relocated(
    from: &Path,
    found: &Metadata,
    to: &Path,
    moves: &[Relocation],
) -> Result<()> {
    fs_err::write(to, Relocation::apply_all(moves, fs_err::read(from)?))?;
    Ok(fs_err::set_permissions(to, found.permissions())?)
}

/// Passes over a file that is gone or forbidden. The user's programs may be at work in the borrowed
/// folders, and some are not ours to read.
pub fn unless_out_of_reach(result: Result<()>) -> Result<()> {
    result.or_else(|error| match error.downcast_ref().map(std::io::Error::kind) {
        Some(ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(()),
        _ => Err(error),
    })
}

/// Makes `link` lead to `target`, whatever was there.
pub fn symlink(target: &Path, link: &Path) -> Result<()> {
    if !link.read_link().is_ok_and(|current| current == target) {
        remove(link)?;
        fs_err::os::unix::fs::symlink(target, link)?;
    }
    Ok(())
}

/// Removes whatever is at `path`, following no link.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(_) => {}
        Ok(found) if !found.is_dir() => fs_err::remove_file(path)?,
        Ok(_) if fs_err::remove_dir_all(path).is_ok() => {}
        Ok(_) => {
            // Go's module cache, for one, is made of read-only folders.
            for folder in
                WalkDir::new(path).into_iter().flatten().filter(|it| it.file_type().is_dir())
            {
                fs_err::set_permissions(folder.path(), Permissions::from_mode(0o700))?;
            }
            fs_err::remove_dir_all(path)?;
        }
    }
    Ok(())
}
