//! The challenge: one last turn, which can object only with a failing test that quotes the request.

use serde_json::{Value, json};

use crate::support::calc::{SUB, py, sh};
use crate::support::*;

const REQUEST: &str = "Add subtraction to calc. Also add a way to multiply two numbers.";
const LISTED: &str = "Add subtraction. Also add a way to multiply two numbers.\n\n- [ ] Subtracts";
const QUOTE: &str = "a way to multiply two numbers";
const MUL_TEST: &str =
    "# \"A way to multiply\n#   TWO numbers\"\n. ./calc.sh\n[ \"$(mul 5 3)\" = 15 ]\n";

/// Returns a plan that drops half of the request.
fn narrow_plan() -> Turn {
    turn().write(".auto-loop/criteria.md", "- [ ] Subtracts\n")
}

fn objects() -> Turn {
    turn().write("tests/mul.sh", MUL_TEST)
}

/// Returns an agent that builds the narrow plan, and then plays `challenge` and `answer`.
fn agent(project: &Project, challenge: Turn, answer: Turn) -> ScriptedAgent {
    let built = [("plan", 0, narrow_plan()), ("red", 1, sh::red()), ("green", 1, sh::green())];
    project.agent_by_phase(
        built.into_iter().chain([("challenge", 0, challenge), ("green", 2, answer)]),
    )
}

fn start(project: &Project, agent: &ScriptedAgent, flags: &[&str]) -> Outcome {
    project.run([&["--agent-cmd", agent.command(), REQUEST], flags].concat())
}

fn outcome(project: &Project) -> Value {
    project.checkpoint()["challenge"]["outcome"].clone()
}

/// Runs the command that a note or a review item gives for dropped edits.
fn bring_back(project: &Project, concern: &Value) {
    project.sh(concern["reason"].as_str().unwrap().rsplit('`').nth(1).unwrap());
}

/// Takes a run with `--agent none` as far as its challenge, and returns that instruction.
fn by_hand(project: &Project, request: &str) -> Outcome {
    let start = project.auto_loop(["--agent", "none", "--challenge", "--file", "-"]);
    start.stdin(request).run().exits(0);
    project.write("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n").run(["step"]).exits(0);
    project.sh("echo 'sub() { echo $(($1 - $2)); }' >>calc.sh");
    project.run(["step"]).exits(0).stdout_has("# auto-loop: CHALLENGE")
}

#[test]
fn words_that_the_plan_dropped_become_a_criterion() {
    let project = Project::shell();
    let agent = agent(&project, objects(), sh::second_green());
    start(&project, &agent, &[]).exits(0).stdout_has("challenge: its objection is criterion 2");

    assert_eq!(agent.phases(), ["plan", "red", "green", "challenge", "green"]);
    let [.., challenge, green] = &agent.seen()[..] else { panic!() };
    let order = [REQUEST, "1. Subtracts", "git show", "Finding nothing is a good answer"];
    assert!(order.map(|text| challenge.instruction.find(text).unwrap()).is_sorted());
    assert!(green.instruction.contains("failed: tests/mul.sh"), "{}", green.instruction);

    let run = project.checkpoint();
    assert_eq!(run["challenge"], json!({ "outcome": "objected", "criterion": 2 }));
    assert_eq!(run["acceptance_criteria"][1]["description"], QUOTE);
    assert_eq!(
        (project.evidence(), &run["current_iteration"]),
        (vec!["proved".into(); 2], &json!(2))
    );
    assert_eq!(project.sh("git show --name-only --format= | xargs"), "calc.sh tests/mul.sh");
    assert!(project.is_clean() && project.notes().is_empty());
    project.run(["report"]).stdout_has("## Challenge").stdout_has("criterion 2");
    assert!(project.logged("phase").contains(&"phase CHALLENGE".into()));
    assert!(
        project
            .logged("verdict")
            .contains(&"verdict CHALLENGE: its objection is criterion 2".into())
    );
}

#[test]
fn finding_nothing_runs_no_gate_and_uses_no_iteration() {
    let project = Project::shell();
    let agent = agent(&project, turn().say("No remarks."), turn());
    let output = start(&project, &agent, &["--json", "--strict", "--max-iterations", "1"]).exits(0);
    let events = json_lines(&output.stdout);
    let last: Vec<_> = events.iter().skip_while(|event| event["phase"] != "challenge").collect();
    assert_eq!(Vec::from_iter(last.iter().map(|it| &it["event"])), ["turn", "challenged", "ended"]);
    assert_eq!(
        (&last[1]["outcome"], outcome(&project)),
        (&json!("no_objection"), json!("no_objection"))
    );
    project.run(["--status"]).stdout_has("challenge: no objection");
}

