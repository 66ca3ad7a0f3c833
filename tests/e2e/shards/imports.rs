//! Imported work is judged like a turn, and what falls short is left to the agent at no cost.

use super::{SHELL_GATE, clone_of, export, import_alone, work_elsewhere};
use crate::support::{Project, multipliers, turn};

/// Under this gate any test counts as failing until the code is there, and as passing after.
const LAX_GATE: &str = "for test in tests/times*.sh; do [ ! -e $test ] || grep -q $(basename $test .sh) calc.sh || exit 1; done";
const WRONG_FIRST: &str = "green-1) echo 'times1() { echo 0; }' >>calc.sh; exit ;;";

#[test]
fn work_that_fails_here_waits_for_the_other_imports_and_costs_no_iteration() {
    let (origin, request) = (Project::shell(), multipliers(&["", "(after: 1)", ""]));
    let bundle = work_elsewhere(&origin, WRONG_FIRST, &["--test", LAX_GATE], &request);

    let alone = clone_of(&origin);
    import_alone(&alone, &[&bundle], &request)
        .exits(0)
        .stdout_has("# auto-loop: GREEN, criterion 1");
    assert_eq!(alone.states(), "working open done");
    assert_eq!(alone.checkpoint()["current_iteration"], 0);

    for flags in [&[][..], &["--in-place"], &["--jobs", "2"]] {
        let project = clone_of(&origin);
        let agent = project
            .multiplier("green-1) landed 3 && sed -i.old /^times1/d calc.sh && rm calc.sh.old ;;");
        project.multiply(&agent, &[flags, &["--import", &bundle]].concat(), &request).exits(0);
        assert_eq!(agent.turns(), "green-1", "{flags:?}");
        assert_eq!(project.checkpoint()["current_iteration"], 1);
        project.assert_every_commit_passes(SHELL_GATE);
    }
}

#[test]
fn a_test_that_earlier_work_met_is_tried_on_the_version_that_it_failed_on() {
    let (origin, request) = (Project::fixture("pytest"), "- [ ] Subtracts\n- [ ] Goes below zero");
    let clone = clone_of(&origin);
    let test = |name, call| format!("\n\ndef test_{name}():\n    assert sub{call}\n");
    let agent = clone.agent([
        turn()
            .write(
                "tests/test_sub.py",
                &format!("from calc import sub\n{}", test("sub", "(5, 3) == 2")),
            )
            .append("calc.py", "\n\ndef sub(a, b):\n    return None\n"),
        turn().replace("calc.py", "None", "a - b"),
        turn().append("tests/test_sub.py", &test("below", "(3, 5) == -2")),
    ]);
    clone.work(&agent, request).exits(0);
    let between = clone_of(&origin);
    import_alone(&between, &[&export(&clone, &origin, "first")], request).exits(0);
    import_alone(&origin, &[&export(&between, &origin, "second")], request).exits(0);
    assert_eq!(origin.evidence(), ["proved"; 2]);
}

#[test]
fn the_check_is_the_local_one() {
    let origin = Project::shell();
    let request = |check| multipliers(&[&format!("(check: `{check}`)")]);
    let bundle = work_elsewhere(&origin, WRONG_FIRST, &[], &request("grep -q times1 calc.sh"));
    let own = request(". ./calc.sh; test $(times1 3) = 6");
    import_alone(&origin, &[&bundle], &own).exits(0).stdout_has("rejected");
    assert_eq!((origin.states().as_str(), origin.subjects().len()), ("working", 1));
}

