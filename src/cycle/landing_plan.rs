//! Decides what a landing does to each of the user's files.

use std::collections::HashSet;

/// These are one file's versions before and after a landing. `None` means that it does not exist.
#[derive(Debug, Clone, Copy)]
pub struct LandedVersions<T> {
    /// The commits have the file so.
    pub from: Option<T>,
    pub to: Option<T>,
    /// These add what is not committed: the user's edits of the run's start, and some of the run's.
    pub files_from: Option<T>,
    pub files_to: Option<T>,
}

/// This is what the user's tree has at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AtPath<T> {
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
    versions: &LandedVersions<T>,
    found: &AtPath<T>,
    is_committed: bool,
) -> FileAction {
    match found {
        AtPath::Version(it) if *it == versions.files_to => FileAction::Keep,
        AtPath::Version(it) if *it == versions.files_from => FileAction::WriteAll,
        AtPath::EditedSinceWritten => FileAction::Keep,
        AtPath::NotCheckedOut => FileAction::Skip,
        _ if !is_committed => FileAction::Skip,
        AtPath::Version(it) if *it == versions.to => FileAction::Skip,
        AtPath::Version(it) if *it == versions.from => FileAction::WriteCommitted,
        AtPath::Version(_) | AtPath::Other => FileAction::Wait,
    }
}

impl FileAction {
    /// Returns the action for a committed file once the branch has the commits. The file is then
    /// the user's to change or revert, unless a killed landing left it half done.
    #[must_use]
    pub fn once_landed(self, is_half_done: bool) -> Self {
        match self {
            Self::WriteAll | Self::WriteCommitted if is_half_done => self,
            Self::Keep => self,
            _ => Self::Skip,
        }
    }

    /// Returns the version that this action writes, if it writes or removes the file.
    pub fn target<T>(self, versions: LandedVersions<T>) -> Option<Option<T>> {
        match self {
            Self::WriteAll => Some(versions.files_to),
            Self::WriteCommitted => Some(versions.to),
            Self::Keep | Self::Skip | Self::Wait => None,
        }
    }
}

/// Tells whether `text` is an edit of `new` rather than of `old`: it agrees with `new` on most of
/// the added lines, most of the removed ones, and most of the rest.
pub fn is_edit_of_new(text: &str, old: &str, new: &str) -> bool {
    let [text, old, new] = [text, old, new].map(|it| it.lines().collect::<HashSet<_>>());
    let mostly_agrees = |lines: &HashSet<&str>| {
        let agreeing = lines.iter().filter(|it| text.contains(*it) == new.contains(*it));
        lines.is_empty() || agreeing.count() * 2 > lines.len()
    };
    old != new && [&new - &old, &old - &new, &old & &new].iter().all(mostly_agrees)
}

#[cfg(test)]
mod tests {
    use super::FileAction::*;
    use super::*;

    #[test]
    fn each_state_of_a_file_has_its_action() {
        let versions =
            LandedVersions { from: Some(1), to: Some(2), files_from: Some(3), files_to: Some(4) };
        for (found, if_committed, if_not) in [
            (AtPath::Version(Some(1)), WriteCommitted, Skip),
            (AtPath::Version(Some(2)), Skip, Skip),
            (AtPath::Version(Some(3)), WriteAll, WriteAll),
            (AtPath::Version(Some(4)), Keep, Keep),
            (AtPath::Version(Some(5)), Wait, Skip),
            (AtPath::Version(None), Wait, Skip),
            (AtPath::Other, Wait, Skip),
            (AtPath::NotCheckedOut, Skip, Skip),
            (AtPath::EditedSinceWritten, Keep, Keep),
        ] {
            let actions = [true, false].map(|it| file_action(&versions, &found, it));
            assert_eq!(actions, [if_committed, if_not], "{found:?}");
        }
    }

    #[test]
    fn an_edit_is_traced_to_the_version_that_it_began_from() {
        let began_from_new = |text| is_edit_of_new(text, "a\nold\n", "a\nb\nc\nd\n");
        assert_eq!(
            ["a\nb\nmine\nd\n", "a\nold\nmine\n", "a\nb\nold\n", ""].map(began_from_new),
            [true, false, false, false]
        );
        // A filter can make the file on disk unlike either version.
        assert!(!is_edit_of_new("plain\n", "a\nb\nc\n", "a\n"));
    }
}
