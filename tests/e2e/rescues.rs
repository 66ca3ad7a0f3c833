//! Whatever happens to work that the user had not committed, a copy outlives the run.

use crate::support::calc::{SUB, SUB_AND_MUL, sh};
use crate::support::{Outcome, Project, Signal, turn, wait_until};

/// Runs the commands that `board` gives for bringing work back, after git has dropped all that it may.
fn bring_back(project: &Project, board: &Outcome) {
    project.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    let (_, rest) = board.stdout.split_once("To bring back").unwrap_or_else(|| panic!("{board}"));
    let lines = rest.lines().skip(1).take_while(|line| !line.is_empty());
    for command in lines.skip(1).step_by(2) {
        project.sh(&format!("cd tests; {command}"));
    }
}

fn with_notes() -> Project {
    let project = Project::shell();
    project.write("notes", "old\n").commit_all("Add notes");
    project.write("notes", "old\nmine\n");
    project
}

#[test]
fn work_that_the_agent_destroys_comes_back_after_the_run_is_accepted() {
    const BIG: &str = "head -c 11000000 /dev/zero > big.bin";
    for (users, agents, check) in [
        ("echo mine >> notes", "echo new > notes", "grep mine notes"),
        ("echo mine >> notes", "rm notes", "grep mine notes"),
        ("echo mine >> notes", "git stash -q -- notes", "grep mine notes"),
        ("rm notes", "git checkout notes", "! test -e notes"),
        ("echo mine > \"it's *\"", "echo new > \"it's *\"", "grep mine \"it's *\""),
        ("mkdir a; echo mine > a/draft", "rm -r a", "grep mine a/draft"),
        ("mkdir a; echo A_KEY=mine-1234 > a/.env", "git clean -fdq a", "grep mine a/.env"),
        (BIG, "git clean -fq big.bin", "test $(wc -c < big.bin) = 11000000"),
        ("echo .env > .git/info/exclude; echo A=mine > .env", "echo A= > .env", "grep mine .env"),
        (
            "echo mine >> notes; git add notes; echo old > notes",
            "git reset -q",
            "git show :notes | grep mine",
        ),
        ("rm -rf .git; git init -q", "rm notes", "grep old notes"),
    ] {
        let project = Project::shell();
        project.write("notes", "old\n").commit_all("Add notes");
        project.sh(users);
        project.work(&project.agent([sh::red(), sh::green().sh(agents)]), SUB).exits(3);
        assert_eq!(project.review(), ["edits_lost"], "{agents}");
        bring_back(&project, &project.run(["--accept"]).exits(0));
        project.sh(check);
    }
}

#[test]
fn a_copy_of_a_secret_is_in_no_git_object_and_goes_if_it_is_not_needed() {
    let project = Project::shell();
    project.write(".env", "A_KEY=mine-1234\n");
    let id = project.git(["hash-object", ".env"]);
    let agent = project.agent([sh::red(), sh::green().append(".env", "PORT=80\n")]);
    project.work(&agent, SUB).exits(0).stdout_lacks("To bring back");
    project.program("git", ["cat-file", "-e", &id]).run().exits(1);
    project.sh("! grep -r mine-1234 .git .auto-loop ~/.local");
}

#[test]
fn a_line_of_the_users_that_the_agent_changes_has_a_copy_and_one_item() {
    let project = with_notes();
    project.write("notes", "old\nmine\nmore\n");
    let green = sh::green().replace("notes", "more", "else");
    let ended = project.work(&project.agent([sh::red(), green]), SUB).exits(3);
    assert_eq!(project.review(), ["uncommitted"]);
    bring_back(&project, &ended);
    assert_eq!(project.read("notes"), "old\nmine\nmore\n");
}

#[test]
fn edits_that_were_removed_before_a_kill_are_kept_and_named() {
    for way_on in [&["--resume"][..], &["step"], &["--archive"]] {
        let project = with_notes();
        let agent = project.agent([sh::red().sh("git checkout ."), turn(), sh::green()]);
        let start = project.auto_loop(["--agent-cmd", agent.command(), SUB]);
        start.env("AUTO_LOOP_CRASH_AT", "after-agent").run().dies_of(Signal::ABORT);
        let went_on = project.run(way_on);
        bring_back(&project, &if way_on == ["step"] { project.run(["--status"]) } else { went_on });
        assert_eq!(project.read("notes"), "old\nmine\n", "{way_on:?}");
    }
}

#[test]
fn a_resume_before_the_step_does_not_hide_a_loss() {
    let project = with_notes();
    project.run(["--agent", "none", SUB]).exits(0);
    project.sh("git checkout .");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.review(), ["edits_lost"]);
}

