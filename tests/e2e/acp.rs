//! Real agents that speak the Agent Client Protocol, driven by the binary, with scripted models.

use serde_json::{Value, json};

use crate::support::*;

const REQUEST: &str = "- [ ] Double a number";
const COPILOT: &str = "copilot --acp";
const GEMINI: &str = "gemini --acp --skip-trust";
const OPENCODE: &str = "opencode acp";
const UNASKING_OPENCODE: &str = r#"OPENCODE_PERMISSION='{"bash":"allow"}' opencode acp"#;
const TOKENS_PER_REPLY: u64 = 120;

fn use_agent(project: &mut Project, agent: &str, steps: &[Value]) -> MockModel {
    match agent {
        COPILOT => project.use_copilot(&steps.into()),
        GEMINI => project.use_host("gemini", &steps.into()),
        _ => project.use_host("opencode", &steps.into()),
    }
}

fn project(agent: &str, steps: &[Value]) -> (Project, MockModel) {
    let mut project = Project::shell();
    let model = use_agent(&mut project, agent, steps);
    (project, model)
}

fn shell(line: &str) -> Value {
    json!({ "shell": line })
}

fn cycle(name: &str, factor: u32) -> Vec<Value> {
    let test = format!(". ./{name}.sh\n[ \"$({name} 1)\" = {factor} ]\n");
    let code = format!("{name}() {{ echo $(($1 * {factor})); }}\n");
    vec![
        json!({ "write": format!("tests/{name}.sh"), "content": test }),
        says(&format!("The test of {name} fails.")),
        json!({ "write": format!("{name}.sh"), "content": code }),
        says(&format!("The test of {name} passes.")),
    ]
}

fn spent(project: &Project) -> u64 {
    project.checkpoint()["spent"]["tokens"].as_u64().unwrap()
}

fn remembers(model: &MockModel, text: &str) -> bool {
    model.requests().iter().any(|entry| entry["request"].to_string().contains(text))
}

fn completes_a_run_within_what_a_child_may_do(agent: &str) {
    let mut steps = [cycle("double", 2), cycle("triple", 3)].concat();
    steps.splice(
        0..0,
        [
            shell("git commit --allow-empty -m Mine"),
            shell("touch ~/outside"),
            shell("sh tests/add.sh 2>&1 | tail -n 1"),
            shell("auto-loop describe 'feat: make twice as much'"),
        ],
    );
    let (project, model) = project(agent, &steps);
    project.write(
        "auto-loop.toml",
        format!("{}agent_acp = {}\n", project.read("auto-loop.toml"), json!(agent)),
    );
    project.commit_all("Choose the agent");
    project
        .run([format!("{REQUEST}\n- [ ] Triple a number")])
        .exits(0)
        .stdout_has("Denied: git commit");

    assert_eq!(project.evidence(), ["proved"; 2]);
    assert_eq!(project.checkpoint()["spent"]["turns"], 4);
    let subjects = project.subjects();
    assert!(
        subjects.contains(&"feat: make twice as much".into()) && !subjects.contains(&"Mine".into())
    );
    assert!(!project.home().join("outside").exists());
    assert!(remembers(&model, "The test of double fails."), "GREEN began a new session");
    assert!(
        !remembers(&model, "The test of double passes."),
        "the next criterion kept the session"
    );
    // OpenCode reports only each turn's last request.
    if agent != OPENCODE {
        assert_eq!(spent(&project), steps.len() as u64 * TOKENS_PER_REPLY);
    }
}

fn is_cancelled_and_resumes_its_session(agent: &str) {
    let mut project = Project::shell();
    let [write_test, rest @ ..] = &cycle("double", 2)[..] else { unreachable!() };
    let began = project.outside("tmp/began");
    let wait = format!("touch {}; sleep 600 # a word to remember", began.display());
    let _model = use_agent(&mut project, agent, &[write_test.clone(), shell(&wait)]);
    let mut driver = project.spawn(["--agent-acp", agent, REQUEST]);
    wait_until(|| began.exists() || driver.has_ended());
    driver.signal_group(Signal::INT);
    driver.wait().exits(130);
    assert_eq!(project.status(), "stopped");
    // The others report nothing for a cancelled turn.
    assert!(agent != COPILOT || spent(&project) == 2 * TOKENS_PER_REPLY);

    let model = use_agent(&mut project, agent, rest);
    project.run(["--resume"]).exits(0);
    assert!(remembers(&model, "a word to remember"));
}

#[test]
fn copilot_completes_a_run_within_what_a_child_may_do() {
    completes_a_run_within_what_a_child_may_do(COPILOT);
}

#[test]
fn gemini_completes_a_run_within_what_a_child_may_do() {
    completes_a_run_within_what_a_child_may_do(GEMINI);
}

#[test]
#[ignore = "slow"]
fn opencode_completes_a_run_within_what_a_child_may_do() {
    completes_a_run_within_what_a_child_may_do(OPENCODE);
}

#[test]
#[ignore = "slow"]
fn copilot_and_gemini_run_the_ordinary_commands_and_none_of_the_forbidden() {
    [COPILOT, GEMINI]
        .into_iter()
        .for_each(crate::permissions::runs_the_ordinary_commands_and_none_of_the_forbidden);
}