#[test]
fn a_conflict_goes_to_the_agent_with_the_edits_that_it_lost() {
    let (origin, request) = (Project::shell().in_lanes(), multipliers(&["", ""]));
    origin.write("VERSION", "0\n").commit_all("Add a version");
    let bump = "green-*) echo $n >VERSION ;;";
    let bundles =
        ["1/2", "2/2"].map(|it| work_elsewhere(&origin, bump, &["--shard", it], &request));
    let agent =
        origin.multiplier(r#"red-2) echo "$told" | grep -q '^+2' || echo untold >>"$turns" ;;"#);
    origin.multiply(&agent, &["--import", &bundles[0], "--import", &bundles[1]], &request).exits(0);
    assert_eq!((agent.turns().as_str(), origin.read("VERSION").as_str()), ("red-2", "1\n"));
}

#[test]
fn a_waiver_is_not_believed_and_what_waited_for_review_is_not_lost() {
    let (origin, request) = (Project::shell(), multipliers(&["", ""]));
    let waivers = "red-1) green; auto-loop waive 'Too hard to test'; exit ;;
        green-2) auto-loop waive 'Mind the overflow' ;;";
    let bundle = work_elsewhere(&origin, waivers, &[], &request);
    import_alone(&origin, &[&bundle], &request)
        .exits(0)
        .stdout_has("# auto-loop: RED, criterion 1");
    assert_eq!(
        (origin.evidence(), origin.review()),
        (vec!["open".into(), "proved".into()], vec!["imported".to_owned(); 2])
    );
    assert!(origin.reasons().contains("Too hard to test"));

    // Proof that is found here settles the first item, and nothing but the user settles the second.
    origin.run(["--resume", "--agent-cmd", &origin.multiplier("").command()]).exits(3);
    assert_eq!(origin.evidence(), ["proved"; 2]);
    assert!(origin.review().len() == 1 && origin.reasons().contains("Mind the overflow"));
}

#[test]
fn a_resume_imports_and_a_second_import_changes_nothing() {
    let (origin, request) = (Project::shell(), multipliers(&["", "", ""]));
    let waiver = "green-2) auto-loop waive 'Mind the overflow' ;;";
    let bundle = work_elsewhere(&origin, waiver, &["--shard", "2/3"], &request);
    origin.run(["--agent", "none", &request]).exits(0);
    origin.run(["--resume", "--import", &bundle, "--import", &bundle]).exits(0);
    assert_eq!((origin.states().as_str(), origin.review().len()), ("working done open", 1));

    let state = || {
        let run = origin.checkpoint();
        let fields =
            ["acceptance_criteria", "review", "queue", "shelved", "lane"].map(|it| run[it].clone());
        (fields, origin.git(["rev-parse", "HEAD"]), origin.git(["count-objects"]))
    };
    let before = state();
    origin.run(["--resume", "--import", &bundle]).exits(0).stdout_has("nothing new");
    assert_eq!(state(), before);
}

#[test]
fn the_same_start_twice_changes_nothing() {
    let (origin, request) = (Project::shell(), multipliers(&[""]));
    let bundle = work_elsewhere(&origin, "", &[], &request);
    import_alone(&origin, &[&bundle], &request).exits(0);
    let checkpoint = origin.checkpoint();
    import_alone(&origin, &[&bundle], &request).exits(1).stderr_has("git switch -c NAME");
    assert_eq!(origin.checkpoint(), checkpoint);
    origin.git(["switch", "--quiet", "--create", "again", "HEAD~"]);
    import_alone(&origin, &[&bundle], &request).exits(0);
    assert_eq!(origin.evidence(), ["proved"]);
}

#[test]
fn unfinished_and_parked_work_goes_on_in_another_clone() {
    let (origin, request) = (Project::shell().in_lanes(), multipliers(&["", "", ""]));
    let trouble = "green-1) auto-loop ask 'By how much?'; exit ;; red-3) auto-loop describe 'Quadruple it'; touch .auto-loop/stop ;;";
    let bundle = work_elsewhere(&origin, trouble, &[], &request);

    // A clone that only passes the work on loses none of it.
    let between = clone_of(&origin);
    import_alone(&between, &[&bundle], &request).exits(0);
    assert!(between.reasons().contains("By how much?"));
    let bundle = export(&between, &origin, "passed-on.bundle");

    let agent = origin.multiplier("");
    origin.multiply(&agent, &["--import", &bundle], &request).exits(0);
    assert_eq!(agent.turns(), "green-1 green-3");
    assert!(origin.subjects().contains(&"Quadruple it".to_owned()));
    origin.assert_every_commit_passes(SHELL_GATE);
}

#[test]
fn a_repair_and_the_agents_own_commits_travel_with_their_criterion() {
    let (origin, request) = (Project::shell(), multipliers(&[""]));
    let clone = clone_of(&origin);
    let agent = clone.multiplier(
        "green-1) once && git add -A && git commit -qm wip || echo '# It doubles.' >>calc.sh ;;",
    );
    clone.multiply(&agent, &["--in-place"], &request).exits(0);
    clone.run(["--resume", "Say what it does", "--criterion", "1"]).exits(0);
    import_alone(&origin, &[&export(&clone, &origin, "b")], &request)
        .exits(0)
        .stdout_lacks("refused");
    assert_eq!(origin.status(), "completed");
    let tree = |project: &Project| project.git(["rev-parse", "HEAD^{tree}"]);
    assert_eq!(tree(&origin), tree(&clone));
}

