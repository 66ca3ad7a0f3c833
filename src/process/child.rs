//! This module looks after a started child: its pipes, its deadline and its end.
//!
//! Invariant: the child is reaped last, so its pid, which also names its process group, cannot
//! have been given to anyone else while we signal it.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags};
use rustix::io::{ioctl_fionbio, ioctl_fionread, retry_on_intr};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group};

use super::signals::{alarm, check_interrupted, poll, readable};
use super::{tree, watchdog};

const READ_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Termination {
    Code(i32),
    Signal(i32),
    TimedOut,
}

impl Termination {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// Tells whether this is a shell's code for "not executable" or "not found".
    pub fn could_not_start(self) -> bool {
        matches!(self, Self::Code(126 | 127))
    }
}

impl From<ExitStatus> for Termination {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signal(status.signal().unwrap_or(0)), Self::Code)
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(number) => match signal_hook::low_level::signal_name(number) {
                Some(name) => write!(f, "killed by {name}"),
                None => write!(f, "killed by signal {number}"),
            },
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Supervision {
    /// The child is a helper such as git. It finishes despite Ctrl-C, and its daemons are left
    /// alone.
    Trusted,
    /// Its process group ends with it.
    Grouped,
    /// It is a watchdog, which ends the whole tree of the command that it runs.
    Watched,
}

#[derive(Clone, Copy)]
pub(super) enum Streams {
    Together,
    Apart,
}

pub(super) enum Output<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    Exited(Termination),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    /// It has been sent its farewell, and may end by itself.
    Leaving,
    Asked,
    Killed,
    Reaped(Termination),
}

struct Pipe {
    reader: PipeReader,
    is_stderr: bool,
    /// At most this much more is read. It is set at the child's exit, since a descendant may hold
    /// the pipe for ever.
    left: usize,
}

pub(super) struct Child {
    process: std::process::Child,
    supervision: Supervision,
    stage: Stage,
    /// The child moves to the next stage at this time.
    deadline: Option<Instant>,
    timed_out: bool,
    /// This pipe reaches its end when the child exits.
    exited: PipeReader,
    stdin: Option<PipeWriter>,
    unsent: VecDeque<u8>,
    close_when_sent: bool,
    farewell: Option<Vec<u8>>,
    pipes: VecDeque<Pipe>,
    buffer: Vec<u8>,
}

impl Child {
    pub fn start(
        mut command: Command,
        supervision: Supervision,
        streams: Streams,
        input: Option<Vec<u8>>,
    ) -> io::Result<Self> {
        let mut pipes = VecDeque::new();
        let mut pipe = |is_stderr| {
            let (reader, writer) = io::pipe()?;
            pipes.push_back(Pipe { reader, is_stderr, left: usize::MAX });
            io::Result::Ok(writer)
        };
        let stdout = pipe(false)?;
        let stderr = match streams {
            Streams::Together => stdout.try_clone()?,
            Streams::Apart => pipe(true)?,
        };
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        let mut stdin = None;
        if input.is_some() {
            let (reader, writer) = io::pipe()?;
            ioctl_fionbio(&writer, true)?;
            command.stdin(reader);
            stdin = Some(writer);
        }
        // A watchdog starts a session, which the leader of a group may not do.
        if supervision != Supervision::Watched {
            command.process_group(0);
        }
        let (exited, tell) = io::pipe()?;
        let process = command.spawn()?;
        let pid = Pid::from_child(&process);
        thread::spawn(move || {
            await_exit(pid);
            drop(tell);
        });
        Ok(Self {
            process,
            supervision,
            stage: Stage::Running,
            deadline: None,
            timed_out: false,
            exited,
            stdin,
            unsent: input.unwrap_or_default().into(),
            close_when_sent: false,
            farewell: None,
            pipes,
            buffer: vec![0; READ_BYTES],
        })
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
    }

    pub fn close_stdin(&mut self) {
        self.close_when_sent = true;
    }

    pub fn set_farewell(&mut self, bytes: Option<Vec<u8>>) {
        self.farewell = bytes;
    }

    pub fn set_timeout(&mut self, limit: Option<Duration>) {
        if self.stage == Stage::Running {
            self.deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        }
    }

    pub fn is_running(&self) -> bool {
        let mut exited = [readable(self.exited.as_fd())];
        self.stage == Stage::Running
            && poll(&mut exited, Some(Duration::ZERO)).is_ok()
            && exited[0].revents().is_empty()
    }

    pub fn has_background_children(&self) -> bool {
        self.supervision == Supervision::Watched
            && tree::has_adopted(Pid::from_child(&self.process))
    }