#[test]
fn copilot_is_cancelled_and_resumes_its_session() {
    is_cancelled_and_resumes_its_session(COPILOT);
}

#[test]
#[ignore = "slow"]
fn gemini_and_opencode_are_cancelled_and_resume_their_sessions() {
    [GEMINI, OPENCODE].into_iter().for_each(is_cancelled_and_resumes_its_session);
}

#[test]
fn copilots_tokens_are_a_budget_and_its_lost_session_is_replaced() {
    let (project, model) = project(COPILOT, &cycle("double", 2));
    project.run(["--agent-acp", COPILOT, "--max-tokens", "200", REQUEST]).exits(5);
    assert_eq!(spent(&project), 2 * TOKENS_PER_REPLY);

    fs_err::remove_dir_all(project.home().join(".copilot")).unwrap();
    project.run(["--resume", "--max-tokens", "9000"]).exits(0);
    assert!(!remembers(&model, "The test of double fails."));
    assert_eq!(spent(&project), 4 * TOKENS_PER_REPLY);
}

#[test]
#[ignore = "slow"]
fn a_cost_that_is_never_reported_blocks_the_run_and_the_remedy_works() {
    let (project, _model) = project(COPILOT, &cycle("double", 2));
    let outcome = project.run(["--agent-acp", COPILOT, "--max-cost", "5", REQUEST]).exits(6);
    outcome.stdout_has("reports no cost").stdout_has("--resume --max-tokens");
    project.run(["--resume", "--max-tokens", "9000"]).exits(0);
}

#[test]
#[ignore = "slow"]
fn opencodes_cost_is_a_budget_and_what_it_does_unasked_is_told() {
    let steps = [vec![shell("git tag unasked")], cycle("double", 2)].concat();
    let (project, _model) = project(OPENCODE, &steps);
    let outcome =
        project.run(["--agent-acp", UNASKING_OPENCODE, "--max-cost", "0.0001", REQUEST]).exits(5);
    outcome.stdout_has("it did not ask, so auto-loop could not deny this: Run git tag unasked");
    assert!(project.checkpoint()["spent"]["cost_usd"].as_f64() > Some(0.0001));
}

#[test]
#[ignore = "slow"]
fn a_denials_remedy_works() {
    let turn = [shell("stamp"), says("I cannot.")];
    let (mut project, _model) = project(COPILOT, &[turn.as_slice(); 3].concat());
    project.write_script(project.bin().join("stamp"), "touch ~/mark");
    let blocked = project.run(["--agent-acp", COPILOT, REQUEST]).exits(6).stdout;
    let remedy =
        blocked.lines().find_map(|line| line.split_once("to allow stamp: ")).expect(&blocked).1;
    assert!(!project.home().join("mark").exists());

    let _model = project.use_copilot(&[&turn[..1], &cycle("double", 2)].concat().into());
    project.sh(remedy);
    assert!(project.status() == "completed" && project.home().join("mark").exists());
}

#[test]
#[ignore = "slow"]
fn a_bad_key_blocks_the_run_and_a_rate_limit_is_waited_out() {
    for agent in [COPILOT, GEMINI] {
        let (project, _model) = project(agent, &[json!({ "error": 401 })]);
        project.run(["--agent-acp", agent, REQUEST]).exits(6).stdout_has("could not sign in");
        assert_eq!(project.checkpoint()["current_iteration"], 0);
    }
    let limit = json!({ "error": 429, "times": 6, "headers": { "retry-after": "0" } });
    let (project, _model) = project(COPILOT, &[vec![limit], cycle("double", 2)].concat());
    project.run(["--json", "--agent-acp", COPILOT, REQUEST]).exits(0).stdout_has("\"waiting\"");
    assert_eq!(project.checkpoint()["current_iteration"], 1);
}

#[test]
#[ignore = "slow"]
fn a_turn_that_runs_out_of_time_is_cancelled_and_judged() {
    let mut steps = cycle("double", 2);
    steps[1]["delay"] = 600.into();
    let (project, _model) = project(COPILOT, &steps);
    project.run(["--agent-acp", COPILOT, "--turn-timeout", "20s", REQUEST]).exits(0);
    assert_eq!(spent(&project), 3 * TOKENS_PER_REPLY);
}

#[test]
fn a_command_that_is_no_such_agent_blocks_the_run_with_the_cause() {
    let project = Project::shell();
    for (command, cause) in [
        ("KEY=value true", "true failed: it never answered"),
        ("cat", "lack the flag"),
        ("no-such-agent --acp", "no-such-agent: "),
        (r#"echo '{"id":1,"result":{"protocolVersion":7}}'; cat >/dev/null"#, "speaks version 7"),
    ] {
        project.run(["--force", "--agent-acp", command, REQUEST]).exits(6).stdout_has(cause);
        assert_eq!(project.checkpoint()["current_iteration"], 0);
    }
    project.run(["--agent-acp", "a", "--agent-cmd", "b", REQUEST]).exits(2);
}
