//! This module talks to a long-lived child, which reads stdin and answers in lines.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;

use super::child::{Child, Output, Termination};
use super::lines::Lines;
use super::output_log::OutputLog;

/// A line of stdout is cut here. A host may send both versions of a large file in one.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum ChildEvent {
    /// This is a line of stdout, unmasked.
    Line(String),
    /// This is a line of stderr, unmasked.
    ErrorLine(String),
    Exited(Termination),
}

/// This is a child that is being talked to. Dropping it ends the child's process tree.
pub struct Running {
    child: Child,
    output_log: OutputLog,
    stdout: Lines,
    stderr: Lines,
    events: VecDeque<ChildEvent>,
}

impl Running {
    pub(super) fn new(child: Child, output_log: OutputLog) -> Self {
        let (stdout, stderr) = (Lines::up_to(MAX_MESSAGE_BYTES), Lines::default());
        Self { child, output_log, stdout, stderr, events: VecDeque::new() }
    }

    /// Lets the lines of its stdout be of any length. That is for a child that is auto-loop itself.
    #[must_use]
    pub fn with_whole_lines(self) -> Self {
        Self { stdout: Lines::up_to(usize::MAX), ..self }
    }

    /// Queues `bytes` for its stdin. They are written while we listen.
    pub fn send(&mut self, bytes: &[u8]) {
        self.child.send(bytes);
    }

    /// Closes its stdin once all that is queued has been written.
    pub fn close_stdin(&mut self) {
        self.child.close_stdin();
    }

    /// Sets the last input that it gets when it is stopped, or its time is up. It then has a moment
    /// to end by itself before any signal.
    pub fn set_farewell(&mut self, text: Option<String>) {
        self.child.set_farewell(text.map(String::into_bytes));
    }

    /// Sets a time limit that counts from now, in place of any earlier one.
    pub fn set_timeout(&mut self, limit: Duration) {
        self.child.set_timeout(Some(limit));
    }

    /// Finishes the current log and starts another.
    pub fn log(&mut self, path: &std::path::Path, secrets: &super::Secrets) {
        self.output_log = OutputLog::logged(path, secrets);
    }

    pub fn is_running(&self) -> bool {
        self.child.is_running()
    }

    /// Tells whether something that it started has been left running in the background.
    pub fn has_background_children(&self) -> bool {
        self.child.has_background_children()
    }

    /// Ends its tree. Listening then gives its last words, whatever signal we have caught.
    pub fn stop(&mut self) {
        self.child.stop();
    }

    pub fn listen(&mut self) -> Result<ChildEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            let events = &mut self.events;
            match self.child.next()? {
                Output::Stdout(bytes) => {
                    self.output_log.push(bytes);
                    self.stdout.push(bytes, &mut queue(events, ChildEvent::Line));
                }
                Output::Stderr(bytes) => {
                    self.output_log.push(bytes);
                    self.stderr.push(bytes, &mut queue(events, ChildEvent::ErrorLine));
                }
                Output::Exited(exit) => {
                    self.stdout.finish(&mut queue(events, ChildEvent::Line));
                    self.stderr.finish(&mut queue(events, ChildEvent::ErrorLine));
                    events.push_back(ChildEvent::Exited(exit));
                }
            }
        }
    }
}

fn queue(events: &mut VecDeque<ChildEvent>, kind: fn(String) -> ChildEvent) -> impl FnMut(&str) {
    move |line| events.push_back(kind(line.to_owned()))
}
