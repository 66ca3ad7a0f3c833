//! Keeps an agent's edits to a path dependency, with a script that makes them in the user's folder.

use std::path::Path;

use anyhow::Result;

use crate::model::{Concern, ConcernKind};
use crate::repo::SiblingEdit;
use crate::store::{self, Copies};
use crate::text::some_of;

/// `place AGENTS BEFORE FILE` writes a file only if it is still as it was before, or still absent.
const PLACE: &str = r#"left=0
leave() { printf '%s has changed since, so merge it by hand with %s\n' "$2" "$1" >&2; left=1; }
place() {
    if cmp -s -- "$1" "$3"; then return; fi
    if cmp -s -- "$2" "$3" || { [ -z "$2" ] && [ ! -e "$3" ]; }; then
        mkdir -p -- "$(dirname -- "$3")" && cp -- "$1" "$3" || left=1
    else
        leave "$1" "$3"
    fi
}
"#;

/// Puts `edits` among `copies`, and returns the note that tells of them.
pub(super) fn keep(edits: &[SiblingEdit], copies: &Copies) -> Result<Concern> {
    let copy_of = |file: &Path| {
        let name = store::digest(fs_err::read(file)?);
        copies.add(file, &name)?;
        quoted(&copies.path(&name))
    };
    let mut script = PLACE.to_owned();
    for SiblingEdit { in_lane, users, is_outdated } in edits {
        let (agents, file) = (copy_of(in_lane)?, quoted(users)?);
        script += &match (is_outdated, users.is_file()) {
            (true, _) => format!("leave {agents} {file}\n"),
            (false, true) => format!("place {agents} {} {file}\n", copy_of(users)?),
            (false, false) => format!("place {agents} '' {file}\n"),
        };
    }
    let script = quoted(&copies.add_text(&(script + "exit $left\n"))?)?;
    let files = some_of(edits.iter().map(|it| it.users.display()), 5);
    let reason = format!(
        "the agent's edits to {files} were undone, since only a run with --in-place works outside the project; `sh {script}` makes them in each file that you have not changed since"
    );
    Ok(Concern::new(ConcernKind::EditsDropped, reason))
}

fn quoted(path: &Path) -> Result<String> {
    Ok(shlex::try_quote(&path.to_string_lossy())?.into_owned())
}
