//! What a child may run: the gates, the project's package manager and the agent's own commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::adapter::folder;

const OUR_COMMANDS: [&str; 4] = ["waive", "ask", "record", "complete"];

/// For the hosts that do not allow these by themselves.
pub(super) const READ_ONLY: [&str; 12] = [
    "cd",
    "pwd",
    "ls",
    "cat",
    "head",
    "tail",
    "wc",
    "grep",
    "git status",
    "git diff",
    "git log",
    "git show",
];

/// After one of these words a command has said what it does, and the rest only selects.
const VERBS: &str = "test check build lint clippy vet nextest unittest --test \
    pytest jest vitest mocha rspec phpunit ruff mypy pyright eslint tsc";

struct PackageManager {
    /// Any of these shows that the project uses it: a file in its root, or a word in its gates.
    signs: &'static str,
    programs: &'static [&'static str],
    subcommands: &'static [&'static str],
    /// Where it writes outside the project: a variable, its default in the home folder, a subfolder.
    caches: &'static [(&'static str, &'static str, &'static str)],
}

const USER_CACHE: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
const NODE_SUBCOMMANDS: &[&str] =
    &["init", "install", "ci", "add", "remove", "uninstall", "pkg", "test", "run"];

const PACKAGE_MANAGERS: [PackageManager; 13] = [
    PackageManager {
        signs: "Cargo.toml cargo",
        programs: &["cargo"],
        subcommands: &["init", "add", "remove", "fetch", "update", "check", "build", "test", "fmt"],
        caches: &[("CARGO_HOME", ".cargo", "registry"), ("CARGO_HOME", ".cargo", "git")],
    },
    PackageManager {
        signs: "package.json npm npx",
        programs: &["npm"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[("npm_config_cache", ".npm", "_cacache")],
    },
    PackageManager {
        signs: "pnpm-lock.yaml pnpm",
        programs: &["pnpm"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[
            ("PNPM_HOME", ".local/share/pnpm", "store"),
            ("XDG_CACHE_HOME", USER_CACHE, "pnpm"),
        ],
    },
    PackageManager {
        signs: "yarn.lock yarn",
        programs: &["yarn"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[
            ("YARN_GLOBAL_FOLDER", ".yarn/berry", ""),
            ("XDG_CACHE_HOME", USER_CACHE, "yarn"),
        ],
    },
    PackageManager {
        signs: "bun.lock bun.lockb bun",
        programs: &["bun"],
        subcommands: NODE_SUBCOMMANDS,
        caches: &[("BUN_INSTALL", ".bun", "install/cache")],
    },
    PackageManager {
        signs: "pyproject.toml requirements.txt setup.py pytest unittest",
        programs: &["python -m", "python3 -m", ".venv/bin/python -m", "", ".venv/bin/"],
        subcommands: &["pip install", "pytest"],
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "pip")],
    },
    PackageManager {
        signs: "uv.lock uv",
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
        programs: &["poetry"],
        subcommands: &["add", "remove", "install", "lock", "run pytest"],
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "pypoetry")],
    },
    PackageManager {
        signs: "go.mod go",
        programs: &["go"],
        subcommands: &["mod", "get", "build", "vet", "test", "fmt"],
        caches: &[("GOPATH", "go", "pkg"), ("XDG_CACHE_HOME", USER_CACHE, "go-build")],
    },
    PackageManager {
        signs: "Gemfile bundle",
        programs: &["bundle"],
        subcommands: &["add", "remove", "install"],
        caches: &[],
    },
    PackageManager {
        signs: "composer.json composer",
        programs: &["composer"],
        subcommands: &["require", "remove", "install", "dump-autoload"],
        caches: &[("XDG_CACHE_HOME", USER_CACHE, "composer")],
    },
    PackageManager {
        signs: "pom.xml mvn mvnw",
        programs: &["mvn", "./mvnw"],
        subcommands: &["compile", "test"],
        caches: &[("MAVEN_USER_HOME", ".m2", "repository")],
    },
    PackageManager {
        signs: "build.gradle build.gradle.kts gradle gradlew",
        programs: &["gradle", "./gradlew"],
        subcommands: &["build", "test"],
        caches: &[("GRADLE_USER_HOME", ".gradle", "")],
    },
];

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Access {
    /// A command that starts with these words may be run.
    pub prefixes: BTreeSet<String>,
    /// Folders outside the project that the package managers write to.
    pub caches: BTreeSet<PathBuf>,
}

impl Access {
    pub fn of(root: &Path, gates: &[String]) -> Self {
        let commands: Vec<_> = gates.iter().flat_map(|gate| simple_commands(gate)).collect();
        let words: BTreeSet<_> = commands.iter().flatten().map(|word| file_name(word)).collect();
        let shows = |sign| words.contains(sign) || root.join(sign).is_file();
        let mut managers: Vec<_> =
            PACKAGE_MANAGERS.iter().filter(|manager| manager.signs.split(' ').any(shows)).collect();
        // A new project, whose language the agent has yet to choose.
        if managers.is_empty() && gates.is_empty() {
            let is_installed = |sign| which::which(sign).is_ok() || sign == "pytest";
            let installed = |manager: &&PackageManager| manager.signs.split(' ').any(is_installed);
            managers.extend(PACKAGE_MANAGERS.iter().filter(installed));
        }

        let mut prefixes: BTreeSet<_> = OUR_COMMANDS.map(|ours| format!("auto-loop {ours}")).into();
        for words in &commands {
            let program = words.iter().position(|word| !is_assignment(word)).unwrap_or(0);
            prefixes.extend([prefix(words), prefix(&words[program..])]);
        }
        prefixes.extend(managers.iter().flat_map(|manager| manager.commands()));
        let caches = managers.iter().flat_map(|manager| manager.caches);
        let caches = caches.map(|(variable, default, inner)| folder(variable, default).join(inner));
        Self { prefixes, caches: caches.collect() }
    }
}

