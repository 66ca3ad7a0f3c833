//! Nothing that a run starts outlives it, and nothing else is touched.

use rustix::process::{Pid, test_kill_process};

use crate::support::{Project, Running, Signal, wait_until};

const REQUEST: &str = "- [ ] Double a number";
/// Leaves four processes behind, all holding its pipes: an ordinary one, one in its own group, one
/// in its own session, and a daemon that has no environment and ignores SIGTERM.
const LITTER: &str = "\
import os, signal
def leave(prepare, env=os.environ):
    ready, tell = os.pipe()
    if os.fork() == 0:
        prepare()
        os.write(tell, b'%d\\n' % os.getpid())
        os.execve('/bin/sleep', ['sleep', '600'], env)
    return os.read(ready, 64)
def daemon():
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if os.fork():
        os._exit(0)
pids = leave(int) + leave(os.setpgrp) + leave(os.setsid) + leave(daemon, {})
open(os.path.expanduser('~/../pids'), 'ab').write(pids)
";

fn project() -> Project {
    let project = Project::shell().in_lanes();
    project.write("../litter.py", LITTER).write("../pids", "");
    project
}

/// Waits until so many commands have each left their four processes.
fn await_litter(project: &Project, driver: &mut Running, commands: usize) {
    wait_until(|| project.read("../pids").lines().count() == 4 * commands || driver.has_ended());
    assert_eq!(survivors(project).len(), 4 * commands, "{}{}", driver.stdout(), driver.stderr());
}

