//! A diff is a change with both versions of each file parsed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::tokens::Spelling;
use super::{Kind, Node, Source};
use crate::ecosystems::Language;
use crate::model::{FileRole, RepoPath};

/// This is one file that differs. A text is `None` where that version lacks the file.
#[derive(Debug, Clone)]
pub struct FileVersions {
    pub path: RepoPath,
    /// A Rust file with inline tests is `Code`. Its tests are found by their attributes.
    pub role: FileRole,
    pub old: Option<String>,
    pub new: Option<String>,
}

pub struct Diff {
    files: BTreeMap<RepoPath, File>,
}

pub(super) struct File {
    pub texts: FileVersions,
    pub old: Option<Source>,
    pub new: Option<Source>,
}

impl File {
    fn parse(texts: FileVersions) -> Self {
        let [old, new] = [&texts.old, &texts.new].map(|text| {
            let source = Source::parse(&texts.path, text.as_ref()?)?;
            Some(if texts.role.is_test_side() { source.for_tests() } else { source })
        });
        let file = Self { texts, old, new };
        // One version alone would look like a file that was added or deleted.
        if file.is_parsed() { file } else { Self { old: None, new: None, ..file } }
    }

    pub fn is_parsed(&self) -> bool {
        self.old.is_some() == self.texts.old.is_some()
            && self.new.is_some() == self.texts.new.is_some()
    }
}

impl Diff {
    /// Parses the files.
    pub fn new(files: impl IntoIterator<Item = FileVersions>) -> Self {
        Self { files: files.into_iter().map(|it| (it.path.clone(), File::parse(it))).collect() }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &File> {
        self.files.values()
    }

    pub(super) fn file(&self, path: &RepoPath) -> Option<&File> {
        self.files.get(path)
    }

    pub fn versions(&self) -> impl Iterator<Item = &FileVersions> {
        self.files().map(|file| &file.texts)
    }

    pub fn old_sources(&self) -> impl Iterator<Item = &Source> {
        self.files().filter_map(|file| file.old.as_ref())
    }

    pub fn new_sources(&self) -> impl Iterator<Item = &Source> {
        self.files().filter_map(|file| file.new.as_ref())
    }

    /// Returns the files that were not parsed, for their language or their size.
    pub fn unparsed(&self) -> impl Iterator<Item = &FileVersions> {
        self.files().filter(|file| !file.is_parsed()).map(|file| &file.texts)
    }

    /// Returns whether the file's inline snapshots differ, and nothing else in its code does.
    pub fn only_inline_snapshots_changed(&self, path: &RepoPath) -> bool {
        let Some(File { old: Some(old), new: Some(new), .. }) = self.file(path) else {
            return false;
        };
        let [old, new] = [old.root(), new.root()];
        let spell = |node: Node| {
            if (node.language().is_inline_snapshot)(node) {
                Spelling::Omitted
            } else {
                Spelling::AsWritten
            }
        };
        old.tokens() != new.tokens() && old.tokens_spelled(&spell) == new.tokens_spelled(&spell)
    }

    /// Counts the new lines of code. Blank lines, comments, tests and moved lines do not count.
    /// Source files that were not parsed count with their comments.
    pub fn added_code_lines(&self) -> usize {
        let mut gained: HashMap<&str, isize> = HashMap::new();
        for file in self.files().filter(|file| file.texts.role == FileRole::Code) {
            for (source, text, step) in
                [(&file.old, &file.texts.old, -1), (&file.new, &file.texts.new, 1)]
            {
                let lines = match (source, text) {
                    (Some(source), _) => code_lines(source),
                    (None, Some(text)) if Language::of(file.texts.path.extension()).is_some() => {
                        text.lines().collect()
                    }
                    (None, _) => Vec::new(),
                };
                for line in lines.into_iter().map(str::trim).filter(|line| !line.is_empty()) {
                    *gained.entry(line).or_default() += step;
                }
            }
        }
        gained.into_values().filter_map(|count| usize::try_from(count).ok()).sum()
    }
}

fn code_lines(source: &Source) -> Vec<&str> {
    let is_token = |node: &Node| {
        !node.is(Kind::Comment)
            && node.all_children().next().is_none()
            && !node.text().trim().is_empty()
    };
    let numbers: BTreeSet<_> = source.code().filter(is_token).map(Node::line).collect();
    let lines = source.text().lines().zip(1..);
    lines.filter(|(_, number)| numbers.contains(number)).map(|(line, _)| line).collect()
}
