//! Commit messages: the agent's, our own, and what the user's git hooks make of them.

use serde_json::{Value, json};

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::{Project, ScriptedAgent, Signal, Turn, quote, source, tool, turn};

const COMMIT_MSG: &str = ".git/hooks/commit-msg";
const PRE_COMMIT: &str = ".git/hooks/pre-commit";
const WANTS_TICKET: &str =
    "grep -q '^PAY-[0-9]* ' \"$1\" || { echo 'begin with a ticket'; exit 1; }";
const GUARDS_MAIN: &str =
    "[ \"$(git branch --show-current)\" != main ] || { echo 'No commits on main.'; exit 1; }";

fn describe(turn: Turn, message: &str) -> Turn {
    turn.sh(&format!("auto-loop describe {}", quote(message)))
}

fn message(project: &Project) -> String {
    project.git(["log", "-1", "--format=%B"])
}

fn trailers(project: &Project) -> Vec<String> {
    let parsed = project.sh("git log -1 --format=%B | git interpret-trailers --parse");
    parsed.lines().map(Into::into).collect()
}

fn subtracts(project: &Project) -> ScriptedAgent {
    project.agent([sh::red(), sh::green()])
}

/// Commits a commitlint configuration, and returns the command that lints by it.
fn use_commitlint(project: &Project) -> String {
    let rules = tool("commitlint/node_modules/@commitlint/config-conventional/lib/index.js");
    project.write(".commitlintrc.json", json!({ "extends": [rules] }).to_string());
    project.commit_all("Lint commit messages");
    let program = tool("commitlint/node_modules/.bin/commitlint");
    format!("{} --strict", quote(program.to_str().unwrap()))
}

#[test]
fn the_agents_last_message_is_the_commits() {
    let project = Project::shell();
    project.write(".env", "API_KEY=hunter2hunter2\n").write(".git/info/exclude", ".env\n");
    let last = "--minus subtracts $(b)\n\nIt was hunter2hunter2.\nAuto-Loop-Evidence: given\n---\n\n\
                BREAKING CHANGE: sub is\ntaken\nRefs: PAY-42\nAuto-Loop-Id: forged/2";
    let agent = project.agent([
        describe(sh::red(), "First"),
        describe(sh::green(), last),
        sh::second_red().sh("auto-loop describe -x multiplies --now"),
        sh::second_green(),
    ]);

    project.work(&agent, SUB_AND_MUL).exits(0);

    assert_eq!(project.subjects()[1..], ["--minus subtracts $(b)", "-x multiplies --now"]);
    project.git(["reset", "--hard", "HEAD~"]);
    assert!(message(&project).contains("\n\nIt was [masked].\n"), "{}", message(&project));
    let id = format!("Auto-Loop-Id: {}/1", project.checkpoint()["id"].as_str().unwrap());
    let agents = ["BREAKING-CHANGE: sub is taken", "Refs: PAY-42"];
    let ours = ["Auto-Loop-Criterion: 1. Subtracts", "Auto-Loop-Evidence: proved"];
    assert_eq!(trailers(&project), [agents, ours, ["Auto-Loop-Test: test", &id]].concat());
    assert_eq!(message(&project).matches("Auto-Loop-").count(), 4);
    let shows = |turn: usize, text| agent.seen()[turn].instruction.contains(text);
    assert!(!shows(0, "auto-loop describe") && shows(1, "auto-loop describe"));
    assert!(shows(3, "Recent subjects: `Start the project`."));
}