fn survivors(project: &Project) -> Vec<Pid> {
    let pids = project.read("../pids");
    assert_ne!(pids, "");
    let pids = pids.lines().filter_map(|pid| Pid::from_raw(pid.parse().unwrap()));
    pids.filter(|pid| test_kill_process(*pid).is_ok()).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn no_descendant_outlives_the_driver() {
    let busy = "python3 ~/../litter.py; sleep 600";
    for (signal, agent, gate) in [
        (Signal::KILL, busy, "true"),
        (Signal::KILL, "true", busy),
        (Signal::TERM, busy, "true"),
        (Signal::INT, "true", busy),
    ] {
        let project = project();
        let mut driver =
            project.spawn(["--in-place", "--agent-cmd", agent, "--test", gate, REQUEST]);
        await_litter(&project, &mut driver, 1);
        driver.signal_group(signal);
        driver.wait();
        wait_until(|| survivors(&project).is_empty());
    }
}

/// Two lanes' agents are busy, and so is the third lane's gate.
#[cfg(target_os = "linux")]
fn busy_in_three_lanes(project: &Project) -> Running {
    let busy = "python3 ~/../litter.py; sleep 600";
    let agent = format!("case $AUTO_LOOP_LANE in 3) touch tests/slow.sh ;; *) {busy} ;; esac");
    let gate = format!("[ ! -e tests/slow.sh ] || {{ {busy}; }}");
    let request = "- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four (after: 1)";
    let mut driver =
        project.spawn(["--jobs", "3", "--agent-cmd", &agent, "--test", &gate, request]);
    await_litter(project, &mut driver, 3);
    assert_eq!(project.workers().len(), 3);
    driver
}

#[test]
#[cfg(target_os = "linux")]
fn no_agent_gate_or_worker_outlives_the_driver_of_three_lanes() {
    for signal in [Signal::KILL, Signal::TERM, Signal::INT] {
        let project = project();
        let mut driver = busy_in_three_lanes(&project);
        driver.signal(signal);
        driver.wait();
        let are_gone = || survivors(&project).is_empty() && project.processes().is_empty();
        // A driver that can catch the signal waits for them.
        assert!(signal == Signal::KILL || are_gone(), "{signal:?}");
        wait_until(are_gone);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_resume_waits_until_the_dead_drivers_lanes_are_still() {
    let project = project();
    let mut driver = busy_in_three_lanes(&project);
    driver.signal_group(Signal::KILL);
    driver.wait().dies_of(Signal::KILL);
    project.run(["--resume", "--agent", "none", "--test", "true"]).exits(0);
    assert_eq!((survivors(&project), project.workers()), (vec![], vec![]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_worker_takes_its_agent_along_and_is_replaced() {
    let project = project();
    let honest = crate::support::calc::sh::honest(&project);
    let agent = format!(
        "[ -s ~/../pids ] || {{ python3 ~/../litter.py; sleep 600; }}; {}",
        honest.command()
    );
    let mut driver = project.spawn(["--agent-cmd", &agent, "- [ ] Subtracts"]);
    await_litter(&project, &mut driver, 1);
    rustix::process::kill_process(project.workers()[0], Signal::KILL).unwrap();
    driver.wait().exits(0);
    assert_eq!((survivors(&project), project.evidence()), (vec![], vec!["proved".into()]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_third_dead_worker_blocks_the_run_unless_the_user_has_interrupted_it() {
    for is_interrupted in [false, true] {
        let project = project();
        let turns = project.outside("turns");
        project.write(&turns, "");
        let mut driver = project.spawn(["--agent-cmd", "echo >>~/../turns; sleep 600", REQUEST]);
        for death in 1..=3 {
            wait_until(|| project.read(&turns).len() == death);
            let worker = project.workers()[0];
            if is_interrupted && death == 3 {
                // Like a worker that is still starting, it cannot report the interrupt.
                rustix::process::kill_process(worker, Signal::STOP).unwrap();
                driver.signal(Signal::INT);
            }
            rustix::process::kill_process(worker, Signal::KILL).ok();
        }
        let outcome = driver.wait();
        assert_eq!(outcome.stdout.contains("keeps dying"), !is_interrupted, "{outcome}");
        assert_eq!(project.status(), if is_interrupted { "stopped" } else { "blocked" });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_resume_waits_until_the_dead_drivers_agent_is_gone() {
    let project = project();
    let mut driver =
        project.spawn(["--in-place", "--agent-cmd", "python3 ~/../litter.py; sleep 600", REQUEST]);
    await_litter(&project, &mut driver, 1);
    driver.signal(Signal::KILL);
    driver.wait().dies_of(Signal::KILL);
    project.run(["--resume", "--agent", "none"]).exits(0);
    assert_eq!(survivors(&project), []);
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_gate_leaves_behind_is_ended_and_a_bystander_is_not() {
    let project = project();
    let mut bystander = project.program("sleep", ["600"]).spawn();
    project.run(["check", "--test", "python3 ~/../litter.py"]).exits(0);
    assert_eq!(survivors(&project), []);
    assert!(!bystander.has_ended());
}

#[test]
fn a_gate_keeps_its_exit_code_when_it_signals_its_own_group() {
    let project = project();
    project.run(["check", "--test", "trap '' TERM; kill 0"]).exits(0);
    project.run(["check", "--test", "kill -9 $$"]).exits(2);
}

#[test]
fn a_run_under_nohup_survives_a_hangup() {
    let project = project();
    let agent = "touch ~/../started; until [ -e ~/../go ]; do sleep 0.01; done; auto-loop ask Why";
    let mut driver = project.program("nohup", ["auto-loop", "--agent-cmd", agent, REQUEST]).spawn();
    wait_until(|| project.exists("../started") || driver.has_ended());
    driver.signal(Signal::HUP);
    project.write("../go", "");
    driver.wait().exits(6);
}

#[test]
#[cfg(feature = "crash-points")]
fn the_users_edit_after_a_crash_between_children_is_not_committed() {
    use crate::support::turn;

    let project = project();
    let agent = project.agent_by_phase([
        ("red", 1, turn().write("tests/double.sh", ". ./calc.sh; [ \"$(double 2)\" = 4 ]\n")),
        ("green", 1, turn().append("calc.sh", "double() { add $1 $1; }\n")),
    ]);
    let start = project.auto_loop(["--in-place", "--agent-cmd", agent.command(), REQUEST]);
    start.env("AUTO_LOOP_CRASH_AT", "after-agent:2").run().dies_of(Signal::ABORT);
    // A file system's clock ticks only every few milliseconds.
    project.sh("sleep 0.05; echo mine > notes.txt");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.git(["status", "--porcelain"]), "?? notes.txt");
}
