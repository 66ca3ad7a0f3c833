//! CHALLENGE can object only with a new test that fails for want of code and quotes the request.
//!
//! Its other edits are rolled back, a kind at a time, and what is left is judged again. So the
//! objection has been seen failing on the very tree that GREEN starts from.

use std::collections::BTreeSet;

use super::{Judge, Judged, lacks_code};
use crate::cycle::{Need, Objection, Question, Remainder, Rollback, Step};
use crate::model::{
    Class, Concern, ConcernKind, Edit, Entry, FileRole, RepoPath, Report, Scope, Unit,
};
use crate::request::new_quotations;
use crate::syntax::{Comments, Diff, FileVersions, Test};
use crate::text::{clip, count, has_whole, short, some_of, words};

/// Each sieve needs one rollback or two. After more, a gate is undoing them, and all is dropped.
const MOST_ROLLBACKS: u32 = 12;
const MOST_OF_CRITERION: usize = 2_000;
const MOST_OF_REMARK: usize = 2_000;
/// An answer that has only these words is no remark.
const EMPTY_WORDS: [&str; 10] =
    ["no", "none", "nothing", "remarks", "objection", "objections", "i", "found", "done", "ok"];

/// A sieve returns the edits that it does not let through.
type Sieve<'a> = fn(&Judge<'a>) -> Result<Rollback, Need>;

/// This is what a run of the challenger's tests showed.
struct TestRun<'a> {
    files: BTreeSet<RepoPath>,
    report: &'a Report,
    objections: Vec<&'a Entry>,
    /// These failures are the tests' own fault, or need something outside the project.
    unfit: Vec<&'a Entry>,
}

impl<'a> Judge<'a> {
    /// The order matters: no test is run until only additions to quoted files are left.
    const SIEVES: [Sieve<'a>; 7] = [
        Self::edits_outside_quoted_tests,
        Self::edits_to_old_tests,
        Self::files_that_alter_old_tests,
        Self::files_that_hide_results,
        Self::tests_that_do_not_object,
        Self::files_with_unfit_tests,
        Self::files_that_pass_alone,
    ];

    pub fn challenge(&self) -> Judged<Step> {
        let rollbacks = self.run.lane.cycle.dropped.as_ref().map_or(0, |it| it.rollbacks);
        let keeps_nothing = self.run.is_challenge_called_off() || rollbacks >= MOST_ROLLBACKS;
        let sieves: &[Sieve] = if keeps_nothing { &[Self::every_edit] } else { &Self::SIEVES };
        for sieve in sieves {
            if let Some(step) = self.roll_back(sieve(self)?)? {
                return Ok(step);
            }
        }
        let objection = if keeps_nothing { None } else { self.objection()? };
        let mut concerns = Vec::from_iter(self.remarks().into_iter().chain(self.own_commits()));
        if objection.is_none() {
            concerns.extend(self.hindrance().into_iter().chain(self.inseparable_edits()?));
        }
        self.facts.settled()?;
        Ok(Step::Challenged(objection, concerns))
    }

    /// Judges GREEN on the challenger's tests. A waiver drops them, unless they pass as written.
    pub fn answer_to_objection(&self) -> Judged<Step> {
        let cycle = &self.run.lane.cycle;
        let (Some(waiver), Some(red)) = (&cycle.waiver, cycle.route.red()) else {
            return self.green();
        };
        let changes = self.facts.changes_since(&red.tests_tree)?;
        let are_edited = red.scope.files().is_some_and(|it| !it.is_disjoint(&changes.test_side()));
        let may_pass = changes.touch(FileRole::Code) && !are_edited && cycle.dropped.is_none();
        if may_pass && self.now_passing(red, self.facts.tests(&red.scope)?)?.is_ok() {
            return self.green();
        }
        if let Some(step) = self.roll_back(self.every_edit()?)? {
            return Ok(step);
        }
        let reason = format!("the agent waived the challenge's objection ({})", short(waiver, 300));
        let item = match &cycle.dropped {
            Some(dropped) => dropped.concern(
                ConcernKind::NotBuilt,
                &format!("{reason}, so its edits were dropped from"),
            ),
            None => {
                let tests = red.failing.iter().map(|finding| &finding.id);
                Concern::new(ConcernKind::NotBuilt, format!("{reason}: {}", some_of(tests, 5)))
            }
        };
        let concerns = [Some(item), self.own_commits(), self.inseparable_edits()?];
        Ok(Step::SetAside(concerns.into_iter().flatten().collect()))
    }

