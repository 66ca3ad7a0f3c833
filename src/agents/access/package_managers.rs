//! This table lists the package managers that a child may use, and what each of them needs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::agents::adapter::folder;
use crate::ecosystems::is_foreign_folder;
use crate::text::is_among;

pub(super) struct PackageManager {
    /// Any of these shows that the project uses it: one of its files, or a word in its gates.
    signs: &'static str,
    programs: &'static str,
    /// It writes to these folders outside the project. Each is given as a variable, its default in
    /// the home folder, and a subfolder.
    caches: &'static [(&'static str, &'static str, &'static str)],
}

/// Manifests are looked for this far down, as in `apps/shop/web/package.json`.
const MANIFEST_DEPTH: usize = 4;
const USER_CACHE: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
const USER_DATA: &str = if cfg!(target_os = "macos") { "Library" } else { ".local/share" };
/// These variables move a build's output or cache elsewhere. Each is given with a subfolder.
const MOVED_CACHES: [(&str, &str); 6] = [
    ("CARGO_TARGET_DIR", ""),
    ("GOCACHE", ""),
    ("GOMODCACHE", ""),
    ("PIP_CACHE_DIR", ""),
    ("PNPM_HOME", "store"),
    ("UV_CACHE_DIR", ""),
];

static PACKAGE_MANAGERS: [PackageManager; 13] = [
    PackageManager {
        signs: "Cargo.toml cargo",
        programs: "cargo",
        caches: &[("CARGO_HOME", ".cargo", "registry"), ("CARGO_HOME", ".cargo", "git")],
    },
    PackageManager {
        signs: "package.json npm npx",
        programs: "npm npx",
        caches: &[("npm_config_cache", ".npm", "_cacache")],
    },
    PackageManager {
        signs: "pnpm-lock.yaml pnpm-workspace.yaml pnpm",
        programs: "pnpm pnpx",
        caches: &[
            ("XDG_DATA_HOME", USER_DATA, "pnpm/store"),
            ("XDG_CACHE_HOME", USER_CACHE, "pnpm"),
        ],
    },
    PackageManager {
        signs: "yarn.lock yarn",
        programs: "yarn",
        caches: &[
            ("YARN_GLOBAL_FOLDER", ".yarn/berry", ""),
            ("XDG_CACHE_HOME", USER_CACHE, "yarn"),
        ],
    },
    PackageManager {
        signs: "bun.lock bun.lockb bun",
        programs: "bun bunx",
        caches: &[("BUN_INSTALL", ".bun", "install/cache")],
    },
    PackageManager {
        signs: "pyproject.toml requirements.txt setup.py Pipfile pytest python python3",
        programs: "pip pip3 pipx pipenv pdm hatch",
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "pip")],
    },
    PackageManager {
        signs: "uv.lock uv",
        programs: "uv uvx",
        caches: &[("XDG_CACHE_HOME", ".cache", "uv")],
    },
    PackageManager {
        signs: "poetry.lock poetry",
        programs: "poetry",
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "pypoetry")],
    },
    PackageManager {
        signs: "go.mod go",
        programs: "go",
        caches: &[("GOPATH", "go", "pkg"), ("XDG_CACHE_HOME", USER_CACHE, "go-build")],
    },
    PackageManager { signs: "Gemfile bundle", programs: "bundle bundler gem", caches: &[] },
    PackageManager {
        signs: "composer.json composer",
        programs: "composer",
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "composer")],
    },
    PackageManager {
        signs: "pom.xml mvn mvnw",
        programs: "mvn mvnw",
        caches: &[("MAVEN_USER_HOME", ".m2", "repository")],
    },
    PackageManager {
        signs: "build.gradle build.gradle.kts gradle gradlew",
        programs: "gradle gradlew",
        caches: &[("GRADLE_USER_HOME", ".gradle", "")],
    },
];

impl PackageManager {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        PACKAGE_MANAGERS.iter()
    }

    pub fn of_program(name: &str) -> Option<&'static Self> {
        Self::all().find(|manager| is_among(name, manager.programs))
    }

    /// Returns the managers that the files below `root` or the words of the gates show to be used.
    pub fn used_in(root: &Path, gate_words: &BTreeSet<&str>) -> Vec<&'static Self> {
        let is_foreign = |entry: &DirEntry| {
            let has = |file: &str| entry.path().join(file).exists();
            entry.file_type().is_dir()
                && is_foreign_folder(&entry.file_name().to_string_lossy(), has)
        };
        let walk = WalkDir::new(root).min_depth(1).max_depth(MANIFEST_DEPTH).into_iter();
        let entries = walk.filter_entry(|entry| !is_foreign(entry)).flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        let names: BTreeSet<_> =
            files.flat_map(|it| it.file_name().to_owned().into_string()).collect();
        Self::with_sign(|sign| gate_words.contains(sign) || names.contains(sign))
    }

    /// Returns the managers that have a sign for which `is_there` holds.
    pub fn with_sign(is_there: impl Fn(&str) -> bool) -> Vec<&'static Self> {
        Self::all().filter(|manager| manager.signs.split(' ').any(&is_there)).collect()
    }

    pub fn caches(managers: &[&Self]) -> BTreeSet<PathBuf> {
        let usual = managers.iter().flat_map(|manager| manager.caches);
        let usual = usual.map(|(variable, default, inner)| folder(variable, default).join(inner));
        let moved = MOVED_CACHES.iter().filter_map(|(variable, inner)| {
            Some(PathBuf::from(std::env::var_os(variable)?).join(inner))
        });
        // A final slash would hide that a cache is a symlink.
        let caches = usual.chain(moved).map(|cache| cache.components().collect::<PathBuf>());
        caches.filter(|cache| cache.is_absolute()).collect()
    }

    /// Returns the names of its programs.
    pub fn programs(&self) -> impl Iterator<Item = &'static str> {
        self.programs.split(' ')
    }
}
