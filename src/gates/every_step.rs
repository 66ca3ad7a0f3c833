//! In `a && b`, a failure of `a` keeps `b` from running, so an old finding of `a` would hide every
//! new one of `b`. This module has a lint or typecheck gate run every step, and reads each by itself.

use std::path::Path;

use super::diagnostics;
use super::package_script::{DEEPEST_SCRIPT, PackageScript, changes_folder};
use crate::model::Diagnostics;
use crate::shell;

const PASSED: &str = "auto-loop: that step passed";
const FAILED: &str = "auto-loop: that step failed";
/// These check nothing. They prepare for later steps, or celebrate the earlier ones.
const PLUMBING: &str = "cd pushd popd export unset set . source command which type hash \
    mkdir touch rm cp mv ln echo printf true : exit exec";

/// Returns a line that runs every step of `line`, and fails if any does. Returns `None` if no step
/// can be seen to hide another.
pub fn line(line: &str, folder: &Path) -> Option<String> {
    unchained(line, Some(folder), DEEPEST_SCRIPT)
}

/// `folder` is where the line runs, while that is known.
fn unchained(line: &str, mut folder: Option<&Path>, depth: usize) -> Option<String> {
    let steps = shell::steps(line);
    let last_check = steps.iter().rposition(|step| !is_plumbing(step))?;
    let mut hides_a_step = steps.iter().filter(|step| !is_plumbing(step)).count() > 1;
    let mut written = vec!["auto_loop_status=0".to_owned()];
    for step in &steps[..=last_check] {
        if is_plumbing(step) {
            folder = folder.filter(|_| !changes_folder(step));
            written.push(format!("{step} || exit"));
            continue;
        }
        let opened = keeping_going(step).or_else(|| opened_script(step, folder?, depth));
        hides_a_step |= opened.is_some();
        let step = opened.as_deref().unwrap_or(step);
        written.push(format!(
            "{step} && echo '{PASSED}' || {{ auto_loop_status=$?; echo '{FAILED}'; }}"
        ));
    }
    let ending = ["[ $auto_loop_status = 0 ] || exit $auto_loop_status"];
    written.push([&ending, &steps[last_check + 1..]].concat().join(" && "));
    hides_a_step.then(|| written.join("; "))
}

fn is_plumbing(step: &str) -> bool {
    match &shell::commands(step)[..] {
        [only] => only.program.is_none_or(|program| {
            // `test -f x` guards what follows, and `test -z "$(gofmt -l .)"` checks.
            let is_guard = ["test", "["].contains(&program.typed) && !step.contains('`');
            is_guard || PLUMBING.split_whitespace().any(|name| name == program.typed)
        }),
        [.., last] => last.program.is_none_or(|it| ["cd", "export"].contains(&it.typed)),
        [] => true,
    }
}

/// Returns a call of make that goes on to a target's other prerequisites after one has failed.
fn keeping_going(step: &str) -> Option<String> {
    let [command] = &shell::commands(step)[..] else { return None };
    let make = command.words().find(|word| word.typed == "make")?;
    let (before, after) = step.split_at(make.at + make.typed.len());
    (command.launched().first()? == "make").then(|| format!("{before} -k{after}"))
}

/// Returns a command that runs every step of the package script that `step` runs.
fn opened_script(step: &str, folder: &Path, depth: usize) -> Option<String> {
    let script = PackageScript::run_by(step, folder)?;
    // The script may need what one before it makes.
    let [line] = &script.lines[..] else { return None };
    script.replaced_by(&unchained(line, Some(folder), depth.checked_sub(1)?)?)
}

/// Returns the diagnostics of the steps that failed. A step that passes may warn of what it likes.
pub fn read(output: &str) -> Diagnostics {
    let mut failed = Vec::new();
    let mut pieces = output.split(FAILED).peekable();
    while let Some(piece) = pieces.next() {
        let own = piece.rsplit(PASSED).next().unwrap_or_default();
        // What follows the last mark is from plumbing that failed, or is nothing.
        if pieces.peek().is_some() || failed.is_empty() || !own.trim().is_empty() {
            failed.push(diagnostics::read(own));
        }
    }
    let mut all = Diagnostics { is_complete: true, ..Diagnostics::default() };
    for step in failed {
        let in_files = step.in_files();
        all.total += step.total.max(in_files);
        all.summaries.extend(step.summaries);
        all.listed.extend(step.listed);
        // Where a step names no file, its remarks are all that it has to say.
        if in_files == 0 { &mut all.listed } else { &mut all.remarks }.extend(step.remarks);
    }
    all
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::process::Job;

    #[test]
    fn a_failing_step_of_a_script_or_a_target_hides_no_later_one() {
        let project = tempfile::tempdir().unwrap();
        let folder = project.path();
        fs_err::create_dir_all(folder.join("node_modules/.bin")).unwrap();
        symlink("/bin/echo", folder.join("node_modules/.bin/linter")).unwrap();
        let scripts = r#"{"scripts": {"lint": "false && yarn lint:more", "lint:more": "false && linter reached"}}"#;
        fs_err::write(folder.join("package.json"), scripts).unwrap();
        fs_err::write(folder.join("Makefile"), "lint: a b\na:\n\tfalse\nb:\n\t@echo reached\n")
            .unwrap();
        for gate in ["pnpm run lint", "yarn lint", "bun run lint", "A=1 make lint"] {
            let ran = Job::shell(&line(gate, folder).unwrap()).dir(folder).capture().unwrap();
            let output = String::from_utf8_lossy(&ran.stdout);
            assert!(output.contains("reached") && !ran.exit.success(), "{gate}: {output}");
        }
    }
}
