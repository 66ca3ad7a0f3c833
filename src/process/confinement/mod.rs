//! A confined command leaves no trace outside itself, and reaches no service that it did not start.
//!
//! Its first program is this executable again, which gives up those rights and then becomes the
//! command. So there is no way for the command to start unconfined.

#[cfg(target_os = "linux")]
mod linux;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Job;
use super::job::{bare_command, own_executable};

/// This first argument makes the executable confine itself and run a command.
pub const CONFINE_ARG: &str = "__confine";
/// A shell gives this code for a command that cannot be executed.
const COULD_NOT_START: i32 = 126;

/// A confinement names the only folders that a command can write to, besides a private `TMPDIR`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Confinement {
    /// What the command writes in these folders goes to `layers`, and their own files stay as they are.
    pub overlaid: Vec<PathBuf>,
    /// Commands that share this folder see each other's writes. It is theirs alone, to be removed.
    pub layers: PathBuf,
    /// What the command writes in these folders is really written.
    pub writable: Vec<PathBuf>,
    pub reach: ConfinedReach,
}

/// This says what a command can do outside the folders that its confinement names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConfinedReach {
    /// It can only read.
    Nowhere,
    /// It is trusted, and can do whatever its user can.
    Everywhere,
}

impl Confinement {
    /// Returns the job that runs a shell line confined.
    pub fn shell(&self, line: &str) -> Result<Job> {
        let job = Job::program(own_executable()?).arg(CONFINE_ARG);
        Ok(job.arg(serde_json::to_string(self)?).args(["/bin/sh", "-c", line]))
    }

    /// Gives `file`, which is in an overlaid folder, a content that only confined commands see.
    pub fn write(&self, file: &Path, content: &[u8]) -> Result<()> {
        let in_layer =
            |(number, folder)| Some(self.upper(number).join(file.strip_prefix(folder).ok()?));
        let copy = self.overlaid.iter().enumerate().find_map(in_layer);
        let copy = copy.with_context(|| format!("{} is in no overlaid folder", file.display()))?;
        fs_err::create_dir_all(copy.parent().unwrap_or(&self.layers))?;
        fs_err::write(&copy, content)?;
        Ok(fs_err::set_permissions(copy, fs_err::metadata(file)?.permissions())?)
    }

    /// Returns the folder that takes the writes to the overlaid folder of this number.
    fn upper(&self, number: usize) -> PathBuf {
        self.layers.join(number.to_string())
    }

    /// Fails, with the reason, if this system cannot confine a command so.
    pub fn check(&self) -> Result<()> {
        let tried = self.shell(":")?.capture()?;
        ensure!(tried.exit.success(), "{}", String::from_utf8_lossy(&tried.stderr).trim());
        Ok(())
    }
}

/// Runs `auto-loop __confine CONFINEMENT PROGRAM [ARG…]`. No other thread may have been started.
pub fn confine_main() -> ! {
    let Err(error) = become_confined(&std::env::args_os().skip(2).collect::<Vec<_>>());
    let _ = writeln!(std::io::stderr(), "{error:#}");
    std::process::exit(COULD_NOT_START)
}

fn become_confined(arguments: &[OsString]) -> Result<Infallible> {
    let [confinement, program, arguments @ ..] = arguments else {
        bail!("{CONFINE_ARG} is for auto-loop's own use");
    };
    let temporary = enter(&serde_json::from_slice(confinement.as_encoded_bytes())?)?;
    let mut command = bare_command(program);
    command.args(arguments);
    if let Some(temporary) = temporary {
        command.env("TMPDIR", temporary).env_remove("GOTMPDIR");
    }
    Err(command.exec()).with_context(|| format!("cannot start {}", program.display()))
}

#[cfg(target_os = "linux")]
use linux::enter;

#[cfg(not(target_os = "linux"))]
fn enter(_: &Confinement) -> Result<Option<&'static str>> {
    bail!("that takes Linux")
}
