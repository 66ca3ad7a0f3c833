//! The loop inside the real Codex and Gemini CLI, and Claude Code's hooks inside the real Copilot
//! CLI, with scripted models.

use serde_json::{Value, json};

use crate::support::calc::{SUB, SUB_AND_MUL};
use crate::support::*;

const SUB_TEST: &str = ". ./sub.sh\n[ \"$(sub 6 2)\" = 4 ]\n";
const SUB_CODE: &str = "sub() { echo $(($1 - $2)); }\n";
const MUL_TEST: &str = ". ./mul.sh\n[ \"$(mul 6 2)\" = 12 ]\n";
const MUL_CODE: &str = "mul() { echo $(($1 * $2)); }\n";
/// This stands in for the review of each hook, which only Codex's own screen offers.
const TRUST_HOOKS: &str = "--dangerously-bypass-hook-trust";

fn writes(path: &str, text: &str) -> Value {
    json!({ "write": path, "content": text })
}

fn shell(line: &str) -> Value {
    json!({ "shell": line })
}

fn sub_cycle() -> Vec<Value> {
    vec![writes("tests/sub.sh", SUB_TEST), says("Red."), writes("sub.sh", SUB_CODE), says("Green.")]
}

fn mul_cycle() -> Vec<Value> {
    vec![writes("tests/mul.sh", MUL_TEST), says("Red."), writes("mul.sh", MUL_CODE), says("Green.")]
}

fn installed(host: &str) -> Project {
    let mut project = Project::shell();
    project.run(["install", "--host", host]).exits(0);
    project.commit_all("Install auto-loop");
    // Codex runs commands in a login shell, which may have lost the PATH.
    project.write(
        project.home().join(".profile"),
        format!("PATH={}", quote(project.sh("echo $PATH").trim())),
    );
    project.set_env("GEMINI_CLI_TRUST_WORKSPACE", "true").set_env("GEMINI_CLI_NO_RELAUNCH", "true");
    project
}

fn command(host: &str, text: &str) -> String {
    format!("{}{text}", if host == "codex" { '$' } else { '/' })
}

/// Gives a command in a new conversation that has no screen.
#[track_caller]
fn ask(project: &Project, host: &str, text: &str) -> Outcome {
    let prompt = command(host, text);
    let args: &[&str] = match host {
        "codex" => &["exec", "--trust", TRUST_HOOKS, "-s", "workspace-write", &prompt],
        _ => &["--yolo", "-p", &prompt],
    };
    project.program(host, args).run().exits(0)
}

/// Returns a step that makes the file `tmp/began`, and then waits for `tmp/go`.
fn held(project: &Project) -> Value {
    let (began, go) = (project.outside("tmp/began"), project.outside("tmp/go"));
    shell(&format!("touch {}; until [ -e {} ]; do sleep 0.1; done", began.display(), go.display()))
}

fn unanswered() -> Value {
    json!({ "text": "Never seen.", "delay": 170 })
}

fn a_run_is_completed(host: &str, is_also_users: bool) {
    let mut project = installed(host);
    let request = "It's \"maths\" & <b> $(touch ran) `touch ran` !{touch ran} @calc.sh\n\n- [ ] Subtracts\n- [ ] Multiplies";
    let mut steps = [sub_cycle(), mul_cycle()].concat();
    steps.insert(0, writes(".auto-loop/checkpoint.json", "{}"));
    steps.insert(3, shell("auto-loop describe 'Teach it to take away'"));
    let model = project.use_host(host, &steps.into());
    if is_also_users {
        project.run(["install", "--user", "--host", host]).exits(0);
    }
    ask(&project, host, &format!("auto-loop \"{request}\" --max-iterations 15"));

    let checkpoint = project.checkpoint();
    assert_eq!(
        (project.status(), project.evidence()),
        ("completed".into(), vec!["proved".into(); 2])
    );
    assert_eq!(
        (&checkpoint["request"], &checkpoint["agent"]["host"]),
        (&json!(request), &json!(host))
    );
    assert_eq!(
        (&checkpoint["max_iterations"], &checkpoint["spent"]["turns"]),
        (&json!(15), &json!(4))
    );
    assert!(project.is_clean() && !project.exists("ran"));
    assert!(project.subjects().contains(&"Teach it to take away".into()));
    assert!(model.was_told("Only auto-loop writes its checkpoint"));
    let created = ["tests/sub.sh", "sub.sh", "tests/mul.sh", "mul.sh"];
    assert_eq!(project.logged("file"), created.map(|file| format!("file_created {file}")));

    let requests = model.requests().len();
    let status = ask(&project, host, "auto-loop --status");
    assert_eq!(model.requests().len(), requests);
    // Without its screen, Codex shows nothing that a hook says.
    assert!(host == "codex" || status.stderr.contains("2 proved"), "{status}");
}

