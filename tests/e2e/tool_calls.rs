//! In a conversation, what changes outside every tool call is the user's.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::calc::SUB;
use crate::support::*;

const TEST: &str = ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n";
const CODE: &str = "sub() { echo $(($1 - $2)); }\n";
const ADD_CODE: &str = "echo 'sub() { echo $(($1 - $2)); }' >>calc.sh";

/// Returns a project whose `calc.sh` has room for edits that lie apart.
fn calc() -> Project {
    let project = Project::shell();
    project.write("calc.sh", "# Sums.\n\n\n".to_owned() + &project.read("calc.sh"));
    project.write("docs/old.md", "old\n").write("docs/guide.md", "guide\n").commit_all("Explain");
    project
}

/// Returns a conversation whose run has reached GREEN.
fn in_green(project: &Project) -> Conversation<'_> {
    let ours = project.conversation("ours");
    ours.slash("auto-loop", &format!("{SUB} --no-refactor")).tells_user("runs a command");
    ours.writes("tests/sub.sh", TEST);
    ours.stop().tells_agent("# auto-loop: GREEN");
    project.let_file_times_move();
    ours
}

fn uncommitted(project: &Project) -> String {
    project.sh("git status --porcelain | sed 's/^ //'").trim().to_owned()
}

#[test]
fn what_is_saved_between_calls_is_neither_committed_nor_offered_to_the_agent() {
    let project = calc();
    let ours = project.conversation("ours");
    ours.slash("auto-loop", &format!("--refactor {SUB}"));
    project.write("before.sh", "echo DEBUG\n");
    ours.writes("tests/sub.sh", TEST);
    ours.stop().tells_agent("# auto-loop: GREEN");
    ours.runs(ADD_CODE);
    project.write("scratch.tmp", "mine\n").write("docs/guide.md", "TODO: mine\n");
    ours.runs("sh tests/sub.sh");
    let refactor = ours.stop();
    let instruction = &refactor.tells_agent("# auto-loop: REFACTOR").0["hookSpecificOutput"];
    for file in ["before.sh", "scratch.tmp", "guide.md"] {
        assert!(!instruction.to_string().contains(file), "{instruction}");
    }
    ours.stop().tells_user("completed");
    assert_eq!(uncommitted(&project), "M docs/guide.md\n?? before.sh\n?? scratch.tmp");
}

#[test]
fn a_save_during_a_call_is_the_agents_only_if_that_tool_can_write_the_file() {
    for (tool, left) in
        [("Grep", "?? notes"), ("Agent", "?? notes"), ("Edit", "?? notes"), ("mcp__fs__put", "")]
    {
        let project = calc();
        let ours = in_green(&project);
        let input = json!({ "file_path": project.path("calc.sh") });
        ours.tool_event("pre-tool-use-edit", tool, &input);
        project.write("notes", "whose?\n");
        ours.tool_event("post-tool-use-edit", tool, &input);
        ours.runs(ADD_CODE);
        ours.stop().tells_user("completed");
        assert_eq!(uncommitted(&project), left, "{tool}");
    }
}

#[test]
fn the_users_saves_stay_out_however_the_turn_is_broken_off() {
    let ways: [fn(&Conversation); 4] = [
        |_killed| {},
        |ours| _ = ours.say("wait"),
        |ours| _ = ours.send("session-end", json!({})),
        |ours| _ = ours.send("stop-failure-auth", json!({})),
    ];
    for (index, break_off) in ways.into_iter().enumerate() {
        let project = calc();
        let ours = in_green(&project);
        project.write("early", "mine\n");
        project.write("calc.sh", project.read("calc.sh").replace("Sums", "My sums"));
        ours.writes("calc.sh", &(project.read("calc.sh") + CODE));
        project.write("late", "mine\n");
        break_off(&ours);

        let next = project.conversation("next");
        next.slash("auto-loop", "--resume");
        next.stop().tells_user("completed");
        assert_eq!(uncommitted(&project), "M calc.sh\n?? early\n?? late", "way {index}");
        let committed = project.git(["show", "HEAD:calc.sh"]);
        assert!(committed.contains("sub()") && !committed.contains("My sums"), "way {index}");
    }
}

