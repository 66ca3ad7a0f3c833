//! Decides what follows when a git hook refuses a commit: a turn for the agent, or a stop for the
//! user. The cycle keeps its `Verified` meanwhile, so the same files are not validated again.

use super::{Cycle, Ending, Phase, Run, Status, Step, Turn};
use crate::model::{Complaint, Fault, Finding, HookFailure, Rejection, RepoPath, telling_lines};
use crate::refusal::Refusal;
use crate::text::{clip_middle, printable};

const MOST_OF_COMPLAINT: usize = 4_000;
/// A line that holds one of these words forbids something.
const FORBIDDING: &str = "no not don't can't cannot never direct directly protected forbidden \
    prohibited disallowed blocked denied refusing refused";
/// Shells, git, Node.js, npx and the pre-commit framework say these of a program that is not there.
const MISSING_PROGRAM: [&str; 9] = [
    "command not found",
    "is not installed",
    "Executable `",
    "`pre-commit` not found",
    "cannot run .",
    "cannot exec '",
    "bad interpreter",
    "missing packages and no YES option",
    "could not determine executable to run",
];

/// An obstacle is a reason for a refusal that no edit of the agent's can mend.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    Branch,
    MissingProgram,
    Timeout,
    /// The agent has had a turn for it, and found nothing to change.
    Unknown,
}

impl Cycle {
    /// Tells whether validated work waits only because a hook refused to commit it.
    pub fn has_refused_commit(&self) -> bool {
        self.verified.is_some() && self.rejection.as_ref().is_some_and(|it| it.fault.is_a_hooks())
    }
}

impl Run {
    /// Returns the step that answers a hook's complaint. `log` holds all of its output.
    pub fn answer_hook(&self, complaint: &Complaint, log: Option<String>) -> Step {
        let words = clip_middle(&printable(&complaint.words), MOST_OF_COMPLAINT);
        let mut findings = vec![Finding::command("git hook", &words)];
        findings.extend(complaint.message.iter().map(|it| Finding::command("the message", it)));
        let fault = if complaint.message.is_some() { Fault::Message } else { Fault::Hook };
        let rejection = Rejection { log, ..Rejection::new(fault, findings) };
        let Some(obstacle) = self.obstacle(complaint, &words) else {
            return Step::Reject(rejection);
        };
        let remedy = match obstacle {
            Obstacle::Branch => "move to a new branch with `git switch -c NAME`",
            Obstacle::MissingProgram => "install what the hook needs, or remove the hook",
            Obstacle::Timeout => "mend the hook, or give it longer with `--gate-timeout`",
            Obstacle::Unknown => {
                "the agent found nothing to change: do what the hook asks, or remove the hook"
            }
        };
        let reason = Refusal::new(rejection.to_string())
            .hint(remedy)
            .hint("`auto-loop --resume` then commits the work, with no turn of the agent's");
        Step::Bar(rejection, Ending::new(Status::Blocked, reason))
    }

    /// Goes back to COMMIT if the files are still those that were validated.
    pub(super) fn retry_refused_commit(&mut self) {
        let snapshot = &self.lane.snapshot;
        self.lane.cycle.verified.take_if(|verified| verified.tree() != snapshot);
        if self.lane.cycle.verified.is_some() {
            self.lane.phase = Phase::Commit;
        }
    }

    /// Makes a run that ended on a refusal ask the hooks again before it asks the agent. The user may have mended them.
    pub(super) fn resume_refused_commit(&mut self) {
        let has_given_up = !matches!(self.status, Status::InProgress | Status::Stopped);
        let has_iteration = self.current_iteration < self.max_iterations;
        if has_given_up && has_iteration && self.lane.turn == Turn::Open {
            (self.lane.phase, self.lane.turn) = (Phase::Validate, Turn::Skipped);
            self.retry_refused_commit();
        }
    }