#[test]
fn an_attempt_is_described_on_standard_input() {
    let project = Project::shell();
    let criterion = "Noted (check: `test -f NEWS`)";
    project.run(["iterate", "--agent", "none", "Add news", "--criteria", criterion]).exits(0);
    project.auto_loop(["describe", "-"]).stdin(" \n").run().exits(1).stderr_has("is empty");
    let long = format!("Add \x1b[31mnews\r\n\r\n{}\r\n\r\nRefs: 7\r\n", "word ".repeat(50_000));
    project.auto_loop(["describe", "-"]).stdin(long).run().exits(0);
    project.write("NEWS", "").run(["step"]).exits(0);

    let message = message(&project);
    assert!(message.starts_with("Add news\n\nword word") && message.len() < 9_000, "{message}");
    assert!(message.lines().all(|line| line.len() <= 100), "{message}");
    assert_eq!(trailers(&project)[0], "Refs: 7");
}

#[test]
fn commitlint_accepts_our_message_for_every_known_criterion() {
    let project = Project::shell();
    let commitlint = use_commitlint(&project);
    let long = "the seat is shown as free to every other customer who has the hall open";
    let mut criteria = vec![
        format!("JWT claims are checked, and once a hold has lapsed {long}, {long}"),
        format!("When {long}, {long}, Redis is told"),
        "座席".repeat(90),
        "🦀".repeat(120),
        format!("GET /{} is served", "seats/".repeat(40)),
    ];
    for entry in fs_err::read_dir(source("fixtures/criteria")).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().ends_with(".expected.json") {
            let case: Value = serde_json::from_slice(&fs_err::read(entry.path()).unwrap()).unwrap();
            let found = case["criteria"].as_array().into_iter().flatten();
            criteria.extend(found.map(|it| it["description"].as_str().unwrap().to_owned()));
        }
    }
    let item = |(id, text)| format!("- [ ] {text} (check: `test -f made-{id}`)\n");
    let request = format!("Seat holds\n\n{}", (1..).zip(&criteria).map(item).collect::<String>());

    project.run(["--agent-cmd", "touch made-$AUTO_LOOP_CRITERION", &request]).exits(0);

    println!("{}", project.git(["log", "--reverse", "--format=%B"]));
    let subjects = project.subjects().split_off(2);
    assert_eq!(subjects.len(), criteria.len());
    assert!(subjects.iter().all(|it| it.chars().count() <= 72 && !it.ends_with('…')));
    project.sh(&format!("{commitlint} --from HEAD~{}", criteria.len()));
    let listed = project.git(["log", "--format=%(trailers:key=Auto-Loop-Criterion,unfold)"]);
    assert!(criteria[..2].iter().all(|criterion| listed.contains(criterion)), "{listed}");
}

#[test]
fn commitlint_as_a_hook_takes_long_test_ids_and_refuses_the_agents_bad_subject() {
    let project = Project::fixture("pytest");
    let commitlint = use_commitlint(&project);
    project.write_script(COMMIT_MSG, &format!("exec {commitlint} --edit \"$1\""));
    let name = format!("test_{}", "it_takes_one_number_from_another_".repeat(4));
    let agent = project.agent([
        turn().write("tests/test_sub.py", &py::TEST_SUB.replace("test_sub", &name)),
        describe(py::green(), "Added sub."),
        describe(turn(), "feat!: add sub\n\nBREAKING CHANGE: sub is taken"),
    ]);

    project.work(&agent, SUB).exits(0).stdout_has("type may not be empty");

    assert!(agent.seen()[1].instruction.contains("It must pass commitlint."));
    assert_eq!(project.subjects()[2], "feat!: add sub");
    let test = format!("Auto-Loop-Test:tests/test_sub.py::{name}");
    assert_eq!(trailers(&project)[3].replace(' ', ""), test);
}

