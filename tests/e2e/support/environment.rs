//! All that a test's children know of the machine.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;

use super::{source, tool, write_file};

pub const BINARY: &str = env!("CARGO_BIN_EXE_auto-loop");

/// Off the PATH until a test points one at a mock, so that none can reach a real model or GitHub.
const NETWORKED: [&str; 7] = ["act", "claude", "codex", "copilot", "gemini", "gh", "opencode"];

const GITCONFIG: &str = "\
[user]
name = Test User
email = user@example.invalid
[init]
defaultBranch = main
[maintenance]
auto = false
";

const SETTINGS: [(&str, &str); 10] = [
    ("LANG", "C.UTF-8"),
    ("TZ", "UTC"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("GOTOOLCHAIN", "local"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
];

/// Makes `home`, `tmp` and `bin` in `sandbox`, and returns the variables that lead there.
pub fn set_up(sandbox: &Path) -> BTreeMap<OsString, OsString> {
    write_file(&sandbox.join("home/.gitconfig"), GITCONFIG);
    fs_err::create_dir(sandbox.join("tmp")).unwrap();
    fs_err::create_dir(sandbox.join("bin")).unwrap();

    let paths = [
        ("PATH", search_path(sandbox).into()),
        ("HOME", sandbox.join("home")),
        ("XDG_CACHE_HOME", sandbox.join("home/.cache")),
        ("TMPDIR", sandbox.join("tmp")),
        ("GIT_CEILING_DIRECTORIES", sandbox.to_owned()),
        // Shared, or each test would compile Go's standard library.
        ("GOCACHE", source(".tools/cache/go")),
    ];
    let paths = paths.map(|(name, path)| (name.into(), path.into()));
    SETTINGS.map(|(name, value)| (name.into(), value.into())).into_iter().chain(paths).collect()
}

fn search_path(sandbox: &Path) -> OsString {
    let folder_of = |program| Path::new(program).parent().unwrap().to_owned();
    // `CARGO` is the toolchain's own, beside its rustc, so rustup and its home are not needed.
    let folders = [
        sandbox.join("bin"),
        folder_of(BINARY),
        tool("bin"),
        folder_of(env!("CARGO")),
        "/usr/bin".into(),
        "/bin".into(),
    ];
    let folders = folders.into_iter().enumerate();
    std::env::join_paths(
        folders.map(|(n, folder)| without_networked(folder, sandbox.join(format!("bin-{n}")))),
    )
    .unwrap()
}

/// `folder` itself, or if it holds one of those programs, a `mirror` of the rest.
fn without_networked(folder: PathBuf, mirror: PathBuf) -> PathBuf {
    if !NETWORKED.iter().any(|cli| folder.join(cli).exists()) {
        return folder;
    }
    fs_err::create_dir(&mirror).unwrap();
    for entry in fs_err::read_dir(folder).unwrap().map(Result::unwrap) {
        if !NETWORKED.iter().any(|cli| entry.file_name() == *cli) {
            symlink(entry.path(), mirror.join(entry.file_name())).unwrap();
        }
    }
    mirror
}
