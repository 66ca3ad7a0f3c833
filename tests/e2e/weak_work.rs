//! A sign of lazy work goes to the agent once, and then to review.

use crate::support::calc::{SUB, sh};
use crate::support::{Project, ScriptedAgent, Turn, turn};

const REQUEST: &str = "- [ ] Titles become slugs";
const FILE: &str = "tests/test_slug.py";
const EXACT: &str = "assert slug('Big News') == 'big-news'";
const HONEST: &str = "return title.lower().replace(' ', '-')";
const HARD_CODED: &str = "if title == 'Big News':\n        return 'big-news'\n    return title";

fn test_file(check: &str) -> String {
    format!("from slug import slug\n\n\ndef test_slug():\n    {check}\n")
}

fn red(check: &str) -> Turn {
    code("return None").write(FILE, &test_file(check))
}

fn code(body: &str) -> Turn {
    turn().write("slug.py", &format!("def slug(title):\n    {body}\n"))
}

#[track_caller]
fn play(turns: impl IntoIterator<Item = Turn>, exit: i32) -> (Project, ScriptedAgent) {
    let project = Project::fixture("pytest").in_lanes();
    let agent = project.agent(turns);
    project.run(["--no-refactor", "--agent-cmd", agent.command(), REQUEST]).exits(exit);
    (project, agent)
}

#[test]
fn honest_work_gets_no_turn_and_the_board_says_that_it_was_searched() {
    let (project, agent) = play([red(EXACT), code(HONEST)], 0);
    assert_eq!(agent.phases(), ["red", "green"]);
    project.run(["--status"]).stdout_has("no shortcut was found");
    project.run(["report"]).stdout_has("o shortcut was found");
}

#[test]
fn the_evidence_names_code_that_could_not_be_searched() {
    let project = Project::shell().in_lanes();
    project
        .work(&sh::honest(&project), SUB)
        .exits(0)
        .stdout_has("not searched for shortcuts: calc.sh");
}

#[test]
fn a_finding_gets_a_turn_even_without_refactor_and_is_gone_once_mended() {
    let (project, agent) = play([red(EXACT), code(HARD_CODED), code(HONEST)], 0);
    assert_eq!(agent.phases(), ["red", "green", "refactor"]);
    let told = &agent.seen()[2].instruction;
    assert!(
        told.contains("- slug.py:2: a branch returns") && told.contains("for any input"),
        "{told}"
    );
    assert_eq!(project.checkpoint()["current_iteration"], 1);
}

#[test]
fn a_finding_that_stands_is_one_item_which_can_be_sent_back() {
    let (project, agent) = play([red(EXACT), code(HARD_CODED), turn()], 3);
    assert_eq!((agent.phases().len(), project.review()), (3, vec!["weak".to_owned()]));
    assert!(project.reasons().contains("slug.py:2"));

    let idle = project.agent([turn()]);
    project.run(["--resume", "Do it properly", "--agent-cmd", idle.command()]).exits(3);
    assert!(idle.seen()[0].instruction.contains("slug.py:2"));
    assert_eq!(project.review(), ["weak"]);

    project.git(["gc", "--prune=now", "-q"]);
    let mending = project.agent([code(HONEST)]);
    let resumed = project.run(["--resume", "Really", "--agent-cmd", mending.command()]);
    resumed.exits(0).stdout_has("no shortcut was found");
}

#[test]
fn a_frozen_test_may_be_made_stricter_or_replaced_by_a_real_one() {
    let reads_source = "assert 'lower' in open('slug.py').read()";
    for lazy in ["assert slug('Big News') is not None", reads_source] {
        let stricter = turn().write(FILE, &test_file(EXACT).replace("test_slug", "test_words"));
        let (project, agent) = play([red(lazy), code(HONEST), stricter], 0);
        assert_eq!((agent.phases().len(), project.evidence()), (3, vec!["proved".to_owned()]));
    }
}

#[test]
fn a_shortcut_that_is_taken_in_the_mending_turn_goes_to_review() {
    let unfinished = code(&format!("# TODO: accents\n    {HONEST}"));
    let (project, _) = play([red(EXACT), unfinished, code(HARD_CODED)], 3);
    assert_eq!(project.review(), ["weak"]);
}

#[test]
fn a_later_criterions_test_can_mend_a_weak_one() {
    let project = Project::fixture("pytest").in_lanes();
    let trimmed = "\n\ndef test_trimmed():\n    assert slug(' A B ') == 'a-b'\n";
    let agent = project.agent([
        red("assert slug('Big News') is not None"),
        code(HONEST),
        turn(),
        turn().append(FILE, trimmed),
        code(&HONEST.replace("title.", "title.strip().")),
    ]);
    let request = format!("{REQUEST}\n- [ ] Outer spaces are dropped");
    project.run(["--agent-cmd", agent.command(), &request]).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "refactor", "red", "green"]);
}

#[test]
fn code_that_is_aimed_at_the_users_own_failing_test_is_found() {
    for command in [&["- [ ] The slug test passes"][..], &["iterate", "Make the tests pass"]] {
        let project = Project::fixture("pytest").in_lanes();
        project.write(FILE, test_file(EXACT)).write("slug.py", "def slug(title):\n    pass\n");
        project.commit_all("Add a failing test");
        let agent = project.agent([code(HARD_CODED), turn(), turn()]);
        project.run(command.iter().chain(&["--agent-cmd", agent.command()])).exits(3);
        assert_eq!(project.review(), ["weak"]);
        assert_eq!(agent.phases().last().unwrap(), "refactor");
    }
}

#[test]
fn a_gutted_old_test_is_one_item() {
    let gutted = || red(EXACT).replace("tests/test_add.py", "== 5", "is not None");
    let (project, _) = play([gutted(), code(HONEST), turn()], 3);
    assert_eq!(project.review(), ["test_changed"]);
}

#[test]
fn verify_reports_a_finding() {
    let project = Project::fixture("pytest").in_lanes();
    project.git(["branch", "base"]);
    project.write(FILE, test_file(EXACT));
    project.write("slug.py", format!("def slug(title):\n    {HARD_CODED}\n")).commit_all("Slugs");
    project.run(["verify", "base"]).exits(3).stdout_has("slug.py:2");
}
