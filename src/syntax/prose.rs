//! Tells comments that are prose from those that a tool reads or runs.

use super::tokens::{Spelling, Tokens};
use super::{Diff, Kind, Node, Source};
use crate::model::RepoPath;

impl Diff {
    /// Returns whether a source file differs only in its comments, docstrings and layout. Directives
    /// are not prose, and neither is a doc test that was changed or removed.
    pub fn only_prose_changed(&self, path: &RepoPath) -> bool {
        let Some(file) = self.file(path).filter(|file| file.is_parsed()) else { return false };
        let versions = [file.old.as_ref(), file.new.as_ref()];
        let [old, new] = versions.map(|it| it.map(code_and_directives).unwrap_or_default());
        let [old_tests, new_tests] =
            versions.map(|it| it.map(|it| it.root().doc_tests()).unwrap_or_default());
        old == new && old_tests.iter().all(|test| new_tests.contains(test))
    }
}

fn code_and_directives(source: &Source) -> Tokens<'_> {
    source.root().tokens_spelled(&|node| {
        if node.is_directive() {
            Spelling::As(node.text().trim().into())
        } else {
            Spelling::AsWritten
        }
    })
}

impl<'a> Node<'a> {
    /// Returns whether this is a comment that a compiler, linter or coverage tool acts on.
    pub fn is_directive(self) -> bool {
        let is_shebang = || self.line() == 1 && self.text().starts_with("#!");
        self.is(Kind::Comment)
            && (is_shebang()
                || self.is_suppression()
                || self.has_remark(self.language().directives))
    }

    /// Returns whether this is a comment that silences a linter or a type checker.
    pub fn is_suppression(self) -> bool {
        self.is(Kind::Comment) && self.has_remark(self.language().suppressions)
    }

    /// Returns whether a line of this comment, or a second comment on it, begins with one of `starts`.
    fn has_remark(self, starts: &[&str]) -> bool {
        let remarks = self.text().lines().flat_map(|line| line.split(" #"));
        remarks.map(|it| it.trim_start_matches(['/', '*', '#', ' ', '\t'])).any(|remark| {
            starts.iter().any(|start| {
                remark.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start))
            })
        })
    }

    /// Returns the examples in this node's comments that a runner can run, each as its lines.
    pub fn doc_tests(self) -> Vec<Vec<&'a str>> {
        let comments: Vec<_> = self.descendants().filter(|node| node.is(Kind::Comment)).collect();
        let runs =
            comments.chunk_by(|above, below| below.earlier_siblings().next() == Some(*above));
        let lines = runs.map(|run| run.iter().flat_map(|it| it.text().lines()).map(str::trim));
        lines.flat_map(|lines| (self.language().doc_tests)(&lines.collect::<Vec<_>>())).collect()
    }
}
