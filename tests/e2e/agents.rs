//! Each real agent CLI, driven by the binary, with a scripted model.

use serde_json::{Value, json};

use crate::support::{MockModel, Project, Signal, wait_until};

pub const REQUEST: &str = "- [ ] Double a number";

/// What each reply of the scripted models reports.
fn tokens_per_reply(host: &str) -> u64 {
    match host {
        "claude" => 1100,
        "gemini" => 125,
        _ => 120,
    }
}

pub fn project(host: &str, steps: &Value) -> (Project, MockModel) {
    let mut project = Project::shell();
    project.write("auto-loop.toml", "test = 'sh check.sh'\nrefactor = false\n");
    project.write("check.sh", "for test in tests/*.sh; do sh $test || exit; done\n");
    project.write("notes.txt", "Words that no model should be sent.");
    project.commit_all("Add a gate");
    let model = project.use_host(host, steps);
    (project, model)
}

pub fn red_and_green() -> Vec<Value> {
    vec![
        json!({ "write": "tests/double.sh", "content": ". ./double.sh\n[ $(double 2) = 4 ]\n" }),
        json!({ "write": "double.sh", "content": "double() { echo 0; }\n" }),
        json!({ "text": "The test fails." }),
        json!({ "shell": "rm double.sh" }),
        json!({ "write": "double.sh", "content": "double() { echo $(($1 * 2)); }\n" }),
        json!({ "text": "The test passes." }),
    ]
}

/// However slow the machine, a host that is not stopped asks only once more, and then hangs.
fn then_silence(step: Value) -> Value {
    json!([step, { "text": "Too late.", "delay": 600 }])
}

fn spent(project: &Project) -> u64 {
    project.checkpoint()["spent"]["tokens"].as_u64().unwrap()
}

fn proves_one_criterion_and_waives_another(host: &str) {
    let mut steps = red_and_green();
    steps.extend([
        json!({ "shell": "auto-loop waive 'prose has no test'" }),
        json!({ "text": "Waived." }),
        json!({ "write": "README.md", "content": "Doubles.\n" }),
        json!({ "shell": "sh check.sh 2>&1" }),
        json!({ "shell": "auto-loop describe \"docs(calc): explain double\n\nRefs: #7\"" }),
        json!({ "text": "Written." }),
    ]);
    let (project, model) = project(host, &steps.into());
    project.write("tests/add.sh", "echo $AUTO_LOOP_CHILD >> .auto-loop/gate-runs\n");
    project.commit_all("Note who runs the gate");

    let request = format!("{REQUEST}\n- [ ] Describe it as in @notes.txt");
    project.run(["--agent", host, &request]).exits(3).stdout_has("prose has no test");
    project.run(["--accept"]).exits(0);

    let run = project.checkpoint();
    assert_eq!(run["status"], "completed");
    assert_eq!(run["acceptance_criteria"][0]["evidence"]["kind"], "proved");
    assert_eq!(run["current_iteration"], 2);
    assert_eq!(project.subjects().pop().unwrap(), "docs(calc): explain double");
    assert!(project.read(".auto-loop/gate-runs").contains('1'), "the agent never ran the gate");
    assert_eq!(spent(&project), model.requests().len() as u64 * tokens_per_reply(host));
    assert!(model.was_told("@notes.txt") && !model.was_told("no model should be sent"));

    let sent = |entry: &Value| entry.get("request").unwrap_or(&entry["body"]).to_string();
    let remembers = |text| model.requests().iter().any(|entry| sent(entry).contains(text));
    assert!(remembers("The test fails."), "GREEN began a new conversation");
    assert!(!remembers("The test passes."), "the next criterion kept the conversation");
}

#[test]
fn a_gate_that_loops_over_scripts_allows_those_and_no_inline_shell() {
    for host in ["claude", "codex", "gemini", "opencode"] {
        let steps = json!([
            { "shell": "sh -c 'touch anything' x.sh" },
            { "shell": "sh tests/mark.sh" },
            { "text": "Done." },
        ]);
        let (project, _model) = project(host, &steps);
        project.write("tests/mark.sh", "[ -z \"$AUTO_LOOP_CHILD\" ] || touch marked\n");
        project.commit_all("Note who runs the tests");

        let gate = "for t in tests/*.sh; do sh $t || exit; done";
        project.run(["--agent", host, "--test", gate, "--max-iterations", "1", REQUEST]);

        let was_made = |name| project.root().join(name).exists();
        assert_eq!((was_made("marked"), was_made("anything")), (true, false), "{host}");
    }
}

fn blocks_on_a_bad_key(host: &str) {
    let (project, _model) = project(host, &then_silence(json!({ "error": 401, "times": 3 })));
    let outcome = project.run(["--agent", host, REQUEST]).exits(6);
    assert!(outcome.to_string().contains(&format!("{host} could not sign in")), "{outcome}");
    assert_eq!(project.checkpoint()["current_iteration"], 0);
}

fn waits_at_a_rate_limit(host: &str) {
    let quota = json!({
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{ "quotaId": "RequestsPerDay" }],
    });
    let limit =
        json!({ "error": 429, "times": 99, "headers": { "retry-after": "0" }, "details": [quota] });
    let (project, _model) = project(host, &json!([limit]));
    let mut driver = project.spawn(["--json", "--agent", host, REQUEST]);
    wait_until(|| driver.stdout().contains("\"waiting\"") || driver.has_ended());
    project.run(["--stop"]).exits(0);
    driver.wait().exits(4);
    assert_eq!(project.checkpoint()["current_iteration"], 0);
}