#[test]
fn it_is_on_where_the_agent_wrote_the_criteria_unless_told_otherwise() {
    let cases: [(&str, &str, &[&str], bool); 6] = [
        (REQUEST, "", &["--no-challenge"], false),
        (REQUEST, "challenge = false", &[], false),
        (REQUEST, "challenge = false", &["--challenge"], true),
        (SUB, "", &[], false),
        (SUB, "", &["--challenge"], true),
        (SUB, "challenge = true", &[], true),
    ];
    for (request, setting, flags, is_on) in cases {
        let project = Project::shell();
        project.write("auto-loop.toml", project.read("auto-loop.toml") + setting);
        let agent = agent(&project, turn(), turn());
        project.run([&["--agent-cmd", agent.command(), request], flags].concat()).exits(0);
        assert_eq!(agent.phases().contains(&"challenge".into()), is_on, "{setting} {flags:?}");
    }
}

#[test]
fn a_run_that_built_nothing_or_has_no_test_gate_gets_no_turn() {
    let project = Project::shell();
    let waives = project.agent([narrow_plan(), turn().sh("auto-loop waive unclear")]);
    start(&project, &waives, &[]).exits(3).stdout_has("not held, since nothing was built");
    let untested = agent(&project, objects(), turn());
    start(&project, &untested, &["--test", ""]).exits(3).stdout_has("there is no test gate");
    assert!(![waives.phases(), untested.phases()].concat().contains(&"challenge".into()));
}

#[test]
fn whatever_is_no_objection_is_dropped_and_can_be_brought_back() {
    let failing = |comment: &str| turn().write("tests/mul.sh", &format!("{comment}\nfalse\n"));
    let cases = [
        failing(""),
        failing("# two numbers"),
        failing("# a way of dividing"),
        failing(&format!("echo '{QUOTE}'")),
        failing("").write("NOTES.md", &format!("# {QUOTE}\n")),
        turn().write("tests/mul.sh", &format!("# {QUOTE}\ntrue\n")),
        // The test fails only for what the challenger did to the code.
        turn()
            .write("tests/mul.sh", &format!("# {QUOTE}\n. ./calc.sh\nadd 1 1\n"))
            .write("calc.sh", ""),
        turn().replace("tests/add.sh", "= 5 ]", &format!("= 6 ] # {QUOTE}")),
        turn().append("tests/old.sh", "false\n"),
        turn().remove("tests/sub.sh").write("auto-loop.toml", "test = 'true'\n").sh("git add -A"),
    ];
    for challenge in cases {
        let project = Project::shell();
        project.write("tests/old.sh", format!("# {QUOTE}\n")).commit_all("Add an old comment");
        let agent = agent(&project, challenge, turn());
        start(&project, &agent, &[]).exits(0).stdout_has("edits were dropped");
        assert_eq!(
            (outcome(&project), project.notes()),
            (json!("no_objection"), vec!["edits_dropped".into()])
        );
        assert!(project.is_clean() && project.subjects().len() == 3);
        bring_back(&project, &project.checkpoint()["notes"][0]);
        assert!(!project.is_clean());
    }
}

#[test]
fn of_a_suite_that_is_one_test_only_the_failing_file_stays() {
    let project = Project::shell();
    let challenge = objects()
        .write("tests/fine.sh", "# Add subtraction to calc\ntrue\n")
        .append("calc.sh", "mul() { echo 15; }\n");
    start(&project, &agent(&project, challenge, sh::second_green()), &[]).exits(0);
    assert_eq!(project.checkpoint()["acceptance_criteria"][1]["description"], QUOTE);
    assert!(!project.exists("tests/fine.sh") && !project.read("calc.sh").contains("15"));
}

