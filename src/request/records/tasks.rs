//! This module turns task records into criteria, in the order in which they are to be taken.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::iter::successors;

use serde_json::Value;

use super::fields::{self, Nesting, State, TaskRecord, TaskReference};
use super::lists::List;
use crate::model::Unread;
use crate::refusal::Refusal;
use crate::request::{Item, MAX_SHARED_DETAIL_BYTES, Request, ensure_fits, meaning, order};
use crate::text::{clip, short};

/// No task has more tasks above it than this, which also ends a circle of parents.
const MAX_ANCESTORS: usize = 16;

struct Task<'a> {
    record: TaskRecord<'a>,
    /// This is its id, which for a subtask begins with its parent's: "3.2".
    id: Option<String>,
    title: String,
    state: State,
    /// This is the index of the list that it is in. Two lists may use the same ids.
    list: usize,
    parent: Option<usize>,
    place: Nesting,
    parts: Vec<usize>,
    links: Vec<TaskReference>,
    /// These tasks say that they block it.
    blockers: Vec<usize>,
}

#[derive(Default)]
struct Tasks<'a> {
    all: Vec<Task<'a>>,
    /// These are the tasks that each id or title names.
    named: HashMap<String, Vec<usize>>,
    top_level_ids: HashSet<String>,
}

pub fn read(lists: &[List]) -> Result<Request, Refusal> {
    let ids = lists.iter().flat_map(|list| &list.records).filter_map(|(_, record)| record.id());
    let mut tasks = Tasks { top_level_ids: ids.collect(), ..Tasks::default() };
    for (index, list) in lists.iter().enumerate() {
        for (number, &(key, record)) in (1..).zip(&list.records) {
            let state = record.state().or(list.state).unwrap_or(State::Open);
            let task = Task::new(record, record.id().or(key.map(str::to_owned)), state, index);
            tasks.add(task, number)?;
        }
    }
    tasks.follow_links();
    let all = || 0..tasks.all.len();
    let mut is_criterion: Vec<_> = tasks.all.iter().map(|task| tasks.is_criterion(task)).collect();
    ensure_fits(0, is_criterion.iter().filter(|it| **it).count())?;

    let awaited = all().map(|at| tasks.awaited(at)).collect::<Result<Vec<_>, _>>()?;
    let after: Vec<_> = all().map(|at| tasks.after(at, &awaited[at])).collect();
    let after: Vec<_> = after.iter().map(Vec::as_slice).collect();
    order::ensure_no_circle(&after, |number| tasks.all[order::at(number)].name())?;
    let mut unread = tasks.unwanted();
    for (at, cause) in tasks.held_up(&awaited) {
        if std::mem::take(&mut is_criterion[at]) {
            let (task, cause) = (tasks.all[at].name(), tasks.all[cause].name());
            unread.push(format!("{task}, which waits for {cause}, which is put off"));
        }
    }
    let kept: Vec<_> = all().filter(|at| is_criterion[*at]).collect();
    let items = kept.iter().zip(order::among(&after, &is_criterion));
    let items = items.map(|(at, after)| Item { after, ..tasks.item(*at) }).collect();
    let priorities: Vec<_> = kept.iter().map(|at| tasks.priority(*at)).collect();
    let mut criteria = order::by_priority(items, &priorities);
    order::pass_over_gates(&mut criteria);
    let gives_order = tasks.all.iter().any(|it| it.record.gives_order() || !it.blockers.is_empty());
    let unread =
        unread.into_iter().map(|text| Unread { line: None, last_line: None, text }).collect();
    Ok(Request { criteria, gives_order, unread, ..Request::default() })
}

impl<'a> Task<'a> {
    fn new(record: TaskRecord<'a>, id: Option<String>, state: State, list: usize) -> Self {
        let title = record.title().unwrap_or_default();
        Self {
            record,
            id,
            title,
            state,
            list,
            parent: None,
            place: Nesting::TopLevel,
            parts: Vec::new(),
            links: record.links(),
            blockers: Vec::new(),
        }
    }

    fn name(&self) -> String {
        let title = short(&self.title, 60);
        match &self.id {
            Some(id) => format!("task {} (\"{title}\")", short(id, 60)),
            None => format!("task \"{title}\""),
        }
    }
}

