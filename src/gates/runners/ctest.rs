//! ctest is read through a shim that has it write JUnit XML. Its tests are whole programs, which
//! name no source file, so all of them run whatever is selected.

use std::path::Path;

use anyhow::Result;
use roxmltree::{Document, Node};

use super::{Completeness, Context, RawOutcome, RawResult, Runner, RunnerOutput, junit};
use crate::gates::classify::Symptom;
use crate::gates::failing_lines;
use crate::model::{Cause, Unit};

pub const RUNNER: Runner = Runner {
    name: "ctest",
    plugins: &[("shims/ctest/ctest", include_str!("shims/ctest.sh"))],
    prepare: |runner_env| runner_env.shim("ctest"),
    read,
};

const LONGEST_OUTPUT: usize = 1400;

fn read(path: &Path, context: &Context) -> Result<RunnerOutput> {
    let report = path.join("report.xml");
    let xml = if report.exists() { junit::text_of(&report)? } else { String::new() };
    let (results, completeness) = match Document::parse(&xml) {
        Ok(document) => {
            let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
            let results: Vec<_> = cases.map(|case| result(case, context.root)).collect();
            let has_none = results.is_empty();
            (results, if has_none { Completeness::NothingFound } else { Completeness::Complete })
        }
        Err(_) => (Vec::new(), Completeness::stopped_in(None)),
    };
    Ok(RunnerOutput { results, completeness, narrowed: false })
}

fn result(case: Node, root: &Path) -> RawResult {
    let child = |tag: &str| case.children().find(|node| node.has_tag_name(tag));
    let reason = child("failure").or_else(|| child("skipped"));
    let reason = reason.and_then(|it| it.attribute("message")).unwrap_or_default();
    let output = child("system-out").and_then(|it| it.text()).unwrap_or_default();
    let symptom = || {
        let output = failing_lines::excerpt(output, LONGEST_OUTPUT);
        Symptom::of_error(&format!("{reason}\n{output}"), root)
    };
    let status = match case.attribute("status") {
        Some("run") => RawOutcome::Passed,
        Some("disabled") => RawOutcome::Skipped,
        Some("notrun") if reason.starts_with("SKIP_") => RawOutcome::Skipped,
        // ctest fails for a test that it could not start, though its report calls that skipped.
        Some("notrun") => Symptom { presumed: Some(Cause::Broken), ..symptom() }.into(),
        _ => symptom().into(),
    };
    let name = format!("ctest::{}", case.attribute("name").unwrap_or_default());
    RawResult { unit: Unit::Test, file: None, name, status }
}
