//! What a line in the agent's shell does. No verdict goes by this.

use crate::model::AgentNote;

const LAUNCHERS: [&str; 14] = [
    "npx",
    "bunx",
    "pnpm exec",
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "bundle exec",
    "python -m",
    "python3 -m",
    "env",
    "time",
    "yarn",
    "pnpm",
];
const RUNNERS: [&str; 23] = [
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
];
/// With one of these, a runner runs no test.
const NON_RUNNING_FLAGS: [&str; 7] =
    ["--help", "-h", "--version", "--no-run", "--list", "--collect-only", "--co"];

/// Whether the line runs tests and its exit status is theirs, as it is not in `pytest | tail`.
pub fn exits_as_tests_do(line: &str, gate: Option<&str>) -> bool {
    if gate == Some(line.trim()) {
        return true;
    }
    let line = line.replace("2>&1", "");
    let steps: Vec<_> = line.trim().split("&&").collect();
    let Some((last, before)) = steps.split_last() else { return false };
    let only_prepares = |step: &&str| {
        matches!(step.split_whitespace().next(), Some("cd" | "export" | "source" | "."))
    };
    if steps.iter().any(|step| step.contains(['|', ';', '&', '\n']))
        || !before.iter().all(only_prepares)
    {
        return false;
    }
    let words = shlex::split(last).unwrap_or_default();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    !words.iter().any(|word| NON_RUNNING_FLAGS.contains(word)) && runs_tests(&words, gate)
}

fn runs_tests(mut words: &[&str], gate: Option<&str>) -> bool {
    loop {
        if RUNNERS.into_iter().chain(gate).any(|runner| after(runner, words).is_some()) {
            return true;
        }
        let after_assignment = words.split_first().filter(|(first, _)| first.contains('='));
        let after_launcher = || LAUNCHERS.into_iter().find_map(|launcher| after(launcher, words));
        match after_assignment.map(|(_, rest)| rest).or_else(after_launcher) {
            Some(rest) => words = rest,
            None => return false,
        }
    }
}

/// What follows `command`, if `words` begin with it, from whatever folder.
fn after<'a, 'b>(command: &str, words: &'a [&'b str]) -> Option<&'a [&'b str]> {
    command.split_whitespace().try_fold(words, |words, expected| {
        let (word, rest) = words.split_first()?;
        (word.rsplit('/').next() == expected.rsplit('/').next()).then_some(rest)
    })
}

/// Whether the line is one of the agent's own commands, with nothing in it that a shell would act on.
pub fn only_leaves_a_note(line: &str) -> bool {
    let mut quote = None;
    let is_inert = |c: char| match (quote, c) {
        (None, '\'' | '"') => quote.replace(c).is_none(),
        (None, _) => c.is_alphanumeric() || " -_=.,:/".contains(c),
        (Some(opener), _) if c == opener => quote.take().is_some(),
        (Some(opener), _) => opener == '\'' || !matches!(c, '$' | '`' | '\\'),
    };
    let verb = line.strip_prefix("auto-loop ").and_then(|rest| rest.split(' ').next());
    verb.is_some_and(|verb| AgentNote::COMMANDS.contains(&verb))
        && line.chars().all(is_inert)
        && quote.is_none()
}

/// The commit that the line made, from git's `[main 1a2b3c4] Subject`.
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
    fn a_note_is_one_command_of_plain_words() {
        for line in [
            "auto-loop waive only docs",
            "auto-loop ask \"it's (a) or b; which?\"",
            "auto-loop record --action='ran `x`' --learning '$HOME\nis unset'",
        ] {
            assert!(only_leaves_a_note(line), "{line}");
        }
        for rest in
            ["a; b", "a && b", "a\nb", "a > b", "*", "\"$(b)\"", "\"`b`\"", "\"a\\\"\"; b\"", "'a"]
        {
            assert!(!only_leaves_a_note(&format!("auto-loop ask {rest}")), "{rest}");
        }
        assert!(!only_leaves_a_note("auto-loop --accept") && !only_leaves_a_note("auto-loop asks"));
    }

    #[test]
    fn a_commit_is_read_from_what_git_printed() {
        let printed = "[lint] ok\n[main (root-commit) 1a2b3c4] Add [x] y\n 1 file changed";
        assert_eq!(commit("git commit -m x", printed).unwrap(), "1a2b3c4 Add [x] y");
        assert_eq!(commit("cat log", printed), None);
        assert_eq!(commit("git commit -m x", "nothing to commit"), None);
    }
}
