//! This module turns a gate into the starts of commands that let a child run one test with it, and
//! no other program. So a start must name what runs before it leaves anything open.

use crate::shell::{self, Command, Word, program_name};
use crate::text::is_among;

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

pub(super) fn starts(gate: &str) -> Vec<String> {
    let mut commands = shell::commands(gate);
    // A line after `-c` that cannot be part of a start gives way to the commands in it.
    let holds_open_line = |it: &&Command| matches!(it.args[..], [flag, line, ..] if flag.typed == "-c" && !is_fixed(line));
    let inner = commands.iter().filter(holds_open_line).flat_map(Command::inner_commands);
    commands.extend(inner.collect::<Vec<_>>());
    commands.iter().filter_map(start_of).collect()
}

fn start_of(command: &Command) -> Option<String> {
    let fixed: Vec<_> = command.words().take_while(|word| is_fixed(*word)).collect();
    // Whatever comes first, `-exec` may follow.
    if is_among(program_name(fixed.first()?.typed), "for find") {
        return None;
    }
    let is_cut_short = command.words().count() > fixed.len();
    let last = verb_position(&fixed)
        .or_else(|| names_what_runs(&fixed, is_cut_short).then_some(fixed.len() - 1))?;
    Some(fixed[..=last].iter().map(|word| word.typed).collect::<Vec<_>>().join(" "))
}

/// Tells whether a word always means the same.
fn is_fixed(word: Word) -> bool {
    let may_expand = !word.typed.starts_with('\'') && word.typed.contains(['$', '`']);
    !word.typed.contains(['*', '?']) && (!may_expand || word.is_assignment())
}

/// Returns where the first verb or tool stands, unless it is only an option's value.
fn verb_position(words: &[Word]) -> Option<usize> {
    (0..words.len()).filter(|&at| !words[at].is_assignment()).find(|&at| {
        let name = program_name(words[at].typed);
        let previous = at.checked_sub(1).map_or("", |before| words[before].typed);
        (is_among(name, VERBS) && !previous.starts_with('-'))
            || (is_among(name, TOOLS) && !is_among(previous, PACKAGE_OPTIONS))
    })
}

/// Tells whether `words` settle which program or script runs, whatever is put after them.
/// `is_cut_short` says that the gate itself has more words.
fn names_what_runs(words: &[Word], is_cut_short: bool) -> bool {
    let runs_others = |name: &str| {
        shell::is_interpreter(name)
            || shell::is_launcher(name)
            || is_among(name, OTHER_RUNNERS)
            || (is_cut_short && is_among(name, TOOLBOXES))
    };
    let (mut previous, mut may_be_named) = ("", false);
    for word in words {
        let follows_option = previous.starts_with('-') && !is_among(previous, "-m --");
        previous = word.typed;
        let is_setting = word.is_assignment()
            || word.typed.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            || is_among(word.typed, "{} pipefail");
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn assert_allows(cases: &[(&str, &[&str])]) {
        for (gate, expected) in cases {
            let found: BTreeSet<_> = starts(gate).into_iter().collect();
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
            ("cd web && CI=1 make test|tee log", &["cd web", "make test", "tee log"]),
            ("uv run --no-sync pytest -q", &["uv run --no-sync pytest"]),
            ("bats tests/*.bats; flake8 .; go run .", &["bats", "flake8 .", "go run ."]),
            ("go test $(go list ./...) -race", &["go list ./...", "go test"]),
        ]);
    }

    #[test]
    fn no_rule_leaves_the_program_to_the_agent() {
        assert_allows(&[
            ("sh -e $t; sh -c \"$X\"; node -r ./setup.js $t; python -m $m", &[]),
            ("env $X; timeout 5 $t; uv run $t; npx `x`; git $x; npm exec $x", &["x"]),
            ("$t; \"$SHELL\" x; A=1; ./*.sh", &[]),
            ("sh <run.sh; python3 - <run.py", &[]),
            (
                "ls t | xargs -n 1 sh; ls t | xargs -a x -I {} sh {}; ls t | bash -o pipefail",
                &["ls t"],
            ),
            ("find t -name a.sh; for t in tests/*.sh; do sh $t; done; node spec/*.js", &[]),
            ("uv run --group test pytest -q", &["uv run --group test pytest"]),
            ("uv run --with pytest python t.py", &["uv run --with pytest python t.py"]),
            ("env A=x/test sh t.sh", &["env A=x/test sh t.sh"]),
        ]);
    }
}
