//! The coordinator starts its workers and talks to them here. Each has a thread that does nothing but pass its words on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::WORKER_ARG;
use super::link::{CoordinatorReply, Message, line_of};
use crate::cycle::{Permit, Run};
use crate::engine::Project;
use crate::process::{self, ChildEvent, EnvChanges, Job};
use crate::text::clip_middle;

pub(super) enum Heard {
    Said(Message),
    /// The worker is gone. The text says how it went.
    Gone(String),
}

struct RunningWorker {
    replies: Sender<Vec<u8>>,
    /// The worker was last given this view.
    given: Run,
    /// The worker's events are shown with this view, if it has sent one since.
    shown: Option<Run>,
}

pub(super) struct Workers {
    running: BTreeMap<u32, RunningWorker>,
    /// These lanes wait for an answer. The latest to ask comes first, since its checkout is nearest the tip.
    pub asking: Vec<(u32, Permit)>,
    /// This counts, for each lane, the workers that have died since it last committed.
    pub deaths: BTreeMap<u32, u32>,
    /// The workers' threads get copies of this.
    tell: Sender<(u32, Heard)>,
    heard: Receiver<(u32, Heard)>,
}

impl Workers {
    pub fn new() -> Self {
        let (tell, heard) = mpsc::channel();
        Self { running: BTreeMap::new(), asking: Vec::new(), deaths: BTreeMap::new(), tell, heard }
    }

    pub fn lanes(&self) -> BTreeSet<u32> {
        self.running.keys().copied().collect()
    }

    /// Starts a worker in the user's folder, and gives it its first view.
    pub fn start(&mut self, number: u32, users: &Project, first: CoordinatorReply) -> Result<()> {
        let (replies, to_pass_on) = mpsc::channel();
        replies.send(line_of(&first)?)?;
        self.running.insert(number, RunningWorker { replies, given: first.view, shown: None });
        let (heard, folder) = (self.tell.clone(), users.folder.clone());
        let env = users.work_tree.lane_environment(number)?;
        thread::spawn(move || {
            let tell = |it| _ = heard.send((number, it));
            let end = relay(folder, &env, &to_pass_on, &|message| tell(Heard::Said(message)));
            tell(Heard::Gone(end.unwrap_or_else(|error| format!("{error:#}"))));
        });
        Ok(())
    }

    /// Returns what a worker says next, if one does within `time`.
    pub fn listen(&mut self, time: Duration) -> Option<(u32, Heard)> {
        let (number, heard) = self.heard.recv_timeout(time).ok()?;
        if matches!(heard, Heard::Gone(_)) {
            self.running.remove(&number);
            self.asking.retain(|(lane, _)| *lane != number);
        }
        Some((number, heard))
    }

    pub fn reply(&mut self, number: u32, reply: CoordinatorReply) -> Result<()> {
        let worker = self.running.get_mut(&number).context("no such worker")?;
        // If the worker has died meanwhile, that is heard next.
        worker.replies.send(line_of(&reply)?).ok();
        (worker.given, worker.shown) = (reply.view, None);
        Ok(())
    }

    /// Returns the view that the worker was last given.
    pub fn given(&self, number: u32) -> &Run {
        &self.running[&number].given
    }

    /// Returns the view with which to show the worker's event, given any that came with it.
    pub fn shown(&mut self, number: u32, news: Option<Run>) -> &Run {
        let worker = self.running.get_mut(&number).expect("a worker that has spoken");
        worker.shown = news.or(worker.shown.take());
        worker.shown.as_ref().unwrap_or(&worker.given)
    }
}

/// Runs a worker to its end, and returns how it ended.
fn relay(
    folder: PathBuf,
    env: &EnvChanges,
    replies: &Receiver<Vec<u8>>,
    tell: &dyn Fn(Message),
) -> Result<String> {
    let job = Job::auto_loop()?.arg(WORKER_ARG).dir(folder).envs(env);
    let mut worker = job.spawn()?.with_whole_lines();
    worker.send(&replies.recv()?);
    let mut last_words = String::new();
    loop {
        match worker.listen() {
            Ok(ChildEvent::Line(line)) => {
                let message = serde_json::from_str(&line)?;
                let gets_reply = matches!(message, Message::Report(..));
                tell(message);
                if gets_reply {
                    worker.send(&replies.recv()?);
                }
            }
            Ok(ChildEvent::ErrorLine(line)) => {
                last_words = clip_middle(&format!("{last_words} {line}"), 600);
            }
            Ok(ChildEvent::Exited(exit)) => {
                process::crash_with(exit);
                return Ok(format!("{exit}{last_words}"));
            }
            // The worker hears of the signal from us, and its last report is still passed on.
            Err(error) if error.is::<process::Interrupted>() => worker.stop(),
            Err(error) => return Err(error),
        }
    }
}
