//! A job is a command that can be run in three ways: captured, followed line by line, or talked to.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::child::{Child, Output, Streams, Supervision, Termination};
use super::lines::Lines;
use super::output_log::OutputLog;
use super::{Running, Secrets, check_interrupted, watchdog};

/// These are changes to the inherited environment. `None` removes a variable.
pub type EnvChanges = BTreeMap<OsString, Option<OsString>>;

/// Returns the value that a child given `changes` would see.
pub fn variable(changes: &EnvChanges, name: &str) -> Option<OsString> {
    changes.get(OsStr::new(name)).cloned().unwrap_or_else(|| std::env::var_os(name))
}

/// Returns the folder that `variable` names, if it names one.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// A job has no terminal, and no stdin unless it is given one.
#[must_use]
#[derive(Default)]
pub struct Job {
    program: OsString,
    args: Vec<OsString>,
    dir: Option<PathBuf>,
    env: EnvChanges,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    log: Option<(PathBuf, Secrets)>,
}

#[derive(Debug)]
pub struct Captured {
    pub exit: Termination,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Termination,
    /// This holds both ends of what it printed, masked with the log's secrets.
    pub output: String,
}

impl Job {
    pub fn shell(line: &str) -> Self {
        Self::program("/bin/sh").args(["-c", line])
    }

    pub fn program(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    /// Returns a job that runs this executable again.
    pub fn auto_loop() -> Result<Self> {
        // The watchdog starts the program, and it is this executable too.
        own_executable().map(Self::program)
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().into());
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), Some(value.as_ref().into()));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), None);
        self
    }

    pub fn envs(mut self, changes: &EnvChanges) -> Self {
        self.env.extend(changes.clone());
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Asks the command to end as Ctrl-C does, where it would otherwise get SIGTERM.
    pub fn end_with_sigint(self) -> Self {
        self.env(watchdog::ENDS_WITH_SIGINT, "1")
    }

    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Replaces the file at `path` with the output of `run` or `spawn`, masked and capped.
    pub fn log(mut self, path: &Path, secrets: &Secrets) -> Self {
        self.log = Some((path.into(), secrets.clone()));
        self
    }

    /// Runs a short, trusted helper such as git, and returns its whole output. No caught signal
    /// cuts it short.
    pub fn capture(mut self) -> Result<Captured> {
        let mut child = self.start(Supervision::Trusted, Streams::Apart)?;
        child.close_stdin();
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        loop {
            match child.next()? {
                Output::Stdout(bytes) => stdout.extend_from_slice(bytes),
                Output::Stderr(bytes) => stderr.extend_from_slice(bytes),
                Output::Exited(exit) => return Ok(Captured { exit, stdout, stderr }),
            }
        }
    }

    /// Hands over each line of both streams, unmasked, until the child exits; what is left of its
    /// tree is then ended. A caught signal ends it too, with [`Interrupted`](super::Interrupted).
    pub fn run(mut self, mut on_line: impl FnMut(&str)) -> Result<Finished> {
        check_interrupted()?;
        let mut output_log = self.output_log();
        let mut child = self.start(watchdog::supervision(), Streams::Together)?;
        child.close_stdin();
        let mut lines = Lines::default();
        loop {
            match child.next()? {
                Output::Stdout(bytes) | Output::Stderr(bytes) => {
                    output_log.push(bytes);
                    lines.push(bytes, &mut on_line);
                }
                Output::Exited(exit) => {
                    lines.finish(&mut on_line);
                    return Ok(Finished { exit, output: output_log.summary() });
                }
            }
        }
    }

    /// Starts a child to talk to. Its stdin stays open until it is closed.
    pub fn spawn(mut self) -> Result<Running> {
        check_interrupted()?;
        self.stdin.get_or_insert_default();
        Ok(Running::new(self.start(watchdog::supervision(), Streams::Apart)?, self.output_log()))
    }

    fn output_log(&self) -> OutputLog {
        match &self.log {
            Some((path, secrets)) => OutputLog::logged(path, secrets),
            None => OutputLog::unlogged(&Secrets::default()),
        }
    }

    fn start(&mut self, supervision: Supervision, streams: Streams) -> Result<Child> {
        let mut child = self
            .command(supervision)
            .and_then(|command| Ok(Child::start(command, supervision, streams, self.stdin.take())?))
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        child.set_timeout(self.timeout);
        Ok(child)
    }

    fn command(&self, supervision: Supervision) -> Result<Command> {
        let mut command = match supervision {
            Supervision::Watched => watchdog::command(&self.locate()?)?,
            Supervision::Trusted | Supervision::Grouped => bare_command(&self.program),
        };
        command.args(&self.args);
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }

    /// Returns the program's path. Looking it up here makes a missing program the same error with a
    /// watchdog as without.
    fn locate(&self) -> Result<PathBuf> {
        let dir = std::path::absolute(self.dir.as_deref().unwrap_or(Path::new(".")))?;
        Ok(which::which_in(&self.program, variable(&self.env, "PATH"), dir)?)
    }
}

