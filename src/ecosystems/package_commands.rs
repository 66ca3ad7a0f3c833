//! This module knows how each package manager brings a lock file up to date, and installs.

use std::collections::BTreeSet;

use crate::model::RepoPath;

/// A package command is a shell line, and the folder in which to run it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageCommand {
    pub folder: RepoPath,
    pub line: String,
}

/// Each row has a lock file, and the line that adds to it what its manifest asks for. None of them
/// upgrades a package that is locked already.
const RELOCKS: [(&str, &str); 15] = [
    ("package-lock.json", "npm install --package-lock-only --ignore-scripts --no-audit --no-fund"),
    (
        "npm-shrinkwrap.json",
        "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
    ),
    ("pnpm-lock.yaml", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    // Yarn 1 and its successors share no flag for this.
    ("yarn.lock", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
    ("bun.lock", "bun install --lockfile-only"),
    ("bun.lockb", "bun install"),
    ("deno.lock", "deno install"),
    ("uv.lock", "uv lock"),
    // Poetry 1 upgrades everything without this flag, and Poetry 2 does not have it.
    ("poetry.lock", "poetry lock $(poetry lock --help | grep -o -m1 -e --no-update)"),
    ("pdm.lock", "pdm lock --update-reuse"),
    ("Cargo.lock", "cargo update --workspace"),
    ("go.sum", "go mod download all"),
    ("go.work.sum", "go mod download all"),
    ("Gemfile.lock", "bundle lock"),
    ("mix.lock", "mix deps.get"),
];

/// Each row has a manifest, a lock file in its folder or above it, and the line that installs there.
/// Cargo and Go fetch what they need as they build.
const INSTALLS: [(&str, &str, &str); 9] = [
    ("package.json", "pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("package.json", "yarn.lock", "yarn install"),
    ("package.json", "bun.lock", "bun install"),
    ("package.json", "bun.lockb", "bun install"),
    ("package.json", "package-lock.json", "npm install --no-save"),
    ("package.json", "npm-shrinkwrap.json", "npm install --no-save"),
    // An exact sync would remove the extras and tools that the user has chosen to install.
    ("pyproject.toml", "uv.lock", "uv sync --frozen --inexact"),
    ("pyproject.toml", "poetry.lock", "poetry install"),
    ("pyproject.toml", "pdm.lock", "pdm sync"),
];
const VENV_NAMES: [&str; 3] = [".venv", "venv", "env"];

/// Returns the commands that bring these lock files up to their manifests. A lock file whose tool is
/// not known has none.
pub fn relock_commands(lock_files: &BTreeSet<RepoPath>) -> Vec<PackageCommand> {
    distinct(lock_files.iter().filter_map(|file| {
        let (_, line) = RELOCKS.iter().find(|(name, _)| *name == file.file_name())?;
        Some(PackageCommand { folder: file.folder(), line: (*line).to_owned() })
    }))
}

/// Returns the commands that install what the `changed` files ask for. `exists` tells whether a path
/// is on disk.
pub fn install_commands(
    changed: &BTreeSet<RepoPath>,
    exists: &dyn Fn(&RepoPath) -> bool,
) -> Vec<PackageCommand> {
    let present = changed.iter().filter(|file| exists(file));
    distinct(
        present.filter_map(|file| {
            by_lock_file(file, exists).or_else(|| without_lock_file(file, exists))
        }),
    )
}

/// Returns the install of the nearest lock file that `file` bears on.
fn by_lock_file(file: &RepoPath, exists: &dyn Fn(&RepoPath) -> bool) -> Option<PackageCommand> {
    let name = file.file_name();
    folders_above(file).find_map(|folder| {
        let mut rows =
            INSTALLS.iter().filter(|(manifest, lock, _)| name == *manifest || name == *lock);
        let (.., line) = rows.find(|(_, lock, _)| exists(&folder.child(lock)))?;
        Some(PackageCommand { folder, line: (*line).to_owned() })
    })
}

/// Returns the install for a manifest that no tool has locked. It only adds to a folder of dependencies
/// that the project has, so pip never writes to a Python that other projects share.
fn without_lock_file(
    file: &RepoPath,
    exists: &dyn Fn(&RepoPath) -> bool,
) -> Option<PackageCommand> {
    let below = |folder: &RepoPath, path: &RepoPath| {
        let path = path.as_str().strip_prefix(folder.as_str())?.trim_start_matches('/');
        shlex::try_quote(format!("./{path}").trim_end_matches('/')).ok().map(String::from)
    };
    let is_requirements = file.extension() == "txt" && super::Manifest::at(file.as_str()).is_some();
    folders_above(file).find_map(|folder| {
        let wanted = match file.file_name() {
            "package.json"
                if exists(&folder.child("node_modules"))
                    || folder.as_str().is_empty() && exists(&folder.child("package.json")) =>
            {
                return Some(PackageCommand {
                    folder,
                    line: "npm install --no-package-lock".to_owned(),
                });
            }
            "pyproject.toml" | "setup.py" => format!("-e {}", below(&folder, &file.folder())?),
            _ if is_requirements => format!("-r {}", below(&folder, file)?),
            _ => return None,
        };
        let venv =
            VENV_NAMES.iter().find(|name| exists(&folder.child(name).child("pyvenv.cfg")))?;
        // An environment that uv made has no pip of its own.
        let line = match exists(&folder.child(venv).child("bin/pip")) {
            true => format!("{venv}/bin/python -m pip install {wanted}"),
            false => format!("uv pip install --python {venv} {wanted}"),
        };
        Some(PackageCommand { folder, line })
    })
}

/// Returns the folder of `file` and those above it, nearest first.
fn folders_above(file: &RepoPath) -> impl Iterator<Item = RepoPath> {
    std::iter::successors(Some(file.folder()), |it| (!it.as_str().is_empty()).then(|| it.folder()))
}

fn distinct(commands: impl Iterator<Item = PackageCommand>) -> Vec<PackageCommand> {
    BTreeSet::from_iter(commands).into_iter().collect()
}
