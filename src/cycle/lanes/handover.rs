//! Decides whether a lane's file that no commit can hold may be written to the user's tree.

/// This says what the user has at that file's path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UsersVersion {
    /// They had no such file, or it is still as the run last wrote it.
    None,
    /// It is as a submodule's commit has it.
    InGit,
    /// It is as at the start, and git has no copy.
    OnlyOnDisk,
    Secret,
    /// They have changed or deleted it since the start.
    Changed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handover {
    Write,
    /// Their version gets a lasting copy first.
    RescueAndWrite,
    /// The lane's version is kept elsewhere, and the ending says how to fetch it.
    KeepApart,
}

impl Handover {
    /// `is_needed` says that the lane's version is settings or code, without which the run's work fails.
    pub fn of(theirs: UsersVersion, is_needed: bool) -> Self {
        match theirs {
            UsersVersion::None | UsersVersion::InGit => Self::Write,
            UsersVersion::OnlyOnDisk if is_needed => Self::RescueAndWrite,
            // A test may have filled their database with fixtures, so a change alone shows nothing.
            UsersVersion::OnlyOnDisk | UsersVersion::Secret | UsersVersion::Changed => {
                Self::KeepApart
            }
        }
    }
}
