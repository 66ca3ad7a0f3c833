//! A worker and its coordinator talk in lines of JSON, over the worker's standard input and output.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::cycle::{Answer, Permit, Run, Tip};
use crate::engine::Event;
use crate::model::RepoPath;
use crate::refusal::Refusal;

/// A message is what a worker says. Only a report gets a reply.
#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// The view is absent if it is as the coordinator last heard it.
    Event(Option<Box<Run>>, Box<Event>),
    Report(Box<Run>, Purpose),
    /// The worker cannot go on.
    Failed(Refusal),
    /// The run cannot be held in a lane at all.
    LaneUnusable(Refusal),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    Save,
    Ask(Permit),
    /// The lane has committed. Its work has made these ignored files, which the other lanes' tests may need.
    Advance(BTreeSet<RepoPath>),
}

/// A reply is what the coordinator says. It also sends one unasked, to start a worker off.
#[derive(Serialize, Deserialize)]
pub(super) struct CoordinatorReply {
    pub view: Run,
    pub answer: Answer,
    pub is_closing: bool,
    pub tip: Tip,
    /// The tip's tests may need these files, each of which is in the lane of that number.
    pub outside: BTreeMap<RepoPath, u32>,
}

/// A link is the worker's end of the talk.
#[derive(Default)]
pub(super) struct Link {
    /// The coordinator shows events with this view.
    last_heard: RefCell<Option<Run>>,
}

impl Link {
    pub fn tell(&self, view: &Run, event: &Event) -> Result<()> {
        let mut last_heard = self.last_heard.borrow_mut();
        let news = (last_heard.as_ref() != Some(view)).then(|| last_heard.insert(view.clone()));
        self.send(&Message::Event(news.map(|it| it.clone().into()), event.clone().into()))
    }

    pub fn report(&self, view: &Run, purpose: Purpose) -> Result<CoordinatorReply> {
        self.send(&Message::Report(view.clone().into(), purpose))?;
        self.receive()
    }

    pub fn send(&self, message: &Message) -> Result<()> {
        io::stdout().write_all(&line_of(message)?).context("the coordinator is gone")
    }

    pub fn receive(&self) -> Result<CoordinatorReply> {
        let line = io::stdin().lines().next().context("the coordinator is gone")??;
        let reply: CoordinatorReply = serde_json::from_str(&line)?;
        self.last_heard.replace(Some(reply.view.clone()));
        Ok(reply)
    }
}

pub(super) fn line_of(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
