//! A timeline says who was at work in the work tree, and when, since its last snapshot.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::model::RepoPath;

/// A call whose end nothing reported may have died with its host. Later writes are left to the user.
const LONGEST_UNREPORTED_CALL: Duration = Duration::from_secs(30);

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
    /// This says when another took over, and who.
    then: Option<(SystemTime, AtWork)>,
    /// The agent was at work during each of these, whatever the rest says.
    calls: Vec<ToolCall>,
    /// This is when the last snapshot was saved, if that is known.
    start: Option<SystemTime>,
}

/// A tool call is one use of a tool by an agent in a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCall {
    /// The time is absent if nothing shows the beginning.
    pub began: Option<SystemTime>,
    /// The time is absent while the call may still be running.
    pub ended: Option<SystemTime>,
    pub reach: Reach,
    pub has_succeeded: bool,
    /// This is the call's one file as the call found it, if that had changed since the last snapshot.
    pub before: Option<FileBefore>,
    /// A command that may edit files found these files changed since the last snapshot.
    pub at_risk: BTreeMap<RepoPath, FileBefore>,
    pub is_in_background: bool,
    /// Neither a hook nor the transcript has told of its result.
    pub is_unreported: bool,
}

/// A tool's reach is what it can write in the work tree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    NoFile,
    File(RepoPath),
    /// A command can also change git's state.
    #[default]
    AnyFile,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileBefore {
    pub created: SystemTime,
    pub changed: SystemTime,
    /// The text is absent if the file is large, binary or secret.
    pub text: Option<String>,
}

/// A folder's last change is all that dates the removal or the move of what it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FolderChange {
    pub time: SystemTime,
    /// This is set if that change added an entry, which hides the time of any earlier one.
    pub is_addition: bool,
}

impl Reach {
    pub fn file(&self) -> Option<&RepoPath> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Tells whether the tool can write `file`, or git's state if no file is given.
    fn includes(&self, file: Option<&RepoPath>) -> bool {
        match self {
            Self::NoFile => false,
            // A change to the ignore rules brings other files into view.
            Self::File(own) => Some(own) == file || own.file_name() == ".gitignore",
            Self::AnyFile => true,
        }
    }
}

impl ToolCall {
    pub fn of_any_file(began: Option<SystemTime>, ended: Option<SystemTime>) -> Self {
        let (reach, before, at_risk) = (Reach::AnyFile, None, BTreeMap::new());
        let (has_succeeded, is_in_background, is_unreported) = (false, false, false);
        Self {
            began,
            ended,
            reach,
            has_succeeded,
            before,
            at_risk,
            is_in_background,
            is_unreported,
        }
    }

    fn has_edited(&self, file: &RepoPath) -> bool {
        self.has_succeeded && self.reach.file() == Some(file)
    }

    fn spans(&self, time: Option<SystemTime>) -> bool {
        let limit =
            self.began.filter(|_| self.is_unreported).map(|it| it + LONGEST_UNREPORTED_CALL);
        time >= self.began && [self.ended, limit].into_iter().flatten().all(|end| time <= Some(end))
    }
}

impl Timeline {
    pub fn of(first: AtWork) -> Self {
        Self { first, then: None, calls: Vec::new(), start: None }
    }

    #[must_use]
    pub fn until(self, time: SystemTime, then: AtWork) -> Self {
        Self { then: Some((time, then)), ..self }
    }

    #[must_use]
    pub fn with_calls(self, calls: Vec<ToolCall>) -> Self {
        Self { calls, ..self }
    }

    #[must_use]
    pub fn starting_at(self, start: Option<SystemTime>) -> Self {
        Self { start, ..self }
    }

    pub fn includes(&self, who: AtWork) -> bool {
        self.first == who || self.ends_with(who)
    }

    /// Tells whether nothing of the run's can have written at any time.
    pub fn is_all_users(&self) -> bool {
        self.is_users_between_calls() && self.calls.iter().all(|call| call.reach == Reach::NoFile)
    }

    /// Tells whether the index and the stashes are as the user left them.
    pub fn is_git_state_users(&self) -> bool {
        let ends_with_user = self.is_users_between_calls() || self.ends_with(AtWork::Nobody);
        ends_with_user && !self.has_commands()
    }

    /// Tells whether the agent had a way to run git.
    pub fn had_agents_commands(&self) -> bool {
        self.includes(AtWork::Agent) || self.has_commands()
    }

    /// Tells whether any call can have written any file.
    pub fn has_commands(&self) -> bool {
        self.commands().next().is_some()
    }

