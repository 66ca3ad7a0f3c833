//! A suite is the tests in some files, and the helpers around them.

use super::languages::TestItem;
use super::{Kind, Node, Source, Symbol};
use crate::model::RepoPath;

#[derive(Default)]
pub struct Suite<'a> {
    pub tests: Vec<Test<'a>>,
    /// These fixtures, functions and data take effect only where a test names them.
    pub helpers: Vec<Helper<'a>>,
    /// These hooks, mocks and marks reach every test in their scope.
    pub setups: Vec<SuiteSetup<'a>>,
}

#[derive(Clone)]
pub struct Test<'a> {
    pub name: String,
    /// These are the names of the classes, `describe` blocks or modules around it, outermost first.
    pub groups: Vec<String>,
    pub node: Node<'a>,
    pub(super) name_node: Node<'a>,
    /// Those groups add these to it: decorators, base classes and `describe.skip`.
    pub(super) modifiers: Vec<Node<'a>>,
}

#[derive(Clone, Copy)]
pub struct Helper<'a> {
    pub name: &'a str,
    pub node: Node<'a>,
}

#[derive(Clone, Copy)]
pub struct SuiteSetup<'a> {
    pub node: Node<'a>,
    pub scope: Node<'a>,
}

impl<'a> Test<'a> {
    pub fn path(&self) -> &'a RepoPath {
        self.node.source().path()
    }

    /// Returns the test's nodes, with those of its attributes and of its groups' modifiers.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        let around = self.modifiers.iter().copied().chain(self.node.attributes());
        around.chain([self.node]).flat_map(Node::descendants)
    }
}

impl<'a> Suite<'a> {
    pub fn of(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let mut suite = Self::default();
        sources.into_iter().for_each(|source| suite.read(source.root(), &[], &[]));
        suite
    }

    /// Returns the setups that reach `test`.
    pub fn setups_of(&self, test: &Test<'a>) -> impl Iterator<Item = Node<'a>> {
        self.setups.iter().filter(|it| it.scope.contains(test.node)).map(|setup| setup.node)
    }

    /// Returns the helper that `user` means by `name`. One in its own file comes first.
    pub fn helper(&self, name: &str, user: Node) -> Option<Node<'a>> {
        let named = self.helpers.iter().filter(|it| it.name == name).map(|it| it.node);
        named.min_by_key(|node| node.source().path() != user.source().path())
    }

    fn read(&mut self, scope: Node<'a>, groups: &[String], modifiers: &[Node<'a>]) {
        let language = scope.language();
        for statement in scope.all_children() {
            let node = statement.declared();
            match (language.test_item)(node) {
                Some(TestItem::Group { name, body, modifiers: own }) => {
                    let groups = [groups, &[name.value().into_owned()]].concat();
                    self.read(body, &groups, &[modifiers, &own].concat());
                }
                _ if !node.is_for_tests() || statement.is_import() => {}
                _ if matches!(node.kind(), Kind::Punctuation | Kind::Attribute) => {}
                _ => match name_of_test(node) {
                    Some(name_node) => self.tests.push(Test {
                        name: name_node.value().into_owned(),
                        groups: groups.to_vec(),
                        node,
                        name_node,
                        modifiers: modifiers.to_vec(),
                    }),
                    None if (language.is_setup)(node) => {
                        self.setups.push(SuiteSetup { node, scope })
                    }
                    None => self.helpers.extend(helpers_in(statement)),
                },
            }
        }
    }
}

/// Returns the name of the test that `node` makes. A loop or a condition that makes tests counts as one, named after
/// the first of them.
fn name_of_test(node: Node) -> Option<Node> {
    let makes_tests = matches!(node.kind(), Kind::Loop | Kind::Call | Kind::If);
    let mut candidates = node.descendants().take(if makes_tests { usize::MAX } else { 1 });
    candidates.find_map(|it| match (it.language().test_item)(it)? {
        TestItem::Test { name } => Some(name),
        TestItem::Group { .. } => None,
    })
}

fn helpers_in(statement: Node) -> Vec<Helper> {
    let node = statement.declared();
    let declaration = node.parent().filter(|it| it.is(Kind::Declaration) && !node.is_function());
    let nodes = declaration
        .map_or(vec![node], |it| it.children().filter(|it| !it.is(Kind::Attribute)).collect());
    let first_name =
        |node| Node::descendants(node).find(|it| it.is(Kind::Identifier)).map(Node::text);
    let name = |node| Symbol::at(node).map(|it| it.name).or(first_name(node));
    nodes.into_iter().filter_map(|node| Some(Helper { name: name(node)?, node })).collect()
}
