//! The always-on gate keeps a turn from ending with the gates broken, when there is no run.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{Hook, Reply};
use crate::cycle::Call;
use crate::dialect::ToolEdit;
use crate::engine::always_on_gates;
use crate::gates::{self, Config, Lint};
use crate::prompt::hook_messages;
use crate::view;

/// A file is linted for no longer than this, since the agent waits meanwhile.
const LINT_TIME: Duration = Duration::from_secs(5);

impl Hook<'_> {
    /// Tells whether the gate is on. This user must have installed it here, since the host's settings
    /// may have come with a clone.
    pub(super) fn is_gated(&self) -> Result<bool> {
        let is_off = std::env::var("AUTO_LOOP_GATE").is_ok_and(|it| it.eq_ignore_ascii_case("off"));
        Ok(!is_off && self.tree.store.install()?.is_some_and(|install| install.always))
    }

    pub(super) fn announce_gate(&self) -> Result<String> {
        let gates = always_on_gates(&self.tree.root, &self.tree.folder)?;
        Ok(self.mask(&hook_messages::gate_is_on(&gates)))
    }

    pub(super) fn gate_turn(&self) -> Result<Reply> {
        if !self.is_gated()?
            || self.payload.has_subagents_at_work()
            || !self.payload.is_first_delivery()
        {
            return Ok(Reply::default());
        }
        let ruling = self.project()?.judge_always_on_turn(&self.payload.session_id)?;
        let reply = Reply::tell(view::always_on::ruling(&ruling));
        Ok(match ruling.call {
            Call::SendBack { attempt, of } => {
                reply.and_brief(hook_messages::sent_back(attempt, of, &ruling.broken))
            }
            Call::MayStop | Call::GiveUp { .. } => reply,
        })
    }

    /// Lints a file as an edit would leave it. Edits come in steps, so only a syntax error stops one.
    pub(super) fn lint_before_write(&self) -> Result<Reply> {
        let (root, no_objection) = (&self.tree.root, Ok(Reply::default()));
        let Some(file) = self
            .is_gated()?
            .then(|| self.file_in_tree(self.payload.tool_use().files().first()?))
            .flatten()
        else {
            return no_objection;
        };
        let Some(text) = self.text_after(&root.join(file.to_path())) else { return no_objection };
        if !self.payload.is_first_delivery() {
            return no_objection;
        }
        // The turn's end reports a faulty configuration, and this may be the edit that mends it.
        let config = Config::load(root, &self.tree.folder).unwrap_or_default();
        Ok(match gates::lint_file(root, &file.to_path(), &text, &config, LINT_TIME) {
            Lint::Clean => Reply::default(),
            Lint::SyntaxError(message) => {
                Reply::deny(hook_messages::syntax_error(&file, &self.mask(&message)))
            }
            Lint::Findings(message) => {
                Reply::brief(hook_messages::lint_findings(&file, &self.mask(&message)))
            }
        })
    }

    /// Returns the text that the tool would leave in `file`, if that can be told.
    fn text_after(&self, file: &Path) -> Option<String> {
        match self.payload.edit()? {
            ToolEdit::Whole(text) => Some(text),
            ToolEdit::Replace { old, new, .. } if old.is_empty() => (!file.exists()).then_some(new),
            ToolEdit::Replace { old, new, everywhere } => {
                // The agent is shown, and edits, the file with plain newlines.
                let text = fs_err::read_to_string(file).ok()?.replace("\r\n", "\n");
                let found = text.matches(&old).count();
                (found == 1 || (found > 1 && everywhere)).then(|| text.replace(&old, &new))
            }
        }
    }
}
