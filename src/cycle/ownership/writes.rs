//! Decides whose each write to the work tree is.

use std::time::SystemTime;

use super::{AtWork, Fingerprint, GateOutput, Ownership, Survival, Timeline};
use crate::model::{Edit, RepoPath};

/// A write is what is known of a file that has been written since the last snapshot.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Write {
    pub path: RepoPath,
    /// This says how the file differs from the snapshot. It is absent if the same content was written again.
    pub edit: Option<Edit>,
    pub time: Option<SystemTime>,
    /// This is when the file was made, if it is new since the snapshot.
    pub created: Option<SystemTime>,
    pub file_use: FileUse,
    /// This is set if HEAD has a file at this path.
    pub is_tracked: bool,
    /// This is set if the file is part of the commit that the git hooks were shown, or they staged it.
    pub is_in_commit: bool,
    /// This is set if the file is again as it was when `--undo` dropped its edits.
    pub is_brought_back: bool,
    /// This says how much of the user's uncommitted edits is left in the file, if it held any.
    pub users_edits: Option<Survival>,
    /// This is the answer to [`Trial::Without`], once it has been asked.
    pub is_recreated: Option<bool>,
    /// This is the answer to [`Trial::Again`], once it has been asked.
    pub repeat: Option<Repeat>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FileUse {
    /// The file is code, a test or a runner's configuration.
    Source,
    /// The file is documentation or notes.
    Prose,
    /// Tools write lock files and test snapshots, which belong in a commit all the same.
    LockFile,
    TestSnapshot,
    #[default]
    Other,
}

/// A trial is a run of the gates in a scratch checkout, which tells their writes from anyone else's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    /// Do the gates create the file when it is absent?
    Without,
    /// Do the gates make the same change again?
    Again,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Same,
    Differently,
    NotAtAll,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The write is part of the run's work.
    Run,
    User,
    /// The agent and the user both wrote the file, and their edits cannot be told apart.
    Both,
    /// It is a gate's output. Commits keep the file as the snapshot has it.
    Gate,
    /// It is a gate's output, and so was the turn's write to it. Commits keep the file as the cycle found it.
    GateAllAlong,
    /// A git hook put the user's edits aside and did not bring them back, so the write is undone.
    Nobody,
}

impl Owner {
    /// Returns the owner in a private lane, where the user has no edits of their own to keep apart.
    #[must_use]
    pub fn in_lane(self, at_work: AtWork) -> Self {
        match (self, at_work) {
            (Self::User | Self::Both, AtWork::Agent | AtWork::Nobody) => Self::Run,
            (Self::User | Self::Both, AtWork::Gates | AtWork::Hooks) => Self::Gate,
            (owner, _) => owner,
        }
    }
}

impl Ownership {
    /// Returns whose `write` is, or the trial that is needed to tell.
    ///
    /// `may_rewrite` is false once the gates have had their chance to reformat this turn's work.
    pub fn owner_of(
        &self,
        write: &Write,
        timeline: &Timeline,
        may_rewrite: bool,
    ) -> Result<Owner, Trial> {
        let (file, maker) = (&write.path, timeline.maker(write.created, &write.path));
        Ok(match timeline.at(write.time, Some(file)) {
            AtWork::Agent if timeline.has_edited_over_save(file) => Owner::Both,
            AtWork::Agent if maker == Some(AtWork::Nobody) => Owner::Both,
            AtWork::Agent => Owner::Run,
            AtWork::Nobody if write.is_brought_back => Owner::Run,
            AtWork::Nobody if timeline.has_written(file) || maker == Some(AtWork::Agent) => {
                Owner::Both
            }
            AtWork::Nobody => Owner::User,
            AtWork::Gates => self.owner_under_gates(write, may_rewrite)?,
            AtWork::Hooks => self.owner_under_hooks(write),
        })
    }

    fn owner_under_gates(&self, write: &Write, may_rewrite: bool) -> Result<Owner, Trial> {
        let known = self.gate_output.get(&write.path);
        // An agent that runs the tests leaves their output among its own new files.
        let may_be_output =
            write.file_use != FileUse::Source && !write.is_tracked && known.is_none();
        Ok(match (known, write.file_use, write.edit) {
            (_, FileUse::LockFile | FileUse::TestSnapshot, _) => Owner::Run,
            // People write such files far more often than gates do.
            (None, FileUse::Source | FileUse::Prose, Some(Edit::Added))
                if !write.is_recreated.ok_or(Trial::Without)? =>
            {
                Owner::User
            }
            (Some(GateOutput::LeftOut { .. }), ..) | (.., Some(Edit::Added)) => Owner::Gate,
            (Some(GateOutput::Reclaimed), FileUse::Other | FileUse::Prose, _) => {
                Owner::GateAllAlong
            }
            _ if may_be_output && write.is_recreated.ok_or(Trial::Without)? => Owner::GateAllAlong,
            (.., None) => Owner::Run,
            _ => match write.repeat.ok_or(Trial::Again)? {
                Repeat::Same if may_rewrite => Owner::Run,
                Repeat::Same | Repeat::Differently => Owner::Gate,
                Repeat::NotAtAll => Owner::User,
            },
        })
    }

    fn owner_under_hooks(&self, write: &Write) -> Owner {
        let is_output =
            matches!(self.gate_output.get(&write.path), Some(GateOutput::LeftOut { .. }));
        match write {
            _ if is_output => Owner::Gate,
            Write { users_edits: Some(Survival::Gone), .. } => Owner::Nobody,
            Write { is_in_commit: true, .. } | Write { edit: None, .. } => Owner::Run,
            Write { edit: Some(Edit::Added), .. } => Owner::Gate,
            _ => Owner::User,
        }
    }

    /// Records that a write to `file` is `owner`'s. `on_disk` is the file as it is now.
    pub fn assign(&mut self, file: &RepoPath, owner: Owner, on_disk: impl FnOnce() -> Fingerprint) {
        let known = self.gate_output.remove(file);
        let output = match (owner, known) {
            (Owner::Run, Some(GateOutput::LeftOut { .. })) => Some(GateOutput::Reclaimed),
            (Owner::Run | Owner::Nobody, known) => known,
            (Owner::User | Owner::Both, _) => None,
            (Owner::Gate | Owner::GateAllAlong, known) => Some(GateOutput::LeftOut {
                as_left: Some(on_disk()),
                was_in_a_turn: owner == Owner::GateAllAlong
                    || matches!(known, Some(GateOutput::LeftOut { was_in_a_turn: true, .. })),
            }),
        };
        match output {
            Some(GateOutput::LeftOut { .. }) => self.leftovers.insert(file.clone()),
            _ => self.leftovers.remove(file),
        };
        self.gate_output.extend(output.map(|output| (file.clone(), output)));
        self.user_dirty.extend(matches!(owner, Owner::User | Owner::Both).then(|| file.clone()));
        self.entangled.extend((owner == Owner::Both).then(|| file.clone()));
    }
}
