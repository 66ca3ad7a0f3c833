//! The commands that start a run or move it on.

use anyhow::{Result, bail};

use super::args::{Cli, Iterate, Starting};
use super::input::ensure_not_a_command;
use super::{Caller, Exit, Invocation, Screen, notify};
use crate::cycle::{Mode, Phase, Run, Status};
use crate::engine::{self, Choices, Draft, Engine, Event, Existing, Listener, Project, Resumption};
use crate::model::Agent;
use crate::refusal::Refusal;
use crate::request::{self, Item, Request};
use crate::text::{one_line, printable};
use crate::{process, prompt, view};

impl Invocation {
    pub(super) fn start(&mut self, mut cli: Cli) -> Result<Exit> {
        ensure_not_a_command(cli.request.as_deref().unwrap_or_default(), Mode::Tdd, &self.folder)?;
        let request = self.request(cli.request.take(), cli.start.file.as_deref())?;
        let starting = std::mem::take(&mut cli.start);
        self.begin(Mode::Tdd, &request, &self.run_choices(cli)?, &starting)
    }

    pub(super) fn iterate(&mut self, iterate: Iterate) -> Result<Exit> {
        let Iterate { goal, criteria, start, mut driving, max_iterations, gates } = iterate;
        ensure_not_a_command(goal.as_deref().unwrap_or_default(), Mode::Iterate, &self.folder)?;
        driving.max_attempts = driving.max_attempts.or(max_iterations);
        let mut request = self.request(goal.clone(), start.file.as_deref())?;
        let mut choices = self.choices(driving, gates)?;
        choices.max_iterations = choices.max_iterations.or(request::max_attempts(&request.text)?);
        if let (Some(goal), Some(_)) = (goal, &start.file) {
            request.text = format!("{goal}\n\n{}", request.text);
        }
        request.criteria.extend(
            criteria.iter().map(|text| Item { description: one_line(text), checked: false }),
        );
        self.begin(Mode::Iterate, &request, &choices, &start)
    }

    pub(super) fn begin(
        &mut self,
        mode: Mode,
        request: &Request,
        choices: &Choices,
        starting: &Starting,
    ) -> Result<Exit> {
        let project = Project::find(&self.folder)?;
        let root = project.as_ref().map_or(self.folder.as_path(), Project::root);
        let draft = Draft::new(root, &self.folder, mode, request, choices)?;
        if starting.dry_run {
            return self.dry_run(&draft, starting.json);
        }
        if starting.json {
            self.screen.use_json_lines();
        }
        let project = match project {
            Some(project) => project,
            None if fs_err::read_dir(&self.folder)?.next().is_some() => {
                Project::require(&self.folder)?
            }
            None => {
                draft.obstacle.clone().map_or(Ok(()), Err)?;
                let project = Project::init(&self.folder)?;
                self.screen.say(&view::warning("the folder was empty, so `git init` was run"));
                project
            }
        };
        let existing = if starting.force { Existing::Archive } else { Existing::Refuse };
        if starting.force && project.store.read().is_ok_and(|found| found.is_some()) {
            self.ensure_user("force a new run")?;
        }
        self.work(&project, |project, listener| {
            let mut engine = engine::start(project, draft, existing, listener)?;
            engine.drive()?;
            Ok(engine.into_run())
        })
    }

    fn dry_run(&mut self, draft: &Draft, json: bool) -> Result<Exit> {
        if json {
            self.screen.json(&draft.run)?;
        } else {
            self.screen.say(&view::opening::opening(&draft.run));
        }
        if let Some(obstacle) = &draft.obstacle {
            self.screen.warn(&view::warning(&format!("a start would be refused: {obstacle}")));
        }
        Ok(Exit::Ok)
    }

    pub(super) fn resume(&mut self, mut cli: Cli) -> Result<Exit> {
        if cli.start.json {
            self.screen.use_json_lines();
        }
        let guidance = [cli.resume.take().flatten(), cli.request.take()].into_iter().flatten();
        let guidance =
            Some(guidance.collect::<Vec<_>>().join(" ")).filter(|text| !text.trim().is_empty());
        let mut choices = self.run_choices(cli)?;
        let project = Project::require(&self.folder)?;
        project.store.ensure_not_newer()?;
        let Some(found) = project.store.read()? else {
            bail!(
                Refusal::new("there is nothing to resume")
                    .hint("start a run with `auto-loop \"REQUEST\"`")
            );
        };
        if self.is_owners_shell(&found.run) {
            choices.agent.get_or_insert(found.run.agent.clone());
        }
        if choices.loosen() {
            self.ensure_user("change a run's limits, gates or permissions")?;
        } else if found.run.phase == Phase::Approve {
            self.ensure_user("approve a plan")?;
        }
        if guidance.is_some() && !found.run.can_resume(guidance.as_deref(), choices.max_iterations)
        {
            let unused = format!("the run is {}, so the guidance was not used", found.run.status);
            self.screen.warn(&view::warning(&unused));
        }
        self.work(&project, |project, listener| {
            let mut engine = Engine::open(project, listener)?;
            engine.resume(Resumption { guidance, choices })?;
            engine.drive()?;
            Ok(engine.into_run())
        })
    }

