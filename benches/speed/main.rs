//! Every speed figure, as a ratio to a baseline that is timed in turn with it.
//!
//! `cargo bench` runs them all; `cargo bench -- turns hooks` runs those named.

#![allow(clippy::disallowed_methods, reason = "the binary is timed from outside")]

mod checkout;
mod lanes;
mod project;
mod timing;

use std::fs;
use std::time::Duration;

use project::{BINARY, Place, Project, checklist};
use serde_json::json;
use timing::{Call, SERIAL, medians, peak_memory, ratio};

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    timing::serve_memory_probe(&args);
    checkout::serve(&args);
    let wanted: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let all: [(&str, fn()); 10] = [
        ("hooks", hooks),
        ("always", always),
        ("turns", turns),
        ("checkout", checkout::bench),
        ("commands", commands),
        ("sizes", sizes),
        ("suite", suite),
        ("runs", runs),
        ("schedule", lanes::schedule),
        ("merges", lanes::merges),
    ];
    for (name, bench) in all {
        if wanted.is_empty() || wanted.iter().any(|wanted| *wanted == name) {
            bench();
        }
    }
}

fn hooks() {
    for (criteria, tests, lines) in [(3, 10, 50), (200, 5_000, 100_000)] {
        println!("\n## Hooks: {criteria} criteria, {tests} tests, a changelog of {lines} lines");
        let project = Project::with_files(100).with_tests(tests);
        project.prove(Place::UsersTree, criteria, criteria - 1);
        let hook = |event, payload| project.hook(event, payload);
        let resume =
            json!({"command_name": "auto-loop", "command_args": "--resume --max-iterations 999"});
        hook("UserPromptExpansion", resume).time();
        assert_eq!(project.checkpoint()["status"], "in_progress");
        project.fill_changelog(lines);

        let write = json!({"tool_use_id": SERIAL, "tool_name": "Write", "tool_response": {"type": "create"},
            "tool_input": {"file_path": project.root().join("a.txt"), "content": "a\n"}});
        let bash = json!({"tool_use_id": SERIAL, "tool_name": "Bash", "tool_input": {"command": "ls"},
            "tool_response": {"stdout": "a.txt"}, "error": "Exit code 1"});
        let (names, calls): (Vec<_>, Vec<_>) = [
            ("/bin/true", Call::new("true", [""; 0])),
            ("--status", project.call(["--status"])),
            ("--status --json", project.call(["--status", "--json"])),
            ("PreToolUse", hook("PreToolUse", write.clone())),
            ("PostToolUse, Write", hook("PostToolUse", write)),
            ("PostToolUse, Bash", hook("PostToolUse", bash.clone())),
            ("PostToolBatch", hook("PostToolBatch", json!({}))),
            ("PostToolUseFailure", hook("PostToolUseFailure", bash)),
            (
                "UserPromptSubmit",
                hook("UserPromptSubmit", json!({"prompt": "/auto-loop --status"})),
            ),
            ("SessionStart", hook("SessionStart", json!({"source": "compact"}))),
            ("Stop, not the owner's", hook("Stop", json!({"session_id": "other"}))),
        ]
        .into_iter()
        .unzip();
        let times = medians(&calls, 300);
        for ((name, call), time) in names.iter().zip(&calls).zip(&times).skip(1) {
            let memory = peak_memory(call) as f64 / (1 << 20) as f64;
            println!("{name:24} {:4.1} × /bin/true  {memory:4.1} MiB", ratio(*time, times[0]));
        }
    }
}

/// It must look at the work tree, to tell whether the turn changed anything.
fn always() {
    println!("\n## The always-on gate, when a turn changes nothing in 1,000 files");
    let project = Project::with_files(1_000);
    project.call(["install", "--always"]).time();
    let prompt = project.hook("UserPromptSubmit", json!({"prompt": SERIAL}));
    let stop = project.hook("Stop", json!({"last_assistant_message": SERIAL}));
    let times =
        medians(&[Call::new("true", [""; 0]), project.git_call(&["status"]), prompt, stop], 100);
    for (name, time) in ["UserPromptSubmit", "Stop"].iter().zip(&times[2..]) {
        let (to_true, to_status) = (ratio(*time, times[0]), ratio(*time, times[1]));
        println!("{name:24} {to_true:4.1} × /bin/true  {to_status:3.1} × git status");
    }
}

/// The whole run's time, start and instant agent and gate included, over its turns: two a criterion.
fn turns() {
    const CRITERIA: usize = 10;
    println!("\n## The loop's own time per turn");
    for (files, rounds) in [(1_000, 9), (30_000, 3)] {
        let project = Project::with_files(files);
        let (start, status) = (project.git(&["rev-parse", "HEAD"]), project.git_call(&["status"]));
        let round = |place| {
            project.git(&["reset", "--hard", &start]);
            let baseline = medians(std::slice::from_ref(&status), 15)[0];
            ratio(project.prove(place, CRITERIA, CRITERIA) / (2 * CRITERIA as u32), baseline)
        };
        let ratios: Vec<_> = (0..rounds).map(|_| Place::BOTH.map(round)).collect();
        for (column, place) in Place::BOTH.iter().enumerate() {
            let mut ratios: Vec<_> = ratios.iter().map(|it| it[column]).collect();
            ratios.sort_by(f64::total_cmp);
            println!(
                "{files:6} files, {:9}  {:4.1} × git status",
                place.name(),
                ratios[rounds / 2]
            );
        }
    }
}

