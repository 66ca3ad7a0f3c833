use chrono::DateTime;

use super::*;
use crate::model::{Criterion, EvidenceKind, Measure};

fn run_for(description: &str) -> Run {
    let title = String::from("Seat holds");
    let mut run = Run::new("id".into(), Mode::Tdd, title.clone(), title, DateTime::default());
    run.acceptance_criteria.push(Criterion::open(1, description.into(), Measure::Test));
    run.lane.cycle.criteria.insert(1);
    run
}

fn wordings(run: &Run, subjects: &[&str]) -> Vec<Wording> {
    let history =
        History { subjects: subjects.iter().map(|&it| it.into()).collect(), has_commitlint: false };
    let files = ["src/seats/hold.py".into(), "tests/test_hold.py".into()].into();
    commit_wordings(run, &[(1, Evidence::new(EvidenceKind::Proved))], &files, &history)
}

fn subject(run: &Run, subjects: &[&str]) -> String {
    wordings(run, subjects)[0].bare.trim_end().to_owned()
}

#[test]
fn labels_checks_and_markup_stay_out_of_the_subject() {
    for (description, expected) in [
        ("T003 [P] [US1] cover a double rental.", "Cover a double rental"),
        ("**SC-001**: A renewal takes one request", "A renewal takes one request"),
        ("AC-2 | The count never goes below zero", "The count never goes below zero"),
        ("#1 `--sort time` lists the quickest first", "`--sort time` lists the quickest first"),
        ("2.1 Reset the total", "Reset the total"),
        ("1.5 GB files load", "1.5 GB files load"),
        ("I can mute a channel", "Mute a channel"),
        ("404 pages link home", "404 pages link home"),
        ("UTF-8 names sort", "UTF-8 names sort"),
        ("to_feet(1) is 3.28", "to_feet(1) is 3.28"),
        ("Docs name it (check: `grep -q x README`)", "Docs name it"),
        (
            "*One* __init__ takes `**kw`, as [it](a.md) says",
            "One __init__ takes `**kw`, as it says",
        ),
        ("The page shows Loading...", "The page shows Loading"),
    ] {
        assert_eq!(subject(&run_for(description), &["Start"]), expected);
    }
}

#[test]
fn a_long_criterion_gives_a_whole_clause_or_the_title() {
    let more = "the customer has been away from the keyboard for longer than the venue allows";
    for (description, expected) in [
        ("A held seat is released when {}", "A held seat is released"),
        ("A held seat is released only when {}", "Seat holds"),
        ("Holds lapse after ten minutes. By then {}", "Holds lapse after ten minutes"),
        ("Holds lapse by themselves, and a mail says that {}", "Holds lapse by themselves"),
        ("Mails name the row, the seat, and the fact that {}", "Seat holds"),
        ("A hold frees its seat and tells the clerk that {}", "A hold frees its seat"),
        ("Mails name the row and seat once {}", "Seat holds"),
        ("Holds lapse (that is, {}) at midnight", "Holds lapse at midnight"),
        ("The banner says \"Sorry: it lapsed because {}\"", "Seat holds"),
        ("When {}, the seat is released", "The seat is released"),
        ("WHEN {} THEN the system SHALL release the seat", "The system shall release the seat"),
        ("Given {}, When I pay, Then I am refused", "When I pay, then I am refused"),
        ("Scenario: A hold lapses Given {} Then it is gone", "A hold lapses"),
        ("As a clerk, I want to release a seat so that I know that {}", "Release a seat"),
        ("座席の確保は十分後に失効する。{}", "座席の確保は十分後に失効する"),
        ("{}", "Seat holds"),
        ("???", "Seat holds"),
    ] {
        assert_eq!(subject(&run_for(&description.replace("{}", more)), &[]), expected);
    }
}

#[test]
fn with_no_phrase_the_subject_is_what_a_tests_name_says() {
    let run = run_for(&"seats are held ".repeat(9));
    for (test, expected) in [
        ("tests/test_hold.py::test_a_hold_lapses_at_midnight[1]", "A hold lapses at midnight"),
        ("hold.test.ts::a hold > lapses at midnight", "A hold lapses at midnight"),
        ("example.invalid/seats::TestHoldLapses/at_midnight", "Hold lapses at midnight"),
        ("tests/test_hold.py::test_hold", "Seat holds"),
    ] {
        let evidence = Evidence { tests: vec![test.into()], ..Evidence::new(EvidenceKind::Proved) };
        let offered = commit_wordings(
            &run,
            &[(1, evidence)],
            &["hold.py".into()].into(),
            &History::default(),
        );
        assert_eq!(offered[0].bare.trim_end(), expected);
    }
}

