//! The gate runner runs one of the project's commands, keeps its log, and emits its events.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::gate_lock::{GateLock, Try};
use super::{Event, Task};
use crate::cycle::Question;
use crate::gates::{self, GateInvocation};
use crate::model::{Cause, Entry, GateKind, Gates, Report, Scope};
use crate::process::Secrets;
use crate::repo::{Checkout, LaneCheckout};
use crate::store::{Durability, Folder};

pub struct GateRunner {
    pub root: PathBuf,
    pub tool_dir: Folder,
    pub logs: Folder,
    /// The paths of logs are shown from this folder.
    pub users_root: PathBuf,
    /// The commands run in this lane, and must name its paths in place of the user's.
    pub lane: Option<Rc<LaneCheckout>>,
    /// There is a lock if other lanes run gates too.
    pub lock: Option<GateLock>,
    pub secrets: Secrets,
}

/// The context is what the commands of one judgement share.
pub struct GateContext<'a> {
    pub gates: &'a Gates,
    pub timeout: Duration,
    /// These fail on the baseline, so their failure is no sign of a clash with another lane.
    pub failing: &'a [String],
    /// The name of each log begins with this.
    pub label: String,
    pub tell: &'a mut dyn FnMut(Event),
}

impl GateRunner {
    /// Returns a runner for the user's own folder.
    pub fn new(root: &Path, tool_dir: Folder, logs: Folder, secrets: Secrets) -> Self {
        Self {
            root: root.to_owned(),
            users_root: root.to_owned(),
            tool_dir,
            logs,
            secrets,
            lane: None,
            lock: None,
        }
    }

    pub fn here(&self) -> Checkout<'_> {
        Checkout::in_place(&self.root)
    }

    pub fn run(
        &self,
        task: Task,
        scope: &Scope,
        checkout: Checkout,
        context: &mut GateContext,
    ) -> Result<Report> {
        self.run_asking(None, task, scope, checkout, context)
    }

    /// Runs `task`, and says which question that is to answer.
    pub fn run_asking(
        &self,
        question: Option<Question>,
        task: Task,
        scope: &Scope,
        checkout: Checkout,
        context: &mut GateContext,
    ) -> Result<Report> {
        let failing = HashSet::<_>::from_iter(context.failing);
        let mut run = |which| {
            if which == Try::AgainAlone {
                (context.tell)(Event::RunningAlone);
            }
            self.run_once(question, task.clone(), scope, checkout, context)
        };
        // A confined run shares nothing with other lanes, and code that is not written yet is missing in any company.
        let is_news =
            |it: &Entry| !failing.contains(&it.id) && it.cause() != Some(&Cause::Unwritten);
        match self.lock.as_ref().filter(|_| checkout.confinement.is_none()) {
            Some(lock) => lock.run(run, |report| report.failures().any(is_news)),
            None => run(Try::First),
        }
    }

    fn run_once(
        &self,
        question: Option<Question>,
        task: Task,
        scope: &Scope,
        checkout: Checkout,
        context: &mut GateContext,
    ) -> Result<Report> {
        let name = match &task {
            Task::Packages(_) => "packages".to_owned(),
            Task::Gate(kind) => kind.to_string(),
            Task::Tests(_) => "tests".to_owned(),
            Task::Rerun => "rerun".to_owned(),
            Task::WithoutPlugins => "without-plugins".to_owned(),
            Task::Record(_) => "record".to_owned(),
            Task::Check(_) => "check".to_owned(),
            Task::Replay => "replay".to_owned(),
        };
        let log = self.fresh_log(&format!("{}-{name}", context.label))?;
        self.tool_dir.ensure()?;
        let invocation = GateInvocation {
            checkout,
            tool_dir: self.tool_dir.path(),
            log: &log,
            timeout: context.timeout,
            secrets: &self.secrets,
        };
        let mut revealed = context.gates.clone();
        revealed.without_plugins |= task == Task::WithoutPlugins;
        revealed.commands.values_mut().try_for_each(|it| self.make_runnable(it, checkout))?;
        (context.tell)(Event::Running { task: task.clone(), question });
        let began = Instant::now();
        let mut report = match &task {
            Task::Check(command) => {
                let mut command = command.clone();
                self.make_runnable(&mut command, checkout)?;
                gates::run_check(&command, &revealed.folder, &invocation)
            }
            Task::Packages(command) => {
                gates::run_check(&command.line, &command.folder, &invocation)
            }
            Task::Record(recording) => gates::record_snapshots(&revealed, recording, &invocation),
            Task::Gate(kind) => gates::run(&revealed, *kind, scope, &invocation),
            Task::Tests(_) | Task::Rerun | Task::WithoutPlugins | Task::Replay => {
                gates::run(&revealed, GateKind::Test, scope, &invocation)
            }
        }?;
        report.log = Some(self.shown(&log));
        let seconds = began.elapsed().as_secs_f64();
        (context.tell)(Event::Ran { task, question, result: report.tally(), seconds });
        Ok(report)
    }

    fn make_runnable(&self, command: &mut String, checkout: Checkout) -> Result<()> {
        self.secrets.reveal(command)?;
        if let Some(lane) = self.lane.as_ref().filter(|_| checkout.root != self.users_root) {
            *command = lane.relocated(command);
        }
        Ok(())
    }

    /// Copies the log of another runner's `report` among these. An agent's sandbox may hide the git directory.
    pub fn adopt_log(&self, report: &mut Report, stem: &str) -> Result<()> {
        let written =
            report.log.take().and_then(|log| fs_err::read(self.users_root.join(log)).ok());
        let Some(bytes) = written else { return Ok(()) };
        let name = self.logs.unused_name(stem, ".log");
        self.logs.replace(&name, &bytes, Durability::Cached)?;
        report.log = Some(self.shown(&self.logs.path().join(name)));
        Ok(())
    }

    pub fn shown(&self, log: &Path) -> String {
        log.strip_prefix(&self.users_root).unwrap_or(log).display().to_string()
    }

    /// Masks a log again, to hide secrets that have come to light since it was begun.
    pub fn mask_log(&self, log: &Path) -> Result<()> {
        let name = log.file_name().unwrap_or_default().to_string_lossy();
        let Some(bytes) = self.logs.read(&name)? else { return Ok(()) };
        let mut file = self.logs.open_append(&name)?;
        file.set_len(0)?;
        Ok(file.write_all(self.secrets.mask(&String::from_utf8_lossy(&bytes)).as_bytes())?)
    }

    /// Returns the path for a log that overwrites no other.
    pub fn fresh_log(&self, stem: &str) -> Result<PathBuf> {
        self.logs.ensure()?;
        Ok(self.logs.path().join(self.logs.unused_name(stem, ".log")))
    }
}
