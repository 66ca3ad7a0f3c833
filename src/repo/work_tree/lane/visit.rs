//! Lets a lane's worker run a command in the user's tree, as they would, and leave nothing there.

use std::collections::BTreeSet;

use anyhow::Result;
use tempfile::TempDir;

use super::LaneCheckout;
use super::environment::users_variables;
use super::home::Home;
use crate::ecosystems::ToolFolder;
use crate::model::RepoPath;
use crate::process::{ConfinedReach, Confinement};
use crate::repo::exclusions::ExclusionCheck;
use crate::repo::work_tree::borrowing::remove;
use crate::repo::work_tree::status::{self, Ignored, Tracking};
use crate::repo::{Checkout, WorkTree};

impl WorkTree {
    /// Calls `work` with the user's tree as its checkout. What it writes there goes to an overlay. Where
    /// there can be none, what it has added is removed afterwards.
    pub fn visit<T>(
        &self,
        lane: &LaneCheckout,
        work: impl FnOnce(Checkout) -> Result<T>,
    ) -> Result<T> {
        let home = Home::of(&self.root, lane.number)?;
        let (env, layers) = (users_variables(&home)?, TempDir::new_in(home.folder())?.keep());
        let overlay = Confinement {
            overlaid: vec![self.root.clone()],
            layers,
            writable: Vec::new(),
            reach: ConfinedReach::Everywhere,
        };
        let checkout = Checkout { env: &env, ..Checkout::in_place(&self.root) };
        let result = if overlay.check().is_ok() {
            work(Checkout { confinement: Some(&overlay), ..checkout })
        } else {
            let before = self.untracked()?;
            let result = work(checkout);
            self.remove_output(&(&self.untracked()? - &before), lane)?;
            result
        };
        remove(&overlay.layers)?;
        result
    }

    fn untracked(&self) -> Result<BTreeSet<RepoPath>> {
        let listed = status::list(self.git(), Ignored::List)?.into_iter();
        let outside_index =
            listed.filter(|it| matches!(it.tracking, Tracking::Untracked | Tracking::Ignored));
        Ok(outside_index.map(|it| it.path).collect())
    }

    /// Removes those of the `new` paths that are caches, or that the gates made in the lane too. Any
    /// other may be the user's own.
    fn remove_output(&self, new: &BTreeSet<RepoPath>, lane: &LaneCheckout) -> Result<()> {
        let mut exclusions = ExclusionCheck::of_work_tree(self, &self.head_tree()?)?;
        for path in new {
            let is_cache = matches!(
                exclusions.outermost(path).1,
                Some(ToolFolder::Cache | ToolFolder::CargoTarget)
            );
            if is_cache || lane.root.join(path.to_path()).exists() {
                remove(&self.root.join(path.to_path()))?;
            }
        }
        Ok(())
    }
}
