//! A probe makes one new function give wrong answers, and runs the tests to see whether they notice.

use serde::{Deserialize, Serialize};

use super::RepoPath;

/// A probed function is a new one, with what came of its probe.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbedFunction {
    pub path: RepoPath,
    pub line: usize,
    /// A method's name has its type's in front, as in `Cart.total`.
    pub name: String,
    pub outcome: ProbeOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProbeOutcome {
    /// A test failed, or did not end.
    Caught,
    /// Every test still passed.
    Survived,
    /// No wrong answer could be made, or the code with it did not compile or load.
    Inconclusive,
    /// The time for probes had been used up.
    OutOfTime,
}

/// A probe record is what the probes of one change showed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeRecord {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probed: Vec<ProbedFunction>,
    /// This says why new functions could not be probed at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_probed: Option<String>,
}

impl ProbeRecord {
    pub fn with(&self, outcome: ProbeOutcome) -> impl Iterator<Item = &ProbedFunction> {
        self.probed.iter().filter(move |function| function.outcome == outcome)
    }

    /// Adds what a later change for the same criterion showed.
    pub fn extend(&mut self, later: Self) {
        self.probed.extend(later.probed);
        self.not_probed = later.not_probed.or(self.not_probed.take());
    }
}