    /// Ends the turn of an agent that auto-loop does not drive, given what it last said.
    pub fn step(&mut self, said: &str) -> Result<Exit> {
        let project = Project::require(&self.folder)?;
        let is_agents_shell = self.caller == Caller::AgentsShell;
        self.work(&project, |project, listener| {
            let mut engine = Engine::open(project, listener)?;
            if is_agents_shell
                && engine.run().awaits_agent()
                && engine.run().agent.session_id().is_some()
            {
                bail!(
                    Refusal::new("this run's turns are judged when its conversation's agent stops")
                        .hint("end your turn, and the next instruction follows")
                );
            }
            engine.step(said)?;
            Ok(engine.into_run())
        })
    }

    pub(super) fn accept(&mut self, ids: &[u32]) -> Result<Exit> {
        self.ensure_user("accept a review item")?;
        let project = Project::require(&self.folder)?;
        let (ending, run) = self.with_engine(&project, |mut engine| {
            engine.accept(ids).map(|ending| (ending, engine.into_run()))
        })?;
        self.screen.board(&run);
        Ok(ending.map_or(Exit::Ok, Exit::from))
    }

    pub(super) fn undo(&mut self) -> Result<Exit> {
        self.ensure_user("undo a cycle")?;
        let project = Project::require(&self.folder)?;
        let text = match self.with_engine(&project, |mut engine| engine.undo())? {
            None => "There are no unfinished edits to drop.\n".to_owned(),
            Some(undone) => view::board::undone(&undone, project.root()),
        };
        self.screen.say(&text);
        Ok(Exit::Ok)
    }

    pub(super) fn archive(&mut self) -> Result<Exit> {
        self.ensure_user("archive a run")?;
        let folder = engine::archive(&Project::require(&self.folder)?)?;
        let text = folder
            .map_or("There is nothing to archive.".to_owned(), |to| format!("Archived in {to}"));
        self.screen.say(&(printable(&text) + "\n"));
        Ok(Exit::Ok)
    }

    pub(super) fn stop(&mut self) -> Result<Exit> {
        let project = Project::require(&self.folder)?;
        let when = match project.run_in_progress()?.agent {
            Agent::None => "at the next `auto-loop step`; edits until then are the run's",
            _ => "when the turn in flight has been judged",
        };
        project.store.ask_to_stop()?;
        self.screen.say(&format!("The run will stop {when}. `auto-loop --resume` continues it.\n"));
        Ok(Exit::Ok)
    }

    pub fn with_engine<T>(
        &mut self,
        project: &Project,
        work: impl FnOnce(Engine) -> Result<T>,
    ) -> Result<T> {
        work(Engine::open(project, &mut listener(&mut self.screen, project))?)
    }

    /// Lets the engine work, then gives the agent its instruction or the user the board.
    fn work(
        &mut self,
        project: &Project,
        work: impl for<'a> FnOnce(&'a Project, Listener<'a>) -> Result<Run>,
    ) -> Result<Exit> {
        process::catch_signals()?;
        let run = work(project, &mut listener(&mut self.screen, project))?;
        if run.awaits_agent() {
            process::crash_point("before-instruction");
            self.screen.instruct(&run, prompt::instruction(&run));
            project.store.note_instruction_given()?;
        } else {
            self.screen.board(&run);
        }
        Ok(match process::check_interrupted() {
            Err(signal) if run.status == Status::Stopped => Exit::from(&signal),
            _ => run.status.into(),
        })
    }

    /// Whether this shell was opened by the conversation that the run belongs to.
    fn is_owners_shell(&self, run: &Run) -> bool {
        let session_id = std::env::var("CLAUDE_CODE_SESSION_ID");
        self.caller == Caller::AgentsShell
            && session_id.is_ok_and(|id| run.agent.session_id() == Some(&id))
    }

    pub(super) fn ensure_user(&self, what: &str) -> Result<(), Refusal> {
        if self.caller != Caller::AgentsShell {
            return Ok(());
        }
        Err(Refusal::new(format!("only the user may {what}, and this is an agent's shell")).hint(
            "the user can do it in a terminal of their own, or with /auto-loop in Claude Code",
        ))
    }
}

fn listener(screen: &mut Screen, project: &Project) -> impl FnMut(&Run, &Event) {
    |run, event| {
        screen.show(run, event);
        if let Err(error) = notify::of(run, event, project) {
            screen.warn(&view::warning(&format!("--notify failed: {error:#}")));
        }
    }
}
