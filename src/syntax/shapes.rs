//! This module reads the shapes that the languages have in common: calls, bindings, branches and literals.

use std::borrow::Cow;

use super::{Kind, Node};

impl<'a> Node<'a> {
    /// Returns the expression inside any wrappers.
    pub fn bare(self) -> Self {
        let mut children = self.children();
        match (self.kind(), children.next(), children.next()) {
            (Kind::Wrapper, Some(only), None) => only.bare(),
            _ => self,
        }
    }

    /// Returns the definition or expression that a statement consists of.
    pub fn declared(self) -> Self {
        match self.bare() {
            outer if outer.is(Kind::Declaration) => outer.last().map_or(outer, Self::declared),
            bare => bare,
        }
    }

    /// Returns the decorators or attributes above this node, nearest first.
    pub fn attributes(self) -> impl Iterator<Item = Self> {
        let before = self.earlier_siblings().filter(|node| !node.is(Kind::Comment));
        before.take_while(|node| node.is(Kind::Attribute))
    }

    /// Returns the statements of a block, or else this node alone.
    pub fn statements(self) -> Vec<Self> {
        if self.is(Kind::Block) {
            self.children().flat_map(Self::statements).collect()
        } else {
            vec![self]
        }
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Lambda)
    }

    pub fn enclosing_function(self) -> Option<Self> {
        self.ancestors().find(|node| node.is_function())
    }

    /// Returns a function's own `return` statements, and not those of the functions inside it.
    pub fn returns(self) -> impl Iterator<Item = Self> {
        self.descendants()
            .filter(move |it| it.is(Kind::Return) && it.enclosing_function() == Some(self))
    }

    /// Returns what follows each `return` of a function, or its body if that is an expression.
    pub fn returned_values(self) -> Vec<Self> {
        let expression = self.field("body").filter(|it| !it.is(Kind::Block));
        self.returns().filter_map(Self::first).chain(expression).collect()
    }

    /// Returns a unary or binary expression's operator, such as `is not`.
    pub fn operator(self) -> &'static str {
        let operator = self.all_children().find(|child| child.is(Kind::Punctuation));
        operator.map_or("", Self::grammar_name)
    }

    pub fn operands(self) -> Option<[Self; 2]> {
        Some([self.first()?.bare(), self.last()?.bare()])
    }

    /// Returns the last name of a path or of what a call calls: `c` for `a.b.c` and for `a.b.c()`.
    pub fn last_name(self) -> &'a str {
        let inner = match self.kind() {
            Kind::Identifier => return self.text().trim_end_matches('!'),
            Kind::Member => self.last(),
            Kind::Call | Kind::Wrapper | Kind::Attribute => self.first(),
            _ => None,
        };
        inner.map_or("", Self::last_name)
    }

    /// Returns the node that a chain of members and calls starts with: `a` for `a.b().c`.
    pub fn chain_start(self) -> Self {
        match self.kind() {
            Kind::Member | Kind::Call | Kind::Index | Kind::Wrapper => {
                self.first().map_or(self, Self::chain_start)
            }
            _ => self,
        }
    }

    pub fn arguments(self) -> Vec<Self> {
        match self.last().filter(|_| self.is(Kind::Call) && self.children().count() > 1) {
            Some(list) if list.is(Kind::Arguments) => list.children().map(Self::bare).collect(),
            other => Vec::from_iter(other),
        }
    }

    /// Returns what a binding or a pair gives a value to, and that value.
    pub fn sides(self) -> Option<(Self, Option<Self>)> {
        let target = ["name", "left", "pattern", "key"].into_iter().find_map(|it| self.field(it));
        let value = self.field("value").or(self.field("right"));
        Some((target.or(self.first())?.bare(), value.map(Self::bare)))
    }

    /// Returns an `if`'s condition, and what follows when that holds.
    pub fn branch(self) -> Option<(Self, Self)> {
        let condition = self.field("condition").or(self.children().nth(1))?;
        Some((condition.bare(), self.field("consequence").or(self.first())?))
    }

    /// Returns the names of a function's parameters, without its receiver.
    pub fn parameter_names(self) -> Vec<&'a str> {
        let listed = self.field("parameters").into_iter().flat_map(Self::children);
        let parameters = listed.chain(self.field("parameter"));
        let names = parameters.flat_map(|parameter| match parameter.field("name") {
            Some(_) => parameter.fields("name").collect(),
            None => Vec::from_iter(parameter.descendants().find(|it| it.is(Kind::Identifier))),
        });
        names.map(Self::text).filter(|name| !["self", "cls"].contains(name)).collect()
    }

    /// Returns whether this is the key of a pair, or the name of a keyword argument.
    pub fn is_key(self) -> bool {
        self.parent().is_some_and(|it| it.is(Kind::Pair) && it.first() == Some(self))
    }

    /// Returns whether this is an identifier that stands for itself, unlike the `b` of `a.b`.
    pub fn is_variable(self) -> bool {
        let is_member = |it: Self| it.is(Kind::Member) && it.first() != Some(self);
        self.grammar_name() == "identifier"
            && !self.is_key()
            && !self.parent().is_some_and(is_member)
    }

    pub fn is_import(self) -> bool {
        self.is(Kind::Import) || !(self.language().imports)(self).is_empty()
    }

    pub fn is_literal(self) -> bool {
        match self.kind() {
            Kind::String | Kind::Number | Kind::Boolean | Kind::Null => true,
            Kind::Unary => {
                self.operator() == "-" && self.last().is_some_and(|it| it.is(Kind::Number))
            }
            _ => false,
        }
    }

    /// Returns a string's text without its quotes, and any other node's text as it is.
    pub fn value(self) -> Cow<'a, str> {
        let text = self.text();
        let Some(start) = text.find(['"', '\'', '`']).filter(|_| self.is(Kind::String)) else {
            return text.into();
        };
        let quoted = text[start..].trim_end_matches('#');
        let is_triple =
            quoted.len() >= 6 && ["\"\"\"", "'''"].iter().any(|it| quoted.starts_with(it));
        let quotes = if is_triple { 3 } else { 1 };
        let inside = quoted.get(quotes..quoted.len().saturating_sub(quotes)).unwrap_or_default();
        if inside.contains(['\\', '\r']) {
            inside.replace("\r\n", "\n").replace("\\'", "'").replace("\\\"", "\"").into()
        } else {
            inside.into()
        }
    }
}
