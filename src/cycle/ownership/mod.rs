//! Decides whose files are whose, in a work tree that the user and the run share.
//!
//! A [`Timeline`] says who was at work when a file was written, [`Ownership::owner_of`] says whose that write is, and
//! [`Ownership::plan_commit`] says what goes into a commit.

mod calls;
mod commit_plan;
mod copied_text;
#[cfg(test)]
mod properties;
mod safekeeping;
mod survival;
#[cfg(test)]
mod tests;
mod timeline;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use self::calls::{
    CallEvent, CallLog, CallMark, CallOutcome, TranscribedCall, TranscribedCalls,
};
pub use self::commit_plan::{CommitPlan, SharedFile};
pub use self::copied_text::{CopiedText, RunsFile, UsersFile, UsersText};
pub use self::safekeeping::{Fingerprint, Rescue, RescueSource, Safeguard, Safekeeping, Stash};
pub use self::survival::Survival;
pub use self::timeline::{AtWork, FileBefore, FolderChange, Reach, Timeline, ToolCall};
pub use self::writes::{FileUse, Owner, Repeat, Trial, Write};
use crate::model::{Concern, Evidence, RepoPath, TreeId};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ownership {
    /// These files hold uncommitted edits of the user's.
    pub user_dirty: BTreeSet<RepoPath>,
    /// These files held some earlier in the run, which a diff or a failure from then may quote.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub once_dirty: BTreeSet<RepoPath>,
    /// In these files, the run's edits cannot be parted from the user's.
    pub entangled: BTreeSet<RepoPath>,
    /// A gate or a git hook has written these files.
    pub gate_output: BTreeMap<RepoPath, GateOutput>,
    /// The gates have left these files since the last commit, ignored ones included. No pass may rest on them.
    pub leftovers: BTreeSet<RepoPath>,
    /// This lists the copies of the user's work. It is absent until the first is made.
    pub safekeeping: Option<Safekeeping>,
    /// Each rescue names work that is no longer as the user left it, and its copy.
    pub rescues: Vec<Rescue>,
    /// The tree that `--undo` dropped is kept here until the run resumes.
    pub undone: Option<TreeId>,
    /// This is when the run ended, if no snapshot could be taken then.
    pub unseen_until: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutput {
    /// Snapshots overlook the file for as long as it stays as the gate left it.
    LeftOut {
        /// The fingerprint is absent in a run that began in format 1.
        as_left: Option<Fingerprint>,
        /// This is set if a turn had written the file too, so that it may yet prove to be work.
        was_in_a_turn: bool,
    },
    /// A turn has changed the file since. It is the agent's, unless a gate writes it again.
    Reclaimed,
    /// The tests fail without the turn's version, so it is the agent's whatever the gates do.
    Needed,
}

impl Ownership {
    /// Returns what a private lane needs to know of the user's work.
    #[must_use]
    pub fn for_a_lane(&self) -> Self {
        let (user_dirty, entangled) = (self.user_dirty.clone(), self.entangled.clone());
        Self { user_dirty, entangled, safekeeping: self.safekeeping.clone(), ..Self::default() }
    }

    /// Returns the files that snapshots overlook.
    pub fn overlooked(&self) -> BTreeSet<RepoPath> {
        self.gate_output_that(|output| matches!(output, GateOutput::LeftOut { .. }))
    }

    /// Returns the leftovers that a turn had written too.
    pub fn disputed(&self) -> BTreeSet<RepoPath> {
        let is_disputed =
            |output: &GateOutput| matches!(output, GateOutput::LeftOut { was_in_a_turn: true, .. });
        &self.gate_output_that(is_disputed) & &self.leftovers
    }

    /// Gives files that were taken for a gate's output back to the agent.
    pub fn adopt(&mut self, files: &BTreeSet<RepoPath>) {
        self.gate_output.extend(files.iter().map(|file| (file.clone(), GateOutput::Needed)));
        self.leftovers.retain(|file| !files.contains(file));
    }

    /// Forgets the files that hold nothing uncommitted any more.
    pub fn keep_only(&mut self, uncommitted: &BTreeSet<RepoPath>) {
        self.once_dirty.extend(&self.user_dirty - uncommitted);
        self.user_dirty.retain(|file| uncommitted.contains(file));
        self.entangled.retain(|file| uncommitted.contains(file));
    }

    /// Records that the run's edits to `files` are mixed with the user's.
    pub fn entangle(&mut self, files: &BTreeSet<RepoPath>) {
        self.user_dirty.extend(files.iter().cloned());
        self.entangled.extend(files.iter().cloned());
    }

    /// Returns the diff of `concern` if others may see it, or else nothing.
    pub fn public_diff<'a>(&self, concern: &'a Concern) -> &'a str {
        // A diff that starts from no tree of the run's may show the user's edits, or a file that git ignores.
        let is_runs =
            concern.before.is_some() && !self.private_files().any(|it| concern.files.contains(it));
        if is_runs || concern.exported_as.is_some() { &concern.diff } else { "" }
    }

    /// Returns what the tests said without the work, if others may see it. A runner quotes the files that it names.
    pub fn public_failure<'a>(&self, evidence: &'a Evidence) -> Option<&'a str> {
        let failure = evidence.failure.as_deref()?;
        let is_quoted =
            |file: &RepoPath| evidence.files.contains(file) || failure.contains(&file.to_string());
        (!self.private_files().any(is_quoted)).then_some(failure)
    }

    fn private_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.user_dirty.union(&self.once_dirty)
    }

    fn gate_output_that(&self, is_wanted: impl Fn(&GateOutput) -> bool) -> BTreeSet<RepoPath> {
        let wanted = self.gate_output.iter().filter(|(_, output)| is_wanted(output));
        wanted.map(|(file, _)| file.clone()).collect()
    }
}
