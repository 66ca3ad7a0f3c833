//! This module reads how tox would run a project's tests, so that they can run the same way in the
//! environment that the project already has. tox itself would install the project anew for each run.

mod settings;
mod substitutions;

use self::settings::TestEnv;
use super::{ProjectDir, all_of, own_command, quoted};
use crate::{shell, text};

/// These flags choose or configure tests. Others may need a plugin that only tox installs.
const FLAGS_WITH_VALUE: [&str; 9] =
    ["-m", "-k", "-W", "-c", "-o", "--ignore", "--deselect", "--ds", "--pyargs"];
const PYTEST_FLAGS: [&str; 3] = ["--doctest-", "--ignore", "--import-mode"];
/// These flags may be followed by a path that names no tests.
const FLAGS_WITH_PATH: [&str; 4] = ["--cov", "--cov-config", "--basetemp", "--rootdir"];
/// A script with one of these words in its name prepares for the tests, even if it names them too.
const PREPARING_WORDS: [&str; 10] = [
    "gen",
    "generate",
    "generator",
    "codegen",
    "make",
    "build",
    "create",
    "update",
    "setup",
    "prepare",
];
/// The first two are about tox's own environment, and auto-loop sets the last as it must be.
const UNWANTED_VARIABLES: [&str; 3] = ["HOME", "PATH", "PYTHONDONTWRITEBYTECODE"];

/// These are the settings of tox's default environment, as far as they hold outside tox.
pub struct Tox {
    steps: Vec<Step>,
    /// These are the assignments of variables, each as a shell word.
    variables: Vec<String>,
    pub has_commands: bool,
}

/// A step is one of tox's commands that runs tests, or that runs the project's own code before them.
#[derive(PartialEq)]
struct Step {
    line: String,
    runs_tests: bool,
}

impl Tox {
    /// Reads the settings, for the interpreter that the command `python` starts.
    pub fn of(dir: &ProjectDir, python: &str) -> Self {
        let env = TestEnv::of(dir);
        let commands = env.commands.iter().filter(|_| !env.changes_folder);
        let mut steps: Vec<_> = commands.filter_map(|line| Step::of(line, dir, python)).collect();
        // What follows the tests reports on them.
        steps.truncate(steps.iter().rposition(|step| step.runs_tests).map_or(0, |last| last + 1));
        steps.dedup();
        let assignment = |(name, value): &(String, String)| {
            let is_wanted = substitutions::is_name(name)
                && !name.starts_with("COVERAGE")
                && !UNWANTED_VARIABLES.contains(&name.as_str());
            is_wanted.then_some(format!("{name}={}", substitutions::as_shell_value(value)?))
        };
        let variables = env.variables.iter().filter_map(assignment).collect();
        Self { steps, variables, has_commands: !env.commands.is_empty() }
    }

    /// Returns tox's commands as one line, if any of them is known to run tests. `python_path` is where
    /// the package that tox would have installed is.
    pub fn command(&self, python_path: Option<&str>) -> Option<String> {
        let lines = self.steps.iter().map(|step| self.assigning(&step.line, python_path));
        let line = match self.steps.iter().filter(|step| step.runs_tests).count() {
            0 => return None,
            1 => Vec::from_iter(lines).join(" && "),
            _ => all_of(lines),
        };
        Some(with_temporary_folder(line))
    }

    /// Returns a command that tox does not have, with tox's variables.
    pub fn with_variables(&self, command: &str, python_path: Option<&str>) -> String {
        with_temporary_folder(self.assigning(command, python_path))
    }

    fn assigning(&self, command: &str, python_path: Option<&str>) -> String {
        let sets_path = self.variables.iter().any(|it| it.starts_with("PYTHONPATH="));
        let path = python_path.filter(|_| !sets_path).map(|it| format!("PYTHONPATH={it}"));
        self.variables.iter().chain(&path).map(|it| format!("{it} ")).collect::<String>() + command
    }
}

fn with_temporary_folder(line: String) -> String {
    let folder = substitutions::TEMPORARY;
    if !line.contains(folder) {
        return line;
    }
    format!("({}=$(mktemp -d) || exit; trap 'rm -rf \"{folder}\"' EXIT; {line})", &folder[1..])
}

