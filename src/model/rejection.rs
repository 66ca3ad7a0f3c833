//! A rejection says why a turn is sent back.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Cause, Entry, GateKind, RepoPath, Report, Unit, telling_lines};
use crate::text::{one_line, short, some_of};

/// Only this many findings keep their message, which is more than an instruction has room for.
const MESSAGES_KEPT: usize = 8;
const MOST_OF_HOOKS_WORDS: usize = 600;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    pub fault: Fault,
    pub findings: Vec<Finding>,
    /// The diff shows what changed, where that is the fault.
    pub diff: String,
    pub log: Option<String>,
    /// These criteria hold all the same.
    pub met: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    NoTestGate,
    NoTest,
    BrokenTest,
    NeedsOutside,
    PassesAlready,
    StillFailing,
    NoneFixed,
    NotRun,
    Regression,
    Gate(GateKind),
    Unmet,
    NotClaimed,
    Bent,
    CannotFail,
    PassesWithoutWork,
    SnapshotOfStub,
    NothingChanged,
    NotOnlyProse,
    NotRefactored,
    NotCovered,
    Skipped,
    FewerTests,
    Secret,
    RestsOnLeftovers,
    RestsOnEmptyFolder,
    /// The work does not merge with what has been committed meanwhile.
    Conflict,
    LostInMerge,
    StaleLock,
    /// A git hook refused the files.
    Hook,
    /// A git hook refused the commit's message.
    Message,
}

/// A finding is a test or command that a verdict names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub file: Option<RepoPath>,
    pub unit: Unit,
    pub message: String,
    /// This is set if the test failed on its snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<SnapshotFault>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotFault {
    Missing,
    Differs,
}

impl Finding {
    pub fn list<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Self> {
        let finding = |(index, entry): (usize, &Entry)| Self {
            id: entry.id.clone(),
            file: entry.file.clone(),
            unit: entry.unit,
            snapshot: match entry.cause() {
                Some(Cause::NoSnapshot) => Some(SnapshotFault::Missing),
                Some(Cause::SnapshotDiffers) => Some(SnapshotFault::Differs),
                _ => None,
            },
            message: match (entry.failure(), entry.missing()) {
                _ if index >= MESSAGES_KEPT => String::new(),
                (Some(failure), Some(missing)) => {
                    format!("{}\n{}", failure.message, missing.evidence)
                }
                (Some(failure), None) => failure.message.clone(),
                (None, _) => String::new(),
            },
        };
        entries.into_iter().enumerate().map(finding).collect()
    }

    pub fn command(id: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            file: None,
            unit: Unit::Command,
            message: message.into(),
            snapshot: None,
        }
    }

    /// Returns the finding without its message, for where an old failure is not the point.
    pub fn without_message(&self) -> Self {
        Self { message: String::new(), ..self.clone() }
    }

    /// Returns what stays the same when it fails in the same way again. Timings and addresses are left out.
    fn signature(&self) -> (&str, String) {
        let words = self.message.chars().filter(|c| self.unit != Unit::Test && c.is_alphabetic());
        (&self.id, words.collect())
    }
}

impl Fault {
    pub fn is_a_hooks(self) -> bool {
        matches!(self, Self::Hook | Self::Message)
    }
}

impl Rejection {
    pub fn new(fault: Fault, findings: Vec<Finding>) -> Self {
        Self { fault, findings, diff: String::new(), log: None, met: Vec::new() }
    }

    pub fn of<'a>(
        fault: Fault,
        entries: impl IntoIterator<Item = &'a Entry>,
        report: &Report,
    ) -> Self {
        Self { log: report.log.clone(), ..Self::new(fault, Finding::list(entries)) }
    }

    pub fn ids(&self) -> Vec<String> {
        self.findings.iter().map(|finding| finding.id.clone()).collect()
    }

    /// Returns what the git hook said, if this is a hook's refusal.
    pub fn hooks_words(&self) -> Option<&str> {
        self.findings.first().filter(|_| self.fault.is_a_hooks()).map(|it| it.message.as_str())
    }

    pub fn repeats(&self, earlier: &Self) -> bool {
        let signatures = self.findings.iter().map(Finding::signature);
        self.fault == earlier.fault
            && signatures.eq(earlier.findings.iter().map(Finding::signature))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoTestGate => "no test command was set up",
            Self::NoTest => "no test was added or changed",
            Self::BrokenTest => "the test itself is broken",
            Self::NeedsOutside => "the test needs something that is not here",
            Self::PassesAlready => "the tests were never seen failing",
            Self::StillFailing => "still failing",
            Self::NoneFixed => "none of the failing tests passes yet",
            Self::NotRun => "tests that had to pass did not run",
            Self::Regression => "other tests fail",
            Self::Gate(kind) => return write!(f, "the {kind} gate fails"),
            Self::Unmet => "not met yet",
            Self::NotClaimed => "the agent has not said that it is done",
            Self::Bent => "a test was changed to fit the code",
            Self::CannotFail => "the tests were changed and now pass without the work",
            Self::PassesWithoutWork => {
                "the tests pass, but nothing that a commit could hold has made them"
            }
            Self::NothingChanged => "nothing was changed",
            Self::NotOnlyProse => "more than documentation was changed",
            Self::NotRefactored => "the change is not the refactor that was asked for",
            Self::NotCovered => "the tests do not show that the code is checked",
            Self::SnapshotOfStub => "the snapshot matches the code without the work",
            Self::Skipped => "tests are newly skipped",
            Self::FewerTests => "fewer tests run than before",
            Self::Secret => "the change holds the value of a secret",
            Self::RestsOnLeftovers => {
                "the tests pass only with files that an earlier test run left behind"
            }
            Self::RestsOnEmptyFolder => {
                "the tests pass only with an empty folder, which no commit can hold"
            }
            Self::Conflict => "the work conflicts with what has been committed meanwhile",
            Self::LostInMerge => "merged with what has been committed meanwhile, a test is lost",
            Self::StaleLock => "the lock file could not be brought up to the merged manifest",
            Self::Hook => "a git hook refused the commit",
            Self::Message => "a git hook refused the commit message",
        })
    }
}

/// A rejection is shown in one line.
impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(words) = self.hooks_words() {
            let lines: Vec<_> = telling_lines(words).collect();
            return write!(f, "{}. {}", self.fault, short(&lines.join(" "), MOST_OF_HOOKS_WORDS));
        }
        let says_enough = matches!(self.fault, Fault::Gate(_) | Fault::NotCovered);
        if says_enough || self.findings.is_empty() {
            return self.fault.fmt(f);
        }
        let ids = self.findings.iter().map(|finding| one_line(&finding.id));
        write!(f, "{}: {}", self.fault, some_of(ids, 3))
    }
}
