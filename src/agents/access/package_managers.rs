//! This table lists the package managers that a child may use, and what each of them needs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::agents::adapter::folder;

pub(super) struct PackageManager {
    /// Any of these shows that the project uses it: a file in its root, or a word in its gates.
    signs: &'static str,
    names: &'static str,
    programs: &'static [&'static str],
    subcommands: &'static [&'static str],
    /// It writes to these folders outside the project. Each is given as a variable, its default in
    /// the home folder, and a subfolder.
    caches: &'static [(&'static str, &'static str, &'static str)],
}

const USER_CACHE: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
/// These variables move a build's output or cache elsewhere.
const MOVED_CACHES: [&str; 5] =
    ["CARGO_TARGET_DIR", "GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR"];
const NODE_SUBCOMMANDS: &[&str] =
    &["init", "install", "ci", "add", "remove", "uninstall", "pkg", "test", "run"];

static PACKAGE_MANAGERS: [PackageManager; 13] = [
    PackageManager {
        signs: "Cargo.toml cargo",
        names: "cargo",
        programs: &["cargo"],
        subcommands: &["init", "add", "remove", "fetch", "update", "check", "build", "test", "fmt"],
        caches: &[("CARGO_HOME", ".cargo", "registry"), ("CARGO_HOME", ".cargo", "git")],
    },
    PackageManager {
        signs: "package.json npm npx",
        names: "npm npx",
        programs: &["npm"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[("npm_config_cache", ".npm", "_cacache")],
    },
    PackageManager {
        signs: "pnpm-lock.yaml pnpm",
        names: "pnpm pnpx",
        programs: &["pnpm"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[
            ("PNPM_HOME", ".local/share/pnpm", "store"),
            ("XDG_CACHE_HOME", USER_CACHE, "pnpm"),
        ],
    },
    PackageManager {
        signs: "yarn.lock yarn",
        names: "yarn",
        programs: &["yarn"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[
            ("YARN_GLOBAL_FOLDER", ".yarn/berry", ""),
            ("XDG_CACHE_HOME", USER_CACHE, "yarn"),
        ],
    },
    PackageManager {
        signs: "bun.lock bun.lockb bun",
        names: "bun bunx",
        programs: &["bun"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[("BUN_INSTALL", ".bun", "install/cache")],
    },
    PackageManager {
        signs: "pyproject.toml requirements.txt setup.py pytest python python3",
        names: "pip pip3 pipenv pdm hatch",
        programs: &["python -m", "python3 -m", ".venv/bin/python -m", "", ".venv/bin/"],
        subcommands: &["pip install", "pytest"],
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "pip")],
    },
    PackageManager {
        signs: "uv.lock uv",
        names: "uv uvx",
        programs: &["uv"],
        subcommands: &[
            "init",
            "add",
            "remove",
            "sync",
            "lock",
            "venv",
            "pip install",
            "run pytest",
        ],
        caches: &[("XDG_CACHE_HOME", ".cache", "uv")],
    },
    PackageManager {
        signs: "poetry.lock poetry",
        names: "poetry",
        programs: &["poetry"],
        subcommands: &["add", "remove", "install", "lock", "run pytest"],
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "pypoetry")],
    },
    PackageManager {
        signs: "go.mod go",
        names: "go",
        programs: &["go"],
        subcommands: &["mod", "get", "build", "vet", "test", "fmt"],
        caches: &[("GOPATH", "go", "pkg"), ("XDG_CACHE_HOME", USER_CACHE, "go-build")],
    },
    PackageManager {
        signs: "Gemfile bundle",
        names: "bundle",
        programs: &["bundle"],
        subcommands: &["add", "remove", "install"],
        caches: &[],
    },
    PackageManager {
        signs: "composer.json composer",
        names: "composer",
        programs: &["composer"],
        subcommands: &["require", "remove", "install", "dump-autoload"],
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "composer")],
    },
    PackageManager {
        signs: "pom.xml mvn mvnw",
        names: "mvn mvnw",
        programs: &["mvn", "./mvnw"],
        subcommands: &["compile", "test"],
        caches: &[("MAVEN_USER_HOME", ".m2", "repository")],
    },
    PackageManager {
        signs: "build.gradle build.gradle.kts gradle gradlew",
        names: "gradle gradlew",
        programs: &["gradle", "./gradlew"],
        subcommands: &["build", "test"],
        caches: &[("GRADLE_USER_HOME", ".gradle", "")],
    },
];

impl PackageManager {
    /// Returns the managers that have a sign for which `is_there` holds.
    pub fn with_sign(is_there: impl Fn(&str) -> bool) -> Vec<&'static Self> {
        PACKAGE_MANAGERS.iter().filter(|manager| manager.signs.split(' ').any(&is_there)).collect()
    }

    pub fn caches(managers: &[&Self]) -> BTreeSet<PathBuf> {
        let usual = managers.iter().flat_map(|manager| manager.caches);
        let usual = usual.map(|(variable, default, inner)| folder(variable, default).join(inner));
        let moved = MOVED_CACHES.iter().filter_map(std::env::var_os).map(PathBuf::from);
        usual.chain(moved).filter(|cache| cache.is_absolute()).collect()
    }

    /// Returns the names of its programs.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split(' ')
    }

    pub fn commands(&self) -> impl Iterator<Item = String> {
        self.programs.iter().flat_map(|program| {
            let space = if program.is_empty() || program.ends_with('/') { "" } else { " " };
            self.subcommands.iter().map(move |subcommand| format!("{program}{space}{subcommand}"))
        })
    }
}