    /// Returns the step that makes `rollback`, bar the files that hold the user's edits inseparably.
    fn roll_back(&self, mut rollback: Rollback) -> Result<Option<Step>, Need> {
        rollback.retain(|file, _| !self.run.ownership.entangled.contains(file));
        if rollback.is_empty() {
            return Ok(None);
        }
        self.facts.settled()?;
        Ok(Some(Step::RollBack(rollback)))
    }

    fn every_edit(&self) -> Result<Rollback, Need> {
        Ok(whole(self.facts.changes_since(&self.run.lane.base)?.paths(|_| true)))
    }

    fn edits_outside_quoted_tests(&self) -> Result<Rollback, Need> {
        let (changes, diff) = (self.facts.changes_since(&self.run.lane.base)?, self.diff()?);
        let (quoted, fixtures) = (self.quoted_files()?, self.new_fixtures()?);
        let mut rollback = whole(&(&changes.paths(|_| true) - &quoted) - &fixtures);
        let with_code = &quoted & &changes.of(FileRole::Code);
        let with_code = with_code.into_iter().filter(|file| !diff.keeps_code_around_tests(file));
        rollback.extend(with_code.map(|file| (file, Remainder::InlineTests)));
        Ok(rollback)
    }

    fn edits_to_old_tests(&self) -> Result<Rollback, Need> {
        let diff = self.diff()?;
        let altered = self.quoted_files()?.into_iter().filter(|it| !diff.keeps_old_tests_in(it));
        let mended = altered.filter_map(|file| Some((diff.with_old_tests_back(&file)?, file)));
        Ok(mended.map(|(text, file)| (file, Remainder::Text(text))).collect())
    }

    fn files_that_alter_old_tests(&self) -> Result<Rollback, Need> {
        let diff = self.diff()?;
        Ok(whole(self.quoted_files()?.into_iter().filter(|it| !diff.keeps_old_tests_in(it))))
    }

    /// Drops the files that are too broken to load, since they may keep the others from running.
    fn files_that_hide_results(&self) -> Result<Rollback, Need> {
        let Some(ran) = self.test_run()? else { return Ok(Rollback::new()) };
        let unloaded = ran.unfit.iter().copied().filter(|entry| entry.unit == Unit::Load);
        Ok(whole(&super::files(unloaded) & &ran.files))
    }

    fn tests_that_do_not_object(&self) -> Result<Rollback, Need> {
        let Some(ran) = self.test_run()? else { return Ok(Rollback::new()) };
        let mut rollback = Rollback::new();
        for file in &ran.files {
            let remainder = if ran.may_object_in(file) {
                let idle = ran.idle_among(self.diff()?.tests_added_to(file), file);
                self.without(&idle, file)?.map(Remainder::Text)
            } else {
                Some(Remainder::NoEdit)
            };
            rollback.extend(remainder.map(|remainder| (file.clone(), remainder)));
        }
        Ok(rollback)
    }

    /// Drops the files whose unfit failures could not be taken out test by test.
    fn files_with_unfit_tests(&self) -> Result<Rollback, Need> {
        let Some(ran) = self.test_run()? else { return Ok(Rollback::new()) };
        Ok(whole(&super::files(ran.unfit) & &ran.files))
    }

    /// Tries each file by itself, where the suite is one test and so does not tell which fails.
    fn files_that_pass_alone(&self) -> Result<Rollback, Need> {
        let ran = self.test_run()?.filter(|it| it.report.is_one_test() && it.files.len() > 1);
        let (base, mut passing) = (&self.run.lane.base, Vec::new());
        for file in ran.into_iter().flat_map(|ran| ran.files) {
            let paths = self.new_fixtures()?.into_iter().chain([file.clone()]).collect();
            let Some(alone) = self.facts.graft(base, paths, base)? else { continue };
            let report =
                self.facts.replay(Question::NewTestsOnOldCode, alone, alone, &Scope::Suite)?;
            passing.extend(report.is_ok_and(|it| it.class() == Class::Pass).then_some(file));
        }
        Ok(whole(passing))
    }

