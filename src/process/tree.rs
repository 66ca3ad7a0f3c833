//! A process tree is a watchdog's command with all its descendants. This module ends one.
//!
//! On Linux the watchdog adopts every orphan below it, so the tree is gone exactly when it has no
//! child left. It signals only its own group and its own unreaped children, whose pids cannot have
//! been reused. Elsewhere `ps` finds the descendants, and one that has both left the process group
//! and lost its parent is out of reach.

use std::collections::HashSet;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpgid, getpid, kill_process};
use signal_hook::consts::SIGCHLD;

use super::signals::{poll, readable};
use super::{Job, Termination};

/// This is the time between SIGTERM and SIGKILL, in which an agent can save its conversation.
pub(super) const GRACE: Duration = Duration::from_secs(1);
/// After this, what is left is beyond our rights to kill, or stuck in the kernel.
const GIVE_UP: Duration = Duration::from_millis(1800);
/// Adopting an orphan raises no signal, so a tree that is slow to end is looked at this often.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

pub(super) struct ProcessTree {
    root: Pid,
    exit: Option<Termination>,
    has_members: bool,
    child_changed: PipeReader,
}

impl ProcessTree {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(getpid()));
        let (child_changed, ring) = io::pipe()?;
        rustix::io::ioctl_fionbio(&child_changed, true)?;
        signal_hook::low_level::pipe::register(SIGCHLD, ring)?;
        let root = Pid::from_child(&command.spawn()?);
        Ok(Self { root, exit: None, has_members: true, child_changed })
    }

    /// Returns how the command itself ended, once it has.
    pub fn exit(&self) -> Option<Termination> {
        self.exit
    }

    /// Waits for a child to exit, a signal or `limit`, and reaps all that have exited.
    pub fn wait(&mut self, limit: Duration) {
        let _ = poll(&mut [readable(self.child_changed.as_fd())], Some(limit));
        let _ = self.child_changed.read(&mut [0; 256]);
        self.has_members = loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.root && self.exit.is_none() => {
                    self.exit = Some(ExitStatus::from_raw(status.as_raw()).into());
                }
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
    }

    /// Asks every member to end with `signal`, and kills those that outlast the grace.
    pub fn end(&mut self, signal: Signal) {
        if !self.has_members {
            return;
        }
        let start = Instant::now();
        let has_left_group = |pid: &Pid| getpgid(Some(*pid)) != Ok(getpid());
        // Without adoption these are lost once their parents die, so they get no grace.
        if own_children().is_none() {
            let strays = descendants(getpid()).into_iter().filter(|pid| *pid != self.root);
            signal_each(strays.filter(has_left_group), Signal::KILL);
        }
        let _ = rustix::process::kill_current_process_group(signal);

        let mut asked = HashSet::new();
        while self.has_members && start.elapsed() < GIVE_UP {
            let members = own_children().unwrap_or_else(|| descendants(getpid())).into_iter();
            if start.elapsed() < GRACE {
                let unasked = members.filter(has_left_group).filter(|pid| asked.insert(*pid));
                signal_each(unasked, signal);
            } else {
                signal_each(members, Signal::KILL);
            }
            self.wait(LOOK_AGAIN);
        }
    }
}

fn signal_each(pids: impl Iterator<Item = Pid>, signal: Signal) {
    for pid in pids {
        let _ = kill_process(pid, signal);
    }
}

fn pids(text: &str) -> Vec<Pid> {
    text.split_whitespace().filter_map(|word| Pid::from_raw(word.parse().ok()?)).collect()
}

/// Returns this process's children. Only Linux has that list.
fn own_children() -> Option<Vec<Pid>> {
    fs_err::read_to_string("/proc/thread-self/children").ok().map(|list| pids(&list))
}

/// Tells whether a watchdog has adopted a process that its command left running. Only Linux can
/// tell.
pub(super) fn has_adopted(watchdog: Pid) -> bool {
    let pid = watchdog.as_raw_nonzero();
    let children = fs_err::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    children.is_ok_and(|list| pids(&list).len() > 1)
}

fn descendants(ancestor: Pid) -> Vec<Pid> {
    let Ok(ps) = Job::shell("echo $$; exec /bin/ps -A -o pid= -o ppid=").capture() else {
        return Vec::new();
    };
    let listing = String::from_utf8_lossy(&ps.stdout);
    let mut rows = listing.lines().map(pids);
    // It lists itself too, and that pid is already free for reuse.
    let itself = rows.next().unwrap_or_default();
    let mut table: Vec<_> = rows.filter(|row| !row.starts_with(&itself)).collect();
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        for row in table.extract_if(.., |row| row.get(1) == Some(&parent)) {
            found.push(row[0]);
            parents.push(row[0]);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::ChildEvent;

    #[test]
    fn ps_finds_grandchildren_and_nothing_else() {
        let script = "sh -c 'sleep 600 & echo $PPID $$ $!; wait'; exit";
        let mut shell = Job::shell(script).spawn().unwrap();
        let ChildEvent::Line(line) = shell.listen().unwrap() else {
            panic!("the shell said nothing")
        };
        let family = pids(&line);
        assert_eq!(descendants(family[0]), family[1..]);
    }
}
