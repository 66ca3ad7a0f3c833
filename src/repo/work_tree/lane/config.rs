//! Gives a lane's repository the settings that git uses in the user's.
//!
//! They are written out one by one. Including the user's files would lose whatever depends on where
//! the repository is, as an identity under `includeIf "gitdir:…"` does.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use crate::repo::work_tree::borrowing::Relocation;
use crate::repo::{WorkTree, git};

/// Settings that start like this describe the user's own git directory, or lead back to it.
const NOT_INHERITED: [&str; 6] = [
    "include.",
    "includeif.",
    "extensions.",
    "core.worktree",
    "core.bare",
    "core.repositoryformatversion",
];
/// Nothing can be at this path, so every push fails, and its error says why.
const NOWHERE: &str = "/dev/null/a-lane-does-not-push/";
/// No daemon or collector outlives a command in a lane, and libgit2 can read its index.
const OVERRIDES: [(&str, &str); 6] = [
    ("core.fsmonitor", "false"),
    ("core.splitindex", "false"),
    ("index.sparse", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("core.sharedrepository", "false"),
];

/// Returns the text of `.git/config` for a lane of `live`.
pub fn of_lane(live: &WorkTree, moves: &[Relocation]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let is_sha1 = live.repo.git.object_format() == git2::ObjectFormat::Sha1;
    text.extend(setting("core.repositoryformatversion", if is_sha1 { b"0" } else { b"1" }));
    if !is_sha1 {
        text.extend(setting("extensions.objectformat", b"sha256"));
    }
    // A large file that the lane stores must be there when its commit lands.
    let large_files = live.repo.git.commondir().join("lfs");
    text.extend(setting("lfs.storage", large_files.as_os_str().as_bytes()));

    let listing = git::output(live.git().args(["config", "--list", "--show-scope", "-z"]))?;
    for (key, value) in inherited(&listing) {
        let is_address = key.starts_with("remote.") || key.starts_with("lfs.");
        let value =
            if is_address { value.into() } else { Relocation::apply_all(moves, value.into()) };
        text.extend(setting(key, &value));
        if let Some(remote) = key.strip_suffix(".url").filter(|it| it.starts_with("remote.")) {
            text.extend(setting(&format!("{remote}.pushurl"), NOWHERE.as_bytes()));
        }
    }
    text.extend(setting(&format!("url.{NOWHERE}.pushinsteadof"), b""));
    text.extend(OVERRIDES.iter().flat_map(|(key, value)| setting(key, value.as_bytes())));
    Ok(text)
}

/// Returns the text of a settings file that only includes `files`.
pub fn including<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    files.flat_map(|file| setting("include.path", file.as_os_str().as_bytes())).collect()
}

/// Returns the settings in git's listing that a lane would not find by itself: the repository's own,
/// and all that follow a conditional include.
fn inherited(listing: &[u8]) -> Vec<(&str, &[u8])> {
    let (mut records, mut found, mut is_conditional) = (git::records(listing), Vec::new(), false);
    while let Some((scope, entry)) = records.next().zip(records.next()) {
        let mut parts = entry.splitn(2, |&byte| byte == b'\n');
        let Some(Ok(key)) = parts.next().map(str::from_utf8) else { continue };
        is_conditional |= key.starts_with("includeif.");
        let is_needed = is_conditional || matches!(scope, b"local" | b"worktree");
        let leads_back =
            NOT_INHERITED.iter().any(|it| key.starts_with(it)) || key.ends_with(".pushurl");
        if is_needed && !leads_back {
            found.push((key, parts.next().unwrap_or(b"true")));
        }
    }
    found
}

/// Returns one setting as a file holds it, under its own heading.
fn setting(key: &str, value: &[u8]) -> Vec<u8> {
    let (heading, name) = key.rsplit_once('.').unwrap_or_default();
    let heading = match heading.split_once('.') {
        Some((section, below)) => [section.as_bytes(), b" ", &quoted(below.as_bytes())].concat(),
        None => heading.into(),
    };
    [b"[", &heading[..], b"]\n\t", name.as_bytes(), b" = ", &quoted(value), b"\n"].concat()
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let escaped = text.iter().flat_map(|&byte| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        b'\n' => b"\\n".into(),
        _ => vec![byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}
