//! This module turns a gate into rules that let a child run one test with it, and no other program.
//!
//! A host matches a rule against the start of what the agent typed, quotes included, and takes `*`
//! and `?` in a rule for wildcards. So a rule must name what runs before it leaves anything open.

use super::programs::is_in;
use crate::shell::{self, Command, Word, program_name};

/// After one of these a command has said what it does, and the rest only selects.
const VERBS: &str = "test check build lint clippy vet nextest";
const TOOLS: &str =
    "unittest --test pytest jest vitest mocha rspec phpunit ruff mypy pyright eslint tsc";
/// After one of these a tool's name is only a package to install.
const PACKAGE_OPTIONS: &str = "--with -w --from --package -p";
/// Like interpreters and launchers, these run whatever their arguments name.
const OTHER_RUNNERS: &str = "xargs parallel eval command sudo nice nohup conda awk";
/// These can run anything too, until a subcommand has been chosen.
const TOOLBOXES: &str = "git cargo go npm pnpm yarn bun deno docker";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// A command may be run if it starts with these whole words.
    Words(String),
    /// A command may be run if it starts with this text, which ends within a script's path.
    Scripts(String),
}

pub(super) fn rules(gate: &str) -> Vec<Rule> {
    let mut commands = shell::commands(gate);
    // A line after `-c` that cannot be part of a rule gives way to the commands in it.
    let holds_open_line = |it: &&Command| matches!(it.args[..], [flag, line, ..] if flag.typed == "-c" && !is_fixed(line));
    let inner = commands.iter().filter(holds_open_line).flat_map(Command::inner_commands);
    commands.extend(inner.collect::<Vec<_>>());
    let is_loop = |command: &&Command| command.program.is_some_and(|it| it.typed == "for");
    let looped_over: Vec<_> =
        commands.iter().filter(is_loop).flat_map(|it| it.args.iter().skip(2).copied()).collect();
    commands
        .iter()
        .filter(|it| !is_loop(it))
        .flat_map(|command| rules_for(command, &looped_over))
        .collect()
}

fn rules_for(command: &Command, looped_over: &[Word]) -> Vec<Rule> {
    let fixed: Vec<_> = command.words().take_while(|word| is_fixed(*word)).collect();
    let first_open = command.words().nth(fixed.len());
    // Whatever comes first, `-exec` may follow.
    if fixed.first().is_none_or(|program| program_name(program.typed) == "find") {
        return Vec::new();
    }
    let spellings = |words: &[Word]| {
        let env = command.env.iter().filter(|word| is_fixed(**word));
        [join(words.iter()), join(env.chain(words))]
    };
    if let Some(verb) = verb_position(&fixed) {
        return spellings(&fixed[..=verb]).map(Rule::Words).into();
    }
    if names_what_runs(&fixed, first_open.is_some()) {
        return spellings(&fixed).map(Rule::Words).into();
    }
    let ends_in_interpreter = fixed.last().is_some_and(|last| shell::is_interpreter(last.typed));
    let Some(script) = first_open.filter(|_| ends_in_interpreter) else { return Vec::new() };
    let is_variable = script.typed.trim_start_matches('"').starts_with('$');
    let scripts = if is_variable && !looped_over.is_empty() { looped_over } else { &[script] };
    let rules = |script: &Word| {
        spellings(&fixed).map(|words| Rule::Scripts(format!("{words} {}", path_start(*script))))
    };
    scripts.iter().flat_map(rules).collect()
}

/// Tells whether a word in a rule would match only itself, and always mean the same.
fn is_fixed(word: Word) -> bool {
    let may_expand = !word.typed.starts_with('\'') && word.typed.contains(['$', '`']);
    !word.typed.contains(['*', '?']) && (!may_expand || word.is_assignment())
}

/// Returns where the first verb or tool stands, unless it is only an option's value.
fn verb_position(words: &[Word]) -> Option<usize> {
    (0..words.len()).filter(|&at| !words[at].is_assignment()).find(|&at| {
        let name = program_name(words[at].typed);
        let previous = at.checked_sub(1).map_or("", |before| words[before].typed);
        (is_in(VERBS, name) && !previous.starts_with('-'))
            || (is_in(TOOLS, name) && !is_in(PACKAGE_OPTIONS, previous))
    })
}

