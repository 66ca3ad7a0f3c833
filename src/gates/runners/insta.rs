//! This module reads insta's failures, and fills in its empty inline snapshots. `libtest.sh` tells
//! insta what to write.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use walkdir::WalkDir;

use super::record;
use crate::gates::classify::Symptom;
use crate::model::Cause;

/// insta leaves what it may not write in this folder of the records, laid out like the workspace.
const PENDING: &str = "pending";

/// A pending snapshot is an inline one that differs from the test's result.
#[derive(Deserialize)]
struct Pending {
    line: usize,
    old: Snapshot,
    new: Snapshot,
}

#[derive(Deserialize)]
struct Snapshot {
    snapshot: String,
}

/// Returns `symptom` with its cause, if the test failed on a snapshot. An empty inline snapshot
/// counts as missing, since that is how a new one is written.
pub fn diagnose(symptom: Symptom) -> Symptom {
    if !symptom.error.contains("\nsnapshot assertion for '") {
        return symptom;
    }
    let lines = || symptom.message.lines();
    let rows = || lines().filter_map(|line| Some(line.split_once('│')?.1));
    let is_missing = if lines().any(|line| line.starts_with("Snapshot file: ")) {
        !lines().any(|line| line == "-old snapshot")
    } else {
        rows().all(|row| row.starts_with('+'))
    };
    if !is_missing {
        return Symptom { assertion: true, presumed: Some(Cause::SnapshotDiffers), ..symptom };
    }
    let received: Vec<_> = rows().filter_map(|row| row.strip_prefix('+')).collect();
    let place = lines().find(|line| line.starts_with("Source: ")).unwrap_or_default();
    let message = format!("Received: {}\n{place}", received.join("\n"));
    Symptom { message, assertion: true, presumed: Some(Cause::NoSnapshot), ..symptom }
}

/// Writes the results that a recording left pending into the inline snapshots that were empty. insta
/// itself never edits a source file. The workspace is `folder`, or a folder above it within `root`.
pub fn fill_inline_snapshots(records: &Path, root: &Path, folder: &Path) -> Result<()> {
    let pending = records.join(PENDING);
    for list in WalkDir::new(&pending).into_iter().flatten() {
        let name = list.file_name().to_string_lossy();
        let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".pending-snap"));
        let Some(name) = name else { continue };
        let relative = list.path().strip_prefix(&pending)?.with_file_name(name);
        let workspaces = folder.ancestors().take_while(|folder| folder.starts_with(root));
        let Some(file) = workspaces.map(|it| it.join(&relative)).find(|it| it.is_file()) else {
            continue;
        };
        let mut by_line = BTreeMap::new();
        record::for_each_line(list.path(), |line| {
            let empty =
                serde_json::from_str(line).ok().filter(|it: &Pending| it.old.snapshot.is_empty());
            by_line.extend(empty.map(|it| (it.line, it.new.snapshot)));
        })?;
        let mut source = fs_err::read_to_string(&file)?;
        // Filling one in moves the lines below it.
        for (line, value) in by_line.into_iter().rev() {
            fill(&mut source, line, &value);
        }
        fs_err::write(file, source)?;
    }
    Ok(())
}

/// Writes `value` into the empty snapshot of the assertion that starts on `line`.
fn fill(source: &mut String, line: usize, value: &str) {
    let start: usize =
        source.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let rest = &source[start..];
    let indent = &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()];
    let empty = regex::Regex::new(r##",[ \t\n]*@((?:r#*)?"[ \t\n]*"#*|)[ \t\n,]*\)"##)
        .expect("it is valid");
    if let Some(found) = empty.captures(rest).and_then(|found| found.get(1)) {
        let literal = literal(value, indent);
        source.replace_range(start + found.start()..start + found.end(), &literal);
    }
}

fn literal(value: &str, indent: &str) -> String {
    if value.contains(|it: char| it.is_control() && it != '\n' && it != '\t') {
        return format!("{value:?}");
    }
    let mut hashes = String::new();
    while value.contains(&format!("\"{hashes}")) {
        hashes.push('#');
    }
    let raw = if value.contains(['"', '\\']) { "r" } else { "" };
    let indented = |line: &str| format!("\n{}{line}", if line.is_empty() { "" } else { indent });
    let text = if value.contains('\n') {
        format!("{}\n{indent}", value.lines().map(indented).collect::<String>())
    } else {
        value.to_owned()
    };
    format!("{raw}{hashes}\"{text}\"{hashes}")
}
