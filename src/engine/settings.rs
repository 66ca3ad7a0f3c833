//! This module makes a run that has not begun. Each setting comes from the flags, else from
//! `auto-loop.toml`, else from detection.

use std::cmp;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use chrono::Utc;

use super::{Project, request_file};
use crate::agents;
use crate::cycle::{Mode, Run, Shard};
use crate::gates::{self, Config};
use crate::model::{
    Agent, Criterion, Evidence, EvidenceKind, GateKind, Gates, Intake, Measure, Unread, WordedBy,
};
use crate::process::Secrets;
use crate::refusal::Refusal;
use crate::request::{self, Format, Item, Request};
use crate::text::{one_line, short};

/// Choices are the settings from one source, such as the flags. `None` leaves a setting as it is.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    pub gates: BTreeMap<GateKind, String>,
    pub agent: Option<Agent>,
    pub agent_args: Vec<String>,
    pub allow: Vec<String>,
    pub refactor: Option<bool>,
    pub challenge: Option<bool>,
    pub strict: bool,
    pub approve: bool,
    pub in_place: bool,
    pub jobs: Option<u32>,
    pub shard: Option<Shard>,
    pub exclusive_gates: bool,
    pub notify: Option<String>,
    pub max_iterations: Option<u32>,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub max_time: Option<Duration>,
    pub turn_timeout: Option<Duration>,
    pub gate_timeout: Option<Duration>,
}

/// A draft is the run that a start would write.
pub struct Draft {
    pub run: Run,
    /// This says why the run could not be driven. A start refuses; a dry run only warns.
    pub obstacle: Option<Refusal>,
}

impl Draft {
    pub fn new(
        root: &Path,
        folder: &Path,
        mode: Mode,
        request: &Request,
        choices: &Choices,
    ) -> Result<Self> {
        request.ensure_workable()?;
        let needs_plan = request.has_unlisted_work && mode != Mode::Iterate;
        let request = if needs_plan { &request.without_criteria() } else { request };
        let (now, secrets) = (Utc::now(), Secrets::gather(&[root, folder]));
        let id = format!("{}-{:03}", now.format("%Y%m%d-%H%M%S"), now.timestamp_subsec_millis());
        let text = secrets.mask(&request.text).into_owned();
        let title = request::title(&secrets.mask(request.name.as_ref().unwrap_or(&text)));
        let mut run = Run::new(id, mode, title, text, now);
        run.intake = intake(request, root, &secrets);
        run.acceptance_criteria = criteria(&request.criteria, &secrets);
        // A request that says itself how it is decided needs no plan.
        let whole = as_one_criterion(&request.text, &secrets);
        if request.criteria.is_empty() && whole[0].measure != Measure::Test {
            run.acceptance_criteria = whole;
        }
        let planned =
            run.acceptance_criteria.iter_mut().filter(|it| request.planned.contains(&it.id));
        planned.for_each(|it| it.worded_by = WordedBy::Agents);
        run.options.is_ordered = request.gives_order;
        choices.shard.map_or(Ok(()), |shard| run.narrow_to(shard))?;
        run.max_iterations = mode.default_limit(run.open_criteria().count());

        let config = Config::load(root, folder)?;
        run.gates = gates::resolve(root, folder, &choices.gates, &config)?;
        let obstacle = choices.resolve(&Choices::from_config(&config, mode), &mut run).err();
        run.commands().for_each(|command| secrets.conceal(command));
        Ok(Self { run, obstacle })
    }
}

