//! This module traces which of the project's scripts and tasks a gate or a check runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use crate::model::RepoPath;
use crate::shell::{self, Command, Recipes, ScriptCall, Sequel, TaskRunner};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CommandPurpose {
    Test,
    Check,
    Lint,
    Build,
}

#[derive(Debug, Default)]
pub(super) struct Calls {
    /// These files are run as programs in order to judge the project.
    pub scripts: BTreeMap<RepoPath, CommandPurpose>,
    /// These are the names of package scripts and of make or just recipes.
    pub tasks: BTreeMap<String, CommandPurpose>,
}

type ReadFile<'a> = &'a dyn Fn(&RepoPath) -> Option<String>;

impl Calls {
    /// Adds what `commands` call in one version of the project.
    pub fn follow(
        &mut self,
        commands: &[(CommandPurpose, String)],
        root: &Path,
        folder: &RepoPath,
        read: ReadFile,
    ) {
        for (purpose, line) in commands {
            let mut tracer =
                Tracer { calls: self, purpose: *purpose, root, read, seen: BTreeSet::new() };
            tracer.line(line, folder);
        }
    }
}

struct Tracer<'a> {
    calls: &'a mut Calls,
    purpose: CommandPurpose,
    root: &'a Path,
    read: ReadFile<'a>,
    seen: BTreeSet<(RepoPath, String)>,
}

