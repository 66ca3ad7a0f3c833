//! Copies objects from a lane's repository into the one that it borrows from.

use anyhow::Result;
use git2::{ObjectType, OdbLookupFlags, Oid};

use super::Repo;
use crate::model::{CommitId, TreeId};

enum Step {
    Visit(Oid),
    /// All that the object refers to has been copied.
    Copy(Oid),
}

impl Repo {
    /// Copies what `trees` and `commits` reach in `lane`, and this repository lacks. An object is
    /// written after all that it refers to, so one that is here needs no look inside, even after a
    /// kill.
    pub fn copy_objects_from(
        &self,
        lane: &Repo,
        trees: &[&TreeId],
        commits: &[&CommitId],
    ) -> Result<()> {
        let (source, target) = (lane.git.odb()?, self.git.odb()?);
        let roots = trees.iter().map(|it| &it.0).chain(commits.iter().map(|it| &it.0));
        let mut steps =
            roots.map(|it| self.oid(it).map(Step::Visit)).collect::<Result<Vec<_>>>()?;
        let mut has_rescanned = false;
        while let Some(step) = steps.pop() {
            match step {
                Step::Visit(id) if target.exists_ext(id, OdbLookupFlags::NO_REFRESH) => {}
                // The first miss may be in a new pack. Later ones are not worth a scan each.
                Step::Visit(_) if !has_rescanned => {
                    target.refresh()?;
                    has_rescanned = true;
                    steps.push(step);
                }
                Step::Visit(id) => {
                    steps.push(Step::Copy(id));
                    let referred = lane.referred_to_by(id, source.read_header(id)?.1)?;
                    steps.extend(referred.into_iter().map(Step::Visit));
                }
                Step::Copy(id) => {
                    let object = source.read(id)?;
                    target.write(object.kind(), object.data())?;
                }
            }
        }
        Ok(())
    }

    /// Returns the objects that one refers to. A submodule's commit is in another repository.
    fn referred_to_by(&self, id: Oid, kind: ObjectType) -> Result<Vec<Oid>> {
        Ok(match kind {
            ObjectType::Commit => {
                let commit = self.git.find_commit(id)?;
                commit.parent_ids().chain([commit.tree_id()]).collect()
            }
            ObjectType::Tree => {
                let tree = self.git.find_tree(id)?;
                let own = tree.iter().filter(|entry| entry.kind() != Some(ObjectType::Commit));
                own.map(|entry| entry.id()).collect()
            }
            _ => Vec::new(),
        })
    }
}
