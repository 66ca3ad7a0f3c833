//! What fails, in the tests' own words, and what to do about it.

use crate::cycle::{Fault, Finding, Phase, Rejection, Run};
use crate::text::{clip, clip_middle, fenced, one_line, some_of};

const ROOM: usize = 2_800;
const DIFF_ROOM: usize = 1_200;
const MOST_MESSAGES: usize = 4;

pub fn section(run: &Run) -> String {
    match (&run.cycle.rejection, run.cycle.route.red()) {
        (Some(rejection), _) if run.cycle.turns == 0 && rejection.findings.is_empty() => {
            String::new()
        }
        (Some(rejection), _) if run.cycle.turns == 0 => {
            format!("## Failing now\n{}", details(rejection))
        }
        (Some(rejection), _) => {
            let (fault, advice) = (rejection.fault, advice(rejection.fault));
            format!("## Your last turn was sent back: {fault}\n{advice}{}", details(rejection))
        }
        (None, Some(red)) if run.phase == Phase::Green => {
            format!("## Failing now\n{}", findings(&red.failing, ROOM))
        }
        (None, _) => String::new(),
    }
}

/// The first few with their messages, the rest by name, in about `room` characters.
pub fn findings(findings: &[Finding], room: usize) -> String {
    let with_message = findings.iter().take(MOST_MESSAGES).take_while(|f| !f.message.is_empty());
    let (shown, rest) = findings.split_at(with_message.count());
    let name = |finding: &Finding| clip(&one_line(&finding.id), 160);
    let names = clip(&some_of(rest.iter().map(name), 8), room / 5);
    let share = (room - names.chars().count()) / shown.len().max(1);
    let mut text = String::new();
    for finding in shown {
        let name = name(finding);
        let message = clip_middle(finding.message.trim(), share.saturating_sub(name.len() + 16));
        text += &format!("{name}\n{}\n", fenced("", &message));
    }
    match (shown, rest) {
        (_, []) => text,
        ([], _) => format!("Tests: {names}\n"),
        _ => format!("{text}Also: {names}\n"),
    }
}

fn details(rejection: &Rejection) -> String {
    if !rejection.diff.is_empty() {
        let diff = fenced("diff", &clip(&rejection.diff, DIFF_ROOM));
        return format!("{}What changed:\n{diff}", findings(&rejection.findings, ROOM - DIFF_ROOM));
    }
    let log = rejection.log.as_ref().map(|log| format!("Full output: `{}`", clip(log, 200)));
    findings(&rejection.findings, ROOM) + &log.unwrap_or_default()
}

fn advice(fault: Fault) -> String {
    match fault {
        Fault::NoTestGate => text!("fault/no-test-gate"),
        Fault::NoTest => text!("fault/no-test"),
        Fault::BrokenTest => text!("fault/broken-test"),
        Fault::NeedsOutside => text!("fault/needs-outside"),
        Fault::PassesAlready => text!("fault/passes-already"),
        Fault::StillFailing | Fault::NoneFixed => text!("fault/still-failing"),
        Fault::NotRun => text!("fault/not-run"),
        Fault::Regression => text!("fault/regression"),
        Fault::Gate(_) | Fault::Unmet => text!("fault/gate"),
        Fault::NotClaimed => text!("fault/not-claimed"),
        Fault::Bent => text!("fault/bent"),
        Fault::CannotFail => text!("fault/cannot-fail"),
        Fault::Skipped | Fault::FewerTests => text!("fault/lost"),
        Fault::Hook => text!("fault/hook"),
    }
}
