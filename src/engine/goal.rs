//! This module takes an `iterate` goal at its word: it finds the gates that the goal means, and
//! makes criteria of them where the user gave none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Draft, Reports};
use crate::cycle::{Mode, Run};
use crate::ecosystems::{TOOLS, Tool};
use crate::gates;
use crate::model::{Class, Criterion, GateKind, Measure};
use crate::refusal::Refusal;
use crate::request::{self, Intent};
use crate::text::some_of;

const ASK_FOR_CRITERIA: &str =
    "say how with `--criteria \"TEXT\"`; end it in (check: `CMD`) to have a command decide";

impl Draft {
    /// Returns the draft with an obstacle, if no gate can decide what its `iterate` goal names.
    #[must_use]
    pub fn bound_to_its_goal(mut self, root: &Path) -> Self {
        if self.run.mode == Mode::Iterate {
            self.obstacle =
                GateWords::read(&self.run, root).bind(&mut self.run).err().or(self.obstacle);
        }
        self
    }
}

/// This holds the words of each gate's command, and of the scripts that it calls.
pub struct GateWords(BTreeMap<GateKind, BTreeSet<String>>);

impl GateWords {
    pub fn read(run: &Run, root: &Path) -> Self {
        let (folder, commands) = (root.join(run.gates.folder.to_path()), run.gates.commands.iter());
        Self(commands.map(|(kind, line)| (*kind, gates::words_behind(line, &folder))).collect())
    }

    /// Points each criterion such as "mypy passes" at the gate that runs its tool. Refuses a run
    /// that would be decided by a gate which it lacks, or by one that runs another tool.
    fn bind(&self, run: &mut Run) -> Result<(), Refusal> {
        if run.acceptance_criteria.is_empty() && !is_refactor(&request::goal_words(&run.request)) {
            self.meant_by(&request::goal_words(&run.request))?;
        }
        for criterion in run.acceptance_criteria.iter_mut().filter(|it| it.is_open()) {
            let names_tool = !request::named_in(&criterion.description).tools.is_empty();
            if names_tool && matches!(criterion.measure, Measure::Gates(_)) {
                criterion.measure =
                    Measure::Gates(self.meant_by(&criterion.description)?.into_iter().collect());
            }
        }
        Ok(())
    }

    /// Returns the criteria of a goal that came with none, given what the gates show at the start.
    pub fn criteria(&self, request: &str, reports: &Reports) -> Result<Vec<Criterion>, Refusal> {
        let goal = request::goal_words(request);
        let is_refactor = is_refactor(&goal);
        let failing = reports.iter().filter(|(_, report)| report.class() > Class::Pass);
        let failing: BTreeSet<_> = failing.map(|(kind, _)| *kind).collect();
        let mut meant = self.meant_by(&goal).unwrap_or_default();
        // People also call all of the gates together "the build".
        meant.retain(|kind| *kind != GateKind::Build || failing.contains(kind));
        let gates = if meant.is_empty() && !is_refactor { failing } else { &meant & &failing };
        if gates.is_empty() && !is_refactor {
            let cause = match some_of(&meant, meant.len()) {
                names if names.is_empty() => "no gate fails".to_owned(),
                names => format!("what the goal names ({names}) passes already"),
            };
            let cause = format!("{cause}, so there is nothing to tell when the goal is met");
            return Err(Refusal::new(cause).hint(ASK_FOR_CRITERIA));
        }
        let of_gate = |kind| (format!("{kind} passes"), Measure::Gates(vec![kind]));
        let all = is_refactor.then_some((goal, Measure::Test)).into_iter();
        let all = (1..).zip(all.chain(gates.into_iter().map(of_gate)));
        Ok(all.map(|(id, (words, measure))| Criterion::open(id, words, measure)).collect())
    }

    fn meant_by(&self, words: &str) -> Result<BTreeSet<GateKind>, Refusal> {
        let named = request::named_in(words);
        let by_tool = named.tools.iter().map(|tool| self.gate_running(tool).map(Some));
        let by_job = named.gates.iter().map(|kind| self.gate_doing(*kind));
        by_tool.chain(by_job).filter_map(Result::transpose).collect()
    }

    fn gate_running(&self, tool: &Tool) -> Result<GateKind, Refusal> {
        let Tool { name, kind, command } = tool;
        let mut candidates = [kind].into_iter().chain(self.0.keys());
        if let Some(found) = candidates.find(|kind| self.runs(**kind, tool)) {
            return Ok(*found);
        }
        if self.0.get(kind).is_some_and(|words| may_run_anything(*kind, words)) {
            return Ok(*kind);
        }
        Err(Refusal::new(format!("no gate runs {name}, so nothing would tell when it passes"))
            .hint(format!("make it the {kind} gate: add `--{kind} '{command}'`, or set `{kind}` in auto-loop.toml"))
            .hint(format!("or keep the gates, and add --criteria '{name} passes (check: `{command}`)'")))
    }

    /// Returns the gate that does the job of `kind`. A compiler checks types, and a linter's script may.
    fn gate_doing(&self, kind: GateKind) -> Result<Option<GateKind>, Refusal> {
        let has = |kind: &GateKind| self.0.contains_key(kind);
        let does_it =
            |gate: &GateKind| TOOLS.iter().any(|tool| tool.kind == kind && self.runs(*gate, tool));
        let found = (Some(kind).filter(has))
            .or_else(|| self.0.keys().copied().find(does_it))
            .or(Some(GateKind::Build).filter(|it| kind == GateKind::Typecheck && has(it)));
        if found.is_some() || kind == GateKind::Build {
            return Ok(found);
        }
        Err(Refusal::new(format!("the goal is about the {kind} gate, and there is none"))
            .hint(format!("give one with `--{kind} CMD`, or set `{kind}` in auto-loop.toml"))
            .hint(format!("or {ASK_FOR_CRITERIA}")))
    }

    fn runs(&self, gate: GateKind, tool: &Tool) -> bool {
        self.0.get(&gate).into_iter().flatten().any(|word| tool.is_started_by(word))
    }
}

/// Tells whether a gate hands over to a program whose own settings say which tools run.
fn may_run_anything(kind: GateKind, words: &BTreeSet<String>) -> bool {
    const DELEGATES: &str = "pre-commit prek tox nox hatch poe task rake turbo nx lerna next ng react-scripts vue-cli-service";
    let runs_known_tool = (TOOLS.iter().filter(|tool| tool.kind == kind))
        .any(|tool| words.iter().any(|word| tool.is_started_by(word)));
    !runs_known_tool && DELEGATES.split(' ').any(|program| words.contains(program))
}

/// A goal that names no code, such as "Remove the unused imports", is left to the gates that fail.
fn is_refactor(goal: &str) -> bool {
    matches!(request::intent(goal), Some(Intent::Refactor(asked)) if !asked.names.is_empty())
}
