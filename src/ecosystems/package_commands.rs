//! This module knows how each package manager brings a lock file up to date, and installs.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::model::RepoPath;

/// A package command is a shell line, and the folder in which to run it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PackageCommand {
    pub folder: RepoPath,
    pub line: String,
}

/// It is shown as a line to type in the repository's root.
impl fmt::Display for PackageCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match shlex::try_quote(self.folder.as_str()) {
            Ok(folder) if !self.folder.as_str().is_empty() => {
                write!(f, "(cd {folder} && {})", self.line)
            }
            _ => f.write_str(&self.line),
        }
    }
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
    distinct(present.filter_map(|file| {
        by_lock_file(file, exists).or_else(|| by_npm(file, exists)).or_else(|| by_pip(file, exists))
    }))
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

/// Returns the install for a `package.json` that no tool has locked, where its packages are kept.
fn by_npm(file: &RepoPath, exists: &dyn Fn(&RepoPath) -> bool) -> Option<PackageCommand> {
    let installed = folders_above(file).find(|folder| exists(&folder.child("node_modules")));
    let (folder, line) =
        (installed.unwrap_or_else(|| file.folder()), "npm install --no-package-lock".into());
    (file.file_name() == "package.json").then_some(PackageCommand { folder, line })
}

/// Returns the install for a Python manifest that no tool has locked. It needs an environment in the
/// project, so that nothing is written to a Python that other projects share.
fn by_pip(file: &RepoPath, exists: &dyn Fn(&RepoPath) -> bool) -> Option<PackageCommand> {
    let (option, wanted) = match file.file_name() {
        "pyproject.toml" | "setup.py" => ("-e", file.folder()),
        _ if file.extension() == "txt" && Manifest::at(file.as_str()).is_some() => {
            ("-r", file.clone())
        }
        _ => return None,
    };
    folders_above(file).find_map(|folder| {
        let venv =
            VENV_NAMES.iter().find(|name| exists(&folder.child(name).child("pyvenv.cfg")))?;
        let below = wanted.as_str().strip_prefix(folder.as_str())?.trim_start_matches('/');
        let path = format!("./{below}");
        let path = shlex::try_quote(path.trim_end_matches('/')).ok()?;
        // An environment that uv made has no pip of its own.
        let line = if exists(&folder.child(venv).child("bin/pip")) {
            format!("{venv}/bin/python -m pip install {option} {path}")
        } else {
            format!("uv pip install --python {venv} {option} {path}")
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

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(names: &str) -> BTreeSet<RepoPath> {
        names.split(',').map(|name| name.trim().into()).collect()
    }

    fn shown(commands: Vec<PackageCommand>) -> Vec<String> {
        commands.into_iter().map(|it| format!("{}: {}", it.folder, it.line)).collect()
    }

    #[test]
    fn each_known_lock_file_is_relocked_in_its_own_folder() {
        let commands =
            relock_commands(&paths("Cargo.lock, api/uv.lock, go.sum, go.work.sum, x.lock"));
        assert_eq!(
            shown(commands),
            [": cargo update --workspace", ": go mod download all", "api: uv lock"]
        );
    }

    #[test]
    fn the_tool_that_locked_a_manifest_installs_it() {
        for (changed, others, expected) in [
            (
                "a/package.json, pnpm-lock.yaml",
                "package.json",
                &[": pnpm install --frozen-lockfile"][..],
            ),
            ("web/package.json", "web/yarn.lock, package-lock.json", &["web: yarn install"]),
            ("package-lock.json", "package.json, uv.lock", &[": npm install --no-save"]),
            ("a/package.json", "package.json, node_modules", &[": npm install --no-package-lock"]),
            ("pyproject.toml", "uv.lock, .venv/pyvenv.cfg", &[": uv sync --frozen --inexact"]),
            ("poetry.lock", "pyproject.toml", &[": poetry install"]),
            (
                "dev requirements.txt",
                "venv/pyvenv.cfg, venv/bin/pip",
                &[": venv/bin/python -m pip install -r './dev requirements.txt'"],
            ),
            ("pyproject.toml", ".venv/pyvenv.cfg", &[": uv pip install --python .venv -e ."]),
            ("requirements.txt, pyproject.toml", "README.md", &[]),
            ("Cargo.toml, Cargo.lock, go.mod, go.sum, notes.txt", ".venv/pyvenv.cfg", &[]),
        ] {
            let on_disk = &paths(changed) | &paths(others);
            let commands = install_commands(&paths(changed), &|path| on_disk.contains(path));
            assert_eq!(shown(commands), expected, "{changed}");
        }
    }

    #[test]
    fn a_manifest_that_was_removed_installs_nothing() {
        let exists = |path: &RepoPath| path.as_str() == "uv.lock";
        assert_eq!(install_commands(&paths("pyproject.toml"), &exists), []);
    }
}
