//! This module reads the compiler's errors as cargo prints them. Cargo's JSON messages will not do:
//! they do not say whether a library failed to compile by itself or only with its tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::excerpt::Excerpt;
use super::{RawResult, record};
use crate::gates::classify::Symptom;
use crate::model::{Cause, Unit};
use crate::syntax::RustOutline;
use crate::text;

const MOST_ERRORS: usize = 200;

#[derive(Default)]
pub struct CompilerOutput {
    errors: Vec<CompileError>,
    is_in_error: bool,
    /// More than the tests failed to compile.
    is_code_broken: bool,
    started_doc_tests: bool,
}

struct CompileError {
    headline: String,
    text: Excerpt,
    /// This is the file, relative to the workspace, and the line.
    location: Option<(String, usize)>,
}

impl CompilerOutput {
    pub fn read_line(&mut self, line: &str) {
        let line = text::printable(line);
        let trimmed = line.trim_start();
        self.started_doc_tests |= trimmed.starts_with("Doc-tests ");
        if let Some(failed) = line.strip_prefix("error: could not compile `") {
            let target = failed.split(['(', ')']).nth(1).unwrap_or_default();
            let is_leaf = target.starts_with("test ") || target.starts_with("example ");
            self.is_code_broken |= !is_leaf && !target.ends_with(" test");
            self.is_in_error = false;
        } else if line.starts_with("error") && self.errors.len() < MOST_ERRORS {
            let (headline, text) = (line.clone(), Excerpt::default());
            self.errors.push(CompileError { headline, text, location: None });
            self.is_in_error = true;
        } else if line.is_empty() || line.starts_with("warning") || line.starts_with("error") {
            self.is_in_error = false;
        }
        if let Some(error) = self.errors.last_mut().filter(|_| self.is_in_error) {
            error.text.push(&line);
            error.location = error.location.take().or_else(|| location_in(trimmed));
        }
    }

    pub fn started_doc_tests(&self) -> bool {
        self.started_doc_tests
    }

    /// Returns one result for each file with errors. `folder` is where cargo ran.
    pub fn failures(&self, folder: &Path, root: &Path) -> Vec<RawResult> {
        let mut by_file: BTreeMap<PathBuf, Vec<&CompileError>> = BTreeMap::new();
        for error in &self.errors {
            let Some((file, _)) = &error.location else { continue };
            let found = folder.ancestors().find_map(|it| it.join(file).canonicalize().ok());
            let is_ours = |file: &PathBuf| file.starts_with(root) && !file.ends_with("Cargo.toml");
            if let Some(file) = found.filter(is_ours) {
                let errors = by_file.entry(file).or_default();
                if !errors.iter().any(|seen| seen.location == error.location) {
                    errors.push(error);
                }
            }
        }
        by_file.into_iter().map(|(file, errors)| self.failure(file, &errors)).collect()
    }

    fn failure(&self, file: PathBuf, errors: &[&CompileError]) -> RawResult {
        let source = record::read_small(&file).unwrap_or_default();
        let start = RustOutline::of(&source).start_of_inline_tests();
        let inline_tests = start.map(|start| source[..start].matches('\n').count());
        let is_test = !self.is_code_broken || inline_tests.is_some();
        let is_broken = is_test
            && errors.iter().any(|error| error.is_fault_of_test(&file, &source, inline_tests));
        let message = errors.iter().map(|error| error.text.text()).collect::<Vec<_>>().join("\n");
        // The lines below a headline quote the source, which may say anything.
        let error = errors.iter().map(|it| it.headline.as_str()).collect::<Vec<_>>().join("\n");
        let presumed = Some(if is_broken { Cause::Broken } else { Cause::Unwritten });
        let status = Symptom { message, error, presumed, ..Symptom::default() }.into();
        let name = file.display().to_string();
        // Code that does not compile hides every test.
        let file = (!self.is_code_broken).then_some(file);
        RawResult { unit: Unit::Load, file, name, status }
    }
}

impl CompileError {
    /// Tells whether this is a syntax error in test code, or the use of a crate that nothing
    /// declares. `inline_tests` counts the lines above the file's inline tests, if it has any.
    fn is_fault_of_test(&self, file: &Path, source: &str, inline_tests: Option<usize>) -> bool {
        let line = self.location.as_ref().map_or(0, |(_, line)| *line);
        if inline_tests.is_some_and(|start| line <= start) {
            return false;
        }
        if !self.headline.starts_with("error[E") {
            // A macro, a file to include or a binary to run may each be still to come.
            let absences = ["cannot find", "couldn't read", "`CARGO_BIN_EXE_"];
            return !absences.iter().any(|absence| self.headline.contains(absence));
        }
        // After `use super::*`, an unknown `parser::parse()` may well be a module still to come.
        if (inline_tests.is_some() || source.contains("::*;"))
            && !self.headline.contains("unresolved import")
        {
            return false;
        }
        let text = self.text.text();
        let unknown = ["unlinked crate `", "undeclared crate or module `", "missing crate `"];
        let name = unknown.iter().find_map(|lead| text.split_once(lead)?.1.split('`').next());
        name.is_some_and(|name| !is_own_crate(name, file))
    }
}

fn is_own_crate(name: &str, file: &Path) -> bool {
    let manifest =
        file.ancestors().find_map(|folder| record::read_small(&folder.join("Cargo.toml")));
    let manifest = manifest.and_then(|text| text.parse::<toml::Table>().ok());
    let own = manifest.as_ref().and_then(|it| it.get("package")?.get("name")?.as_str());
    own.is_some_and(|own| own.replace('-', "_") == name)
}

/// Reads `--> src/lib.rs:3:22`.
fn location_in(line: &str) -> Option<(String, usize)> {
    let (location, _column) = line.strip_prefix("--> ")?.rsplit_once(':')?;
    let (file, number) = location.rsplit_once(':')?;
    Some((file.to_owned(), number.parse().ok()?))
}