fn commands() {
    println!("\n## Other commands, as × /bin/true: the usual size, and ten times it");
    println!("(5 criteria, 200 tests, 1,000 files and 1,000 changelog lines; the gate is instant)");
    let names =
        ["changelog --summary", "report", "verify start", "check", "--dry-run --file request.md"];
    let projects = [1, 10].map(|scale| {
        let project = Project::with_files(1_000 * scale).with_tests(200 * scale);
        project.write("request.md", &checklist(5 * scale));
        project.commit();
        project.git(&["branch", "start"]);
        project.prove(Place::UsersTree, 5 * scale, 5 * scale);
        project.fill_changelog(1_000 * scale);
        project
    });
    for name in names {
        let [usual, large] = projects.each_ref().map(|project| project.call(name.split(' ')));
        let times = medians(&[Call::new("true", [""; 0]), usual, large], 15);
        println!("{name:28} {:6.1} {:7.1}", ratio(times[1], times[0]), ratio(times[2], times[0]));
    }
}

fn sizes() {
    println!("\n## Sizes");
    let project = Project::with_files(10);
    let agent = format!("wc -m >> ~/sizes; {}", project::AGENT);
    project.call(["--agent-cmd", &agent, &checklist(3)]).time();
    let sizes = fs::read_to_string(project.root().join("../sizes")).unwrap();
    let longest = sizes.lines().map(|size| size.trim().parse::<usize>().unwrap()).max().unwrap();
    println!("the longest instruction for 3 criteria  {longest} characters");
    println!(
        "the release binary                      {:.1} MB",
        fs::metadata(BINARY).unwrap().len() as f64 / 1e6
    );
}

/// Both sides spend their time asleep in the suite, so they run side by side.
fn suite() {
    const CRITERIA: usize = 5;
    const TEST: &str = "python3 -m unittest";
    const AGENT: &str = r#"n=$AUTO_LOOP_CRITERION; case $AUTO_LOOP_PHASE in
        red) printf 'import unittest, app\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(app.n%s, 1)\n' $n > test_$n.py;;
        green) echo "n$n = 1" >> app.py;; esac"#;
    const SLOW: &str = "import time, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        open('../runs', 'a').write('.')\n        time.sleep(10)\n";
    println!("\n## {CRITERIA} criteria, a 10 s suite and an instant agent");
    let shell_loop = format!(
        "for AUTO_LOOP_CRITERION in $(seq {CRITERIA}); do
            for AUTO_LOOP_PHASE in red green; do {AGENT}; {TEST}; done
            git add -A; git commit -m next
        done"
    );
    let measure = |call: &dyn Fn(&Project) -> Call| -> (Duration, u64) {
        let project = Project::with_files(10);
        project.write("app.py", "");
        project.write("test_slow.py", SLOW);
        project.commit();
        (call(&project).time(), fs::metadata(project.root().join("../runs")).unwrap().len())
    };
    let (ours, theirs) = std::thread::scope(|scope| {
        let theirs = scope.spawn(|| measure(&|project| project.program("sh", ["-c", &shell_loop])));
        let ours = measure(&|project| {
            project.call(["--in-place", "--test", TEST, "--agent-cmd", AGENT, &checklist(CRITERIA)])
        });
        (ours, theirs.join().unwrap())
    });
    println!("whole-suite runs  {} against the shell loop's {}", ours.1, theirs.1);
    println!("wall time         {:.2} × the shell loop's", ratio(ours.0, theirs.0));
}

fn runs() {
    const CRITERIA: usize = 5;
    println!("\n## {CRITERIA} criteria that add tests to one existing file");
    let [in_place, in_lane] = Place::BOTH.map(|place| count_runs(place, CRITERIA));
    for (row, name) in
        ["whole-suite runs", "narrow runs", "builds", "confined runs"].iter().enumerate()
    {
        println!("{name:17} {:2} in place  {:2} in a lane", in_place[row], in_lane[row]);
    }
}

/// Counts every start of the test command and of the build, in the work tree or a scratch checkout.
fn count_runs(place: Place, criteria: usize) -> [usize; 4] {
    let project = Project::with_files(10).with_app();
    let tally = project.root().with_file_name("tally");
    // A confined run cannot write to the tally, so those are counted by their logs.
    let note = |word| format!("echo {word} >> {} || true", tally.display());

    project.write(
        "test_other.py",
        &project::test_file(&format!("self.assertEqual(os.system('{}'), 0)", note("whole"))),
    );
    project.commit();
    let (test, build) = (note("test") + "; python3 -m unittest", note("build"));
    let args = [
        "--test",
        &test,
        "--build",
        &build,
        "--agent-cmd",
        project::APPENDING_AGENT,
        &checklist(criteria),
    ];
    project.call(place.flags().iter().chain(&args)).time();

    let tally = fs::read_to_string(&tally).unwrap();
    let count = |word| tally.matches(word).count();

    let logs = fs::read_dir(project.root().join(".auto-loop/logs")).unwrap().flatten();
    let probes = logs.filter(|log| log.file_name().to_string_lossy().contains("-probe-replay"));
    [count("whole"), count("test") - count("whole"), count("build"), probes.count()]
}
