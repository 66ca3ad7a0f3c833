//! This type says why a child may not do something, and what would let it.

use std::fmt;
use std::path::PathBuf;

use super::places::Places;

/// Shown, a reason tells the child what to do instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::agents) enum Forbidden {
    /// This command would change git's state.
    GitState(String),
    /// This command reaches other machines, or acts for the whole of this one.
    Remote(String),
    /// This command hides what it runs, as `sh -c` does.
    Hidden(String),
    /// This program is not known to be one of the project's tools.
    Unlisted(String),
    /// This path is outside the project, or belongs to git or to a host.
    Outside(PathBuf),
}

impl Forbidden {
    pub fn is_unlisted(&self) -> bool {
        matches!(self, Self::Unlisted(_))
    }

    /// Returns the `--allow` that would lift this. None is offered for git, since auto-loop makes
    /// the commits, nor for a hidden line, which could be anything.
    pub(super) fn to_allow(&self, places: &Places) -> Option<String> {
        match self {
            Self::GitState(_) | Self::Hidden(_) => None,
            Self::Remote(command) | Self::Unlisted(command) => Some(command.clone()),
            Self::Outside(path) => places.name_to_open(path),
        }
    }
}

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::GitState(command) => write!(
                f,
                "`{command}` would change git's state, and auto-loop makes the commits. Use mv, rm \
                 and your file tools; `git show HEAD:FILE` prints a file as it was committed."
            ),
            Self::Remote(command) => {
                write!(f, "`{command}` reaches beyond this project. Do the work without it.")
            }
            Self::Hidden(command) => {
                write!(f, "`{command}` hides what it runs. Type the commands themselves.")
            }
            Self::Unlisted(program) => write!(
                f,
                "`{program}` is not one of this project's tools. Use its gates, its package \
                 manager or an interpreter."
            ),
            Self::Outside(path) => write!(
                f,
                "{} is not among the project's working files. Keep to those and the temporary folder.",
                path.display()
            ),
        }
    }
}
