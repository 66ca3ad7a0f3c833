//! This module runs one gate and turns what happened into a report.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::classify::{Classifier, Symptom};
use super::runners::{
    self, Completeness, LibtestOutput, RawOutcome, RawResult, RunnerEnv, RunnerOutput, junit,
};
use super::{diagnostics, every_step, failing_lines, scripts};
use crate::model::{
    Cause, Diagnostics, Entry, Failure, GateKind, Gates, MissingKind, Outcome, Recording, RepoPath,
    Report, Scope, Unit,
};
use crate::process::{ConfinedReach, Finished, Secrets, Termination};
use crate::repo::Checkout;
use crate::text;

/// Several messages must fit in one instruction.
const LONGEST_MESSAGE: usize = 1500;
const LONGEST_ID: usize = 300;
const LONGEST_EVIDENCE: usize = 300;
const NO_SNAPSHOT: &str =
    "Its snapshot has not been recorded, so there is nothing to compare with.\n";

/// An invocation says where a gate runs, for how long, and where its output goes.
pub struct GateInvocation<'a> {
    pub checkout: Checkout<'a>,
    /// This is a folder of ours outside the work tree, kept between runs.
    pub tool_dir: &'a Path,
    pub log: &'a Path,
    pub timeout: Duration,
    pub secrets: &'a Secrets,
}

/// Runs the gate of that kind. `scope` matters only to the test gate.
pub fn run(
    gates: &Gates,
    kind: GateKind,
    scope: &Scope,
    invocation: &GateInvocation,
) -> Result<Report> {
    let line = gates.command(kind).with_context(|| format!("there is no {kind} gate"))?;
    let gate = Gate::new(Some(kind), line, &gates.folder, invocation)?;
    match (kind, &gates.junit, scope) {
        (GateKind::Test, Some(pattern), _) => gate.run_for_junit(pattern),
        (GateKind::Test, None, _) if gates.without_plugins => gate.run_without_plugins(),
        (GateKind::Test, None, Scope::Suite) => gate.run_and_confirm(None),
        (GateKind::Test, None, Scope::Files(files)) => gate.run_and_confirm(Some(files)),
        // A build's later steps need what its earlier ones make.
        (GateKind::Build, ..) => gate.run_for_diagnostics(line, diagnostics::read),
        (GateKind::Lint | GateKind::Typecheck, ..) => match every_step::line(line, &gate.folder) {
            Some(every_step) => gate.run_for_diagnostics(&every_step, every_step::read),
            None => gate.run_for_diagnostics(line, diagnostics::read),
        },
    }
}

/// Runs a criterion's own command. The report has one entry.
pub fn run_check(command: &str, folder: &RepoPath, invocation: &GateInvocation) -> Result<Report> {
    Gate::new(None, command, folder, invocation)?.run_for_exit_code()
}

/// Runs the tests so that they write the snapshots that they lack, and change no other. The report
/// says nothing about the code.
pub fn record_snapshots(
    gates: &Gates,
    recording: &Recording,
    invocation: &GateInvocation,
) -> Result<Report> {
    let line = gates.command(GateKind::Test).context("there is no test gate")?;
    let gate = Gate::new(Some(GateKind::Test), line, &gates.folder, invocation)?;
    let selected = recording.files.iter().map(|file| gate.root.join(file.to_path())).collect();
    let mut runner_env = gate.runner_env()?;
    let records = runner_env.ask_for_results(Some(selected))?;
    RunnerEnv::ask_for_snapshots(records.path(), &recording.spared)?;
    let mut libtest_output = LibtestOutput::default();
    let finished = gate.execute(&runner_env, |line| libtest_output.read_line(line))?;
    runners::fill_inline_snapshots(records.path(), &gate.root, &gate.folder)?;
    Ok(gate.report(&finished, runners::read_all(records.path(), &gate.root, &libtest_output)?))
}

#[derive(Clone)]
struct Gate<'a> {
    /// A criterion's own check is of no kind.
    kind: Option<GateKind>,
    line: &'a str,
    /// This path has no symlinks, since that is how runners report it.
    root: PathBuf,
    folder: PathBuf,
    invocation: &'a GateInvocation<'a>,
}

