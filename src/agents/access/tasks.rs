//! This module reads what a package manager or a build tool is told to do.

use super::arguments::{Arguments, Given};
use super::programs::{PACKAGE_RUNNERS, SHELLS};
use crate::shell::{is_interpreter, program_name};
use crate::text::{is_among, name_parts};

/// Every operand of these is a task. Other programs take one subcommand.
pub(super) const TASK_RUNNERS: &str = "make just task rake ninja mvn mvnw gradle gradlew sbt";
/// With these, `run` names a script or a program. With others it starts the project's own code.
pub(super) const SCRIPT_RUNNERS: &str =
    "npm pnpm yarn bun uv poetry pdm pipenv hatch pipx bundle composer lerna turbo nx";
pub(super) const RUN_WORDS: &str = "run run-script exec dlx x";
/// After one of these, the next operand says what is done.
pub(super) const GROUPS: &str = "\
    npm pip pub nuget task tool self global config python component toolchain target workspaces \
    foreach recursive";
/// These are subcommands even after an option, whose value any other word could be.
const USUAL_SUBCOMMANDS: &str = "test build check run install i add remove lint nextest";

/// A task whose name has one of these parts sends something away.
pub(super) const SHIPPING: &str = "publish unpublish release deploy upload push";
/// A script is held to fewer, since `upload.py` is usually the project's own code.
pub(super) const SCRIPT_SHIPPING: &str = "publish release deploy";
pub(super) const SCRIPT_EXTENSIONS: &str = "sh bash zsh py js mjs cjs ts mts rb pl php";
/// These tasks use an account, or send something away under another name.
pub(super) const ACCOUNT_TASKS: &str =
    "login logout adduser signin token owner yank deprecate dist-tag hex.publish";
/// A task whose name starts or ends with one of these only checks, as `test:deploy` does.
pub(super) const CHECKS: &str = "test tests spec e2e check lint";
/// Beside one of these, `release` is a kind of build.
pub(super) const BUILDS: &str = "build assemble bundle compile";

pub(super) const INSTALLS: &str = "install i add update upgrade up uninstall remove rm link";
pub(super) const GLOBAL_OPTIONS: &str = "-g --global --user --system --break-system-packages";
/// Each row has programs, a group or nothing, and the tasks in it that change the user's machine.
pub(super) const GLOBAL_TASKS: [(&str, &str, &str); 9] = [
    ("cargo go make ninja meson rake cabal stack gem pipx rustup", "", "install uninstall"),
    ("gem pipx rustup", "", "update upgrade default"),
    ("npm yarn bun", "", "link"),
    ("yarn composer dart flutter", "global", "add remove upgrade require update activate"),
    ("uv", "tool", "install uninstall upgrade"),
    ("uv pdm hatch", "python", "install uninstall"),
    ("uv poetry pdm rustup", "self", "add update install uninstall"),
    ("npm pnpm yarn pip", "config", "set delete unset"),
    ("rustup", "", "add remove"),
];

/// Returns where the words stand that say what the command is to do: `run` and `build` in
/// `npm -w web run build -- x`.
fn tasks(command: &Arguments) -> Vec<usize> {
    if command.program == "just" {
        // An option after a recipe is that recipe's argument, and so is the rest.
        let first = command.operands.first().copied().unwrap_or_default();
        let end = command.options.iter().map(|option| option.at).find(|at| *at > first);
        return command
            .operands
            .iter()
            .copied()
            .filter(|at| end.is_none_or(|end| *at < end))
            .collect();
    }
    if is_among(command.program, TASK_RUNNERS) {
        return command.operands.clone();
    }
    if is_among(command.program, PACKAGE_RUNNERS) {
        return Vec::new();
    }
    let (mut tasks, mut names_script) = (Vec::new(), false);
    let mut operands = command.operands.iter().copied();
    while let Some(at) = operands.next() {
        let word = command.words[at].as_str();
        if word.starts_with('+') || (word == "workspace" && operands.next().is_some()) {
            continue;
        }
        tasks.push(at);
        let may_be_value = !is_among(word, USUAL_SUBCOMMANDS)
            && command.options.iter().any(|option| option.at + 1 == at && option.value.is_none());
        let runs = is_among(word, RUN_WORDS) && is_among(command.program, SCRIPT_RUNNERS);
        if names_script || !(runs || may_be_value || is_among(word, GROUPS)) {
            break;
        }
        names_script = runs;
    }
    tasks
}

