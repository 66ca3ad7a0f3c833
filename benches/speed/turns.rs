//! These time the loop itself: a whole run, with its start and an instant agent and gate, over its turns.

use std::time::Duration;

use serde_json::json;

use crate::figure::show;
use crate::project::{Place, Project, checklist};
use crate::shape::Shape;
use crate::timing::{Call, SERIAL, medians, ratio};

/// Each takes two turns.
const CRITERIA: usize = 10;

pub fn with_a_child() {
    println!("\n## The loop's own time per turn, over a run of {CRITERIA} criteria");
    for (shape, rounds, goals) in [
        (Shape::Files(1_000), 9, [Some(6.0), Some(10.0)]),
        (Shape::Files(30_000), 3, [Some(3.0), None]),
        (Shape::Ignored, 3, [None; 2]),
        (Shape::Installed, 3, [None; 2]),
        (Shape::History, 3, [None; 2]),
    ] {
        let project = shape.project();
        for (place, goal) in Place::BOTH.into_iter().zip(goals) {
            let turn = per_turn(&project, rounds, || project.prove(place, CRITERIA, CRITERIA));
            show(&format!("{shape}, {}", place.name()), turn, "× git status", goal);
        }
    }
    let project = Project::with_files(1_000);
    for place in Place::BOTH {
        let turn = per_turn(&project, 3, || project.prove(place, 1_000, CRITERIA));
        show(&format!("the first of 1000 criteria, {}", place.name()), turn, "× git status", None);
    }
}

/// Each turn is a new process here, and no agent's time is counted.
pub fn without_a_child() {
    println!("\n## The same in 1000 files, when auto-loop does not start the agent");
    let project = Project::with_files(1_000);
    let request = checklist(CRITERIA);
    let by_step = || {
        let start = project.call(["--agent", "none", &request]);
        drive(&project, &start, &[], &[project.call(["step"])])
    };
    show("auto-loop step", per_turn(&project, 5, by_step), "× git status", None);

    let call =
        json!({"tool_use_id": "call", "tool_name": "Bash", "tool_input": {"command": SERIAL}});
    let stop = project.hook("Stop", json!({"last_assistant_message": SERIAL}));
    let after = [project.hook("PostToolUse", call.clone()), stop];
    let before = [project.hook("PreToolUse", call)];
    let by_hooks = || drive(&project, &project.slash_command(&request), &before, &after);
    show(
        "a conversation, with one tool call",
        per_turn(&project, 5, by_hooks),
        "× git status",
        None,
    );
}

/// Plays the agent, with these calls around each edit, and returns the time that all calls took.
fn drive(project: &Project, start: &Call, before: &[Call], after: &[Call]) -> Duration {
    let mut time = start.time();
    for n in 1..=CRITERIA {
        let test = (format!("tests/{n}.sh"), format!("test -f src/{n}\n"));
        for (file, text) in [test, (format!("src/{n}"), "done\n".into())] {
            time += before.iter().map(Call::time).sum();
            project.write(&file, &text);
            time += after.iter().map(Call::time).sum();
        }
    }
    assert_eq!(project.checkpoint()["status"], "completed");
    time
}

/// Returns the median, over `rounds` runs from the same commit, of a turn's time over that of `git status`.
fn per_turn(project: &Project, rounds: usize, run: impl Fn() -> Duration) -> f64 {
    let start = project.git(&["rev-parse", "HEAD"]);
    let round = |_| {
        let baseline = medians(&[project.git_call(&["status"])], 15)[0];
        let turn = run() / (2 * CRITERIA as u32);
        project.call(["--archive"]).time();
        project.git(&["reset", "--hard", &start]);
        ratio(turn, baseline)
    };
    let mut ratios: Vec<_> = (0..rounds).map(round).collect();
    *ratios.select_nth_unstable_by(rounds / 2, f64::total_cmp).1
}
