//! `--pr` pushes what has landed, and keeps one pull request up to date.

use serde_json::json;

use super::hosted;
use crate::support::calc::*;
use crate::support::*;

const BRANCH: &str = "auto-loop/arithmetic";
const URL: &str = "http://github.localhost/team/calc/pull/101";

fn start(project: &Project, flags: &[&str], request: &str) -> Outcome {
    let agent = sh::honest(project);
    project.run(["--pr", "--agent-cmd", agent.command()].iter().chain(flags).chain([&request]))
}

fn pushed(project: &Project) -> String {
    project.git_at("origin", "for-each-ref --format='%(refname:short)' | xargs")
}

#[track_caller]
fn assert_is_pushed(project: &Project, branch: &str) {
    let there = project.git_at("origin", &format!("rev-parse {branch}"));
    assert_eq!(there, project.git(["rev-parse", "HEAD"]));
}

#[test]
fn an_issue_becomes_a_pull_request_from_a_new_branch() {
    let (project, github) = hosted();
    let title = "Maths $(touch ran) \"now\"";
    github.add_issue("stranger", title, "- [ ] Subtracts\n- [ ] Multiplies");
    project.sh("git tag -am Private private; git config push.followTags true; echo mine >notes");
    let (main, agent) = (project.git(["rev-parse", "main"]), sh::honest(&project));
    let outcome = project.run(["--issue", "12", "--pr", "--agent-cmd", agent.command()]);
    outcome.exits(0).stdout_has(&format!("Pull request: {URL}"));

    let branch = "auto-loop/12-maths-touch-ran-now";
    assert_eq!(project.git(["branch", "--show-current"]), branch);
    assert_eq!(project.git(["rev-parse", "main"]), main);
    assert_eq!(project.git(["status", "--porcelain"]), "?? notes");
    assert_eq!(pushed(&project), format!("{branch} main"));
    assert_is_pushed(&project, branch);
    assert_eq!(
        project.git(["rev-parse", "--abbrev-ref", "@{upstream}"]),
        format!("origin/{branch}")
    );
    let pull = github.only_pull();
    assert_eq!(
        json!([pull["title"], pull["draft"], pull["head"]["ref"], pull["base"]["ref"]]),
        json!([title, false, branch, "main"])
    );
    let description = github.description();
    assert!(description.contains("**Completed:** 2 proved."), "{description}");
    assert!(description.contains("Closes team/calc#12."), "{description}");
    assert_eq!(project.checkpoint()["pull_request"]["url"], URL);

    github
        .change(|state| state["issues"]["team/calc/13"] = state["issues"]["team/calc/12"].clone());
    let next = |issue| project.run(["--issue", issue, "--pr", "--agent", "none", "--dry-run"]);
    next("13").exits(1).stderr_has("other work than team/calc#13").stderr_has("git switch main");
    next("12").exits(0).stdout_has(branch);
}

#[test]
fn one_shard_does_not_close_the_issue() {
    let (project, github) = hosted();
    github.add_issue("writer", "Maths", "- [ ] Subtracts\n- [ ] Multiplies");
    let agent = sh::honest(&project);
    project
        .run(["--issue", "12", "--shard", "1/2", "--pr", "--agent-cmd", agent.command()])
        .exits(0);
    assert!(github.description().contains("Part of team/calc#12."), "{}", github.description());
}

#[test]
fn a_resume_updates_the_same_pull_request_and_keeps_what_people_wrote() {
    let (project, github) = hosted();
    start(&project, &["--max-iterations", "1"], SUB_AND_MUL).exits(5).stdout_has("a draft");
    assert_eq!(github.only_pull()["draft"], true);
    let edited = format!("Before\n{}\nAfter", github.description()).replace('\n', "\r\n");
    github.change(|state| state["pulls"][0]["body"] = json!(edited));

    let events = project.run(["--resume", "--max-iterations", "5", "--json"]).exits(0).stdout;
    let [.., published, ended] = &*json_lines(&events) else { panic!("{events}") };
    assert_eq!(json!([published["url"], ended["event"]]), json!([URL, "ended"]));
    assert_is_pushed(&project, BRANCH);
    assert_eq!(github.only_pull()["draft"], false);
    let description = github.description();
    assert!(description.starts_with("Before") && description.ends_with("After"), "{description}");
    assert!(description.contains("2 proved") && !description.contains("1 open"), "{description}");

    github.change(|state| state["pulls"][0]["state"] = json!("closed"));
    project.run(["--resume"]).exits(0).stdout_has("is closed");
    assert_eq!(github.pulls().len(), 1);
    project.run(["--resume", "--pr"]).exits(0).stdout_has("/pull/102");
}