    /// Tells whether only the user can have changed `file`, whose `time` shows the last write alone.
    pub fn is_surely_users(&self, time: Option<SystemTime>, file: &RepoPath) -> bool {
        let had_command = self.commands().any(|command| command.began <= time);
        self.first == AtWork::Nobody
            && self.at(time, Some(file)) == AtWork::Nobody
            && !had_command
            && !self.has_written(file)
    }

    /// Returns who was at work when `file` was written. With no file, it is git's state that changed.
    pub fn at(&self, time: Option<SystemTime>, file: Option<&RepoPath>) -> AtWork {
        let covers = |call: &ToolCall| call.spans(time) && call.reach.includes(file);
        match self.then {
            _ if self.calls.iter().any(covers) => AtWork::Agent,
            Some((since, then)) if time > Some(since) => then,
            _ => self.first,
        }
    }

    /// Tells whether one of the agent's editing tools has written `file`.
    pub fn has_written(&self, file: &RepoPath) -> bool {
        self.edits_of(file).next().is_some()
    }

    /// Tells whether a command that may edit files found `file` changed.
    pub fn was_at_risk(&self, file: &RepoPath) -> bool {
        self.calls.iter().any(|call| call.at_risk.contains_key(file))
    }

    /// Tells whether a new file, last written at `time`, got that time at another path or out of view.
    pub fn is_from_elsewhere(&self, time: Option<SystemTime>, file: &RepoPath) -> bool {
        let is_namesake = |other: &RepoPath| other != file && other.file_name() == file.file_name();
        let wrote_it = |it: &ToolCall| it.spans(time) && it.reach.file().is_some_and(is_namesake);
        self.is_users_between_calls()
            && !self.is_all_users()
            && (time < self.start || self.calls.iter().any(wrote_it))
    }

    /// Returns the likeliest time of a removal or a move in a folder that last changed as given.
    /// If a later change has hidden that time, it is the agent's last command before it.
    pub fn date(&self, FolderChange { time, is_addition }: FolderChange) -> SystemTime {
        let is_hidden = is_addition || self.calls.iter().any(|call| call.spans(Some(time)));
        let earlier = self.commands().filter(|command| command.began <= Some(time));
        let last_moments = earlier.map(|command| command.ended.map_or(time, |end| end.min(time)));
        last_moments.max().filter(|_| is_hidden).unwrap_or(time)
    }

    /// Returns each text that the user saved before the agent's first edit of its file, oldest first.
    pub fn saved_before_edits(&self) -> impl Iterator<Item = (&RepoPath, &str)> {
        self.calls.iter().enumerate().flat_map(move |(index, call)| {
            let edited = call.reach.file().zip(call.before.as_ref()).filter(|_| call.has_succeeded);
            edited.into_iter().chain(&call.at_risk).filter_map(move |(file, before)| {
                let is_first = !self.calls[..index].iter().any(|earlier| earlier.has_edited(file));
                (is_first && self.is_users_alone(file, before))
                    .then_some((file, before.text.as_deref()?))
            })
        })
    }

    /// Tells whether an edit of the agent's found a save of the user's that cannot be parted from it.
    pub(super) fn has_edited_over_save(&self, file: &RepoPath) -> bool {
        self.edits_of(file).enumerate().any(|(index, call)| {
            call.before.as_ref().is_some_and(|before| {
                let can_be_parted =
                    index == 0 && before.text.is_some() && self.is_users_alone(file, before);
                self.at(Some(before.changed), Some(file)) == AtWork::Nobody && !can_be_parted
            })
        })
    }

    /// Returns who made a new file, if its time of birth shows that.
    pub(super) fn maker(&self, created: Option<SystemTime>, file: &RepoPath) -> Option<AtWork> {
        self.start.filter(|start| self.is_users_between_calls() && created > Some(*start))?;
        match self.at(created, Some(file)) {
            AtWork::Agent => Some(AtWork::Agent),
            // A tool may have made it under another name.
            _ if self.calls.iter().any(|call| call.spans(created)) => None,
            _ => Some(AtWork::Nobody),
        }
    }

    fn is_users_alone(&self, file: &RepoPath, before: &FileBefore) -> bool {
        self.at(Some(before.changed), Some(file)) == AtWork::Nobody
            && self.maker(Some(before.created), file) != Some(AtWork::Agent)
    }

    fn is_users_between_calls(&self) -> bool {
        self.first == AtWork::Nobody && self.then.is_none()
    }

    fn ends_with(&self, who: AtWork) -> bool {
        self.then.is_some_and(|(_, then)| then == who)
    }

    fn commands(&self) -> impl Iterator<Item = &ToolCall> {
        self.calls.iter().filter(|call| call.reach == Reach::AnyFile)
    }

    fn edits_of(&self, file: &RepoPath) -> impl Iterator<Item = &ToolCall> {
        self.calls.iter().filter(move |call| call.has_edited(file))
    }
}
