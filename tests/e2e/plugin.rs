//! The plugin in the real Claude Code, with a scripted model.

use serde_json::{Value, json};

use crate::support::calc::{SUB, SUB_AND_MUL};
use crate::support::*;

const OPERATIONS: [(&str, char, i32); 4] =
    [("sub", '-', 4), ("mul", '*', 12), ("div", '/', 3), ("rem", '%', 0)];

/// A RED turn and a GREEN turn.
fn cycle(project: &Project, index: usize) -> Vec<Value> {
    let (name, operator, result) = OPERATIONS[index];
    let test = format!(". ./{name}.sh\n[ \"$({name} 6 2)\" = {result} ]\n");
    let code = format!("{name}() {{ echo $(($1 {operator} $2)); }}\n");
    let files = [(format!("tests/{name}.sh"), test), (format!("{name}.sh"), code)];
    files.iter().flat_map(|(path, text)| [project.writes(path, text), says("Done.")]).collect()
}

#[test]
fn the_plugin_and_its_marketplace_are_valid() {
    let mut project = Project::without_git();
    let _model = project.use_claude(&json!([]));
    for part in [".claude-plugin/marketplace.json", ".claude-plugin/plugin.json"] {
        let part = source(part);
        project
            .program("claude", ["plugin", "validate", "--strict", part.to_str().unwrap()])
            .run()
            .exits(0);
    }
    let manifest: Value =
        serde_json::from_str(&project.read(source(".claude-plugin/plugin.json"))).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn four_criteria_are_proved_from_a_request_that_meets_no_shell() {
    let mut project = Project::shell();
    let request = "It's \"maths\": $(touch ran) `touch ran` $HOME \\n!\nEOF\n```\nx\n```\n\n\
        - [ ] Subtracts\n- [ ] Multiplies\n- [ ] Divides\n- [ ] Takes remainders";
    let steps =
        (0..4).flat_map(|index| [cycle(&project, index), vec![says("It reads well.")]].concat());
    let model = project.use_claude(&steps.collect());
    project
        .ask_plugin(&format!("/auto-loop \"{request}\" --max-iterations 15 --refactor"))
        .run()
        .exits(0);

    let checkpoint = project.checkpoint();
    assert_eq!(
        (&checkpoint["request"], &checkpoint["max_iterations"]),
        (&json!(request), &json!(15))
    );
    assert_eq!(project.status(), "completed");
    assert_eq!(project.evidence(), ["proved"; 4]);
    assert!(project.is_clean() && !project.exists("ran"));
    assert!(model.was_told("code-reviewer agent"));
    assert_eq!((project.logged("file").len(), project.logged("commit").len()), (8, 4));

    let requests = model.requests().len();
    project.ask_plugin("/auto-loop --status").run().stdout_has("4 proved");
    project.ask_plugin("/changelog --type commit").run().stdout_has("Divides");
    assert_eq!(model.requests().len(), requests);
}

#[test]
fn a_run_begun_in_a_terminal_is_stopped_and_finished_in_conversations() {
    let mut project = Project::shell();
    project.run(["--agent", "none", "--no-refactor", SUB_AND_MUL]).exits(0);
    let mut steps = [cycle(&project, 0), cycle(&project, 1)].concat();
    steps.insert(3, project.writes(".auto-loop/stop", ""));
    let _model = project.use_claude(&steps.into());

    project.ask_plugin("/auto-loop --resume").run().exits(0);
    assert_eq!(
        (project.status(), project.evidence()),
        ("stopped".into(), vec!["proved".into(), "open".into()])
    );
    project.ask_plugin("/auto-loop --resume").run().exits(0);
    assert_eq!(project.status(), "completed");
}

#[test]
fn the_instruction_comes_again_after_compaction() {
    let mut project = Project::shell();
    let mut steps = cycle(&project, 0);
    steps[0]["usage"] = json!({ "input_tokens": 990_000 });
    steps.insert(1, says("<summary>A test was written.</summary>"));
    let model = project.use_claude(&steps.into());
    project.ask_plugin(&format!("/auto-loop --no-refactor {SUB}")).run().exits(0);

    assert_eq!(project.status(), "completed");
    let mut requests = model.requests().into_iter().map(|request| request.to_string());
    let compacted = requests.find(|request| request.contains("A test was written.")).unwrap();
    assert!(compacted.contains("SessionStart") && compacted.contains("# auto-loop: RED"));
}

#[test]
fn a_turn_is_judged_only_once_its_subagent_has_finished() {
    let mut project = Project::shell();
    let [mut write_test, done, write_code, _] = cycle(&project, 0).try_into().unwrap();
    // The subagent is at work until the agent has stopped once.
    let stopped = project.outside("stopped");
    let touch = json!({ "type": "command", "command": "touch", "args": [stopped] });
    let settings = json!({ "hooks": { "Stop": [{ "hooks": [touch] }] } });
    project.write(project.home().join(".claude/settings.json"), settings.to_string());
    (write_test["when"], write_test["wait_for"]) = (json!("Be the subagent"), json!(stopped));
    let task = json!({ "description": "test", "prompt": "Be the subagent", "subagent_type": "general-purpose" });
    let when = |cue: &str, mut step: Value| {
        step["when"] = cue.into();
        step
    };
    let _model = project.use_claude(&json!([
        when("# auto-loop: RED", json!({ "tool": "Agent", "input": task })),
        write_test,
        when("<task-notification>", runs("auto-loop record --action delegated --learning none")),
        when("# auto-loop: GREEN", write_code),
        { "text": done["text"], "repeat": -1 },
    ]));
    project.ask_plugin(&format!("/auto-loop --no-refactor {SUB}")).run().exits(0);

    let checkpoint = project.checkpoint();
    assert_eq!((project.status(), &checkpoint["spent"]["turns"]), ("completed".into(), &json!(2)));
    assert_eq!(checkpoint["attempts"][0]["action"], "delegated");
}

#[test]
fn the_agent_may_waive_but_only_the_user_may_accept() {
    let mut project = Project::shell();
    let model = project.use_claude(&json!([
        project.writes(".auto-loop/checkpoint.json", "{}"),
        runs("auto-loop waive \"it's only docs\""),
        says("Waived."),
        project.writes("README.md", "Adds numbers."),
        says("Written."),
    ]));
    project.ask_plugin("/auto-loop - [ ] Has a README").run().exits(0);
    assert_eq!(project.status(), "needs_review");
    assert!(model.was_told("# auto-loop: GREEN"));

    let model = project.use_claude(&json!([runs("auto-loop --accept"), says("Tried.")]));
    project.program("claude", ["-p", "Accept it", "--allowedTools", "Bash"]).run().exits(0);
    assert!(model.was_told("only the user may"));
    project.ask_plugin("/auto-loop --accept 1").run().stdout_has("completed");
}

#[test]
fn iterate_makes_attempts_in_the_conversation() {
    let mut project = Project::shell();
    project.write("tests/new.sh", ". ./new.sh\n").commit_all("Break the tests");
    let model = project.use_claude(&json!([
        runs("auto-loop record --failure --action looked --learning \"new.sh is absent\""),
        says("Not yet."),
        project.writes("new.sh", "true\n"),
        says("Fixed."),
    ]));
    project.ask_plugin("/iterate Fix it --criteria \"tests pass\" --max-attempts 3").run().exits(0);
    assert_eq!(project.status(), "completed");
    assert!(model.was_told("attempt 2 of 3") && model.was_told("Learned: new.sh is absent"));
}

#[test]
fn the_plugin_and_both_installs_together_do_everything_once() {
    let mut project = Project::shell();
    let _model = project.use_claude(&cycle(&project, 0).into());
    project.run(["install"]).exits(0);
    project.run(["install", "--user"]).exits(0);
    project.ask_plugin(&format!("/auto-loop --no-refactor {SUB}")).run().exits(0);

    assert_eq!(project.status(), "completed");
    assert_eq!(project.checkpoint()["spent"]["turns"], 2);
    assert_eq!((project.logged("session_start").len(), project.logged("file").len()), (1, 2));
    // The plugin's hook and one from the settings, which the host merges.
    let deliveries = project.read(project.home().join(".cache/auto-loop/hooks/deliveries"));
    let start = deliveries.split(' ').next().unwrap();
    assert_eq!(deliveries.matches(start).count(), 2, "{deliveries}");
}

#[test]
fn the_hosts_cap_and_an_api_error_each_block_the_run() {
    let mut project = Project::shell();
    let _model = project.use_claude(&json!([{ "text": "Thinking.", "repeat": -1 }]));
    let start = project.ask_plugin(&format!("/auto-loop {SUB}"));
    start.env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "1").run().exits(0);
    project.run(["--status"]).stdout_has("blocked").stdout_has("calls no tool");

    let _model = project.use_claude(&json!([{ "error": 401, "repeat": -1 }]));
    project.ask_plugin("/auto-loop --resume").env("CLAUDE_CODE_MAX_RETRIES", "0").run().exits(1);
    project.run(["--status"]).stdout_has("blocked").stdout_has("authentication_failed");
}

