//! The hooks' edge cases, from payloads that the real host sent.

use std::time::SystemTime;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::support::calc::SUB;
use crate::support::*;

const TEST: &str = ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n";
const CODE: &str = "echo 'sub() { echo $(($1 - $2)); }' >> calc.sh";

fn started(project: &Project) -> Conversation<'_> {
    let ours = project.conversation("ours");
    ours.slash("auto-loop", &format!("{SUB} --no-refactor")).tells_agent("# auto-loop: RED");
    ours
}

fn recordings() -> Vec<String> {
    let files = fs_err::read_dir(source("fixtures/hosts/claude-hooks")).unwrap();
    let names = files.map(|file| file.unwrap().path().file_stem().unwrap().display().to_string());
    names.filter(|name| name != "user-prompt-expansion").collect()
}

/// The recording of a tool call that Esc cuts short, as far as that line, made just now.
fn record(project: &Project, lines: usize) {
    let (now, transcript) = (SystemTime::now(), project.outside("transcript.jsonl"));
    let recorded = project.read(source("fixtures/hosts/claude-transcripts/escape.jsonl"));
    let mut messages = json_lines(&recorded);
    messages.iter_mut().for_each(|it| it["timestamp"] = json!(DateTime::<Utc>::from(now)));
    let text: String = messages[..lines].iter().map(|message| format!("{message}\n")).collect();
    // File times lag the clock.
    wait_until(|| {
        project.write(&transcript, &text);
        transcript.metadata().unwrap().modified().unwrap() > now
    });
}

fn press_esc(project: &Project) {
    record(project, 4);
}

/// Takes RED's test as written, and does the rest.
fn finish(project: &Project, ours: &Conversation) -> Reply {
    ours.slash("auto-loop", "--resume");
    ours.stop().tells_agent("GREEN");
    project.sh(CODE);
    ours.stop()
}

fn files_in(project: &Project) -> String {
    project.sh("find . \"$HOME\" -type f -exec cksum {} + | sort")
}

#[test]
fn with_no_run_and_no_install_nothing_is_said_or_written() {
    for project in [Project::shell(), Project::without_git()] {
        let before = files_in(&project);
        for recording in recordings() {
            project.conversation("any").send(&recording, json!({})).is_silent();
        }
        assert_eq!(files_in(&project), before);
    }
}

#[test]
fn a_checkpoint_that_came_with_a_clone_runs_nothing() {
    let project = Project::shell();
    let ours = started(&project);
    project.sh("rm -r .git/auto-loop");
    let before = files_in(&project);
    for recording in recordings() {
        ours.send(&recording, json!({})).is_silent();
    }
    assert_eq!(files_in(&project), before);
}

#[test]
fn other_conversations_and_our_own_children_are_left_alone() {
    let project = Project::shell();
    let ours = started(&project);
    let before = files_in(&project);
    for recording in recordings() {
        ours.hook(&recording, json!({})).env("AUTO_LOOP_CHILD", "1").reply().is_silent();
        if recording != "session-start-startup" {
            project.conversation("other").send(&recording, json!({})).is_silent();
        }
    }
    assert_eq!(files_in(&project), before);
}

#[test]
fn a_turn_is_judged_from_any_folder_once_no_subagent_is_at_work() {
    let project = Project::shell();
    project.write(".git/info/exclude", "vendor\n").git(["init", "vendor"]);
    let ours = started(&project);
    project.write("tests/sub.sh", TEST);
    ours.send("stop-background-tasks", json!({})).is_silent();
    ours.send("user-prompt-submit-task-notification", json!({})).is_silent();
    ours.send("subagent-stop", json!({})).is_silent();
    let server = json!([{ "type": "shell", "status": "running" }]);
    ours.send("stop", json!({ "cwd": project.path("vendor"), "background_tasks": server }))
        .tells_user("auto-loop: RED passed · next: GREEN 1/1 Subtracts")
        .tells_agent("# auto-loop: GREEN");
    ours.send("session-start-compact", json!({})).tells_agent("# auto-loop: GREEN");
    project.sh(CODE);
    ours.send("stop", json!({ "cwd": project.path("tests") }))
        .lets_it_stop()
        .tells_user("completed");
    ours.stop().is_silent();
}

