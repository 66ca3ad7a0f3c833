//! This module reads, from a repository's latest subjects, how it words them.

use super::ticket::{self, Placement};
use crate::model::History;

const CONVENTIONAL_TYPES: [&str; 11] =
    ["feat", "fix", "docs", "style", "refactor", "perf", "test", "build", "ci", "chore", "revert"];

/// A style is one way to turn a phrase into a subject.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Style {
    pub prefix: Prefix,
    pub is_capitalised: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    None,
    /// `parser: `
    Area,
    /// `feat: `
    Type,
    /// `feat(parser): `
    TypeAndScope,
}

/// A habit is what at least half of the latest subjects do.
pub struct Habit {
    pub style: Style,
    /// The subjects name these scopes and areas, newest first.
    pub scopes: Vec<String>,
    /// This is set if every subject with a prefix names a scope.
    pub always_has_scope: bool,
    pub ticket: Option<Placement>,
}

/// This is a subject that has been taken apart.
pub struct SubjectParts<'a> {
    pub kind: Option<&'a str>,
    pub scope: Option<&'a str>,
    pub phrase: &'a str,
}

impl Style {
    /// commitlint's conventional rules ask for this style.
    pub const CONVENTIONAL: Self = Self { prefix: Prefix::Type, is_capitalised: false };
}

impl Habit {
    pub fn of(history: &History) -> Self {
        let (bare, placements): (Vec<_>, Vec<_>) =
            history.subjects.iter().map(|subject| ticket::take_out(subject)).unzip();
        let all: Vec<_> = bare.iter().map(|subject| SubjectParts::parse(subject)).collect();
        let is_usual = |count: usize, among: usize| count > 0 && count * 2 >= among;
        let typed: Vec<_> = all.iter().filter(|it| it.kind.is_some()).collect();
        let in_areas: Vec<_> =
            all.iter().filter(|it| it.kind.is_none() && it.scope.is_some()).collect();
        let (prefix, alike) = if history.has_commitlint || is_usual(typed.len(), all.len()) {
            let has_scopes = typed.iter().any(|it| it.scope.is_some());
            (if has_scopes { Prefix::TypeAndScope } else { Prefix::Type }, typed)
        } else if in_areas.len() > 1 && is_usual(in_areas.len(), all.len()) {
            (Prefix::Area, in_areas)
        } else {
            (Prefix::None, all.iter().collect())
        };
        let beginning = |case: fn(char) -> bool| {
            alike.iter().filter(|header| header.phrase.starts_with(case)).count()
        };
        let (upper, lower) = (beginning(char::is_uppercase), beginning(char::is_lowercase));
        let is_capitalised = match prefix {
            Prefix::None => upper >= lower,
            _ => upper > lower && !history.has_commitlint,
        };
        let placements: Vec<_> = placements.into_iter().flatten().collect();
        Self {
            style: Style { prefix, is_capitalised },
            scopes: alike.iter().filter_map(|header| header.scope.map(Into::into)).collect(),
            always_has_scope: alike.len() > 1 && alike.iter().all(|it| it.scope.is_some()),
            ticket: placements.first().copied().filter(|_| is_usual(placements.len(), all.len())),
        }
    }
}

impl<'a> SubjectParts<'a> {
    pub fn parse(subject: &'a str) -> Self {
        let plain = Self { kind: None, scope: None, phrase: subject };
        let Some((head, phrase)) = subject.split_once(": ") else { return plain };
        let head = head.trim_end_matches('!');
        let (kind, scope) = match head.strip_suffix(')').and_then(|head| head.split_once('(')) {
            Some((kind, scope)) => (kind, Some(scope)),
            None => (head, None),
        };
        let is_area =
            head.chars().all(|c| c.is_lowercase() || c.is_numeric() || "/-_.".contains(c));
        if CONVENTIONAL_TYPES.contains(&kind) {
            Self { kind: Some(kind), scope, phrase }
        } else if is_area {
            Self { kind: None, scope: Some(head), phrase }
        } else {
            plain
        }
    }
}
