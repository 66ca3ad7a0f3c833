use std::path::Path;

use crate::refusal::Refusal;
use crate::request::{Format, Request, parse, with_after};

/// YAML is the shortest way to write records, and the reader is the same for every format.
fn read(yaml: &str) -> Result<Request, Refusal> {
    parse(yaml, Format::of(Some(Path::new("tasks.yaml")), yaml))
}

fn listed(request: &Request) -> Vec<String> {
    let line = |item: &crate::request::Item| {
        with_after(
            &format!("{}{}", if item.checked { "[x] " } else { "" }, item.description),
            &item.after,
        )
    };
    request.criteria.iter().map(line).collect()
}

#[track_caller]
fn check(yaml: &str, expected: &[&str]) {
    assert_eq!(listed(&read(yaml).unwrap()), expected, "in {yaml}");
}

#[test]
fn lists_are_found_wherever_they_stand() {
    check("[a, {name: b, passes: true}]", &["a", "[x] b"]);
    check(
        "{x: {tasks: [{id: 1, title: a}]}, y: {tasks: [{id: 1, title: b}, {title: c, deps: [1]}]}}",
        &["a", "b", "c (after: 2)"],
    );
    check("{done: [a], todo: [b]}", &["[x] a", "b"]);
    check("tasks: {one: {title: a}, two: {title: b, needs: one}}", &["a", "b (after: 1)"]);
    check(
        "phases: [{name: p, tasks: [{id: 1, title: a}]}, {name: q, tasks: [{title: b, deps: [1]}]}]",
        &["p: a", "q: b (after: 1)"],
    );
    check("{title: t, acceptance_criteria: [a, {given: b, then: c}]}", &["a", "given: b then: c"]);
    check("openapi: 3.1.0\ntags: [{name: pets}]", &[]);
}

#[test]
fn parts_are_proved_in_place_of_their_task() {
    check(
        "[{id: 1, title: a, status: pending, subtasks: [{id: 1, title: b, status: done}, {id: 2, title: c, dependencies: [1]}]},
          {id: 2, title: d, dependencies: ['1'], subtasks: [{id: 1, title: e}]}, {id: 3, title: f, dependencies: [1.1]}]",
        &["[x] a: b", "a: c (after: 1)", "d: e (after: 1, 2)", "f (after: 1)"],
    );
    check(
        "[{title: a, status: pending, subtasks: [{title: b, status: done}]}]",
        &["a (after: 2)", "[x] a: b"],
    );
    check(
        "[{id: e, title: a, issue_type: epic}, {id: t, title: b, dependencies: [{depends_on_id: e, type: parent-child}]},
          {title: c, dependencies: [{depends_on_id: e, type: blocks}, {depends_on_id: x, type: related}]}]",
        &["b", "c (after: 1)"],
    );
    check(
        "userStories: [{id: A, acceptanceCriteria: [a, Typecheck passes]}, {dependsOn: [A], acceptanceCriteria: [b]}]",
        &["a", "Typecheck passes", "b (after: 1)"],
    );
}

#[test]
fn no_part_hides_a_task_or_another_part() {
    check("[{title: a, passes: false, criteria: [Tests pass]}]", &["a", "Tests pass"]);
    check(
        "[{title: a, stories: [{title: b}], tasks: [{title: c}], criteria: [d], success_criteria: [e]}]",
        &["a: b", "a: c", "d (after: 1, 2)", "e (after: 1, 2)"],
    );
    let child = "{title: b, dependencies: [{depends_on_id: e, type: parent-child}]}";
    let epic =
        |text| format!("[{{id: e, title: a, type: epic, acceptance_criteria: {text}}}, {child}]");
    check(&epic("It all works"), &["a (after: 2)", "b"]);
    check(&epic("'- c'"), &["c (after: 2)", "b"]);
}