impl<'a> Tasks<'a> {
    /// Adds the task that is `number` in its list, with its criteria and subtasks.
    fn add(&mut self, task: Task<'a>, number: usize) -> Result<(), Refusal> {
        let (at, record, list, state) = (self.all.len(), task.record, task.list, task.state);
        // Tasks under a phase keep ids that hold across the file.
        let is_in_phase = task.parent.is_some_and(|it| self.all[it].record.is_phase());
        let names =
            [task.id.clone(), record.id().filter(|_| is_in_phase), Some(task.title.clone())];
        for name in names.into_iter().flatten().filter(|_| task.place != Nesting::Criterion) {
            self.named.entry(name).or_default().push(at);
        }
        if let Some(parent) = task.parent {
            self.all[parent].parts.push(at);
        }
        self.all.push(task);
        for (place, _, parts) in record.parts() {
            let is_filled = |value: &&Value| {
                value.is_object() || value.is_array() || fields::line(value).is_some()
            };
            for (number, value) in (1..).zip(parts.iter().filter(is_filled)) {
                if let Some(id) = value.as_str().filter(|it| self.top_level_ids.contains(*it)) {
                    self.all[at].links.push(TaskReference::WaitsFor(id.to_owned()));
                    continue;
                }
                let part = TaskRecord(value);
                let state = part.state().filter(|_| state.is_wanted()).unwrap_or(state);
                let id = part.id().map(|id| self.qualified(at, &id));
                let mut task = Task { parent: Some(at), place, ..Task::new(part, id, state, list) };
                if task.title.is_empty() && place == Nesting::Criterion {
                    // This is a criterion in several fields, such as `given`, `when` and `then`.
                    task.title = fields::line(&part.detail().into()).unwrap_or_default();
                }
                self.add(task, number)?;
            }
        }
        let task = &self.all[at];
        if task.title.is_empty() && task.parts.is_empty() && state.is_wanted() {
            let within = task.parent.map(|parent| format!(" of {}", self.all[parent].name()));
            let noun = if task.place == Nesting::Criterion { "criterion" } else { "task" };
            let cause = format!(
                "{noun} {number}{} has no `title` or `description`",
                within.unwrap_or_default()
            );
            return Err(Refusal::new(cause).hint("give it one, or remove it"));
        }
        Ok(())
    }

    /// Returns a bare number as a subtask of `parent` would have it: "2" under task 3 is "3.2".
    fn qualified(&self, parent: usize, id: &str) -> String {
        match &self.all[parent].id {
            Some(parent) if id.bytes().all(|byte| byte.is_ascii_digit()) => {
                format!("{parent}.{id}")
            }
            _ => id.to_owned(),
        }
    }

    /// Records each link that a task gives on behalf of another: to its parent, and to what it blocks.
    fn follow_links(&mut self) {
        for at in 0..self.all.len() {
            let (mut parent, mut blocked) = (None, Vec::new());
            for link in &self.all[at].links {
                match link {
                    TaskReference::PartOf(name) => {
                        parent = parent.or(self.find(at, name).first().copied())
                    }
                    TaskReference::Blocks(name) => blocked.extend(self.find(at, name)),
                    TaskReference::WaitsFor(_) => {}
                }
            }
            blocked.into_iter().for_each(|other| self.all[other].blockers.push(at));
            if let (Some(parent), None) = (parent, self.all[at].parent) {
                self.all[at].parent = Some(parent);
                self.all[parent].parts.push(at);
            }
        }
    }

