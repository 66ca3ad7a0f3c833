//! This module tells whether a line in the agent's shell may edit files, ran tests or made a commit.

use crate::shell::{self, Command, Sequel, program_name};
use crate::text::is_among;

/// These start a runner, and are also commands of their own.
const STARTERS: [&str; 5] = ["python -m", "python3 -m", "pnpm exec", "pnpm", "yarn"];
const RUNNERS: [&str; 26] = [
    "pytest",
    "unittest",
    "tox",
    "cargo test",
    "cargo nextest run",
    "go test",
    "jest",
    "vitest",
    "mocha",
    "node --test",
    "npm test",
    "npm run test",
    "pnpm test",
    "pnpm run test",
    "yarn test",
    "bun test",
    "deno test",
    "make test",
    "mvn test",
    "gradlew test",
    "dotnet test",
    "mix test",
    "rspec",
    "rake test",
    "rails test",
    "ctest",
];
/// With one of these, a runner runs no test.
const NON_RUNNING_FLAGS: [&str; 7] =
    ["--help", "-h", "--version", "--no-run", "--list", "--collect-only", "--co"];

/// These write no file, whatever their options.
const READERS: &str =
    "cd pwd ls cat head tail wc grep rg echo printf which diff stat true auto-loop";
const GIT_READERS: &str = "status diff log show grep blame ls-files";

/// Tells whether the line may do more to the project's files than to read or test them.
pub fn may_edit(line: &str) -> bool {
    let only_reads = |command: &Command| {
        let words = command.launched();
        let is_reader = match &words[..] {
            [git, verb, ..] if git == "git" => is_among(verb, GIT_READERS),
            [program, ..] => is_among(program, READERS),
            [] => true,
        };
        !command.is_redirected() && (is_reader || runs_tests(&words, None))
    };
    !shell::commands(line).iter().all(only_reads)
}

/// Tells whether the line runs tests and its exit status is theirs, as it is not in `pytest |
/// tail`.
pub fn exits_as_tests_do(line: &str, gate: Option<&str>) -> bool {
    if gate == Some(line.trim()) {
        return true;
    }
    let commands = shell::commands(line);
    let Some((last, before)) = commands.split_last() else { return false };
    let only_prepares = |command: &Command| {
        let program = command.program.map(|word| word.typed);
        command.followed_by == Sequel::And
            && matches!(program, Some("cd" | "export" | "source" | "."))
    };
    let decides = last.followed_by == Sequel::Nothing && !last.is_negated;
    decides && before.iter().all(only_prepares) && runs_tests(&last.launched(), gate)
}

fn runs_tests(words: &[String], gate: Option<&str>) -> bool {
    let started = STARTERS.into_iter().filter_map(|starter| after(starter.split(' '), words));
    let is_runner = |words| RUNNERS.iter().any(|runner| after(runner.split(' '), words).is_some());
    let is_gate = || match &shell::commands(gate.unwrap_or_default())[..] {
        [gate] => after(gate.launched().iter().map(String::as_str), words).is_some(),
        _ => false,
    };
    !words.iter().any(|word| NON_RUNNING_FLAGS.contains(&word.as_str()))
        && (started.chain([words]).any(is_runner) || is_gate())
}

/// Returns the rest of `words` if they begin with `command`, from whatever folder.
fn after<'a, 'b>(
    mut command: impl Iterator<Item = &'b str>,
    words: &'a [String],
) -> Option<&'a [String]> {
    let rest = command.try_fold(words, |words, expected| {
        let (word, rest) = words.split_first()?;
        (program_name(word) == program_name(expected)).then_some(rest)
    });
    rest.filter(|rest| rest.len() < words.len())
}

/// Returns the commit that the line made, from git's `[main 1a2b3c4] Subject`.
pub fn commit(line: &str, output: &str) -> Option<String> {
    let announced = |printed: &str| {
        let (place, subject) = printed.strip_prefix('[')?.split_once("] ")?;
        let (_, id) = place.rsplit_once(' ')?;
        let is_id = id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| format!("{id} {subject}"))
    };
    let commits = line.contains("git ") && line.contains(" commit");
    commits.then(|| output.lines().find_map(announced))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_exits_as_its_tests_do_tells_how_they_went() {
        let tells = |line| exits_as_tests_do(line, Some("sh run-tests.sh"));
        for line in [
            "pytest -q 2>&1",
            "cd api && CI=1 uv run .venv/bin/python -m pytest -k 'a or b'",
            "npx vitest run",
            "yarn test",
            "sh run-tests.sh unit",
        ] {
            assert!(tells(line), "{line}");
        }
        for line in [
            "",
            "pytest | tail",
            "pytest || true",
            "pytest; echo done",
            "pytest &",
            "! pytest",
            "ruff check && pytest",
            "pytest && git push",
            "grep pytest setup.cfg",
            "pip install pytest",
            "cargo test --no-run",
        ] {
            assert!(!tells(line), "{line}");
        }
    }

    #[test]
    fn only_a_line_that_reads_or_tests_is_sure_to_edit_nothing() {
        for line in ["ls", "cd a && uv run pytest -q 2>&1 | tail", "git diff; cat a | grep b"] {
            assert!(!may_edit(line), "{line}");
        }
        for line in ["cat >a", "ls; sed -i d a", "black .", "git stash", "ls | tee a", "ls $(rm a)"]
        {
            assert!(may_edit(line), "{line}");
        }
    }

    #[test]
    fn a_commit_is_read_from_what_git_printed() {
        let printed = "[lint] ok\n[main (root-commit) 1a2b3c4] Add [x] y\n 1 file changed";
        assert_eq!(commit("git commit -m x", printed).unwrap(), "1a2b3c4 Add [x] y");
        assert_eq!(commit("cat log", printed), None);
        assert_eq!(commit("git commit -m x", "nothing to commit"), None);
    }
}
