//! This is the one place that starts a child. It keeps the child's deadline, ends its process tree
//! and bounds its output.

mod child;
mod confinement;
mod dotenv;
mod job;
mod lines;
mod lock;
mod marker;
mod output_log;
mod running;
mod secrets;
mod signals;
mod tree;
mod watchdog;

pub use child::Termination;
pub use confinement::{CONFINE_ARG, ConfinedReach, Confinement, confine_main};
pub use job::{Captured, EnvChanges, Finished, Job, folder_in, variable};
pub use lock::FileLock;
pub use marker::last_death;
pub use running::{ChildEvent, MAX_MESSAGE_BYTES, Running};
pub use secrets::Secrets;
pub use signals::{Interrupted, Signal, catch_signals, check_interrupted, sleep};
pub use watchdog::{WATCHDOG_ARG, guard_children, watchdog_main};

/// Aborts when `AUTO_LOOP_CRASH_AT` is `name`, or `name:nth` and this is the nth time here.
#[cfg(feature = "crash-points")]
pub fn crash_point(name: &str) {
    use std::sync::atomic::{AtomicU32, Ordering};
    static VISITS: AtomicU32 = AtomicU32::new(0);

    let wanted = std::env::var("AUTO_LOOP_CRASH_AT").unwrap_or_default();
    let (point, nth) = wanted.split_once(':').unwrap_or((&wanted, "1"));
    if point == name && nth.parse() == Ok(VISITS.fetch_add(1, Ordering::Relaxed) + 1) {
        std::process::abort();
    }
}

/// Marks a step at which tests built with the `crash-points` feature can abort.
#[cfg(not(feature = "crash-points"))]
pub fn crash_point(_name: &str) {}

/// Aborts if a worker has aborted at a crash point, since a point stands for a kill of the whole run.
pub fn crash_with(worker: Termination) {
    if cfg!(feature = "crash-points") && worker == Termination::Signal(signal_hook::consts::SIGABRT)
    {
        std::process::abort();
    }
}