#[test]
fn with_no_phrase_and_no_title_the_subject_names_the_code() {
    let mut run =
        run_for("`hold(seat)` gives the number of seats that the customer has not paid for yet");
    run.title = run.acceptance_criteria[0].description.clone();
    assert_eq!(subject(&run, &[]), "Update `hold`");
}

#[test]
fn another_criterion_is_never_the_subject() {
    let mut run = run_for("Seat holds");
    run.acceptance_criteria.push(Criterion::open(2, "seats are held ".repeat(9), Measure::Test));
    run.lane.cycle.criteria = [2].into();
    assert_eq!(subject(&run, &[]), "Update hold.py and its tests");
}

#[test]
fn the_subject_follows_the_habit() {
    let typed = ["feat(api)!: drop v1", "fix: a leak", "Initial commit"];
    for (description, history, expected) in [
        ("Holds lapse", &typed[..], "feat: holds lapse"),
        ("JWT is checked", &typed, "feat: `JWT` is checked"),
        ("Fix the leak", &typed, "fix: fix the leak"),
        ("perf(db): One query", &typed, "perf(db): one query"),
        ("Holds lapse", &["fix(seats): a leak", "feat: x"], "feat(seats): holds lapse"),
        ("Holds lapse", &["fix(a): Leak", "feat(b): Rows"], "feat(hold): Holds lapse"),
        ("Holds lapse", &["seats: add rows", "all: tidy"], "seats: holds lapse"),
        ("Holds lapse", &["add rows", "tidy up"], "holds lapse"),
        ("holds lapse", &["Note: x", "fix: y", "Add z"], "Holds lapse"),
    ] {
        assert_eq!(subject(&run_for(description), history), expected);
    }
}

#[test]
fn the_branchs_ticket_goes_where_the_habit_puts_one() {
    let mut run = run_for("Holds lapse");
    run.trunk.branch = Some("ana/pay-42-holds".into());
    for (earlier, expected) in [
        ("PAY-7 Add rows", "PAY-42 Holds lapse"),
        ("[PAY-7] Add rows", "[PAY-42] Holds lapse"),
        ("PAY-7: add rows", "PAY-42: holds lapse"),
        ("fix(PAY-7): add rows", "feat(PAY-42): holds lapse"),
        ("fix: add rows (PAY-7)", "feat: holds lapse (PAY-42)"),
        ("OPS-7 Add rows", "Holds lapse"),
    ] {
        assert_eq!(subject(&run, &[earlier]), expected);
    }
}

#[test]
fn no_ticket_is_made_up() {
    let mut run = run_for("UTF-8 names sort");
    (run.request, run.trunk.branch) = ("AC-1: SHA-256".into(), Some("release-2".into()));
    let offered = wordings(&run, &["PAY-8 Add rows", "PAY-7 Add seats"]);
    let subjects: Vec<_> = offered.iter().map(|wording| wording.bare.trim_end()).collect();
    assert_eq!(subjects, ["UTF-8 names sort", "feat: `UTF-8` names sort"]);
}

#[test]
fn the_agents_footers_join_our_trailers() {
    let ours = "Auto-Loop-Criterion: 1. Holds\nAuto-Loop-Evidence: proved\nAuto-Loop-Id: id/1\n";
    for (message, expected) in [
        ("Add holds", "Add holds\n\n"),
        ("Add holds\nWhy:\n- a\n\n\n  code", "Add holds\n\nWhy:\n- a\n\n  code\n\n"),
        ("A\n\nCloses #3\nRefs: X-1", "A\n\nCloses #3\n\nRefs: X-1\n"),
        ("A\n\nBREAKING CHANGE: b\nc\n\nRefs: d", "A\n\nBREAKING-CHANGE: b c\nRefs: d\n"),
        ("A\n\nauto-loop-test : x\n---\nb", "A\n\n ---\nb\n\n"),
        ("Auto-Loop-Id: id/2", "Holds\n\n"),
    ] {
        let mut run = run_for("Holds");
        run.lane.cycle.message = Some(message.into());
        assert_eq!(wordings(&run, &[])[0].best(), format!("{expected}{ours}"));
    }
}

#[test]
fn any_criterion_gives_lines_that_fit() {
    let pieces =
        ["é", "🦀", "a::", "`", "(", " (a b", ") ", "**", "[a](b)", ", when ", "# ", "Ab "];
    for (first, second) in pieces.iter().flat_map(|a| pieces.map(|b| (*a, b))) {
        let run = run_for(&format!("{first}{second}").repeat(60));
        let message = wordings(&run, &["feat: x"]).remove(0).fuller.remove(0);
        let subject = message.lines().next().unwrap();
        assert!(super::super::width(subject) <= 72 && !subject.ends_with('…'), "{message}");
        let fits = |line: &str| super::super::width(line) <= 100 && !line.starts_with('#');
        assert!(message.lines().all(fits), "{message}");
    }
}
