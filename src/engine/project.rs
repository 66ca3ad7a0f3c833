//! A project is the work tree that a command was given in. Its methods here need no lock.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::cycle::{Run, Status};
use crate::model::AgentNote;
use crate::process::Secrets;
use crate::refusal::Refusal;
use crate::repo::{self, Location, Repo, WorkTree};
use crate::store::{self, Checkpoint, Origin, Store};

pub struct Project {
    pub work_tree: WorkTree,
    pub store: Store,
    /// The command was given in this folder.
    pub folder: PathBuf,
}

impl Project {
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        Ok(WorkTree::discover(folder)?.map(|work_tree| Self::new(work_tree, folder)))
    }

    pub fn require(folder: &Path) -> Result<Self> {
        Self::find(folder)?.ok_or_else(|| {
            Refusal::new(format!("{} is not in a git repository", folder.display()))
                .hint("go to your project, or make this folder one with `git init`")
                .into()
        })
    }

    /// Makes a repository in an empty folder. If git could not commit there, the folder is left empty.
    pub fn init(folder: &Path) -> Result<Self> {
        let work_tree = WorkTree::init(folder)?;
        if let Err(error) = work_tree.ensure_can_commit() {
            fs_err::remove_dir_all(work_tree.git_dir())?;
            return Err(error);
        }
        Ok(Self::new(work_tree, folder))
    }

    fn new(work_tree: WorkTree, folder: &Path) -> Self {
        Self {
            store: Store::at(work_tree.root(), work_tree.git_dir()),
            work_tree,
            folder: folder.to_owned(),
        }
    }

    /// Returns this project as it is in the lane whose checkout is at `root`.
    pub(super) fn in_lane(&self, root: &Path) -> Result<Self> {
        let folder = root.join(self.folder.strip_prefix(self.root()).unwrap_or(Path::new("")));
        Self::require(if folder.is_dir() { &folder } else { root })
    }

    /// Removes the lanes and the scratch checkouts of a run that is over. That can be slow, so it comes after the ending.
    pub fn tidy_up(&self) -> Result<()> {
        // Another run may have begun meanwhile, and then they are its own.
        let Ok(_locked) = self.store.lock() else { return Ok(()) };
        if self.store.read_header()?.is_none_or(|run| run.status.is_finished()) {
            self.work_tree.remove_lanes()?;
            self.work_tree.remove_scratch()?;
        }
        Ok(())
    }

    pub fn repo(&self) -> &Repo {
        &self.work_tree.repo
    }

    pub fn root(&self) -> &Path {
        self.work_tree.root()
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::gather(&[self.root(), &self.folder])
    }

    /// Adds to `secrets` what the `.env*` files around `run` hold by now.
    pub fn learn_secrets(&self, secrets: &Secrets, run: &Run) {
        let gates_folder = self.root().join(run.gates.folder.to_path());
        secrets.learn_from(&[self.root(), &self.folder, &gates_folder]);
    }

    /// Returns the store for a command that only reads. Opening the repository would slow such a command by a third.
    pub fn store_of(folder: &Path) -> Result<Store> {
        match repo::locate(folder).filter(|_| std::env::var_os("GIT_DIR").is_none()) {
            Some(Location { root, git_dir }) => Ok(Store::at(&root, &git_dir)),
            None => Ok(Self::require(folder)?.store),
        }
    }

    pub(super) fn tracks_checkpoint(&self) -> Result<bool> {
        let head = self.repo().tree_of(self.work_tree.head()?.as_ref())?;
        let checkpoint = format!("{}/{}", store::FOLDER, store::CHECKPOINT);
        Ok(!self.repo().existing(&head, &[checkpoint.as_str().into()].into())?.is_empty())
    }

    pub fn run_in_progress(&self) -> Result<Run> {
        match self.store.read()? {
            Some(Checkpoint { run, origin })
                if run.status == Status::InProgress && origin != Origin::Foreign =>
            {
                Ok(run)
            }
            Some(Checkpoint { run, .. }) => bail!(
                Refusal::new(format!("no run is under way: the last one is {}", run.status))
                    .hint("`auto-loop --status` shows what leads on")
            ),
            None => bail!(no_run()),
        }
    }

    /// Leaves the agent's note, to be read when its turn is judged.
    pub fn leave(&self, mut note: AgentNote) -> Result<Run> {
        let run = self.run_in_progress()?;
        let secrets = self.secrets();
        note.tidy(|text| secrets.scrub(text));
        self.store.leave_note(&note)?;
        Ok(run)
    }

    /// Returns the notes that `run` has not taken in, and the number of their last batch. They are
    /// masked again, since the agent's shell may know fewer secrets and can write the file itself.
    pub(super) fn notes(&self, run: &Run, secrets: &Secrets) -> Result<(Vec<AgentNote>, u32)> {
        let (mut notes, batch) = self.store.notes_after(run.lane.notes_read)?;
        notes.iter_mut().for_each(|note| note.tidy(|text| secrets.scrub(text)));
        Ok((notes, batch))
    }
}

pub fn no_run() -> Refusal {
    Refusal::new("there is no run here").hint("start one with `auto-loop \"REQUEST\"`")
}
