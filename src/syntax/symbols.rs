//! This module finds the names that code defines, and what a change did to them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::pairing::Pairing;
use super::tokens::{Spelling, Tokens};
use super::{Diff, Kind, Node, Source};
use crate::model::RepoPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    /// A method counts as a function.
    Function,
    Type,
    /// A value is a constant, or a variable outside any function.
    Value,
    /// An enum's variant counts as a field.
    Field,
    Module,
}

/// A symbol is a definition that other code can name. Those inside a function are not symbols.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub kind: SymbolKind,
    /// A method or field belongs to this type.
    pub owner: Option<&'a str>,
    pub node: Node<'a>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SymbolEdit {
    /// The name and place are those in the new version, or in the old one if it was removed.
    pub name: String,
    pub path: RepoPath,
    pub line: usize,
    pub kind: SymbolKind,
    pub fate: SymbolFate,
}

/// A symbol that has several of these fates gets the first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SymbolFate {
    Added,
    Removed,
    Renamed { from: String },
    Moved { from: RepoPath },
    Changed,
}

/// Renames are the names that a change replaces in the code, each mapped from the old to the new.
#[derive(Debug, Default)]
pub struct Renames {
    /// These are symbols, and the modules that files stand for.
    pub names: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, String>,
    pub files: BTreeMap<RepoPath, RepoPath>,
    /// These are the new names of symbols that went to another file.
    pub(super) moved: BTreeSet<String>,
}

impl Source {
    /// Returns what the file's code defines, without its tests.
    pub fn symbols(&self) -> Vec<Symbol<'_>> {
        let mut fields = HashSet::new();
        let is_first = |it: &Symbol| {
            it.kind != SymbolKind::Field
                || fields.insert((it.owner.map(str::to_owned), it.name.to_owned()))
        };
        self.code().filter_map(Symbol::at).filter(is_first).collect()
    }
}

impl<'a> Symbol<'a> {
    /// Returns the symbol that `node` defines.
    pub fn at(node: Node<'a>) -> Option<Self> {
        let (name, kind) = match node.kind() {
            Kind::Function => (node.field("name")?, SymbolKind::Function),
            Kind::Type => (node.field("name")?, SymbolKind::Type),
            Kind::Field => (node.field("name").unwrap_or(node), SymbolKind::Field),
            Kind::Module => (node.field("name")?, SymbolKind::Module),
            Kind::Binding | Kind::Pair => match node.sides()? {
                (name, Some(value)) if value.is(Kind::Lambda) => (name, SymbolKind::Function),
                _ if node.is(Kind::Pair) => return None,
                (name, _) if is_own_field(name) => (name, SymbolKind::Field),
                (name, _) => (name, SymbolKind::Value),
            },
            _ => return None,
        };
        let is_local = !is_own_field(name) && node.enclosing_function().is_some();
        if is_local || node.ancestors().take(3).any(Node::is_import) {
            return None;
        }
        let name = if name == node { name.text() } else { name.last_name() };
        let owner = (node.language().owner)(node).map(Node::text);
        (!name.is_empty()).then_some(Self { name, kind, owner, node })
    }

    pub fn path(&self) -> &'a RepoPath {
        self.node.source().path()
    }

    /// Returns the node that has a function's parameters and body.
    pub fn function(&self) -> Option<Node<'a>> {
        let value = || self.node.sides()?.1;
        let node = if self.node.is(Kind::Function) { Some(self.node) } else { value() };
        node.filter(|it| it.is_function())
    }

    fn edit(&self, fate: SymbolFate) -> SymbolEdit {
        let (name, path) = (self.name.to_owned(), self.path().clone());
        SymbolEdit { name, path, line: self.node.line(), kind: self.kind, fate }
    }
}

fn is_own_field(target: Node) -> bool {
    target.is(Kind::Member)
        && target.first().is_some_and(|it| ["self", "this"].contains(&it.text()))
}

impl Diff {
    /// Returns what happened to each symbol of the code that did not stay as it was.
    pub fn symbol_edits(&self) -> Vec<SymbolEdit> {
        let Pairing { old, new, pairs } = self.pair_symbols();
        let edited = pairs.iter().filter_map(|(old, new)| {
            if old.name != new.name {
                Some(new.edit(SymbolFate::Renamed { from: old.name.to_owned() }))
            } else if old.path() != new.path() {
                Some(new.edit(SymbolFate::Moved { from: old.path().clone() }))
            } else {
                let [old_tokens, new_tokens] =
                    [old, new].map(|it| it.node.tokens_with_attributes(&|_| Spelling::AsWritten));
                (old_tokens != new_tokens).then(|| new.edit(SymbolFate::Changed))
            }
        });
        let removed = old.iter().map(|symbol| symbol.edit(SymbolFate::Removed));
        edited.chain(removed).chain(new.iter().map(|it| it.edit(SymbolFate::Added))).collect()
    }

