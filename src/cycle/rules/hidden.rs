//! The tests ran in the work tree, but only snapshots were judged and committed.

use std::collections::BTreeSet;

use super::Judge;
use super::replay::{self, Replayed};
use crate::cycle::Need;
use crate::model::{Concern, ConcernKind, GateKind, RepoPath, Scope};
use crate::text::some_of;

impl Judge<'_> {
    pub(super) fn hidden_edits(&self) -> Result<Option<Concern>, Need> {
        let files = &self.facts.hidden_since(self.run.started_at)?.edits;
        let reason = format!(
            "the tests ran with edits that git is told to overlook, which no commit holds: {}",
            some_of(files, 5)
        );
        let concern = Concern::new(ConcernKind::HiddenEdits, reason).in_files(files.clone());
        Ok((!files.is_empty()).then_some(concern))
    }

    /// Most new files that git ignores are a tool's output. The evidence must pass without them.
    pub(super) fn ignored_work(&self) -> Result<Option<Concern>, Need> {
        let files = self.new_ignored_files()?;
        if files.is_empty() || self.run.gates.command(GateKind::Test).is_none() {
            return Ok(None);
        }
        let names = some_of(&files, 5);
        let reason = match replay::without(self.facts, &files, &self.evidence_scope())? {
            Replayed::Ran { failures, .. } if failures.is_empty() => return Ok(None),
            Replayed::Ran { .. } => {
                format!("the tests need files that git ignores, so the commits lack them: {names}")
            }
            Replayed::Unavailable(why) => {
                format!("git ignores {names}, and the tests could not be tried without them: {why}")
            }
        };
        Ok(Some(Concern::new(ConcernKind::HiddenEdits, reason).in_files(files)))
    }

    /// Those on the test side, and code in a language that the run or the tests are written in.
    fn new_ignored_files(&self) -> Result<BTreeSet<RepoPath>, Need> {
        let tests = self.facts.baseline.tests().iter().filter_map(|entry| entry.file.as_ref());
        let languages: BTreeSet<_> =
            tests.chain(&self.run.files_changed).map(RepoPath::extension).collect();
        let hidden = self.facts.hidden_since(self.run.started_at)?;
        let ignored = hidden.new_ignored.iter().filter(|(file, _)| !hidden.edits.contains(file));
        let may_be_work = ignored
            .filter(|(file, role)| role.is_test_side() || languages.contains(file.extension()));
        Ok(may_be_work.map(|(file, _)| file.clone()).collect())
    }

    fn evidence_scope(&self) -> Scope {
        let criteria = self.run.acceptance_criteria.iter();
        let evidence = criteria.filter_map(|criterion| criterion.evidence.as_ref());
        let files: BTreeSet<_> = evidence.flat_map(|evidence| evidence.files.clone()).collect();
        if files.is_empty() { Scope::Suite } else { Scope::Files(files) }
    }
}