impl<'a> Gate<'a> {
    fn new(
        kind: Option<GateKind>,
        line: &'a str,
        folder: &RepoPath,
        invocation: &'a GateInvocation,
    ) -> Result<Self> {
        let root = fs_err::canonicalize(invocation.checkout.root)?;
        let folder = root.join(folder.to_path()).components().collect();
        Ok(Self { kind, line, root, folder, invocation })
    }

    fn run_for_exit_code(&self) -> Result<Report> {
        let mut runner_env = self.runner_env()?;
        let _records = runner_env.forbid_snapshots()?;
        let finished = self.execute(&runner_env, |_| {})?;
        Ok(self.report(&finished, Vec::new()))
    }

    fn run_without_plugins(&self) -> Result<Report> {
        let runner_env = match self.invocation.checkout.relocation {
            // Only our `sitecustomize` keeps a replay from importing the user's live code.
            Some(_) => self.runner_env()?,
            None => RunnerEnv::without_plugins(self.checkout(), self.invocation.tool_dir)?,
        };
        Ok(self.report(&self.execute(&runner_env, |_| {})?, Vec::new()))
    }

    /// Runs `line` in place of the gate's own, and has `read` find the diagnostics in its output.
    fn run_for_diagnostics(&self, line: &str, read: fn(&str) -> Diagnostics) -> Result<Report> {
        let (mut output, mut has_room) = (String::new(), true);
        let finished = Gate { line, ..self.clone() }.execute(&self.runner_env()?, |line| {
            has_room &= output.len() + line.len() < diagnostics::MOST_OUTPUT_BYTES;
            if has_room {
                output.extend([line, "\n"]);
            }
        })?;
        let found = || match finished.exit {
            Termination::Code(_) if has_room => read(&self.scrub(&output)),
            _ => Diagnostics::default(),
        };
        let diagnostics = (!finished.exit.success()).then(found);
        Ok(Report { diagnostics, ..self.report(&finished, Vec::new()) })
    }

    fn run_for_junit(&self, pattern: &str) -> Result<Report> {
        let files = junit::ReportFiles::before_run(&self.folder, pattern)?;
        let finished = self.execute(&self.runner_env()?, |_| {})?;
        // Code that does not compile leaves no report, and that is no fault of the tests.
        let output = files.read_fresh()?;
        let output = output.or_else(|| finished.exit.success().then(|| files.unwritten()));
        Ok(self.report(&finished, Vec::from_iter(output)))
    }

    /// Runs the tests, and runs again those that blame a service. It is only believed missing if
    /// they fail that way twice.
    fn run_and_confirm(&self, files: Option<&BTreeSet<RepoPath>>) -> Result<Report> {
        let blames_service =
            |entry: &Entry| entry.missing().is_some_and(|it| it.kind == MissingKind::Service);
        let mut report = self.run_tests(files)?;
        let doubted: Vec<_> = report.entries.iter().filter(|entry| blames_service(entry)).collect();
        if doubted.is_empty() {
            return Ok(report);
        }
        let their_files: Option<_> = doubted.iter().map(|entry| entry.file.clone()).collect();
        let invocation = GateInvocation {
            log: &self.invocation.log.with_extension("again.log"),
            ..*self.invocation
        };
        let again =
            Gate { invocation: &invocation, ..self.clone() }.run_tests(their_files.as_ref())?;
        let confirmed: BTreeSet<_> =
            again.entries.iter().filter(|entry| blames_service(entry)).map(|it| &it.id).collect();
        for entry in &mut report.entries {
            let is_unconfirmed = blames_service(entry) && !confirmed.contains(&entry.id);
            if let (true, Outcome::Failed(failure)) = (is_unconfirmed, &mut entry.outcome) {
                failure.cause = Cause::Behaviour;
            }
        }
        Ok(report)
    }