impl Choices {
    fn from_config(config: &Config, mode: Mode) -> Self {
        let limit = if mode == Mode::Iterate { config.max_attempts } else { config.max_iterations };
        let command = config.agent_cmd.clone().map(|command| Agent::Command { command });
        let command = command.or(config.agent_acp.clone().map(|command| Agent::Acp { command }));
        Self {
            agent: command.or(config.agent.clone()),
            agent_args: config.agent_args.clone(),
            allow: config.allow.clone(),
            refactor: config.refactor,
            challenge: config.challenge,
            strict: config.strict,
            in_place: config.in_place,
            jobs: config.jobs.filter(|_| mode == Mode::Tdd).map(Into::into),
            exclusive_gates: config.exclusive_gates,
            notify: config.notify.clone(),
            max_iterations: limit.map(Into::into),
            max_cost: config.max_cost,
            max_tokens: config.max_tokens.map(Into::into),
            max_time: config.max_time,
            turn_timeout: config.turn_timeout,
            gate_timeout: config.gate_timeout,
            ..Self::default()
        }
    }

    /// Returns the agent that a resumed run falls back on: the one that it had.
    pub(super) fn recorded(run: &Run, project: &Project) -> Result<Self> {
        let (agent, agent_args) = match &run.agent {
            // The conversation is not here, so a child takes over: the configured one, or its host.
            Agent::Conversation { host, .. } => {
                let config = Config::load(project.root(), &project.folder)?;
                let from_file = Self::from_config(&config, run.mode);
                let same_host =
                    agents::named(&host.name).filter(|_| which::which(&*host.name).is_ok());
                (from_file.agent.or(same_host), from_file.agent_args)
            }
            Agent::Cli { args, .. } => (Some(run.agent.clone()), args.clone()),
            agent => (Some(agent.clone()), Vec::new()),
        };
        Ok(Self { agent, agent_args, ..Self::default() })
    }

    /// Tells whether these could loosen what the user set for a run.
    pub fn loosen(&self) -> bool {
        let times = [self.max_time, self.turn_timeout, self.gate_timeout];
        self.max_iterations.is_some()
            || self.max_cost.is_some()
            || self.max_tokens.is_some()
            || times.iter().any(Option::is_some)
            || self.challenge == Some(false)
            || self.in_place
            || self.notify.is_some()
            || !self.gates.is_empty()
            || !self.allow.is_empty()
            || !self.agent_args.is_empty()
    }

    /// Sets all of `run`'s settings but its gates: to these choices, else to `fallback`'s, else as
    /// they are. Refuses an agent that cannot be driven within the limits that result.
    pub(super) fn resolve(&self, fallback: &Self, run: &mut Run) -> Result<(), Refusal> {
        let (options, limits) = (&mut run.options, &mut run.limits);
        for layer in [fallback, self] {
            run.max_iterations = layer.max_iterations.unwrap_or(run.max_iterations);
            options.refactor = layer.refactor.or(options.refactor);
            options.challenge = layer.challenge.or(options.challenge);
            options.strict |= layer.strict;
            options.allow.extend(layer.allow.iter().cloned());
            options.approve |= layer.approve;
            options.in_place |= layer.in_place;
            options.jobs = layer.jobs.or(options.jobs);
            options.exclusive_gates |= layer.exclusive_gates;
            options.notify = layer.notify.clone().or(options.notify.take());
            limits.max_cost = layer.max_cost.or(limits.max_cost);
            limits.max_tokens = layer.max_tokens.or(limits.max_tokens);
            limits.max_time = layer.max_time.or(limits.max_time);
            limits.turn_timeout = layer.turn_timeout.unwrap_or(limits.turn_timeout);
            limits.gate_timeout = layer.gate_timeout.unwrap_or(limits.gate_timeout);
        }
        let agent = self.resolve_agent(fallback)?;
        if agent.name() != run.agent.name() {
            run.for_each_lane(|run| run.lane.thread = None);
        }
        run.agent = agent;
        self.ensure_jobs_can_run(run)?;
        self.ensure_budget_can_be_kept(run)
    }

