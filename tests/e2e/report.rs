//! The report reads as a pull request's description.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::calc::{SUB, sh};
use crate::support::*;

#[track_caller]
fn has_in_order(report: &str, parts: &[&str]) {
    parts.iter().fold(report, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("expected {part:?} next in\n{report}"),
    });
}

#[test]
fn it_opens_with_what_a_reviewer_needs_and_tells_each_criterion_truthfully() {
    let project = Project::shell();
    project.write("old.txt", "a\nb\n").write("guide.txt", "c\nd\ne\n").commit_all("Add notes");
    let request = "Arithmetic\n\n- [ ] Subtracts\n- [ ] Document `sub` in the README\n\
        - [ ] Has a logo (check: `test -f logo.png`)\n- [ ] Divides\n- [ ] Flies\n- [x] Adds";
    let agent = project.agent([
        sh::red(),
        sh::green().remove("old.txt").sh("mv guide.txt manual.txt; auto-loop describe 'Add sub'"),
        turn().write("README.md", "It subtracts.\n"),
        turn().sh("printf 'PNG\\0' > logo.png").write("requirements.txt", "pillow\n"),
        turn().sh("auto-loop waive 'There is no division'"),
        turn(),
        turn().sh("auto-loop waive 'It has no wings'"),
    ]);
    project.work(&agent, request).exits(3);
    project.run(["--skip", "5"]);
    let report = project.run(["report"]).exits(0).stdout;
    has_in_order(
        &report,
        &[
            "# Arithmetic\n\n**Needs review:** 1 proved, 1 checked, 1 written, 1 given, 1 to review, 1 skipped. 1 item waits for you.",
            "## What changed",
            &format!("- {} Add sub\n", project.git(["rev-parse", "--short=7", "HEAD~2"]).trim()),
            "| 7 files | Change | +5 −2 |",
            "| `calc.sh` | edited | +1 −0 |",
            "| `logo.png` | added | binary |",
            "| `manual.txt` | moved from `guide.txt` | +0 −0 |",
            "| `old.txt` | **deleted** | +0 −2 |",
            "- Added dependencies: `pillow` in `requirements.txt`",
            "## Waiting for you",
            "There is no division",
            "`auto-loop --accept",
            "## Notes",
            "so read it\n\n<details><summary>Diff</summary>",
            "## Evidence",
            "**Proved:**",
            "**Written**, and not tested",
            "**Checked:** `test -f logo.png` passed",
            "**Not built:**",
            "**Skipped:**",
            "**Given:**",
        ],
    );
}

#[test]
fn a_question_comes_with_the_way_to_answer_it() {
    let project = Project::shell();
    project.work(&project.agent([sh::red().sh("auto-loop ask 'Below zero too?'")]), SUB).exits(6);
    has_in_order(
        &project.run(["report"]).stdout,
        &[
            "**Blocked:** 1 open.",
            "Not committed (the unfinished cycle's): `tests/sub.sh`",
            "## Waiting for you",
            "Below zero too?",
            "`auto-loop --resume \"your answer\"`",
            "**Not done:**",
        ],
    );
}

#[test]
fn the_words_of_others_stay_words() {
    const WORDS: &str = "# PWN @PWN <b>PWN</b> [PWN](x) https://PWN.invalid ` ``<i>PWN` | PWN";
    let project = Project::shell();
    let green = sh::green().write("a|b `<u>PWN.txt", "```\n</details>\n# PWN\n").sh(&format!(
        "auto-loop describe {0}; auto-loop waive {0}; auto-loop record --action {0} --learning {0}",
        quote(WORDS)
    ));
    project
        .work(&project.agent([sh::red(), green]), &format!("Sums {WORDS}\n\n- [ ] Subtracts"))
        .exits(3);
    let report = project.run(["report"]).stdout;
    let (mut headings, mut spans, mut is_in_code) = (0, Vec::new(), false);
    for event in Parser::new_ext(&report, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("{report}"),
            Event::Html(html) | Event::InlineHtml(html) => {
                assert!(html.contains("details>"), "{report}")
            }
            Event::Start(tag) => {
                headings += usize::from(matches!(tag, Tag::Heading { .. }));
                is_in_code = matches!(tag, Tag::CodeBlock(_));
            }
            Event::Text(text) => {
                assert!(is_in_code || !(text.contains('@') || text.contains("://")), "{report}")
            }
            Event::Code(code) => spans.push(code.to_string()),
            _ => {}
        }
    }
    // They are the title, the change, what waits, the evidence, its criterion, and what was learned.
    assert_eq!(headings, 6, "{report}");
    assert!(spans.contains(&"a|b `<u>PWN.txt".to_owned()), "{report}");
}

#[test]
fn a_diff_does_not_show_the_users_uncommitted_lines_even_once_they_are_gone() {
    let project = Project::shell();
    project.write("README.md", "a\nb\nc\n").commit_all("Add a README");
    project.write("README.md", "a\nprivate\nb\nc\n");
    let agent = project.agent([turn().append("README.md", "It adds.\n")]);
    project.work(&agent, "- [ ] Document `add` in the README").exits(0);
    project.run(["report"]).exits(0).stdout_has("so read it").stdout_lacks("private");
    project.git(["checkout", "README.md"]);
    project.run(["--resume", "Say more", "--criterion", "1", "--agent", "none"]);
    project.run(["report"]).exits(0).stdout_lacks("private");
}

#[test]
fn the_failure_of_the_users_uncommitted_test_is_not_quoted() {
    let project = Project::fixture("pytest");
    let test = "import calc\n\n\ndef test_sub():\n    assert calc.sub(5, 3) == 2  # private\n";
    project.write("tests/test_sub.py", test);
    let agent =
        project.agent([turn(), turn().append("calc.py", "\n\ndef sub(a, b):\n    return a - b\n")]);
    project.work(&agent, "- [ ] `tests/test_sub.py::test_sub` passes").exits(0);
    project.run(["report"]).stdout_has("your own uncommitted test").stdout_lacks("private");
}