    /// Returns `reason`, plus the words of the git hook if one is holding the run up.
    pub(super) fn with_hooks_words(&self, mut reason: Refusal) -> Refusal {
        let rejection = self.lane.cycle.rejection.as_ref().filter(|it| it.fault.is_a_hooks());
        let words = rejection.map(Rejection::to_string);
        if let Some(words) = words.filter(|words| !reason.cause.contains(words)) {
            reason.cause += &format!("\n{words}");
        }
        reason
    }

    fn obstacle(&self, complaint: &Complaint, words: &str) -> Option<Obstacle> {
        let lines: Vec<_> = telling_lines(words).skip(1).collect();
        let branch = self.trunk.branch.as_deref().unwrap_or_default();
        let bars_branch = lines.iter().any(|line| bars_branch(line, branch));
        let lacks_program = complaint.failure == HookFailure::CouldNotStart
            || lines.iter().any(|line| lacks_program(line));
        let is_named = |file: &RepoPath| words.contains(file.file_name());
        let names_our_file = self.lane.unfinished.iter().any(is_named);
        let is_about_files = complaint.message.is_none();
        let was_left_alone = self.was_left_alone(words);
        match complaint.failure {
            HookFailure::TimedOut => Some(Obstacle::Timeout),
            // A rule for messages may name a branch too, so the agent gets one turn for it.
            _ if bars_branch && (is_about_files || was_left_alone) => Some(Obstacle::Branch),
            _ if lacks_program && !names_our_file => Some(Obstacle::MissingProgram),
            _ if is_about_files && was_left_alone => Some(Obstacle::Unknown),
            _ => None,
        }
    }

    /// Tells whether the agent has just had a whole turn for this complaint, and changed no file.
    fn was_left_alone(&self, words: &str) -> bool {
        /// Returns the words without times and hashes, which differ from one run of a hook to the next.
        fn steady(text: &str) -> impl Iterator<Item = &str> {
            text.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
        }
        let told = self.lane.cycle.rejection.as_ref().and_then(Rejection::hooks_words);
        let turn = self.lane.turn.ended();
        turn.is_some_and(|end| !end.changed_tree && !end.cut_short && end.denied.is_empty())
            && told.is_some_and(|told| steady(told).eq(steady(words)))
    }
}

/// Tells whether a line of a hook's output says that a program is not there.
fn lacks_program(line: &str) -> bool {
    let parts: Vec<_> = line.split(": ").collect();
    // dash prints `SCRIPT: LINE: PROGRAM: not found`.
    matches!(parts[..], [_, number, _, "not found"] if number.parse::<u32>().is_ok())
        || MISSING_PROGRAM.iter().any(|sign| line.contains(sign))
}

/// Tells whether a line of a hook's output forbids commits on a branch.
fn bars_branch(line: &str, branch: &str) -> bool {
    let line = line.to_lowercase();
    let words: Vec<_> =
        line.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let has = |any: &str| any.split(' ').any(|word| !word.is_empty() && words.contains(&word));
    let is_of_branch = has("branch branches") || has(&branch.to_lowercase());
    let is_of_name = has("name names named naming");
    has("no-commit-to-branch")
        || (is_of_branch && has("protected"))
        || (is_of_branch && !is_of_name && has("commit commits committing") && has(FORBIDDING))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_on_the_branch_is_told_from_a_mention_of_it() {
        let bars = |words| telling_lines(words).any(|line| bars_branch(&line, "main"));
        for words in [
            "No commits on main.",
            "You can't commit directly to 'main'!",
            "Direct commits to this branch are forbidden",
            "error: main is protected",
            "guard.......Failed\n- hook id: no-commit-to-branch",
        ] {
            assert!(bars(words), "{words}");
        }
        for words in [
            "don't commit to branch.......Passed\nruff.......Failed",
            "Checking the commit on branch main",
            "do not commit debug prints: src/main.rs:3",
            "function `main` is not used",
            "pre-commit: branch coverage is not enough",
        ] {
            assert!(!bars(words), "{words}");
        }
    }
}
