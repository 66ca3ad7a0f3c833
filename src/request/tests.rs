use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::GateKind::{self, Build, Lint, Test, Typecheck};

fn read(text: &str) -> Result<Vec<Item>, Refusal> {
    parse(text, Format::of(None, text)).map(|request| request.criteria)
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let found: Vec<_> = read(text).unwrap().into_iter().map(|item| item.description).collect();
    assert_eq!(found, expected, "in {text:?}");
}

#[track_caller]
fn refused(text: &str, cause: &str) {
    let refusal = read(text).unwrap_err();
    assert!(refusal.cause.contains(cause), "{refusal}");
}

#[test]
fn titles_are_read_however_they_are_dressed() {
    for title in [
        "## :white_check_mark: 2.1) ACCEPTANCE CRITERIA (draft) ##",
        "##Acceptance Criteria",
        "✅ **Done when**",
        "**Acceptance Criteria: **",
        "__AC__",
        "Critères d’acceptation\u{202f}:",
        "# Crite\u{301}rios de aceitac\u{327}a\u{303}o",
        "验收标准（必填）：",
        "Success criteria for v2\n===",
        "Done when: all of these hold",
        "h3. *Completion Criteria*",
        "## Story 5 Acceptance Criteria",
        "**Sign in with a passkey - success criteria**",
        "It must meet the following acceptance criteria:",
        "Acceptance criteria -",
        "ACCEPTANCE CRITERIA",
    ] {
        check(&format!("- [ ] a task\n\n{title}\n- one\n- two"), &["one", "two"]);
    }
    for title in [
        "## Done whenever",
        "## AC power",
        "## On acceptance criteria",
        "Testing acceptance criteria",
        "## Task 3: Parse acceptance criteria",
        "AC-1:",
    ] {
        check(&format!("- [ ] a task\n\n{title}\n- one"), &["a task"]);
    }
}

#[test]
fn sections_end_where_the_rules_say() {
    check("AC:\n- a\nExamples:\n- b", &["a"]);
    check("AC:\n- a\n  for example:\n- b", &["a for example:", "b"]);
    check("# AC\n- a\n\nOptional:\n- b\n\nErrors:\n- c\n# Notes\n- d", &["a", "c"]);
    check("# Future\n## Acceptance Criteria\n- a\n# Now\n- [ ] b", &["b"]);
    check("Done when: it loads\n\nThanks!", &["it loads"]);
    check("Acceptance criteria - it loads", &["it loads"]);
    check("Acceptance criteria\nIt loads\n\nOut of scope\n- It saves", &["It loads"]);
    check("**Done when:** it **loads**", &["it **loads**"]);
    check("**Done when**: **it** loads", &["**it** loads"]);
    check("**Done when: it loads**", &["it loads"]);
    check("Done when you open http://localhost it loads", &[]);
    refused("a\n\n# Done when\n", "\"Done when\" section on line 3");
}

#[test]
fn items_nest_and_wrap() {
    check("AC:\n- a\n - b\n\t- detail\n• c", &["a", "b", "c"]);
    check("AC:\n1. answers with\n   404.\n2.\n3. c", &["answers with 404.", "c"]);
    check("AC:\n- a\n  - [ ]\n- [ ]* b\n  - [ ] c\n* * *\n- d", &["a", "d"]);
    check("- [ ] a\n  | x | y |\n- [ ]\n  b", &["a", "b"]);
    check("- [ ] I’ve read it\n- [ ] I amend orders", &["I amend orders"]);
    for feature in ["I am able to log in", "I am redirected home", "I have a button to undo"] {
        check(
            &format!("- [ ] I'm using the latest\n- [x] I have already searched\n- [ ] {feature}"),
            &[feature],
        );
    }
}

#[test]
fn hidden_text_is_not_read() {
    check("<!-- x\n- [ ] b\n```\n--> - [ ] c <!-- y --> d", &["c d"]);
    check("- [ ] a <!-- x\n- [ ] b\n- [ ] c --> d", &["a <!-- x", "b", "c --> d"]);
    check("````\n```\n- [ ] a\n<!--\n````\n```b``` c\n- [ ] d", &["d"]);
    check("- ```\n  - [ ] a\n  ```\n- [ ] b", &["b"]);
    check("h2. AC\n# a\n{code:sh}\n# b\n{code}\n* c\n** d", &["a", "c"]);
    check("---\n## One\nGoal: x\n- [ ] a\n\n---\n- [ ] b", &["a", "b"]);
    check("---\n**Goal:** x\n\nAC:\n- a\n\n---\nAC:\n- b", &["a", "b"]);
    check("---\n- [ ] a\n---\n- [ ] b", &["a", "b"]);
    refused("a\r\n\r\n<!-- c\r\n- [ ] d", "comment opened on line 3");
}

#[test]
fn quotation_marks_and_block_quotes() {
    check("“Sign\n- [ ] shows “FULL””", &["shows “FULL”"]);
    check("\"Open\" sign\n- [ ] shows \"FULL\"", &["shows \"FULL\""]);
    check("From the ticket\n\n> ## AC\n> - a\n>   - detail\n> - b", &["a", "b"]);
    check("> - [ ] an aside\n\n- [ ] a", &["a"]);
}

