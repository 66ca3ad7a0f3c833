//! Finds the processes that a test's project has given rise to. Only Linux shows any.

use std::path::Path;

use rustix::process::Pid;

use super::Project;

impl Project {
    /// Returns the live processes that have inherited this project's environment.
    pub fn processes(&self) -> Vec<Pid> {
        let folders = fs_err::read_dir("/proc").into_iter().flatten().flatten();
        let pids = folders.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        let home = format!("HOME={}", self.home().display());
        pids.filter(|pid| words_of(*pid, "environ").contains(&home)).collect()
    }

    /// Returns those of them that are lanes' workers.
    pub fn workers(&self) -> Vec<Pid> {
        let runs = |pid, job| words_of(pid, "cmdline").get(1).is_some_and(|it| it == job);
        // A worker's child looks like the worker until it has started its own program.
        let is_worker = |pid: &Pid| {
            runs(*pid, "__lane") && parent_of(*pid).is_some_and(|it| runs(it, "__watchdog"))
        };
        self.processes().into_iter().filter(is_worker).collect()
    }
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let status = words_of(pid, "status").concat();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    Pid::from_raw(parent.trim().parse().ok()?)
}

fn words_of(pid: Pid, file: &str) -> Vec<String> {
    let path = Path::new("/proc").join(pid.as_raw_pid().to_string()).join(file);
    let bytes = fs_err::read(path).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').map(Into::into).collect()
}