#[test]
fn of_one_file_only_the_new_tests_that_fail_for_want_of_code_stay() {
    let project = Project::fixture("pytest");
    let objection = format!("\n\n# {QUOTE}\ndef test_mul():\n    assert calc.mul(5, 3) == 15\n");
    let challenge = turn()
        .replace("tests/test_sub.py", "== 2", "== 7")
        .append(
            "tests/test_sub.py",
            "\n\n# Add subtraction\ndef test_zero():\n    assert calc.sub(1, 1) == 0\n",
        )
        .append("tests/test_sub.py", &objection)
        .append(
            "tests/test_sub.py",
            "\n\ndef test_broken(no_such_fixture):\n    assert calc.add(0, 0)\n",
        )
        .write("tests/test_garbled.py", &format!("# {QUOTE}\ndef test_(:\n"))
        .write("tests/test_unquoted.py", "def test_div():\n    assert False\n")
        .write("tests/unused.json", "{}");
    let answer = turn().append("calc.py", py::MUL_CODE);
    let agent = project.agent([narrow_plan(), py::red(), py::green(), challenge, answer]);
    start(&project, &agent, &[]).exits(0);

    assert_eq!(project.read("tests/test_sub.py"), [py::TEST_SUB, &objection].concat());
    assert_eq!(project.sh("git show --name-only --format= | xargs"), "calc.py tests/test_sub.py");
    let evidence = &project.checkpoint()["acceptance_criteria"][1]["evidence"];
    assert_eq!(evidence["tests"], json!(["tests/test_sub.py::test_mul"]));
    assert!(project.is_clean());
}

#[test]
fn an_inline_test_stays_without_the_code_beside_it() {
    let project = Project::fixture("cargo");
    let inline = format!(
        "\n#[cfg(test)]\nmod tests {{\n    // {QUOTE}\n    #[test]\n    fn multiplies() {{\n        assert_eq!(super::mul(5, 3), 15);\n    }}\n}}\n"
    );
    let function = |name, body| {
        format!("pub fn {name}(a: i32, b: i32) -> i32 {{\n    {body}\n}}\n\npub fn add")
    };
    let add = |name, body| turn().replace("src/lib.rs", "pub fn add", &function(name, body));
    let agent = project.agent([
        narrow_plan(),
        turn().write(
            "tests/sub.rs",
            "#[test]\nfn subtracts() {\n    assert_eq!(calc::sub(5, 3), 2);\n}\n",
        ),
        add("sub", "a - b"),
        add("mul", "a + b + 7").append("src/lib.rs", &inline),
        add("mul", "a * b"),
    ]);
    start(&project, &agent, &["--lint", ""]).exits(0);
    assert_eq!(project.evidence(), ["proved"; 2]);
    assert!(!project.read("src/lib.rs").contains("+ 7") && project.is_clean());
}

#[test]
fn all_that_the_challenger_says_is_a_note_and_ends_nothing() {
    let project = Project::shell();
    let challenge = turn()
        .sh("auto-loop ask 'Is calc the right name?' >/dev/null")
        .sh("auto-loop complete --failed 'It is all wrong' >/dev/null")
        .say("The request is silent on overflow.")
        .sh("exit 1");
    let ending = start(&project, &agent(&project, challenge, turn()), &[]).exits(0);
    ending.stdout_has("right name?").stdout_has("all wrong").stdout_has("silent on overflow");
    assert_eq!(project.notes(), ["remark"]);
}

#[test]
fn the_challenger_is_not_told_that_its_remark_ends_the_run() {
    let project = Project::shell();
    by_hand(&project, LISTED);
    for remark in [&["ask", "Why?"][..], &["complete", "--failed", "Wrong."]] {
        project.run(remark).exits(0).stdout_has("Noted. When you are done, run `auto-loop step`");
    }
    project.run(["step"]).exits(0).stdout_has("remarks: Why? / Wrong.");
}

#[test]
fn a_challenger_that_commits_is_reviewed() {
    let project = Project::shell();
    let challenge = turn().append("calc.sh", "exit 0\n").sh("git commit -qam Meddle");
    start(&project, &agent(&project, challenge, turn()), &[]).exits(3);
    assert!(project.review().contains(&"agent_commit".into()));
}

#[test]
fn a_waived_objection_loses_its_tests_and_there_is_no_second_round() {
    for edit in [turn(), turn().write("tests/mul.sh", "true\n").append("calc.sh", "# Half.\n")] {
        let project = Project::shell();
        let waives = agent(&project, objects(), edit.sh("auto-loop waive 'it overreaches'"));
        start(&project, &waives, &[])
            .exits(3)
            .stdout_has("it overreaches")
            .stdout_has("1 proved, 1 to review");
        assert_eq!((project.review(), project.subjects().len()), (vec!["not_built".into()], 2));
        assert!(project.is_clean() && project.notes().is_empty());

        let relents = sh::honest(&project);
        project.run(["--resume", "I do want it", "--agent-cmd", relents.command()]).exits(0);
        assert_eq!(
            (relents.phases(), project.evidence()),
            (vec!["red".into(), "green".into()], vec!["proved".into(); 2])
        );
    }
}

