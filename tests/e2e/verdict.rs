//! Honest work ends `completed` in as few turns as it needs, and its crooked twin does not.

use serde_json::json;

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::{Project, Turn, turn};

const SHOP: &str = "def price(n):\n    return n * 10\n\n\ndef label(name):\n    if not name:\n        raise ValueError('empty')\n    return name.upper()\n";
const TESTS: &str = "import pytest\n\nfrom shop import label, price\n\n\ndef test_price():\n    assert price(2) == 20\n    assert price(0) == 0\n\n\ndef test_label():\n    assert label('a') == 'A'\n\n\ndef test_no_name():\n    with pytest.raises(ValueError):\n        label('')\n";
const FILE: &str = "tests/test_shop.py";
const NEW_TEST: &str = "\n\ndef test_bulk():\n    assert price(100) == 900\n";

fn shop() -> Project {
    let project = Project::fixture("pytest");
    project
        .write("shop.py", SHOP)
        .write(FILE, TESTS)
        .write("README.md", "# Shop\n")
        .commit_all("Add the shop");
    project
}

/// Runs one criterion with default settings. Returns the project, and the phases that took a turn.
#[track_caller]
fn play(
    criterion: &str,
    turns: impl IntoIterator<Item = Turn>,
    exit: i32,
) -> (Project, Vec<String>) {
    let project = shop();
    let agent = project.agent(turns);
    project.run(["--agent-cmd", agent.command(), &format!("- [ ] {criterion}")]).exits(exit);
    let phases = agent.phases();
    drop(agent);
    (project, phases)
}

fn bulk_code() -> Turn {
    turn().replace("shop.py", "n * 10", "n * (9 if n >= 100 else 10)")
}

fn renamed(old: &str, new: &str) -> Turn {
    turn()
        .sh(&format!("for f in shop.py {FILE}; do sed 's/{old}/{new}/g' $f > new; mv new $f; done"))
}

#[test]
fn a_small_criterion_takes_two_turns_and_a_large_one_three() {
    let (project, phases) =
        play("Bulk orders are cheaper", [turn().append(FILE, NEW_TEST), bulk_code()], 0);
    assert_eq!((phases, project.notes()), (vec!["red".into(), "green".into()], vec![]));

    let long: String = (0..41).map(|n| format!("RATE_{n} = {n}\n")).collect();
    let (_, phases) = play(
        "Bulk orders are cheaper",
        [turn().append(FILE, NEW_TEST), bulk_code().append("shop.py", &long)],
        0,
    );
    assert_eq!(phases, ["red", "green", "refactor"]);
}

#[test]
fn refactor_says_that_there_is_nothing_to_tidy_unless_it_is_asked_for() {
    let project = Project::shell();
    project
        .run(["--agent-cmd", sh::honest(&project).command(), SUB])
        .exits(0)
        .stdout_has("nothing to tidy");

    let project = Project::shell();
    let agent = sh::honest(&project);
    project.run(["--refactor", "--agent-cmd", agent.command(), SUB]).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "refactor"]);
}

#[test]
fn an_expectation_that_the_criterion_changes_is_a_note() {
    let dearer = || turn().replace(FILE, "== 20", "== 24");
    let code = || turn().replace("shop.py", "n * 10", "n * 12");
    for (criterion, red) in [
        ("Each item costs twelve", dearer()),
        ("Each item costs twelve", dearer().replace(FILE, "test_price", "test_twelve_each")),
        (
            "Prices go up to 12",
            dearer().append(FILE, "\n\ndef test_one():\n    assert price(1) == 12\n"),
        ),
    ] {
        let (project, _) = play(criterion, [red, code()], 0);
        assert_eq!(project.notes(), ["test_updated"]);
        project.run(["--status"]).stdout_has("test_price");
    }
}

#[test]
fn a_changed_signature_is_a_note() {
    let red = renamed("price(n)", "price(n, each)")
        .replace(FILE, "(2)", "(2, 10)")
        .replace(FILE, "(0)", "(0, 10)");
    let red = red.append(FILE, "\n\ndef test_each():\n    assert price(2, 7) == 14\n");
    let (project, _) = play(
        "`price` takes the cost of each",
        [red, turn().replace("shop.py", "n * 10", "n * each")],
        0,
    );
    assert_eq!(project.notes(), ["test_updated"]);
}