fn a_run_moves_between_a_terminal_and_a_conversation(host: &str) {
    let mut project = installed(host);
    project.run(["--agent", "none", SUB_AND_MUL]).exits(0);
    let mut steps = sub_cycle();
    steps.insert(3, shell("touch .auto-loop/stop"));
    let _model = project.use_host(host, &[steps, mul_cycle()].concat().into());
    ask(&project, host, "auto-loop --resume");
    assert_eq!(
        (project.status(), project.evidence()),
        ("stopped".into(), vec!["proved".into(), "open".into()])
    );

    // The child is the conversation's host, though another comes first on PATH.
    project.write_script(project.bin().join("claude"), "exit 1");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.checkpoint()["agent"], json!({ "kind": "cli", "host": host, "args": [] }));
    assert_eq!(project.evidence(), ["proved"; 2]);
}

fn what_the_user_saves_between_calls_stays_theirs(host: &str) {
    let mut project = installed(host);
    let mut steps = sub_cycle();
    steps.insert(0, shell("ls"));
    steps[1]["delay"] = json!(2);
    let model = project.use_host(host, &steps.into());
    std::thread::scope(|scope| {
        scope.spawn(|| ask(&project, host, &format!("auto-loop {SUB}")));
        wait_until(|| model.was_told("tests/sub.sh"));
        project.let_file_times_move();
        project.write("notes.txt", "mine");
    });
    assert_eq!(project.status(), "completed");
    assert_eq!(project.git(["status", "--porcelain"]).trim(), "?? notes.txt");
}

#[test]
fn codex_completes_a_run() {
    a_run_is_completed("codex", true);
}

#[test]
fn gemini_completes_a_run() {
    a_run_is_completed("gemini", false);
}

#[test]
#[ignore = "slow"]
fn gemini_completes_a_run_with_both_installs() {
    a_run_is_completed("gemini", true);
}

#[test]
fn a_run_moves_between_a_terminal_and_codex() {
    a_run_moves_between_a_terminal_and_a_conversation("codex");
}

#[test]
#[ignore = "slow"]
fn a_run_moves_between_a_terminal_and_gemini() {
    a_run_moves_between_a_terminal_and_a_conversation("gemini");
}

#[test]
#[ignore = "slow"]
fn a_save_between_calls_is_the_users_in_both_hosts() {
    ["codex", "gemini"].into_iter().for_each(what_the_user_saves_between_calls_stays_theirs);
}

