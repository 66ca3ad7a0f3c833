//! This module writes the files that a command leaves for the user.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

/// Writes a file in one step, behind any symlink and with any permissions that it had. A kill leaves
/// what was there, or all of `content`.
pub(super) fn write_whole(file: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let dangling = |_| file.read_link().map(|target| file.with_file_name(target));
    let file = file.canonicalize().or_else(dangling).unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(&file);
    fs_err::create_dir_all(folder)?;
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(content.as_ref())?;
    draft.persist(&file)?;
    Ok(())
}
