//! Words why a landing waits, and what the user can do about it.

use std::collections::BTreeSet;
use std::path::Path;

use super::plan::LandingPlan;
use crate::model::RepoPath;
use crate::refusal::Refusal;
use crate::text;

const MOST_NAMED: usize = 5;

pub fn busy() -> Refusal {
    Refusal::new("another program keeps changing the repository").hint("let it finish")
}

pub fn locked(lock: &Path) -> Refusal {
    Refusal::new(format!("git is locked by {}", lock.display()))
        .hint("if no git command is running, delete that file")
}

pub fn unwritable(folder: &Path) -> Refusal {
    Refusal::new(format!("you may not write in {}", folder.display()))
        .hint("change that folder's owner or mode")
}

pub fn deleted(branch: &str) -> Refusal {
    Refusal::new(format!("the branch {branch} is gone"))
        .hint(format!("make it again: `git branch {}`", quoted(branch)))
}

pub fn checked_out(branch: &str, folder: &Path) -> Refusal {
    Refusal::new(format!("{branch} is checked out in {}", folder.display()))
        .hint(format!("finish what is open there, and run `{} switch --detach`", git_in(folder)))
}

/// Returns why `plan` cannot be carried out, if it cannot. `has_unseen` says that git is told to overlook an edited file.
pub fn for_files(root: &Path, plan: &LandingPlan, has_unseen: bool) -> Option<Refusal> {
    let all = &plan.edited | &plan.staged;
    if all.is_empty() {
        return None;
    }
    let step = |command: &str, files: &BTreeSet<RepoPath>| {
        let names: Vec<_> = files.iter().map(|file| pathspec(file.as_str())).collect();
        (!files.is_empty()).then(|| format!("{} {command} -- {}", git_in(root), names.join(" ")))
    };
    let steps = [step("reset -q", &plan.staged), step("stash push --all", &plan.edited)];
    let command = steps.into_iter().flatten().collect::<Vec<_>>().join(" && ");
    let (what, remedy) = if plan.edited.is_empty() {
        ("staged", "unstage them")
    } else {
        ("uncommitted", "set them aside")
    };
    let names = text::printable(&text::some_of(&all, MOST_NAMED));
    let cause = format!("you have {what} changes to {names}, which the run's commits change too");
    let hint = format!("commit your changes, or {remedy}: `{command}`");
    let unseen = step("update-index --no-skip-worktree", &plan.edited);
    let unseen = unseen
        .filter(|_| has_unseen)
        .map(|it| format!("git overlooks some of them until you run `{it}`"));
    Some(Refusal { cause, hints: unseen.into_iter().chain([hint]).collect() })
}

fn git_in(folder: &Path) -> String {
    format!("git -C {}", quoted(&folder.to_string_lossy()))
}

fn pathspec(name: &str) -> String {
    let is_pattern = name.starts_with(':') || name.contains(['*', '?', '[', '\\']);
    if is_pattern { quoted(&format!(":(literal){name}")) } else { quoted(name) }
}

fn quoted(word: &str) -> String {
    text::printable(&shlex::try_quote(word).unwrap_or_default())
}