#[test]
fn a_linked_work_tree_has_its_own_run() {
    let project = Project::shell();
    let linked = project.outside("linked");
    project.git(["worktree", "add", linked.to_str().unwrap()]);
    let ours = project.conversation("ours");
    ours.send("user-prompt-expansion", json!({ "cwd": linked, "command_args": SUB }));
    ours.send("stop", json!({ "cwd": linked })).tells_user("RED rejected");
    assert!(!project.exists(".auto-loop"));
}

#[test]
fn a_message_pauses_the_run_and_its_turn_is_not_counted() {
    let project = Project::shell();
    let ours = started(&project);
    ours.slash("auto-loop", "--status").answers("in_progress in RED");
    ours.say("/auto-looping is what?").tells_user("/auto-loop --resume").tells_agent("paused");
    ours.stop().is_silent();
    assert_eq!(project.status(), "stopped");
    assert_eq!(project.checkpoint()["current_iteration"], 0);
    ours.slash("auto-loop", "--resume use expr").tells_agent("- use expr");
    ours.slash("auto-loop", "--stop").answers("stopped in RED").answers("  /auto-loop --resume");
}

#[test]
fn what_the_agent_writes_before_it_reads_a_queued_message_is_the_runs() {
    let project = Project::shell();
    let ours = project.conversation("ours");
    let start = json!({ "command_args": format!("{SUB} --no-refactor"), "prompt_id": "first" });
    ours.send("user-prompt-expansion", start);
    ours.send("user-prompt-submit", json!({ "prompt": "how is it going?", "prompt_id": "first" }));
    project.write("tests/sub.sh", TEST);
    ours.send("stop", json!({ "prompt_id": "first" })).is_silent();
    ours.say("write me a note");
    project.write("notes.txt", "mine");
    ours.stop().is_silent();

    finish(&project, &ours).tells_user("completed");
    assert_eq!(project.git(["status", "--porcelain"]), "?? notes.txt");
}

#[test]
fn a_message_typed_while_a_turn_is_judged_stops_the_run_after_that() {
    let project = Project::shell();
    let ours = started(&project);
    let wait = "touch ../judging; until [ -e ../typed ]; do sleep 0.02; done\n";
    project.write("tests/sub.sh", format!("{wait}{TEST}"));
    let hook = ours.hook("stop", json!({})).spawn();
    wait_until(|| project.outside("judging").exists());
    ours.say("wait").tells_user("stops once");
    project.write(project.outside("typed"), "");
    Reply(hook.wait().json()).lets_it_stop().tells_user("stopped in GREEN");
}

#[test]
fn edits_after_a_conversation_has_closed_are_the_users() {
    let project = Project::shell();
    let ours = started(&project);
    project.write("tests/sub.sh", TEST);
    ours.send("session-end", json!({}));
    project.write("notes.txt", "mine");

    let next = project.conversation("next");
    next.send("session-start-startup", json!({}))
        .tells_user("[ ] 1. Subtracts")
        .tells_user("/auto-loop --resume");
    next.slash("auto-loop", "--resume").tells_agent("RED");
    ours.stop().is_silent();
    next.stop().tells_agent("GREEN");
    project.sh(CODE);
    next.stop().tells_user("completed");
    assert_eq!(project.git(["status", "--porcelain"]), "?? notes.txt");
}

#[test]
fn what_ends_a_run_is_told_to_the_user() {
    let project = Project::shell();
    let ours = started(&project);
    ours.send("stop-failure-auth", json!({})).tells_user("Invalid API key");
    assert_eq!(project.status(), "blocked");

    ours.slash("auto-loop", "--resume");
    project.git(["switch", "--create", "elsewhere"]);
    ours.stop().lets_it_stop().tells_user("git switch main");
    assert_eq!(project.status(), "blocked");
}

