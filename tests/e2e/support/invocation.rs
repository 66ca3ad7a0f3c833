//! Starting a child, signalling it and waiting for it.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use super::{Outcome, PATIENCE, comes_true};

#[must_use]
pub struct Invocation {
    command: Command,
    stdin: Option<Vec<u8>>,
}

/// A child in a process group of its own, which is killed if the test ends first.
///
/// Its output goes to files, so an orphan that holds them open hangs no test.
pub struct Running {
    line: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Invocation {
    pub(super) fn new(command: Command) -> Self {
        Self { command, stdin: None }
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(bytes.into()), ..self }
    }

    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let line = words.map(|word| format!("{word:?}")).collect::<Vec<_>>().join(" ");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let mut child = self
            .command
            .process_group(0)
            .stdin(if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() })
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .expect(&line);
        if let Some((mut pipe, bytes)) = child.stdin.take().zip(self.stdin) {
            // The child need not read it all.
            std::thread::spawn(move || pipe.write_all(&bytes));
        }
        Running { line, child, stdout, stderr }
    }
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// As `kill` does. Nothing happens if it has ended.
    pub fn signal(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// As a terminal does at Ctrl-C. Nothing happens if it has ended.
    pub fn signal_group(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill_process_group(Pid::from_child(&self.child), signal).ok();
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let ended = comes_true(|| self.has_ended());
        self.signal_group(Signal::KILL);
        let status = self.child.wait().unwrap();
        let outcome = Outcome {
            line: self.line.clone(),
            status,
            stdout: self.stdout(),
            stderr: self.stderr(),
        };
        assert!(ended, "still running after {PATIENCE:?}\n{outcome}");
        outcome
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() && !self.has_ended() {
            eprintln!("still running: {}\n{}{}", self.line, self.stdout(), self.stderr());
        }
        self.signal_group(Signal::KILL);
        self.child.wait().unwrap();
    }
}

fn read(output: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs_err::read(output.path()).unwrap()).into_owned()
}
