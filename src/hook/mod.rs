//! Hooks take a host's JSON and give one JSON reply. All that differs between hosts is in `dialect`.
//!
//! The host waits for each call, so one that has nothing to do opens no repository, starts no child
//! and writes nothing. Only what is in the git directory gives it something to do.

mod always_on;
mod calls;
mod changelog;
mod session;
mod shell_lines;
mod slash;
mod stop;
mod tools;

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::agents::CHILD_VARIABLE;
use crate::cli::{Caller, Invocation};
use crate::cycle::{Ending, Run, Status};
use crate::dialect::{self, Dialect, Moment, Payload, Reply};
use crate::engine::Project;
use crate::model::ConversationHost;
use crate::output::{Exit, Screen};
use crate::process::Secrets;
use crate::refusal::Refusal;
use crate::store::{Header, Store};
use crate::{repo, view};

/// Answers one event. It always succeeds, since the host reads some failures as "block" and hides
/// others from the user.
pub fn main(arguments: &[OsString]) -> Exit {
    if env::var_os(CHILD_VARIABLE).is_some_and(|value| !value.is_empty()) {
        return Exit::Ok;
    }
    let named = |word: &OsString| Dialect::named(word.to_str()?.trim_start_matches("--host="));
    let host = arguments.iter().find_map(named).map(|it| it.host.clone()).unwrap_or_default();
    let reply = catching_panics(|| answer(&host, &dialect::read(std::io::stdin())?))
        .unwrap_or_else(|error| {
            eprint!("{}", view::conversation::plain(&view::error(&error)));
            reply_to_bad_input(&error)
        });
    if reply != Reply::default() {
        writeln!(std::io::stdout(), "{}", reply.json(&host)).ok();
    }
    Exit::Ok
}

fn answer(host: &ConversationHost, input: &[u8]) -> Result<Reply> {
    let payload = Payload::parse(host.clone(), input)?;
    let trees = OpenProject::around(&payload.cwd);
    let reply = match payload.moment {
        Moment::Other => Ok(Reply::default()),
        Moment::UserPromptExpansion => slash::expand(&payload, trees),
        _ => Hook::for_event(&payload, trees).map_or(Ok(Reply::default()), |hook| hook.answer()),
    };
    Ok(reply.unwrap_or_else(|error| Reply::tell(view::error(&error))).at(payload.moment))
}

/// Returns the reply to input that could not be read. Its conversation is unknown, so the user
/// hears of it only where a run may depend on it.
fn reply_to_bad_input(error: &anyhow::Error) -> Reply {
    let is_at_stake = |tree: &OpenProject| {
        tree.run_in_progress().is_some_and(|run| run.agent.session_id().is_some())
    };
    if !OpenProject::around("").iter().any(is_at_stake) {
        return Reply::default();
    }
    Reply::tell(view::conversation::hook_failure(error))
}

/// Turns a panic into an error, which the user is then told of.
fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str);
        let said = said.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(anyhow!("auto-loop has a bug: {said}"))
    })
}

/// An open project is a work tree that the conversation is in.
struct OpenProject {
    root: PathBuf,
    /// Commands count as given in this folder. It is where the user opened the conversation, if
    /// that is in this work tree.
    folder: PathBuf,
    store: Store,
    run: Result<Option<Header>>,
}

impl OpenProject {
    /// Returns the project that the agent has gone into, and then the one that the conversation was
    /// opened in.
    fn around(cwd: &str) -> Vec<Self> {
        let mut trees: Vec<Self> = Vec::new();
        for folder in folders(cwd) {
            let Some(repo::Location { root, git_dir }) = repo::locate(&folder) else { continue };
            if let Some(same) = trees.iter_mut().find(|tree| tree.root == root) {
                same.folder = folder;
                continue;
            }
            let store = Store::at(&root, &git_dir);
            trees.push(Self { run: store.read_header(), root, folder, store });
        }
        trees
    }

    fn run(&self) -> Option<&Header> {
        self.run.as_ref().ok()?.as_ref()
    }

    fn run_in_progress(&self) -> Option<&Header> {
        self.run().filter(|run| run.status == Status::InProgress)
    }

    fn is_driven_by(&self, session_id: &str) -> bool {
        self.run_in_progress().is_some_and(|run| run.agent.session_id() == Some(session_id))
    }

    fn has_run_or_install(&self) -> bool {
        !matches!(self.run, Ok(None)) || matches!(self.store.install(), Ok(Some(_)))
    }
}

fn folders(cwd: &str) -> impl Iterator<Item = PathBuf> {
    let cwd = PathBuf::from(if cwd.is_empty() { "." } else { cwd });
    let named = [cwd].into_iter().chain(env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from));
    named.filter_map(|folder| folder.canonicalize().ok())
}

/// A hook handles one event in a work tree that has a run or an install.
struct Hook<'a> {
    payload: &'a Payload<'a>,
    tree: OpenProject,
}

