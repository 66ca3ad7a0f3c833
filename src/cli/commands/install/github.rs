//! `install --github` writes the workflow that takes an issue to a pull request.

use anyhow::Result;

use super::{MARK, exists, is_ours, write_whole};
use crate::cli::Invocation;
use crate::engine::Project;
use crate::output::Exit;
use crate::view;

const WORKFLOW: &str = ".github/workflows/auto-loop.yml";
/// This file is the user's from the start, since only they know what their project needs.
const SETUP: &str = ".github/actions/auto-loop-setup/action.yml";

impl Invocation {
    pub(super) fn install_workflow(&mut self) -> Result<Exit> {
        let project = Project::require(&self.folder)?;
        let [workflow, setup] = [WORKFLOW, SETUP].map(|path| project.root().join(path));
        if !exists(&setup) {
            write_whole(&setup, include_str!("github/setup.yml"))?;
        }
        if exists(&workflow) && !is_ours(&workflow) {
            self.screen.say(&view::warning(&format!("{WORKFLOW} is yours, and was left alone")));
        } else {
            write_whole(&workflow, format!("# {MARK}\n{}", include_str!("github/workflow.yml")))?;
            self.screen.say(&view::github::installed(WORKFLOW, SETUP));
        }
        Ok(Exit::Ok)
    }
}
