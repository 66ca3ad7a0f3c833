//! This module reads which files one of Codex's patches changes.

/// This tool takes a patch as its `command`.
pub const PATCH_TOOL: &str = "apply_patch";
const HEADERS: [(&str, Patched); 4] = [
    ("*** Add File: ", Patched::Added),
    ("*** Update File: ", Patched::Changed),
    ("*** Delete File: ", Patched::Changed),
    ("*** Move to: ", Patched::Changed),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patched {
    Added,
    Changed,
}

pub fn patched_files(patch: &str) -> impl Iterator<Item = (Patched, &str)> {
    patch.lines().filter_map(|line| {
        HEADERS.iter().find_map(|(header, how)| Some((*how, line.strip_prefix(header)?.trim())))
    })
}
