//! `cargo test` is read through a shim that has each test binary write its results to a file.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::runner_env::quoted;
use super::{Completeness, Context, Runner, RunnerEnv, RunnerOutput, libtest, record, rustc};
use crate::gates::files::project_files;

pub const RUNNER: Runner = Runner {
    name: "cargo",
    plugins: &[
        ("shims/cargo/cargo", include_str!("shims/cargo.sh")),
        ("shims/libtest.sh", include_str!("shims/libtest.sh")),
    ],
    prepare,
    read,
};

/// nextest exits with this code when it has nothing to run.
const NO_TESTS: &str = "4";
/// An editor that saves by renaming leaves about this much between a file's two times.
const USUAL_LAG_MS: i64 = 20;

fn prepare(runner_env: &mut RunnerEnv) {
    runner_env.shim("cargo");
    let stamp = runner_env.kept("cargo-ran");
    if let Ok(last_run) = stamp.metadata() {
        refresh_backdated(&runner_env.root, &last_run);
    }
    let stamp = if runner_env.is_confined() { "/dev/null".into() } else { stamp };
    runner_env.set("AUTO_LOOP_CARGO_STAMP", stamp);
    let wrapper = quoted(&runner_env.plugin("shims/libtest.sh"));
    runner_env.set("AUTO_LOOP_CARGO_RUNNER", format!("target.'cfg(all())'.runner = [{wrapper}]"));
    let targets: Option<BTreeSet<_>> =
        runner_env.selected(".rs").map(CargoTarget::holding).collect();
    let (mut tests, mut units) = (Vec::new(), Vec::<&str>::new());
    for target in targets.unwrap_or_default() {
        match target {
            CargoTarget::Integration(name) => tests.push(name),
            CargoTarget::Unit(flags) => units.extend(flags),
        }
    }
    units.sort_unstable();
    units.dedup();
    runner_env.set("AUTO_LOOP_CARGO_TESTS", tests.join(" "));
    runner_env.set("AUTO_LOOP_CARGO_UNITS", units.join(" "));
}

/// Touches each Rust file that `mv` or `cp -p` has put back since the last run. Cargo goes by
/// modification times, and would miss it.
fn refresh_backdated(root: &Path, last_run: &Metadata) {
    let time = |seconds: i64, nanoseconds: i64| seconds * 1000 + nanoseconds / 1_000_000;
    let changed = |stat: &Metadata| time(stat.ctime(), stat.ctime_nsec());
    let is_backdated = |stat: Metadata| {
        let lag = changed(&stat) - time(stat.mtime(), stat.mtime_nsec());
        changed(&stat) >= changed(last_run) && lag > USUAL_LAG_MS
    };
    for file in project_files(root).filter(|file| file.extension().is_some_and(|it| it == "rs")) {
        if file.metadata().is_ok_and(is_backdated) {
            // A file that is not ours to touch is no reason to run no tests.
            let _ = File::open(&file).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CargoTarget {
    Integration(String),
    /// These flags pick the tests in `src`.
    Unit(&'static [&'static str]),
}

impl CargoTarget {
    /// Returns the target that holds `file`. There is none for a file that several targets may
    /// share, or that is not where cargo would look.
    fn holding(file: &Path) -> Option<Self> {
        let package = file.ancestors().find(|folder| folder.join("Cargo.toml").exists())?;
        let mut parts = file.strip_prefix(package).ok()?.iter().map(|part| part.to_str());
        match (parts.next()??, parts.next()??) {
            ("src", _) if package.join("src/lib.rs").exists() => {
                Some(Self::Unit(&["--lib", "--bins"]))
            }
            ("src", _) if package.join("src/main.rs").exists() => Some(Self::Unit(&["--bins"])),
            ("tests", name) if !name.contains(' ') => {
                let is_folder = package.join("tests").join(name).join("main.rs").exists();
                let name = if is_folder { name } else { name.strip_suffix(".rs")? };
                Some(Self::Integration(name.to_owned()))
            }
            _ => None,
        }
    }
}

pub fn read(path: &Path, context: &Context) -> Result<RunnerOutput> {
    let folder = PathBuf::from(record::read_small(&path.join("folder")).unwrap_or_default());
    let mut build = rustc::CompilerOutput::default();
    record::for_each_line(&path.join("build"), |line| build.read_line(line))?;

    let mut binaries = libtest::Binaries::default();
    for binary in record::oldest_first(path)?.iter().filter(|path| path.is_dir()) {
        binaries.read(binary, context.libtest_output)?;
    }

    let (mut results, mut completeness) = binaries.finish();
    if build.started_doc_tests() {
        results.extend(context.libtest_output.take_doc_tests());
    }
    results.extend(build.failures(&folder, context.root));
    match record::read_small(&path.join("status")).as_deref() {
        None if completeness.is_complete() => completeness = Completeness::stopped_in(None),
        Some(NO_TESTS) => completeness = Completeness::NothingFound,
        _ => {}
    }
    Ok(RunnerOutput { results, completeness, narrowed: context.narrowed })
}
