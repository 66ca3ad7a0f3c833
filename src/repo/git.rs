//! Calls the `git` program.

use anyhow::Result;

use crate::model::RepoPath;
use crate::process::{Job, check_interrupted};
use crate::refusal::Refusal;
use crate::text;

pub(super) fn program() -> Job {
    Job::program("git")
}

/// Returns what `job` prints, if it succeeds.
pub(super) fn output(job: Job) -> Result<Vec<u8>> {
    let captured = job.capture().map_err(|error| {
        Refusal::new(format!("cannot run git: {error:#}")).hint("install git and put it on PATH")
    })?;
    if !captured.exit.success() {
        // Ctrl-C can reach git in the instant before it has a process group of its own.
        check_interrupted()?;
        let said = text::printable(String::from_utf8_lossy(&captured.stderr).trim());
        let said = if said.is_empty() { captured.exit.to_string() } else { said.to_string() };
        return Err(Refusal::new(format!("git failed: {}", text::clip_middle(&said, 2000))).into());
    }
    Ok(captured.stdout)
}

pub(super) fn line(job: Job) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(job)?).trim().to_owned())
}

/// Returns the records of a command's `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Returns `paths` as input for `-z --stdin`, where no character of a path is special.
pub(super) fn path_list<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.to_bytes().into_iter().chain([0])).collect()
}
