//! This module tells which commands change git's state.

use super::arguments::Arguments;
use crate::text::is_among;

/// These subcommands only read.
pub(super) const READERS: &str = "\
    status diff log show blame annotate grep shortlog whatchanged describe ls-files ls-tree cat-file \
    rev-parse rev-list name-rev merge-base cherry range-diff show-ref show-branch for-each-ref \
    diff-tree diff-index diff-files check-ignore check-attr check-mailmap check-ref-format \
    count-objects verify-commit verify-tag var help version";
/// These only read when they are followed by one of these words.
pub(super) const READING_FORMS: [(&str, &str); 7] = [
    ("stash", "list show"),
    ("worktree", "list"),
    ("sparse-checkout", "list"),
    ("remote", "get-url"),
    ("notes", "list show"),
    ("submodule", "status summary"),
    ("lfs", "ls-files status env version"),
];
/// With one of these, the operands of `branch` and `tag` only select what is listed.
pub(super) const LISTING_OPTIONS: &str =
    "-l --list --contains --no-contains --merged --no-merged --points-at --sort --format";
/// These set up git's hooks when they are told to install.
pub(super) const HOOK_MANAGERS: &str = "pre-commit prek lefthook husky";
/// These always stash, commit or tag.
const COMMITTERS: &str = "lint-staged cz git-cz standard-version bumpversion bump2version tbump";

/// Returns how many of the command's words it takes to show that it changes git's state, if it does.
pub(super) fn change_in(command: &Arguments) -> Option<usize> {
    if is_among(command.program, COMMITTERS) {
        return Some(1);
    }
    let at = *command.operands.first()?;
    let subcommand = Arguments::of(&command.words[at..]);
    let changes = match (command.program, subcommand.program) {
        ("git", _) => !only_reads(&subcommand),
        ("npm" | "pnpm" | "yarn" | "lerna", "version") => {
            subcommand.words.len() > 1 && !command.has("--no-git-tag-version --json")
        }
        (program, "install" | "uninstall" | "init") => is_among(program, HOOK_MANAGERS),
        _ => false,
    };
    changes.then_some(at + 1)
}

fn only_reads(subcommand: &Arguments) -> bool {
    let (name, operands) = (subcommand.program, subcommand.operands());
    let starts_with = |list| operands.first().is_some_and(|first| is_among(first, list));
    let has = |options| subcommand.has(options);
    match name {
        _ if is_among(name, READERS) || subcommand.words[1..] == ["--help"] => true,
        "branch" | "tag" => {
            !has("-d -D -m -M -c -C -f -u --delete --set-upstream-to --unset-upstream")
                && (operands.is_empty() || has(LISTING_OPTIONS))
        }
        "config" if has("--unset --unset-all --remove-section -e --edit") => false,
        "config" => {
            let names_one_key = matches!(operands[..], [key] if key.contains('.'));
            names_one_key
                || starts_with("get list")
                || has("--get --get-all --get-regexp -l --list")
        }
        "remote" | "notes" | "submodule" if operands.is_empty() => true,
        "reflog" => !starts_with("expire delete drop write"),
        "symbolic-ref" => operands.len() == 1 && !has("-d --delete"),
        "hash-object" => !has("-w"),
        "archive" => !has("--remote"),
        // Like `patch`, it changes only files.
        "apply" => has("--check") || !has("--index --cached -3 --3way -N --intent-to-add"),
        "add" | "clean" | "rm" | "mv" => has("-n --dry-run"),
        _ => READING_FORMS.iter().any(|(it, forms)| *it == name && starts_with(forms)),
    }
}
