//! The commands that move a run on reach the engine through here, so its events are shown alike.

use anyhow::Result;

use super::{Invocation, notify};
use crate::cycle::{Run, Status};
use crate::engine::{Engine, Event, Listener, Project};
use crate::output::{Exit, Screen};
use crate::{process, prompt, view};

impl Invocation {
    pub fn with_engine<T>(
        &mut self,
        project: &Project,
        work: impl FnOnce(Engine) -> Result<T>,
    ) -> Result<T> {
        work(Engine::open(project, &mut listener(&mut self.screen, project))?)
    }

    /// Lets the engine work, then gives the agent its instruction or the user the board.
    pub(super) fn run_engine(
        &mut self,
        project: &Project,
        work: impl for<'a> FnOnce(&'a Project, Listener<'a>) -> Result<Run>,
    ) -> Result<Exit> {
        process::catch_signals()?;
        let run = work(project, &mut listener(&mut self.screen, project))?;
        let mut concluded = Ok(());
        if run.awaits_agent() {
            process::crash_point("before-instruction");
            self.screen.instruct(&run, prompt::instruction(&run));
            project.store.note_instruction_given()?;
        } else {
            concluded = self.conclude(project, &run);
        }
        if run.status.is_finished() {
            project.tidy_up()?;
        }
        concluded?;
        Ok(match process::check_interrupted() {
            Err(signal) if run.status == Status::Stopped => Exit::from(&signal),
            _ => run.status.into(),
        })
    }

    /// Publishes a run that has ended, if the user asked for that, and shows the board even if that fails.
    pub fn conclude(&mut self, project: &Project, run: &Run) -> Result<()> {
        // Whoever presses Ctrl-C wants nothing more to happen.
        let has_ended = run.status != Status::InProgress && process::check_interrupted().is_ok();
        let published = (has_ended && run.pull_request.is_some()).then(|| {
            self.with_engine(project, |mut engine| {
                engine.publish(view::github::description).map(|()| engine.into_run())
            })
        });
        self.screen.board(published.iter().flatten().next().unwrap_or(run));
        published.transpose().map(drop)
    }
}

fn listener(screen: &mut Screen, project: &Project) -> impl FnMut(&Run, &Event) {
    |run, event| {
        screen.show(run, event);
        if let Err(error) = notify::on_event(run, event, project) {
            screen.warn(&view::warning(&format!("--notify failed: {error:#}")));
        }
    }
}
