//! `--resume` continues a run, with any new guidance and settings.

use anyhow::{Result, bail};

use crate::cli::args::Cli;
use crate::cli::{Caller, Invocation};
use crate::cycle::{Guidance, Phase, Run};
use crate::dialect::Dialect;
use crate::engine::{Engine, Project, Resumption};
use crate::model::Agent;
use crate::output::Exit;
use crate::refusal::Refusal;
use crate::view;

impl Invocation {
    pub(super) fn resume(&mut self, mut cli: Cli) -> Result<Exit> {
        let guidance = [cli.resume.take().flatten(), cli.request.take()].into_iter().flatten();
        let guidance =
            Some(guidance.collect::<Vec<_>>().join(" ")).filter(|text| !text.trim().is_empty());
        if guidance.is_none() && !cli.criterion.is_empty() {
            bail!(
                Refusal::new(
                    "--criterion says which criteria the guidance is for, and there is no guidance"
                )
                .hint("say what should change: `auto-loop --resume \"guidance\" --criterion N`")
            );
        }
        let guidance = guidance
            .map(|text| Guidance { text, criteria: cli.criterion.iter().copied().collect() });
        let imports = self.imports(&mut cli)?;
        let wants_pr = cli.start.pr;
        if wants_pr {
            self.ensure_user("ask for a pull request")?;
        }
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
        // With no agent the challenge is off by default, and that is no way for an agent to shed it.
        if self.caller == Caller::AgentsShell && found.run.owes_challenge() {
            choices.challenge.get_or_insert(true);
        }
        let is_any_program =
            |agent: &Agent| matches!(agent, Agent::Command { .. } | Agent::Acp { .. });
        if choices.loosen()
            || choices.agent.as_ref().is_some_and(|it| is_any_program(it) && *it != found.run.agent)
        {
            self.ensure_user("change a run's limits, gates, permissions or challenge")?;
        } else if found.run.phase() == Phase::Approve {
            self.ensure_user("approve a plan")?;
        }
        if !found.run.can_resume(guidance.as_ref(), choices.max_iterations) {
            let given = [
                (guidance.is_some(), "the guidance"),
                (choices.strict, "--strict"),
                (!imports.is_empty(), "--import"),
            ];
            for (_, what) in given.into_iter().filter(|(is_given, _)| *is_given) {
                let unused = format!("the run is {}, so {what} was not used", found.run.status);
                self.screen.warn(&view::warning(&unused));
            }
        }
        let plan = || project.plan_pull_request(&found.run, found.run.trunk.branch.as_deref());
        let pull_request = wants_pr.then(plan).transpose()?;
        self.run_engine(&project, |project, listener| {
            let mut engine = Engine::open(project, listener)?;
            engine.resume(Resumption { guidance, choices, imports })?;
            pull_request.map_or(Ok(()), |it| engine.set_pull_request(it))?;
            engine.drive()?;
            Ok(engine.into_run())
        })
    }

    /// Tells whether this shell was opened by the conversation that the run belongs to.
    fn is_owners_shell(&self, run: &Run) -> bool {
        let Agent::Conversation { session_id, host } = &run.agent else { return false };
        self.caller == Caller::AgentsShell && (Dialect::of(host).has_opened_shell)(session_id)
    }
}