/// Returns where the script or program stands that a package manager is to run, if it runs one.
pub(super) fn script_in(command: &Arguments) -> Option<usize> {
    let tasks = tasks(command);
    let (&last, before) = tasks.split_last()?;
    let is_after_run = before.last().is_some_and(|at| is_among(&command.words[*at], RUN_WORDS));
    let needs_no_run = is_among(command.program, "pnpm yarn bun");
    (is_among(command.program, SCRIPT_RUNNERS) && (is_after_run || needs_no_run)).then_some(last)
}

/// Returns how many of the command's words it takes to show that it publishes, uses an account or
/// installs for the whole machine, if it does.
pub(super) fn reach_beyond_project(command: &Arguments) -> Option<usize> {
    let program = command.program;
    let is_for_machine = || match program {
        "cmake" => command.option("--install"),
        "go" if command.operands().first() == Some(&"env") => command.option("-w -u"),
        _ => None,
    };
    let global_option = command
        .option(GLOBAL_OPTIONS)
        .or_else(|| command.option("--location").filter(|option| option.value == Some("global")));
    let mut group = "";
    let last_needed = tasks(command).into_iter().find_map(|at| {
        let word = command.words[at].as_str();
        // Gradle puts a project's path before its task.
        let in_project = word.rsplit_once(':').filter(|_| is_among(program, "gradle gradlew"));
        let task = in_project.map_or(word, |(_, task)| task);
        let previous = std::mem::replace(&mut group, task);
        // `dotnet publish` only fills a folder, and so does an install that is given one.
        let is_local = (program, task) == ("dotnet", "publish") || command.has("--root");
        let is_global = GLOBAL_TASKS.iter().any(|(programs, group, tasks)| {
            is_among(program, programs) && ["", previous].contains(group) && is_among(task, tasks)
        });
        if !is_local && (is_global || is_remote_task(task)) {
            return Some(at);
        }
        global_option.filter(|_| is_among(task, INSTALLS)).map(|option| option.at.max(at))
    });
    last_needed.or_else(|| Some(is_for_machine()?.at)).map(|at| at + 1)
}

/// Returns how many of the command's words it takes to show that it runs a script which sends the
/// project away, if it does.
pub(super) fn shipping_script(command: &Arguments) -> Option<usize> {
    let at = if is_among(command.program, SHELLS) || is_interpreter(command.program) {
        let at = *command.operands.iter().find(|at| command.words[**at] != "pipefail")?;
        // After one of these the file is only checked, or is an argument of other code.
        let runs_no_file = |option: &Given| {
            is_among(&option.name, "-m -c -n --check --test")
                || (option.name == "-e" && option.value.is_some())
        };
        (!command.options.iter().any(|it| it.at < at && runs_no_file(it))).then_some(at)?
    } else {
        0
    };
    is_shipping_script(&command.words[at]).then_some(at + 1)
}

fn is_shipping_script(path: &str) -> bool {
    let name = program_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, "sh"));
    let parts = parts_of(stem);
    // An installed program may have such a word later in its name, as `lsb_release` does.
    let telling = if path.contains(['/', '.']) { parts.len() } else { 1 };
    is_among(extension, SCRIPT_EXTENSIONS)
        && !path.split('/').any(|folder| is_among(folder, CHECKS))
        && parts.iter().take(telling).any(|part| is_among(part, SCRIPT_SHIPPING))
        && ships(&parts)
}

fn is_remote_task(task: &str) -> bool {
    let is_file_or_setting = task.contains(['/', '.', '=']);
    is_among(task, ACCOUNT_TASKS) || (!is_file_or_setting && ships(&parts_of(task)))
}

/// Tells whether the parts of a name say that something is sent away.
fn ships(parts: &[String]) -> bool {
    let builds = parts.iter().any(|part| is_among(part, BUILDS));
    let only_checks = parts.first().into_iter().chain(parts.last()).any(|it| is_among(it, CHECKS));
    !only_checks && parts.iter().any(|it| is_among(it, SHIPPING) && !(it == "release" && builds))
}

/// Returns the parts of a name such as `docs:deploy`, `docker-push` or `publishToMaven`.
fn parts_of(task: &str) -> Vec<String> {
    task.split([':', '-', '.']).flat_map(name_parts).filter(|part| !part.is_empty()).collect()
}
