//! The commits must pass by themselves. The gates ran in the work tree, which holds more than they do.

use std::collections::BTreeSet;

use super::{Judge, Judged, replay};
use crate::cycle::{CommittedState, Extras, Need, Question, Replay, Step};
use crate::ecosystems::Language;
use crate::model::{
    Concern, ConcernKind, Entry, Evidence, ExclusionReason, Fault, Finding, GateKind, Rejection,
    RepoPath, Report, Scope,
};
use crate::text::{is_among, some_of};

/// This says how a gate does without the files that no commit holds.
enum Alone<'a> {
    Passes,
    Fails(Vec<&'a Entry>),
    Untried(String),
}

/// Tells whether the file is an agent host's or an editor's settings, such as `install` writes. No gate reads those.
fn sets_up_an_editor(file: &RepoPath) -> bool {
    let folder = file.as_str().split('/').next().unwrap_or_default();
    is_among(folder, ".claude .codex .gemini .idea .vscode")
        && Language::of(file.extension()).is_none()
}

impl<'a> Judge<'a> {
    /// Rejects evidence that passes only with what an earlier run of the gates left behind.
    ///
    /// If a turn wrote such a file too, it is work after all, and the step that says so is returned.
    pub(super) fn rests_on_no_leftover(&self, proof: Option<&Evidence>) -> Judged<Option<Step>> {
        let (leftovers, disputed) = (&self.run.ownership.leftovers, self.run.ownership.disputed());
        if disputed.is_empty() && proof.is_none() {
            return Ok(None);
        }
        match self.rejection_without(
            leftovers,
            proof,
            Question::WithoutLeftovers,
            Fault::RestsOnLeftovers,
        )? {
            None => Ok(None),
            Some(rejection) if disputed.is_empty() => Err(rejection.into()),
            Some(_) => Ok(Some(Step::Adopt(disputed))),
        }
    }

    /// Rejects work that passes only with an empty folder which the run has made. No commit can hold one.
    pub(super) fn rests_on_no_empty_folder(&self, proof: Option<&Evidence>) -> Judged<()> {
        let folders = self.facts.empty_folders_since(self.run.started_at)?;
        let rejection = self.rejection_without(
            folders,
            proof,
            Question::WithoutUncommitted,
            Fault::RestsOnEmptyFolder,
        )?;
        rejection.map_or(Ok(()), |rejection| Err(rejection.into()))
    }

    /// Returns a rejection if the evidence passes with `paths`, which no tree holds, and fails without them.
    fn rejection_without(
        &self,
        paths: &BTreeSet<RepoPath>,
        proof: Option<&Evidence>,
        question: Question,
        fault: Fault,
    ) -> Result<Option<Rejection>, Need> {
        if paths.is_empty() || self.run.gates.command(GateKind::Test).is_none() {
            return Ok(None);
        }
        let failing_anyway = super::ids(self.facts.gate(GateKind::Test)?.failures());
        let is_new = |entry: &&Entry| !failing_anyway.contains(&entry.id);
        let replay = |question, extras| {
            let whole = Replay::of(question, &self.facts.now, GateKind::Test);
            self.facts.replayed(Replay { scope: scope_of(proof), extras, ..whole })
        };
        let Ok(report) = replay(question, Extras::without(paths.clone()))? else { return Ok(None) };
        let failures: Vec<_> = report.failures().filter(is_new).collect();
        // Unless it passes there with them, it is the scratch checkout that is at fault.
        let passes = |control: &Report| !control.failures().any(|entry| is_new(&entry));
        if failures.is_empty()
            || !replay(Question::Control, Extras::with(paths.clone()))?.is_ok_and(passes)
        {
            return Ok(None);
        }
        let mut rejection = Rejection::of(fault, failures, report);
        let names = paths.iter().map(|path| Finding::command(path.as_str(), ""));
        rejection.findings.splice(..0, names.take(5));
        Ok(Some(rejection))
    }

    pub(super) fn hidden_edits(&self) -> Result<Option<Concern>, Need> {
        let files = &self.facts.hidden_since(self.run.started_at)?.edits;
        let reason = format!(
            "the tests ran with edits that git is told to overlook, which no commit holds: {}",
            some_of(files, 5)
        );
        let concern = Concern::new(ConcernKind::HiddenEdits, reason).in_files(files.clone());
        Ok((!files.is_empty()).then_some(concern))
    }