#[test]
fn on_codexs_screen_a_message_and_esc_pause_a_run_and_a_command_does_not() {
    let mut project = installed("codex");
    let mut steps = vec![held(&project), says("It is noon."), unanswered(), held(&project)];
    steps.extend(sub_cycle());
    let model = project.use_host("codex", &steps.into());
    // Its background server, and that server's updater, would outlive the test.
    let screen = project.terminal("codex --no-daemon");
    screen
        .shows("Trust")
        .press("Enter")
        .shows("Trust all and continue")
        .press("Down")
        .press("Enter");
    screen.shows("for shortcuts").enter("$auto-loop - [ ] Subtracts");
    wait_until(|| fs_err::remove_file(project.outside("tmp/began")).is_ok());
    screen
        .enter("What time is it?")
        .shows("you sent a message. `$auto-loop --resume` continues it");
    screen.shows("It is noon.").enter("$auto-loop --status").shows("  $auto-loop --archive");
    assert!(model.was_told("The user continues the run with `$auto-loop --resume`"));
    assert_eq!(
        (project.status(), &project.checkpoint()["spent"]["turns"]),
        ("stopped".into(), &json!(0))
    );

    screen.enter("$auto-loop --resume");
    wait_until(|| model.was_told("Never seen."));
    screen.press("Escape").shows("you interrupted the agent").enter("$auto-loop --resume");
    wait_until(|| project.outside("tmp/began").exists());
    screen.enter("$auto-loop --status").shows("a Codex conversation owns it");
    project.write(project.outside("tmp/go"), "");
    screen.shows("completed: 1 proved");
}

#[test]
#[ignore = "slow"]
fn a_message_pauses_a_run_on_geminis_screen() {
    let mut project = installed("gemini");
    let mut steps = vec![unanswered(), says("It is noon.")];
    steps.extend(sub_cycle());
    let model = project.use_host("gemini", &steps.into());
    let screen = project.terminal("gemini --yolo");
    screen.shows("Type your message").enter("/auto-loop - [ ] Subtracts");
    wait_until(|| model.was_told("Never seen."));
    screen.press("Escape").shows("Request cancelled");
    screen.enter("Tell me the time").shows("you sent a message").shows("It is noon.");
    screen.enter("/auto-loop --status").shows("/auto-loop --archive");
    assert_eq!(
        (project.status(), &project.checkpoint()["spent"]["turns"]),
        ("stopped".into(), &json!(0))
    );

    screen.enter("/auto-loop --resume").shows("1 proved");
    assert_eq!(project.status(), "completed");
}

#[test]
#[ignore = "slow"]
fn a_turn_that_gemini_never_gave_the_model_blocks_the_run() {
    let mut project = installed("gemini");
    let _model = project.use_host(
        "gemini",
        &json!([says(&"Let me think this over once more, and then again. ".repeat(40))]),
    );
    ask(&project, "gemini", &format!("auto-loop {SUB}"));
    project.run(["--status"]).stdout_has("blocked").stdout_has("stopped calling the model");
    assert_eq!(project.checkpoint()["spent"]["turns"], 1);
}

#[test]
#[ignore = "slow"]
fn the_always_on_gate_sends_both_hosts_back() {
    for host in ["codex", "gemini"] {
        let mut project = installed(host);
        project.run(["install", "--always", "--host", host]).exits(0);
        let steps = json!([
            shell("mv calc.sh gone"),
            says("Done."),
            shell("mv gone calc.sh"),
            says("Mended.")
        ]);
        let model = project.use_host(host, &steps);
        ask(&project, host, "tidy is not one of our commands");
        assert!(
            model.was_told("your edits broke the gates (attempt 1") && project.is_clean(),
            "{host}"
        );
    }
}

/// Plays one event of a conversation, with no host.
#[track_caller]
fn send(project: &Project, host: &str, event: &str, mut fields: Value) -> Reply {
    (fields["hook_event_name"], fields["session_id"]) = (event.into(), "ours".into());
    project.auto_loop(["hook", "--host", host]).stdin(fields.to_string()).reply()
}

#[test]
fn codex_is_sent_back_once_to_wait_for_a_subagent_whose_prompt_is_not_the_users() {
    let project = Project::shell();
    let send = |event, fields| send(&project, "codex", event, fields);
    let turns = || project.checkpoint()["spent"]["turns"].clone();
    send("UserPromptSubmit", json!({ "prompt": format!("$auto-loop {SUB}") })).tells_agent("RED");
    send("UserPromptSubmit", json!({ "prompt": "$auto-loop --skip 1", "agent_id": "a" }))
        .is_silent();
    for (event, id) in [("SubagentStart", "a"), ("SubagentStart", "b"), ("SubagentStop", "a")] {
        send(event, json!({ "agent_id": id })).is_silent();
    }
    assert!(send("Stop", json!({})).0["reason"].to_string().contains("still at work"));
    assert_eq!(turns(), 0);
    send("Stop", json!({})).tells_user("RED rejected");

    for event in ["SubagentStart", "SubagentStop"] {
        send(event, json!({ "agent_id": "c" })).is_silent();
    }
    send("Stop", json!({})).tells_user("RED rejected");
    assert_eq!(turns(), 2);
}

