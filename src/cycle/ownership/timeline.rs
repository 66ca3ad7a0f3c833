//! Who was at work in the work tree, and when, since its last snapshot.

use std::time::SystemTime;

use crate::model::RepoPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AtWork {
    /// Nothing of the run's was at work, so only the user can have written.
    Nobody,
    Agent,
    /// A gate was running, and the user may have saved a file meanwhile.
    Gates,
    /// The repository's git hooks were running, and the user may have saved a file meanwhile.
    Hooks,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timeline {
    first: AtWork,
    /// Who took over, and when.
    then: Option<(SystemTime, AtWork)>,
    /// The agent was at work during each of these, whatever the rest says.
    calls: Vec<ToolCall>,
}

/// One call of a tool that can write, by an agent in a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCall {
    pub began: SystemTime,
    /// It is absent while the call may still be running.
    pub ended: Option<SystemTime>,
    /// The one file that the tool writes. A shell command has none, as it may write any.
    pub file: Option<RepoPath>,
}

impl Timeline {
    pub fn of(first: AtWork) -> Self {
        Self { first, then: None, calls: Vec::new() }
    }

    #[must_use]
    pub fn until(self, time: SystemTime, then: AtWork) -> Self {
        Self { then: Some((time, then)), ..self }
    }

    #[must_use]
    pub fn with_calls(self, calls: Vec<ToolCall>) -> Self {
        Self { calls, ..self }
    }

    pub fn includes(&self, who: AtWork) -> bool {
        self.first == who || self.ends_with(who)
    }

    /// Whether nothing of the run's was at work at any time.
    pub fn is_all_users(&self) -> bool {
        self.first == AtWork::Nobody && self.then.is_none() && self.calls.is_empty()
    }

    /// Whether `who` took over from another, and has been at work since.
    pub fn ends_with(&self, who: AtWork) -> bool {
        self.then.is_some_and(|(_, then)| then == who)
    }

    pub fn had_agent(&self) -> bool {
        self.includes(AtWork::Agent) || !self.calls.is_empty()
    }

    /// Whether only the user can have changed `file`. Its time shows the last write alone, and a
    /// deleted file has none of its own.
    pub fn is_surely_users(
        &self,
        time: Option<SystemTime>,
        file: &RepoPath,
        is_deleted: bool,
    ) -> bool {
        let is_between_calls =
            self.first == AtWork::Nobody && self.at(time, Some(file)) == AtWork::Nobody;
        self.is_all_users() || (is_between_calls && !is_deleted)
    }

    /// Returns who was at work when `file` was written. With no file, it is git's state that changed.
    pub fn at(&self, time: Option<SystemTime>, file: Option<&RepoPath>) -> AtWork {
        let covers = |call: &ToolCall| {
            let is_within =
                time >= Some(call.began) && call.ended.is_none_or(|end| time <= Some(end));
            is_within && (call.file.is_none() || call.file.as_ref() == file)
        };
        match self.then {
            _ if self.calls.iter().any(covers) => AtWork::Agent,
            Some((since, then)) if time > Some(since) => then,
            _ => self.first,
        }
    }

    /// Whether one of the agent's tools is known to have written `file`.
    pub(super) fn has_call_on(&self, file: &RepoPath) -> bool {
        self.calls.iter().any(|call| call.file.as_ref() == Some(file) && call.ended.is_some())
    }
}
