//! A long-lived child that is spoken to on stdin and answers in lines.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;

use super::child::{Child, Exit, Output};
use super::lines::Lines;
use super::output_log::OutputLog;

#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    /// A line of stdout, unmasked.
    Line(String),
    /// A line of stderr, unmasked.
    Complaint(String),
    Exited(Exit),
}

/// Dropping it ends the child's tree.
pub struct Running {
    child: Child,
    output_log: OutputLog,
    stdout: Lines,
    stderr: Lines,
    heard: VecDeque<Heard>,
}

impl Running {
    pub(super) fn new(child: Child, output_log: OutputLog) -> Self {
        let (stdout, stderr) = Default::default();
        Self { child, output_log, stdout, stderr, heard: VecDeque::new() }
    }

    /// Queues `bytes` for its stdin. They are written while we listen.
    pub fn send(&mut self, bytes: &[u8]) {
        self.child.send(bytes);
    }

    /// Closes its stdin once all that is queued has been written.
    pub fn close_stdin(&mut self) {
        self.child.close_stdin();
    }

    /// Counted from now, in place of any earlier limit.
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

    /// Whether something that it started has been left running in the background.
    pub fn has_strays(&self) -> bool {
        self.child.has_strays()
    }

    /// Ends its tree. Listening then gives its last words, whatever signal we have caught.
    pub fn stop(&mut self) {
        self.child.stop();
    }

    pub fn listen(&mut self) -> Result<Heard> {
        loop {
            if let Some(heard) = self.heard.pop_front() {
                return Ok(heard);
            }
            let heard = &mut self.heard;
            match self.child.next()? {
                Output::Stdout(bytes) => {
                    self.output_log.push(bytes);
                    self.stdout.push(bytes, &mut queue(heard, Heard::Line));
                }
                Output::Stderr(bytes) => {
                    self.output_log.push(bytes);
                    self.stderr.push(bytes, &mut queue(heard, Heard::Complaint));
                }
                Output::Exited(exit) => {
                    self.stdout.finish(&mut queue(heard, Heard::Line));
                    self.stderr.finish(&mut queue(heard, Heard::Complaint));
                    heard.push_back(Heard::Exited(exit));
                }
            }
        }
    }
}

fn queue(heard: &mut VecDeque<Heard>, kind: fn(String) -> Heard) -> impl FnMut(&str) {
    move |line| heard.push_back(kind(line.to_owned()))
}
