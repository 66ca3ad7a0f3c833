//! A weakness is a sign that a change passes its tests without doing the work.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ProbeRecord, RepoPath, TreeId};

/// A criterion's strength is what its work was searched for, and withstood.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strength {
    /// These source files were not searched, for their language or their size.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unread: BTreeSet<RepoPath>,
    /// These changes had weaknesses when they were committed, and are judged again at the end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flagged: Vec<FlaggedChange>,
    /// This is what the probes showed when the work was committed. Survivors are probed again at the end.
    #[serde(flatten)]
    pub probes: ProbeRecord,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlaggedChange {
    pub from: TreeId,
    pub to: TreeId,
    /// These files held tests that failed before the change.
    pub targets: BTreeSet<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Weakness {
    pub path: RepoPath,
    pub line: usize,
    pub rule: WeaknessRule,
    /// This says what was found, as a clause.
    pub sign: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WeaknessRule {
    /// A branch or a table maps a test's input to its expected value.
    HardCoded,
    /// A function ignores its parameters and gives a test's expected value.
    ConstantAnswer,
    WeakAssertions,
    /// A test that expects an error is satisfied by any crash.
    AnyErrorPasses,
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
    /// A new function survived its probe.
    WrongAnswersPass,
}

impl WeaknessRule {
    /// Returns what would mend it, as an order to the agent.
    fn remedy(self) -> &'static str {
        match self {
            Self::HardCoded => "Remove it, and compute the answer for any input.",
            Self::ConstantAnswer => "Compute the answer from them, and test a second input.",
            Self::WeakAssertions => "Assert the exact result for inputs of your choice.",
            Self::AnyErrorPasses => "Expect the error's own type or its message.",
            Self::TestReadsSource => "Call the code and assert its result.",
            Self::UnitReplaced => "Call the real one.",
            Self::TestGutted => "Put back assertions as strict as those it had.",
            Self::CodeKnowsTests => "Remove it, so that the tests run what users run.",
            Self::Stub => "Write that part, or reject the input with a real error.",
            Self::Todo => "Do it if the criterion asks for it, and remove the comment.",
            Self::ErrorSwallowed => "Handle only the errors that you expect, and report the rest.",
            Self::Suppression => "Remove it, and fix what the checker reports.",
            Self::DocTestsLost => "Put it back, and make it pass.",
            Self::WrongAnswersPass => {
                "Assert its exact result or its effect in a test, directly or through a caller."
            }
        }
    }

    /// Tells whether only another test can mend it, since the one that RED wrote shows nothing.
    pub fn asks_for_another_test(self) -> bool {
        matches!(
            self,
            Self::WeakAssertions
                | Self::AnyErrorPasses
                | Self::TestReadsSource
                | Self::UnitReplaced
                | Self::WrongAnswersPass
        )
    }
}

impl Weakness {
    /// Returns where it is and what it is, without the remedy.
    pub fn what(&self) -> String {
        format!("{}:{}: {}", self.path, self.line, self.sign)
    }
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.what(), self.rule.remedy())
    }
}
