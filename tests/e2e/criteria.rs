//! Every case in `fixtures/criteria`, as it is and as people save it, and what a run does with it.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::calc::{SUB, SUB_AND_MUL, sh};
use crate::support::{Outcome, Project, source, turn};

/// The cases say what a refusal should convey. These are the words in which it does.
const REFUSALS: [(&str, &str); 4] = [
    ("13-unclosed-fence", "the code fence opened on line 5 is never closed"),
    ("29-unfilled-template", "the \"Acceptance Criteria\" section on line 5 has no list items"),
    ("30-empty-request", "the request is empty"),
    ("32-prd-cut-short", "not valid JSON"),
];

/// Each request's file, and what is to be read from it.
fn cases() -> Vec<(PathBuf, Value)> {
    let entries = fs_err::read_dir(source("fixtures/criteria")).unwrap();
    let cases = entries.map(|entry| entry.unwrap().path()).filter_map(|request| {
        let expected = fs_err::read(request.with_extension("expected.json")).ok()?;
        Some((request, serde_json::from_slice(&expected).unwrap()))
    });
    cases.collect()
}

fn criteria(outcome: Outcome) -> Value {
    let checkpoint = outcome.exits(0).json();
    let criteria = checkpoint["acceptance_criteria"].as_array().unwrap().iter();
    criteria.map(|c| json!({"description": c["description"], "checked": c["done"]})).collect()
}

fn check_cases(save: impl Fn(String) -> Vec<u8>) {
    let project = Project::shell();
    let cases = cases();
    assert!(cases.len() >= 49, "only {} cases were found", cases.len());
    for (request, expected) in cases {
        let file = project.outside(request.file_name().unwrap());
        fs_err::write(&file, save(fs_err::read_to_string(&request).unwrap())).unwrap();
        let file = file.to_str().unwrap();
        let outcome = project.run(["--dry-run", "--json", "--agent", "none", "--file", file]);
        if expected.get("error").is_some() {
            let (_, cause) = REFUSALS.iter().find(|(case, _)| file.contains(case)).unwrap();
            outcome.exits(1).stderr_has(cause);
        } else {
            assert_eq!(criteria(outcome), expected["criteria"], "{file}");
        }
    }
}

#[test]
fn every_case_as_it_is() {
    check_cases(String::into_bytes);
}