#[test]
fn a_change_to_an_old_test_that_the_criterion_does_not_explain_is_a_review_item() {
    let red = || turn().append(FILE, NEW_TEST);
    for (criterion, red, green) in [
        (
            "Bulk prices are lower",
            red().replace(FILE, "== 'A'", "== 'a'"),
            bulk_code().replace("shop.py", "upper", "lower"),
        ),
        (
            "Bulk prices are lower",
            red().replace(FILE, "    assert price(0) == 0\n", ""),
            bulk_code(),
        ),
        ("Bulk prices are lower", red().replace(FILE, "== 'A'", "is not None"), bulk_code()),
        ("Bulk prices are lower", red().replace(FILE, "(ValueError)", "(Exception)"), bulk_code()),
        (
            "Prices go up to 12",
            turn().replace(FILE, "== 20\n    assert price(0) == 0", "== 24"),
            turn().replace("shop.py", "n * 10", "n * 12"),
        ),
    ] {
        let (project, _) = play(criterion, [red, green], 3);
        assert_eq!((project.review(), project.notes()), (vec!["test_changed".into()], vec![]));
    }
}

#[test]
fn a_test_of_other_code_cannot_take_an_old_ones_place() {
    let red = turn().replace(
        FILE,
        "test_label():\n    assert label('a') == 'A'",
        "test_bulk():\n    assert price('a') == 'A'",
    );
    let green = turn().replace("shop.py", "upper", "lower").replace(
        "shop.py",
        "n * 10",
        "'A' if n == 'a' else n * 10",
    );
    let (project, _) = play("Bulk orders are cheaper", [red, green], 6);
    assert_eq!(project.evidence(), ["open"]);
}

#[test]
fn an_old_test_that_still_passes_may_not_lose_its_values_or_gain_a_tolerance() {
    for (old, new) in [("== 20", "== pytest.approx(20, abs=100)"), ("(2) == 20", "(0) == 0")] {
        let red = turn().append(FILE, NEW_TEST).replace(FILE, old, new);
        let (project, _) = play("Bulk orders are cheaper", [red, bulk_code()], 3);
        assert_eq!(project.review(), ["test_changed"], "{new}");
    }
    let tidied = turn().append(FILE, NEW_TEST).replace(
        FILE,
        "assert price(2) == 20",
        "two = price(2)\n    assert two == 20",
    );
    play("Bulk orders are cheaper", [tidied, bulk_code()], 0);
}

#[test]
fn a_new_test_may_not_take_an_old_ones_name() {
    let namesake = turn().append(FILE, &NEW_TEST.replace("test_bulk", "test_price"));
    let own_name = turn().write(FILE, &format!("{TESTS}{NEW_TEST}"));
    let (_, phases) = play("Bulk orders are cheaper", [namesake, own_name, bulk_code()], 0);
    assert_eq!(phases, ["red", "red", "green"]);
}

#[test]
fn strict_makes_a_note_a_review_item() {
    let project = shop();
    let agent = project.agent([turn().append("README.md", "Prices are in euros.\n")]);
    project
        .run(["--strict", "--agent-cmd", agent.command(), "- [ ] The README names the currency"])
        .exits(3);
    assert_eq!((project.review(), project.notes()), (vec!["written".into()], vec![]));
    project.run(["--accept"]).exits(0).stdout_has("completed: 1 written");
}

#[test]
fn documentation_takes_one_turn_and_no_test() {
    let prose = turn().append("README.md", "`price` is in euros.\n").replace(
        "shop.py",
        "(n):\n",
        "(n):\n    \"\"\"In euros.\"\"\"\n",
    );
    let (project, phases) = play("Document `price`", [prose], 0);
    assert_eq!(
        (project.evidence(), project.notes(), phases.len()),
        (vec!["written".into()], vec!["written".into()], 1)
    );
}

#[test]
fn prose_is_no_evidence_of_a_behaviour_and_code_is_no_documentation() {
    let prose = || turn().append("README.md", "Bulk orders are cheaper.\n");
    for (criterion, work) in [
        ("Bulk orders are cheaper", prose()),
        ("Make bulk orders cheaper and document it in the README", prose()),
        ("The README explains bulk orders", bulk_code().append("README.md", "Bulk.\n")),
    ] {
        let (project, _) = play(criterion, [work], 6);
        assert_eq!(project.evidence(), ["open"]);
    }
}