impl<'a> Hook<'a> {
    fn for_event(payload: &'a Payload<'a>, mut trees: Vec<OpenProject>) -> Option<Self> {
        let driven = trees.iter().position(|tree| tree.is_driven_by(&payload.session_id));
        let tree = trees.swap_remove(
            driven.or_else(|| trees.iter().position(OpenProject::has_run_or_install))?,
        );
        Some(Self { payload, tree })
    }

    fn answer(&self) -> Result<Reply> {
        // A mark that cannot be written must not keep a turn from being judged or a run from pausing.
        let recorded = self.record_calls();
        let reply = catching_panics(|| match (self.payload.moment, &self.tree.run) {
            (Moment::Stop | Moment::SessionStart, Err(error)) => {
                Ok(Reply::tell(view::conversation::hook_failure(error)))
            }
            (Moment::SessionStart, _) => self.on_session_start(),
            (Moment::PostToolUse | Moment::PostToolUseFailure, _) => self.after_tool(),
            (moment, _) if self.owns_run() => self.answer_for_run(moment),
            (moment, _) if self.tree.run_in_progress().is_none() => self.answer_without_run(moment),
            _ => Ok(Reply::default()),
        })?;
        if reply == Reply::default() { recorded.map(|()| reply) } else { Ok(reply) }
    }

    fn answer_for_run(&self, moment: Moment) -> Result<Reply> {
        match moment {
            Moment::UserPromptSubmit => self.on_message_in_run(),
            Moment::PreToolUse => self.before_tool(),
            Moment::SubagentStart | Moment::SubagentStop => self.track_subagent(),
            Moment::Stop => self.end_turn(),
            Moment::StopFailure => self.on_api_error(),
            Moment::Interrupt => self.on_interrupt(),
            Moment::SessionEnd => self.on_session_end(),
            _ => Ok(Reply::default()),
        }
    }

    fn answer_without_run(&self, moment: Moment) -> Result<Reply> {
        match moment {
            Moment::UserPromptSubmit => self.on_message_without_run(),
            Moment::PreToolUse if !self.was_paused_in_this_turn()? => self.lint_before_write(),
            Moment::Stop if self.was_paused_in_this_turn()? => self.end_paused_turn(),
            Moment::Stop => self.gate_turn(),
            _ => Ok(Reply::default()),
        }
    }

    fn owns_run(&self) -> bool {
        self.tree.is_driven_by(&self.payload.session_id)
    }

    /// Tells whether the run was paused in the middle of this very turn, as by a message typed
    /// meanwhile.
    fn was_paused_in_this_turn(&self) -> Result<bool> {
        Ok(self.has_paused_run() && self.tree.store.is_runs_prompt(&self.payload.prompt_id)?)
    }

    /// Tells whether this tool call is for the run. A pause does not reach the agent or its
    /// subagents at once.
    fn works_for_run(&self) -> Result<bool> {
        let is_runs_subagent =
            self.has_paused_run() && self.tree.store.is_runs_subagent(&self.payload.agent_id)?;
        Ok(self.owns_run() || is_runs_subagent || self.was_paused_in_this_turn()?)
    }

    fn has_unfinished_run(&self) -> bool {
        self.tree.run().is_some_and(|run| {
            !run.status.is_finished() && run.agent.session_id() == Some(&self.payload.session_id)
        })
    }

    fn has_paused_run(&self) -> bool {
        self.tree.run().is_some_and(|run| {
            run.status == Status::Stopped
                && run.agent.session_id() == Some(&self.payload.session_id)
        })
    }

    fn secrets(&self) -> Secrets {
        Secrets::gather(&[&self.tree.root, &self.tree.folder])
    }

    fn mask(&self, text: &str) -> String {
        self.secrets().scrub(text)
    }

    fn project(&self) -> Result<Project> {
        Project::require(&self.tree.folder)
    }

    fn invocation(&self) -> Invocation {
        invocation(&self.tree.folder, self.payload)
    }

    /// Ends our run with the turn in flight neither judged nor counted. Edits from now on are the user's.
    fn pause(&self, status: Status, reason: Refusal) -> Result<Run> {
        let cause = self.mask(&reason.cause);
        self.invocation().with_engine(&self.project()?, |mut engine| {
            if engine.run().is_driven_by(&self.payload.session_id) {
                // A run blocks just as its turn ends, but the user may have stopped it long after.
                if status == Status::Stopped {
                    // The run must pause even if its tree cannot be read, as on another branch.
                    engine.catch_up().ok();
                }
                engine.pause(Ending::new(status, Refusal { cause, ..reason }))?;
            }
            Ok(engine.into_run())
        })
    }
}

fn invocation(folder: &Path, payload: &Payload) -> Invocation {
    let caller = Caller::Conversation {
        session_id: payload.session_id.to_string(),
        host: payload.host.clone(),
    };
    Invocation { folder: folder.to_owned(), caller, screen: Screen::captured() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let error = catching_panics::<()>(|| panic!("index 0 is out of range")).unwrap_err();
        assert_eq!(error.to_string(), "auto-loop has a bug: index 0 is out of range");
    }
}
