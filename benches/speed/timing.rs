//! Times commands, and weighs them.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use wait4::Wait4;

/// Stands in a call's input for a new number each time, since a repeated event is not handled twice.
pub const SERIAL: &str = "{serial}";

const MEMORY_PROBE: &str = "--peak-memory-of";

#[derive(Clone)]
pub struct Call {
    words: Vec<String>,
    folder: PathBuf,
    input: String,
    pub exits: i32,
}

impl Call {
    pub fn new(program: &str, args: impl IntoIterator<Item: AsRef<str>>) -> Self {
        // Found beforehand, so that no baseline is slowed by a search of PATH.
        let program = which::which(program).unwrap().to_string_lossy().into_owned();
        let args = args.into_iter().map(|arg| arg.as_ref().to_owned());
        let words = [program].into_iter().chain(args).collect();
        Self { words, folder: std::env::temp_dir(), input: String::new(), exits: 0 }
    }

    /// Returns the least that starting a program can cost.
    pub fn nothing() -> Self {
        Self::new("true", [""; 0])
    }

    /// The folder's parent is its HOME.
    pub fn within(self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self }
    }

    pub fn stdin(self, input: String) -> Self {
        Self { input, ..self }
    }

    pub fn time(&self) -> Duration {
        let mut command = self.command(&self.words);
        command.stdout(Stdio::null());
        let began = Instant::now();
        self.finish(command);
        began.elapsed()
    }

    pub fn output(&self) -> String {
        self.finish(self.command(&self.words))
    }

    fn command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.folder.parent().unwrap());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn finish(&self, mut command: Command) -> String {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let input = self.input.replace(SERIAL, &CALLS.fetch_add(1, Ordering::Relaxed).to_string());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let done = child.wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&done.stderr);
        assert_eq!(done.status.code(), Some(self.exits), "{:?}: {complaint}", self.words);
        String::from_utf8_lossy(&done.stdout).trim().to_owned()
    }
}

/// Each call's median time. They take turns, so that a busy moment slows them all alike.
pub fn medians(calls: &[Call], rounds: usize) -> Vec<Duration> {
    let mut times = vec![Vec::new(); calls.len()];
    for _ in 0..rounds {
        calls.iter().zip(&mut times).for_each(|(call, times)| times.push(call.time()));
    }
    times.iter_mut().map(|times| *times.select_nth_unstable(rounds / 2).1).collect()
}

pub fn ratio(time: Duration, baseline: Duration) -> f64 {
    time.div_duration_f64(baseline)
}

/// In bytes. A child inherits its parent's peak, so a fresh copy of this program starts it.
pub fn peak_memory(call: &Call) -> u64 {
    let probe =
        [std::env::current_exe().unwrap().to_string_lossy().into_owned(), MEMORY_PROBE.to_owned()];
    call.finish(call.command(&[&probe[..], &call.words].concat())).parse().unwrap()
}

pub fn serve_memory_probe(args: &[String]) {
    if let [flag, program, args @ ..] = args
        && flag == MEMORY_PROBE
    {
        let used = Command::new(program).args(args).stdout(Stdio::null()).spawn().unwrap().wait4();
        println!("{}", used.unwrap().rusage.maxrss);
        std::process::exit(0);
    }
}
