//! Parts the tests that a change added to a file from whatever else it did there.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::tokens::Spelling;
use super::{Diff, Kind, Node, Pairing, Source, Suite, Test};
use crate::model::RepoPath;

/// This matches the usual forms of a comment, in a language that is not parsed.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let blocks = r"(?s:/\*.*?\*/|<!--.*?-->|\(\*.*?\*\)|\{-.*?-\}|--\[\[.*?\]\]|=begin.*?=end)";
    Regex::new(&format!(r"(?m){blocks}|(?:^|\s)(?:#|//|--\s).*|^\s*(?:;|%|'|--).*")).unwrap()
});

impl Diff {
    /// Returns the text of a file's comments and docstrings, before the change and after it.
    pub fn comments(&self, path: &RepoPath) -> [String; 2] {
        let Some(file) = self.file(path) else { return Default::default() };
        [(&file.old, &file.texts.old), (&file.new, &file.texts.new)].map(|version| {
            let comments: Vec<_> = match version {
                (Some(source), _) => source
                    .root()
                    .descendants()
                    .filter(|it| it.is(Kind::Comment))
                    .map(Node::text)
                    .collect(),
                (None, text) => {
                    text.iter().flat_map(|it| COMMENT.find_iter(it)).map(|it| it.as_str()).collect()
                }
            };
            comments.join("\n")
        })
    }

    pub fn new_text(&self, path: &RepoPath) -> Option<&str> {
        self.file(path)?.texts.new.as_deref()
    }

    /// Tells whether the code around a file's inline tests is as it was, bar its comments.
    pub fn keeps_code_around_tests(&self, path: &RepoPath) -> bool {
        let spell =
            |it: Node| if it.is_for_tests() { Spelling::Omitted } else { Spelling::AsWritten };
        self.both_versions(path).is_some_and(|[old, new]| {
            old.root().tokens_spelled(&spell) == new.root().tokens_spelled(&spell)
        })
    }

    /// Tells whether a file's old tests are as they were. One that is not parsed must keep every line.
    pub fn keeps_old_tests_in(&self, path: &RepoPath) -> bool {
        let Some(file) = self.file(path).filter(|file| !file.is_parsed()) else {
            return self.test_edits().iter().all(|edit| edit.path != *path);
        };
        let [mut old, mut new] =
            [&file.texts.old, &file.texts.new].map(|it| it.as_deref().unwrap_or_default().lines());
        old.all(|line| new.any(|it| it == line))
    }

    /// Returns a file's new text with its old tests and helpers put back, if any can be.
    pub fn with_old_tests_back(&self, path: &RepoPath) -> Option<String> {
        let [old, new] = self.both_versions(path)?;
        let (before, after) = (Suite::of([old]), Suite::of([new]));
        let mut tests = Pairing::new(before.tests, after.tests.clone());
        tests.by_key(|it| (it.groups.clone(), it.node.text()));
        tests.by_key(|it| (it.groups.clone(), it.name.clone()));
        let mut helpers = Pairing::new(before.helpers, after.helpers);
        helpers.by_key(|it| it.node.text());
        helpers.by_key(|it| it.name);

        let old_text = |node| &old.text()[extent(node)];
        let removed = tests.old.iter().filter_map(|test| {
            let neighbour = after.tests.iter().find(|it| it.groups == test.groups)?;
            let at = extent_with_comments(neighbour.node).start;
            let indentation = new.text()[..at].rsplit('\n').next()?;
            Some((at..at, format!("{}\n\n{indentation}", old_text(test.node))))
        });
        let pairs = tests.pairs.iter().map(|(old, new)| (old.node, new.node));
        let pairs = pairs.chain(helpers.pairs.iter().map(|(old, new)| (old.node, new.node)));
        let changed = pairs.map(|(old, new)| (extent(new), old_text(old).to_owned()));
        Some(new.edited(removed.chain(changed).collect())).filter(|text| text != new.text())
    }

    /// Returns the tests that a file has gained.
    pub fn tests_added_to(&self, path: &RepoPath) -> Vec<Test<'_>> {
        self.paired_tests().1.into_iter().filter(|test| test.path() == path).collect()
    }

    fn both_versions(&self, path: &RepoPath) -> Option<[&Source; 2]> {
        let file = self.file(path)?;
        Some([file.old.as_ref()?, file.new.as_ref()?])
    }
}

/// This says what becomes of the comments above a test that is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comments {
    Removed,
    Kept,
}

impl Source {
    /// Returns the text without `tests`, and without the groups that held no others.
    pub fn without_tests(&self, tests: &[Test], comments: Comments) -> String {
        let mut kept = Suite::of([self]).tests;
        kept.retain(|it| tests.iter().all(|removed| removed.node != it.node));
        let is_emptied =
            |node: &Node| node.parent().is_some() && !kept.iter().any(|it| node.contains(it.node));
        let removal = |test: &Test| {
            let node = test.node.ancestors().take_while(is_emptied).last().unwrap_or(test.node);
            let Range { start, end } = match comments {
                Comments::Removed => extent_with_comments(node),
                Comments::Kept => extent(node),
            };
            (self.text()[..start].trim_end().len()..end, String::new())
        };
        self.edited(tests.iter().map(removal).collect()).trim_start().to_owned()
    }
}

