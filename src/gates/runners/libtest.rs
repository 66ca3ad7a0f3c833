//! This module reads what one Rust test binary planned and did.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::rust_sources::Crate;
use super::{Completeness, LibtestOutput, RawOutcome, RawResult, insta, record};
use crate::gates::classify::Symptom;
use crate::model::Unit;

#[derive(Default)]
pub struct Binaries {
    /// These are the results, by binary and name. nextest may run a test twice, and then its last
    /// result stands.
    tests: BTreeMap<(String, String), RawResult>,
    crates: HashMap<String, Crate>,
    unfinished: Option<String>,
}

impl Binaries {
    pub fn read(&mut self, path: &Path, libtest_output: &LibtestOutput) -> Result<()> {
        let about = record::read_small(&path.join("about")).unwrap_or_default();
        let mut about = about.lines();
        let Some((binary, package)) = about.next().zip(about.next()) else { return Ok(()) };
        let source = self.crates.entry(binary.to_owned());
        let source = source.or_insert_with(|| Crate::of(binary, Path::new(package)));
        let workspace = source.workspace.clone();
        let label = path.file_name().unwrap_or_default().to_string_lossy();
        let failure = |name: &str| symptom(&libtest_output.about(&label, name), &workspace).into();
        let mut result = |name: &str, status| {
            let (file, name) = (source.file_of(name), name.to_owned());
            ((binary.to_owned(), name.clone()), RawResult { unit: Unit::Test, file, name, status })
        };

        // nextest never starts an ignored test, so they come from its listing.
        for name in listed(&path.join("ignored"))?.into_keys() {
            let (key, skipped) = result(&name, RawOutcome::Skipped);
            self.tests.entry(key).or_insert(skipped);
        }
        if !path.join("plan").exists() {
            // With a harness of its own, a binary is one test, unless nextest names one.
            let name = about.next().unwrap_or_default();
            match record::read_small(&path.join("status")).as_deref() {
                Some("0") => self.tests.extend([result(name, RawOutcome::Passed)]),
                Some(_) => self.tests.extend([result(name, failure(name))]),
                None => {}
            }
            return Ok(());
        }

        let mut plan = listed(&path.join("plan"))?;
        let mut logged = None;
        record::for_each_line(&path.join("results"), |line| {
            // A result is "ok NAME", or "failed: a reason of any number of lines NAME".
            let logged_now = logged.take().or_else(|| Logged::of(line));
            match plan.get_mut(line.rsplit(' ').next().unwrap_or_default()) {
                Some(slot @ None) => *slot = logged_now,
                _ => logged = logged_now,
            }
        })?;
        let mut unfinished = Vec::new();
        for (name, logged) in plan {
            match logged {
                Some(Logged::Ok) => self.tests.extend([result(&name, RawOutcome::Passed)]),
                Some(Logged::Ignored) => self.tests.extend([result(&name, RawOutcome::Skipped)]),
                Some(Logged::Failed) => self.tests.extend([result(&name, failure(&name))]),
                None => unfinished.push(name),
            }
        }
        if !unfinished.is_empty() {
            self.unfinished = Some(crate::text::some_of(unfinished, 5));
        }
        Ok(())
    }

    pub fn finish(self) -> (Vec<RawResult>, Completeness) {
        let completeness = self.unfinished.map_or(Completeness::Complete, |names| {
            Completeness::CutShort(format!("the test binary stopped with no result for {names}"))
        });
        (self.tests.into_values().collect(), completeness)
    }
}

#[derive(Clone, Copy)]
enum Logged {
    Ok,
    Ignored,
    Failed,
}

impl Logged {
    fn of(line: &str) -> Option<Self> {
        match line.split([' ', ':']).next()? {
            "ok" => Some(Self::Ok),
            "ignored" => Some(Self::Ignored),
            "failed" => Some(Self::Failed),
            _ => None,
        }
    }
}

fn listed(path: &Path) -> Result<BTreeMap<String, Option<Logged>>> {
    let mut tests = BTreeMap::new();
    record::for_each_line(path, |line| {
        tests.extend(line.strip_suffix(": test").map(|name| (name.to_owned(), None)));
    })?;
    Ok(tests)
}

fn symptom(output: &str, workspace: &Path) -> Symptom {
    // Of a backtrace, only the project's own places are worth the room.
    let is_noise = |line: &str| {
        let is_numbered = line.split_once(": ").is_some_and(|(it, _)| it.parse::<u8>().is_ok());
        is_numbered || line.starts_with("at /") || line.starts_with("note: Some details")
    };
    let (said, backtrace) = output.split_once("stack backtrace:\n").unwrap_or((output, ""));
    let places = backtrace.lines().filter(|line| !is_noise(line.trim_start()));
    let mut message = said.lines().chain(places).collect::<Vec<_>>().join("\n");
    if message.trim().is_empty() {
        "the test failed, and its output did not reach auto-loop".clone_into(&mut message);
    }
    // What the test printed before it panicked is no part of the error.
    let error = message[message.rfind("panicked at ").unwrap_or_default()..].to_owned();
    let assertion = error.lines().nth(1).is_some_and(|line| line.starts_with("assertion"));
    let frames = Symptom::of_error(&error, workspace).frames;
    insta::diagnose(Symptom { message, error, frames, assertion, ..Symptom::default() })
}