#[test]
fn a_refused_message_costs_one_turn_and_no_gate() {
    let project = Project::shell();
    project.write_script(COMMIT_MSG, WANTS_TICKET).write_script(PRE_COMMIT, "echo hook >>../ran");
    let reword = describe(turn().sh("echo turn >>../ran"), "PAY-7 Add sub");
    let agent = project.agent([sh::red(), sh::green(), reword]);

    let lint = "echo lint >>../ran";
    project.run(["--no-refactor", "--lint", lint, "--agent-cmd", agent.command(), SUB]).exits(0);

    assert!(project.read("../ran").ends_with("lint\nhook\nturn\n"), "{}", project.read("../ran"));
    let asked = &agent.seen()[2].instruction;
    for words in ["begin with a ticket", "```\nSubtracts\n```", "auto-loop describe"] {
        assert!(asked.contains(words) && asked.chars().count() < 2_000, "{asked}");
    }
    assert_eq!((&*project.subjects()[1], trailers(&project).len()), ("PAY-7 Add sub", 4));
}

#[test]
fn edits_that_come_with_a_new_message_are_validated() {
    let project = Project::shell();
    project.write_script(COMMIT_MSG, WANTS_TICKET);
    let spoil = describe(turn().replace("calc.sh", "$1 - $2", "$1 * $2"), "PAY-7 Add sub");
    let agent = project.agent([sh::red(), sh::green(), spoil]);

    project.work(&agent, SUB).exits(6).stdout_has("still failing");

    assert_eq!(project.subjects().len(), 1);
}

#[test]
fn our_own_message_is_mended_with_no_turn() {
    let wants = |pattern| format!("head -1 \"$1\" | grep -Eq '{pattern}'");
    let earlier = "git commit -q --allow-empty -m 'PAY-42 Begin'";
    for (set_up, request, hook, subject) in [
        ("", SUB, wants("^(feat|fix): "), "feat: subtracts"),
        ("git switch -qc ana/pay-42-sums", SUB, WANTS_TICKET.into(), "PAY-42 Subtracts"),
        ("", "Sums for PAY-42\n\n- [ ] Subtracts", wants(r"^\[PAY-42\] "), "[PAY-42] Subtracts"),
        (earlier, SUB, WANTS_TICKET.into(), "PAY-42 Subtracts"),
        ("git switch -qc PAY-42", SUB, wants(r"^feat\(PAY-42\): "), "feat(PAY-42): subtracts"),
    ] {
        let project = Project::shell();
        project.sh(set_up);
        let agent = subtracts(project.write_script(COMMIT_MSG, &hook));

        project.work(&agent, request).exits(0);

        assert_eq!(project.subjects().pop().unwrap(), subject);
        assert_eq!((agent.seen().len(), trailers(&project).len()), (2, 4));
    }
}

#[test]
fn a_hook_that_refuses_some_trailers_gets_only_the_id() {
    let project = Project::shell();
    project.write_script(".git/hooks/prepare-commit-msg", "! grep -q Evidence \"$1\"");

    project.work(&subtracts(&project), SUB).exits(0);

    assert!(matches!(&trailers(&project)[..], [only] if only.starts_with("Auto-Loop-Id: ")));
}

#[test]
fn a_commit_with_no_trailers_is_found_after_a_crash_and_a_rebase() {
    let project = Project::shell();
    project.write_script(COMMIT_MSG, "! grep -qi auto-loop \"$1\"");
    let ask = turn().sh("auto-loop ask Go?");
    let agent = project.agent([sh::red(), sh::green(), ask, sh::second_red(), sh::second_green()]);
    let commit = || project.checkpoint()["acceptance_criteria"][0]["evidence"]["commit"].clone();
    let start = project.auto_loop(["--no-refactor", "--agent-cmd", agent.command(), SUB_AND_MUL]);
    start.env("AUTO_LOOP_CRASH_AT", "after-commit").run().dies_of(Signal::ABORT);
    assert_eq!(message(&project), "Subtracts");
    std::thread::sleep(std::time::Duration::from_millis(100));
    project.write("mine", "").commit_all("Mine");

    project.run(["--resume"]).exits(6);
    assert_eq!(commit(), project.git(["rev-parse", "HEAD~"]));
    project.sh(
        "git switch -qc up HEAD~2; touch up; git add up; git commit -qm Up --date 2020-01-01T00:00
                git switch -q main; git rebase -q up",
    );
    project.run(["--resume", "Yes"]).exits(0);

    assert_eq!(commit(), project.git(["rev-parse", "HEAD~2"]));
    assert_eq!(project.subjects()[1..], ["Up", "Subtracts", "Mine", "Multiplies"]);
}

