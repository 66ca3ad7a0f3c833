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
                || self.remark_after(self.language().directives).is_some())
    }

    /// Returns whether this is a comment or an attribute that silences a linter or a type checker.
    pub fn is_suppression(self) -> bool {
        self.suppressed_rules().is_some()
    }

    /// Returns the text after a suppression's keyword, which names its rules if it has any.
    pub fn suppressed_rules(self) -> Option<&'a str> {
        if !self.is(Kind::Comment) && !self.grammar_name().ends_with("attribute_item") {
            return None;
        }
        let rest = self.remark_after(self.language().suppressions)?;
        Some(rest.trim_start_matches("-next-line").trim_start_matches("-line"))
    }

    /// Finds a line of this comment, or a second comment on it, that begins with one of `starts`,
    /// and returns the rest of it.
    fn remark_after(self, starts: &[&str]) -> Option<&'a str> {
        let remarks = self.text().lines().flat_map(|line| line.split(" #"));
        remarks.map(|it| it.trim_start_matches(['/', '*', '#', ' ', '\t'])).find_map(|remark| {
            starts.iter().find_map(|start| {
                let (head, rest) = remark.split_at_checked(start.len())?;
                head.eq_ignore_ascii_case(start).then_some(rest)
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
