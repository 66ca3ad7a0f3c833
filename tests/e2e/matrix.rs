//! What each command does to each kind of checkpoint, and what bad input is told.

use serde_json::json;

use crate::support::calc::*;
use crate::support::*;

fn unfinished() -> Project {
    let project = Project::shell();
    project.run(["--agent", "none", SUB]).exits(0);
    project
}

fn archives(project: &Project) -> usize {
    project.sh("ls .auto-loop/archive/*/checkpoint.json").lines().count()
}

#[test]
fn with_no_checkpoint() {
    let project = Project::shell();
    project.run(["--resume"]).exits(1).stderr_has("nothing to resume");
    project.run(["--archive"]).exits(0).stdout_has("nothing to archive");
    project.run(["--status"]).exits(0).stdout_has("no run");
    for command in
        [&["step"][..], &["--stop"], &["report"], &["waive", "why"], &["--accept"], &["--undo"]]
    {
        project.run(command).exits(1).stderr_has("no run");
    }
    assert!(!project.exists(".auto-loop") && !project.exists(".director-mode"));
    project.run(["--force", "--agent", "none", SUB]).exits(0);
}

#[test]
fn an_unfinished_run_is_kept_until_it_is_forced_out() {
    let project = unfinished();
    project.run(["step"]).exits(0);
    let before = project.checkpoint();
    project
        .run(["Another thing"])
        .exits(1)
        .stderr_has("iteration 1 of 20")
        .stderr_has("--resume")
        .stderr_has("--force");
    assert_eq!(project.checkpoint(), before);
    assert_eq!(project.run(["--status", "--json"]).exits(0).json(), before);
    project.run(["--resume"]).exits(0).stdout_has("# auto-loop: RED");

    project.run(["--force", "--agent", "none", "- [ ] Another"]).exits(0).stdout_has("archived");
    project.run(["--archive"]).exits(0);
    assert_eq!(archives(&project), 2);
    project.sh("ls .auto-loop/archive/*/logs/*.log");
    project.run(["--resume"]).exits(1);
}

#[test]
fn a_finished_run_says_so_and_makes_way() {
    let project = Project::shell();
    project.work(&sh::honest(&project), SUB).exits(0);
    let before = project.checkpoint();
    assert!(before["completed_at"].is_string());
    project.run(["--resume", "more please"]).exits(0).stdout_has("completed");
    assert_eq!(project.checkpoint(), before);
    project.run(["--agent", "none", "- [ ] Another"]).exits(0);
    assert_eq!(archives(&project), 1);
}

#[test]
fn a_live_driver_is_named() {
    let project = Project::shell();
    let mut run = project.spawn(["--agent-cmd", "touch began; sleep 600", SUB]);
    wait_until(|| project.exists("began"));
    let pid = run.pid();
    for args in [
        &["Another thing"][..],
        &["--resume"],
        &["--force", "Another thing"],
        &["--archive"],
        &["step"],
    ] {
        project.run(args).exits(1).stderr_has(&format!("pid {pid}"));
    }
    project.run(["--status"]).exits(0).stdout_has(&format!("pid {pid}"));
    run.signal(Signal::TERM);
    run.wait().exits(143);
}

#[test]
fn a_dry_run_runs_and_writes_nothing() {
    let project = Project::shell();
    let args = ["--dry-run", "--test", "touch ran", "--lint", "", "--agent-cmd", "touch ran", SUB];
    project.run(args).exits(0).stdout_has("1. Subtracts").stdout_has("test: touch ran");
    let checkpoint = project.run(["--json"].into_iter().chain(args)).exits(0).json();
    assert_eq!(checkpoint["request"], SUB);
    assert_eq!(checkpoint["max_iterations"], 20);
    assert_eq!(checkpoint["acceptance_criteria"][0]["id"], 1);
    assert_eq!(project.git(["status", "--porcelain", "--ignored"]), "");
    assert!(!project.exists(".git/auto-loop"));
    let many = project.run(["--dry-run", "--json", &"- [ ] One more\n".repeat(11)]).exits(0).json();
    assert_eq!(many["max_iterations"], 22);
}

#[test]
fn a_shell_script_checkpoint_resumes_with_its_done_items_unproved() {
    let project = Project::shell();
    let old = json!({
        "request": "Arithmetic", "current_iteration": 3, "max_iterations": 9, "status": "in_progress",
        "started_at": "2026-01-05T10:00:00Z", "last_test_result": "pass", "files_changed": ["calc.sh"],
        "acceptance_criteria": [
            {"id": 1, "description": "Adds", "done": true},
            {"id": 2, "description": "Subtracts", "done": false},
        ],
    });
    project.write(".auto-loop/checkpoint.json", old.to_string());
    project.run(["--agent", "none", "Another thing"]).exits(1).stderr_has("iteration 3 of 9");
    let agent = project.agent([sh::red(), sh::green()]);
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(3);
    assert_eq!(project.evidence(), ["unproved", "proved"]);
    assert_eq!(project.checkpoint()["current_iteration"], 4);
    assert_eq!(project.read(".auto-loop/logs/original-checkpoint.json"), old.to_string());
}

