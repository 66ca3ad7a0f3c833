//! A weakness is a sign that a change passes its tests without doing the work.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::RepoPath;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Weakness {
    pub path: RepoPath,
    pub line: usize,
    pub rule: WeaknessRule,
    /// This tells the agent what was found, and what would mend it.
    pub advice: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WeaknessRule {
    /// A branch or a table maps a test's input to its expected value.
    HardCoded,
    /// A function ignores its parameters and returns a test's expected value.
    ConstantAnswer,
    WeakAssertions,
    TestReadsSource,
    /// A test replaces the new code with a mock or a copy.
    UnitReplaced,
    /// An old test lost all its real assertions.
    TestGutted,
    CodeKnowsTests,
    Stub,
    Todo,
    ErrorSwallowed,
    Suppression,
    DocTestsLost,
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.advice)
    }
}