    /// Returns the tasks that the one at `from` means by `name`: its siblings, else those of its
    /// list, else any. It means itself only if there is no other.
    fn find(&self, from: usize, name: &str) -> Vec<usize> {
        let task = &self.all[from];
        let named = |name: &str| self.named.get(name).map_or(&[][..], Vec::as_slice);
        let sibling = task.parent.map(|parent| self.qualified(parent, name));
        let (siblings, others) = (sibling.as_deref().map_or(&[][..], named), named(name));
        let is_near = |at: &usize| *at != from && self.all[*at].list == task.list;
        let candidates: [Vec<usize>; 4] = [
            siblings.iter().copied().filter(is_near).collect(),
            others.iter().copied().filter(is_near).collect(),
            siblings.iter().chain(others).copied().filter(|at| *at == from).collect(),
            others.to_vec(),
        ];
        candidates.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// Returns the task at `at`, and then those that it is part of.
    fn lineage(&self, at: usize) -> impl Iterator<Item = usize> {
        successors(Some(at), |at| self.all[*at].parent).take(MAX_ANCESTORS)
    }

    /// Tells whether the task needs proof of its own. One that only groups its parts does not, unless
    /// it is open and none of them is. A part that names a gate shows nothing of the task.
    fn is_criterion(&self, task: &Task) -> bool {
        let parts = task.parts.iter().map(|at| &self.all[*at]);
        let parts: Vec<_> = parts.filter(|it| !meaning::names_gate(&it.title)).collect();
        let is_group = !task.record.has_criteria_in_prose()
            && (task.record.is_epic() || parts.iter().any(|it| it.place != Nesting::TopLevel));
        let is_covered = parts.iter().any(|it| it.state == State::Open || it.state == task.state);
        let is_left_open =
            task.record.state().is_some() || parts.iter().all(|it| !it.state.is_wanted());
        task.state.is_wanted()
            && !task.title.is_empty()
            && !(is_group && (is_covered || !is_left_open))
    }

    /// Returns the tasks that this one, or a task above it, depends on.
    fn awaited(&self, at: usize) -> Result<BTreeSet<usize>, Refusal> {
        let mut awaited = BTreeSet::new();
        for holder in self.lineage(at) {
            let mut others = self.all[holder].blockers.clone();
            for link in &self.all[holder].links {
                let TaskReference::WaitsFor(name) = link else { continue };
                let found = self.find(holder, name);
                // Nothing is left to wait for once a task is done.
                if found.is_empty() && self.all[at].state == State::Open {
                    return Err(order::unknown(&self.all[holder].name(), name));
                }
                others.extend(found);
            }
            // A task and its own parts are in order already.
            let is_in_line = |other: usize| {
                self.lineage(other).skip(1).any(|it| it == holder)
                    || self.lineage(holder).skip(1).any(|it| it == other)
            };
            awaited.extend(others.into_iter().filter(|other| !is_in_line(*other)));
        }
        Ok(awaited)
    }

    /// Returns the numbers of all that the task comes after. A task's criteria come after its subtasks.
    fn after(&self, at: usize, awaited: &BTreeSet<usize>) -> Vec<u32> {
        let task = &self.all[at];
        let judged = task.parent.filter(|_| task.place == Nesting::Criterion);
        let siblings = judged.iter().flat_map(|parent| &self.all[*parent].parts);
        let subtasks = siblings.filter(|it| self.all[**it].place != Nesting::Criterion);
        let after: BTreeSet<_> = task.parts.iter().chain(subtasks).chain(awaited).collect();
        after.into_iter().map(|it| order::number(*it)).collect()
    }

    /// Returns each open task that cannot be finished before one that is put off, together with that one.
    fn held_up(&self, awaited: &[BTreeSet<usize>]) -> BTreeMap<usize, usize> {
        let mut held = BTreeMap::new();
        loop {
            let cause = |at: usize| {
                let deferred =
                    awaited[at].iter().find(|it| self.all[**it].state == State::Deferred);
                let mut earlier = awaited[at].iter().chain(&self.all[at].parts);
                Some((at, *deferred.or(earlier.find_map(|it| held.get(it)))?))
            };
            let open = (0..self.all.len()).filter(|at| self.all[*at].state == State::Open);
            let more: Vec<_> = open.filter(|at| !held.contains_key(at)).filter_map(cause).collect();
            if more.is_empty() {
                return held;
            }
            held.extend(more);
        }
    }

    /// Returns the task's priority, or else that of the nearest above it. With none, it comes last.
    fn priority(&self, at: usize) -> f64 {
        self.lineage(at).find_map(|at| self.all[at].record.priority()).unwrap_or(f64::INFINITY)
    }

    fn item(&self, at: usize) -> Item {
        let task = &self.all[at];
        let parent = task.parent.map(|at| &self.all[at].title).filter(|title| !title.is_empty());
        let description = match parent {
            Some(parent) if task.place == Nesting::Subtask => {
                format!("{}: {}", clip(parent, 200), task.title)
            }
            _ => task.title.clone(),
        };
        let above =
            self.lineage(at).skip(1).map(|at| &self.all[at]).filter(|it| !it.title.is_empty());
        let above = above.flat_map(|it| [format!("Part of: {}", it.title), it.record.detail()]);
        let above = clip(
            above.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n").as_str(),
            MAX_SHARED_DETAIL_BYTES,
        );
        let detail = format!("{}\n{above}", task.record.detail()).trim().to_owned();
        Item { description, checked: task.state == State::Done, detail, after: Vec::new() }
    }

    fn unwanted(&self) -> Vec<String> {
        let is_wanted = |at: usize| self.all[at].state.is_wanted();
        let outermost =
            self.all.iter().filter(|it| !it.state.is_wanted() && it.parent.is_none_or(is_wanted));
        outermost
            .map(|it| format!("{}, which is cancelled, put off or no task", it.name()))
            .collect()
    }
}
