//! What rests on the agent's word waits for the user.

use crate::support::calc::*;
use crate::support::*;

fn waived() -> (Project, ScriptedAgent) {
    let project = Project::shell();
    let agent = project.agent([
        turn().sh("auto-loop waive 'only docs'"),
        turn().write("README", "It subtracts.\n"),
        sh::red(),
        sh::green(),
    ]);
    project
        .work(&agent, SUB)
        .exits(3)
        .stdout_has("only docs")
        .stdout_has("+It subtracts.")
        .stdout_has("--accept");
    assert_eq!(project.evidence(), ["unproved"]);
    (project, agent)
}

#[test]
fn the_user_accepts_and_the_agent_cannot() {
    let (project, _agent) = waived();
    project.run(["--resume"]).exits(3);
    for args in [
        &["--accept"][..],
        &["--archive"],
        &["--undo"],
        &["--force", SUB],
        &["--resume", "--max-iterations", "99"],
    ] {
        project.auto_loop(args).env("CLAUDECODE", "1").run().exits(1).stderr_has("only the user");
    }
    project.run(["--accept", "7"]).exits(1).stderr_has("no review item 7");
    project.run(["--archive", "--json"]).exits(2);
    assert_eq!(project.run(["--accept", "1", "--json"]).exits(0).json()["status"], "completed");
    assert_eq!(
        (project.status(), project.evidence()),
        ("completed".into(), vec!["accepted".into()])
    );
    project.run(["report"]).exits(0).stdout_has("Accepted in review");
}

#[test]
fn guidance_reopens_an_unproved_criterion() {
    let (project, agent) = waived();
    project.run(["--resume", "It needs a test"]).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "red", "green"]);
    assert_eq!(project.evidence(), ["proved"]);
}

#[test]
fn an_item_that_is_sent_back_returns_until_it_is_put_right() {
    let project = Project::fixture("pytest");
    let setting = "addopts = '-q'\n";
    let agent = project.agent([
        py::red(),
        py::green().append("pyproject.toml", setting),
        turn(),
        turn().replace("pyproject.toml", setting, ""),
    ]);
    project.work(&agent, SUB).exits(3);
    project.run(["--resume", "Leave pytest alone"]).exits(3);
    assert!(agent.seen()[2].instruction.contains("pyproject.toml"));
    project.run(["--resume", "Really"]).exits(0);
    assert_eq!(project.evidence(), ["proved"]);
}

#[test]
fn a_waiver_turns_a_rejection_into_an_item() {
    let project = Project::fixture("pytest");
    let remove = py::green().remove("tests/test_add.py").sh("auto-loop waive add is going away");
    project
        .work(&project.agent([py::red(), remove]), SUB)
        .exits(3)
        .stdout_has("add is going away (fewer tests");
    assert_eq!(project.review(), ["waived"]);
}

#[test]
fn a_question_blocks_for_free_and_its_answer_is_passed_on() {
    let project = Project::shell();
    let agent = project.agent([turn().sh("auto-loop ask 'Below zero?'"), sh::red(), sh::green()]);
    project.work(&agent, SUB).exits(6).stdout_has("Below zero?");
    project.run(["--resume", "Yes"]).exits(0);
    assert!(agent.seen()[1].instruction.contains("Yes (in answer to: Below zero?)"));
    assert_eq!(project.checkpoint()["current_iteration"], 1);
}

#[test]
fn a_replay_that_cannot_run_is_neither_proof_nor_a_rejection() {
    let project = Project::shell();
    project.write(project.outside("library.sh"), "");
    project
        .write("tests/outside.sh", ". ../library.sh\n")
        .commit_all("Use a library beside the repository");
    let agent = project.agent([sh::red().append("calc.sh", "sub() { echo $(($1 - $2)); }\n")]);
    project.work(&agent, SUB).exits(3).stdout_lacks("rejected").stdout_has("scratch checkout");
    assert_eq!(project.evidence(), ["unproved"]);
}
