use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::request::{Format, Request, parse};

fn read(text: &str) -> Request {
    parse(text, Format::of(None, text)).unwrap()
}

/// Checks each criterion as "description {detail}", and then each part that was not read.
#[track_caller]
fn check(text: &str, criteria: &[&str], unread: &[&str]) {
    let request = read(text);
    let found = request.criteria.iter().map(|item| match item.detail.as_str() {
        "" => item.description.clone(),
        detail => format!("{} {{{detail}}}", item.description),
    });
    assert_eq!(Vec::from_iter(found), criteria, "in {text:?}");
    assert_eq!(Vec::from_iter(request.unread.iter().map(ToString::to_string)), unread);
}

#[test]
fn a_list_hides_nothing_beside_it() {
    check(
        "# AC\n- a\n\nid | what\n--|--\n1 | b\n\nGiven c\nThen d\n\nAC4: e\nAC5: f\n\nThanks",
        &["a", "1 | b {id | what\n--|--}", "Given c Then d", "AC4: e", "AC5: f"],
        &["line 14: Thanks"],
    );
    check("# AC\n- a\n```\nScenario: b\n  Then c\n```", &["a", "Scenario: b Then c"], &[]);
    check(
        "# AC\n## AC1: a\n## AC2: b\n- c\n## Later",
        &["AC1: a", "c {AC2: b}"],
        &["line 5: Later"],
    );
    check(
        "AC:\n**AC1**\nIt loads.\n\n**AC2**\nIt saves.",
        &["It loads. {**AC1**}", "It saves. {**AC2**}"],
        &[],
    );
}

#[test]
fn what_a_criterion_announces_is_its_detail() {
    check(
        "AC:\n**Given** a\n**Then** it shows:\n- b\n**And** c\n**Given** d\n**Then** e",
        &["**Given** a **Then** it shows: {- b\n**And** c}", "**Given** d **Then** e"],
        &[],
    );
    check(
        "# AC\n**Given** these:\n- a\n\n**When** b\n**Then** c",
        &["**Given** these: **When** b **Then** c {- a}"],
        &[],
    );
    check("# AC\n1. **a**\n\nGiven b\nThen c", &["**a** {Given b\nThen c}"], &[]);
    check(
        "- [ ] a\n  - b\n\n  c\n  ```\n    d\n  ```",
        &["a {  - b\n  c\n  ```\n    d\n  ```}"],
        &[],
    );
    check("# AC\n- a\n\nExample:\n```\nb\n```", &["a {Example:\n```\nb\n```}"], &[]);
    check("# T\n## Story\nAs a cook\n### AC\n- a", &["a {Story\nAs a cook}"], &[]);
}

#[test]
fn steps_in_a_list_are_one_scenario() {
    check(
        "# AC\n- When offline, it waits\n- Given a\n- Then b\n  - c\n- And d\n- When e\n- Then f\n- g",
        &["When offline, it waits", "Given a Then b And d When e Then f {  - c}", "g"],
        &[],
    );
    check("# AC\n1. WHEN a THEN b\n2. WHEN c THEN d", &["WHEN a THEN b", "WHEN c THEN d"], &[]);
    assert!(!read("- [x] Given a\n- [ ] Then b").criteria[0].checked);
}

#[test]
fn what_is_passed_over_is_named() {
    check(
        "# AC\n- a\n\nFiles to touch:\n- src/a.rs\n## Out of scope\n- b\n# Tasks\n- [ ] c\n- [ ] d",
        &["a"],
        &["line 4: Files to touch:", "line 5: src/a.rs", "line 7: b", "lines 9-10: c"],
    );
    check("- [ ] a\n\n> - [ ] b", &["a"], &["line 3: > - [ ] b"]);
    check("# AC\n- a\n# Done when\n", &["a"], &["line 3: Done when"]);
    check("- [ ] a\n- [ ]* b\n  - c\n\nProse", &["a"], &["lines 2-3: b"]);
    let open_fence = read("- [ ] a\n```sh\nmake\n- [ ] b\n```sh\nmake\n```");
    assert_eq!(open_fence.unread[0].last_line, Some(7));
}

