//! Brings old tests up to date with a change's renames, so that they can run on the new code.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::old_tests::locals;
use super::{Diff, ImportedName, Kind, Node, Renames, Source};
use crate::model::RepoPath;

type Edits = Vec<(Range<usize>, String)>;

impl Diff {
    /// Returns the old text of each changed file whose tests need this change's renames or new
    /// imports, with those applied. The code around inline tests stays as it was.
    pub fn old_tests_with_renames(&self) -> BTreeMap<RepoPath, String> {
        let renames = self.renames();
        let new_uses = self.new_sources().flat_map(uses).map(|(context, _)| context).collect();
        let rewrite = |old: &Source| {
            // Tests that left their file took their imports along.
            let is_heir = |new: &&Source| match self.file(old.path()) {
                Some(file) if file.new.is_some() => new.path() == old.path(),
                _ => new.path().folder() == old.path().folder(),
            };
            let new_imports = self.new_sources().filter(is_heir).flat_map(Source::test_imports);
            let new_imports: Vec<_> = new_imports.collect();
            let names = renamed_uses(old, &renames, &new_uses);
            let text =
                old.edited([updated_imports(old, &names, &renames, &new_imports), names].concat());
            (text != old.text()).then(|| (old.path().clone(), text))
        };
        self.old_sources().filter_map(rewrite).collect()
    }
}

/// Returns each identifier on the test side, keyed by its text and that of what it is a member of.
fn uses(source: &Source) -> impl Iterator<Item = ((&str, &str), Node<'_>)> {
    let names =
        source.root().descendants().filter(|it| it.is_for_tests() && it.is(Kind::Identifier));
    names.map(|name| {
        let object = name.parent().filter(|it| it.is(Kind::Member)).and_then(Node::first);
        ((object.filter(|it| *it != name).map_or("", Node::text), name.text()), name)
    })
}

/// Returns the edits that rename what the old tests use. A use that the new tests still make is of something else with
/// the same name, and stays.
fn renamed_uses(old: &Source, renames: &Renames, new_uses: &HashSet<(&str, &str)>) -> Edits {
    let is_local = |name: Node| {
        name.is_variable()
            && name
                .ancestors()
                .filter(|it| it.is_function())
                .any(|it| locals(it).contains(&name.text()))
    };
    let gone = uses(old).filter(|(context, _)| !new_uses.contains(context)).map(|(_, name)| name);
    let names = gone
        .filter_map(|name| Some((name, renames.of(name)?)))
        .filter(|(name, _)| !is_local(*name));
    let paths = old
        .root()
        .descendants()
        .filter(|it| it.is_for_tests() && it.is(Kind::String) && it.names_code());
    let paths = paths.map(|path| (path.range(), renames.in_path(path.text())));
    names.map(|(name, new)| (name.range(), new.to_owned())).chain(paths).collect()
}

/// Returns edits that import each name as the new version does.
fn updated_imports(
    old: &Source,
    names: &Edits,
    renames: &Renames,
    new_imports: &[ImportedName],
) -> Edits {
    let statements = old.import_statements();
    let find = |name: &str| new_imports.iter().find(|it| it.name == name && name != "*");
    let update = |import: &ImportedName| {
        let is_still_there = new_imports.iter().any(|it| it.statement == import.statement);
        match find(&import.name).or(find(&renames.in_path(&import.name))) {
            _ if is_still_there => import.statement.clone(),
            Some(new) => new.statement.clone(),
            None => renames.in_path(&import.statement),
        }
    };
    let mut lines: Vec<Vec<_>> =
        statements.iter().map(|(_, imports)| imports.iter().map(update).collect()).collect();

    let variables =
        uses(old).filter(|((object, _), _)| object.is_empty()).map(|((_, name), _)| name);
    let used: HashSet<_> = variables.chain(names.iter().map(|(_, name)| name.as_str())).collect();
    let mut present: HashSet<_> = lines.iter().flatten().cloned().collect();
    let needed = new_imports.iter().filter(|it| it.name == "*" || used.contains(&*it.name));
    let missing: Vec<_> =
        needed.map(|it| it.statement.clone()).filter(|it| present.insert(it.clone())).collect();
    lines.first_mut().into_iter().for_each(|first| first.extend(missing.iter().cloned()));

    let is_updated = |((_, imports), lines): &(&(Node, Vec<ImportedName>), Vec<String>)| {
        !imports.iter().map(|it| &it.statement).eq(lines)
    };
    let updated = statements.iter().zip(lines).filter(is_updated);
    updated.map(|((node, _), lines)| (node.range(), lines.join(&separator_at(*node)))).collect()
}

/// Returns what starts another line like the one that `import` is on.
fn separator_at(import: Node) -> String {
    let before = &import.source().text()[..import.range().start];
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_keyword_apart = line.trim() == "import";
    format!(
        "\n{}",
        if is_keyword_apart { line } else { &line[..line.len() - line.trim_start().len()] }
    )
}
