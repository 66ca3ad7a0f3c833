//! This module turns Ctrl-C and signals like it into an error that every wait returns.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Job;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Interrupt,
    /// This stands for SIGTERM or SIGHUP.
    Terminate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interrupted(pub Signal);

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Signal::Interrupt => "interrupted",
            Signal::Terminate => "terminated",
        })
    }
}

impl std::error::Error for Interrupted {}

struct Caught {
    number: Arc<AtomicUsize>,
    /// This pipe is never read, so once a signal has come it wakes every later wait too.
    alarm: PipeReader,
}

static CAUGHT: OnceLock<Caught> = OnceLock::new();

/// From now on SIGINT, SIGTERM and SIGHUP end waits with [`Interrupted`], not the process.
pub fn catch_signals() -> Result<()> {
    if CAUGHT.get().is_some() {
        return Ok(());
    }
    let hangup = (!under_nohup()).then_some(SIGHUP);
    let (alarm, ring) = io::pipe()?;
    let caught = CAUGHT.get_or_init(|| Caught { number: Arc::default(), alarm });
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught.number), signal as usize)?;
        signal_hook::low_level::pipe::register(signal, ring.try_clone()?)?;
    }
    Ok(())
}

/// Tells whether SIGHUP is ignored here. A child inherits that, so one that survives its own hangup
/// shows it.
fn under_nohup() -> bool {
    Job::shell("kill -HUP $$").capture().is_ok_and(|shell| shell.exit.success())
}

pub fn check_interrupted() -> Result<(), Interrupted> {
    match CAUGHT.get().map_or(0, |caught| caught.number.load(Ordering::SeqCst)) as i32 {
        0 => Ok(()),
        SIGINT => Err(Interrupted(Signal::Interrupt)),
        _ => Err(Interrupted(Signal::Terminate)),
    }
}

pub fn sleep(time: Duration) -> Result<(), Interrupted> {
    let start = Instant::now();
    loop {
        check_interrupted()?;
        let Some(left) = time.checked_sub(start.elapsed()) else { return Ok(()) };
        if alarm().is_none_or(|alarm| poll(&mut [readable(alarm)], Some(left)).is_err()) {
            thread::sleep(left);
        }
    }
}

/// Returns a pipe that is readable once a signal has been caught.
pub(super) fn alarm() -> Option<BorrowedFd<'static>> {
    CAUGHT.get().map(|caught| caught.alarm.as_fd())
}

pub(super) fn readable(fd: BorrowedFd<'_>) -> PollFd<'_> {
    PollFd::from_borrowed_fd(fd, PollFlags::IN)
}

/// Waits for one of `fds`. It may return early, so callers check again what they wait for.
pub(super) fn poll(fds: &mut [PollFd<'_>], limit: Option<Duration>) -> io::Result<()> {
    // macOS takes the limit as an `int` of milliseconds.
    const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
    let limit = limit.and_then(|limit| Timespec::try_from(limit.min(LONGEST)).ok());
    match rustix::event::poll(fds, limit.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