#[test]
fn the_users_edits_stay_theirs_under_an_import() {
    let (origin, request) = (Project::shell(), multipliers(&["", ""]));
    let bundle = work_elsewhere(&origin, "", &[], &request);
    for flags in [&["--in-place"][..], &["--jobs", "2"]] {
        let project = clone_of(&origin);
        project
            .write("calc.sh", format!("# mine\n{}", project.read("calc.sh")))
            .write("notes", "mine");
        let agent = project.multiplier("");
        project.multiply(&agent, &[flags, &["--import", &bundle]].concat(), &request).exits(0);
        assert_eq!(
            (agent.turns().as_str(), project.sh("git log -p | grep -c mine || true").as_str()),
            ("", "0")
        );
        assert!(
            project.read("calc.sh").starts_with("# mine\n")
                && project.read("calc.sh").contains("times2")
        );
    }
}

#[test]
fn the_first_import_may_bring_the_test_gate() {
    let (origin, request) = (Project::shell(), multipliers(&["", ""]));
    let settings = origin.outside("settings").display().to_string();
    origin.sh(&format!("mv auto-loop.toml {settings}; git commit -qam 'Drop the gate'"));
    let bundle =
        work_elsewhere(&origin, &format!("red-1) cp {settings} auto-loop.toml ;;"), &[], &request);
    import_alone(&origin, &[&bundle], &request).exits(0);
    assert_eq!(origin.evidence(), ["proved"; 2]);
}

#[test]
fn a_stop_is_heard_between_imports() {
    let (origin, request) = (Project::shell(), multipliers(&["", ""]));
    let bundle = work_elsewhere(&origin, "", &[], &request);
    origin.write_script(".git/hooks/post-commit", "touch .auto-loop/stop; rm $0");
    import_alone(&origin, &[&bundle], &request).exits(4);
    assert_eq!(origin.states(), "done working");
    origin.run(["--resume"]).exits(0);
    assert_eq!(origin.evidence(), ["proved"; 2]);
}

#[test]
fn only_the_user_imports() {
    let project = Project::shell();
    let import = project.auto_loop(["--agent", "none", "--import", "b", "- [ ] Adds"]);
    import.env("CLAUDECODE", "1").run().exits(1).stderr_has("only the user may import");
    project.run(["--import", "b"]).exits(1).stderr_has("an import brings work, and no request");
}

#[test]
fn a_criterion_that_the_challenge_added_is_not_dropped_in_silence() {
    let origin = Project::fixture("pytest");
    let (clone, request) = (clone_of(&origin), "It must also halve a number.\n\n- [ ] Subtracts");
    let test = |name: &str, claim: &str| {
        let text = format!(
            "import calc\n\n\n# \"It must also halve a number\"\ndef test_{name}():\n    assert calc.{name}{claim}\n"
        );
        turn().write(&format!("tests/test_{name}.py"), &text)
    };
    let agent = clone.agent([
        test("sub", "(5, 3) == 2"),
        turn().append("calc.py", "\n\ndef sub(a, b):\n    return a - b\n"),
        test("halve", "(6) == 3"),
        turn().append("calc.py", "\n\ndef halve(a):\n    return a / 2\n"),
    ]);
    clone.run(["--challenge", "--no-refactor", "--agent-cmd", agent.command(), request]).exits(0);
    assert_eq!(clone.states(), "done done");
    import_alone(&origin, &[&export(&clone, &origin, "all")], request).exits(3);
    assert!(origin.reasons().contains("must also halve"), "{}", origin.reasons());
}

#[test]
fn skipping_a_criterion_settles_the_imported_word_that_it_was_not_built() {
    let (origin, request) = (Project::shell(), multipliers(&["", ""]));
    let bundle = work_elsewhere(&origin, "*-2) auto-loop waive 'No way'; exit ;;", &[], &request);
    import_alone(&origin, &[&bundle], &request).exits(0);
    assert_eq!(origin.review(), ["imported"]);
    origin.run(["--skip", "2"]).exits(0).stdout_lacks("needs review");
    assert!(origin.review().is_empty());
    origin.run(["plan", "--current"]).exits(0).stderr_has("--skip 2");
}
