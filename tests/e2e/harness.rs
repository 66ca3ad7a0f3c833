//! What the other tests take for granted.

use serde_json::json;

use crate::support::*;

fn play(project: &Project, agent: &ScriptedAgent, phase: &str) -> Outcome {
    project
        .program("sh", ["-c", agent.command()])
        .env("AUTO_LOOP_PHASE", phase)
        .env("AUTO_LOOP_CRITERION", "1")
        .env("AUTO_LOOP_ITERATION", "2")
        .stdin("Do it.\nNow.")
        .run()
}

#[test]
fn no_agent_cli_is_within_reach_unless_asked_for() {
    let project = Project::without_git();
    for cli in ["act", "claude", "codex", "gemini", "gh", "opencode"] {
        project.sh(&format!("! command -v {cli}"));
    }
}

#[test]
fn each_fixture_passes_its_test_and_stays_clean() {
    for (fixture, command, passed) in [
        ("pytest", "python3 -m pytest", "1 passed"),
        ("cargo", "cargo test", "1 passed"),
        ("node", "npm test", "pass 1"),
        ("shell", "sh tests/add.sh && echo passed", "passed"),
    ] {
        let project = Project::fixture(fixture);
        project.program("sh", ["-c", command]).run().exits(0).stdout_has(passed);
        assert_eq!(project.git(["status", "--porcelain"]), "", "{fixture}");
    }
}

#[test]
fn a_scripted_agent_plays_its_turns_in_order_with_text_intact() {
    let project = Project::without_git();
    let agent = project.agent([
        turn().write("a b/c", "it's $HOME * \\n é\n\n").write("gone", "").say("wrote"),
        turn().replace("a b/c", "*", "[&]").append("a b/c", "end").remove("gone").sh("exit 3"),
    ]);
    play(&project, &agent, "red").exits(0).stdout_has("wrote");
    play(&project, &agent, "green").exits(3);
    play(&project, &agent, "refactor").exits(0).prints_nothing();

    assert_eq!(project.read("a b/c"), "it's $HOME [&] \\n é\n\nend");
    assert!(!project.exists("gone"));
    assert_eq!(agent.phases(), ["red", "green", "refactor"]);
    let SeenTurn { criterion, iteration, instruction, .. } = agent.seen().remove(0);
    assert_eq!((criterion, iteration, instruction.as_str()), (Some(1), 2, "Do it.\nNow."));
}

#[test]
fn a_turn_keyed_by_phase_can_be_played_twice() {
    let project = Project::without_git();
    project.write("file", "a b");
    let edits = turn().replace("file", "a", "a+").replace("file", "b", "c").append("file", " d");
    let agent = project.agent_by_phase([("green", 1, edits), ("red", 2, turn().remove("file"))]);
    for phase in ["red", "green", "green"] {
        play(&project, &agent, phase).exits(0);
    }
    assert_eq!(project.read("file"), "a+ c d");
}

#[test]
fn claude_does_what_the_scripted_model_says() {
    let mut project = Project::shell();
    let model = project.use_claude(&json!([
        { "tool": "Write", "input": { "file_path": project.path("note"), "content": "hello" } },
        { "text": "All done." },
    ]));
    let args = ["-p", "Leave a \"note\"", "--permission-mode", "acceptEdits"];
    project.program("claude", args).run().exits(0).stdout_has("All done.");

    assert_eq!(project.read("note"), "hello");
    assert!(model.was_told("Leave a \"note\""));
}

#[test]
fn a_source_file_is_read_past_its_tests_and_into_nested_imports() {
    let code = r#"
        use std::{fmt, io::{self, Write}};
        #[cfg(test)] mod tests;
        #[cfg(test)] mod more { use crate::store; }
        use crate::{cli::Cli, text};
        /// Not crate::hook.
        fn f() { g!("crate::repo", super::super::view::h()); }
    "#;
    let file = SourceFile::parse(std::path::Path::new("cycle/next.rs"), code);
    assert_eq!(Vec::from_iter(file.imports()), ["cli", "text", "view"]);
    assert!(file.paths.contains("std::io::Write"), "{:?}", file.paths);
}

#[test]
fn masking_hides_what_varies_and_nothing_else() {
    let project = Project::without_git();
    let text = format!(
        "  12:07  COMMIT    0a1b2c3 in {} (10.4s)\n2 of 20 iterations, 0:03, at calc.py:12",
        project.root().display()
    );
    assert_eq!(
        project.mask(&text),
        " [time]  COMMIT    [hash] in [sandbox]/project ([seconds])\n2 of 20 iterations, [time], at calc.py:12"
    );
}
