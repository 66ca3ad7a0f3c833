//! These time the calls that a conversation waits for.

use serde_json::json;

use crate::figure::show;
use crate::project::{Place, Project};
use crate::shape::Shape;
use crate::timing::{Call, SERIAL, medians, peak_memory, ratio};

pub fn in_a_run() {
    for (criteria, tests, lines) in [(3, 10, 50), (200, 5_000, 100_000)] {
        println!("\n## Hooks: {criteria} criteria, {tests} tests, a changelog of {lines} lines");
        let project = Project::with_files(100).with_tests(tests);
        project.prove(Place::UsersTree, criteria, criteria - 1);
        let hook = |event, payload| project.hook(event, payload);
        project.slash_command("--resume --max-iterations 999").time();
        assert_eq!(project.checkpoint()["status"], "in_progress");
        project.fill_changelog(lines);

        let write = json!({"tool_use_id": SERIAL, "tool_name": "Write", "tool_response": {"type": "create"},
            "tool_input": {"file_path": project.root().join("a.txt"), "content": "a\n"}});
        let bash = json!({"tool_use_id": SERIAL, "tool_name": "Bash", "tool_input": {"command": "ls"},
            "tool_response": {"stdout": "a.txt"}, "error": "Exit code 1"});
        let edits = json!({"tool_use_id": SERIAL, "tool_name": "Bash", "tool_input": {"command": "black ."}});
        let (names, calls): (Vec<_>, Vec<_>) = [
            ("/bin/true", Call::nothing()),
            ("--status", project.call(["--status"])),
            ("--status --json", project.call(["--status", "--json"])),
            ("PreToolUse", hook("PreToolUse", write.clone())),
            ("PreToolUse, a command that reads", hook("PreToolUse", bash.clone())),
            ("PreToolUse, a command that edits", hook("PreToolUse", edits)),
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
        for (name, time) in names.iter().zip(&times).skip(1) {
            show(name, ratio(*time, times[0]), "× /bin/true", 3.0);
        }
        let memory = calls.iter().map(peak_memory).max().unwrap();
        show("the most memory that any takes", memory as f64 / f64::from(1 << 20), "MiB", 8.0);
    }
}

/// The gate must look at the work tree, to tell whether the turn changed anything.
pub fn always_on() {
    println!("\n## The always-on gate, when a turn changes nothing");
    let shapes = [
        Shape::Files(1_000),
        Shape::Files(10_000),
        Shape::Edited,
        Shape::Ignored,
        Shape::Installed,
    ];
    for shape in shapes {
        let project = shape.project();
        project.call(["install", "--always"]).time();
        let prompt = project.hook("UserPromptSubmit", json!({"prompt": SERIAL}));
        let stop = project.hook("Stop", json!({"last_assistant_message": SERIAL}));
        let times = medians(&[project.git_call(&["status"]), prompt, stop], 40);
        for (name, time) in ["prompt", "Stop"].iter().zip(&times[1..]) {
            show(&format!("{shape}: {name}"), ratio(*time, times[0]), "× git status", 1.5);
        }
    }
}