    fn objection(&self) -> Result<Option<Objection>, Need> {
        let Some(ran) = self.test_run()?.filter(|it| !it.objections.is_empty()) else {
            return Ok(None);
        };
        let (diff, mut seen) = (self.diff()?, BTreeSet::new());
        let passages = ran.files.iter().flat_map(|file| self.quotations(diff, file));
        let passages: Vec<_> = passages.filter(|it| seen.insert(it.clone())).collect();
        let scope = Scope::Files(ran.files);
        Ok(Some(Objection {
            words: clip(&passages.join("; "), MOST_OF_CRITERION),
            red: self.seen_failing(&ran.objections, ran.report, &self.facts.now, scope),
        }))
    }

    /// Runs the quoted files' tests, if there are any.
    fn test_run(&self) -> Result<Option<TestRun<'a>>, Need> {
        let (files, baseline) = (self.quoted_files()?, &self.facts.baseline);
        if files.is_empty() {
            return Ok(None);
        }
        let scope = Scope::Files(files.clone());
        let report = self.facts.tests(&scope)?;
        let is_new = |entry: &&Entry| scope.covers(entry) && !baseline.excuses(entry, &files);
        let objects = |entry: &&Entry| {
            lacks_code(entry) && (entry.unit == Unit::Command || !baseline.passed(&entry.id))
        };
        let (objections, unfit) = report.failures().filter(is_new).partition(objects);
        Ok(Some(TestRun { files, report, objections, unfit }))
    }

    fn diff(&self) -> Result<&'a Diff, Need> {
        Ok(&self.facts.reading_since(&self.run.lane.base)?.diff)
    }

    /// Returns the test files that have gained a comment which quotes the request.
    fn quoted_files(&self) -> Result<BTreeSet<RepoPath>, Need> {
        let diff = self.diff()?;
        Ok(self.touched()?.into_iter().filter(|it| !self.quotations(diff, it).is_empty()).collect())
    }

    fn quotations(&self, diff: &Diff, file: &RepoPath) -> Vec<String> {
        let [earlier, comments] = diff.comments(file);
        new_quotations(&self.run.request, &comments, &earlier)
    }

    /// Returns the new fixtures and helpers that a quoted file names, or whose folder it names.
    fn new_fixtures(&self) -> Result<BTreeSet<RepoPath>, Need> {
        let (diff, quoted) = (self.diff()?, self.quoted_files()?);
        let is_named = |fixture: &RepoPath| {
            let (folder, stem) = (fixture.folder(), fixture.file_name().split('.').next());
            quoted.iter().any(|file| {
                let other_folder = (!file.folders().contains(&folder)).then(|| folder.file_name());
                let text = diff.new_text(file).unwrap_or_default();
                stem.into_iter().chain(other_folder).any(|name| has_whole(text, name))
            })
        };
        let changes = self.facts.changes_since(&self.run.lane.base)?;
        Ok(changes.paths(|it| {
            it.role == FileRole::Support && it.edit == Edit::Added && is_named(&it.path)
        }))
    }

    /// Returns the text of `file` without `tests`. Their comments go too, unless no quotation would be left.
    fn without(&self, tests: &[Test], file: &RepoPath) -> Result<Option<String>, Need> {
        let Some(source) = tests.first().map(|test| test.node.source()) else { return Ok(None) };
        let bare = source.without_tests(tests, Comments::Removed);
        let (path, role, new) = (file.clone(), FileRole::Tests, Some(bare.clone()));
        let [_, comments] = Diff::new([FileVersions { path, role, old: None, new }]).comments(file);
        let [earlier, _] = self.diff()?.comments(file);
        let is_quoted = !new_quotations(&self.run.request, &comments, &earlier).is_empty();
        Ok(Some(if is_quoted { bare } else { source.without_tests(tests, Comments::Kept) }))
    }

    /// Returns a note with all that the challenger said. No command of its own can end the run.
    fn remarks(&self) -> Option<Concern> {
        let (cycle, end) = (&self.run.lane.cycle, self.run.lane.turn.ended()?);
        let learning = cycle.record.as_ref().map(|record| &record.learning);
        let claim = end.claim.as_ref().map(|(_, summary)| summary);
        let texts =
            [learning, cycle.question.as_ref(), cycle.waiver.as_ref(), claim, Some(&end.said)];
        let says_something =
            |text: &&String| words(text).any(|word| !EMPTY_WORDS.contains(&&*word.to_lowercase()));
        let texts: Vec<_> = texts.into_iter().flatten().filter(says_something).cloned().collect();
        let reason =
            format!("the challenger remarks: {}", short(&texts.join(" / "), MOST_OF_REMARK));
        (!texts.is_empty()).then(|| Concern::new(ConcernKind::Remark, reason))
    }

    /// Returns a note on what may have kept the challenger from objecting.
    fn hindrance(&self) -> Option<Concern> {
        let end = self.run.lane.turn.ended()?;
        let reason = match end.denied.len() {
            _ if end.cut_short => {
                "the challenge ran out of time, so it may have missed something".into()
            }
            0 => return None,
            denied => format!(
                "the challenger was denied {}, so it may have missed something",
                count(denied, "permission")
            ),
        };
        Some(Concern::new(ConcernKind::ChallengeHindered, reason))
    }

    /// Returns an item for commits that the agent made itself, which no rollback takes away.
    fn own_commits(&self) -> Option<Concern> {
        let (run, cycle) = (self.run, &self.run.lane.cycle);
        let reason = "the agent itself committed edits that have been dropped from the work tree; the branch still has them";
        (run.trunk.head != cycle.head && cycle.dropped.is_some())
            .then(|| Concern::new(ConcernKind::AgentCommit, reason))
    }

    /// Returns an item for the edits that outlast every rollback.
    fn inseparable_edits(&self) -> Result<Option<Concern>, Need> {
        let base = &self.run.lane.base;
        let files = self.facts.changes_since(base)?.paths(|_| true);
        if files.is_empty() {
            return Ok(None);
        }
        let reason = format!(
            "the agent's edits were not dropped, since your own are there too: {}",
            some_of(&files, 5)
        );
        Concern::new(ConcernKind::Uncommitted, reason).showing(self.facts, base, files).map(Some)
    }
}