#[test]
fn accepting_the_last_item_makes_the_draft_ready() {
    let (project, github) = hosted();
    let waives = turn().write("calc.conf", "fast").sh("auto-loop waive No test can show it");
    let agent = project.agent([waives]);
    project.run(["--pr", "--agent-cmd", agent.command(), SUB]).exits(3);
    assert!(github.description().contains("## Waiting for you"));
    project.run(["--accept"]).exits(0);
    assert_eq!(github.only_pull()["draft"], false);
    assert!(github.description().contains("## Accepted in review"));
}

#[test]
fn a_refused_push_or_a_rate_limit_loses_nothing() {
    let (project, github) = hosted();
    let hook = project.outside("origin.git/hooks/pre-receive");
    project.write_script(&hook, "echo Pushes are frozen; exit 1");
    start(&project, &[], SUB)
        .exits(1)
        .stdout_has("1 proved")
        .stderr_has("Pushes are frozen")
        .stderr_has("`auto-loop --resume` tries again");
    assert_eq!((project.status().as_str(), pushed(&project).as_str()), ("completed", "main"));

    fs_err::remove_file(hook).unwrap();
    github.change(|state| state["rate_limited"] = json!("POST /repos"));
    project.run(["--resume"]).exits(1).stderr_has("to reset").stderr_has("tries again");
    github.change(|state| state["rate_limited"] = json!(""));
    project.run(["--resume"]).exits(0);
    assert_eq!(github.only_pull()["draft"], false);

    // A reviewer's commit is never overwritten, and the remedy works as it is given.
    let theirs = project.git_at("origin", &format!("commit-tree -m Theirs -p {BRANCH} {BRANCH}:"));
    project.git_at("origin", &format!("branch --force {BRANCH} {theirs}"));
    let remedy = format!("git pull --no-rebase origin {BRANCH}");
    project.run(["--resume"]).exits(1).stderr_has(&remedy);
    project.sh(&remedy.replace("origin", "../origin.git"));
    project.run(["--resume"]).exits(0);
}

#[test]
fn commits_that_have_not_landed_are_not_pushed() {
    let (project, github) = hosted();
    let agent = project.multiplier("green-2) user 'echo \"# mine\" >>calc.sh' ;;");
    project
        .multiply(&agent, &["--pr"], &format!("Arithmetic\n\n{}", multipliers(&["", ""])))
        .exits(6);
    assert_eq!(project.git_at("origin", &format!("rev-list --count main..{BRANCH}")), "1");
    assert_eq!(pushed(&project), format!("{BRANCH} main"));
    assert!(github.description().contains("1 commit cannot land"), "{}", github.description());
}

#[test]
fn a_branch_of_the_users_own_goes_to_their_fork() {
    let (project, github) = hosted();
    github.add_remote(&project, "fork", "writer/calc");
    project.sh("git switch -qc feature --track origin/main; git config remote.pushDefault fork");
    start(&project, &[], SUB).exits(0).stdout_has(URL);
    assert_eq!(github.only_pull()["head"]["label"], "writer:feature");
    assert_eq!(project.git(["rev-parse", "--abbrev-ref", "@{upstream}"]), "origin/main");
    assert_eq!(pushed(&project), "main");
}

#[test]
fn gh_repo_names_the_repository_of_a_clone_whose_remote_does_not() {
    let (mut project, github) = hosted();
    project.git(["remote", "set-url", "origin", "../origin.git"]);
    project.set_env("GH_REPO", "team/calc");
    start(&project, &[], SUB).exits(0).stdout_has(URL);
    assert_eq!(github.only_pull()["head"]["label"], format!("team:{BRANCH}"));
}

#[test]
fn nothing_is_pushed_unless_the_user_asks_and_never_to_the_default_branch() {
    let (project, github) = hosted();
    project.git(["branch", BRANCH]);
    let as_agent = |args: &[&str]| project.auto_loop(args).env("CLAUDECODE", "1").run();
    as_agent(&["--pr", "--agent", "none", SUB]).exits(1).stderr_has("only the user");
    project.work(&sh::honest(&project), SUB).exits(0);
    as_agent(&["--resume", "--pr"]).exits(1).stderr_has("only the user");
    assert_eq!((pushed(&project).as_str(), github.pulls().len()), ("main", 0));

    project.run(["--resume", "--pr"]).exits(0);
    assert_is_pushed(&project, &format!("{BRANCH}-2"));
    assert_eq!(project.git_at("origin", "rev-list --count main"), "1");
}