#[test]
#[ignore = "slow"]
fn codex_reports_a_subagents_start_and_end_and_the_run_goes_on() {
    let mut project = installed("codex");
    let spawn =
        json!({ "tool": "spawn_agent", "args": { "task_name": "helper", "message": "Help" } });
    // The agent and its subagent take these in any order.
    let steps = json!([spawn, { "text": "Done.", "delay": 3, "times": 2 }, says("Done.")]);
    let _model = project.use_host("codex", &steps);
    let events = project.outside("events");
    let witness = json!([{ "hooks": [{ "type": "command", "command": format!("cat >> {}", events.display()) }] }]);
    let hooks = json!({ "hooks": { "SubagentStart": witness, "SubagentStop": witness } });
    project.write(project.home().join(".codex/hooks.json"), hooks.to_string());
    ask(&project, "codex", &format!("auto-loop {SUB}"));

    let session = project.checkpoint()["agent"]["session_id"].to_string();
    assert_eq!(project.read(&events).matches(&format!("\"session_id\":{session}")).count(), 2);
    assert_eq!(project.checkpoint()["spent"]["turns"], 3);
}

#[test]
#[ignore = "slow"]
fn gemini_is_kept_from_a_syntax_error_and_its_test_runs_are_logged() {
    let mut project = installed("gemini");
    project.run(["install", "--always", "--host", "gemini"]).exits(0);
    project.write("a.py", "x = (1)\n").write_script(project.bin().join("tox"), "exit $1");
    let edit =
        json!({ "file_path": "a.py", "instruction": "Cut", "old_string": ")", "new_string": "" });
    let steps =
        json!([{ "tool": "replace", "args": edit }, shell("tox 1"), shell("tox 0"), says("Done.")]);
    let model = project.use_host("gemini", &steps);
    project.program("gemini", ["--yolo", "-p", "Go"]).run().exits(0);

    assert!(model.was_told("would leave a syntax error") && project.read("a.py") == "x = (1)\n");
    assert_eq!(project.logged("test"), ["test_fail tox 1", "test_pass tox 0"]);
}

#[test]
fn claude_codes_hooks_do_nothing_in_copilot_with_or_without_the_program() {
    let mut project = Project::shell();
    project.run(["install", "--always"]).exits(0);
    let mut settings: Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    let witness = format!("cat >> {}", project.outside("loaded").display());
    let groups = settings["hooks"]["PreToolUse"].as_array_mut().unwrap();
    groups.push(json!({ "hooks": [{ "type": "command", "command": witness }] }));
    project.write(".claude/settings.json", settings.to_string());
    let steps = json!([shell("rm calc.sh"), says("Gone."), shell("touch second"), says("Made.")]);
    let model = project.use_copilot(&steps);
    let copilot =
        || project.program("copilot", ["-p", "Go", "--allow-all-tools", "--trust-folder"]);

    copilot().run().exits(0).stdout_has("Gone.").stdout_lacks("hook");
    let path = std::env::join_paths([project.bin(), tool("bin"), "/usr/bin".into(), "/bin".into()]);
    copilot().env("PATH", path.unwrap()).run().exits(0).stdout_has("Made.").stdout_lacks("hook");

    assert!(!project.exists("calc.sh") && project.exists("second"));
    assert_eq!(project.read(project.outside("loaded")).matches("PreToolUse").count(), 2);
    assert!(!model.was_told("auto-loop's gate") && !project.exists(".director-mode"));
}
