//! Commands that run at the same time in one work tree do not hold up or harm each other.

use serde_json::json;

use crate::support::calc::{SUB, SUB_AND_MUL, sh};
use crate::support::*;

/// This line waits, if `HOLD` is set, until the test lets it go on.
const HOLD: &str = "[ -z \"$HOLD\" ] || { touch ~/held; until [ -e ~/go ]; do sleep 0.05; done; }";

fn wait_until_held(project: &Project) {
    wait_until(|| project.exists(project.home().join("held")));
}

fn let_go(project: &Project) {
    project.write(project.home().join("go"), "");
}

#[test]
fn verify_runs_in_a_turn_that_follows_a_replay() {
    let project = Project::shell();
    let agent = project.agent([
        sh::red().append("calc.sh", "sub() { echo $(($1 - $2)); }\n"),
        sh::second_red().sh("timeout -s KILL 60 auto-loop verify HEAD~1; echo $? > ~/verified"),
        sh::second_green(),
    ]);
    project.work(&agent, SUB_AND_MUL).exits(0);
    assert_eq!(project.read(project.home().join("verified")), "0\n");
    assert_eq!(project.sh("find ~/.cache/auto-loop -name checkout"), "");
}

#[test]
fn verify_runs_while_another_is_in_its_scratch_checkout() {
    let project = Project::shell();
    project.write("tests/add.sh", format!("{HOLD}\n{}", project.read("tests/add.sh")));
    project.commit_all("Let a test wait");
    project.write("tests/new.sh", "[ -e new ]").write("new", "").commit_all("Add a file");
    // An uncommitted file makes every gate run in a scratch checkout.
    project.write("uncommitted", "");
    let first = project.auto_loop(["verify", "HEAD~1"]).env("HOLD", "1").spawn();
    wait_until_held(&project);
    project
        .program("timeout", ["-s", "KILL", "60", "auto-loop", "verify", "HEAD~1"])
        .run()
        .exits(0);
    let_go(&project);
    first.wait().exits(0);
}

#[test]
fn verify_keeps_its_checkout_and_removes_those_long_unused() {
    let project = Project::shell();
    project.write("tests/new.sh", "[ -e new ]").write("new", "").commit_all("Add a file");
    project.sh("mkdir -p ~/.cache/auto-loop; cd ~/.cache/auto-loop
        mkdir -p 000000000000000a/1 000000000000000b/1 000000000000000c-lanes/1
        touch -t 202001010000 000000000000000a/1 000000000000000c-lanes/1");
    project.auto_loop(["verify", "HEAD~1"]).run().exits(0);
    let others = project.sh("cd ~/.cache/auto-loop; echo 00000000*");
    assert_eq!(others.trim(), "000000000000000b 000000000000000c-lanes");

    // A file that is left in the kept checkout would make the test pass without the change.
    project.sh("touch $(dirname $(find ~/.cache/auto-loop -name calc.sh))/new");
    assert_eq!(project.sh("find ~/.cache/auto-loop -name new | wc -l").trim(), "1");
    project.auto_loop(["verify", "HEAD~1"]).run().exits(0);
}

#[test]
fn two_checks_keep_their_own_logs() {
    let project = Project::shell();
    let gate = format!("echo \"log of $NAME\"; {HOLD}; false");
    let check = |name| project.auto_loop(["check", "--json", "--test", &gate]).env("NAME", name);
    let first = check("first").env("HOLD", "1").spawn();
    wait_until_held(&project);
    let second = check("second").run();
    let_go(&project);
    for (name, outcome) in [("first", first.wait()), ("second", second)] {
        let log = project.read(outcome.json()["gates"]["test"]["log"].as_str().unwrap());
        assert_eq!(log, format!("log of {name}\n"));
    }
}

#[test]
fn a_conversation_that_waits_for_another_obeys_sigterm() {
    let project = Project::shell();
    project.write("tests/hold.sh", HOLD).commit_all("Let a test wait");
    project.run(["install", "--always"]).exits(0);
    let [first, second] = ["first", "second"].map(|id| project.conversation(id));
    first.say("edit");
    second.say("edit");
    project.write("new", "");
    let holder = first.hook("stop", json!({})).env("HOLD", "1").spawn();
    wait_until_held(&project);
    let mut waiter = second.hook("stop", json!({})).spawn();
    wait_until(|| project.exists(".git/auto-loop/work/always/logs/2"));
    waiter.signal(Signal::TERM);
    waiter.wait();
    assert_eq!(project.sh("ls .git/auto-loop/work/always/logs/2"), "", "it ran a gate");
    let_go(&project);
    holder.wait().exits(0);
}

#[test]
fn a_note_left_after_a_kill_in_a_judgement_is_read_and_an_earlier_one_is_not_read_again() {
    let project = Project::shell();
    project.run(["--agent", "none", SUB]).exits(0);
    project.run(["ask", "Which base?"]).exits(0);
    project
        .auto_loop(["step"])
        .env("AUTO_LOOP_CRASH_AT", "after-turn")
        .run()
        .dies_of(Signal::ABORT);
    project.run(["waive", "nothing to test"]).exits(0);
    project.run(["--resume", "Ten"]);
    project.run(["step"]).stdout_lacks("the agent asks").stdout_has("GREEN");
}