#[test]
fn what_the_user_throws_away_while_the_run_is_stopped_is_no_loss() {
    let project = with_notes();
    project.sh("git stash -q; echo mine >> notes; echo A=b > .env");
    let agent = project.agent([sh::red().sh("touch .auto-loop/stop"), sh::green()]);
    project.work(&agent, SUB).exits(4);
    project.sh("git checkout notes; git stash drop; rm .env");
    project.run(["--resume"]).exits(0).stdout_lacks("To bring back");
    assert_eq!(project.git(["stash", "list"]), "");
}

#[test]
fn a_stash_that_the_agent_pops_stays_out_of_the_commit_and_on_the_stack() {
    for agents in
        ["git stash; git stash pop", "git stash apply", "git stash clear; git gc -q --prune=now"]
    {
        let project = with_notes();
        project.sh(
            "echo mine > draft; { echo '# mine'; git show :calc.sh; } > calc.sh; git stash -qu",
        );
        let stashes = project.git(["stash", "list", "--format=%H %gs"]);
        let both_halves = turn()
            .sh(agents)
            .write("tests/sub.sh", ". ./calc.sh; sub")
            .append("calc.sh", "sub() { :; }\n");
        project.work(&project.agent([both_halves]), SUB).exits(0);
        assert!(!project.git(["log", "-p"]).contains("mine"), "{agents}");
        assert_eq!(project.git(["stash", "list", "--format=%H %gs"]), stashes, "{agents}");
    }
}

/// Starts a run, and signals it once its commit hook has put the user's edits aside and hangs.
fn interrupt_hook(project: &Project, signal: Signal) -> crate::support::ScriptedAgent {
    let agent = sh::honest(project);
    project
        .write("../hangs", "")
        .write("calc.sh", "# mine\n".to_owned() + &project.read("calc.sh"));
    let mut running = project.spawn(["--agent-cmd", agent.command(), SUB]);
    wait_until(|| !project.exists("../hangs"));
    assert_eq!(project.read("notes"), "old\n");
    running.signal_group(signal);
    running.wait();
    agent
}

fn finishes_with_the_edits_in_place(project: &Project) {
    project.run(["--resume"]).exits(0);
    assert_eq!(project.git(["diff", "--numstat"]), "1\t0\tcalc.sh\n1\t0\tnotes");
}

#[test]
fn the_real_pre_commit_brings_edits_back_however_the_run_dies() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let project = with_notes();
        project.use_pre_commit("sh -c '! rm ../hangs || sleep 600'");
        let _agent = interrupt_hook(&project, signal);
        finishes_with_the_edits_in_place(&project);
    }
}

#[test]
fn edits_that_a_hook_never_brings_back_are_put_back() {
    for signal in [Signal::INT, Signal::KILL] {
        let project = with_notes();
        project.write_script(".git/hooks/pre-commit", "git checkout .; ! rm ../hangs || sleep 600");
        let _agent = interrupt_hook(&project, signal);
        assert!(signal == Signal::KILL || project.read("notes").contains("mine"));
        finishes_with_the_edits_in_place(&project);
    }
}

#[test]
fn work_that_the_agent_brings_back_is_no_loss_and_is_not_committed() {
    let project = with_notes();
    let agent = project.agent([sh::red().sh("git stash -q"), sh::green().sh("git stash pop -q")]);
    project.work(&agent, SUB).exits(0).stdout_lacks("To bring back");
    assert_eq!(project.git(["diff", "--name-only"]).trim(), "notes");
}

#[test]
fn work_that_comes_back_in_a_later_cycle_is_not_committed() {
    let project = with_notes();
    let (stash, pop) = (sh::red().sh("git stash -q"), sh::second_green().sh("git stash pop -q"));
    let agent = project.agent([stash, sh::green(), sh::second_red(), pop]);
    project.work(&agent, SUB_AND_MUL).exits(3);
    assert_eq!(project.git(["show", "HEAD:notes"]).trim(), "old");
}

#[test]
fn work_that_the_challenge_rolls_back_in_is_neither_lost_nor_dropped() {
    let project = with_notes();
    let agent = project.agent([sh::red(), sh::green(), turn().sh("git checkout -q notes")]);
    project.run(["--no-refactor", "--challenge", "--agent-cmd", agent.command(), SUB]).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "challenge"]);
    assert_eq!((project.read("notes"), project.notes()), ("old\nmine\n".into(), vec![]));
}

#[test]
fn a_commit_names_only_the_files_that_it_holds() {
    let project = with_notes();
    let agent = project.agent([sh::red().sh("git stash -q"), sh::green()]);
    project.work(&agent, SUB).exits(3);
    let commit = project.changelog().into_iter().find(|it| it["event_type"] == "commit").unwrap();
    assert_eq!(commit["files"], serde_json::json!(["calc.sh", "tests/sub.sh"]));
}