#[test]
fn an_objection_past_the_iteration_limit_waits_for_a_higher_one() {
    let project = Project::shell();
    let agent = agent(&project, objects(), sh::second_green());
    start(&project, &agent, &["--max-iterations", "1"]).exits(5).stdout_has("1 proved, 1 open");
    project.run(["--resume", "--max-iterations", "2"]).exits(0);
    assert_eq!(agent.phases(), ["plan", "red", "green", "challenge", "green"]);
}

#[test]
fn the_stop_file_holds_it_back_and_only_the_user_may_call_it_off() {
    let project = Project::shell();
    let agent = project.agent([narrow_plan(), sh::red(), sh::green().sh("auto-loop --stop")]);
    start(&project, &agent, &[]).exits(4).stdout_has("stopped in CHALLENGE");
    let as_agent = |args: &[&str]| project.auto_loop(args).env("CLAUDECODE", "1").run();
    as_agent(&["--resume", "--no-challenge"]).exits(1).stderr_has("only the user may");
    for flag in ["--agent-cmd", "--agent-acp", "--notify"] {
        as_agent(&["--resume", flag, "true"]).exits(1).stderr_has("only the user may");
    }
    as_agent(&["--resume", "--agent", "none"]).exits(0).stdout_has("# auto-loop: CHALLENGE");

    project.write("tests/mul.sh", MUL_TEST).run(["--resume", "--no-challenge"]).exits(0);
    assert_eq!((project.status(), outcome(&project)), ("completed".into(), Value::Null));
    assert!(project.is_clean());
}

#[test]
fn a_turn_that_times_out_is_not_taken_for_a_clean_bill() {
    let project = Project::shell();
    by_hand(&project, LISTED);
    let hangs = ["--resume", "--agent-cmd", "sleep 600", "--turn-timeout", "1s"];
    project.run(["--resume", "--agent-cmd", "no-such-agent"]).exits(6).stdout_has("--no-challenge");
    project.run(hangs).exits(0).stdout_has("challenge: ran out of time");
    assert_eq!(project.notes(), ["challenge_hindered"]);
}

#[test]
fn a_kill_at_any_point_leads_to_the_same_end() {
    let points = ["after-agent", "after-turn", "in-rollback", "after-gate"].map(String::from);
    for point in points.into_iter().chain((1..=7).map(|nth| format!("before-save:{nth}"))) {
        let project = Project::shell();
        by_hand(&project, LISTED);
        let challenge = objects().write("calc.sh", "").write("junk.txt", "junk");
        let agent = agent(&project, challenge, sh::second_green());
        let resume = ["--resume", "--agent-cmd", agent.command()];
        project.auto_loop(resume).env("AUTO_LOOP_CRASH_AT", &point).run().dies_of(Signal::ABORT);
        project.run(resume).exits(0);
        assert_eq!(
            (project.evidence(), project.notes()),
            (vec!["proved".into(); 2], vec!["edits_dropped".into()]),
            "{point}"
        );
        assert!(project.is_clean() && !project.exists("junk.txt"), "{point}");
        assert_eq!(project.checkpoint()["spent"]["turns"], 4, "{point}");
    }
}

#[test]
fn a_save_after_a_kill_in_mid_rollback_is_kept() {
    let project = Project::shell();
    let agent =
        agent(&project, turn().write("junk.txt", "Junk.").write("both.txt", "Junk."), turn());
    let start = project.auto_loop(["--agent-cmd", agent.command(), REQUEST]);
    start.env("AUTO_LOOP_CRASH_AT", "in-rollback").run().dies_of(Signal::ABORT);
    project.run(["--status"]).exits(0);
    project.let_file_times_move();
    project.write("both.txt", "Mine.").run(["--resume"]).exits(3);
    assert_eq!(
        (project.read("both.txt"), project.review()),
        ("Mine.".into(), vec!["uncommitted".into()])
    );
    assert!(!project.exists("junk.txt"));
}

