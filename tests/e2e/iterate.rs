//! `iterate`: attempts, without test-driven phases.

use serde_json::json;

use crate::support::*;

fn broken() -> Project {
    let project = Project::shell().in_lanes();
    project.write("calc.sh", "add() { echo 0; }\n").commit_all("Break add");
    project
}

fn fix() -> Turn {
    turn().write("calc.sh", "add() { echo $(($1 + $2)); }\n")
}

fn iterate(project: &Project, agent: &ScriptedAgent, args: &[&str]) -> Outcome {
    project.run(["iterate", "--agent-cmd", agent.command()].iter().chain(args))
}

#[test]
fn the_failing_gates_are_the_criteria_and_attempts_carry_what_was_learned() {
    let project = broken();
    let note = "auto-loop record --failure --action 'tried 1' --learning 'not a constant' --next 'use both'";
    let guess = |n| turn().write("calc.sh", &format!("add() {{ echo {n}; }}\n"));
    let agent = project.agent([guess(1).sh(note), guess(2), guess(1), fix()]);
    iterate(&project, &agent, &["Fix the sums"]).exits(0).stdout_has("tried 1");

    let seen = agent.seen();
    assert!(
        seen.iter().all(
            |seen| seen.phase == "attempt" && seen.instruction.contains("failed: tests/add.sh")
        )
    );
    assert!(seen[1..].iter().all(|seen| seen.instruction.contains("not a constant")));
    assert!(seen[3].instruction.contains("already tried in attempt 1"));
    let checkpoint = project.checkpoint();
    assert_eq!(checkpoint["attempts"][0]["next_approach"], "use both");
    assert_eq!(checkpoint["attempts"][1]["action"], "changed calc.sh");
    assert_eq!(checkpoint["attempts"][3]["outcome"], "success");
    assert_eq!(checkpoint["key_learnings"], json!(["not a constant"]));
    assert_eq!(project.subjects()[2..], ["Fix the sums"]);
    project.run(["report"]).exits(0).stdout_has("Attempt 1, tried 1");
}

#[test]
fn it_starts_on_a_project_that_does_not_compile() {
    let project = Project::fixture("cargo").in_lanes();
    project
        .write("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 {\n    a +\n}\n")
        .commit_all("Break the build");
    let agent = project.agent([turn().replace("src/lib.rs", "a +", "a + b")]);
    iterate(
        &project,
        &agent,
        &["Fix the build", "--criteria", "tests pass", "--criteria", "builds clean"],
    )
    .exits(0);
    assert_eq!(project.evidence(), ["checked", "checked"]);
}

#[test]
fn with_nothing_failing_it_asks_for_a_criterion() {
    let project = Project::shell();
    iterate(&project, &project.agent([]), &["Make it better"]).exits(1).stderr_has("--criteria");
    assert!(!project.exists(".auto-loop"));
}

#[test]
fn out_of_attempts_is_failed_until_the_user_allows_more() {
    let project = broken();
    let goal = project.outside("goal.md");
    project.write(&goal, "## Iteration Goal\nFix the sums\n\n## Success Criteria\n- [ ] Tests pass\n\n## Max Attempts\n2\n");
    let claim = || turn().sh("auto-loop complete --success 'it works'");
    let agent = project.agent([claim(), claim(), fix()]);
    iterate(&project, &agent, &["--file", goal.to_str().unwrap()])
        .exits(7)
        .stdout_has("--max-attempts");
    let checkpoint = project.checkpoint();
    assert!(checkpoint["completed_at"].is_string() && checkpoint["summary"].is_string());
    project.run(["--resume"]).exits(7);
    project.run(["--resume", "--max-attempts", "3"]).exits(0);
}

#[test]
fn the_agent_may_give_up() {
    for (flag, status) in [("--failed", "failed"), ("--abandoned", "abandoned")] {
        let project = broken();
        project.run(["iterate", "Fix the sums", "--agent", "none"]).exits(0);
        project.run(["complete", flag, "no way"]).exits(7);
        assert_eq!(
            (project.status(), &project.checkpoint()["summary"]),
            (status.into(), &json!("no way"))
        );
    }
}

#[test]
fn a_criterion_with_no_command_rests_on_the_agents_word() {
    let project = broken();
    let agent = project.agent([fix(), turn().sh("auto-loop complete --success 'reads well'")]);
    iterate(&project, &agent, &["Fix", "--criteria", "tests pass", "--criteria", "It reads well"])
        .exits(3);
    assert_eq!(project.evidence(), ["checked", "unproved"]);
    assert_eq!(project.checkpoint()["attempts"][0]["criteria_met"], json!([1]));
}

#[test]
fn a_question_is_no_rejection_and_a_recorded_success_is_a_claim() {
    let project = Project::shell().in_lanes();
    project.run(["iterate", "Explain", "--criteria", "It reads well", "--agent", "none"]).exits(0);
    project.run(["ask", "For whom?"]).exits(0);
    project.run(["step"]).exits(6);
    project.run(["--resume", "Children"]).exits(0).stdout_lacks("sent back");
    project.write("README", "It adds.\n");
    project.sh("auto-loop record --success --action began --learning none --next finish");
    project.run(["step"]).exits(0).stdout_has("has not said that it is done");
    project.run(["record", "--success", "--action", "wrote it", "--learning", "none"]).exits(0);
    project.run(["step"]).exits(3).stdout_has("the agent says: wrote it");
    assert_eq!(project.checkpoint()["current_iteration"], 2);
}

#[test]
fn the_guards_on_tests_hold() {
    let project = broken();
    let agent = project.agent([turn().write("tests/add.sh", "true\n")]);
    iterate(&project, &agent, &["Fix the sums", "--max-iterations", "1"])
        .exits(7)
        .stdout_has("changed to fit the code");
}

#[test]
fn two_notes_on_one_attempt_keep_both_learnings() {
    let project = broken();
    let notes = "auto-loop record --action a --learning first; auto-loop record --action b --learning second";
    iterate(&project, &project.agent([fix().sh(notes)]), &["Fix it"]).exits(0);
    assert_eq!(project.checkpoint()["key_learnings"][0], "first; second");
}