/// Returns the statement that consists of `node`.
fn statement_of(node: Node) -> Node {
    let consists_of_it = |outer: &Node| outer.parent().is_some() && outer.declared() == node;
    node.ancestors().take_while(consists_of_it).last().unwrap_or(node)
}

/// Returns the place of a definition with its decorators or attributes.
fn extent(node: Node) -> Range<usize> {
    let statement = statement_of(node);
    statement.attributes().last().unwrap_or(statement).range().start..statement.range().end
}

/// Returns the place of a definition with those and with the comment lines above it.
fn extent_with_comments(node: Node) -> Range<usize> {
    let statement = statement_of(node);
    let belongs = |it: &Node| {
        let starts_line =
            it.line_text().trim().starts_with(it.text().lines().next().unwrap_or_default().trim());
        it.is(Kind::Attribute) || (it.is(Kind::Comment) && starts_line && !it.is_directive())
    };
    let first = statement.earlier_siblings().take_while(belongs).last().unwrap_or(statement);
    first.range().start..statement.range().end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FileRole;
    use crate::syntax::FileVersions;

    fn change(path: &str, old: &str, new: &str) -> (RepoPath, Diff) {
        let role = if path == "lib.rs" { FileRole::Code } else { FileRole::Tests };
        let (old, new) = (Some(old.to_owned()), Some(new.to_owned()));
        (path.into(), Diff::new([FileVersions { path: path.into(), role, old, new }]))
    }

    #[test]
    fn comments_are_found_in_any_language_and_strings_are_not() {
        let cases = [
            ("t.py", "def test_a():\n    \"\"\"one\"\"\"\n    f('# no')  # two\n"),
            ("t.js", "/* one */\ntest('no', () => {}) // two\n"),
            ("t.sh", "# one\n[ $# = no ] # two\n"),
            ("t.c", "/*\n one\n*/\nputs(\"no\"); // two\n"),
            ("t.lua", "--one\nf('no') -- two\n"),
        ];
        for (path, text) in cases {
            let (path, diff) = change(path, "", text);
            let [_, comments] = diff.comments(&path);
            assert_eq!(Vec::from_iter(crate::text::words(&comments)), ["one", "two"], "{path}");
        }
    }

    #[test]
    fn old_tests_are_put_back_beside_the_new_ones() {
        let old =
            "N = 1\n\ndef test_a():\n    assert f(1)\n\ndef test_b():\n    assert g(2) == 3\n";
        let new = "N = 2\n\n@skip\ndef test_b():\n    pass\n\ndef test_c():\n    assert h()\n";
        let (path, diff) = change("t.py", old, new);
        assert!(!diff.keeps_old_tests_in(&path));
        let mended = diff.with_old_tests_back(&path).unwrap();
        assert_eq!(mended, format!("{old}\ndef test_c():\n    assert h()\n"));
        let (path, diff) = change("t.py", old, &mended);
        assert!(diff.keeps_old_tests_in(&path) && diff.with_old_tests_back(&path).is_none());
    }

    #[test]
    fn a_file_that_is_not_parsed_may_only_gain_lines() {
        let keeps = |new| {
            let (path, diff) = change("t.sh", "a\nb\n", new);
            diff.keeps_old_tests_in(&path)
        };
        assert_eq!(["a\nx\nb\ny\n", "a\nc\n", "b\na\n"].map(keeps), [true, false, false]);
    }

    #[test]
    fn a_removed_test_leaves_no_trace() {
        let cases = [
            (
                "t.py",
                "def test_a():\n    f()\n",
                "\n\n# Why.\n@mark\ndef test_b():\n    g(1)\n",
                "",
            ),
            (
                "t.py",
                "def test_a():\n    f()\n",
                "\n\nclass TestB:\n    def test_b(self):\n        g(1)\n",
                "",
            ),
            (
                "t.js",
                "test('a', () => f());\n",
                "describe('b', () => {\n  it('c', () => g(1));\n});\n",
                "",
            ),
            (
                "t_test.go",
                "package p\n\nfunc TestA(t *testing.T) { f() }\n",
                "\n// Why.\nfunc TestB(t *testing.T) { g(1, 2) }\n",
                "",
            ),
            (
                "lib.rs",
                "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { f() }\n",
                "\n    // Why.\n    #[test]\n    fn b() { g(1) }\n",
                "}\n",
            ),
        ];
        for (path, above, added, below) in cases {
            let old = [above, below].concat();
            let (path, diff) = change(path, &old, &[above, added, below].concat());
            let tests = diff.tests_added_to(&path);
            assert_eq!(tests[0].node.source().without_tests(&tests, Comments::Removed), old);
        }
    }
}