impl Step {
    fn of(line: &str, dir: &ProjectDir, python: &str) -> Option<Self> {
        // tox takes no notice of how a command that starts with a dash ends.
        let (line, must_pass) = line.strip_prefix('-').map_or((line, true), |rest| (rest, false));
        let words = shell::first_command(&substitutions::in_command(line));
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let joined = |words: &[&str]| {
            let is_filled_in = words.iter().all(|word| !word.contains(['{', '}']));
            let words: Vec<_> = words.iter().map(|word| quoted(word)).collect::<Option<_>>()?;
            is_filled_in.then(|| words.join(" "))
        };
        let step = match (python_arguments(&words, dir), &words[..]) {
            (Some((arguments, runs_tests)), _) => {
                Self { line: format!("{python} {}", joined(&arguments)?), runs_tests }
            }
            (None, ["sh" | "bash", script, ..] | [script, ..])
                if script.contains('.') && dir.has(script) =>
            {
                let line = own_command::in_environment(&joined(&words)?, dir);
                Self { line, runs_tests: is_named_as_runner(script) }
            }
            _ => return None,
        };
        (must_pass || step.runs_tests).then_some(step)
    }
}

/// Returns the arguments with which Python does what `words` do, if that is to run tests or the
/// project's own code, and whether it is to run tests.
fn python_arguments<'a>(words: &[&'a str], dir: &ProjectDir) -> Option<(Vec<&'a str>, bool)> {
    let is_own_module = |name: &str| {
        let path = name.replace('.', "/");
        let files =
            ["", "src/"].map(|at| [format!("{at}{path}.py"), format!("{at}{path}/__main__.py")]);
        files.iter().flatten().any(|file| dir.has(file))
    };
    // Python and coverage come first, with options of their own.
    let start = (0..words.len()).find(|&at| {
        ["pytest", "py.test", "unittest", "django", "django-admin"].contains(&words[at])
            || words[at].ends_with(".py")
            || (words[..at].ends_with(&["-m"]) && is_own_module(words[at]))
    })?;
    let is_launched = start == 0 || words[0] == "coverage" || words[0].starts_with("python");
    let (program, rest) = words[start..].split_first().filter(|_| is_launched)?;
    let has_verb = rest.first() == Some(&"test");
    let (head, rest, runs_tests) = match *program {
        "pytest" | "py.test" => (vec!["-m", "pytest"], pytest_arguments(rest, dir), true),
        "unittest" => (vec!["-m", "unittest"], rest.to_vec(), true),
        "django" | "django-admin" => (vec!["-m", "django"], rest.to_vec(), has_verb),
        "setup.py" if !rest.contains(&"build_ext") => return None,
        script if script.ends_with(".py") && !dir.has(script) => return None,
        script if script.ends_with(".py") => {
            (vec![script], rest.to_vec(), has_verb || is_named_as_runner(script))
        }
        module => (vec!["-m", module], rest.to_vec(), has_verb || is_named_as_runner(module)),
    };
    Some(([head, rest].concat(), runs_tests))
}

fn is_named_as_runner(script: &str) -> bool {
    let mut words = text::words(shell::program_name(script)).flat_map(|word| word.split('_'));
    script.contains("test") && !words.any(|word| PREPARING_WORDS.contains(&word))
}

fn pytest_arguments<'a>(words: &[&'a str], dir: &ProjectDir) -> Vec<&'a str> {
    let conftest = dir.read("conftest.py") + &dir.read("tests/conftest.py");
    let is_projects_flag = |flag: &str| {
        flag.starts_with("--")
            && ['"', '\''].iter().any(|it| conftest.contains(&format!("{it}{flag}{it}")))
    };
    let is_kept = |&(at, word): &(usize, &&str)| {
        let before = at.checked_sub(1).map_or("", |before| words[before]);
        let flag = word.split('=').next().unwrap_or_default();
        let may_take_value =
            PYTEST_FLAGS.iter().any(|start| before.starts_with(start)) || is_projects_flag(before);
        let path = word.split("::").next().unwrap_or_default();
        FLAGS_WITH_VALUE.contains(&flag)
            || FLAGS_WITH_VALUE.contains(&before)
            || PYTEST_FLAGS.iter().any(|start| word.starts_with(start))
            || is_projects_flag(flag)
            || (may_take_value && !word.starts_with('-'))
            || (dir.has(path) && !FLAGS_WITH_PATH.contains(&before))
    };
    words.iter().enumerate().filter(is_kept).map(|(_, word)| *word).collect()
}