    /// Returns an item if the commits fail without files that only the work tree holds.
    pub(super) fn files_the_commits_need(&self) -> Result<Option<Concern>, Need> {
        if self.run.files_changed.is_empty() {
            return Ok(None);
        }
        let (committed, hidden) =
            (self.facts.committed()?, self.facts.hidden_since(self.run.started_at)?);
        if !committed.unpublished.is_empty() {
            let names = some_of(&committed.unpublished, 5);
            let reason =
                format!("the commits need a commit in the submodule {names} that no remote has");
            return Ok(Some(
                Concern::new(ConcernKind::NeedsFiles, reason)
                    .in_files(committed.unpublished.clone()),
            ));
        }
        let shown = self.uncommitted_files();
        let edited: BTreeSet<_> = committed.as_users.keys().cloned().collect();
        let ignored = &(&hidden.new_ignored | &edited) - &hidden.edits;
        let outside = &(&shown | &ignored) | &self.run.ownership.overlooked();
        // Most ignored files and all of the gates' own are output, so only the evidence is tried without them.
        let evidence = self.run.acceptance_criteria.iter().filter_map(|it| it.evidence.as_ref());
        let scope = if shown.is_empty() { scope_of(evidence) } else { Scope::Suite };
        let is_tried = |kind: &&GateKind| {
            !outside.is_empty() && (!shown.is_empty() || **kind == GateKind::Test)
        };
        for kind in self.run.gates.commands.keys().filter(is_tried) {
            let scope = if *kind == GateKind::Test { scope.clone() } else { Scope::Suite };
            let (files, reason) = match self.alone(committed, *kind, &scope, &outside)? {
                Alone::Passes => continue,
                Alone::Fails(failures) => {
                    let files = named_in(&failures, &outside);
                    let how = match files.is_subset(&ignored) {
                        _ if files.is_subset(&edited) => "git does not hold the agent's edits to",
                        true => "git ignores",
                        false => "the commits lack",
                    };
                    let (names, them) =
                        (some_of(&files, 5), if files.len() == 1 { "it" } else { "them" });
                    let result =
                        format!("the {kind} gate fails without {them}, as it would in a clone");
                    (files, format!("{how} {names}, and {result}"))
                }
                Alone::Untried(why) => {
                    let files = self.may_be_work(&shown | &ignored);
                    let names = some_of(&files, 5);
                    (
                        files,
                        format!("the commits lack {names}, and could not be tried alone: {why}"),
                    )
                }
            };
            if files.is_empty() {
                continue;
            }
            let kind = if files.is_subset(&ignored) {
                ConcernKind::HiddenEdits
            } else {
                ConcernKind::NeedsFiles
            };
            return Ok(Some(Concern::new(kind, reason).in_files(files)));
        }
        Ok(None)
    }

    /// Returns what `git status` would show, bar caches and files that have a review item already.
    fn uncommitted_files(&self) -> BTreeSet<RepoPath> {
        let ownership = &self.run.ownership;
        let was_there = |file: &RepoPath| {
            ownership.safekeeping.iter().any(|kept| kept.copied.contains_key(file))
        };
        // The user's `.env` is part of their machine, whether or not they have told git to ignore it.
        let is_environment =
            |file: &RepoPath| file.file_name().starts_with(".env") && was_there(file);
        let left_out =
            self.run.lane.left_out.iter().filter(|file| file.why != ExclusionReason::Cache);
        let left_out = left_out.map(|file| file.path.clone()).filter(|file| !is_environment(file));
        let users = &(&ownership.user_dirty - &ownership.entangled) - &ownership.overlooked();
        left_out.chain(users.into_iter().filter(|file| !sets_up_an_editor(file))).collect()
    }

    /// Returns those of `files` that are in a language that the run or the tests are written in.
    fn may_be_work(&self, mut files: BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
        let tests = self.facts.baseline.tests().iter().filter_map(|entry| entry.file.as_ref());
        let languages: BTreeSet<_> =
            tests.chain(&self.run.files_changed).map(RepoPath::extension).collect();
        files.retain(|file| languages.contains(file.extension()));
        files
    }

    /// Returns how a gate does on the commits without the files in `outside`. A failure is believed only if the same
    /// checkout passes with them put back.
    fn alone(
        &self,
        committed: &CommittedState,
        kind: GateKind,
        scope: &Scope,
        outside: &BTreeSet<RepoPath>,
    ) -> Result<Alone<'a>, Need> {
        let baseline = &self.facts.baseline;
        let is_old = |entry: &Entry| {
            if kind == GateKind::Test {
                baseline.failed(&entry.id)
            } else {
                baseline.gate_failed(kind)
            }
        };
        let new_failures =
            |report: &'a Report| Vec::from_iter(report.failures().filter(|it| !is_old(it)));
        let alone = Replay {
            scope: scope.clone(),
            extras: Extras {
                replaced: committed.as_users.clone(),
                ..Extras::without(outside.clone())
            },
            ..Replay::of(Question::WithoutUncommitted, &committed.tree, kind)
        };
        let failures = match self.facts.replayed(alone)? {
            Ok(report) => new_failures(report),
            Err(why) => return Ok(Alone::Untried(why.to_owned())),
        };
        if failures.is_empty() {
            return Ok(Alone::Passes);
        }
        let control = Replay {
            scope: scope.clone(),
            extras: Extras::with(self.run.ownership.overlooked()),
            ..Replay::of(Question::Control, &self.facts.now, kind)
        };
        Ok(match self.facts.replayed(control)?.map(new_failures).as_deref() {
            Ok([]) => Alone::Fails(failures),
            Ok([entry, ..]) => Alone::Untried(replay::fails_only_in_scratch(entry)),
            Err(why) => Alone::Untried((*why).to_owned()),
        })
    }
}

fn scope_of<'e>(evidence: impl IntoIterator<Item = &'e Evidence>) -> Scope {
    let files: BTreeSet<_> =
        evidence.into_iter().flat_map(|evidence| evidence.files.clone()).collect();
    if files.is_empty() { Scope::Suite } else { Scope::Files(files) }
}

/// Returns the files that the failures name, in full or else as a module. Failing that, it returns all.
fn named_in(failures: &[&Entry], files: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
    let messages: String =
        failures.iter().filter_map(|entry| entry.failure()).map(|it| it.message.as_str()).collect();
    let words: BTreeSet<_> =
        messages.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').collect();
    let in_full = |file: &RepoPath| messages.contains(file.file_name());
    let as_module = |file: &RepoPath| {
        file.file_name()
            .split('.')
            .next()
            .is_some_and(|stem| !stem.is_empty() && words.contains(stem))
    };
    let named: BTreeSet<_> =
        files.iter().filter(|file| in_full(file) || as_module(file)).cloned().collect();
    if named.is_empty() { files.clone() } else { named }
}