#[test]
fn what_is_abbreviated_by_hand_is_read_in_full() {
    check(
        "- Fix parser: handle tabs\n- b: done\n- c:\n  - d",
        &["Fix parser: handle tabs", "[x] b", "c: d"],
    );
    check("todo:\n- a: b\n- c: {done: true}\n- d:", &["a: b", "[x] c", "d"]);
    check("[{title: a, status: open, subtasks: [b, c]}]", &["a: b", "a: c"]);
    check("[{title: a, children: [T2]}, {id: T2, title: b}]", &["a (after: 2)", "b"]);
    check(r#"[{title: a, acceptance_criteria: "- [x] b\n- c"}]"#, &["[x] b", "c"]);
    check("[{title: a, acceptance_criteria: It works}]", &["a"]);
    let more = read(r#"[{title: a, criteria: "- b\n\nMind the gap."}]"#).unwrap();
    assert!(more.criteria[0].detail.contains("Mind the gap."));
    assert_eq!(more.unread[0].text, "Mind the gap.");
    check(
        "[{id: 1.1, title: a}, {id: 1.10, title: b}, {title: c, deps: [1.10]}]",
        &["a", "b", "c (after: 2)"],
    );
    assert!(read("- title: a\n  title: b").unwrap_err().cause.contains("duplicate"));
}

#[test]
fn a_task_is_done_however_that_is_said() {
    let is_done = |fields| read(&format!("[{{title: a, {fields}}}]")).unwrap().criteria[0].checked;
    for fields in [
        "completed: 2026-01-01",
        "done: 1",
        "done: x",
        "status: fixed",
        "status: ✅",
        "closed_at: 3/1/26",
    ] {
        assert!(is_done(fields), "{fields}");
    }
    for fields in
        ["done: 0", "completed: 50%", "done: ''", "completed: 2026-01-01, status: reopened"]
    {
        assert!(!is_done(fields), "{fields}");
    }
}

#[test]
fn a_task_waits_for_what_blocks_it_even_if_that_is_put_off() {
    check("[{id: 1, title: a}, {title: b, blocks: [1, the release]}]", &["a (after: 2)", "b"]);
    let yaml =
        "[{title: a, status: deferred}, {title: b, deps: [a]}, {title: c, deps: [b]}, {title: d}]";
    check(yaml, &["d"]);
    let unread = read(yaml).unwrap().unread[2].to_string();
    assert_eq!(unread, "task \"c\", which waits for task \"a\", which is put off");
}

#[test]
fn priorities_give_the_order_that_dependencies_allow() {
    check("[{title: a, priority: low}, {title: b}, {title: c, priority: high}]", &["c", "a", "b"]);
    check(
        "[{title: a, priority: 3}, {title: b, done: true}, {title: c, priority: P0, after: [a]}, {title: d, priority: 2}]",
        &["d", "[x] b", "a", "c (after: 3)"],
    );
}

#[test]
fn an_order_that_cannot_be_kept_is_refused_by_name() {
    for (yaml, cause) in [
        (
            "[{id: 1, title: a, dependencies: [7]}]",
            "task 1 (\"a\") depends on 7, which does not exist",
        ),
        ("[{id: A, title: a, dependsOn: [A]}]", "task A (\"a\") comes after itself"),
        (
            "[{id: A, title: a, dependsOn: [B]}, {id: B, title: b, dependsOn: [A]}]",
            "the order is circular: task A (\"a\") comes after task B (\"b\"), which comes after task A (\"a\")",
        ),
    ] {
        assert_eq!(read(yaml).unwrap_err().cause, cause);
    }
    assert!(read("[{title: a, dependencies: []}]").unwrap().gives_order);
    assert!(!read("[{title: a, priority: 1}]").unwrap().gives_order);
}

#[test]
fn every_field_is_kept_or_named() {
    let yaml = "{project: P, bugs: [z], tasks: [{title: a, status: cancelled},
        {title: b, owner: me, steps: [s], odd: 1, deps: [a], acceptanceCriteria: [c]}]}";
    let request = read(yaml).unwrap();
    assert_eq!(listed(&request), ["c"]);
    assert_eq!(request.criteria[0].detail, "Part of: b\nsteps:\n- s\nodd: 1");
    let unread: Vec<_> = request.unread.iter().map(ToString::to_string).collect();
    assert_eq!(unread, ["task \"a\", which is cancelled, put off or no task", "bugs:\n- z"]);
    assert_eq!(request.name.unwrap(), "P");
    assert!(read("[{title: a, status: deferred}]").unwrap_err().cause.contains("put off"));
    assert!(read("tasks: [a").unwrap_err().cause.contains("not valid YAML"));
}