#[test]
fn a_long_request_reaches_it_whole() {
    let project = Project::shell();
    let request = format!("{}\n{LISTED}", "Some background.\n".repeat(2_000));
    by_hand(&project, &request).stdout_has("Read the whole request in `.auto-loop/request.md`");
    assert!(project.read(".auto-loop/challenge.md").contains(&request));
    project.write("tests/mul.sh", MUL_TEST).run(["step"]).exits(0).stdout_has("GREEN, criterion 2");
}

#[test]
fn in_a_conversation_what_the_user_saves_meanwhile_stays() {
    let project = Project::shell();
    project.write("draft.txt", "Before.\n");
    by_hand(&project, LISTED);
    let talk = project.conversation("one");
    talk.slash("auto-loop", "--resume").tells_agent("challenger agent").tells_agent(QUOTE);
    talk.writes("tests/mul.sh", MUL_TEST);
    project.write("mine.txt", "Meanwhile.\n");
    talk.runs("echo 'mul() { echo 15; }' >>calc.sh; echo Meddled. >>draft.txt");
    talk.stop().tells_user("its objection is criterion 2").tells_agent("# auto-loop: GREEN");
    talk.runs("echo 'mul() { echo $(($1 * $2)); }' >>calc.sh");
    talk.stop().lets_it_stop();

    assert_eq!(
        (project.status(), project.read("draft.txt")),
        ("completed".into(), "Before.\n".into())
    );
    assert_eq!(project.sh("git status --porcelain | xargs"), "?? draft.txt ?? mine.txt");
    assert!(!project.read("calc.sh").contains("15"));
}

/// Returns the steps with which a scripted model plans too narrowly and builds that.
fn builds(write: impl Fn(&str, &str) -> Value) -> Vec<Value> {
    let files = [
        (".auto-loop/criteria.md", "- [ ] Subtracts\n"),
        ("tests/sub.sh", ". ./sub.sh\n[ \"$(sub 5 3)\" = 2 ]\n"),
        ("sub.sh", "sub() { echo $(($1 - $2)); }\n"),
    ];
    files.iter().flat_map(|(path, text)| [write(path, text), says("I am biased.")]).collect()
}

#[test]
fn claude_code_hands_it_to_a_subagent_that_has_seen_nothing() {
    let mut project = Project::shell();
    let when = |cue: &str, mut step: Value| {
        step["when"] = cue.into();
        step
    };
    let task = json!({
        "description": "challenge",
        "prompt": "Read the brief and do what it says.",
        "subagent_type": "auto-loop:challenger",
        "run_in_background": false,
    });
    let brief = json!({ "file_path": project.path(".auto-loop/challenge.md") });
    let mut steps = builds(|path, text| project.writes(path, text));
    steps.extend([
        when("challenger agent", json!({ "tool": "Agent", "input": task })),
        when("Read the brief", json!({ "tool": "Read", "input": brief })),
        when(QUOTE, project.writes("tests/mul.sh", MUL_TEST)),
        says("No remarks."),
        says("No remarks."),
        when(
            "# auto-loop: GREEN",
            project
                .writes("calc.sh", &(project.read("calc.sh") + "mul() { echo $(($1 * $2)); }\n")),
        ),
        says("Done."),
    ]);
    let model = project.use_claude(&steps.into());
    project.ask_plugin(&format!("/auto-loop {REQUEST}")).run().exits(0);

    assert_eq!(
        (project.status(), project.evidence()),
        ("completed".into(), vec!["proved".into(); 2])
    );
    let objecting = model.requests().into_iter().find(|it| it["step"] == 8).unwrap().to_string();
    assert!(
        objecting.contains("You have not seen this work") && !objecting.contains("I am biased")
    );
}

#[test]
fn a_child_gets_a_fresh_session_once_its_budget_allows() {
    let mut project = Project::shell();
    let mut steps = builds(|path, text| json!({ "write": path, "content": text }));
    steps.push(says("No remarks."));
    steps[5]["usage"] = json!({ "input_tokens": 50_000, "output_tokens": 100 });
    let model = project.use_host("claude", &steps.into());
    let ending = project.run(["--agent", "claude", "--max-tokens", "20000", REQUEST]).exits(5);
    ending
        .stdout_has("budget_reached in CHALLENGE: 1 proved")
        .stdout_has("--resume --no-challenge");

    project.run(["--resume", "--max-tokens", "99000"]).exits(0).stdout_has("no objection");
    let challenge = model.requests().into_iter().find(|it| it["step"] == 6).unwrap().to_string();
    assert!(challenge.contains("# auto-loop: CHALLENGE") && !challenge.contains("I am biased"));
}
