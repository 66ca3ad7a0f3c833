//! A secret's value is in nothing that auto-loop writes, prints or sends.

use serde_json::json;

use crate::support::calc::{SUB, sh};
use crate::support::{Outcome, Project, ScriptedAgent, Signal, turn, wait_until};

const SECRET: &str = "s3cr3t_0f_ours";

fn with_secret(mut project: Project) -> Project {
    project.set_env("API_TOKEN", SECRET);
    project
}

#[track_caller]
fn assert_no_leak(project: &Project, agent: &ScriptedAgent, mut outcomes: Vec<Outcome>) {
    for args in [&["--status"][..], &["--status", "--json"], &["report"], &["changelog"]] {
        outcomes.push(project.run(args).exits(0));
    }
    outcomes.into_iter().for_each(|it| _ = it.stdout_lacks(SECRET).stderr_lacks(SECRET));
    let folders = ".auto-loop .director-mode .git/auto-loop .git/logs";
    assert_eq!(project.sh(&format!("grep -r {SECRET} {folders} || [ $? = 1 ]")), "");
    assert!(!project.git(["log", "--all", "--format=%B"]).contains(SECRET));
    for turn in agent.seen() {
        assert!(!turn.instruction.contains(SECRET), "{}", turn.instruction);
    }
}

#[test]
fn commands_that_hold_one_are_stored_without_it_and_still_run() {
    let project = with_secret(Project::shell());
    let agent = project.agent([
        sh::red().sh("touch .auto-loop/stop"),
        sh::green(),
        turn().write("doc", "x"),
    ]);
    let given = |then: &str| format!("echo {SECRET}; [ {SECRET} = $API_TOKEN ] && {then}");
    let suite = given("for test in tests/*.sh; do sh $test || exit; done");
    let request =
        format!("Use {SECRET}\n- [ ] Subtracts\n- [ ] Docs (check: `{}`)", given("ls doc"));
    let (command, notify) = (given(agent.command()), given("touch ../notified"));
    let start =
        ["--no-refactor", "--test", &suite, "--agent-cmd", &command, "--notify", &notify, &request];
    let mut outcomes = vec![
        project.run([&["--dry-run", "--json"][..], &start].concat()).exits(0),
        project.run(start).exits(4).stdout_has("[masked:API_TOKEN]"),
    ];
    let unset = project.auto_loop(["--resume"]).env("API_TOKEN", "");
    outcomes.push(unset.run().exits(1).stderr_has("set API_TOKEN"));
    let guidance = format!("try {SECRET}");
    outcomes.push(project.run(["--resume", &guidance, "--json", "--lint", &given(":")]).exits(0));
    assert_eq!(project.evidence(), ["proved", "checked"]);
    assert!(project.outside("notified").exists());

    let failing = given("false");
    for json in [&[][..], &["--json"]] {
        outcomes.push(project.run([&["check", "--lint", &failing], json].concat()).exits(2));
        outcomes.push(project.run([&["verify", "HEAD~2", "--lint", &failing], json].concat()));
    }
    assert_no_leak(&project, &agent, outcomes);
}

#[test]
fn an_agents_argument_that_holds_one_reaches_only_the_agent() {
    let project = with_secret(Project::shell());
    project.write_script(
        project.bin().join("claude"),
        "echo \"$@\" >>../arguments; echo \"$@\" >&2; exit 1",
    );
    let argument = format!("--agent-arg=--key={SECRET}");
    let started = project.run(["--agent", "claude", &argument, SUB]).exits(6);
    project.sh("rm ../arguments");
    let resumed = project.run(["--resume"]).exits(6);
    assert!(project.read("../arguments").contains(&format!("--key={SECRET}")));
    assert_no_leak(&project, &project.agent([]), vec![started, resumed]);
}

#[test]
fn test_names_messages_notes_and_diffs_are_masked() {
    let project = with_secret(Project::fixture("pytest"));
    // The value may enter a commit only because the starting one holds it.
    project.write("example", SECRET).commit_all("Add an example");
    let test =
        format!("import calc\n\ndef test_{SECRET}():\n    assert calc.key() == '{SECRET}'\n");
    // As from a shell whose host has taken the variable away.
    let notes = format!("API_TOKEN= auto-loop record --action {SECRET} --learning {SECRET}; env");
    let agent = project.agent([
        turn().write("tests/test_key.py", &test),
        turn().append("calc.py", "def key(): return 1\n").sh(&notes),
        turn().replace("calc.py", "return 1", &format!("return '{SECRET}'")),
        turn().sh(&format!("auto-loop waive {SECRET}")),
        turn().write("doc", SECRET),
    ]);
    let run = project.work(&agent, "- [ ] Has a key\n- [ ] Documents it").exits(3);
    assert_eq!(project.evidence(), ["proved", "unproved"]);
    assert!(project.checkpoint()["review"][0]["diff"].as_str().unwrap().contains("+[masked]"));
    let verified = project.run(["verify", "HEAD~2"]).exits(0);
    assert_no_leak(&project, &agent, vec![run, verified]);
}

#[test]
fn what_a_runner_recorded_before_a_kill_is_removed() {
    let project = with_secret(Project::fixture("pytest"));
    let test = "import os, time\n\ndef test_a(): assert not os.environ['API_TOKEN']\n\n\
        def test_b(): os.path.exists('../killed') or time.sleep(600)\n";
    project.write("tests/test_key.py", test);
    let mut running = project.spawn(["--agent", "none", SUB]);
    wait_until(|| {
        !project.sh("grep -rl test_b .git/auto-loop/work/gates/records-* || :").is_empty()
    });
    running.signal(Signal::KILL);
    let killed = running.wait();
    let resumed = project.write("../killed", "").run(["--resume"]).exits(0);
    assert_no_leak(&project, &project.agent([]), vec![killed, resumed]);
}

#[test]
fn one_that_the_agent_puts_in_a_new_dotenv_file_is_masked_from_that_turn_on() {
    let project = Project::shell();
    let creates = turn().write(".env", &format!("API_TOKEN={SECRET}\n")).sh("cat .env");
    let fails = turn()
        .write("tests/sub.sh", "cat .env; exit 1\n")
        .sh("cat .env; auto-loop ask $(cat .env)");
    let agent = project.agent([creates, fails, turn().sh("cat .env")]);
    let outcomes =
        vec![project.work(&agent, SUB).exits(6), project.run(["--resume", "go on"]).exits(6)];
    assert_no_leak(&project, &agent, outcomes);
    assert_eq!(project.sh("git log --all --format= --name-only -- .env"), "");
}

#[test]
fn a_file_that_is_named_after_one_is_committed_and_logged_without_it() {
    let project = with_secret(Project::shell());
    let agent = project.agent([sh::red(), sh::green().write(SECRET, "")]);
    project.work(&agent, SUB).exits(0);
    assert!(project.is_clean());
    assert!(project.changelog().iter().any(|event| event["files"] == json!(["[masked]"])));
    assert!(!project.read(".director-mode/changelog.jsonl").contains(SECRET));
}
