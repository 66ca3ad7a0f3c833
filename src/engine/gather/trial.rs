//! Runs the gates again in the scratch checkout, where nobody else writes, to see what they write.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::FactGatherer;
use super::scratch::hold;
use crate::cycle::{Question, Repeat};
use crate::engine::Task;
use crate::engine::gate_runner::GateContext;
use crate::model::{RepoPath, TreeId};
use crate::process::Interrupted;

impl FactGatherer<'_> {
    /// Returns how the commands that ran in the work tree write each of `files`, when run on `tree`.
    ///
    /// If that cannot be tried, they count as writing none, which keeps the files out of commits.
    pub fn repeat_writes(
        &mut self,
        tree: &TreeId,
        files: &BTreeSet<RepoPath>,
        is_enough: impl Fn(Repeat) -> bool,
        context: &mut GateContext,
    ) -> Result<BTreeMap<RepoPath, Repeat>> {
        let mut found: BTreeMap<_, _> =
            files.iter().map(|it| (it.clone(), Repeat::NotAtAll)).collect();
        let (mut commands, runner) = (self.ran_live.clone(), &self.runner);
        // Tests are the slowest, and the least likely to be the writer.
        commands.sort_by_key(|(task, _)| task.runs_the_tests());
        if commands.is_empty() {
            return Ok(found);
        }
        let try_all = || -> Result<()> {
            let scratch = hold(&mut self.scratch, self.work_tree)?.check_out(tree)?;
            let read = |root: &std::path::Path, file: &RepoPath| {
                fs_err::read(root.join(file.to_path())).ok()
            };
            let before: Vec<_> = files.iter().map(|file| read(scratch.root, file)).collect();
            for (task, scope) in commands {
                let task = if task.runs_the_tests() { Task::Replay } else { task };
                runner.run_asking(Some(Question::GateWrites), task, &scope, scratch, context)?;
                for ((file, repeat), before) in found.iter_mut().zip(&before) {
                    *repeat = match read(scratch.root, file) {
                        after if after == *before => Repeat::NotAtAll,
                        after if after == read(&runner.root, file) => Repeat::Same,
                        _ => Repeat::Differently,
                    };
                }
                if found.values().all(|repeat| is_enough(*repeat)) {
                    break;
                }
            }
            Ok(())
        };
        match try_all() {
            Err(error) if error.is::<Interrupted>() => Err(error),
            Ok(()) | Err(_) => Ok(found),
        }
    }
}