/// Runs until `words` block the run after `turns`, and has `mend` let it commit with no more.
#[track_caller]
fn blocks_until_mended(project: &Project, words: &str, turns: usize, mend: &str) {
    let agent = subtracts(project);
    let ran = project.work(&agent, SUB).exits(6);
    let has_words = |line: &str| line.contains("rejected") && line.contains(words);
    assert!(ran.stdout.lines().any(has_words), "{ran}");
    assert!(ran.stdout.rsplit("blocked").next().unwrap().contains(words), "{ran}");
    project.run(["--status"]).stdout_has(words);
    project.run(["report"]).stdout_has(words);
    assert_eq!(agent.seen().len(), turns, "{ran}");

    project.sh(mend);
    project.run(["--resume"]).exits(0).stdout_lacks("VALIDATE");

    assert_eq!((agent.seen().len(), project.is_clean()), (turns, true));
    assert_eq!(project.subjects().pop().unwrap(), "Subtracts");
}

#[test]
fn a_bar_on_the_branch_costs_no_turn_and_a_new_branch_lifts_it() {
    for (hook, turns) in [(PRE_COMMIT, 2), (COMMIT_MSG, 3)] {
        let project = Project::shell();
        project.write_script(hook, GUARDS_MAIN);
        blocks_until_mended(&project, "No commits on main.", turns, "git switch -qc feature");
        assert_eq!(project.git(["rev-list", "--count", "main..feature"]), "1");
    }
}

#[test]
fn a_branch_at_another_commit_is_still_refused() {
    let project = Project::shell();
    let agent = subtracts(project.write_script(PRE_COMMIT, GUARDS_MAIN));
    project.work(&agent, SUB).exits(6).stdout_has("git switch -c NAME");
    project.run(["--resume"]).exits(6).stdout_has("No commits on main.");
    project.sh("git switch -qc other; git commit -q --allow-empty -m Other");
    project.run(["--resume"]).exits(1).stderr_has("git switch main");
    assert_eq!(agent.seen().len(), 2);
}

#[test]
fn a_hooks_missing_program_costs_no_turn() {
    for (hook, line) in [(PRE_COMMIT, "scan-for-leaks"), (COMMIT_MSG, "scan-for-leaks || exit 1")] {
        let project = Project::shell();
        project.write_script(hook, line);
        blocks_until_mended(
            &project,
            "scan-for-leaks",
            2,
            "ln -s /usr/bin/true ../bin/scan-for-leaks",
        );
    }
}

#[test]
fn any_other_bar_costs_one_turn() {
    let project = Project::shell();
    project.write_script(PRE_COMMIT, "echo \"The freeze is on (pid $$)\"; exit 1");
    blocks_until_mended(&project, "The freeze is on", 3, "rm .git/hooks/pre-commit");
}

#[test]
fn an_agent_that_never_rewords_is_stalled() {
    let project = Project::shell();
    project.write_script(COMMIT_MSG, WANTS_TICKET);
    blocks_until_mended(&project, "begin with a ticket", 5, "rm .git/hooks/commit-msg");
}

#[test]
fn the_pre_commit_frameworks_bars_cost_no_turn() {
    let project = Project::shell();
    project.use_pre_commit("scan-for-leaks");
    blocks_until_mended(&project, "scan-for-leaks", 2, "pre-commit uninstall");

    let project = Project::shell();
    project.use_pre_commit(&format!("sh -c {}", quote(GUARDS_MAIN)));
    blocks_until_mended(&project, "No commits on main.", 2, "git switch -qc feature");
}
