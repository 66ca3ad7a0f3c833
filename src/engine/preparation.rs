//! Makes the facts ready for a judgement, with what the last turn left outside the tree: a plan, an order or new gates.

use anyhow::Result;

use super::{Engine, Event, settings};
use crate::cycle::Phase;
use crate::gates::Config;
use crate::model::{Criterion, Finding, GateKind};
use crate::refusal::Refusal;

impl Engine<'_> {
    pub(super) fn prepare_facts(&mut self) -> Result<()> {
        self.drop_outdated_results()?;
        let (users, run) = (self.users(), &mut self.run);
        // Until the baseline is over, the tree differs from `base` only by what its gates wrote.
        let now =
            if run.lane.phase == Phase::Baseline { &run.lane.base } else { &run.lane.snapshot };
        self.facts.reset_to(now.clone());
        self.gatherer.ran_live.clear();
        (self.rewrites, self.restarts) = (0, 0);
        if run.lane.turn.ended().is_none() {
            self.facts.trust_baseline();
            if run.lane.phase != Phase::Approve {
                return Ok(());
            }
        }
        match run.lane.phase {
            Phase::Plan if run.is_ordering() => self.take_agents_order(),
            Phase::Plan => self.take_agents_plan(),
            Phase::Approve => self.facts.plan = settings::approved_plan(users, &self.secrets)?,
            Phase::Red if run.gates.command(GateKind::Test).is_none() => self.find_gates()?,
            _ => {}
        }
        Ok(())
    }

    /// Reads the plan that the agent wrote. If it cannot be used, the request is the one criterion.
    fn take_agents_plan(&mut self) {
        let plan = settings::agents_plan(self.project, &self.secrets).unwrap_or_else(|error| {
            let reason = self.secrets.scrub(&format!("{error:#}"));
            self.emit(Event::PlanDropped { reason });
            Vec::new()
        });
        self.facts.plan = if plan.is_empty() {
            settings::as_one_criterion(&self.run.request, &self.secrets)
        } else {
            plan.into_iter().map(Criterion::planned).collect()
        };
    }

    /// Reads the order that the agent gave the criteria. If it cannot be used, they are taken as independent.
    fn take_agents_order(&mut self) {
        let criteria = self.run.acceptance_criteria.clone();
        self.facts.plan =
            settings::with_agents_order(self.project, &criteria).unwrap_or_else(|error| {
                self.emit(Event::OrderDropped {
                    reason: self.secrets.scrub(&format!("{error:#}")),
                });
                criteria
            });
    }

    /// Adds the gates that RED has set up to those that are fixed already.
    fn find_gates(&mut self) -> Result<()> {
        self.run.begin_gate_trial();
        let (gates, project) = (&mut self.run.gates, self.project);
        let folder = project.root().join(gates.folder.to_path());
        let folder = if gates.commands.is_empty() { &project.folder } else { &folder };
        let dropped = gates.dropped.iter().map(|kind| (*kind, String::new()));
        let fixed = gates.commands.clone().into_iter().chain(dropped).collect();
        match Config::load(project.root(), folder) {
            Ok(config) => {
                *gates = settings::concealed_gates(project.root(), folder, &fixed, &config)?
            }
            Err(error) => {
                let hints = error.downcast_ref().map_or(&[][..], |it: &Refusal| &it.hints);
                let mistake = format!("{error:#}\n{}", hints.join("\n"));
                let mistake = Finding::command(Config::FILE_NAME, self.secrets.mask(&mistake));
                self.facts.bad_settings = Some(mistake);
            }
        }
        Ok(())
    }
}
