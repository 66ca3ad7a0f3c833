//! Runs that go on though a real agent CLI fails, or is started in another folder.

use serde_json::{Value, json};

use crate::agents::{REQUEST, project, red_and_green};
use crate::support::{MockModel, Project, wait_until};

/// Returns the steps of a whole cycle, with `mishap` in the place of RED's last words.
fn red_ends_in(mishap: Value) -> Value {
    let mut steps = red_and_green();
    steps[2] = mishap;
    steps.into()
}

/// Asserts that the run completes at no extra cost, and that the user is shown `message`.
fn completes_and_shows(project: &Project, host: &str, message: &str) {
    let outcome = project.run(["--agent", host, REQUEST]).exits(0).to_string();
    assert!(outcome.contains(message), "{outcome}");
    assert_eq!(project.checkpoint()["current_iteration"], 1);
}

fn assert_green_began_afresh(model: &MockModel) {
    assert!(!model.tool_requests().last().unwrap().contains("echo 0;"));
}

fn add_to_codexs_provider(project: &Project, settings: &str) {
    let config = project.home().join(".codex/config.toml");
    let with_more = project.read(&config).replace("wire_api", &format!("{settings}\nwire_api"));
    project.write(&config, with_more);
}

#[test]
fn claudes_work_is_judged_after_a_broken_stream_or_the_output_limit() {
    for (mishap, message) in [
        (json!({ "text": "Half", "broken": true, "times": 2 }), "Server error mid-response"),
        (json!({ "text": "Long", "stop": "max_tokens", "times": 4 }), "output token maximum"),
    ] {
        let (mut project, model) = project("claude", &red_ends_in(mishap));
        project.set_env("CLAUDE_CODE_MAX_RETRIES", "1");
        completes_and_shows(&project, "claude", message);
        assert_green_began_afresh(&model);
    }
}

#[test]
fn a_turn_that_broke_off_with_nothing_done_costs_no_iteration() {
    let too_long = json!({ "text": "Long", "stop": "max_tokens", "times": 4 });
    let (project, _model) = project("claude", &[vec![too_long], red_and_green()].concat().into());
    completes_and_shows(&project, "claude", "claude broke off");
}

#[test]
fn a_plan_that_broke_off_is_written_again() {
    let plan = |text| json!({ "shell": format!("echo '- [ ] {text}' > .auto-loop/criteria.md") });
    let too_long = json!({ "text": "Long", "stop": "max_tokens", "times": 4 });
    let steps =
        json!([plan("Half a plan"), too_long, plan("Double a number"), { "text": "Done." }]);
    let (project, _model) = project("claude", &steps);
    project.run(["--agent", "claude", "--approve", "Do it"]).exits(4);
    assert_eq!(project.checkpoint()["acceptance_criteria"][0]["description"], "Double a number");
}

#[test]
fn an_error_that_never_passes_ends_the_run_with_the_hosts_words() {
    let (project, _model) =
        project("claude", &json!([{ "text": "Long", "stop": "max_tokens", "times": -1 }]));
    project.run(["--agent", "claude", REQUEST]).exits(6);
    assert!(project.checkpoint()["reason"].to_string().contains("output token maximum"));
}

#[test]
fn an_unknown_error_blocks_a_host_that_never_worked_and_is_waited_out_otherwise() {
    let error = json!({ "error": 400, "message": "The model is away." });
    let (mut project, _model) = project("codex", &json!([error]));
    let outcome = project.run(["--agent", "codex", REQUEST]).exits(6).to_string();
    assert!(outcome.contains("The model is away."), "{outcome}");

    let _model = project.use_host("codex", &[&red_and_green()[..3], &[error]].concat().into());
    let mut driver = project.spawn(["--json", "--resume"]);
    wait_until(|| driver.stdout().contains("\"waiting\"") || driver.has_ended());
    project.run(["--status"]).stdout_has("The model is away.");
    project.run(["--stop"]).exits(0);
    driver.wait().exits(4);
}

#[test]
fn codex_falls_back_from_a_refused_websocket() {
    let (project, _model) = project("codex", &red_and_green().into());
    add_to_codexs_provider(&project, "supports_websockets = true\nstream_max_retries = 2");
    completes_and_shows(&project, "codex", "Falling back from WebSockets");
}

#[test]
fn codexs_work_is_judged_after_a_broken_stream() {
    let (project, model) =
        project("codex", &red_ends_in(json!({ "text": "Half", "broken": true })));
    add_to_codexs_provider(&project, "stream_max_retries = 0");
    completes_and_shows(&project, "codex", "stream disconnected");
    assert_green_began_afresh(&model);
}

#[test]
fn an_edit_that_codex_failed_to_make_is_not_shown_as_made() {
    let steps = json!([{ "write": "notes.txt/inside", "content": "a\n" }, { "text": "Done." }]);
    let (project, _model) = project("codex", &steps);
    let outcome = project.run(["--agent", "codex", "--max-iterations", "1", REQUEST]).to_string();
    let shown: Vec<_> = outcome.lines().filter(|line| line.contains("Edit notes.txt")).collect();
    assert!(matches!(shown[..], [line] if line.contains("Failed: Edit")), "{outcome}");
}

#[test]
#[ignore = "slow"]
fn opencode_is_left_to_compact_a_full_context() {
    let message = "Your input exceeds the context window";
    let mut steps = red_and_green();
    steps.insert(1, json!({ "error": 400, "code": "context_length_exceeded", "message": message }));
    let (project, _model) = project("opencode", &steps.into());
    completes_and_shows(&project, "opencode", message);
}

#[test]
#[ignore = "slow"]
fn geminis_work_is_judged_after_malformed_calls() {
    let mishap = json!({ "stop": "MALFORMED_FUNCTION_CALL", "times": 4 });
    let (project, model) = project("gemini", &red_ends_in(mishap));
    completes_and_shows(&project, "gemini", "broke off: Model stream ended with malformed");
    assert_green_began_afresh(&model);
}

fn resumes_in_a_copy_and_leaves_the_original_alone(host: &str) {
    let (mut project, _model) = project(host, &json!([{ "shell": "ls" }, { "text": "Later." }]));
    project.run(["--agent", host, "--max-iterations", "1", REQUEST]).exits(5);
    project.sh("cp -a . ../copy");

    let _model = project.use_host(host, &red_and_green().into());
    let resume = ["--resume", "--max-iterations", "2", "--turn-timeout", "2m"];
    project.run_in("../copy", resume).exits(0);

    assert!(project.exists("../copy/double.sh") && !project.exists("tests/double.sh"));
}

#[test]
fn codex_resumes_in_a_copy() {
    resumes_in_a_copy_and_leaves_the_original_alone("codex");
}

#[test]
#[ignore = "slow"]
fn the_other_hosts_resume_in_a_copy() {
    for host in ["claude", "gemini", "opencode"] {
        resumes_in_a_copy_and_leaves_the_original_alone(host);
    }
}