    /// Returns the symbols that were neither moved nor renamed from an old one.
    pub fn added_symbols(&self) -> Vec<Symbol<'_>> {
        self.pair_symbols().new
    }

    pub fn renames(&self) -> Renames {
        let (pairs, mut renames) = (self.pair_symbols().pairs, Renames::default());
        for (old, new) in &pairs {
            if old.name != new.name {
                renames.names.insert(old.name.to_owned(), new.name.to_owned());
            }
            if old.path() != new.path() && new.owner.is_none() {
                renames.moved.insert(new.name.to_owned());
            }
            renames.parameters.extend(renamed_parameters(old, new));
        }
        for (old, new) in self.renamed_files(&pairs) {
            let [from, to] = [old, new].map(|it| (it.root().language().module_name)(it.path()));
            if from != to {
                renames.names.insert(from, to);
            }
            renames.files.insert(old.path().clone(), new.path().clone());
        }
        renames
    }

    fn pair_symbols(&self) -> Pairing<Symbol<'_>> {
        let mut pairing = Pairing::new(
            self.old_sources().flat_map(Source::symbols).collect(),
            self.new_sources().flat_map(Source::symbols).collect(),
        );
        pairing.by_key(|it| (it.path(), it.owner, it.name, it.kind, it.node.text()));
        pairing.by_key(|it| (it.path(), it.owner, it.name, it.kind));
        pairing.by_key(|it| (it.owner, it.name, it.kind));

        // What is left may have been renamed, and may mention others that were.
        let unsure: HashSet<_> = pairing.old.iter().chain(&pairing.new).map(|it| it.name).collect();
        let unsure_types =
            pairing.old.iter().chain(&pairing.new).filter(|it| it.kind == SymbolKind::Type);
        let unsure_types: HashSet<_> = unsure_types.map(|it| it.name).collect();
        let place = |it: &Symbol| {
            (it.kind, it.owner.filter(|it| !unsure_types.contains(it)).map(str::to_owned))
        };
        pairing.by_key(|it| (place(it), it.name));
        pairing.by_key(|it| (place(it), without_names(it.node, &unsure)));
        pairing
            .by_likeness(|it| without_names(it.node, &unsure), |old, new| place(old) == place(new));
        pairing
    }

    /// Returns each deleted file with the added one that took most of its symbols.
    fn renamed_files<'a>(
        &'a self,
        pairs: &[(Symbol<'a>, Symbol<'a>)],
    ) -> Vec<(&'a Source, &'a Source)> {
        let deleted = self.files().filter(|it| it.new.is_none()).filter_map(|it| it.old.as_ref());
        let heir = |old: &'a Source| {
            let symbols = old.symbols().len();
            let heirs: Vec<_> =
                pairs.iter().filter(|it| it.0.path() == old.path()).map(|it| it.1.path()).collect();
            let added = self.files().filter(|it| it.old.is_none()).filter_map(|it| it.new.as_ref());
            let took_most =
                |new: &&Source| 2 * heirs.iter().filter(|it| **it == new.path()).count() > symbols;
            Some((old, added.into_iter().find(took_most)?))
        };
        deleted.filter_map(heir).collect()
    }
}

fn without_names<'a>(node: Node<'a>, names: &HashSet<&str>) -> Tokens<'a> {
    node.tokens_spelled(&|node| {
        let is_name =
            matches!(node.kind(), Kind::Identifier | Kind::Field) && names.contains(node.text());
        if is_name { Spelling::As("_".into()) } else { Spelling::AsWritten }
    })
}

fn renamed_parameters(old: &Symbol, new: &Symbol) -> Vec<(String, String)> {
    let [old, new] =
        [old, new].map(|it| it.function().map(Node::parameter_names).unwrap_or_default());
    let in_place = old.iter().zip(&new).filter(|_| old.len() == new.len());
    let renamed = in_place.filter(|(from, to)| !new.contains(from) && !old.contains(to));
    renamed.map(|(from, to)| (from.to_string(), to.to_string())).collect()
}

impl Renames {
    /// Returns the name that an identifier has after the change.
    pub(super) fn of(&self, identifier: Node) -> Option<&str> {
        let name = identifier.text();
        let as_parameter = self.parameters.get(name).filter(|_| identifier.is_key());
        as_parameter.or(self.names.get(name)).map(String::as_str)
    }

    /// Returns a path, such as `./a/b` or `a.b.c`, with each name in it renamed.
    pub(super) fn in_path(&self, path: &str) -> String {
        let is_separator = |c: char| !c.is_alphanumeric() && !"_-".contains(c);
        let rename = |piece: &str| {
            let (name, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
            [self.names.get(name).map_or(name, String::as_str), separator].concat()
        };
        path.split_inclusive(is_separator).map(rename).collect()
    }
}
