//! Past a stated limit, a clear refusal; and no input makes auto-loop grow without bound.

use crate::support::calc::{SUB, sh};
use crate::support::{Project, turn};

const MIB: usize = 1 << 20;

fn checklist(items: usize) -> String {
    (0..items).map(|n| format!("- [ ] Does thing {n}\n")).collect()
}

#[test]
fn a_request_may_have_a_mebibyte_and_a_thousand_criteria() {
    let project = Project::shell();
    let start =
        |text: String| project.auto_loop(["--agent", "none", "--file", "-"]).stdin(text).run();
    start("a".repeat(MIB + 1)).exits(1).stderr_has("larger than 1 MiB");
    start(checklist(1_001)).exits(1).stderr_has("the limit is 1000");
    assert!(!project.exists(".auto-loop"));

    let list = checklist(1_000);
    let largest = "a".repeat(MIB - list.len() - 2) + "\n\n" + &list;
    start(largest.clone()).exits(0).stdout_has("Read the whole request in");
    assert_eq!(project.read(".auto-loop/request.md"), largest);
}

#[test]
fn what_iterate_puts_together_has_the_same_limits() {
    let project = Project::shell();
    let iterate = ["iterate", "Do it all", "--agent", "none"];
    let flags = ["--criteria", "Works"].repeat(1_001);
    project.run([&iterate[..], &flags].concat()).exits(1).stderr_has("the limit is 1000");
    let with_file = project.auto_loop([&iterate[..], &["--file", "-"]].concat());
    with_file.stdin("a".repeat(MIB)).run().exits(1).stderr_has("larger than 1 MiB");
}

#[test]
fn a_plan_past_the_limits_is_dropped_if_the_agents_and_refused_if_the_users() {
    let project = Project::shell();
    let agent = project.agent([turn().write(".auto-loop/criteria.md", &checklist(1_001))]);
    project
        .run(["--approve", "--agent-cmd", agent.command(), "Do it all"])
        .exits(4)
        .stdout_has("plan was dropped")
        .stdout_has("the limit is 1000");
    assert_eq!(project.read(".auto-loop/criteria.md"), "- [ ] Do it all\n");
    for (plan, why) in
        [(checklist(1_001), "the limit is 1000"), ("a".repeat(3 * MIB), "larger than 1 MiB")]
    {
        project.write(".auto-loop/criteria.md", plan).run(["--resume"]).exits(1).stderr_has(why);
    }
}

#[test]
fn guidance_and_notes_are_bounded() {
    let project = Project::shell();
    project.run(["--agent", "none", SUB]).exits(0);
    let most = "a".repeat(64 << 10);
    project.run(["--resume", &format!("{most}a")]).exits(1).stderr_has("larger than 64 KiB");
    project.run(["--resume", &most]).exits(0).stdout_has("in full: `guidance`");

    project.run(["waive", &most]).exits(0);
    let inbox = ".auto-loop/inbox.jsonl";
    project.write(inbox, project.read(inbox) + &"\n".repeat(MIB));
    project.run(["ask", "more"]).exits(1).stderr_has("notes are over 1 MiB");
    project.run(["step"]).exits(0).stdout_has("GREEN");
    assert_eq!(
        project.checkpoint()["lane"]["cycle"]["waiver"].as_str().unwrap().chars().count(),
        2_000
    );
}

#[test]
fn a_report_past_the_limit_blocks() {
    let project = Project::shell();
    let gate = "dd if=/dev/null of=out.xml bs=1048576 seek=65";
    project.write("auto-loop.toml", format!("test = '{gate}'\njunit = 'out.xml'\n"));
    project.run(["--agent", "none", SUB]).exits(6).stdout_has("is over 64 MiB");
}

#[test]
fn a_gate_that_prints_a_gigabyte_costs_little() {
    let project = Project::shell();
    let flood = "yes \"$(printf %0999d 0)\" | head -c 1000000000; exit 1\n";
    // The agent's parent is a watchdog, whose parent is the driver.
    let peak = "grep VmHWM /proc/$(ps -o ppid= -p $PPID | tr -d ' ')/status >../peak";
    let agent = project
        .agent([turn().write("tests/flood.sh", flood), turn().sh(peak).sh("auto-loop ask why")]);
    project.work(&agent, SUB).exits(6);

    let instruction = &agent.seen()[1].instruction;
    assert!(
        instruction.len() < 10_000 && instruction.contains("failed: tests/flood.sh"),
        "{instruction}"
    );
    let logged: usize = project.sh("cat .auto-loop/logs/* | wc -c").trim().parse().unwrap();
    assert!(logged < 4 * MIB + 1_000, "{logged}");
    if cfg!(target_os = "linux") {
        let peak = project.read("../peak");
        // The peak counts the pages of the debug binary too.
        assert!(peak.split_whitespace().nth(1).unwrap().parse::<u32>().unwrap() < 48_000, "{peak}");
    }
}

#[test]
fn an_agent_that_floods_keeps_a_bounded_log() {
    let project = Project::shell();
    let agent = project.agent([sh::red().sh("head -c 20000000 /dev/zero"), sh::green()]);
    project.work(&agent, SUB).exits(0);
    assert_eq!(project.sh("find .auto-loop -size +4100k"), "");
}
