//! A review item holds something that was not proved, and waits for the user's decision.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{RepoPath, TreeId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewItem {
    pub id: u32,
    #[serde(flatten)]
    pub concern: Concern,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concern {
    pub kind: ConcernKind,
    pub criterion: Option<u32>,
    pub reason: String,
    pub tests: Vec<String>,
    pub files: BTreeSet<RepoPath>,
    pub diff: String,
    /// The diff starts from this tree.
    pub before: Option<TreeId>,
    /// An item that came with an import had this kind where it was raised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exported_as: Option<ConcernKind>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConcernKind {
    Unproved,
    /// The criterion was waived, and nothing was changed for it.
    NotBuilt,
    Waived,
    /// An earlier version of a test fails on the new code, or asked more than it does now.
    TestChanged,
    /// An old snapshot was recorded again to fit the code.
    SnapshotChanged,
    /// Fewer tests run than before.
    TestsLost,
    /// The change shows signs of passing its tests without doing the work.
    Weak,
    RunnerSettings,
    /// Files changed that git does not show.
    HiddenEdits,
    /// The commits pass only with files that they do not hold.
    NeedsFiles,
    ReplayUnavailable,
    Flaky,
    StillFailing,
    /// A gate that failed before may be worse, and its output does not tell.
    Uncompared,
    NothingChanged,
    /// The run's edits to a file could not be committed without the user's.
    Uncommitted,
    /// The agent's own use of git touched what it should not have.
    AgentCommit,
    /// Uncommitted edits of the user's are gone from the work tree.
    EditsLost,
    /// Uncommitted text of the user's has been committed in another file.
    EditsCopied,
    /// This waited for review in the run that an import came from.
    Imported,

    // The rest are notes.
    /// RED changed what an old test expects, and the criterion accounts for that.
    TestUpdated,
    /// The evidence is a snapshot that was recorded from the new code.
    NewSnapshot,
    /// The evidence is a test that the user has not committed.
    UsersTest,
    /// The linter or the type checker failed at the start, and reports nothing new.
    OldFindings,
    /// No test checks the result of a new function that the criterion does not name.
    Unchecked,
    Written,
    Preserved,
    Covered,
    FilesDeleted,
    DependencyAdded,
    MigrationAdded,
    /// Files that no commit can hold have been written from a lane to the user's tree.
    Delivered,
    /// The challenger said this, and showed it with no test.
    Remark,
    /// Edits have been rolled back: a challenger's that were no objection, or any to a path dependency.
    EditsDropped,
    /// The challenger ran out of time or was denied permission.
    ChallengeHindered,
    /// The criteria in the request's file are no longer those that the run read.
    RequestChanged,
}

impl Concern {
    pub fn new(kind: ConcernKind, reason: impl Into<String>) -> Self {
        let (criterion, tests, files, diff, before, exported_as) = Default::default();
        Self { kind, criterion, reason: reason.into(), tests, files, diff, before, exported_as }
    }

    #[must_use]
    pub fn about(self, tests: Vec<String>) -> Self {
        Self { tests, ..self }
    }

    #[must_use]
    pub fn in_files(self, files: BTreeSet<RepoPath>) -> Self {
        Self { files, ..self }
    }
}

impl ConcernKind {
    /// Tells whether this kind only says what the change does beyond the code.
    pub fn describes_the_change(self) -> bool {
        matches!(self, Self::FilesDeleted | Self::DependencyAdded | Self::MigrationAdded)
    }

    /// Tells whether this kind is a note, which the user should know of but need not decide on.
    pub fn is_note(self) -> bool {
        matches!(
            self,
            Self::TestUpdated
                | Self::NewSnapshot
                | Self::UsersTest
                | Self::OldFindings
                | Self::Unchecked
                | Self::Written
                | Self::Preserved
                | Self::Covered
                | Self::Delivered
                | Self::Remark
                | Self::EditsDropped
                | Self::ChallengeHindered
                | Self::RequestChanged
                | Self::FilesDeleted
                | Self::DependencyAdded
                | Self::MigrationAdded
        )
    }

    /// Tells whether the rules raise this kind anew if it still holds once the user has sent it back.
    pub fn is_judged_again(self) -> bool {
        matches!(
            self,
            Self::Unproved
                | Self::NotBuilt
                | Self::OldFindings
                | Self::FilesDeleted
                | Self::DependencyAdded
                | Self::MigrationAdded
                | Self::TestChanged
                | Self::Weak
                | Self::Unchecked
                | Self::ReplayUnavailable
                | Self::HiddenEdits
                | Self::NeedsFiles
                | Self::Flaky
                | Self::StillFailing
                | Self::NothingChanged
        )
    }
}