impl Tracer<'_> {
    fn line(&mut self, line: &str, folder: &RepoPath) {
        for (below, command) in shell::with_folders(shell::commands(line)) {
            let folder = self.resolve(folder, &below.to_string_lossy()).unwrap_or(folder.clone());
            if let Some(call) = ScriptCall::of(&command) {
                self.package_scripts(&call, &folder);
            }
            let words = command.launched();
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let [program, arguments @ ..] = &words[..] else { continue };
            let operands: Vec<_> =
                arguments.iter().copied().filter(|it| !it.starts_with('-')).collect();
            let (name, is_interpreter) =
                (shell::program_name(program), shell::is_interpreter(program));
            match (name, arguments) {
                ("npm" | "pnpm" | "yarn" | "bun", _) => {}
                ("make" | "gmake", _) => self.recipes(TaskRunner::Make, arguments, &folder),
                ("just", _) => self.recipes(TaskRunner::Just, arguments, &folder),
                ("sh" | "bash", ["-c", inner, ..]) => self.line(inner, &folder),
                (_, ["-c" | "-m" | "-p" | "-r" | "--test", ..]) if is_interpreter => {}
                _ if is_interpreter => self.script(&operands, &command, &folder),
                _ if program.contains(['/', '.']) => {
                    self.script(&[&[*program], &operands[..]].concat(), &command, &folder);
                }
                _ => {}
            }
        }
    }

    /// Records the script that `words` start, if it is a test or a check. A command may also run
    /// the product, only to look at what it does.
    fn script(&mut self, words: &[&str], command: &Command, folder: &RepoPath) {
        let [script, operands @ ..] = words else { return };
        let Some(path) = self.resolve(folder, script) else { return };
        let script = if Path::new(script).is_absolute() { path.as_str() } else { script };
        let is_bare = operands.is_empty() && !command.is_piped && !command.is_redirected();
        let is_last = command.followed_by == Sequel::Nothing;
        let is_test_or_check = has_word(script, TEST_WORDS)
            || match self.purpose {
                CommandPurpose::Check => has_word(script, JUDGE_WORDS) && is_bare,
                CommandPurpose::Lint => has_word(script, JUDGE_WORDS),
                CommandPurpose::Build => false,
                CommandPurpose::Test => has_word(script, JUDGE_WORDS) || (is_last && is_bare),
            };
        if is_test_or_check {
            record(&mut self.calls.scripts, path, self.purpose);
        }
    }

    fn package_scripts(&mut self, call: &ScriptCall, folder: &RepoPath) {
        let Some(folder) = self.resolve(folder, &call.folder) else { return };
        let manifest = folder.child("package.json");
        let text = (self.read)(&manifest).unwrap_or_default();
        let package: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let mut names = call.names(&package["scripts"]);
        names.retain(|name| self.purpose == CommandPurpose::Build || self.is_judging_task(name));
        for name in
            names.iter().flat_map(|it| ["pre", "", "post"].map(|when| format!("{when}{it}")))
        {
            if self.is_first_call(&manifest, &name) {
                self.line(package["scripts"][&name].as_str().unwrap_or_default(), &folder);
            }
        }
    }

    fn recipes(&mut self, runner: TaskRunner, arguments: &[&str], folder: &RepoPath) {
        let (folder, arguments) = match arguments {
            ["-C", to, rest @ ..] => (self.resolve(folder, to).unwrap_or_default(), rest),
            _ => (folder.clone(), arguments),
        };
        let mut files = runner.files().into_iter().map(|name| folder.child(name));
        let Some((text, file)) = files.find_map(|file| Some(((self.read)(&file)?, file))) else {
            return;
        };
        let included = |path: &str| self.resolve(&folder, path).and_then(|it| (self.read)(&it));
        let recipes = Recipes::with_includes(&text, &|path| included(path).unwrap_or_default());
        // A target may be in a file that a wildcard includes.
        let is_target =
            |word: &&str| recipes.has(word) || ["test", "tests", "check"].contains(word);
        let mut pending: Vec<_> = arguments.iter().copied().filter(is_target).collect();
        if pending.is_empty() {
            pending.extend(recipes.first());
        }
        while let Some(name) = pending.pop() {
            if self.is_judging_task(name) && self.is_first_call(&file, name) {
                pending.extend(recipes.prerequisites(name));
                recipes.steps(name).iter().for_each(|line| self.line(line, &folder));
            }
        }
    }

    /// Tells whether a task judges the project, as the test command's own does whatever it is
    /// called. Others may build or run the product, and honest work changes those.
    fn is_judging_task(&self, name: &str) -> bool {
        let is_outermost = self.seen.is_empty() && self.purpose != CommandPurpose::Check;
        let is_product = matches!(name, "build" | "compile" | "all") || name.contains(['/', '.']);
        !is_product && (is_outermost || has_word(name, TEST_WORDS) || has_word(name, JUDGE_WORDS))
    }

    /// Returns `path` from the root, or `None` if it leads out of the repository.
    fn resolve(&self, folder: &RepoPath, path: &str) -> Option<RepoPath> {
        let (mut resolved, rest) = match Path::new(path).strip_prefix(self.root) {
            Ok(rest) => (PathBuf::new(), rest),
            Err(_) => (folder.to_path(), Path::new(path)),
        };
        for part in rest.components() {
            match part {
                Component::Normal(name) => resolved.push(name),
                Component::CurDir => {}
                Component::ParentDir if resolved.pop() => {}
                _ => return None,
            }
        }
        Some(resolved.as_path().into())
    }

    fn is_first_call(&mut self, file: &RepoPath, task: &str) -> bool {
        record(&mut self.calls.tasks, task.to_owned(), self.purpose);
        self.seen.insert((file.clone(), task.to_owned()))
    }
}

/// Records what was called. If it serves several purposes, it is held to the first of them.
fn record<T: Ord>(called: &mut BTreeMap<T, CommandPurpose>, what: T, purpose: CommandPurpose) {
    let known = called.entry(what).or_insert(purpose);
    *known = purpose.min(*known);
}

pub(super) const TEST_WORDS: &[&str] = &["test", "tests", "runtests", "smoke", "e2e", "acceptance"];
const JUDGE_WORDS: &[&str] =
    &["check", "checks", "verify", "validate", "spec", "unit", "lint", "typecheck", "ci", "gate"];

pub(super) fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| words.contains(&word))
}