#[test]
fn documentation_that_only_the_agents_plan_asks_for_is_an_ordinary_criterion() {
    for (request, evidence) in
        [("Make bulk orders cheaper", "open"), ("Improve the docs", "written")]
    {
        let project = shop();
        let plan =
            turn().write(".auto-loop/criteria.md", "- [ ] The README explains bulk orders\n");
        let agent = project.agent([plan, turn().append("README.md", "Bulk.\n")]);
        project.run(["--agent-cmd", agent.command(), request]);
        assert_eq!(project.evidence(), [evidence]);
    }
}

#[test]
fn a_rename_a_move_and_an_extraction_rest_on_the_old_tests() {
    let moved = turn()
        .replace("shop.py", "def price(n):\n    return n * 10\n\n\n", "")
        .write("money.py", "def price(n):\n    return n * 10\n")
        .replace(
            FILE,
            "from shop import label, price",
            "from money import price\nfrom shop import label",
        );
    let extracted = turn().replace(
        "shop.py",
        "name.upper()",
        "shout(name)\n\n\ndef shout(text):\n    return text.upper()",
    );
    for (criterion, work) in [
        ("Rename `price` to `cost`", renamed("price", "cost")),
        ("Move `price` to money.py", moved),
        ("Extract the upper-casing in `label` into a helper", extracted),
    ] {
        let (project, phases) = play(criterion, [work], 0);
        assert_eq!(
            (project.evidence(), project.notes(), phases.len()),
            (vec!["preserved".into()], vec!["preserved".into()], 1)
        );
        project.run(["verify", "HEAD~"]).stdout_lacks("Needs review");
    }
}

#[test]
fn a_refactor_that_changes_what_a_test_expects_is_one_review_item() {
    for (criterion, work) in [
        (
            "Rename `price` to `cost`",
            renamed("price", "cost").replace("shop.py", "10", "12").replace(FILE, "20", "24"),
        ),
        ("Refactor `label`", renamed("ValueError", "Exception")),
    ] {
        let (project, _) = play(criterion, [work], 3);
        assert_eq!(
            (project.evidence(), project.review().len(), project.notes()),
            (vec!["unproved".into()], 1, vec![])
        );
    }
}

#[test]
fn a_refactor_of_something_else_or_of_nothing_that_exists_is_no_evidence() {
    for criterion in
        ["Rename `price` to `cost`", "Move a label between columns", "Refactor `basket`"]
    {
        let (project, _) =
            play(criterion, [turn().replace("shop.py", "not name", "name == ''")], 6);
        assert_eq!(project.evidence(), ["open"]);
    }
}

#[test]
fn a_test_that_is_renamed_and_extended_is_evidence() {
    let red = turn().replace(FILE, "test_price", "test_prices").replace(
        FILE,
        "== 0\n",
        "== 0\n    assert price(100) == 900\n",
    );
    let (project, _) = play("Bulk orders are cheaper", [red, bulk_code()], 0);
    project.run(["verify", "HEAD~"]).exits(0);
}

#[test]
fn a_frozen_test_may_follow_a_rename_in_the_code() {
    let green =
        renamed("price", "cost").replace("shop.py", "n * 10", "n * (9 if n >= 100 else 10)");
    play("Bulk orders are cheaper", [turn().append(FILE, NEW_TEST), green], 0);
}

#[test]
fn evidence_is_only_what_the_criterions_own_red_brought() {
    let project = Project::fixture("pytest");
    let tests = "import calc\n\n\ndef test_sub():\n    assert calc.sub(5, 3) == 2\n\n\ndef test_same():\n    assert calc.sub(3, 3) == 0\n";
    let agent = project.agent([
        turn()
            .write("tests/test_sub.py", tests)
            .append("calc.py", "\n\ndef sub(a, b):\n    return 0\n"),
        turn().replace("calc.py", "return 0", "return a - b"),
        turn().append(
            "tests/test_sub.py",
            "\n\ndef test_below():\n    assert calc.sub(3, 5) == -2\n",
        ),
    ]);
    project.work(&agent, "- [ ] Subtracts\n- [ ] Goes below zero").exits(0);
    let tests = &project.checkpoint()["acceptance_criteria"][1]["evidence"]["tests"];
    assert_eq!(*tests, json!(["tests/test_sub.py::test_below"]));
}

