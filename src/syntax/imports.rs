//! This module finds what tests import.

use super::tokens::{Spelling, Tokens};
use super::{Diff, ImportedName, Node, Source};

impl Source {
    /// Returns each statement on the test side that imports something, with the names that it binds.
    pub(super) fn import_statements(&self) -> Vec<(Node<'_>, Vec<ImportedName>)> {
        let nodes = self.root().descendants().filter(|node| node.is_for_tests());
        let imports = nodes.map(|node| (node, (node.language().imports)(node)));
        imports.filter(|(_, imports)| !imports.is_empty()).collect()
    }

    /// Returns the names that the test side imports.
    pub fn test_imports(&self) -> Vec<ImportedName> {
        self.import_statements().into_iter().flat_map(|(_, imports)| imports).collect()
    }
}

impl Diff {
    /// Returns whether the test side differs by nothing but names that it now imports as well.
    pub fn tests_only_gained_imports(&self) -> bool {
        let gained_only = |(old, new): (&Source, &Source)| {
            let [was, is] = [old, new].map(Source::test_imports);
            let is_rebound =
                |new: &ImportedName| new.name != "*" && was.iter().any(|old| old.name == new.name);
            was.iter().all(|import| is.contains(import))
                && is.iter().all(|import| was.contains(import) || !is_rebound(import))
                && tests_without_imports(old) == tests_without_imports(new)
        };
        let mut files = self.files().map(|file| file.old.as_ref().zip(file.new.as_ref()));
        files.all(|versions| versions.is_some_and(gained_only)) && self.tests_kept()
    }
}

fn tests_without_imports(source: &Source) -> Tokens<'_> {
    let is_outermost = |it: &Node| {
        it.is_for_tests()
            && !it.parent().is_some_and(|it| it.is_for_tests() && it.parent().is_some())
    };
    let items = source.root().descendants().skip(1).filter(is_outermost);
    let spell = |it: Node| if it.is_import() { Spelling::Omitted } else { Spelling::AsWritten };
    items.flat_map(|item| item.tokens_spelled(&spell)).collect()
}
