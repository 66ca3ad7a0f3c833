//! The engine gathers facts, asks `cycle`, carries out its answer, and saves.
//!
//! Every step with an effect is recorded before it is taken and can be taken twice. That is all
//! that crash recovery is.

mod advance;
mod always_on;
mod baseline;
mod commit;
mod drive;
mod event;
mod event_sink;
mod exchange;
mod gate_lock;
mod gate_runner;
mod gather;
mod goal;
mod in_place;
mod inspect;
mod lanes;
mod outside_trees;
mod pins;
mod plan;
mod preparation;
mod project;
mod pull_request;
mod recording;
mod request_file;
mod resume;
mod settings;
mod settle;
mod start;

use std::time::{Instant, SystemTime};

pub use always_on::always_on_gates;
use anyhow::Result;
use chrono::Utc;
pub use event::{Event, Task};
pub use exchange::{Exported, Offers, is_export};
pub use in_place::Undone;
pub use inspect::{Reports, check, verify};
pub use lanes::{WORKER_ARG, worker_main};
pub use plan::{needs_plan_turn, take_plan_turn};
pub use project::{Project, no_run};
pub use resume::Resumption;
pub use settings::{Choices, Draft};
pub use start::{Existing, Remains, archive, start};

use self::event_sink::EventSink;
use self::gather::FactGatherer;
use self::lanes::Worker;
use crate::cycle::{AtWork, Facts, Lane, Run, Status};
use crate::model::{CommitId, TreeId};
use crate::process::{self, Secrets};
use crate::repo::{IgnoredAt, Snapshot, is_secret};
use crate::store::{Locked, Origin};

/// A listener is told of everything that happens, with the run as it then stands.
pub type Listener<'a> = &'a mut dyn FnMut(&Run, &Event);

/// An engine holds a run under its lock.
pub struct Engine<'a> {
    /// For a worker, this is its lane's checkout.
    project: &'a Project,
    worker: Option<Worker<'a>>,
    locked: Locked<'a>,
    run: Run,
    facts: Facts,
    secrets: Secrets,
    gatherer: FactGatherer<'a>,
    events: EventSink<'a>,
    origin: Origin,
    /// This is set if this process has started the run.
    is_just_started: bool,
    /// This is when the last child of a driver that died ended.
    death: Option<SystemTime>,
    /// This is the same time, if that child was a gate.
    gates_died: Option<SystemTime>,
    /// A gate or hook has rewritten this turn's tree this many times.
    rewrites: u32,
    /// This turn has been judged anew this many times, because the user saved a file meanwhile.
    restarts: u32,
    /// This is the last snapshot that this process took.
    last_seen: Option<Snapshot>,
    /// This says what has run since that snapshot, and so may have written to the work tree.
    unseen: Option<AtWork>,
    was_ignored: IgnoredAt,
    marks_read: Option<in_place::MarksRead>,
    /// This is the run as it was last saved.
    saved: Option<Run>,
    pinned: Vec<TreeId>,
    pinned_commits: Option<Vec<CommitId>>,
    /// Time was last added to what is spent at this instant.
    clock: Instant,
}

impl<'a> Engine<'a> {
    fn new(
        project: &'a Project,
        locked: Locked<'a>,
        run: Run,
        listener: Listener<'a>,
    ) -> Result<Self> {
        Self::with_worker(project, locked, run, listener, None)
    }

    fn with_worker(
        project: &'a Project,
        locked: Locked<'a>,
        run: Run,
        listener: Listener<'a>,
        worker: Option<Worker<'a>>,
    ) -> Result<Self> {
        let users = worker.as_ref().map_or(project, |worker| worker.users);
        let secrets = project.secrets();
        project.learn_secrets(&secrets, &run);
        let results = users.store.results()?;
        let baseline = run.lane.baseline.as_ref().and_then(|name| results.baseline(name));
        Ok(Self {
            facts: Facts::new(run.lane.snapshot.clone(), baseline.unwrap_or_default()),
            gatherer: FactGatherer::for_run(project, users, &secrets)?,
            events: EventSink::new(worker.is_none().then_some(project), &secrets, listener),
            was_ignored: locked.ignored()?,
            project,
            worker,
            is_just_started: false,
            pinned_commits: None,
            locked,
            run,
            secrets,
            origin: Origin::Ours,
            death: None,
            gates_died: None,
            rewrites: 0,
            restarts: 0,
            last_seen: None,
            unseen: None,
            marks_read: None,
            saved: None,
            pinned: Vec::new(),
            clock: Instant::now(),
        })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Releases the lock, and returns the run.
    pub fn into_run(self) -> Run {
        self.run
    }

    /// Returns the project that the user works in. It has the run's logs and results, whichever lane made them.
    fn users(&self) -> &'a Project {
        self.worker.as_ref().map_or(self.project, |worker| worker.users)
    }

    fn emit(&mut self, event: Event) {
        self.events.emit(&self.run, &event);
    }

    /// Reads the `.env*` files again, since the agent may have written one.
    fn learn_secrets(&self) {
        self.project.learn_secrets(&self.secrets, &self.run);
    }

    /// Reads the files that `snapshot` does not hold and whose names say that they are secret, in any folder.
    fn learn_secrets_beside(&self, snapshot: &Snapshot) {
        let files = snapshot.ignored.iter().chain(snapshot.left_out.iter().map(|it| &it.path));
        let files = files.filter(|file| is_secret(file, ""));
        self.secrets.learn_from_files(files.map(|file| self.project.root().join(file.to_path())));
    }

    fn save(&mut self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.run) {
            return self.forget_marks_taken_in();
        }
        if self.worker.is_some() {
            return self.report_progress();
        }
        self.count_time();
        let run = &mut self.run;
        run.updated_at = Utc::now();
        run.completed_at =
            run.status.is_finished().then(|| run.completed_at.unwrap_or(run.updated_at));
        self.pin_trees()?;
        self.pin_commits()?;
        process::crash_point("before-save");
        if self.locked.save(&self.run)? == Origin::Copy {
            self.emit(Event::Restored);
        }
        self.forget_marks_taken_in()?;
        let earlier = self.saved.replace(self.run.clone());
        let is_needed = |name: &&String| {
            pins::lanes_of(&self.run).flat_map(Lane::baselines).any(|it| it == *name)
        };
        let results = earlier.iter().flat_map(pins::lanes_of).flat_map(Lane::baselines);
        for name in results.filter(|name| !is_needed(name)) {
            self.project.store.results()?.remove(name)?;
        }
        self.events.flush()
    }

    fn count_time(&mut self) {
        let since = std::mem::replace(&mut self.clock, Instant::now());
        let was_running = self.saved.as_ref().is_some_and(|run| run.status == Status::InProgress);
        if was_running || self.run.status == Status::InProgress {
            self.run.spent.seconds += (self.clock - since).as_secs_f64();
        }
    }
}