#[test]
fn an_api_error_whose_hook_was_killed_blocks_the_run_as_the_conversation_ends() {
    let project = Project::shell();
    let transcript = source("fixtures/hosts/claude-transcripts/api-error.jsonl");
    started(&project).send("session-end", json!({ "transcript_path": transcript }));
    project.run(["--status"]).stdout_has("blocked").stdout_has("(authentication_failed): Failed");
}

#[test]
fn edits_after_esc_are_the_users_whatever_comes_next() {
    let ways_on: [fn(&Project, &Conversation); 5] = [
        |_, _| {},
        |_, ours| _ = ours.say("why that way?"),
        |_, ours| _ = ours.send("session-end", json!({})),
        |project, _| _ = project.run(["--resume", "--agent", "none"]).exits(0),
        |project, ours| {
            let typed = json!({ "type": "user", "timestamp": Utc::now(), "promptId": "bang",
                "message": { "content": "<bash-input>ls</bash-input>" } });
            let transcript = project.outside("transcript.jsonl");
            project.write(&transcript, format!("{}{typed}\n", project.read(&transcript)));
            ours.send("stop", json!({ "prompt_id": "bang" })).tells_user("you ran a command");
        },
    ];
    for (index, go_on) in ways_on.into_iter().enumerate() {
        let project = Project::shell();
        let ours = started(&project);
        project.write("tests/sub.sh", TEST);
        press_esc(&project);
        project.write("notes.txt", "mine");
        go_on(&project, &ours);

        finish(&project, &ours).tells_user("completed");
        assert_eq!(project.git(["status", "--porcelain"]), "?? notes.txt", "way {index}");
    }
}

#[test]
fn edits_are_the_users_before_the_first_reply_and_the_agents_while_a_tool_runs() {
    let (ended, runs_on) = ("post-tool-use-bash", "post-tool-use-bash-timed-out");
    for (command, lines, left) in [(ended, 1, "?? notes.txt"), (ended, 2, ""), (runs_on, 4, "")] {
        let project = Project::shell();
        let ours = started(&project);
        ours.send(command, json!({}));
        record(&project, lines);
        project.write("notes.txt", "whose?");
        ours.say("wait");
        ours.slash("auto-loop", "--resume");
        project.write("tests/sub.sh", TEST).sh(CODE);
        ours.stop().tells_user("completed");
        assert_eq!(project.git(["status", "--porcelain"]), left);
    }
}

#[test]
fn a_file_that_the_agent_wrote_and_the_user_edited_after_esc_is_for_review() {
    let project = Project::shell();
    let ours = started(&project);
    project.write("tests/sub.sh", TEST);
    let written = json!({ "tool_input": { "file_path": project.path("tests/sub.sh") } });
    ours.send("post-tool-use-write-create", written);
    press_esc(&project);
    project.sh("echo '# mine' >> tests/sub.sh");
    finish(&project, &ours).tells_user("needs_review");
    assert_eq!(project.review(), ["uncommitted"]);
}

#[test]
fn what_the_runs_subagent_writes_after_a_pause_is_the_runs() {
    let project = Project::shell();
    let ours = started(&project);
    let task = json!({ "id": "worker", "type": "subagent", "status": "running" });
    ours.send("stop", json!({ "background_tasks": [task] })).is_silent();
    ours.send("user-prompt-submit", json!({ "prompt": "how is it going?", "prompt_id": "next" }));
    for (agent, file, text) in [("worker", "tests/sub.sh", TEST), ("later", "notes.txt", "mine")] {
        project.write(file, text);
        let input = json!({ "file_path": project.path(file) });
        let call = json!({ "agent_id": agent, "prompt_id": "next", "tool_input": input });
        ours.send("post-tool-use-write-create", call);
    }
    finish(&project, &ours).tells_user("completed");
    assert_eq!(project.git(["status", "--porcelain"]), "?? notes.txt");
}

