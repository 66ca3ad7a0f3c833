//! Words what `check` found.

use super::{BAD, BOLD, GOOD, WARN, WITHOUT_PLUGINS, explained, indented, warning, whole_command};
use crate::engine::Reports;
use crate::model::{Class, Finding, GateKind, Gates, Missing};
use crate::prompt;

const ROOM_PER_GATE: usize = 4_000;

pub fn check(gates: &Gates, reports: &Reports, class: Class) -> String {
    let mut text = String::new();
    for (kind, report) in reports {
        let (style, word) = if report.class() > Class::Pass { (BAD, "FAIL") } else { (GOOD, "ok") };
        let command = whole_command(gates.command(*kind).unwrap_or_default());
        let tally =
            if *kind == GateKind::Test { format!(" ({})", report.tally()) } else { String::new() };
        text += &format!("{style}{word:4}{style:#} {BOLD}{kind}{BOLD:#}: {command}{tally}\n");
        let findings = prompt::findings(&Finding::list(report.failures()), ROOM_PER_GATE);
        text += &indented(&findings, "     ");
        if let Some(log) = report.log.as_ref().filter(|_| !findings.is_empty()) {
            text += &indented(&format!("Full output: {log}"), "     ");
        }
    }
    if gates.without_plugins {
        text += &warning(WITHOUT_PLUGINS);
    }
    let missing =
        reports.values().flat_map(|report| &report.entries).filter_map(|entry| entry.missing());
    let remedy = explained(&Missing::explain(missing));
    text + &match class {
        _ if reports.is_empty() => {
            format!("{WARN}no_tests{WARN:#}: no gate was found; give one with `--test CMD`\n")
        }
        Class::NoTests => {
            format!("{WARN}no_tests{WARN:#}: the test command found nothing to run\n")
        }
        Class::Pass => format!("{GOOD}pass{GOOD:#}\n"),
        Class::Code => format!("{BAD}code{BAD:#}: editing the project can fix this\n"),
        Class::Access => {
            format!("{BAD}access{BAD:#}: a credential or service is unavailable\n{remedy}")
        }
        Class::Environment => {
            format!("{BAD}environment{BAD:#}: this machine lacks something\n{remedy}")
        }
    }
}
