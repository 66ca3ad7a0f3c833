//! This module knows the linters, type checkers and test runners that people name in a goal.

use crate::model::GateKind::{self, Lint, Test, Typecheck};

#[derive(Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: &'static str,
    /// The gate that usually runs it.
    pub kind: GateKind,
    /// A command that fails if the tool finds anything.
    pub command: &'static str,
}

const fn tool(name: &'static str, kind: GateKind, command: &'static str) -> Tool {
    Tool { name, kind, command }
}

pub const TOOLS: [Tool; 20] = [
    tool("clippy", Lint, "cargo clippy --all-targets -- -D warnings"),
    tool("ruff", Lint, "ruff check"),
    tool("flake8", Lint, "flake8"),
    tool("pylint", Lint, "pylint --recursive=y ."),
    tool("mypy", Typecheck, "mypy ."),
    tool("pyright", Typecheck, "pyright"),
    tool("pytest", Test, "pytest"),
    tool("eslint", Lint, "npx eslint --max-warnings 0 ."),
    tool("biome", Lint, "npx biome check"),
    tool("oxlint", Lint, "npx oxlint --deny-warnings"),
    tool("prettier", Lint, "npx prettier --check ."),
    tool("stylelint", Lint, "npx stylelint \"**/*.css\""),
    tool("tsc", Typecheck, "npx tsc --noEmit"),
    tool("jest", Test, "npx jest"),
    tool("vitest", Test, "npx vitest run"),
    tool("golangci-lint", Lint, "golangci-lint run ./..."),
    tool("staticcheck", Lint, "staticcheck ./..."),
    tool("vet", Lint, "go vet ./..."),
    tool("rubocop", Lint, "rubocop"),
    tool("shellcheck", Lint, "shellcheck *.sh"),
];

impl Tool {
    /// Tells whether a word of a command starts it, as `tsc`, `vue-tsc` and `tsc@5` do.
    pub fn is_started_by(&self, word: &str) -> bool {
        let program = word.split('@').next().unwrap_or_default();
        program.strip_suffix(self.name).is_some_and(|it| it.is_empty() || it.ends_with('-'))
    }
}
