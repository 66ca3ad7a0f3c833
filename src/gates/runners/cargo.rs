//! `cargo test`, through a shim that has each test binary write its results to a file.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rig::quoted;
use super::{Context, Ending, Rig, Run, Runner, libtest, record, rustc};

pub const RUNNER: Runner = Runner {
    name: "cargo",
    plugins: &[
        ("shims/cargo/cargo", include_str!("shims/cargo.sh")),
        ("shims/libtest.sh", include_str!("shims/libtest.sh")),
    ],
    prepare,
    read,
};

/// nextest's exit code when it has nothing to run.
const NO_TESTS: &str = "4";

fn prepare(rig: &mut Rig) {
    rig.shim("cargo");
    let wrapper = quoted(&rig.plugin("shims/libtest.sh"));
    rig.set("AUTO_LOOP_CARGO_RUNNER", format!("target.'cfg(all())'.runner = [{wrapper}]"));
    let targets: Option<Vec<_>> = rig.selected(".rs").map(integration_test).collect();
    rig.set("AUTO_LOOP_CARGO_TESTS", targets.unwrap_or_default().join(" "));
}

/// The name of the target, if the file is `tests/<name>.rs` or lies below `tests/<name>/main.rs`.
fn integration_test(file: &Path) -> Option<&str> {
    let is_tests_folder =
        |folder: &Path| folder.ends_with("tests") && folder.with_file_name("Cargo.toml").exists();
    let target = file.ancestors().find(|path| path.parent().is_some_and(is_tests_folder))?;
    let is_target = target == file || target.join("main.rs").exists();
    target.file_stem()?.to_str().filter(|name| is_target && !name.contains(' '))
}

pub fn read(path: &Path, context: &Context) -> Result<Option<Run>> {
    let folder = PathBuf::from(record::note(&path.join("folder")).unwrap_or_default());
    let mut build = rustc::Build::default();
    record::for_each_line(&path.join("build"), |line| build.hear(line))?;

    let mut binaries = libtest::Binaries::default();
    for binary in record::oldest_first(path)?.iter().filter(|path| path.is_dir()) {
        binaries.read(binary, context.transcript)?;
    }
    // A runner in the project's own configuration takes the place of ours.
    if build.started_binaries() && binaries.is_empty() && !context.narrowed {
        return Ok(None);
    }

    let (mut findings, mut ending) = binaries.finish();
    if build.started_doc_tests() {
        findings.extend(context.transcript.take_doc_tests());
    }
    findings.extend(build.failures(&folder, context.root));
    match record::note(&path.join("status")).as_deref() {
        None if ending.is_complete() => ending = Ending::stopped_in(None),
        Some(NO_TESTS) => ending = Ending::NothingFound,
        _ => {}
    }
    Ok(Some(Run { findings, ending, narrowed: context.narrowed }))
}
