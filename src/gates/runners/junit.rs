//! This module reads JUnit XML, at the path or glob that the user configured.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobMatcher};
use roxmltree::Node;
use walkdir::WalkDir;

use super::{Completeness, RawOutcome, RawResult, RunnerOutput, record};
use crate::ecosystems;
use crate::gates::classify::Symptom;
use crate::gates::files::project_files;
use crate::model::Unit;
use crate::refusal::Refusal;
use crate::repo::Stamp;
use crate::text;

const LONGEST_TEXT: usize = 8000;

/// These are the report files. Those that a run does not write anew are someone else's.
pub struct ReportFiles<'a> {
    folder: &'a Path,
    pattern: &'a str,
    glob: GlobMatcher,
    /// `base` is the part of the pattern that has no wildcard, and a match is at most `depth` below
    /// it.
    base: PathBuf,
    depth: usize,
    before: BTreeMap<PathBuf, Stamp>,
}

impl<'a> ReportFiles<'a> {
    pub fn before_run(folder: &'a Path, pattern: &'a str) -> Result<Self> {
        let parts: Vec<_> = pattern.split('/').collect();
        let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{'])).count();
        let glob = GlobBuilder::new(&parts[fixed..].join("/")).literal_separator(true).build();
        let glob = glob.map_err(|error| {
            Refusal::new(format!("`junit` is not a valid glob: {}", error.kind()))
                .hint("give a path such as \"build/test-results/test/*.xml\"")
        })?;
        let mut files = Self {
            folder,
            pattern,
            glob: glob.compile_matcher(),
            base: folder.join(parts[..fixed].join("/")),
            depth: if pattern.contains("**") { usize::MAX } else { parts.len() - fixed },
            before: BTreeMap::new(),
        };
        files.before = files.stamps();
        Ok(files)
    }

    fn stamps(&self) -> BTreeMap<PathBuf, Stamp> {
        let walk = WalkDir::new(&self.base).max_depth(self.depth).into_iter();
        // Reports are build output, so only the folders that cannot hold one are passed over.
        let is_passed_over = |name: &str| name == ".git" || ecosystems::holds_packages(name);
        walk.filter_entry(|it| !it.file_name().to_str().is_some_and(is_passed_over))
            .flatten()
            .filter(|it| it.path().strip_prefix(&self.base).is_ok_and(|it| self.glob.is_match(it)))
            .filter_map(|entry| {
                let stat = entry.path().metadata().ok().filter(|stat| stat.is_file())?;
                Some((entry.into_path(), Stamp::of(&stat)))
            })
            .collect()
    }

    /// Returns the output of a run that should have written a report, and has not.
    pub fn unwritten(&self) -> RunnerOutput {
        let completeness = Completeness::CutShort(format!("it did not write {}", self.pattern));
        RunnerOutput { results: Vec::new(), completeness, narrowed: false }
    }

    /// Returns what the reports of this run say, if it wrote any.
    pub fn read_fresh(&self) -> Result<Option<RunnerOutput>> {
        let mut fresh = self.stamps();
        fresh.retain(|path, stamp| self.before.get(path) != Some(stamp));
        let mut output = RunnerOutput {
            results: Vec::new(),
            completeness: Completeness::Complete,
            narrowed: false,
        };
        if fresh.is_empty() {
            return Ok(None);
        }
        let sources = Sources::below(self.folder);
        for path in fresh.keys() {
            match parse(&text_of(path)?, &sources) {
                Ok(results) => output.results.extend(results),
                Err(why) => {
                    output.completeness =
                        Completeness::CutShort(format!("{}: {why}", path.display()))
                }
            }
        }
        Ok(Some(output))
    }
}

/// Returns a report without the control characters that would make its XML ill-formed.
pub(super) fn text_of(report: &Path) -> Result<String> {
    record::ensure_fits(report)?;
    Ok(text::printable(&String::from_utf8_lossy(&fs_err::read(report)?)))
}

/// This finds the file that a `classname` such as `com.shop.CartTest` stands for.
struct Sources<'a> {
    folder: &'a Path,
    by_stem: BTreeMap<String, Vec<PathBuf>>,
}

impl<'a> Sources<'a> {
    fn below(folder: &'a Path) -> Self {
        let mut by_stem: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in project_files(folder) {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            by_stem.entry(stem).or_default().push(file);
        }
        Self { folder, by_stem }
    }

    fn file_of(&self, case: Node) -> Option<PathBuf> {
        let class = case.attribute("classname").unwrap_or_default();
        let mut named = case.ancestors().filter_map(|it| it.attribute("file")).chain([class]);
        let exists = |name| self.folder.join(name).canonicalize().ok().filter(|it| it.is_file());
        named.find_map(exists).or_else(|| {
            let as_path = class.split('$').next()?.replace(['.', '\\'], "/");
            Path::new(&as_path).ancestors().find_map(|module| {
                let candidates = self.by_stem.get(module.file_name()?.to_str()?)?;
                candidates.iter().find(|file| file.with_extension("").ends_with(module)).cloned()
            })
        })
    }
}

fn parse(xml: &str, sources: &Sources) -> Result<Vec<RawResult>, String> {
    let document = roxmltree::Document::parse(xml).map_err(|error| error.to_string())?;
    if !document.root_element().tag_name().name().starts_with("testsuite") {
        return Err("this is not JUnit XML".to_owned());
    }
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    cases.map(|case| result(case, sources)).collect()
}

fn result(case: Node, sources: &Sources) -> Result<RawResult, String> {
    let name = case.attribute("name").ok_or("a test has no name, as after an exit in mid-run")?;
    let class = case.attribute("classname").unwrap_or_default();
    let child = |tag: &str| case.children().find(|node| node.has_tag_name(tag));
    let status = match child("failure").or_else(|| child("error")) {
        _ if child("skipped").is_some() => RawOutcome::Skipped,
        Some(failure) => symptom(failure, sources.folder).into(),
        None => RawOutcome::Passed,
    };
    let name = if class.is_empty() { name.to_owned() } else { format!("{class}::{name}") };
    Ok(RawResult { unit: Unit::Test, file: sources.file_of(case), name, status })
}

fn symptom(failure: Node, folder: &Path) -> Symptom {
    let [kind, summary] = ["type", "message"].map(|it| failure.attribute(it).unwrap_or_default());
    let details = failure.text().unwrap_or_default();
    let words = match details.contains(summary) {
        true => details.to_owned(),
        false => format!("{summary}\n{details}"),
    };
    let mut symptom = Symptom::of_error(&text::clip_middle(&words, LONGEST_TEXT), folder);
    symptom.assertion = kind.contains("Assert") || summary.to_lowercase().starts_with("assert");
    symptom
}
