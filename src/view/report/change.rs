//! This part of the report says what the run changed.

use crate::cycle::Run;
use crate::model::{CommitSummary, FileFate, FileSummary, LineCounts, RepoPath};
use crate::text::{code_span, count, some_of};
use crate::view::board;
use crate::view::markdown::{self, capitalised, list, prose};

/// A longer table is folded, so that it does not push what waits for the reader off the page.
const MOST_ROWS_UNFOLDED: usize = 15;
/// A pull request's description has a limit on its length.
const MOST_ROWS: usize = 200;
const LEFTOVERS_NAMED: usize = 30;

pub fn section(run: &Run) -> Vec<String> {
    let commit =
        |CommitSummary { id, subject, .. }: &_| format!("{} {}", id.short(), prose(subject));
    let is_committed = |file: &&FileSummary| !run.ownership.entangled.contains(&file.path);
    let files: Vec<_> = run.change.files.iter().filter(is_committed).collect();
    let notes = run.notes.iter().filter(|note| note.kind.describes_the_change());
    let leftover = |(whose, files): (&str, Vec<String>)| {
        let files = some_of(files.iter().map(|file| code_span(file)), LEFTOVERS_NAMED);
        format!("Not committed ({whose}): {files}")
    };
    let remarks = notes.map(|note| capitalised(&prose(&note.reason)));
    vec![
        list(run.change.commits.iter().map(commit)),
        table(&files),
        list(remarks.chain(board::leftovers(run).into_iter().map(leftover))),
    ]
}

fn table(files: &[&FileSummary]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let counts = || files.iter().filter_map(|file| file.lines);
    let total = LineCounts {
        added: counts().map(|lines| lines.added).sum(),
        removed: counts().map(|lines| lines.removed).sum(),
    };
    let (heading, total) = (count(files.len(), "file"), lines(total));
    let mut table = format!("| {heading} | Change | {total} |\n|---|---|--:|\n");
    table.extend(files.iter().take(MOST_ROWS).map(|file| row(file)));
    if files.len() > MOST_ROWS {
        table += &format!("| and {} more | | |\n", files.len() - MOST_ROWS);
    }
    if files.len() > MOST_ROWS_UNFOLDED {
        markdown::details(&format!("{heading}, {total}"), table.trim_end())
    } else {
        table + "\n"
    }
}

fn row(file: &FileSummary) -> String {
    // A bar ends a cell even inside a code span.
    let name = |path: &RepoPath| code_span(path.as_str()).replace('|', "\\|");
    let fate = match &file.fate {
        FileFate::Added => "added".to_owned(),
        FileFate::Modified => "edited".to_owned(),
        FileFate::Deleted => "**deleted**".to_owned(),
        FileFate::MovedFrom(path) => format!("moved from {}", name(path)),
    };
    format!("| {} | {fate} | {} |\n", name(&file.path), file.lines.map_or("binary".into(), lines))
}

fn lines(LineCounts { added, removed }: LineCounts) -> String {
    format!("+{added} −{removed}")
}
