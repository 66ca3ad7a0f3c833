//! Every case in `fixtures/criteria`, as it is and as people save it.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Outcome, Project, source};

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
    assert!(cases.len() >= 34, "only {} cases were found", cases.len());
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