#[test]
fn a_section_with_no_list() {
    check("# AC\nIntro\n\na | b\n--|--\n`x|y` | p \\| q\n| | |", &["`x|y` | p \\| q"]);
    check("h2. AC\n||id||what||\n|1|loads|", &["1 | loads"]);
    check("# AC\nIt loads\nfast.\n\n```\ncode\n```\nIt saves.", &["It loads fast.", "It saves."]);
    check("# AC\nIntro\n\nGiven a\nThen b\nGiven c\nThen d", &["Given a Then b", "Given c Then d"]);
    check("# AC\nGiven time, it loads.\n\nIt saves.", &["Given time, it loads.", "It saves."]);
    check(
        "AC:\nBackground:\n Given x\n Then y\n\n@tag\nScenario Outline: a\n Then <n>\n\n \
         Examples:\n | n |\n | 1 |\n\nScenario:\n When b\n\nA closing word.",
        &["Scenario Outline: a Then <n> Examples: | n | | 1 |", "Scenario: When b"],
    );
    refused("# AC\n| a | b |\n|---|---|", "no list items");
}

#[test]
fn prd_files() {
    check("\u{feff}{\"userStories\": [{\"acceptanceCriteria\": [\" a\\nb \", \"\"]}]}", &["a b"]);
    refused(r#"{"userStories": [{"acceptanceCriteria": [1]}]}"#, "criterion 1 of task");
    refused(r#"{"userStories": [{"id": 1}]}"#, "task 1 has no");
    let json = Format::of(Some(Path::new("PRD.JSON")), "");
    assert!(parse("{}", json).unwrap_err().cause.contains("no list of tasks"));
}

#[test]
fn limits_and_encodings() {
    assert_eq!(read(&"- [ ] a\n".repeat(MAX_CRITERIA)).unwrap().len(), MAX_CRITERIA);
    refused(&"- [ ] a\n".repeat(MAX_CRITERIA + 1), "1001 criteria");
    refused(&"a".repeat(MAX_REQUEST_BYTES + 1), "larger than 1 MiB");
    refused(" \"\n\" ", "empty");
    refused("a\nb\0", "NUL byte on line 2");
    assert_eq!(decode(b"\xff\xfea\0\xe9\0").unwrap(), "aé");
    assert!(decode(b"caf\xe9").is_err());
}

#[test]
fn only_a_final_check_is_a_command() {
    for (description, command) in [
        ("Builds (check: `make && echo $(date)`)", Some("make && echo $(date)")),
        ("`a` works (Check:`true`).", Some("true")),
        ("Quoted (check: `` echo `id` ``)", Some("echo `id`")),
        ("Runs `make`", None),
        ("Builds (check: make)", None),
        ("Builds (check: `make`) quickly", None),
        ("Builds (check: `a` or `b`)", None),
        ("Builds (check: ` `)", None),
        ("Builds (do not check: `make`)", None),
        ("Calls run(check: `make`)", None),
        ("Documents ``(check: `make`)``", None),
        ("Builds (check: `a\nb`)", None),
    ] {
        assert_eq!(check_command(description), command, "{description}");
    }
    assert_eq!(without_check("Runs `a` (check: `b`) (check: `c`)."), "Runs `a`");
}

#[test]
fn gates_are_named_only_when_nothing_more_is_said() {
    let cases: [(&[GateKind], &[&str]); 7] = [
        (
            &[Test],
            &["All tests pass.", "**AC-3:** existing tests still pass ✅", "No failing tests"],
        ),
        (&[Test], &["`cargo test` passes", "The test suite is green", "Tests pass (`npm test`)"]),
        (&[Build], &["builds clean", "It compiles without errors", "The code must compile"]),
        (
            &[Typecheck],
            &["no type errors", "Typecheck passes", "type-checks", "Type checking passes"],
        ),
        (&[Lint], &["Lint is clean", "No lint errors or issues", "#2 `npm run lint` exits 0"]),
        (
            &[Typecheck, Lint],
            &["lint and typecheck pass", "No lint or type errors", "Typecheck/lint passes"],
        ),
        (
            &[Build, Lint, Test],
            &["Builds, tests pass, and lint is clean", "build, lint & tests pass"],
        ),
    ];
    for (gates, descriptions) in cases {
        for description in descriptions {
            assert_eq!(named_gates(description), gates, "{description}");
        }
    }
    for description in [
        "tests pass for empty input",
        "New tests pass",
        "Integration tests pass",
        "S3 tests pass",
        "12 tests pass",
        "Tests fail",
        "No tests pass",
        "Tests don't pass",
        "Tests pass lint",
        "Tests pass and lint",
        "Tests pass or lint passes",
        "Tests pass and the docs are updated",
        "Builds without warnings",
        "No lint warnings",
        "Builds a report",
        "Build reports",
        "The app builds reports",
        "No errors",
        "Tests",
        "Tests pass (check: `npm test`)",
        "",
    ] {
        assert_eq!(named_gates(description), [], "{description}");
    }
}

#[test]
fn attempts_and_titles() {
    for text in ["## Max Attempts\n\n7\n", "- [ ] a\n**Max attempts:** 7", "Max Attempts:\n**7**"] {
        assert_eq!(max_attempts(text), Ok(Some(7)), "{text}");
    }
    assert_eq!(max_attempts("## Max Attempts\n## Notes\n7"), Ok(None));
    for value in ["0", "-1", "many", "2.5", "99999999999"] {
        assert!(max_attempts(&format!("# Max Attempts\n{value}")).is_err(), "{value}");
    }
    assert_eq!(title("# Job\n## Iteration Goal\nFix the\nbuild\n"), "Fix the build");
    assert_eq!(title("---\nid: 3\n---\n# **Seat** holds\ntext"), "Seat holds");
    assert_eq!(title("## Summary\n\nAdd `sum`\nand more"), "Add `sum`");
}

fn slash(raw: &str) -> Slash {
    split_slash(raw, |name| match name {
        "--force" => Some(FlagValue::None),
        "--criteria" | "--max" => Some(FlagValue::One),
        _ => None,
    })
}

#[test]
fn flags_come_off_both_ends() {
    let cases: [(&str, &[&str], Option<&str>); 17] = [
        (" ", &[], None),
        ("--force", &["--force"], None),
        ("--max", &["--max"], None),
        ("--max 3 \"fix it\" --force", &["--max", "3", "--force"], Some("fix it")),
        ("--max=3 fix it --criteria='a b'", &["--max=3", "--criteria=a b"], Some("fix it")),
        (
            "--criteria \"a b\" --criteria 'it's' x",
            &["--criteria", "a b", "--criteria", "it's"],
            Some("x"),
        ),
        (
            "don't --criteria \"a b\" --criteria 'c'",
            &["--criteria", "a b", "--criteria", "c"],
            Some("don't"),
        ),
        ("x --criteria “says \"a b\" twice”", &["--criteria", "says \"a b\" twice"], Some("x")),
        (
            r#"--criteria "say \"a\" b" --criteria """#,
            &["--criteria", "say \"a\" b", "--criteria", ""],
            None,
        ),
        ("add --force to rm", &[], Some("add --force to rm")),
        ("add a flag named --max", &[], Some("add a flag named --max")),
        ("\"--force means --max 3\"", &[], Some("--force means --max 3")),
        ("\"use --criteria \"x\"\"", &[], Some("use --criteria \"x\"")),
        ("\"a\" and \"b\"", &[], Some("\"a\" and \"b\"")),
        ("cut a 5\" pipe --force", &["--force"], Some("cut a 5\" pipe")),
        ("--unknown $(id) `id`", &[], Some("--unknown $(id) `id`")),
        ("--force\n  - a\n  - b\n", &["--force"], Some("  - a\n  - b")),
    ];
    for (raw, flags, text) in cases {
        let found = slash(raw);
        assert_eq!(found.flags, flags, "{raw}");
        assert_eq!(found.text.as_deref(), text, "{raw}");
    }
}

/// Generates text from the pieces that the readers look for.
fn requests() -> impl Strategy<Value = String> {
    const PIECES: &str = "\n~\n~\n~\n\n~ ~  ~\t~- ~1. ~[ ] ~[x] ~[~]~# ~h2. ~AC~Done when~Optional~:~：~**~`~```~\
        <!--~-->~---~|~>~\"~'~”~\\~é~a~Given ~Then ~Scenario:~(check: ~)~--force~--max~=~tests ~pass";
    let pieces: Vec<_> = PIECES.split('~').collect();
    prop::collection::vec(prop::sample::select(pieces), 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_tidy_criteria_or_a_refusal(text in requests()) {
        for Item { description, .. } in read(&text).unwrap_or_default() {
            prop_assert!(!description.is_empty() && !description.contains('\n'));
            prop_assert_eq!(description.trim(), &description);
        }
        prop_assert!(!title(&text).contains('\n'));
        prop_assert_ne!(max_attempts(&text), Ok(Some(0)));
        prop_assert!(check_command(&text).is_none() || named_gates(&text).is_empty());
        prop_assert_eq!(check_command(without_check(&text)), None);
        prop_assert!(text.contains(&slash(&text).text.unwrap_or_default()));
    }

    #[test]
    fn the_way_a_file_was_saved_changes_nothing(text in requests()) {
        for saved in [
            format!("{BOM}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "  \n"),
            text.replace(' ', "\u{a0}"),
        ] {
            prop_assert_eq!(read(&saved), read(&text));
        }
    }

    #[test]
    fn slash_text_survives_byte_for_byte(middle in requests()) {
        let text = format!("Add {middle} and so on");
        let found = slash(&format!("--criteria 'a b' {text} --criteria \"c\" --force"));
        prop_assert_eq!(found.flags, ["--criteria", "a b", "--criteria", "c", "--force"]);
        prop_assert_eq!(found.text, Some(text));
    }
}