#[test]
fn a_lane_that_waits_for_its_agent_ends_with_the_run() {
    let limit = json!({ "error": 429, "headers": { "retry-after": "3600" } });
    let (project, _model) = project("claude", &json!([limit, { "error": 401, "times": 9 }]));
    let request = "- [ ] Double a number (after: none)\n- [ ] Halve a number";
    let outcome = project.in_lanes().run(["--jobs", "2", "--agent", "claude", request]).exits(6);
    outcome.stdout_has("could not sign in");
}

#[test]
fn a_wait_is_shown_and_edits_during_it_are_the_users() {
    let limit = json!({ "error": 429, "headers": { "retry-after": "3600" } });
    let (project, _model) = project("claude", &json!([red_and_green()[0], limit]));
    let mut driver = project.spawn(["--json", "--agent", "claude", REQUEST]);
    wait_until(|| driver.stdout().contains("\"waiting\"") || driver.has_ended());
    project.run(["--status"]).stdout_has("waiting until");
    project.write("mine.txt", "mine").run(["--stop"]).exits(0);
    driver.wait().exits(4);
    project
        .run(["--status"])
        .stdout_has("cycle's: tests/double.sh\n")
        .stdout_has("yours: mine.txt");
}

#[test]
#[cfg(target_os = "linux")]
fn a_warm_claude_is_kept_unless_it_has_left_something_running() {
    let serve = json!({ "shell": "sh check.sh serve" });
    let mut steps = red_and_green();
    steps.insert(0, serve.clone());
    steps.insert(4, serve);
    for (server, launches) in [("", 1), ("sleep 600 >/dev/null 2>&1 &", 2)] {
        let (project, _model) = project("claude", &steps.clone().into());
        let serves = format!("if [ $1 ]; then echo $CLAUDE_PID >> ../hosts; {server}\nexit; fi\n");
        project.write("check.sh", serves + &project.read("check.sh")).commit_all("Serve");
        project.run(["--agent", "claude", REQUEST]).exits(0);
        assert_eq!(project.sh("sort -u ../hosts | wc -l"), launches.to_string());
    }
}

fn keeps_a_budget_within_a_turn(host: &str) {
    let (project, model) = project(host, &then_silence(json!({ "shell": "ls", "times": 5 })));
    let budget = 2 * tokens_per_reply(host);
    project.run(["--agent", host, "--max-tokens", &budget.to_string(), REQUEST]).exits(5);
    let asked = model.requests().len() as u64;
    assert!((budget..=asked * tokens_per_reply(host)).contains(&spent(&project)));
}

fn stops_at_ctrl_c_and_resumes(host: &str) {
    let (mut project, model) = project(host, &then_silence(json!({ "shell": "ls" })));
    let mut driver = project.spawn(["--agent", host, REQUEST]);
    let is_asked =
        || model.requests().iter().any(|it| it["step"] == 1 || it["step"]["delay"] == 600);
    // The others' spend is read from their journals as they exit.
    let is_counted = || !matches!(host, "claude" | "opencode") || spent(&project) > 0;
    wait_until(|| (is_asked() && is_counted()) || driver.has_ended());
    driver.signal_group(Signal::INT);
    driver.wait().exits(130);
    assert_eq!(project.checkpoint()["status"], "stopped");
    let before = spent(&project);
    assert_eq!(before, tokens_per_reply(host));

    let model = project.use_host(host, &red_and_green().into());
    project.run(["--resume"]).exits(0);
    assert_eq!(spent(&project) - before, model.requests().len() as u64 * tokens_per_reply(host));
}

macro_rules! for_each_host {
    ($($test:ident),*) => {$(
        mod $test {
            crate::agents::for_each_host!(@hosts $test: claude, codex, gemini, opencode);
        }
    )*};
    (@hosts $test:ident: $($host:ident),*) => {$(
        #[test]
        fn $host() {
            super::$test(stringify!($host));
        }
    )*};
}

pub(crate) use for_each_host;

for_each_host!(
    proves_one_criterion_and_waives_another,
    blocks_on_a_bad_key,
    waits_at_a_rate_limit,
    keeps_a_budget_within_a_turn,
    stops_at_ctrl_c_and_resumes
);

#[test]
fn a_cost_limit_holds_within_a_claude_turn() {
    let (project, _model) = project("claude", &then_silence(json!({ "shell": "ls", "times": 5 })));
    project.run(["--agent", "claude", "--max-cost", "0.01", REQUEST]).exits(5);
}

#[test]
fn a_lost_conversation_is_replaced() {
    let steps = json!([{ "shell": "ls" }, { "error": 401, "times": 99 }]);
    let (mut project, _model) = project("claude", &steps);
    project.run(["--agent", "claude", REQUEST]).exits(6);
    fs_err::remove_dir_all(project.home().join(".claude/projects")).unwrap();

    let _model = project.use_host("claude", &red_and_green().into());
    project.run(["--resume"]).exits(0);
    assert_eq!(spent(&project), 7 * tokens_per_reply("claude"));
}

#[test]
fn codex_can_edit_though_a_cache_is_behind_a_link_that_it_could_replace() {
    for cache in ["tmp/linked", "tmp/linked/cache"] {
        let (mut project, _model) = project("codex", &red_and_green().into());
        project.sh("mkdir ../elsewhere && ln -s ../elsewhere ../tmp/linked");
        project.set_env("CARGO_TARGET_DIR", project.outside(cache));
        project.run(["--agent", "codex", REQUEST]).exits(0);
    }
}
