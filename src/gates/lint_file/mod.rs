//! This module checks the text that an edit would leave, without touching the project.
//!
//! A syntax error denies the write, so it takes the word of the language's own parser. A linter's
//! parser depends on its settings, and what it says is only ever a finding.

mod configured;
mod linters;
mod parsers;

#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::{Duration, Instant};

use super::Config;
use super::project_dir::ProjectDir;
use crate::process::{Job, Termination};
use crate::text::{clip, printable};

const MAX_MESSAGE_CHARS: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lint {
    /// Nothing was found, or the tools are missing or slow.
    Clean,
    /// The text has a syntax error, and the file on disk does not.
    SyntaxError(String),
    Findings(String),
}

/// Checks `text` as the new content of `file`. `time` is for all the tools together.
pub fn lint_file(root: &Path, file: &Path, text: &str, config: &Config, time: Duration) -> Lint {
    let file = root.join(file);
    let is_off = config.lint_file.as_deref() == Some("");
    let Some(target) = EditedFile::new(root, &file, time).filter(|_| !is_off) else {
        return Lint::Clean;
    };
    let configured = |text: &str| {
        let line = config.lint_file.as_deref()?;
        configured::run(&target, line, &root.join(config.folder.to_path()), text)
    };
    // This says what is wrong with `text`, given that the file may have been broken before.
    let broken = |message: &str, is_broken: &dyn Fn(&str) -> bool| {
        let was_broken = file.is_file() && is_broken(&target.dir.read(target.name));
        if was_broken || target.is_test_data() || target.time_left().is_zero() {
            Lint::Findings(tidy(message))
        } else {
            Lint::SyntaxError(tidy(message))
        }
    };
    let findings = match parsers::parse(&target, text) {
        Parsed::Invalid(message) => {
            return broken(&message, &|old| parsers::parse(&target, old) != Parsed::Valid);
        }
        _ if config.lint_file.is_none() => linters::run(&target, text),
        Parsed::Valid => configured(text),
        Parsed::Unknown => match configured(text) {
            Some(output) if configured::is_syntax_error(&target, &output) => {
                let is_broken = |old: &str| {
                    configured(old)
                        .is_some_and(|output| configured::is_syntax_error(&target, &output))
                };
                return broken(&output, &is_broken);
            }
            output => output,
        },
    };
    findings.map_or(Lint::Clean, |findings| Lint::Findings(tidy(&findings)))
}

fn tidy(message: &str) -> String {
    clip(printable(message).trim(), MAX_MESSAGE_CHARS)
}

#[derive(Debug, PartialEq, Eq)]
enum Parsed {
    Valid,
    Invalid(String),
    /// No parser is at hand that knows all that the file may hold.
    Unknown,
}

/// This is the file that is about to be written.
struct EditedFile<'a> {
    /// This is the nearest folder to it that exists.
    nearest: ProjectDir<'a>,
    dir: ProjectDir<'a>,
    name: &'a str,
    deadline: Instant,
}

/// This is what a tool printed, on both streams.
struct ToolOutput {
    code: i32,
    stdout: String,
    stderr: String,
}

impl<'a> EditedFile<'a> {
    fn new(root: &'a Path, file: &'a Path, time: Duration) -> Option<Self> {
        let dir = ProjectDir::inside(root, file.parent()?)?;
        let nearest = dir.upwards().find(|dir| dir.path().is_dir())?;
        let name = file.file_name()?.to_str()?;
        Some(Self { nearest, dir, name, deadline: Instant::now() + time })
    }

    fn extension(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// Returns its path from the repository root.
    fn shown(&self) -> String {
        self.dir.folder().to_path().join(self.name).to_string_lossy().into_owned()
    }

    /// Tells whether it is data for tests, which may be broken on purpose.
    fn is_test_data(&self) -> bool {
        let folders = ["fixtures", "__fixtures__", "testdata"];
        self.dir.folder().as_str().split('/').any(|folder| folders.contains(&folder))
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Runs a tool, and returns `None` if it cannot start or takes too long.
    fn run_tool(&self, job: Job) -> Option<ToolOutput> {
        let limit = Some(self.time_left()).filter(|time| !time.is_zero())?;
        let captured = job.timeout(limit).capture().ok()?;
        let Termination::Code(code) = captured.exit else { return None };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Some(ToolOutput { code, stdout: text(&captured.stdout), stderr: text(&captured.stderr) })
    }

    /// Returns a folder outside the project, with `text` under this file's name. Some tools do not
    /// read stdin.
    fn copy(&self, text: &str) -> Option<tempfile::TempDir> {
        let folder = tempfile::tempdir().ok()?;
        fs_err::write(folder.path().join(self.name), text).ok()?;
        Some(folder)
    }
}

/// Returns a job that runs `program` in `dir`. The program is a name on the PATH, or a path from
/// `dir`.
fn job_in(dir: &ProjectDir, program: &str) -> Job {
    let program = if program.contains('/') { dir.path().join(program) } else { program.into() };
    Job::program(program).dir(dir.path())
}
