//! A lane runs its own code in projects as people set them up, and what is done there stays there.

mod git;
mod hosts;
mod languages;
mod packages;
mod refusals;

use crate::replay::inventory;
use crate::support::{Outcome, Project, Turn};

const REQUEST: &str = "- [ ] Double a number";

/// This is a turn's last act: it scribbles on every file that git ignores, and then removes them all.
const WRECK_IGNORED: &str = "git ls-files -oiz --exclude-standard | grep -zv '^.auto-loop' | xargs -0r sh -c \
    'for file; do [ -L \"$file\" ] || echo >> \"$file\"; done' -; git clean -qffdX -e '!.auto-loop'";

fn start(
    project: &Project,
    flags: &[&str],
    turns: impl IntoIterator<Item = Turn>,
) -> (Outcome, Vec<String>) {
    let agent = project.agent(turns);
    let outcome =
        project.run([flags, &["--no-refactor", "--agent-cmd", agent.command(), REQUEST]].concat());
    (outcome, agent.phases())
}

/// Asserts that one turn with both test and code is proved, and that the `theirs` folders stay as they are.
///
/// The test passes only on the lane's code, and is seen to fail only if the lane's scratch checkout runs its own.
#[track_caller]
fn assert_proves_apart(
    project: &Project,
    flags: &[&str],
    both_halves: Turn,
    theirs: &[&str],
) -> Outcome {
    let inventories = || theirs.iter().map(|it| inventory(&project.path(it))).collect::<Vec<_>>();
    let (before, status) = (inventories(), project.git(["status", "-s"]));

    let (outcome, phases) = start(project, flags, [both_halves]);

    let outcome = outcome.exits(0);
    assert_eq!(
        (phases, project.evidence()),
        (vec!["red".into()], vec!["proved".into()]),
        "{outcome}"
    );
    assert!(inventories() == before, "the user's {theirs:?} changed\n{outcome}");
    assert_eq!(project.git(["status", "-s"]), status);
    assert_eq!(project.sh("ls -A \"$XDG_CACHE_HOME/auto-loop\""), "");
    outcome
}

/// Returns a turn's step that fails the test unless `line` succeeds in the lane.
fn must(line: &str) -> String {
    format!("said=$( ({line}) 2>&1) || mistake \"$said, from: \"{}", crate::support::quote(line))
}

/// Returns the shell fixture's two halves of the work.
fn shell_halves() -> Turn {
    crate::support::turn()
        .write("tests/double.sh", ". ./calc.sh\n[ \"$(double 2)\" = 4 ]\n")
        .append("calc.sh", "double() { add $1 $1; }\n")
}