#[test]
fn what_only_looks_like_a_criterion_is_none() {
    let found = |text| Vec::from_iter(read(text).criteria.into_iter().map(|it| it.description));
    assert_eq!(found("# AC\n- a\n## Touches\n- `b/c.rs`\n- d.rs (new)"), ["a"]);
    assert_eq!(found("# AC\n- a\n## Files to change\nx|y\n-|-\nb/c.rs|new"), ["a"]);
    assert_eq!(found("# AC\n## API\n- /health answers"), ["/health answers"]);
    assert_eq!(found("# AC\n- a\n# AC\nTBD"), ["a"]);
    assert_eq!(found("# AC\n## AC1\nGiven a\nThen b\n\nx|y\n-|-\n1|2"), ["Given a Then b"]);
    assert_eq!(found("# AC\n- given a\n- then b"), ["given a then b"]);
    assert_eq!(found("# Slugs\n- [ ] Write a failing test\n- [ ] Commit"), ["Slugs"]);
    assert_eq!(found("# Plan\n- [ ] Fix the failing test\n- [ ] Commits are signed").len(), 2);
    assert_eq!(found("Feature: a\nScenario: b\n* c"), ["Scenario: b * c"]);
}

/// Returns the descriptions, with "[x] " before the ticked ones.
fn listed(text: &str) -> Vec<String> {
    let ticked = |is_ticked| if is_ticked { "[x] " } else { "" };
    read(text)
        .criteria
        .iter()
        .map(|it| format!("{}{}", ticked(it.checked), it.description))
        .collect()
}

#[test]
fn ticks_and_gates_prove_nothing_above_them() {
    assert_eq!(listed("# AC\n- a\n  - [x] b"), ["a", "[x] b"]);
    assert_eq!(listed("# AC\n- a\n  - [ ] b\n  - c\n    - [x] d"), ["b", "c", "[x] d"]);
    assert_eq!(listed("# AC\n- a:\n  - [ ] Tests pass"), ["a:", "Tests pass"]);
    assert_eq!(listed("# AC\n## AC1: a\n- Tests pass"), ["AC1: a", "Tests pass"]);
    let stories =
        "## US-1: a\nAC:\n- [ ] Tests pass\n## US-2: b\nAC:\n- c\n## Quality\nAC:\n- It builds";
    assert_eq!(listed(stories), ["US-1: a", "Tests pass", "c", "It builds"]);
    check("# AC\n- a:\n  - [x] b", &["b {- a:}"], &["line 2: a:"]);
    check("# AC\n- a\n- Tests pass:\n  - b", &["a", "Tests pass: {  - b}"], &["line 4: b"]);
    check("- a\n  - [x] b", &["b {- a}"], &["line 1: a"]);
}

#[test]
fn gates_and_a_forms_ticks_do_not_stand_for_the_work() {
    for (text, has_work) in [
        ("Add CSV export to the report command.\nDone when: all tests pass", true),
        ("Export crashes on empty rows.\n\n- [x] This is not a duplicate\n- [x] Linux", true),
        ("AC:\n- [ ] Unit tests pass:\n  - empty rows are skipped", true),
        ("Fix the failing tests.\nDone when: all tests pass", false),
        ("# Add CSV export\nAdd it to the report.\n- [x] It has a header\n- [ ] Tests pass", false),
        ("Add CSV export to the report.\n- [ ] It has a header", false),
    ] {
        assert_eq!(read(text).has_unlisted_work, has_work, "{text}");
    }
}

#[test]
fn requirements_stand_beside_criteria_sections() {
    let text = "## Requirement: a\n### Scenario: b\nWhen c\nThen d\n### AC\n- e\n\
                ## Requirement: f\nIt SHALL g.\n## Success Criteria\n- h";
    assert_eq!(listed(text), ["Scenario: b When c Then d", "e", "It SHALL g.", "h"]);
    check("# T\n## Requirement: a\nb\n### AC\n- c", &["c {Requirement: a\nb}"], &[]);
}