/// Tells whether `words` settle which program or script runs, whatever is put after them.
/// `is_cut_short` says that the gate itself has more words.
fn names_what_runs(words: &[Word], is_cut_short: bool) -> bool {
    let runs_others = |name: &str| {
        shell::is_interpreter(name)
            || shell::is_launcher(name)
            || is_in(OTHER_RUNNERS, name)
            || (is_cut_short && is_in(TOOLBOXES, name))
    };
    let (mut previous, mut may_be_named) = ("", false);
    for word in words {
        let follows_option = previous.starts_with('-') && !is_in("-m --", previous);
        previous = word.typed;
        let is_setting = word.is_assignment()
            || word.typed.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            || is_in("{} pipefail", word.typed);
        if is_setting {
            continue;
        }
        may_be_named = !runs_others(program_name(word.typed));
        if may_be_named && !follows_option {
            return true;
        }
    }
    // In `sh -e run.sh` the last word is the script. In `node -r ./setup.js $t` it is not.
    may_be_named && !is_cut_short
}

/// Returns the plain start of a script's path, or else `./`. Neither can begin an option.
fn path_start(script: Word<'_>) -> &str {
    let path = script.typed.trim_start_matches('"');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_./-".contains(c);
    let start = path.split(|c| !is_plain(c)).next().unwrap_or_default();
    if start.is_empty() || start.starts_with(['-', '/']) { "./" } else { start }
}

fn join<'a>(words: impl Iterator<Item = &'a Word<'a>>) -> String {
    words.map(|word| word.typed).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn assert_allows(cases: &[(&str, &[&str])]) {
        let shown = |rule| match rule {
            Rule::Words(words) => words,
            Rule::Scripts(start) => start + "…",
        };
        for (gate, expected) in cases {
            let found: BTreeSet<_> = rules(gate).into_iter().map(shown).collect();
            assert_eq!(Vec::from_iter(found), *expected, "{gate}");
        }
    }

    #[test]
    fn a_gate_allows_its_own_commands_with_other_arguments() {
        assert_allows(&[
            ("deno test --allow-read", &["deno test"]),
            ("node --test tests/*.js", &["node --test"]),
            ("sh run.sh >out 2>&1", &["sh run.sh"]),
            ("bash -eo pipefail run.sh", &["bash -eo pipefail run.sh"]),
            ("sh python_checks.sh $ARGS", &["sh python_checks.sh"]),
            ("sh -c 'a; b \"c\"'", &["sh -c 'a; b \"c\"'"]),
            (
                "cd web && CI=1 make test|tee log",
                &["CI=1 make test", "cd web", "make test", "tee log"],
            ),
            ("uv run --no-sync pytest -q", &["uv run --no-sync pytest"]),
            ("bats tests/*.bats; flake8 .; go run .", &["bats", "flake8 .", "go run ."]),
            ("go test $(go list ./...) -race", &["go list ./...", "go test"]),
        ]);
    }

    #[test]
    fn an_interpreter_whose_script_varies_may_run_only_scripts() {
        assert_allows(&[
            ("for t in tests/*.sh; do sh $t || exit; done", &["exit", "sh tests/…"]),
            ("for t in *.py; do uv run python3 \"$t\"; done", &["uv run python3 ./…"]),
            ("bash -c 'for t in t/*; do ruby $t; done'", &["ruby t/…"]),
            ("node spec/test_*.js", &["node spec/test_…"]),
            ("sh *.sh", &["sh ./…"]),
            ("/usr/bin/env sh /$X", &["/usr/bin/env sh ./…"]),
        ]);
    }

    #[test]
    fn no_rule_leaves_the_program_to_the_agent() {
        assert_allows(&[
            ("sh -e $t; sh -c \"$X\"; node -r ./setup.js $t; python -m $m", &[]),
            ("env $X; timeout 5 $t; uv run $t; npx `x`; git $x; npm exec $x", &[]),
            ("$t; \"$SHELL\" x; A=1; ./*.sh", &[]),
            ("sh <run.sh; python3 - <run.py", &[]),
            (
                "ls t | xargs -n 1 sh; ls t | xargs -a x -I {} sh {}; ls t | bash -o pipefail",
                &["ls t"],
            ),
            ("find t -name a.sh", &[]),
            ("uv run --group test pytest -q", &["uv run --group test pytest"]),
            ("uv run --with pytest python t.py", &["uv run --with pytest python t.py"]),
            ("env A=x/test sh t.sh", &["env A=x/test sh t.sh"]),
        ]);
    }
}