/// Returns a path to this executable. On Linux it still works after an upgrade in mid-run has
/// replaced the file.
pub(super) fn own_executable() -> Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    Ok(if running.exists() { running.into() } else { std::env::current_exe()? })
}

#[expect(clippy::disallowed_methods, reason = "this is the one place that starts a child")]
pub(super) fn bare_command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(job: Job) -> (Termination, Vec<String>) {
        let mut lines = Vec::new();
        (job.run(|line| lines.push(line.to_owned())).unwrap().exit, lines)
    }

    #[test]
    fn capture_keeps_the_streams_apart_and_whole() {
        let input = vec![b'x'; 1_000_000];
        let job = Job::shell("cat; echo $WORD >&2; exit 3").env("WORD", "oops").stdin(&*input);
        let captured = job.capture().unwrap();
        assert_eq!((captured.exit, &*captured.stderr), (Termination::Code(3), &b"oops\n"[..]));
        assert!(captured.stdout == input);
    }

    #[test]
    fn run_joins_the_streams_in_order() {
        let (exit, lines) = run(Job::shell("echo a; echo b >&2; printf c; kill -9 $$"));
        assert_eq!((exit, lines.join(" ")), (Termination::Signal(9), "a b c".into()));
    }

    #[test]
    fn unread_input_and_a_held_pipe_hang_nothing() {
        let job = Job::shell("exec 3<&0; sleep 600 <&3 & echo done").stdin(vec![0; 1_000_000]);
        assert_eq!(run(job), (Termination::Code(0), vec!["done".into()]));
    }

    #[test]
    fn a_timeout_ends_a_flood_that_ignores_sigterm() {
        let job = Job::shell("trap '' TERM; yes").timeout(Duration::from_millis(50));
        assert_eq!(job.run(|_| ()).unwrap().exit, Termination::TimedOut);
    }

    #[test]
    fn a_child_that_waits_for_the_terminal_is_ended() {
        assert_eq!(Job::shell("kill -TTIN $$").capture().unwrap().exit, Termination::Signal(9));
    }

    #[test]
    fn a_helpers_daemon_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let shell = |line| Job::shell(line).dir(&folder).timeout(Duration::from_secs(30));
        shell("mkfifo pipe; echo alive > pipe &").capture().unwrap();
        assert_eq!(shell("cat pipe").capture().unwrap().stdout, b"alive\n");
    }

    #[test]
    fn one_job_ending_leaves_another_running() {
        let mut cat = Job::program("cat").spawn().unwrap();
        run(Job::shell("sleep 600 &"));
        cat.send(b"still here\n");
        assert_eq!(cat.listen().unwrap(), crate::process::ChildEvent::Line("still here".into()));
    }

    #[test]
    fn a_farewell_comes_before_any_signal_and_puts_none_off_for_good() {
        let mut child = Job::shell("cat; exec sleep 600").spawn().unwrap();
        child.set_farewell(Some("goodbye\n".into()));
        child.stop();
        assert_eq!(child.listen().unwrap(), crate::process::ChildEvent::Line("goodbye".into()));
        assert_eq!(
            child.listen().unwrap(),
            crate::process::ChildEvent::Exited(Termination::Signal(15))
        );
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = Job::program("no-such-program").run(|_| ()).unwrap_err();
        assert_eq!(error.to_string(), "cannot start no-such-program");
    }

    #[test]
    fn a_child_that_is_talked_to_may_send_a_long_line() {
        let mut child = Job::program("head").args(["-c", "2000000", "/dev/zero"]).spawn().unwrap();
        let heard = child.listen().unwrap();
        assert!(matches!(heard, crate::process::ChildEvent::Line(line) if line.len() == 2_000_000));
    }
}
