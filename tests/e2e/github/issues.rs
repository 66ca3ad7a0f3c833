//! `--issue` takes a request that anyone may have written.

use serde_json::{Value, json};

use super::hosted;
use crate::support::*;

const WITH_CHECK: &str = "- [ ] Is marked (check: `touch \"$HOME/ran\"`)\r\n";

fn dry_run(project: &Project, issue: &str) -> Outcome {
    project.run(["--issue", issue, "--agent", "none", "--dry-run", "--json"])
}

fn descriptions(run: &Value) -> Vec<&str> {
    let criteria = run["acceptance_criteria"].as_array().unwrap();
    criteria.iter().map(|it| it["description"].as_str().unwrap()).collect()
}

#[test]
fn an_issue_is_read_by_its_number_or_its_url() {
    let (project, github) = hosted();
    github.add_issue(
        "stranger",
        "Add `$(maths)`",
        "Please.\r\n\r\n- [ ] Subtracts\r\n- [ ] Divides",
    );
    for name in ["12", "#12", "http://github.localhost/team/calc/issues/12#issuecomment-1"] {
        let run = dry_run(&project, name).exits(0).json();
        assert_eq!(descriptions(&run), ["Subtracts", "Divides"]);
        assert_eq!(run["intake"]["issue"]["number"], 12);
    }
    github.change(|state| {
        let issue = &mut state["issues"]["team/calc/12"];
        (issue["body"], issue["user"], issue["state"]) =
            (json!(null), json!(null), json!("closed"));
    });
    project
        .run(["iterate", "--issue", "12", "--agent", "none", "--dry-run"])
        .exits(0)
        .stdout_has("$(maths)")
        .stderr_has("team/calc#12 is closed");
    github.add_issue("stranger", "The tests pass", "");
    assert_eq!(descriptions(&dry_run(&project, "12").exits(0).json()), ["The tests pass"]);
}

#[test]
fn only_the_checks_of_an_author_who_can_write_here_are_run() {
    for (author, is_trusted) in [("writer", true), ("stranger", false), ("robot[bot]", false)] {
        let (project, github) = hosted();
        github.add_issue(author, "Mark it", WITH_CHECK);
        let outcome = project.run(["--issue", "12", "--agent", "none"]);
        assert_eq!(project.home().join("ran").exists(), is_trusted, "{outcome}");
        assert_eq!(outcome.stderr.contains("were left out"), !is_trusted, "{outcome}");
        assert_eq!(project.checkpoint().to_string().contains("touch"), is_trusted);
    }
}

#[test]
fn owning_the_issues_own_repository_earns_no_trust() {
    let (project, github) = hosted();
    github.add_issue("stranger", "Mark it", WITH_CHECK);
    github.change(|state| {
        state["repositories"]["stranger/own"] = json!("");
        state["permissions"]["stranger/own/stranger"] = json!("admin");
        state["issues"]["stranger/own/1"] = state["issues"]["team/calc/12"].clone();
    });
    let run = dry_run(&project, "http://github.localhost/stranger/own/issues/1").exits(0).json();
    assert_eq!(descriptions(&run), ["Is marked"]);
}

#[test]
fn what_keeps_an_issue_from_being_read_is_named_with_its_remedy() {
    let (project, github) = hosted();
    let with_token = |token| project.auto_loop(["--issue", "12"]).env("GH_TOKEN", token);
    with_token("")
        .env("GH_HOST", "")
        .run()
        .exits(1)
        .stderr_has("not signed in")
        .stderr_has("gh auth login");
    with_token("expired").run().exits(1).stderr_has("Bad credentials").stderr_has("gh auth login");
    dry_run(&project, "12").exits(1).stderr_has("team/calc#12: Not Found").stderr_has("can see it");
    dry_run(&project, "twelve").exits(2).stderr_has("an issue's number");

    // To go on without the checks would pass for the author's own choice.
    github.add_issue("writer", "Mark it", WITH_CHECK);
    github.change(|state| state["rate_limited"] = json!("/permission"));
    dry_run(&project, "12").exits(1).stderr_has("rate limit exceeded").stderr_has("to reset");
    github.change(|state| state["issues"]["team/calc/12"]["pull_request"] = json!({}));
    dry_run(&project, "12").exits(1).stderr_has("is a pull request");

    project.git(["remote", "remove", "origin"]);
    dry_run(&project, "12").exits(1).stderr_has("git remote add");
    fs_err::remove_file(project.bin().join("gh")).unwrap();
    dry_run(&project, "12").exits(1).stderr_has("gh, is not on PATH").stderr_has("install it");
    assert!(!project.exists(".auto-loop"));
}