#[test]
fn a_file_that_both_wrote_in_a_turn_is_for_review_unless_their_edits_can_be_parted() {
    fn save(project: &Project) {
        project.sh("echo '# Mine.' >>sub.sh");
    }
    let orders: [fn(&Project, &Conversation); 4] = [
        |project, ours| {
            ours.writes("sub.sh", CODE);
            save(project);
        },
        |project, ours| {
            ours.writes("sub.sh", "");
            save(project);
            ours.writes("sub.sh", &(project.read("sub.sh") + CODE));
        },
        |project, ours| {
            ours.runs("echo 'sub() { echo $(($1 - $2)); }' >sub.sh");
            save(project);
        },
        |project, ours| {
            save(project);
            ours.runs("echo 'sub() { echo $(($1 - $2)); }' >>sub.sh");
        },
    ];
    for (index, both_write) in orders.into_iter().enumerate() {
        let project = calc();
        let ours = in_green(&project);
        both_write(&project, &ours);
        ours.runs("echo '. ./sub.sh' >>calc.sh");
        ours.stop().tells_user("needs_review");
        assert_eq!(uncommitted(&project), "?? sub.sh", "order {index}");
    }
}

#[test]
fn the_agents_removals_and_moves_are_its_own_though_they_have_no_time() {
    let project = calc();
    project.write("lib/deep/a.sh", "a\n").write(".gitignore", "*.dat\n").commit_all("Add more");
    let ours = in_green(&project);
    ours.writes("table.dat", "1\n");
    ours.stop().tells_agent("GREEN");
    ours.writes("lib/deep/b.sh", "b\n");
    ours.runs("rm docs/old.md; mv lib src");
    ours.writes("docs/new.md", "new\n");
    ours.writes(".gitignore", "");
    project.write("docs/mine.md", "mine\n").write("src/deep/mine.md", "mine\n");
    ours.writes("calc.sh", &(project.read("calc.sh") + CODE));
    ours.stop();
    assert_eq!(uncommitted(&project), "?? docs/mine.md\n?? src/deep/mine.md");
}

#[test]
fn the_users_removal_and_commit_between_calls_are_theirs() {
    let project = calc();
    let ours = in_green(&project);
    ours.runs(ADD_CODE);
    project.sh("rm docs/old.md; echo mine >notes; git add notes; git commit -qm Mine notes");
    ours.runs("true");
    ours.stop().tells_user("completed");
    assert_eq!(uncommitted(&project), "D docs/old.md");
    assert_eq!(project.git(["log", "-1", "--format=%s", "notes"]), "Mine");
}

#[test]
fn a_background_command_is_at_work_until_it_is_known_to_have_ended() {
    let project = calc();
    let ours = in_green(&project);
    let input = json!({ "command": "make" });
    ours.tool_event("pre-tool-use-bash", "Bash", &input);
    ours.tool_event("post-tool-use-bash-timed-out", "Bash", &input);
    let task = json!({ "id": "bjelly0zd", "type": "shell", "status": "running" });
    ours.send("stop", json!({ "background_tasks": [task] })).tells_agent("GREEN");
    project.sh(ADD_CODE);
    ours.say("<task-notification><task-id>bjelly0zd</task-id><status>completed</status>");
    project.let_file_times_move();
    project.write("notes", "mine\n");
    ours.stop().tells_user("completed");
    assert_eq!(uncommitted(&project), "?? notes");
}

#[test]
fn the_wait_for_permission_is_the_users_whatever_they_answer() {
    for is_permitted in [true, false] {
        let project = calc();
        let ours = in_green(&project);
        let input = json!({ "command": "make" });
        ours.tool_event("pre-tool-use-bash", "Bash", &input);
        ours.send("pre-tool-use-bash", json!({ "hook_event_name": "PermissionRequest" }));
        project.write("notes", "mine\n");
        if is_permitted {
            sleep(Duration::from_millis(1200));
            ours.tool_event("post-tool-use-bash", "Bash", &input);
        }
        ours.send("post-tool-batch", json!({}));
        ours.runs(ADD_CODE);
        ours.stop().tells_user("completed");
        assert_eq!(uncommitted(&project), "?? notes");
    }
}

