//! A request with no command starts a test-driven run.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::Invocation;
use crate::cli::args::{Cli, Starting};
use crate::cli::input::ensure_not_a_command;
use crate::cycle::Mode;
use crate::engine::{self, Choices, Draft, Existing, Project};
use crate::output::Exit;
use crate::refusal::Refusal;
use crate::request::Request;
use crate::store;
use crate::view;

impl Invocation {
    pub(super) fn start(&mut self, mut cli: Cli) -> Result<Exit> {
        ensure_not_a_command(cli.request.as_deref().unwrap_or_default(), None, &self.folder)?;
        let starting = cli.start.clone();
        let has_request =
            cli.request.is_some() || starting.file.is_some() || starting.issue.is_some();
        if !has_request && !cli.import.is_empty() {
            bail!(Refusal::new("an import brings work, and no request").hint(
                "add --resume, or --file with the request or with what `auto-loop plan --current` prints in the exported run"
            ));
        }
        let request =
            self.request(cli.request.take(), starting.file.as_deref(), starting.issue.as_ref())?;
        let imports = self.imports(&mut cli)?;
        self.begin(Mode::Tdd, &request, &self.run_choices(cli)?, &starting, &imports)
    }

    /// Takes the bundles that are to be imported out of `cli`.
    pub(super) fn imports(&self, cli: &mut Cli) -> Result<Vec<PathBuf>> {
        if !cli.import.is_empty() {
            self.ensure_user("import work")?;
        }
        Ok(std::mem::take(&mut cli.import))
    }

    /// Starts a run in either mode and drives it, or only shows it for `--dry-run`.
    pub(super) fn begin(
        &mut self,
        mode: Mode,
        request: &Request,
        choices: &Choices,
        starting: &Starting,
        imports: &[PathBuf],
    ) -> Result<Exit> {
        let project = Project::find(&self.folder)?;
        let root = project.as_ref().map_or(self.folder.as_path(), Project::root);
        let mut draft =
            Draft::new(root, &self.folder, mode, request, choices)?.bound_to_its_goal(root);
        if starting.pr {
            self.ensure_user("ask for a pull request")?;
            let project = Project::require(&self.folder)?;
            draft.run.pull_request = Some(project.plan_first_pull_request(&draft.run)?);
        }
        if starting.dry_run {
            project.iter().try_for_each(|it| it.offers(imports, &draft.run).map(drop))?;
            return self.dry_run(&draft, starting.json);
        }
        let project = match project {
            Some(project) => project,
            None if fs_err::read_dir(&self.folder)?.next().is_some() => {
                Project::require(&self.folder)?
            }
            None => {
                draft.obstacle.clone().map_or(Ok(()), Err)?;
                let project = Project::init(&self.folder)?;
                self.screen.say(&view::warning("the folder was empty, so `git init` was run"));
                project
            }
        };
        let existing = if starting.force { Existing::Archive } else { Existing::Refuse };
        if starting.force && project.store.read().is_ok_and(|found| found.is_some()) {
            self.ensure_user("force a new run")?;
        }
        self.run_engine(&project, |project, listener| {
            let offers = project.offers(imports, &draft.run)?;
            let mut engine = engine::start(project, draft, existing, offers, listener)?;
            engine.drive()?;
            Ok(engine.into_run())
        })
    }

    fn dry_run(&mut self, draft: &Draft, json: bool) -> Result<Exit> {
        if json {
            self.screen.json(&store::as_checkpoint(&draft.run))?;
        } else {
            self.screen.say(&view::opening::dry_run(&draft.run));
        }
        if let Some(obstacle) = &draft.obstacle {
            self.screen.warn(&view::warning(&format!("a start would be refused: {obstacle}")));
        }
        Ok(Exit::Ok)
    }
}