impl TestRun<'_> {
    /// Tells whether `file` holds an objection, or has no results because of one.
    fn may_object_in(&self, file: &RepoPath) -> bool {
        let is_in_it = |entry: &Entry| entry.file.as_ref() == Some(file);
        let has_results = self.report.entries.iter().any(is_in_it);
        let could_hide_it = |entry: &Entry| entry.unit != Unit::Test || entry.file.is_none();
        self.objections.iter().any(|it| is_in_it(it) || (!has_results && could_hide_it(it)))
    }

    /// Returns those of a file's new `tests` that gave results, and no objection.
    fn idle_among<'t>(&self, tests: Vec<Test<'t>>, file: &RepoPath) -> Vec<Test<'t>> {
        let results = self.report.entries.iter().filter(|entry| {
            entry.unit == Unit::Test && entry.file.as_ref().is_none_or(|it| it == file)
        });
        let (mut ran, mut objected) = (BTreeSet::new(), BTreeSet::new());
        for entry in results {
            // An id ends in the test's name, which may hold the name of another test.
            let id = entry.id.replacen(file.as_str(), "", 1);
            let names = tests.iter().map(|test| &test.name).filter(|name| has_whole(&id, name));
            let name =
                names.max_by_key(|name| (id.rfind(*name).map(|at| at + name.len()), name.len()));
            ran.extend(name.cloned());
            objected.extend(name.filter(|_| self.objections.contains(&entry)).cloned());
        }
        let idle = &ran - &objected;
        tests.into_iter().filter(|test| idle.contains(&test.name)).collect()
    }
}

fn whole(files: impl IntoIterator<Item = RepoPath>) -> Rollback {
    files.into_iter().map(|file| (file, Remainder::NoEdit)).collect()
}
