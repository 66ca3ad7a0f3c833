//! The commits must pass by themselves. The gates ran in the work tree, which holds more than they do.

use std::collections::BTreeSet;

use super::{Judge, Judged};
use crate::cycle::{Need, Question, Replay, Step};
use crate::model::{
    Concern, ConcernKind, Entry, Evidence, ExclusionReason, Fault, Finding, GateKind, Rejection,
    RepoPath, Report, Scope, TreeId,
};
use crate::text::{clip_middle, one_line, some_of};

/// This says how a gate does without the files that no commit holds.
enum Alone<'a> {
    Passes,
    Fails(Vec<&'a Entry>),
    Untried(String),
}

impl<'a> Judge<'a> {
    /// Rejects evidence that passes only with what an earlier run of the gates left behind.
    ///
    /// If a turn wrote such a file too, it is work after all, and the step that says so is returned.
    pub(super) fn rests_on_no_leftover(&self, proof: Option<&Evidence>) -> Judged<Option<Step>> {
        let (ownership, now) = (&self.run.ownership, &self.facts.now);
        let disputed = ownership.disputed();
        let is_at_stake =
            !disputed.is_empty() || (proof.is_some() && !ownership.leftovers.is_empty());
        if !is_at_stake || self.run.gates.command(GateKind::Test).is_none() {
            return Ok(None);
        }
        let (scope, suite) = (scope_of(proof), self.facts.gate(GateKind::Test)?);
        let alone = Replay {
            withheld: ownership.leftovers.clone(),
            ..on(Question::WithoutLeftovers, now, GateKind::Test, scope)
        };
        let failing_anyway = super::ids(suite.failures());
        let is_new = |entry: &&Entry| !failing_anyway.contains(&entry.id);
        let Ok(report) = self.facts.replayed(alone)? else { return Ok(None) };
        let failures: Vec<_> = report.failures().filter(is_new).collect();
        // Unless it passes there with the leftovers, it is the scratch checkout that is at fault.
        let with_leftovers = Replay {
            lent: ownership.leftovers.clone(),
            ..on(Question::Control, now, GateKind::Test, scope_of(proof))
        };
        if failures.is_empty()
            || !self
                .facts
                .replayed(with_leftovers)?
                .is_ok_and(|it| !it.failures().any(|e| is_new(&e)))
        {
            return Ok(None);
        }
        if !disputed.is_empty() {
            return Ok(Some(Step::Adopt(disputed)));
        }
        let mut rejection = Rejection::of(Fault::RestsOnLeftovers, failures, report);
        let names = ownership.leftovers.iter().map(|file| Finding::command(file.as_str(), ""));
        rejection.findings.splice(..0, names.take(5));
        Err(rejection.into())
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
        let ignored = &(&hidden.new_ignored | &committed.as_users) - &hidden.edits;
        let outside = &(&shown | &ignored) | &self.run.ownership.overlooked();
        // Most ignored files and all of the gates' own are output, so only the evidence is tried without them.
        let evidence = self.run.acceptance_criteria.iter().filter_map(|it| it.evidence.as_ref());
        let scope = if shown.is_empty() { scope_of(evidence) } else { Scope::Suite };
        let is_tried = |kind: &&GateKind| {
            !outside.is_empty() && (!shown.is_empty() || **kind == GateKind::Test)
        };
        for kind in self.run.gates.commands.keys().filter(is_tried) {
            let scope = if *kind == GateKind::Test { scope.clone() } else { Scope::Suite };
            let (files, reason) = match self.alone(&committed.tree, *kind, &scope, &outside)? {
                Alone::Passes => continue,
                Alone::Fails(failures) => {
                    let files = named_in(&failures, &outside);
                    let (names, them) =
                        (some_of(&files, 5), if files.len() == 1 { "it" } else { "them" });
                    let how = match files.is_subset(&ignored) {
                        _ if files.is_subset(&committed.as_users) => {
                            "git does not hold the agent's edits to"
                        }
                        true => "git ignores",
                        false => "the commits lack",
                    };
                    (
                        files,
                        format!(
                            "{how} {names}, and the {kind} gate fails without {them}, as it would in a clone"
                        ),
                    )
                }
                Alone::Untried(why) => {
                    let may_matter = self.may_be_work(&shown | &ignored);
                    let names = some_of(&may_matter, 5);
                    (
                        may_matter,
                        format!("the commits lack {names}, and could not be tried alone: {why}"),
                    )
                }
            };
            let kind = if files.is_subset(&ignored) {
                ConcernKind::HiddenEdits
            } else {
                ConcernKind::NeedsFiles
            };
            return Ok((!files.is_empty()).then(|| Concern::new(kind, reason).in_files(files)));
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
        left_out.chain(users).collect()
    }

    /// Returns those of `files` that are in a language that the run or the tests are written in.
    fn may_be_work(&self, mut files: BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
        let tests = self.facts.baseline.tests().iter().filter_map(|entry| entry.file.as_ref());
        let languages: BTreeSet<_> =
            tests.chain(&self.run.files_changed).map(RepoPath::extension).collect();
        files.retain(|file| languages.contains(file.extension()));
        files
    }

    /// Returns how a gate does on `tree` without the files in `outside`. A failure is believed only if the same
    /// checkout passes with them put back.
    fn alone(
        &self,
        tree: &TreeId,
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
            withheld: outside.clone(),
            ..on(Question::WithoutUncommitted, tree, kind, scope.clone())
        };
        let failures = match self.facts.replayed(alone)? {
            Ok(report) => new_failures(report),
            Err(why) => return Ok(Alone::Untried(why.to_owned())),
        };
        if failures.is_empty() {
            return Ok(Alone::Passes);
        }
        let control = Replay {
            lent: self.run.ownership.overlooked(),
            ..on(Question::Control, &self.facts.now, kind, scope.clone())
        };
        Ok(match self.facts.replayed(control)?.map(new_failures).as_deref() {
            Ok([]) => Alone::Fails(failures),
            Ok([entry, ..]) => {
                let message = entry.failure().map_or("", |failure| &failure.message);
                let message = one_line(&clip_middle(message, 300));
                Alone::Untried(format!("{} fails in a scratch checkout only: {message}", entry.id))
            }
            Err(why) => Alone::Untried((*why).to_owned()),
        })
    }
}

fn on(question: Question, tree: &TreeId, gate: GateKind, scope: Scope) -> Replay {
    Replay { scope, ..Replay::of(question, tree, gate) }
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
