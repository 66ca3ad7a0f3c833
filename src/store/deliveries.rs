//! This module records which hook took each of the latest events, so that only one acts on it.
//!
//! The host runs the plugin's hook and the one in the settings, at once and with the same input, and
//! waits for both. The list is in the user's cache folder, since there may be no project yet.

use std::io::Write;

use anyhow::Result;
use etcetera::BaseStrategy;
use rustix::process::{Pid, test_kill_process};

use super::Folder;
use crate::process::FileLock;

const FILE: &str = "deliveries";
/// This is far more than the hooks that run at one time.
const LINES_KEPT: usize = 256;

/// A delivery is one event, as one registration of the hook received it.
pub struct HookDelivery {
    /// This is a hash of the payload.
    pub event: u64,
    /// This is a hash of where the hook is registered.
    pub registration: u64,
    /// A later event can have the same payload, as when the agent repeats itself.
    pub can_recur: bool,
}

impl HookDelivery {
    /// Returns true for exactly one of each event's deliveries, in whichever order they come.
    pub fn is_first(&self) -> Result<bool> {
        let cache = etcetera::choose_base_strategy()?.cache_dir().join("auto-loop");
        if !cache.is_dir() {
            fs_err::create_dir_all(&cache)?;
        }
        let mut file = FileLock::wait_for(Folder::at(cache.join("hooks")).open_append(FILE)?)?;
        let list = std::io::read_to_string(&mut *file)?;
        let lines: Vec<_> = list.split_inclusive('\n').collect();

        let (event, registration) =
            (format!("{:x} ", self.event), format!("{:x}", self.registration));
        let earlier = lines.iter().rev().filter_map(|line| line.strip_prefix(&event));
        let is_ours =
            self.is_new(&registration, earlier.filter_map(|it| it.trim().split_once(' ')));
        if lines.len() >= 2 * LINES_KEPT {
            file.set_len(0)?;
            file.write_all(lines[lines.len() - LINES_KEPT..].concat().as_bytes())?;
        }
        let taker = if is_ours { std::process::id() } else { 0 };
        file.write_all(format!("{event}{registration} {taker}\n").as_bytes())?;
        Ok(is_ours)
    }

    /// Tells whether this delivery brings a new event, as one does that comes again after the taker
    /// has finished. `earlier` holds this payload's deliveries, latest first: the registration, and
    /// the process if it took the event.
    fn is_new<'a>(&self, ours: &str, earlier: impl Iterator<Item = (&'a str, &'a str)>) -> bool {
        let mut has_come_before = false;
        for (registration, taker) in earlier {
            has_come_before |= registration == ours;
            if let Some(taker) = taker.parse().ok().and_then(Pid::from_raw) {
                return self.can_recur && has_come_before && test_kill_process(taker).is_err();
            }
        }
        true
    }
}
