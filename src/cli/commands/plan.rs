//! `plan` prints a request with its criteria and their order, as a file that a start reads.

use anyhow::{Result, bail};

use crate::cli::Invocation;
use crate::cli::args::{GateFlags, Plan};
use crate::cli::input::ensure_not_a_command;
use crate::cycle::{Mode, Run};
use crate::engine::{self, Draft, Event, Project};
use crate::model::CriterionState;
use crate::output::Exit;
use crate::refusal::Refusal;
use crate::request::{self, Format};
use crate::{process, view};

impl Invocation {
    pub(super) fn plan(&mut self, flags: Plan) -> Result<Exit> {
        let run = if flags.current { self.planned_run()? } else { self.planned_request(flags)? };
        let plan = request::write_plan(&run.request, &run.acceptance_criteria);
        // A plan that a start would refuse, as for its size, is refused now.
        request::parse(&plan, Format::of(None, &plan))?.ensure_workable()?;
        self.screen.raw(plan.as_bytes());
        Ok(Exit::Ok)
    }

    fn planned_run(&mut self) -> Result<Run> {
        let run = self.read_run(&Project::store_of(&self.folder)?)?.ok_or_else(engine::no_run)?;
        if run.options.shard.is_some() || run.acceptance_criteria.is_empty() {
            bail!(
                Refusal::new("this run does not have all of its request's criteria")
                    .hint("give the request itself: `auto-loop plan --file PATH`")
            );
        }
        let skipped =
            run.acceptance_criteria.iter().filter(|it| it.state() == CriterionState::Skipped);
        for id in skipped.map(|it| it.id) {
            self.screen.warn(&view::warning(&format!(
                "criterion {id} is skipped here and open in the plan; `auto-loop --skip {id}` drops it from a new run"
            )));
        }
        Ok(run)
    }

    fn planned_request(&mut self, flags: Plan) -> Result<Run> {
        ensure_not_a_command(
            flags.request.as_deref().unwrap_or_default(),
            Some("plan"),
            &self.folder,
        )?;
        let request = self.request(flags.request, flags.file.as_deref(), flags.issue.as_ref())?;
        let choices = self.choices(flags.driving, GateFlags::default())?;
        let project = Project::find(&self.folder)?;
        let root = project.as_ref().map_or(self.folder.as_path(), Project::root);
        let Draft { run, obstacle } =
            Draft::new(root, &self.folder, Mode::Tdd, &request, &choices)?;
        for unread in &run.intake.unread {
            self.screen.warn(&view::warning(&format!("not read as a criterion: {unread}")));
        }
        if !engine::needs_plan_turn(&run) {
            return Ok(run);
        }
        if !run.agent.is_child() {
            if run.acceptance_criteria.is_empty() {
                bail!(
                    Refusal::new(
                        "the request lists no criteria, and there is no agent to list them"
                    )
                    .hint("add a checklist to it, or choose an agent with `--agent NAME`")
                );
            }
            let unordered = "no agent can order the criteria, so they are taken as independent";
            self.screen.warn(&view::warning(unordered));
            return Ok(run);
        }
        obstacle.map_or(Ok(()), Err)?;
        process::catch_signals()?;
        engine::take_plan_turn(project.as_ref(), run, &mut |run, event| {
            if !matches!(event, Event::Planned) {
                self.screen.warn(&view::progress::line(run, event, run.spent.seconds));
            }
        })
    }
}
