//! `plan` prints a file that a start reads, and leaves the project as it was.

use crate::support::{Project, multipliers, turn};

#[test]
fn a_request_that_has_its_order_takes_no_turn_and_reads_back_the_same() {
    let project = Project::shell();
    let agent = project.agent([]);
    let tasks = r#"{"name": "Sums", "tasks": [
        {"id": 1, "title": "Adds", "status": "done"},
        {"id": 2, "title": "Subtracts (check: `true`)", "details": "Of two numbers.\n\n- [ ] even odd ones"},
        {"id": 3, "title": "Divides", "dependencies": [2]}]}"#;
    project.write("tasks.json", tasks);
    let plan =
        project.run(["plan", "--file", "tasks.json", "--agent-cmd", agent.command()]).exits(0);
    project.write("plan.md", &plan.stdout);
    let read = |file| project.run(["--dry-run", "--json", "--file", file]).exits(0).json();
    let (before, after) = (read("tasks.json"), read("plan.md"));
    for field in ["acceptance_criteria", "title"] {
        assert_eq!(before[field], after[field]);
    }
    assert!(agent.seen().is_empty() && !project.exists(".auto-loop"));
}

#[test]
fn the_agents_criteria_lose_their_ticks_and_checks_and_are_still_challenged() {
    let project = Project::shell();
    let list =
        "- [x] times1 multiplies by 2 (check: `true`)\n- [ ] times2 multiplies by 3 (after: 1)\n";
    let planner = project.agent([turn().write(".auto-loop/criteria.md", list).write("junk", "")]);
    let plan =
        project.run(["plan", "Multiply by 2 and 3", "--agent-cmd", planner.command()]).exits(0);
    let expected = "<!-- auto-loop plan -->\n\n> Multiply by 2 and 3\n\n## Criteria that the agent wrote\n\n\
        1. [ ] times1 multiplies by 2\n2. [ ] times2 multiplies by 3 (after: 1)\n";
    assert_eq!(plan.stdout, expected);
    assert!(planner.seen()[0].instruction.contains("(after: 1, 2)"));
    assert!(project.is_clean() && !project.exists(".auto-loop"));
    assert_eq!(project.sh("find ~ -name junk"), "");

    let (agent, file) = (project.multiplier(""), project.outside("plan.md"));
    project.write(&file, expected);
    project.run(["--agent-cmd", &agent.command(), "--file", file.to_str().unwrap()]).exits(0);
    assert_eq!(agent.turns(), "red-1 green-1 red-2 green-2 challenge-");
    assert_eq!(project.checkpoint()["request"], "Multiply by 2 and 3\n");
    assert_eq!(project.run(["plan", "--current"]).exits(0).stdout, expected);
}

#[test]
fn a_turn_adds_the_order_and_nothing_else_beside_a_run_that_is_under_way() {
    let project = Project::shell();
    project.run(["--agent", "none", "- [ ] Subtracts"]).exits(0);
    let checkpoint = project.checkpoint();
    let agent = project.multiplier(
        "plan-) sed -i.old '1s/multiplies.*/is easy (after: 2)/' .auto-loop/criteria.md ;;",
    );
    project
        .run(["plan", &multipliers(&["", ""]), "--agent-cmd", &agent.command()])
        .exits(0)
        .stdout_has("## Criteria\n\n1. [ ] times1 multiplies by 2 (after: 2)\n");
    assert_eq!((agent.turns().as_str(), project.checkpoint()), ("plan-", checkpoint));
}

#[test]
fn a_plan_that_could_not_be_made_prints_nothing() {
    let project = Project::without_git();
    let plan =
        |flags: [&str; 2]| project.run(["plan", "Add some sums"].into_iter().chain(flags)).exits(1);
    assert_eq!(plan(["--agent", "none"]).stderr_has("no agent to list them").stdout, "");
    assert_eq!(plan(["--agent-cmd", "auto-loop ask Which"]).stderr_has("asks: Which").stdout, "");
    project
        .run(["plan", &multipliers(&["", ""]), "--agent", "none"])
        .exits(0)
        .stderr_has("independent");
}

#[test]
fn a_word_that_is_no_request_is_refused_with_a_command_that_works() {
    let project = Project::shell();
    project.run(["plan", "calc.sh"]).exits(1).stderr_has("`auto-loop plan --file calc.sh`");
    project.run(["test"]).exits(1).stderr_has("`auto-loop check`");
}