#[test]
fn a_run_is_blocked_before_the_host_would_drop_its_instruction() {
    let project = Project::shell();
    let ours = started(&project);
    let stop = || {
        let hook = ours.hook("stop", json!({ "stop_hook_active": true }));
        hook.env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "1").reply()
    };
    stop().tells_agent("RED");
    ours.writes("idea", "");
    stop().tells_agent("RED");
    stop().lets_it_stop().tells_user("calls no tool");
    assert_eq!(project.status(), "blocked");
}

#[test]
fn a_hook_killed_in_mid_judgement_leaves_a_run_that_resumes() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = Project::shell();
        let ours = started(&project);
        let wait = "[ -e ../waited ] || { touch ../waited; sleep 100; }\n";
        project.write("tests/sub.sh", format!("{wait}{TEST}"));
        let mut hook = ours.hook("stop", json!({})).spawn();
        wait_until(|| project.outside("waited").exists());
        hook.signal(signal);
        hook.wait();
        ours.slash("auto-loop", "--resume").tells_agent("# auto-loop: GREEN");
        assert_eq!(project.checkpoint()["current_iteration"], 0);
    }
}

#[test]
fn a_hook_that_is_registered_twice_judges_each_turn_once() {
    let project = Project::shell();
    let ours = started(&project);
    let settings = || ours.hook("stop", json!({}));
    let plugin = || settings().env("CLAUDE_PLUGIN_ROOT", "/plugin");
    plugin().reply().tells_agent("iteration 2 of");
    settings().reply().is_silent();
    settings().reply().tells_agent("iteration 3 of");
    plugin().reply().is_silent();

    project.write("tests/sub.sh", TEST);
    let deliveries =
        || project.read(project.home().join(".cache/auto-loop/hooks/deliveries")).lines().count();
    let before = deliveries();
    let at_once = [plugin().spawn(), settings().spawn(), settings().spawn()];
    wait_until(|| deliveries() == before + 3);
    let replies = at_once.map(|hook| hook.wait().exits(0).stdout);
    assert_eq!(replies.iter().filter(|reply| !reply.is_empty()).count(), 1, "{replies:?}");
    assert_eq!(project.checkpoint()["phase"], "green");
}

