//! In `a && b`, a failure of `a` keeps `b` from running, so an old finding of `a` would hide every
//! new one of `b`. This module has a lint or typecheck gate run every step, and reads each by itself.

use std::path::Path;

use serde_json::Value;

use super::{diagnostics, scripts};
use crate::model::Diagnostics;
use crate::shell;

const PASSED: &str = "auto-loop: that step passed";
const FAILED: &str = "auto-loop: that step failed";
/// These check nothing. They prepare for later steps, or celebrate the earlier ones.
const PLUMBING: &str = "cd pushd popd export unset set . source command which type hash \
    mkdir touch rm cp mv ln echo printf true : exit exec";
/// Scripts that call each other may do so for ever.
const DEEPEST_SCRIPT: usize = 3;

/// Returns a line that runs every step of `line`, and fails if any does. Returns `None` if no step
/// can be seen to hide another.
pub fn line(line: &str, folder: &Path) -> Option<String> {
    unchained(line, &scripts::package_scripts(folder), DEEPEST_SCRIPT)
}

fn unchained(line: &str, mut scripts: &Value, depth: usize) -> Option<String> {
    let steps = shell::steps(line);
    let last_check = steps.iter().rposition(|step| !is_plumbing(step))?;
    let mut hides_a_step = steps.iter().filter(|step| !is_plumbing(step)).count() > 1;
    let mut written = vec!["auto_loop_status=0".to_owned()];
    for step in &steps[..=last_check] {
        if is_plumbing(step) {
            // Another folder has other scripts.
            if step.starts_with("cd ") || step.starts_with("pushd ") {
                scripts = &Value::Null;
            }
            written.push(format!("{step} || exit"));
            continue;
        }
        let opened = opened_script(step, scripts, depth);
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

/// Returns a command that runs every step of the script that `step` runs, in npm's environment.
fn opened_script(step: &str, scripts: &Value, depth: usize) -> Option<String> {
    let words = step.split_whitespace().filter(|word| !["-s", "--silent"].contains(word));
    let ["npm", "run" | "run-script", name] = Vec::from_iter(words)[..] else { return None };
    let has_hooks = ["pre", "post"].iter().any(|when| !scripts[format!("{when}{name}")].is_null());
    let script = scripts[name].as_str().filter(|_| !has_hooks)?;
    let line = unchained(script, scripts, depth.checked_sub(1)?)?;
    Some(format!("npm exec -c {}", shlex::try_quote(&line).ok()?))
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