    /// Asks the tree to end, and kills it if it does not. Its last output can still be read.
    pub fn stop(&mut self) {
        if self.stage != Stage::Running {
            return;
        }
        let Some(farewell) = self.farewell.take() else { return self.signal_to_end() };
        self.send(&farewell);
        self.close_stdin();
        self.stage = Stage::Leaving;
        self.deadline = Some(Instant::now() + tree::GRACE);
    }

    fn signal_to_end(&mut self) {
        let (_, patience) = match self.supervision {
            Supervision::Watched => (kill_process(self.pid(), watchdog::END), tree::GRACE * 2),
            _ => (kill_process_group(self.pid(), Signal::TERM), tree::GRACE),
        };
        self.stage = Stage::Asked;
        self.deadline = Some(Instant::now() + patience);
    }

    /// Returns the next piece of output, and after all of it the exit.
    pub fn next(&mut self) -> Result<Output<'_>> {
        loop {
            let ready = match self.stage {
                Stage::Reaped(exit) if self.pipes.is_empty() => return Ok(Output::Exited(exit)),
                Stage::Reaped(_) => Some(0),
                _ => self.wait()?,
            };
            let Some(mut pipe) = ready.and_then(|index| self.pipes.remove(index)) else { continue };
            let read = match pipe.left.min(READ_BYTES) {
                0 => 0,
                most => pipe.reader.read(&mut self.buffer[..most])?,
            };
            if read > 0 {
                pipe.left -= read;
                let stream = if pipe.is_stderr { Output::Stderr } else { Output::Stdout };
                // The pipe goes to the back, so that a flood on one does not starve the other.
                self.pipes.push_back(pipe);
                return Ok(stream(&self.buffer[..read]));
            }
        }
    }

    /// Waits for something to happen, and deals with it. For output, it only returns the index of
    /// the pipe that has some.
    fn wait(&mut self) -> Result<Option<usize>> {
        let heeds_signals =
            self.supervision != Supervision::Trusted && self.stage == Stage::Running;
        if heeds_signals {
            check_interrupted()?;
        }
        self.feed();

        let mut fds = vec![readable(self.exited.as_fd())];
        fds.extend(self.pipes.iter().map(|pipe| readable(pipe.reader.as_fd())));
        fds.extend(alarm().filter(|_| heeds_signals).map(readable));
        let stdin_to_feed = self.stdin.as_ref().filter(|_| !self.unsent.is_empty());
        fds.extend(stdin_to_feed.map(|stdin| PollFd::new(stdin, PollFlags::OUT)));
        poll(&mut fds, self.deadline.map(|at| at.saturating_duration_since(Instant::now())))?;
        let ready = fds[..=self.pipes.len()].iter().position(|fd| !fd.revents().is_empty());

        if heeds_signals {
            check_interrupted()?;
        }
        if ready == Some(0) {
            self.reap()?;
        } else if self.deadline.is_some_and(|at| at <= Instant::now()) {
            self.escalate();
        }
        Ok(ready.and_then(|index| index.checked_sub(1)))
    }

    fn feed(&mut self) {
        let Some(stdin) = &mut self.stdin else { return };
        while !self.unsent.is_empty() {
            match stdin.write(self.unsent.as_slices().0) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // The child has closed its end, which is its own business.
                Err(_) => self.unsent.clear(),
            }
        }
        if self.close_when_sent {
            self.stdin = None;
        }
    }

    fn escalate(&mut self) {
        match self.stage {
            Stage::Running => {
                self.timed_out = true;
                self.stop();
            }
            Stage::Leaving => self.signal_to_end(),
            _ => {
                let _ = self.process.kill();
                self.stage = Stage::Killed;
                self.deadline = None;
            }
        }
    }

    fn reap(&mut self) -> io::Result<()> {
        if self.supervision != Supervision::Trusted || self.stage != Stage::Running {
            let _ = kill_process_group(self.pid(), Signal::KILL);
        }
        let exit = self.process.wait()?.into();
        self.stage = Stage::Reaped(if self.timed_out { Termination::TimedOut } else { exit });
        for pipe in &mut self.pipes {
            pipe.left = ioctl_fionread(&pipe.reader)? as usize;
        }
        Ok(())
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
        while let Ok(Output::Stdout(_) | Output::Stderr(_)) = self.next() {}
    }
}

/// Returns when the child has exited, leaving it to be reaped.
fn await_exit(pid: Pid) {
    let wait = |events| {
        retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), events | WaitIdOptions::NOWAIT))
    };
    let Ok(Some(status)) = wait(WaitIdOptions::EXITED | WaitIdOptions::STOPPED) else { return };
    let Some(stopped_by) = status.stopping_signal() else { return };
    // It wants our terminal, say for a passphrase, and would wait for it for ever.
    if [Signal::TTIN, Signal::TTOU].map(Signal::as_raw).contains(&stopped_by) {
        let _ = kill_process_group(pid, Signal::KILL);
    }
    let _ = wait(WaitIdOptions::EXITED);
}
