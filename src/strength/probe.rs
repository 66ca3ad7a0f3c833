//! Makes a new function give wrong answers. If the tests still pass, none of them checks its result.

use std::collections::HashSet;

use super::unfinished::is_tool;
use crate::model::RepoPath;
use crate::syntax::{Diff, Kind, Node, Source};

#[derive(Clone)]
pub struct NewFunction<'a> {
    /// A method's name has its type's in front, as in `Cart.total`.
    pub name: String,
    pub path: &'a RepoPath,
    pub line: usize,
    node: Node<'a>,
}

/// Returns the functions that the change added, in the order of the files. Those that were moved or
/// renamed are left out, as are special methods, functions with nothing in them, and those of tools.
pub fn new_functions(change: &Diff) -> Vec<NewFunction<'_>> {
    let old_bodies: HashSet<_> = change
        .old_sources()
        .flat_map(Source::symbols)
        .filter_map(|it| Some(it.function()?.field("body")?.tokens()))
        .collect();
    let added = change.added_symbols().into_iter().filter_map(|symbol| {
        let node = symbol.function()?;
        let body = node.field("body")?;
        let is_empty = body
            .statements()
            .iter()
            .all(|it| it.is(Kind::Throw) || ["pass", "..."].contains(&it.text()));
        let is_probed = !is_empty
            && !is_tool(symbol.path())
            && !(node.language().is_special_function)(symbol.name)
            && !old_bodies.contains(&body.tokens());
        is_probed.then_some(NewFunction {
            name: symbol.owner.into_iter().chain([symbol.name]).collect::<Vec<_>>().join("."),
            path: symbol.path(),
            line: node.line(),
            node,
        })
    });
    added.collect()
}

impl NewFunction<'_> {
    pub fn is_at(&self, path: &RepoPath, line: usize) -> bool {
        (self.path, self.line) == (path, line)
    }

    /// Returns the file's text with every result of this function made a wrong value of the same type,
    /// or with its body skipped if it returns nothing. Returns None if no wrong value can be made.
    pub fn with_wrong_answers(&self) -> Option<String> {
        let insertions = (self.node.language().wrong_answers)(self.node)?;
        let edits = insertions.into_iter().map(|(at, text)| (at..at, text));
        Some(self.node.source().edited(edits.collect()))
    }
}