impl PackageManager {
    fn commands(&self) -> impl Iterator<Item = String> {
        self.programs.iter().flat_map(|program| {
            let space = if program.is_empty() || program.ends_with('/') { "" } else { " " };
            self.subcommands.iter().map(move |subcommand| format!("{program}{space}{subcommand}"))
        })
    }
}

/// The prefixes that would allow a command that was denied: each program and its first argument.
pub(super) fn prefixes_to_allow(command: &str) -> Vec<String> {
    let is_subcommand = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let short = |words: Vec<&str>| {
        let program = words.iter().position(|word| !is_assignment(word)).unwrap_or(0);
        let has_subcommand = words.get(program + 1).is_some_and(|word| is_subcommand(word));
        words[..=program + usize::from(has_subcommand)].join(" ")
    };
    let prefixes = simple_commands(command).into_iter().map(short);
    prefixes.filter(|prefix| !prefix.starts_with("cd ") && prefix != "cd").collect()
}

/// Enough of a gate to let the agent run one test with it, and no other program.
fn prefix(words: &[&str]) -> String {
    let verb = words.iter().position(|word| VERBS.split(' ').any(|verb| verb == file_name(word)));
    words[..verb.map_or(words.len(), |at| at + 1)].join(" ")
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| !name.contains(['-', '/', '\'', '"']))
}

/// The words of each command in a shell line, as typed, up to its first redirection.
/// Hosts match their rules against that text, quotes included.
fn simple_commands(line: &str) -> Vec<Vec<&str>> {
    const KEYWORDS: [&str; 12] =
        ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!"];
    let mut commands = vec![Vec::new()];
    let (mut start, mut quote, mut previous) = (0, None, ' ');
    for (at, character) in line.char_indices().chain([(line.len(), '\n')]) {
        let is_escaped = previous == '\\' && quote != Some('\'');
        let is_operator = ";&|()\n".contains(character) && previous != '>';
        previous = if is_escaped { ' ' } else { character };
        match (quote, character) {
            _ if is_escaped => {}
            (Some(open), _) => quote = (character != open).then_some(open),
            (None, '\'' | '"') => quote = Some(character),
            (None, _) if is_operator || character.is_ascii_whitespace() => {
                commands.last_mut().into_iter().for_each(|words| words.push(&line[start..at]));
                commands.extend(is_operator.then(Vec::new));
                start = at + 1;
            }
            (None, _) => {}
        }
    }
    let is_redirection =
        |word: &str| word.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['<', '>']);
    let trimmed = commands.into_iter().map(|words| {
        let words = words.into_iter().filter(|word| !word.is_empty());
        let words = words.skip_while(|word| KEYWORDS.contains(word));
        words.take_while(|word| !is_redirection(word)).collect::<Vec<_>>()
    });
    trimmed.filter(|words| words.first().is_some_and(|first| *first != "for")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(files: &[&str], gate: &str) -> BTreeSet<String> {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|file| fs_err::write(root.path().join(file), "").unwrap());
        Access::of(root.path(), &[gate.into()]).prefixes
    }

    #[test]
    fn a_gate_allows_its_own_commands_and_no_others() {
        for (gate, expected) in [
            ("deno test --allow-read", &["deno test"][..]),
            ("node --test tests/", &["node --test"]),
            ("sh run.sh >out 2>&1", &["sh run.sh"]),
            ("sh -c 'a; b \"c\"'", &["sh -c 'a; b \"c\"'"]),
            (
                "cd web && CI=1 make test|tee log",
                &["CI=1 make test", "cd web", "make test", "tee log"],
            ),
            ("for t in *.sh; do sh $t || exit; done", &["exit", "sh $t"]),
        ] {
            let mut prefixes = allowed(&[], gate);
            prefixes.retain(|prefix| !prefix.starts_with("auto-loop "));
            assert_eq!(Vec::from_iter(prefixes), expected, "{gate}");
        }
    }

    #[test]
    fn only_the_projects_package_managers_are_allowed() {
        let prefixes = allowed(&["Cargo.toml"], "cd api && uv run pytest -q");
        for command in ["cargo add", "uv add", "uv run pytest", "pip install", "auto-loop waive"] {
            assert!(prefixes.contains(command), "{command}");
        }
        for command in ["cargo", "cargo publish", "uv run", "npm install", "auto-loop"] {
            assert!(!prefixes.contains(command), "{command}");
        }
    }

    #[test]
    fn a_denied_command_is_allowed_by_its_first_words() {
        let denied = "cd x && git add -A && A=1 python3 -c 'print(1)'";
        assert_eq!(prefixes_to_allow(denied), ["git add", "A=1 python3"]);
    }
}