#[test]
fn what_the_agent_destroys_of_the_users_work_can_be_brought_back() {
    let project = calc();
    project.write(".git/info/exclude", ".env\n").write(".env", "API_TOKEN=hunter2hunter2\n");
    project.write("docs/guide.md", "my guide\n").write("draft", "my draft\n");
    let ours = in_green(&project);
    project.write("docs/old.md", "saved just now\n");
    ours.writes("docs/old.md", "overwritten\n");
    ours.runs("git checkout -q docs/guide.md; rm draft .env");
    ours.writes("README.md", "It subtracts.\n");
    ours.runs(ADD_CODE);
    ours.stop().tells_user("needs_review");

    for rescue in project.checkpoint()["ownership"]["rescues"].as_array().unwrap() {
        project.sh(rescue["command"].as_str().unwrap());
    }
    assert_eq!(
        project.sh("cat .env draft docs/guide.md docs/old.md").trim(),
        "API_TOKEN=hunter2hunter2\nmy draft\nmy guide\nsaved just now"
    );
}

#[test]
fn a_save_that_a_command_destroys_in_the_same_turn_can_be_brought_back() {
    let project = calc();
    let ours = in_green(&project);
    ours.runs(ADD_CODE);
    project.write("docs/guide.md", "my guide\n").write("draft", "my draft\n");
    project.write("docs/old.md", "stashed and popped\n");
    ours.runs("git checkout -q docs/guide.md; git clean -fq draft; git stash -q; git stash pop -q");
    ours.stop().tells_user("needs_review");
    assert_eq!(
        (project.review(), &*uncommitted(&project)),
        (vec!["edits_lost".into()], "M docs/old.md")
    );

    project.sh(project.checkpoint()["ownership"]["rescues"][0]["command"].as_str().unwrap());
    assert_eq!(project.sh("cat draft docs/guide.md").trim(), "my draft\nmy guide");
}

#[test]
fn a_save_that_a_command_then_edits_or_overwrites_is_neither_committed_nor_lost() {
    let overwrite = format!("git show HEAD:calc.sh >calc.sh; {ADD_CODE}");
    for (command, ending) in [(ADD_CODE, "completed"), (&overwrite, "needs_review")] {
        let project = calc();
        let ours = in_green(&project);
        project.write("calc.sh", project.read("calc.sh").replace("Sums", "My draft"));
        ours.runs("sh tests/sub.sh || true");
        ours.runs(command);
        ours.stop().tells_user(ending);
        let committed = project.git(["show", "HEAD:calc.sh"]);
        assert!(committed.contains("sub()") && !committed.contains("My draft"), "{committed}");

        for rescue in project.checkpoint()["ownership"]["rescues"].as_array().into_iter().flatten()
        {
            project.sh(rescue["command"].as_str().unwrap());
        }
        assert_eq!(project.read("calc.sh").trim(), committed.replace("Sums", "My draft"));
    }
}

#[test]
fn restoring_lost_work_keeps_what_was_written_since() {
    let project = calc();
    project.write("calc.sh", project.read("calc.sh").replace("Sums", "My draft"));
    let ours = in_green(&project);
    ours.runs(&format!("git checkout -q calc.sh; {ADD_CODE}"));
    ours.stop().tells_user("needs_review");
    // The report is for others to read.
    project.run(["report"]).exits(0).stdout_has("calc.sh").stdout_lacks("My draft");

    project.sh("echo '# Later.' >>calc.sh");
    project.sh(project.checkpoint()["ownership"]["rescues"][0]["command"].as_str().unwrap());
    let text = project.read("calc.sh");
    assert!(["My draft", "sub()", "# Later."].iter().all(|it| text.contains(it)), "{text}");
}