    /// Refuses several lanes for an agent that works in the user's tree. A number from the file is passed over there.
    fn ensure_jobs_can_run(&self, run: &Run) -> Result<(), Refusal> {
        let (who, way_out) = match &run.agent {
            _ if self.jobs.is_none_or(|jobs| jobs == 1) || run.wants_lanes() => return Ok(()),
            Agent::Conversation { .. } => {
                ("a conversation is one agent, which works", "run auto-loop in a terminal")
            }
            Agent::None => {
                ("with `--agent none` you work", "choose an agent that auto-loop starts")
            }
            _ => ("with `--in-place` the agent works", "start without `--in-place` and `in_place`"),
        };
        Err(Refusal::new(format!("--jobs needs private lanes, but {who} in your own tree"))
            .hint(format!("leave out --jobs, or {way_out}")))
    }

    /// Returns the agent of these choices, else `fallback`'s, else the first on PATH.
    fn resolve_agent(&self, fallback: &Self) -> Result<Agent, Refusal> {
        let chosen = self.agent.clone().or(fallback.agent.clone()).or_else(agents::first_on_path);
        let mut agent = chosen.ok_or_else(|| {
            let names = agents::host_names().join(", ");
            Refusal::new(format!("no agent was found on PATH ({names})"))
                .hint("install one, name another with `--agent-cmd CMD`, or do the turns yourself with `--agent none`")
        })?;
        let is_fallbacks = fallback.agent.as_ref().is_none_or(|other| other.name() == agent.name());
        match &mut agent {
            Agent::Cli { args, .. } if !self.agent_args.is_empty() => {
                args.clone_from(&self.agent_args)
            }
            Agent::Cli { args, .. } if is_fallbacks => args.clone_from(&fallback.agent_args),
            _ if self.agent_args.is_empty() => {}
            _ => {
                return Err(Refusal::new("--agent-arg is for an agent CLI that auto-loop starts")
                    .hint(
                        "choose one with `--agent NAME`, or put the arguments in `--agent-cmd` or `--agent-acp`",
                    ));
            }
        }
        Ok(agent)
    }

    /// Refuses a budget that the agent's host cannot measure. A budget from the file or the checkpoint is passed over
    /// if another is chosen in its place, or if the user works in person.
    fn ensure_budget_can_be_kept(&self, run: &Run) -> Result<(), Refusal> {
        let is_replaced =
            !run.agent.is_child() || self.max_tokens.is_some() || self.max_time.is_some();
        if is_replaced {
            agents::ensure_usable(&run.agent, self.max_cost, self.max_tokens)
        } else {
            agents::ensure_usable(&run.agent, run.limits.max_cost, run.limits.max_tokens)
        }
    }
}

/// Returns the gates with their secrets concealed, so that they can be shown and stored.
pub(super) fn concealed_gates(
    root: &Path,
    folder: &Path,
    chosen: &BTreeMap<GateKind, String>,
    config: &Config,
) -> Result<Gates> {
    let mut gates = gates::resolve(root, folder, chosen, config)?;
    let secrets = Secrets::gather(&[root, folder]);
    gates.commands.values_mut().for_each(|command| secrets.conceal(command));
    Ok(gates)
}

fn intake(request: &Request, root: &Path, secrets: &Secrets) -> Intake {
    let unread = |it: &Unread| Unread { text: short(&secrets.mask(&it.text), 100), ..*it };
    Intake {
        file: request.file.as_deref().map(|file| request_file::recorded(root, file)),
        issue: request.issue.clone(),
        unread: request.unread.iter().map(unread).collect(),
        background: request.background.as_ref().map(|text| secrets.mask(text).into_owned()),
        left_to_others: 0,
    }
}

pub(super) fn criteria(items: &[Item], secrets: &Secrets) -> Vec<Criterion> {
    let criterion = |(id, item): (u32, &Item)| {
        let description = secrets.mask(&item.description).into_owned();
        let mut criterion = Criterion::open(id, description, measure(&item.description));
        criterion.detail = secrets.mask(&item.detail).into_owned();
        criterion.after.clone_from(&item.after);
        if let Measure::Check(command) = &mut criterion.measure {
            secrets.conceal(command);
        }
        if item.checked {
            criterion.close(Evidence::new(EvidenceKind::Given));
        }
        criterion
    };
    (1..).zip(items).map(criterion).collect()
}

