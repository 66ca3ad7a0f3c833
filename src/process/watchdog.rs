//! No child outlives its driver, even after `kill -9`.
//!
//! A guarded command is the child of a watchdog: this executable again, in a session of its own.
//! The watchdog ends the command's whole tree when the command exits, when the driver asks, or when
//! the driver is gone, and then exits as the command did. With one watchdog to a command there is
//! no doubt whose a process is, and the daemons that git starts for us belong to none.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Resource, Rlimit, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::child::{Supervision, Termination};
use super::job::{bare_command, own_executable};
use super::marker::WatchdogMark;
use super::tree::ProcessTree;

/// This first argument makes the executable a watchdog.
pub const WATCHDOG_ARG: &str = "__watchdog";
/// The driver asks for the end with this signal. It is not SIGTERM, which scripts send to their own
/// process group.
pub(super) const END: Signal = Signal::USR1;
/// This variable makes a watchdog end its command with SIGINT. The command does not inherit it.
pub(super) const ENDS_WITH_SIGINT: &str = "AUTO_LOOP_ENDS_WITH_SIGINT";
/// The driver's death is noticed within this time. Nothing else waits for it.
const HEARTBEAT: Duration = Duration::from_millis(50);

/// This is set once children are guarded, and holds the marker's path if there is one.
static GUARD: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Puts every later `run` and `spawn` under a watchdog, which notes its start and end in `marker`.
pub fn guard_children(marker: Option<&Path>) -> Result<()> {
    let marker = marker.map(std::path::absolute).transpose()?;
    GUARD.get_or_init(|| marker);
    Ok(())
}

pub(super) fn supervision() -> Supervision {
    if GUARD.get().is_some() { Supervision::Watched } else { Supervision::Grouped }
}

/// Returns a command that runs `program` under a watchdog. The program's arguments go after it.
pub(super) fn command(program: &Path) -> Result<Command> {
    let marker = GUARD.get().cloned().flatten().unwrap_or_default();
    let mut command = bare_command(own_executable()?);
    command.arg0("auto-loop").arg(WATCHDOG_ARG).arg(std::process::id().to_string());
    command.arg(marker).arg(program);
    Ok(command)
}

/// Runs `auto-loop __watchdog DRIVER MARKER PROGRAM [ARG…]` to its end.
pub fn watchdog_main() -> ! {
    let arguments: Vec<_> = std::env::args_os().skip(2).collect();
    match watch(&arguments) {
        Ok(Some(Termination::Code(code))) => std::process::exit(code),
        Ok(Some(Termination::Signal(number))) => {
            let no_core_dump = Rlimit { current: Some(0), maximum: Some(0) };
            let _ = rustix::process::setrlimit(Resource::Core, no_core_dump);
            let _ = signal_hook::low_level::emulate_default_handler(number);
            std::process::exit(128 + number)
        }
        // Nobody waits for a status, so the group can go, and we with it.
        Ok(_) => {
            let _ = rustix::process::kill_current_process_group(Signal::KILL);
            std::process::exit(1)
        }
        // A shell reports a command that it cannot run in the same way.
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "auto-loop: {error:#}");
            std::process::exit(126)
        }
    }
}

/// Runs the command and returns its exit, unless the driver has died or the command could not be
/// killed.
fn watch(arguments: &[OsString]) -> Result<Option<Termination>> {
    let [driver, marker, program, arguments @ ..] = arguments else {
        anyhow::bail!("{WATCHDOG_ARG} is for auto-loop's own use");
    };
    let driver = driver.to_str().and_then(|pid| pid.parse().ok()).and_then(Pid::from_raw);
    let driver_lives = || rustix::process::getppid() == driver;
    rustix::process::setsid()?;

    let asked_to_end = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(END.as_raw(), Arc::clone(&asked_to_end))?;
    // These are caught rather than ignored, since the command would inherit that.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let _mark = WatchdogMark::note_in(Path::new(marker));
    if !driver_lives() {
        return Ok(None);
    }

    let mut tree =
        ProcessTree::start(bare_command(program).args(arguments).env_remove(ENDS_WITH_SIGINT))
            .with_context(|| format!("cannot start {}", program.display()))?;
    while tree.exit().is_none() && driver_lives() && !asked_to_end.load(Ordering::SeqCst) {
        tree.wait(HEARTBEAT);
    }
    tree.end(if std::env::var_os(ENDS_WITH_SIGINT).is_some() { Signal::INT } else { Signal::TERM });
    Ok(tree.exit().filter(|_| driver_lives()))
}
