//! The trunk is what all of a run's lanes share: the branch, and the files that the run began with.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Landing, WaitingOn};
use crate::model::{CommitId, History, TreeId};

/// The trunk is the branch that the run commits to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trunk {
    pub branch: Option<String>,
    /// With private lanes this is the tip, which may not have landed yet.
    pub head: Option<CommitId>,
    /// This is the tree that the run began with, the user's uncommitted edits included.
    pub start: TreeId,
    /// This is set if the first baseline found no test to run.
    pub began_untested: bool,
    /// This is set once any test is known to use a snapshot or a golden file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_snapshots: bool,
    /// A baseline found these things missing. The user has been told, so they do not block the run twice.
    pub known_missing: BTreeSet<String>,
    /// The agent is shown these few subjects from before the run.
    #[serde(default)]
    pub history: History,
    /// This is set until a commit brings the test gate that the run began without. One lane works until then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_test_gate: bool,
    /// This is present while the agents work in private lanes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landing: Option<Landing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_on: Option<WaitingOn>,
    /// This is set if the user was on another branch when a commit last landed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_landed_elsewhere: bool,
    /// These shell lines install, in the user's tree, what the landed commits have added.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub installs: BTreeSet<String>,
}
