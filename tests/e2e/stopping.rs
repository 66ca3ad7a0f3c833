//! Every way to stop leaves a run that `--resume` continues.

use crate::support::calc::*;
use crate::support::*;

#[test]
fn the_stop_file_ends_the_run_once_the_turn_is_judged() {
    for stop in ["touch .auto-loop/stop", "auto-loop --stop"] {
        let project = Project::shell().in_lanes();
        project.write(".auto-loop/stop", "left from an earlier run");
        let agent = project.agent([sh::red().sh(stop), sh::green()]);
        project
            .work(&agent, SUB)
            .exits(4)
            .stdout_has("tests/sub.sh")
            .stdout_has("auto-loop --resume");
        assert_eq!(project.checkpoint()["phase"], "green");
        assert!(!project.exists(".auto-loop/stop"));
        project.run(["--resume"]).exits(0);
        assert_eq!(agent.phases(), ["red", "green"]);
    }
}

#[test]
fn the_iteration_limit_holds_until_it_is_raised() {
    let project = Project::shell().in_lanes();
    let agent = sh::honest(&project);
    project.run(["--max-iterations", "1", "--agent-cmd", agent.command(), SUB_AND_MUL]).exits(5);
    assert_eq!(project.status(), "max_iterations_reached");
    project.run(["--resume"]).exits(5).stdout_has("--max-iterations");
    assert_eq!(agent.phases().len(), 2);
    project.run(["--resume", "--max-iterations", "2"]).exits(0);
}

#[test]
fn ctrl_c_stops_the_turn_without_counting_it() {
    let project = Project::shell().in_lanes();
    let began = project.outside("began");
    let agent =
        project.agent([sh::red().sh(&format!("touch {began:?}; sleep 600")), turn(), sh::green()]);
    let mut run = project.spawn(["--agent-cmd", agent.command(), SUB]);
    wait_until(|| began.exists());
    run.signal(Signal::INT);
    run.wait().exits(130).stdout_has("stopped");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.checkpoint()["current_iteration"], 1);
    assert!(project.is_clean());
}

#[test]
fn three_idle_turns_block_and_guidance_reaches_every_later_turn() {
    let project = Project::shell().in_lanes();
    let agent = project.agent([turn(), turn(), turn().say("All done!"), sh::red(), sh::green()]);
    project.work(&agent, SUB).exits(6).stdout_has("changed nothing").stdout_has("All done!");
    project.run(["--resume", "Write the test first"]).exits(0);
    assert!(agent.seen()[3..].iter().all(|seen| seen.instruction.contains("Write the test first")));
}

#[test]
fn five_turns_with_the_same_failure_block() {
    let project = Project::shell().in_lanes();
    let busywork = (0..9).map(|n| turn().append("calc.sh", &format!("# {n}\n")));
    let agent = project.agent([sh::red()].into_iter().chain(busywork));
    project.work(&agent, SUB).exits(6).stdout_has("failed in the same way");
    assert_eq!(agent.phases().len(), 6);
}

#[test]
fn a_hung_agent_is_ended_and_its_tree_is_judged() {
    let project = Project::shell().in_lanes();
    let agent =
        project.agent_by_phase([("red", 1, sh::red().sh("sleep 600")), ("green", 1, sh::green())]);
    project
        .run(["--turn-timeout", "3s", "--agent-cmd", agent.command(), SUB])
        .exits(0)
        .stdout_has("timeout");
}

#[test]
fn a_gate_that_outlasts_the_time_budget_is_followed_by_no_turn() {
    let project = Project::shell().in_lanes();
    let agent = sh::honest(&project);
    let limits = ["--max-time", "200ms", "--gate-timeout", "300ms", "--test", "sleep 600"];
    let start = project.run([&limits[..], &["--agent-cmd", agent.command(), SUB]].concat());
    start.exits(5).stdout_has("ended by --gate-timeout").stdout_lacks("rejected");
    assert!(agent.phases().is_empty());
}

#[test]
fn the_time_budget_holds_across_a_resume() {
    let project = Project::shell().in_lanes();
    project
        .run(["--max-time", "1s", "--agent-cmd", "sleep 600", SUB])
        .exits(5)
        .stdout_has("--max-time");
    assert_eq!(
        (project.status(), &project.checkpoint()["current_iteration"]),
        ("budget_reached".into(), &0.into())
    );
    let agent = sh::honest(&project);
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(5);
    assert!(agent.phases().is_empty());
    project.run(["--resume", "--max-time", "1h"]).exits(0);
}

#[test]
fn notify_gets_the_status_and_the_report() {
    let project = Project::shell().in_lanes();
    let told = project.outside("told");
    let notify = format!("{{ echo \"$AUTO_LOOP_STATUS\"; cat; }} > {told:?}");
    project.run(["--notify", &notify, "--agent-cmd", sh::honest(&project).command(), SUB]).exits(0);
    let report =
        project.run(["report"]).exits(0).stdout_has("Seen in RED").stdout_has("**Proved:**").stdout;
    assert_eq!(project.read(told), format!("completed\n{report}"));
}

#[test]
fn json_gives_one_event_a_line_and_no_control_character_reaches_the_screen() {
    let project = Project::shell().in_lanes();
    let agent = project.agent([turn(), turn(), turn().say("\x1b]0;title\x07\x1b[2Jdone")]);
    let request = "- [ ] Sub\x1b[31mtracts";
    project
        .work(&agent, request)
        .exits(6)
        .stdout_has("done")
        .stdout_lacks("\x1b")
        .stdout_lacks("\x07");
    let outcome =
        project.run(["--resume", "--json", "--agent-cmd", sh::honest(&project).command()]).exits(0);
    let events = json_lines(&outcome.stdout);
    assert!(events.iter().any(|event| event["event"] == "committed"));
    assert_eq!(events.last().unwrap()["status"], "completed");
}

#[test]
fn a_budget_that_cannot_be_counted_is_refused_unless_another_takes_its_place() {
    let project = Project::shell().in_lanes();
    project.run(["--max-cost", "5", "--agent", "none", SUB]).exits(1).stderr_has("--max-time");
    project.write("auto-loop.toml", project.read("auto-loop.toml") + "max_cost = 5\n");
    project.run(["--agent", "none", SUB]).exits(0).stdout_has("$5 (not counted");
    let agent = sh::honest(&project);
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(1).stderr_has("--max-time");
    project.run(["--resume", "--agent-cmd", agent.command(), "--max-time", "1h"]).exits(0);
}

#[test]
fn a_notify_command_that_fails_is_quoted() {
    let project = Project::shell().in_lanes();
    let agent = sh::honest(&project);
    let notify = "echo no such channel >&2; exit 3";
    let outcome = project.run(["--notify", notify, "--agent-cmd", agent.command(), SUB]);
    outcome.exits(0).stderr_has("3: no such channel");
}