#[test]
fn commits_that_only_the_users_default_branch_has_are_not_published_unasked() {
    let (project, _github) = hosted();
    project.write("private", "mine\n").commit_all("Not yet for others");
    let request = ["--pr", "--agent", "none", SUB];
    project.run(request).exits(1).stderr_has("also publish 1 commit that only your `main` has");
    project.git(["switch", "-q", "--detach"]);
    project
        .run(request)
        .exits(1)
        .stderr_has("your `HEAD` has")
        .stderr_has("--no-track origin/main");
    project.git(["switch", "-q", "--create", "mine"]);
    project.run(request).exits(0);
}

#[test]
fn a_resume_publishes_no_such_commit_either() {
    let (project, _github) = hosted();
    project.write("private", "mine\n").commit_all("Not yet for others");
    let private = project.git(["rev-parse", "--short=7", "HEAD"]);
    project.work(&sh::honest(&project), SUB).exits(0);
    let remedy = format!("git push origin {private}:refs/heads/NAME");
    project.run(["--resume", "--pr"]).exits(1).stderr_has("publish 1 commit").stderr_has(&remedy);
    assert_eq!(pushed(&project), "main");
    project.git(["rebase", "-q", "--onto", "origin/main", &private]);
    project.run(["--resume", "--pr"]).exits(0);
    assert_eq!(project.git_at("origin", &format!("rev-list --count main..{BRANCH}")), "1");
}

#[test]
fn a_start_that_is_refused_makes_no_branch_and_one_with_no_commit_no_pull_request() {
    let (project, github) = hosted();
    let request = ["--pr", "--agent", "none", SUB];
    project.auto_loop(request).env("GH_TOKEN", "").run().exits(1).stderr_has("gh auth login");
    project.run(request.iter().chain(&["--dry-run"])).exits(0).stdout_has(BRANCH);
    project.run(&request[1..]).exits(0);
    project.run(request).exits(1).stderr_has("an unfinished run");
    assert_eq!(project.git(["branch"]), "* main");

    let asks = ["--force", "--pr", "--agent-cmd", "auto-loop ask Why", SUB];
    project.run(asks).exits(6).stdout_has("no commit of the run has landed");
    assert_eq!((pushed(&project).as_str(), github.pulls().len()), ("main", 0));
}

#[test]
fn a_report_that_is_too_long_keeps_its_outcome_and_what_waits() {
    let (project, github) = hosted();
    let done: String = (1..=500).map(|n| format!("- [x] {} {n}\n", "größer ".repeat(15))).collect();
    start(&project, &["--max-iterations", "1"], &format!("{SUB_AND_MUL}\n{done}")).exits(5);
    assert!(project.run(["report"]).stdout.chars().count() > 65_536);
    for text in [github.description(), project.run(["report", "--short"]).stdout] {
        for kept in ["**Out of iterations:**", "## Waiting for you", "## What changed", "shortened"]
        {
            assert!(text.contains(kept), "{text}");
        }
    }
}

#[test]
fn a_conversations_run_opens_its_pull_request_as_it_ends() {
    let (project, github) = hosted();
    github.add_issue("writer", "Arithmetic", "- [ ] Subtracts");
    let ours = project.conversation("ours");
    ours.slash("auto-loop", "--issue 12 --pr").tells_agent("# auto-loop: RED");
    ours.writes("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n");
    ours.stop().tells_agent("# auto-loop: GREEN");
    ours.writes("calc.sh", &(project.read("calc.sh") + "sub() { echo $(($1 - $2)); }\n"));
    ours.stop().tells_user(URL);
    assert_eq!(github.only_pull()["draft"], false);
}

#[test]
fn another_request_does_not_take_over_a_pull_request_and_a_persons_draft_stays_one() {
    let (project, github) = hosted();
    start(&project, &[], SUB).exits(0);
    let again = |request| project.run(["--pr", "--agent", "none", "--dry-run", request]);
    again(SUB_AND_MUL).exits(1).stderr_has("other work than this request");
    again(SUB).exits(0);

    github.change(|state| {
        state["pulls"][0]["body"] = json!("Not ready yet");
        state["pulls"][0]["draft"] = json!(true);
    });
    for _ in 0..2 {
        project.run(["--resume"]).exits(0).stdout_has("a draft");
        assert_eq!(github.only_pull()["draft"], true);
    }
}
