//! The access hook is this program, run by a host before a command or a patch to ask whether it may run.
//!
//! It serves the hosts that cannot ask us over their stream. It reads the access from a file, and
//! notes what it denies in another.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::access::{Access, Forbidden};
use super::adapter::{Fields, HostEvent};
use super::patch::{PATCH_TOOL, patched_files};
use super::{AgentEnv, Denial};

pub const ACCESS_HOOK_ARG: &str = "__access-hook";
/// Every refusal starts with this.
pub(super) const REFUSAL: &str = "auto-loop does not allow this command";
const RULES: &str = "access.json";
const DENIALS: &str = "denials.jsonl";
/// A hook that exits with this blocks the command.
const EXIT_DENIED: u8 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Rules {
    pub access: Access,
    /// The host's sandbox keeps every program from other files and from the network, so one that is
    /// not listed may run.
    pub is_sandboxed: bool,
}

pub(super) struct AccessHook {
    folder: PathBuf,
}

impl AccessHook {
    pub fn new(env: &AgentEnv) -> Self {
        Self { folder: env.tool_dir.clone() }
    }

    /// Has it answer by `rules` from now on, and forget its denials.
    pub fn set_rules(&self, rules: &Rules) -> Result<()> {
        fs_err::create_dir_all(&self.folder)?;
        fs_err::write(self.folder.join(RULES), serde_json::to_vec(rules)?)?;
        Ok(fs_err::write(self.folder.join(DENIALS), "")?)
    }

    /// Returns the shell command that asks the access hook. It takes the line as its last argument, or
    /// else from a `PreToolUse` hook's input.
    pub fn command(&self) -> Result<String> {
        let program = std::env::current_exe()?;
        let words = [&*program.to_string_lossy(), ACCESS_HOOK_ARG, &self.folder.to_string_lossy()];
        Ok(shlex::try_join(words)?)
    }

    /// Returns all that has been denied since its rules were set.
    pub fn denials(&self) -> Vec<HostEvent> {
        let noted = fs_err::read_to_string(self.folder.join(DENIALS)).unwrap_or_default();
        noted.lines().flat_map(serde_json::from_str).map(HostEvent::Denied).collect()
    }
}

/// Runs the access hook with the arguments after [`ACCESS_HOOK_ARG`]. If it cannot decide, it denies.
pub fn access_hook_main(args: &[OsString]) -> ExitCode {
    let why = match decide(args) {
        Ok(None) => return ExitCode::SUCCESS,
        Ok(Some(denial)) => denial.why,
        Err(error) => format!("{error:#}"),
    };
    eprintln!("{REFUSAL}: {why}");
    EXIT_DENIED.into()
}

fn decide(args: &[OsString]) -> Result<Option<Denial>> {
    let (folder, rest) = args.split_first().context("the access hook was given no folder")?;
    let folder = Path::new(folder);
    let rules: Rules = serde_json::from_slice(&fs_err::read(folder.join(RULES))?)?;
    let (tool, text) = match rest.last() {
        Some(line) => (Value::Null, line.to_string_lossy().into_owned()),
        None => {
            let mut input: Value = serde_json::from_reader(std::io::stdin().lock())?;
            (input["tool_name"].take(), input["tool_input"]["command"].text().into())
        }
    };
    let here = std::env::current_dir()?;
    let denial = if tool == PATCH_TOOL {
        patched_files(&text).find_map(|(_, file)| {
            rules.access.denial(&format!("Edit {file}"), |it| it.check_write(&here.join(file)))
        })
    } else {
        rules.access.denial(&text, |access| match access.check_line_in(&text, &here) {
            Err(Forbidden::Unlisted(_)) if rules.is_sandboxed => Ok(()),
            verdict => verdict,
        })
    };
    if let Some(denial) = &denial {
        let mut noted = fs_err::OpenOptions::new().append(true).open(folder.join(DENIALS))?;
        noted.write_all((serde_json::to_string(denial)? + "\n").as_bytes())?;
    }
    Ok(denial)
}