#[test]
fn bad_input_never_blocks_and_is_reported_only_where_a_run_depends_on_it() {
    let project = Project::shell();
    let hook = |input: &[u8]| project.auto_loop(["hook", "--what"]).stdin(input).reply();
    let too_long = vec![b' '; (32 << 20) + 1];
    let inputs = [&b""[..], b"{", b"\xff", b"7", br#"{"hook_event_name":"Stop"}"#, &too_long];
    inputs.iter().for_each(|input| hook(input).is_silent());

    let ours = started(&project);
    for input in inputs {
        hook(input).lets_it_stop().tells_user("/auto-loop --resume");
    }
    ours.send("stop", json!({ "hook_event_name": "NotYetInvented" })).is_silent();
    let cut_in_half = ours.payload("stop", json!({ "error": null })).replace("done", "\\ud83d");
    hook(cut_in_half.as_bytes()).tells_agent("RED");
}

#[test]
fn refusals_are_answered_without_the_model() {
    let project = Project::shell();
    let ours = project.conversation("ours");
    ours.slash("auto-loop", "").answers("Usage");
    ours.slash("auto-loop", "--resume").answers("start a run with `/auto-loop \"REQUEST\"`");
    ours.slash("auto-loop", "--stauts").answers("/auto-loop --status");
    ours.slash("auto-loop", "-h").answers("/auto-loop --help");
    ours.slash("auto-loop", "Add it --max-iterations 0").answers("1 or more");
    ours.slash("auto-loop", "Add it --max-cost 5").answers("--max-time");
    ours.slash("auto-loop", "Add it --agent codex").answers("the conversation is the agent");
    ours.slash("changelog", "--summary").answers("No events");
    assert!(!project.exists(".auto-loop"));
}

#[test]
fn a_skill_of_the_users_own_is_not_taken_for_ours() {
    let project = Project::shell();
    project.write(".claude/skills/changelog/SKILL.md", "Write release notes.");
    let ours = project.conversation("ours");
    let command = |name| json!({ "command_name": name, "command_args": "" });
    ours.send("user-prompt-expansion", command("changelog")).is_silent();
    ours.send("user-prompt-expansion", command("auto-loop:changelog")).answers("No events");
}

#[test]
fn the_agents_shell_cannot_end_a_turn_or_act_as_the_user_but_can_resume() {
    let project = Project::shell();
    let ours = started(&project);
    let shell = |arg| {
        project.auto_loop([arg]).env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ID", "ours").run()
    };
    shell("step").exits(1).stderr_has("end your turn");
    shell("--archive").exits(1).stderr_has("only the user");
    ours.say("wait");
    shell("--resume").exits(0).stdout_has("# auto-loop: RED");
    ours.stop().tells_agent("iteration 2 of");

    ours.slash("auto-loop", &format!("--force --agent none {SUB}")).tells_agent("auto-loop step");
    ours.stop().is_silent();
    shell("step").exits(0).stdout_has("iteration 2 of");
}

#[test]
fn the_checkpoint_cannot_be_edited_but_the_plan_can() {
    let project = Project::shell();
    let ours = started(&project);
    project.sh("ln -s .auto-loop state");
    let write = |path: &str| {
        ours.send(
            "pre-tool-use-write",
            json!({ "tool_input": { "file_path": project.path(path) } }),
        )
    };
    write(".auto-loop/checkpoint.json").denies("auto-loop waive");
    write("tests/../state/checkpoint.json").denies("auto-loop waive");
    write(".git/auto-loop/checkpoint.json").denies("auto-loop waive");
    write(".auto-loop/criteria.md").is_silent();
    write("src/checkpoint.json").is_silent();
}

#[test]
fn only_a_test_commands_own_exit_status_is_logged_and_secrets_are_not() {
    let project = Project::shell();
    project.write(".env", "API_TOKEN=hunter2hunter2\n");
    let ours = started(&project);
    let earlier = project.logged("test").len();
    let ran = |recording, command: &str| {
        ours.send(recording, json!({ "tool_input": { "command": command } })).is_silent();
    };
    ran("post-tool-use-bash", "pytest | tail");
    ran("post-tool-use-bash-timed-out", "pytest");
    ran("post-tool-use-failure-bash", "ls absent");
    ran("post-tool-use-failure-bash", "cargo test");
    ran("post-tool-use-bash", "T=hunter2hunter2 pytest");
    assert_eq!(
        project.logged("test")[earlier..],
        ["test_fail cargo test", "test_pass T=[masked] pytest"]
    );
}

#[test]
fn fifty_edits_at_once_are_each_logged_once() {
    let project = Project::shell();
    let ours = started(&project);
    let edit = |number: u32| -> Value {
        let file = project.path(format!("notes/{number}"));
        project.write(&file, "");
        json!({ "tool_input": { "file_path": file }, "tool_use_id": number.to_string() })
    };
    let hook = |number| ours.hook("post-tool-use-write-create", edit(number));
    let hooks: Vec<_> = (0..50)
        .flat_map(|n| [hook(n).spawn(), hook(n).env("CLAUDE_PLUGIN_ROOT", "/plugin").spawn()])
        .collect();
    hooks.into_iter().for_each(|hook| _ = hook.wait().exits(0).prints_nothing());
    assert_eq!(project.logged("file_created").len(), 50);

    ours.runs("touch by-shell");
    ours.stop();
    assert_eq!(project.logged("file")[50..], ["file_created by-shell"]);
}