#[test]
fn items_are_parted_however_they_are_marked() {
    for list in [
        "a) A\nb) B",
        "(i) A\n(ii) B",
        "a. A\nb. B",
        "– A\n– B",
        "◦ A\n◦ B",
        "[ ] A\n[ ] B",
        "A\nB",
    ] {
        assert_eq!(listed(&format!("# AC\n{list}")), ["A", "B"], "{list}");
    }
    assert_eq!(listed("☐ a\n☑ b\n- ☒ c\n\n[+] Building"), ["a", "[x] b", "[x] c"]);
    assert_eq!(listed("# AC\n- ✅ a"), ["✅ a"]);
    assert_eq!(
        listed("# AC\nit loads\nit saves to the\nCloud"),
        ["it loads", "it saves to the Cloud"]
    );
    let wrapped = "The export holds every order that the customer has placed since\nJanuary.";
    assert_eq!(listed(&format!("# AC\n{wrapped}")), [wrapped.replace('\n', " ")]);
}

#[test]
fn a_feature_may_be_called_what_a_reference_is() {
    let after = |part| listed(&format!("# AC\n- a\n## {part}"))[1..].to_vec();
    assert_eq!(after("Notes\n- A note can be pinned\n- Search finds it").len(), 2);
    assert_eq!(after("Files\n- Uploads over 1 MB are refused").len(), 1);
    assert_eq!(after("Links\n- Users can share one").len(), 1);
    for part in
        ["Notes\n- Note that it is slow", "Notes\n- Use bcrypt", "Files\n- Change `src/a.rs`"]
    {
        assert!(after(part).is_empty(), "{part}");
    }
}

#[test]
fn a_row_is_ticked_only_by_its_own_progress() {
    let is_ticked =
        |head, cell| read(&format!("# AC\nwhat|{head}\n-|-\na|{cell}")).criteria[0].checked;
    for (head, cell) in
        [("x", "✅ Done"), ("x", "[x]"), ("Status", "✅"), ("Status", "Done"), ("Done?", "yes")]
    {
        assert!(is_ticked(head, cell), "{head} {cell}");
    }
    for (head, cell) in
        [("Admin", "✅"), ("Shows", "Done"), ("x|y", "[x]|[ ]"), ("Status", "Not done")]
    {
        assert!(!is_ticked(head, cell), "{head} {cell}");
    }
}

#[test]
fn a_removed_requirement_is_named() {
    let text = "# Requirement: a\n## Scenario: b\n- WHEN c\n- THEN d\n\
                # REMOVED Requirements\n## Requirement: e\nIt is unused.";
    assert_eq!(read(text).unread[0].to_string(), "line 7: It is unused.");
}

#[test]
fn a_report_on_the_criteria_adds_none() {
    check("# AC\n- a\n# Acceptance Criteria Validation\n- Passed", &["a"], &["line 4: Passed"]);
    check("# Acceptance Criteria Validation\n- a", &["a"], &[]);
}

#[test]
fn a_fence_may_stand_in_a_fence_of_markdown() {
    let count = |text| read(text).criteria.len();
    assert_eq!(count("- [ ] a\n```md\nRun\n\n```\n- [ ] x\n```\n```\n\n- [ ] b"), 2);
    assert_eq!(count("- [ ] a\n```md\nRun\n\n```\n- [ ] b"), 2);
}

#[test]
fn only_a_tasks_procedure_gives_way_to_its_heading() {
    check("## Plan\n- [ ] Step 1: a\n- [ ] Step 2: b", &["Step 1: a", "Step 2: b"], &[]);
    check("## Task 1: a\n- [ ] b\n## Task 2: c\n- [ ] d", &["b {Task 1: a}", "d {Task 2: c}"], &[]);
    let text = "## Task 1: a\n- [x] Step 1: b\n## Task 2: c\nd";
    check(text, &["Task 1: a {- [x] Step 1: b}", "Task 2: c {d}"], &[]);
    assert_eq!(Vec::from_iter(read(text).criteria.iter().map(|it| it.checked)), [true, false]);
}

