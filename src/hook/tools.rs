//! Answers the event before a tool call, and finds the files that a call names.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Hook, Reply};
use crate::dialect::ToolUse;
use crate::model::{AgentNote, RepoPath};
use crate::store::changelog;
use crate::{prompt, repo, store};

impl Hook<'_> {
    pub(super) fn before_tool(&self) -> Result<Reply> {
        self.payload.note_prompt(&self.tree.store)?;
        self.payload.subagent().map_or(Ok(()), |id| self.tree.store.note_subagent(id))?;
        self.tree.store.reset_idle_turns()?;
        let is_state =
            |file: &PathBuf| self.resolved(file).is_some_and(|it| self.tree.store.is_state(&it));
        Ok(match self.payload.tool_use() {
            // Claude Code forgets a skill's `allowed-tools` when a background task starts a new turn.
            ToolUse::Command(line) if only_leaves_a_note(&line) => Reply::allow(),
            ToolUse::Writes(files) if files.iter().any(is_state) => {
                Reply::deny(prompt::hook_messages::hands_off())
            }
            _ => Reply::default(),
        })
    }

    /// Returns the whole path of a file that a tool names, with symlinks resolved.
    fn resolved(&self, named: &Path) -> Option<PathBuf> {
        repo::real_path(&Path::new(&*self.payload.cwd).join(named))
    }

    /// Returns a file that a tool names as a path in the project, unless it is outside or part of
    /// auto-loop's state.
    pub(super) fn file_in_tree(&self, named: &Path) -> Option<RepoPath> {
        let file = self.resolved(named)?;
        let file = file.strip_prefix(&self.tree.root).ok()?;
        let is_state = [store::FOLDER, changelog::FOLDER].iter().any(|ours| file.starts_with(ours));
        (!is_state).then(|| RepoPath::from_bytes(file.as_os_str().as_bytes()))
    }
}

/// Tells whether the line is one of the agent's own commands, with nothing in it that a shell would
/// act on.
fn only_leaves_a_note(line: &str) -> bool {
    let mut quote = None;
    let is_inert = |c: char| match (quote, c) {
        (None, '\'' | '"') => quote.replace(c).is_none(),
        (None, _) => c.is_alphanumeric() || " -_=.,:/".contains(c),
        (Some(opener), _) if c == opener => quote.take().is_some(),
        (Some(opener), _) => opener == '\'' || !matches!(c, '$' | '`' | '\\'),
    };
    let verb = line.strip_prefix("auto-loop ").and_then(|rest| rest.split(' ').next());
    verb.is_some_and(|verb| AgentNote::COMMANDS.contains(&verb))
        && line.chars().all(is_inert)
        && quote.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_one_command_of_plain_words() {
        for line in [
            "auto-loop waive only docs",
            "auto-loop describe \"feat(api)!: add x\n\nRefs: #1\"",
            "auto-loop ask \"it's (a) or b; which?\"",
            "auto-loop record --action='ran `x`' --learning '$HOME\nis unset'",
        ] {
            assert!(only_leaves_a_note(line), "{line}");
        }
        for rest in
            ["a; b", "a && b", "a\nb", "a > b", "*", "\"$(b)\"", "\"`b`\"", "\"a\\\"\"; b\"", "'a"]
        {
            assert!(!only_leaves_a_note(&format!("auto-loop ask {rest}")), "{rest}");
        }
        assert!(!only_leaves_a_note("auto-loop --accept") && !only_leaves_a_note("auto-loop asks"));
    }
}