    fn run_tests(&self, files: Option<&BTreeSet<RepoPath>>) -> Result<Report> {
        let selected =
            files.map(|files| files.iter().map(|file| self.root.join(file.to_path())).collect());
        let mut runner_env = self.runner_env()?;
        let records = runner_env.ask_for_results(selected)?;
        let mut libtest_output = LibtestOutput::default();
        let finished = self.execute(&runner_env, |line| libtest_output.read_line(line))?;
        let outputs = runners::read_all(records.path(), &self.root, &libtest_output)?;

        // The selection itself may be what the command dislikes, as with a coverage threshold.
        let has_failed = !finished.exit.success() && finished.exit != Termination::TimedOut;
        if has_failed
            && outputs.iter().any(|output| output.narrowed)
            && !outputs.iter().any(RunnerOutput::has_failure)
        {
            return self.run_tests(None);
        }
        let report = self.report(&finished, outputs);
        let suspects_plugins = has_failed
            && report.failures().all(|entry| entry.cause().is_some_and(could_be_our_doing))
            && (runners::any_plugin_loaded(records.path())
                || finished.output.contains("auto_loop"))
            && !self.would_watch();
        Ok(Report { suspects_plugins, ..report })
    }

    /// Tells whether only the plugins make the command end.
    fn would_watch(&self) -> bool {
        let words = scripts::words_behind(self.line, &self.folder);
        words.iter().any(|word| word.starts_with("--watch") && !word.ends_with("=false"))
    }

