//! This module keeps what Rust's tests print, by test and within bounds. It words failures, and
//! decides none.

use std::cell::RefCell;
use std::collections::HashMap;

use super::excerpt::Excerpt;
use super::{RawOutcome, RawResult};
use crate::gates::classify::Symptom;
use crate::model::Unit;
use crate::text;

const DONE: &str = "auto-loop: done";
const MOST_EXCERPTS: usize = 1000;
const MOST_DOC_TESTS: usize = 50_000;

#[derive(Default)]
pub struct LibtestOutput {
    /// This names the record of the test binary that is running, which `libtest.sh` announces.
    binary: Option<String>,
    /// nextest puts this before each line of that binary.
    indent: String,
    /// Lines now go to the excerpt with this index.
    current: Option<usize>,
    excerpts: Vec<Excerpt>,
    /// This finds an excerpt by binary and test. A doc test has no binary, and a binary as a whole
    /// has no test.
    index: HashMap<(String, String), usize>,
    /// These are the doc tests' names and outcomes. Rustdoc only prints them, but they are never
    /// evidence.
    doc_tests: RefCell<Vec<(String, String)>>,
}

impl LibtestOutput {
    pub fn read_line(&mut self, line: &str) {
        // The line is too short to be a marker. Leaving here keeps a flood of output cheap.
        if self.current.is_none() && line.len() < DONE.len() {
            return;
        }
        let plain = line.contains('\x1b').then(|| text::printable(line));
        let line = plain.as_deref().unwrap_or(line);
        let trimmed = line.trim_start();
        if let Some(label) = trimmed.strip_prefix("auto-loop: binary.") {
            self.binary = Some(format!("binary.{label}"));
            self.indent = line[..line.len() - trimmed.len()].to_owned();
            self.start_excerpt("");
        } else if trimmed.ends_with(DONE) {
            (self.binary, self.current) = (None, None);
        } else if let Some(test) = between(trimmed, "---- ", " stdout ----") {
            self.start_excerpt(test);
        } else if trimmed == "failures:" {
            self.current = None;
        } else if let Some((name, outcome)) = self.doc_test_in(line) {
            self.doc_tests.get_mut().push((name.to_owned(), outcome.to_owned()));
        } else if trimmed.starts_with("test ") && trimmed.ends_with(" ... FAILED")
            || trimmed == "FAILED"
        {
            self.current = None;
        } else if !trimmed.starts_with("note: run with `RUST_BACKTRACE") {
            // With --nocapture there are no sections, but a test's thread has its name.
            let thread = between(trimmed, "thread '", "'").filter(|_| line.contains("panicked at"));
            if let Some(test) = thread.filter(|name| !["main", "<unnamed>"].contains(name)) {
                self.start_excerpt(test);
            }
            if let Some(current) = self.current {
                self.excerpts[current].push(line.strip_prefix(&self.indent).unwrap_or(line));
            }
        }
    }

    fn doc_test_in<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        let has_room = self.binary.is_none() && self.doc_tests.borrow().len() < MOST_DOC_TESTS;
        let (name, outcome) = line.strip_prefix("test ")?.rsplit_once(" ... ")?;
        (has_room && name.len() < 300 && name.contains("(line ")).then_some((name, outcome))
    }

    fn start_excerpt(&mut self, test: &str) {
        let key = (self.binary.clone().unwrap_or_default(), text::clip(test, 500));
        if !self.index.contains_key(&key) && self.excerpts.len() < MOST_EXCERPTS {
            self.index.insert(key.clone(), self.excerpts.len());
            self.excerpts.push(Excerpt::default());
        }
        self.current = self.index.get(&key).copied();
    }

    /// Returns what was printed about a test, or else by its binary.
    pub(super) fn about(&self, binary: &str, test: &str) -> String {
        let find = |test: &str| self.index.get(&(binary.to_owned(), test.to_owned()));
        find(test).or_else(|| find("")).map(|&at| self.excerpts[at].text()).unwrap_or_default()
    }

    pub(super) fn take_doc_tests(&self) -> Vec<RawResult> {
        let result = |(name, outcome): (String, String)| {
            let status = match outcome.as_str() {
                "ok" => RawOutcome::Passed,
                "FAILED" => Symptom::of_assertion(self.about("", &name)).into(),
                _ => RawOutcome::Skipped,
            };
            // The line number shifts with every edit above it.
            let name = name.split("(line ").next().unwrap_or_default().trim_end_matches([' ', '-']);
            RawResult { unit: Unit::DocTest, file: None, name: name.to_owned(), status }
        };
        self.doc_tests.take().into_iter().map(result).collect()
    }
}

fn between<'a>(line: &'a str, start: &str, end: &str) -> Option<&'a str> {
    line.strip_prefix(start)?.split_once(end).map(|(inside, _)| inside)
}