#[test]
fn requirements_and_features_give_their_scenarios() {
    check(
        "## ADDED\n### Requirement: a\nIt SHALL:\n- b\n#### Scenario: c\n- **WHEN** d\n- **THEN** e\n\
         ### Requirement: f\nIt SHALL g.",
        &[
            "Scenario: c **WHEN** d **THEN** e {Requirement: a\nIt SHALL:\n- b\nScenario: c}",
            "It SHALL g. {Requirement: f}",
        ],
        &[],
    );
    check(
        "Feature: a\nRule: b\nBackground:\nGiven c\n@d\nExample: e\nGiven f:\n\"\"\"\nScenario: g\n\"\"\"\nRule: h\nScenario: i\n* j",
        &[
            "Example: e Given f: {Feature: a\nRule: b\nBackground:\nGiven c\n@d\nExample: e\nGiven f:\n\"\"\"\nScenario: g\n\"\"\"}",
            "Scenario: i * j {Feature: a\nRule: h}",
        ],
        &[],
    );
}

#[test]
fn marked_tasks_go_side_by_side_within_a_phase() {
    let order = |text| {
        let request = read(text);
        (request.gives_order, Vec::from_iter(request.criteria.into_iter().map(|it| it.after)))
    };
    let tasks = "# A\n- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n# B\n- [ ] T004 [P] d\n\
                 - [ ] T005 [P] e (depends on T004)\n- [ ] T006 f";
    let after = vec![vec![], vec![1], vec![1], vec![2, 3], vec![2, 3, 4], vec![4, 5]];
    assert_eq!(order(tasks), (true, after));
    assert_eq!(order("- [ ] T001 [P] a\n- [ ] T002 [P] b"), (true, vec![vec![], vec![]]));
    assert_eq!(order("- [ ] a\n- [ ] Press [P] to pause"), (false, vec![vec![], vec![]]));
    let unknown = parse("- [ ] T001 [P] a (depends on T009)", Format::MARKDOWN).unwrap_err();
    assert_eq!(unknown.cause, "T001 depends on T009, which does not exist");
}

#[test]
fn the_background_is_what_no_criterion_carries() {
    let request = read("# Seats\nUse cents.\n\n## AC\n- a\n  - b\n\n## Notes\nBe quick.");
    assert_eq!(request.background.unwrap(), "# Seats\nUse cents.\n\n## Notes\nBe quick.");
}

/// Each `%` becomes a word that stands nowhere else. A title that only groups blocks has none.
const BLOCKS: [&str; 30] = [
    "- %",
    "- %:",
    "  - %",
    "    - [ ] %",
    "- [x] %",
    "- [ ]* %",
    "1. **%**",
    "%",
    "  %",
    "%:",
    "> %",
    "Given %",
    "**Given** %\n**Then** %:",
    "When %\nThen %",
    "And %",
    "- Given %\n- Then %",
    "- And %",
    "Scenario: %\nThen %",
    "Background:\nGiven %",
    "| % |\n|---|\n| % |",
    "| % |",
    "```\n%\n```",
    "```\n# %\nGiven %\nThen %\n```",
    "AC1: %",
    "### AC2: %",
    "### Group",
    "**Notes**",
    "### Out of scope",
    "#### Scenario: Some",
    "***",
];

fn sections() -> impl Strategy<Value = String> {
    let block = (prop::sample::select(&BLOCKS[..]), prop::sample::select(&["\n", "\n\n"][..]));
    prop::collection::vec(block, 1..12).prop_map(|blocks| {
        let text: String = blocks.into_iter().flat_map(|(block, gap)| [block, gap]).collect();
        let words = text.split('%').enumerate().skip(1).map(|(at, rest)| format!("w{at}w{rest}"));
        let start = text.split('%').next().unwrap_or_default();
        format!("## Acceptance Criteria\n{start}{}", String::from_iter(words))
    })
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_block_is_a_criterion_or_detail_or_named_as_not_read(text in sections()) {
        let request = match parse(&text, Format::MARKDOWN) {
            Ok(request) => request,
            Err(refusal) => {
                prop_assert!(refusal.cause.contains("has no list items"), "{refusal}");
                return Ok(());
            }
        };
        for (number, line) in (1..).zip(text.lines()) {
            let Some((start, end)) = line.find('w').zip(line.rfind('w')) else { continue };
            let word = &line[start..=end];
            let is_read = request.criteria.iter().any(|it| it.description.contains(word) || it.detail.contains(word));
            let is_named = request.unread.iter().any(|it| (it.line..=it.last_line).contains(&Some(number)));
            prop_assert!(is_read || is_named, "line {number} is lost from\n{text}");
        }
    }
}