    fn checkout(&self) -> Checkout<'_> {
        Checkout { root: &self.root, ..self.invocation.checkout }
    }

    fn runner_env(&self) -> Result<RunnerEnv> {
        RunnerEnv::new(self.checkout(), self.invocation.tool_dir)
    }

    fn execute(&self, runner_env: &RunnerEnv, on_line: impl FnMut(&str)) -> Result<Finished> {
        let moved = self.invocation.checkout.relocation.and_then(|to| to.command(self.line));
        runner_env
            .shell(moved.as_deref().unwrap_or(self.line))?
            .dir(&self.folder)
            .timeout(self.invocation.timeout)
            .log(self.invocation.log, self.invocation.secrets)
            .run(on_line)
    }

    fn report(&self, finished: &Finished, outputs: Vec<RunnerOutput>) -> Report {
        let Checkout { env, confinement, .. } = self.invocation.checkout;
        let classifier = Classifier::new(&self.root, &self.folder, self.line, env);
        let classifier = if confinement.is_some_and(|it| it.reach == ConfinedReach::Nowhere) {
            classifier.unsuspecting()
        } else {
            classifier
        };
        let whole = !outputs.iter().any(|output| output.narrowed);
        let of_command = self.outcome_of_command(finished, &outputs, &classifier);

        let mut results: Vec<_> = outputs.into_iter().flat_map(|output| output.results).collect();
        results.sort_by(|a, b| a.file.cmp(&b.file));
        let mut entries: Vec<_> =
            results.into_iter().map(|it| self.entry(it, &classifier)).collect();
        entries.extend(of_command.map(|outcome| Entry {
            id: self.kind.map_or("check".to_owned(), |kind| kind.to_string()),
            file: None,
            unit: Unit::Command,
            outcome,
        }));
        number_repeats(&mut entries);
        let log = Some(self.invocation.log.display().to_string());
        Report { entries, whole, log, ..Report::default() }
    }

    /// Returns the outcome of the command as a whole, or `None` if the runners' own results say it
    /// all.
    fn outcome_of_command(
        &self,
        ran: &Finished,
        outputs: &[RunnerOutput],
        classifier: &Classifier,
    ) -> Option<Outcome> {
        let is_known_runner = !outputs.is_empty();
        let cut_short = outputs.iter().find_map(|output| match &output.completeness {
            Completeness::CutShort(why) => Some(why),
            Completeness::Complete | Completeness::NothingFound => None,
        });
        let found_nothing = outputs.iter().all(|output| output.results.is_empty())
            && outputs.iter().any(|output| output.completeness == Completeness::NothingFound);
        let exit = &ran.exit;
        let headline = match cut_short {
            _ if *exit == Termination::TimedOut => {
                let limit = humantime::format_duration(self.invocation.timeout);
                let detail = cut_short.map(|why| format!(": {why}")).unwrap_or_default();
                format!("`{}` was ended after {limit}{detail}", self.line)
            }
            Some(why) => format!("`{}` ({exit}) gave no complete report: {why}", self.line),
            None if exit.success() => return (!is_known_runner).then_some(Outcome::Passed),
            None if found_nothing || outputs.iter().any(RunnerOutput::has_failure) => return None,
            None if is_known_runner => {
                format!("`{}` failed ({exit}) outside any test", self.line.replace('\n', " "))
            }
            None => format!("`{}` failed ({exit})", self.line),
        };
        let mut symptom = Symptom::of_output(&ran.output);
        symptom.presumed = Some(if is_known_runner { Cause::Broken } else { Cause::Behaviour });
        let cause = match exit {
            Termination::TimedOut => Cause::Broken,
            _ => match classifier.of_command(&symptom, exit) {
                Cause::Broken if is_known_runner && cut_short.is_none() => Cause::OutsideTests,
                cause => cause,
            },
        };
        let headline = text::clip_middle(&self.scrub(&headline), LONGEST_MESSAGE / 3);
        let output = self.excerpt(symptom.message, LONGEST_MESSAGE - headline.chars().count() - 1);
        let message = self.tidy(&format!("{headline}\n{output}"));
        Some(Outcome::Failed(Failure { message, cause: self.masked(cause) }))
    }

    /// Returns what to show of the command's `output`. A linter's is all findings, so its start serves.
    fn excerpt(&self, output: String, room: usize) -> String {
        if matches!(self.kind, Some(GateKind::Lint | GateKind::Typecheck)) {
            return output;
        }
        // The log holds more of a long output, and is masked too.
        let logged = fs_err::read(self.invocation.log).ok();
        let logged =
            logged.map(|bytes| Symptom::of_output(&String::from_utf8_lossy(&bytes)).message);
        failing_lines::excerpt(&self.scrub(&logged.unwrap_or(output)), room)
    }

    fn entry(&self, result: RawResult, classifier: &Classifier) -> Entry {
        let RawResult { unit, file, name, status } = result;
        let outcome = match status {
            RawOutcome::Passed => Outcome::Passed,
            RawOutcome::Skipped => Outcome::Skipped,
            RawOutcome::Failed(symptom) => {
                let cause = self.masked(classifier.of_test(&symptom, unit, file.as_deref(), &name));
                let headline = if cause == Cause::NoSnapshot { NO_SNAPSHOT } else { "" };
                let message = self.tidy(&format!("{headline}{}", symptom.message));
                Outcome::Failed(Failure { message, cause })
            }
        };
        let file = file.and_then(|file| file.strip_prefix(&self.root).ok().map(RepoPath::from));
        let id = match &file {
            Some(file) if unit == Unit::Load || name.is_empty() => file.to_string(),
            Some(file) => format!("{file}::{name}"),
            None => name,
        };
        let id = text::short(&self.scrub(&id), LONGEST_ID);
        Entry { id, file, unit, outcome }
    }

    /// Returns `words` printable, masked, and the same wherever the project is.
    fn scrub(&self, words: &str) -> String {
        let mut words = self.invocation.secrets.scrub(words);
        let root = self.root.to_string_lossy();
        if words.contains(&*root) {
            words = words.replace(&format!("file://{root}/"), "");
            words = words.replace(&format!("{root}/"), "").replace(&*root, ".");
        }
        words
    }

    fn tidy(&self, message: &str) -> String {
        text::clip_middle(self.scrub(message).trim(), LONGEST_MESSAGE)
    }

    fn masked(&self, mut cause: Cause) -> Cause {
        if let Cause::Missing(missing) = &mut cause {
            for words in [&mut missing.name, &mut missing.evidence, &mut missing.remedy] {
                *words = text::clip(self.scrub(words).trim(), LONGEST_EVIDENCE);
            }
        }
        cause
    }
}

/// Tells whether a plugin could have brought such a failure about. Without one, the runner would
/// write the snapshots that fail, and pass.
fn could_be_our_doing(cause: &Cause) -> bool {
    !matches!(cause, Cause::NoSnapshot | Cause::SnapshotDiffers | Cause::Missing(_))
}

/// Makes the ids unique, by numbering each repeat.
fn number_repeats(entries: &mut [Entry]) {
    let mut uses: HashMap<String, usize> = HashMap::with_capacity(entries.len());
    for entry in entries {
        while let Some(count) = uses.get_mut(&entry.id) {
            *count += 1;
            entry.id = format!("{} #{count}", entry.id);
        }
        uses.insert(entry.id.clone(), 1);
    }
}