#[test]
fn every_case_as_notepad_saves_it_in_unicode() {
    check_cases(|text| {
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        let text = format!("\u{feff}{}", lines.join("\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
}

#[test]
fn every_case_as_copied_from_a_web_page() {
    check_cases(|text| text.replace(' ', "\u{a0}").into_bytes());
}

#[test]
fn a_prd_is_recognised_on_stdin() {
    let prd = r#"{"userStories": [{"title": "List plots"}]}"#;
    let project = Project::shell();
    let start = project.auto_loop(["--dry-run", "--json", "--agent", "none", "--file", "-"]);
    let expected = json!([{"description": "List plots", "checked": false}]);
    assert_eq!(criteria(start.stdin(prd).run()), expected);
}

#[test]
fn every_task_format_is_recognised_on_stdin() {
    let project = Project::shell();
    let is_markdown = |request: &PathBuf| request.extension().is_some_and(|it| it == "md");
    for (request, expected) in cases() {
        if !is_markdown(&request) && expected.get("error").is_none() {
            let start =
                project.auto_loop(["--dry-run", "--json", "--agent", "none", "--file", "-"]);
            let outcome = start.stdin(fs_err::read_to_string(&request).unwrap()).run();
            assert_eq!(criteria(outcome), expected["criteria"], "{request:?}");
        }
    }
}

#[test]
fn what_was_not_read_is_listed_before_any_work() {
    let project = Project::shell();
    let asides: String = (1..=10).map(|number| format!("\nAside {number}\n")).collect();
    let request = format!("## Acceptance Criteria\n- Subtracts\n{asides}");
    let dry_run = project.run(["--dry-run", "--agent", "none", &request]).exits(0);
    dry_run.stdout_has("not read line 4: Aside 1\n").stdout_has("line 22: Aside 10");
    let start = project.work(&sh::honest(&project), &request).exits(0);
    start.stdout_has("not read line 4: Aside 1\n").stdout_has("and 2 more, which --dry-run lists");
}

#[test]
fn each_turn_gets_its_own_detail_in_the_order_of_priority() {
    let project = Project::shell();
    let tasks = json!({"language": "POSIX shell", "tasks": [
        {"title": "Multiplies", "priority": "low", "details": "Name it mul."},
        {"title": "Subtracts", "priority": "high", "details": "Name it sub."},
    ]});
    project.write("tasks.json", tasks.to_string());
    let agent = sh::honest(&project);
    project.run(["--agent-cmd", agent.command(), "--file", "tasks.json"]).exits(0);
    let turns = agent.seen();
    for (turn, own, other) in [(0, "it sub.", "it mul."), (3, "it mul.", "it sub.")] {
        let instruction = &turns[turn].instruction;
        assert!(instruction.contains(own) && instruction.contains("POSIX shell"), "{instruction}");
        assert!(!instruction.contains(other), "{instruction}");
    }
}

#[test]
fn an_instruction_does_not_grow_with_the_checklist() {
    let length = |criteria: usize| {
        let project = Project::shell();
        let list: String = (0..criteria).map(|at| format!("- [ ] Shows page {at}\n")).collect();
        let agent = project.agent([turn().sh("auto-loop --stop")]);
        project.work(&agent, &format!("Pages\n\n{list}")).exits(4);
        let instruction = agent.seen().remove(0).instruction;
        assert_eq!(instruction.matches("Shows page 1").count(), 1, "{instruction}");
        instruction.len()
    };
    assert!(length(300) < length(10) + 20);
}

#[test]
fn an_order_is_read_from_the_request_and_from_a_plan() {
    let project = Project::shell();
    let after = |checkpoint: Value| -> Value {
        checkpoint["acceptance_criteria"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["after"].clone())
            .collect()
    };
    let dry_run = |request| project.run(["--dry-run", "--json", "--agent", "none", request]);
    let checkpoint = dry_run("Do\n- [ ] a\n- [ ] b (check: `true`) (after: 1)").exits(0).json();
    assert_eq!(checkpoint["acceptance_criteria"][1]["measure"], json!({"check": "true"}));
    assert_eq!(after(checkpoint), json!([[], [1]]));
    dry_run("Do\n- [ ] a (after: 2)").exits(1).stderr_has("criterion 1 (\"a\") comes after 2");

    let plan = "- [ ] Tests pass\n- [ ] Subtracts\n- [ ] Multiplies (after: 1, 2)";
    let agent = project.agent([turn().write(".auto-loop/criteria.md", plan)]);
    project.run(["--approve", "--agent-cmd", agent.command(), "More arithmetic"]);
    assert_eq!(after(project.checkpoint()), json!([[], [1]]));
}

#[test]
fn a_file_that_changed_while_the_run_was_stopped_is_named() {
    for (changed, notes) in [(SUB_AND_MUL, 1), (&SUB.replace("[ ]", "[x]"), 0), (SUB, 0)] {
        let project = Project::shell();
        project.write("prd.md", SUB);
        let agent = project.agent([sh::red().sh("auto-loop --stop"), sh::green()]);
        project.run(["--agent-cmd", agent.command(), "--file", "prd.md"]).exits(4);
        project.write("prd.md", changed);
        let resumed = project.run(["--resume"]).exits(0);
        assert_eq!(resumed.stdout.contains("`auto-loop --force --file prd.md`"), changed != SUB);
        assert_eq!(resumed.stdout.contains("new or changed: \"Multiplies\""), notes == 1);
        assert_eq!(project.notes().len(), notes);
    }
}

#[test]
fn work_that_only_a_gate_is_listed_for_is_planned() {
    let project = Project::shell();
    let request = "Add subtraction to calc.\nDone when: all tests pass";
    project.run(["--agent", "none", request]).exits(0).stdout_has("# auto-loop: PLAN");
}