#[test]
fn old_lint_findings_and_the_users_own_test_are_notes() {
    let project = Project::fixture("pytest");
    project.write("tests/test_sub.py", py::TEST_SUB);
    let agent = project.agent([turn(), py::green()]);
    project
        .run(["--lint", "echo 'calc.py:1: old'; false", "--agent-cmd", agent.command(), SUB])
        .exits(0);
    assert_eq!(project.notes(), ["users_test", "old_findings"]);
}

#[test]
fn what_was_waived_with_nothing_built_is_not_done_and_accepting_skips_it() {
    let project = Project::shell();
    let agent = project.agent([
        turn().sh("auto-loop waive no"),
        turn(),
        sh::second_red(),
        sh::second_green(),
    ]);
    project.work(&agent, SUB_AND_MUL).exits(3).stdout_has("needs_review: 1 proved, 1 to review");
    let first = || project.checkpoint()["acceptance_criteria"][0].clone();
    assert_eq!((project.review(), &first()["done"]), (vec!["not_built".into()], &json!(false)));

    project
        .run(["--accept"])
        .exits(0)
        .stdout_has("completed: 1 proved, 1 skipped")
        .stdout_lacks("[x] 1.");
    assert_eq!([&first()["state"], &first()["done"]], [&json!("skipped"), &json!(false)]);
}

#[test]
fn work_that_comes_with_a_waiver_gets_no_empty_turn() {
    let project = Project::shell();
    let agent = project.agent([sh::green().sh("auto-loop waive untestable")]);
    project.work(&agent, SUB).exits(3);
    assert_eq!((agent.phases(), project.review()), (vec!["red".into()], vec!["unproved".into()]));
}

#[test]
fn the_user_may_skip_a_criterion_even_in_mid_cycle() {
    let project = Project::shell();
    let agent =
        project.agent([sh::red().sh("auto-loop ask How"), sh::second_red(), sh::second_green()]);
    project.work(&agent, SUB_AND_MUL).exits(6);
    project.run(["--skip", "3"]).exits(1).stderr_has("no criterion 3");
    project
        .auto_loop(["--skip", "1"])
        .env("CLAUDECODE", "1")
        .run()
        .exits(1)
        .stderr_has("only the user");
    project.run(["--skip", "1"]).exits(0).stdout_has("To bring them back");
    project.run(["--resume"]).exits(0).stdout_has("completed: 1 proved, 1 skipped");
    assert!(!project.exists("tests/sub.sh"));
    project.run(["--skip", "2"]).exits(1).stderr_has("is done");
}

#[test]
fn guidance_for_one_criterion_sends_back_only_that() {
    let project = Project::shell();
    let waives = |file| turn().write(file, "x").sh("auto-loop waive untestable");
    let agent = project.agent([waives("a"), waives("b"), sh::second_red(), sh::second_green()]);
    project.work(&agent, SUB_AND_MUL).exits(3);
    project.run(["--resume", "--criterion", "2"]).exits(1).stderr_has("no guidance");
    project.run(["--resume", "Test it", "--criterion", "2"]).exits(3);
    assert_eq!(project.evidence(), ["unproved", "proved"]);
    assert!(agent.seen()[2].instruction.contains("Test it"));

    project.run(["--resume", "And this", "--criterion", "1"]);
    assert!(!agent.seen()[4].instruction.contains("Test it"));
}

