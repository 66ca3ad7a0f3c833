use super::*;
use crate::model::EditedLines;

/// Reads diagnostics from a notation of this test's own, with `;` between its items: `file:line:text`
/// with either place left empty, `~remark`, and `=total summary`.
fn run(items: &str) -> Diagnostics {
    let mut found = Diagnostics::default();
    for item in items.split_terminator(';').map(str::trim) {
        if let Some((total, summary)) = item.strip_prefix('=').and_then(|it| it.split_once(' ')) {
            found.total = total.parse().unwrap();
            found.summaries.insert(summary.into());
        } else if let Some(remark) = item.strip_prefix('~') {
            found.remarks.push(Diagnostic { message: remark.into(), ..Diagnostic::default() });
        } else {
            let [file, line, message] = item.splitn(3, ':').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let file = (!file.is_empty()).then(|| file.into());
            found.listed.push(Diagnostic {
                file,
                line: line.parse().ok(),
                message: message.into(),
            });
        }
    }
    found
}

/// Returns edits in which `a.py` gained two lines at its top and lost line 9 to `new.py`, and `pkg/b.py` became
/// `pkg/c.py`.
fn edits() -> Vec<FileEdit> {
    let side = |path: &str, lines: &[(u32, &str)]| EditedLines {
        path: path.into(),
        lines: lines.iter().map(|(number, text)| (*number, (*text).into())).collect(),
    };
    let edit = |before, after| FileEdit { before, after };
    vec![
        edit(side("a.py", &[(9, "moved")]), side("a.py", &[(1, "one"), (2, "two")])),
        edit(side("new.py", &[]), side("new.py", &[(1, "moved"), (2, "fresh")])),
        edit(side("pkg/b.py", &[]), side("pkg/c.py", &[])),
    ]
}

#[test]
fn only_what_the_change_added_is_new() {
    // Each case has the earlier run, the later one, what is new, and what may have been hidden.
    let cases = [
        (
            "a.py:3:long (95 > 88); z.py:1:x; =2 found",
            "z.py:1:x; a.py:5:long (97 > 88); =2 found",
            "",
            "",
        ),
        ("a.py:3:x; a.py:4:y; =2 found", "a.py:6:y; =1 found; ~chatter", "", ""),
        ("a.py:3:x", "a.py:1:x; a.py:5:x", "a.py:1: x", ""),
        ("a.py:3:E501 x", "a.py:1:E502 x", "a.py:1: E502 x", ""),
        ("a.py:3:no type `A`", "a.py:5:no type `B`", "", ""),
        ("a.py:3:no name `A`", "a.py:1:no name `B`", "a.py:1: no name `B`", ""),
        ("b.py:3:x; b.py::y", "c.py:3:x; c.py::y", "", ""),
        ("a.py:9:x", "new.py:1:x", "", ""),
        ("a.py:9:x", "new.py:2:x", "new.py:2: x", ""),
        ("a.py::unformatted", "new.py::unformatted", "new.py: unformatted", ""),
        ("a.py:3:x", "a.py:5:x; z.py:1:y", "z.py:1: y", ""),
        ("a.py:3:x; =1 found", "z.py:1:y; =1 found", "z.py:1: y", ""),
        ("a.py::x; =0 files", "z.py:1:y; a.py:5:y; =2 found", "", "z.py:1: y|a.py:5: y"),
        ("a.py::x; =0 files", "z.py:1:y; a.py:1:y; =2 found", "a.py:1: y", "z.py:1: y"),
        ("a.py:3:x", "~it broke", "it broke", ""),
        ("a.py:3:x", "a.py:5:x; ::panic", "panic", ""),
        ("~took 1.5s in /tmp/a, id 0123abcd", "~took 12.25s in /tmp/b, id fedc4567", "", ""),
        ("~no licence", "~no licence; ~no licence", "no licence", ""),
        ("=3 problems", "=2 problems", "", ""),
        ("z.py:1:x; =30 found", "z.py:1:x; =31 found", "it counts 31 problems, up from 30", ""),
    ];
    for (old, new, is_new, is_uncovered) in cases {
        let found = compare(&run(old), &run(new), &edits(), false);
        let found = (&*found.new.join("|"), &*found.uncovered.join("|"));
        assert_eq!(found, (is_new, is_uncovered), "{old} → {new}");
    }
}

#[test]
fn a_chain_that_names_no_file_has_got_further_only_if_its_first_step_was_worked_on() {
    let after = |old| compare(&run(old), &run("~no licence"), &edits(), true);
    assert_eq!(after("a.py::x").uncovered, ["no licence"]);
    assert_eq!(after("z.py::x").new, ["no licence"]);
}