pub(super) fn measure(description: &str) -> Measure {
    match (request::check_command(description), request::named_gates(description)) {
        (Some(command), _) => Measure::Check(command.to_owned()),
        (None, kinds) if kinds.is_empty() => Measure::Test,
        (None, kinds) => Measure::Gates(kinds),
    }
}

/// Returns the agent's list, without its ticks, its checks, its repeats, or gates that must pass
/// anyway.
pub(super) fn agents_plan(project: &Project, secrets: &Secrets) -> Result<Vec<Criterion>> {
    let text = plan_text(project)?;
    let mut items = plan_items(&text)?;
    // "I could not work out what is wanted" must not take the request's place.
    ensure!(items.is_empty() || request::has_list(&text), "it is not a list");
    let mut seen = HashSet::new();
    request::ensure_items_order(&items)?;
    for item in &mut items {
        item.description = request::without_check(&item.description).to_owned();
        item.checked = false;
    }
    let behaviours = request::keeping(&items, |Item { description: text, .. }| {
        !text.is_empty() && measure(text) == Measure::Test && seen.insert(text.clone())
    });
    Ok(criteria(&behaviours, secrets))
}

pub(super) fn as_one_criterion(request: &str, secrets: &Secrets) -> Vec<Criterion> {
    criteria(&[Item { description: one_line(request), ..Item::default() }], secrets)
}

/// Returns the list that the user approved. It is theirs now, so its ticks and checks count.
pub(super) fn approved_plan(project: &Project, secrets: &Secrets) -> Result<Vec<Criterion>> {
    let text = plan_text(project)?;
    // They may have added plain items to the boxes.
    let items = cmp::max_by_key(as_a_section(&text), plan_items(&text)?, Vec::len);
    if items.is_empty() {
        bail!(
            Refusal::new(".auto-loop/criteria.md lists no criteria")
                .hint("write each as `- [ ] what must be so`")
        );
    }
    request::ensure_items_order(&items)?;
    Ok(criteria(&items, secrets))
}

pub(super) fn checklist(criteria: &[Criterion]) -> String {
    criteria
        .iter()
        .map(|it| format!("- [ ] {}\n", request::with_after(&one_line(&it.description), &it.after)))
        .collect()
}

/// Returns the checklist in which the agent is to put the criteria in order.
pub(super) fn numbered_checklist(criteria: &[Criterion]) -> String {
    let line = |it: &Criterion| format!("{}. [ ] {}\n", it.id, one_line(&it.description));
    criteria.iter().map(line).collect()
}

/// Returns `criteria` with the order that the agent has written beside them, and with no other change.
pub(super) fn with_agents_order(
    project: &Project,
    criteria: &[Criterion],
) -> Result<Vec<Criterion>> {
    let items = plan_items(&plan_text(project)?)?;
    ensure!(
        items.len() == criteria.len(),
        "it lists {} criteria, and not {}",
        items.len(),
        criteria.len()
    );
    request::ensure_items_order(&items)?;
    let mut criteria = criteria.to_vec();
    criteria.iter_mut().zip(items).for_each(|(criterion, item)| criterion.after = item.after);
    Ok(criteria)
}

fn plan_text(project: &Project) -> Result<String> {
    Ok(request::decode(&project.store.plan()?.unwrap_or_default())?)
}

fn plan_items(text: &str) -> Result<Vec<Item>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    // The whole file is criteria, so a list without boxes counts too.
    let items = request::parse(text, Format::MARKDOWN)?.criteria;
    Ok(if items.is_empty() { as_a_section(text) } else { items })
}

fn as_a_section(text: &str) -> Vec<Item> {
    let section = request::parse(&format!("Acceptance Criteria:\n{text}"), Format::MARKDOWN);
    section.map(|plan| plan.criteria).unwrap_or_default()
}