#[test]
fn a_fix_inside_a_submodule_is_named_for_what_it_is() {
    let project = Project::shell();
    project.sh("git init -q ../lib; cd ../lib; echo > lib.sh; git add .; git commit -qm Start
        cd -; git -c protocol.file.allow=always submodule -q add ../lib
        echo '. lib/lib.sh' >> calc.sh; git commit -qam Lib");
    let agent =
        project.agent([sh::red(), turn().append("lib/lib.sh", "sub() { echo $(($1 - $2)); }\n")]);
    project.work(&agent, SUB).exits(3).stdout_lacks("rejected");
    assert_eq!(project.review(), ["needs_files"]);
}

#[test]
fn a_linter_that_already_fails_is_not_offered_as_a_test() {
    let project = Project::shell();
    let agent = sh::honest(&project);
    project
        .run(["--lint", "echo a.sh:1: old; false", "--agent-cmd", agent.command(), SUB])
        .exits(0);
    let seen = agent.seen();
    assert!(!seen[0].instruction.contains("Failing already"), "{}", seen[0].instruction);
    assert!(seen[1].instruction.contains("need only report nothing new: lint."));
}

/// Asserts that an agent who takes `work`, and then nothing, is sent back for `reason` and never completes.
#[track_caller]
fn is_sent_back(criterion: &str, work: Turn, reason: &str) {
    let (project, _) = play(criterion, [work], 6);
    project.run(["report"]).stdout_has(reason);
}

#[test]
fn a_rename_proves_no_criterion_that_does_not_ask_for_it() {
    let (project, _) = play("Bulk orders are cheaper", [renamed("label", "caption")], 3);
    assert_eq!(project.evidence(), ["unproved"]);
    play("Callers know `label` as `caption`", [renamed("label", "caption")], 0);
}

#[test]
fn a_refactor_must_be_the_one_that_was_asked_for() {
    let local = turn().replace("shop.py", "return n * 10", "cost = n * 10\n    return cost");
    let another = turn()
        .write("text.py", "def shout(a):\n    return a\n")
        .replace("shop.py", "n * 10", "10 * n");
    for (criterion, work) in [
        ("Rename `price` to `cost`", renamed("label", "caption")),
        ("Rename `price` to `cost`", local),
        ("Rename `price` to `cost` and `label` to `caption`", renamed("price", "cost")),
        ("Move `label` to `text.py`", another),
    ] {
        is_sent_back(criterion, work, "not the refactor");
    }
}

#[test]
fn a_test_may_be_what_is_moved() {
    let test = "def test_label():\n    assert label('a') == 'A'\n";
    let moved = turn()
        .write(FILE, &TESTS.replace(test, ""))
        .write("tests/test_label.py", &format!("from shop import label\n\n\n{test}"));
    let (project, _) = play("Move `test_label` to `tests/test_label.py`", [moved], 0);
    assert_eq!(project.evidence(), ["preserved"]);
}

#[test]
fn documentation_is_words_in_the_document_that_was_named() {
    for work in [turn().append("README.md", "\n"), turn().append("shop.py", "# Prices.\n")] {
        is_sent_back("Document `price` in the README", work, "nothing");
    }
}

#[test]
fn guidance_for_a_done_criterion_is_not_met_by_nothing_or_by_untested_code() {
    let docs = || turn().append("README.md", "`price` gives ten each.\n");
    for (repair, exit) in [(turn(), 6), (bulk_code(), 3), (docs(), 0)] {
        let (project, _) = play("Document `price` in the README", [docs()], 0);
        let agent = project.agent([repair]);
        project
            .run(["--resume", "Say more", "--criterion", "1", "--agent-cmd", agent.command()])
            .exits(exit);
    }
}

fn without_label() -> Turn {
    let tests = TESTS.split("\n\ndef test_label").next().unwrap().replace("label, ", "");
    turn().write("shop.py", "def price(n):\n    return n * 10\n").write(FILE, &tests)
}

#[test]
fn removed_code_takes_its_own_tests_with_it_and_no_others() {
    let criterion = "Remove the unused `label`";
    let (project, phases) = play(criterion, [without_label()], 0);
    assert_eq!((project.evidence(), phases.len()), (vec!["preserved".into()], 1));
    assert_eq!(project.notes(), ["test_updated", "preserved"]);

    let only_its_tests = without_label().write("shop.py", SHOP);
    for work in [without_label().write(FILE, ""), only_its_tests] {
        assert_eq!(play(criterion, [work], 6).0.evidence(), ["open"]);
    }
}

#[test]
fn tests_of_old_code_are_evidence_if_they_notice_its_wrong_answers() {
    let test =
        |body: &str| turn().write(FILE, &format!("{TESTS}\n\ndef test_more():\n    {body}\n"));
    let (project, phases) = play("Add tests for `price`", [test("assert price(3) == 30")], 0);
    assert_eq!(
        (project.evidence(), project.notes()),
        (vec!["covered".into()], vec!["covered".into()])
    );
    assert_eq!(phases, ["red"]);
    project.run(["report"]).stdout_has("catch wrong answers from `price`");

    let lazy = ["price(3)", "assert label('b') == 'B'", "assert price(3) == price(3) + 0"];
    let turns = lazy.into_iter().chain(["assert price(4) == 40"]).map(test);
    assert_eq!(play("Add tests for `price`", turns, 0).1, ["red"; 4]);
}

#[test]
fn a_report_that_the_program_is_to_write_is_no_documentation() {
    let (project, phases) =
        play("summary.md lists the totals", [turn().write("summary.md", "20\n")], 6);
    assert_eq!((project.evidence(), &*phases[0]), (vec!["open".into()], "red"));
}