#[test]
fn a_save_while_a_gate_runs_stays_out() {
    let project = calc();
    let wait =
        "if [ -e ../hold ]; then touch ../held; while [ -e ../hold ]; do sleep 0.02; done; fi";
    project.write("tests/wait.sh", wait).commit_all("Wait");
    let ours = in_green(&project);
    ours.runs(&format!("{ADD_CODE}; touch ../hold"));
    let hook = ours.hook("stop", json!({})).spawn();
    wait_until(|| project.outside("held").exists());
    project.sh("echo mine >>docs/guide.md; echo mine >notes.md; rm ../hold");
    Reply(hook.wait().json()).tells_user("completed");
    assert_eq!(uncommitted(&project), "M docs/guide.md\n?? notes.md");
}

#[test]
fn no_secret_is_recorded_with_a_call() {
    let project = calc();
    let ours = in_green(&project);
    for file in [".env", "settings.sh"] {
        project.write(file, "API_TOKEN=hunter2hunter2\n");
        ours.writes(file, "API_TOKEN=hunter2hunter2\nDEBUG=1\n");
    }
    assert!(!project.read(".git/auto-loop/tool-calls").contains("hunter2"));
}

/// Runs the real host, with a hook of the user's that formats each file some time after its Write.
/// The user saves a file while the model thinks, between two calls and in a turn with none.
fn converse_beside_a_formatter(mut project: Project, uses_plugin: bool) {
    let format = "sleep 0.5; for f in sub.sh tests/sub.sh; do
        [ ! -e $f ] || grep -q Formatted $f || echo '# Formatted.' >>$f; done";
    let hook = json!({ "matcher": "Write", "hooks": [{ "type": "command", "command": format }] });
    let settings =
        json!({ "hooks": { "PostToolUse": [hook] }, "permissions": { "allow": ["Bash"] } });
    project.write(project.home().join(".claude/settings.json"), settings.to_string());
    let after = |file: &str, mut step: Value| {
        step["wait_for"] = json!(project.path(file));
        step
    };
    let steps = json!([
        project.writes("tests/sub.sh", TEST),
        says("Done."),
        runs("echo '. ./sub.sh' >>calc.sh; false"),
        after("notes.tmp", project.writes("sub.sh", CODE)),
        says("Done."),
        after("idea.sh", says("It reads well.")),
    ]);
    let model = project.use_claude(&steps);
    let prompt = format!("/auto-loop --refactor {SUB}");
    let host = match uses_plugin {
        true => project.ask_plugin(&prompt),
        false => project.program("claude", ["-p", &prompt, "--permission-mode", "acceptEdits"]),
    };
    let host = host.spawn();
    for (step, file) in [(3, "notes.tmp"), (5, "idea.sh")] {
        wait_until(|| model.requests().iter().any(|request| request["step"] == step));
        // The host writes its transcript a moment late.
        sleep(Duration::from_millis(500));
        project.write(file, "mine\n");
    }
    host.wait().exits(0);

    assert_eq!(project.status(), "completed");
    assert_eq!(uncommitted(&project), "?? idea.sh\n?? notes.tmp");
    assert_eq!(project.git(["grep", "-l", "Formatted", "HEAD"]), "HEAD:sub.sh\nHEAD:tests/sub.sh");
    assert!(model.was_told("# auto-loop: REFACTOR") && !model.was_told("notes.tmp"));
}

#[test]
fn in_the_real_host_a_formatters_edits_are_the_agents_and_the_users_are_not() {
    converse_beside_a_formatter(calc(), true);
}

#[test]
fn the_same_holds_with_the_hooks_that_the_first_release_installed() {
    let project = calc();
    project.run(["install"]).exits(0);
    let mut settings: Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    let hooks = settings["hooks"].as_object_mut().unwrap();
    hooks.retain(|event, _| !matches!(&**event, "PostToolBatch" | "PermissionRequest"));
    hooks["PostToolUse"][0]["matcher"] = "Write|Edit|MultiEdit|NotebookEdit|Bash".into();
    hooks["PostToolUseFailure"][0]["matcher"] = "Bash".into();
    project.write(".claude/settings.json", settings.to_string()).commit_all("Install");
    converse_beside_a_formatter(project, false);
}
