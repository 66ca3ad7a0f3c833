//! Decides what a landing does to each of the user's files.

/// These are one file's versions before and after a landing. `None` means that it does not exist.
#[derive(Debug, Clone, Copy)]
pub struct FileVersions<T> {
    /// The commits have the file so.
    pub from: Option<T>,
    pub to: Option<T>,
    /// These add what is not committed: the user's edits of the run's start, and some of the run's.
    pub files_from: Option<T>,
    pub files_to: Option<T>,
}

/// This is what the user's tree has at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Found<T> {
    Version(Option<T>),
    /// A landing wrote the file and was killed, and the user has edited it since.
    EditedSinceWritten,
    /// Git keeps no file here: it is outside a sparse checkout, or is a submodule.
    NotCheckedOut,
    /// The user has something else here, or in the way.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileAction {
    /// The file gets its version in `files_to`.
    WriteAll,
    /// The file gets its version in `to`, and lacks whatever the run did not commit.
    WriteCommitted,
    /// The file has all of the run's work.
    Keep,
    /// The file is left, and lacks whatever the run did not commit.
    Skip,
    /// Nothing lands until the user has dealt with this file.
    Wait,
}

/// Returns what to do with one file. `is_committed` says that the landing's commits change it.
pub fn file_action<T: PartialEq>(
    versions: &FileVersions<T>,
    found: &Found<T>,
    is_committed: bool,
) -> FileAction {
    match found {
        Found::Version(it) if *it == versions.files_to => FileAction::Keep,
        Found::Version(it) if *it == versions.files_from => FileAction::WriteAll,
        Found::EditedSinceWritten => FileAction::Keep,
        Found::NotCheckedOut => FileAction::Skip,
        _ if !is_committed => FileAction::Skip,
        Found::Version(it) if *it == versions.to => FileAction::Skip,
        Found::Version(it) if *it == versions.from => FileAction::WriteCommitted,
        Found::Version(_) | Found::Other => FileAction::Wait,
    }
}

/// Tells whether `text` is an edit of `new` rather than of `old`: it sides with `new` on most of
/// the lines that only one of them has.
pub fn is_edit_of_new(text: &str, old: &str, new: &str) -> bool {
    let [text, old, new] =
        [text, old, new].map(|it| it.lines().collect::<std::collections::HashSet<_>>());
    let (with_new, with_old): (Vec<&&str>, Vec<_>) = old
        .symmetric_difference(&new)
        .partition(|line| text.contains(*line) == new.contains(*line));
    with_new.len() > with_old.len()
}