#[test]
fn a_shell_script_checkpoint_with_no_list_has_its_requests_and_says_what_leads_on() {
    let project = Project::shell();
    for (status, way_on) in
        [("max_iterations_reached", "--max-iterations 6"), ("in_progress", "--resume")]
    {
        let old = json!({
            "request": SUB, "current_iteration": 3, "max_iterations": 3, "status": status,
            "acceptance_criteria": [], "last_test_result": {"passed": 1},
        });
        project.write(".auto-loop/checkpoint.json", old.to_string());
        project.run(["--status"]).exits(0).stdout_has(way_on).stdout_lacks("auto-loop step");
    }
    let resume = ["--resume", "--agent", "none", "--max-iterations", "6"];
    project.run(resume).exits(0).stdout_has("RED, criterion 1 of 1");
}

#[test]
fn a_finished_run_tells_a_script_so_and_does_not_swallow_guidance() {
    let project = unfinished();
    project.run(["complete", "--failed", "too hard"]).exits(7).stdout_has("--max-iterations 21");
    for args in [["--resume", "--json"], ["step", "--json"]] {
        let line = project.run(args).exits(7).json();
        assert_eq!([&line["event"], &line["status"]], ["ended", "failed"]);
    }
    project.run(["--resume", "Try again"]).exits(7).stderr_has("guidance was not used");
    project
        .run(["--resume", "Try again", "--max-iterations", "21"])
        .exits(0)
        .stdout_has("Try again");
}

#[test]
fn a_request_without_its_quotes_is_told_so() {
    for line in ["add csv export", "check the login", "iterate fix it", "--dry-run iterate Fix"] {
        Project::without_git().run(line.split(' ')).exits(2).stderr_has("in quotes");
    }
}

#[test]
fn a_newer_checkpoint_is_refused_and_left_alone() {
    let project = Project::shell();
    project.write(".auto-loop/checkpoint.json", r#"{"version": 99, "status": "in_progress"}"#);
    for args in [&["--resume"][..], &["--status"], &["--agent", "none", SUB]] {
        project.run(args).exits(1).stderr_has("newer auto-loop");
    }
    assert_eq!(project.checkpoint()["version"], 99);
}

#[test]
fn bad_input_names_its_way_out_and_changes_nothing() {
    let project = Project::shell();
    for (args, code, message) in [
        (&["--agent", "none", " \n"][..], 1, "empty"),
        (&["--agent", "none", "--file", "absent.md"], 1, "cannot read the request in absent.md"),
        (&["--max-iteration", "3", SUB], 2, "--max-iterations"),
        (&["--max-iterations", "0", SUB], 2, "1 or more"),
        (&["--max-time", "5", SUB], 2, "30m"),
        (&["--status", SUB], 2, "cannot be used with"),
        (&["status"], 1, "auto-loop --status"),
        (&["reprot"], 1, "auto-loop report"),
        (&["calc.sh"], 1, "--file calc.sh"),
        (&["iterate", "calc.sh"], 1, "iterate --file calc.sh"),
        (&["continue"], 1, "auto-loop --resume"),
        (&[SUB], 1, "--agent none"),
    ] {
        project.run(args).exits(code).stderr_has(message);
    }
    project.write("auto-loop.toml", "tset = 'true'");
    project.run(["--agent", "none", SUB]).exits(1).stderr_has("tset");
    assert!(!project.exists(".auto-loop") && !project.exists(".director-mode"));
}

#[test]
fn outside_git_only_an_empty_folder_is_taken() {
    let project = Project::without_git();
    project.write("notes.txt", "");
    project.run(["--agent", "none", SUB]).exits(1).stderr_has("git init");
    assert!(!project.exists(".git"));
}

#[test]
fn another_branch_is_refused() {
    let project = unfinished();
    project.git(["switch", "-c", "other"]);
    project.run(["step"]).exits(1).stderr_has("git switch");
    project.run(["--resume"]).exits(1).stderr_has("git switch main");
    project.git(["branch", "-d", "main"]);
    project.run(["--resume"]).exits(1).stderr_has("git switch --create main");
}

#[test]
fn a_mistyped_gate_can_be_corrected() {
    let project = Project::shell();
    let start = project.run(["--agent", "none", "--test", "pytets -q", SUB]);
    start.exits(6).stdout_has("auto-loop --resume --test CMD");
    project.run(["--resume", "--test", "sh tests/add.sh"]).exits(0).stdout_has("RED");
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_an_error() {
    let project = unfinished();
    project
        .program("sh", ["-c", "auto-loop report > /dev/full"])
        .run()
        .exits(1)
        .stderr_has("stdout");
}