/// The host kills that hook as it exits, mostly before the hook has done anything.
#[test]
fn an_api_error_blocks_the_run_with_no_help_from_its_own_hook() {
    let mut project = Project::shell();
    project.run(["install"]).exits(0);
    let mut settings: Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    settings["hooks"].as_object_mut().unwrap().remove("StopFailure").unwrap();
    project.write(".claude/settings.json", settings.to_string());

    let _model = project.use_claude(&json!([{ "error": 401, "repeat": -1 }]));
    let start = project.program("claude", ["-p", &format!("/auto-loop {SUB}")]);
    start.env("CLAUDE_CODE_MAX_RETRIES", "0").run().exits(1);
    project.run(["--status"]).stdout_has("blocked").stdout_has("authentication_failed");
}

#[test]
fn a_teammate_without_the_binary_sees_no_hook_fail() {
    let mut project = Project::shell();
    project.run(["install"]).exits(0);
    let _model = project
        .use_claude(&json!([project.writes("big.txt", &"x".repeat(300_000)), says("Done.")]));
    let path = std::env::join_paths([project.bin(), tool("bin"), "/usr/bin".into(), "/bin".into()]);
    let args = "-p Go --permission-mode acceptEdits --output-format stream-json --verbose --include-hook-events";
    let outcome =
        project.program("claude", args.split(' ')).env("PATH", path.unwrap()).run().exits(0);

    let mut answers = json_lines(&outcome.stdout);
    answers.retain(|line| line["subtype"] == "hook_response");
    assert!(answers.len() >= 5 && project.exists("big.txt"));
    answers.iter().for_each(|it| {
        assert_eq!((&it["outcome"], &it["output"]), (&json!("success"), &json!("")))
    });
}

#[test]
fn without_the_binary_the_user_is_told_how_to_install_it() {
    let mut project = Project::shell();
    let model = project.use_claude(&json!([says("Install it.")]));
    let path = std::env::join_paths([project.bin(), tool("bin"), "/usr/bin".into(), "/bin".into()]);
    project.ask_plugin("/auto-loop Add it").env("PATH", path.unwrap()).run().exits(0);
    assert!(
        model.was_told(&format!("cargo install --locked --path {}", env!("CARGO_MANIFEST_DIR")))
    );
}
