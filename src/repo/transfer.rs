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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::{Sandbox, WorkTree};

    #[test]
    fn all_that_is_reached_is_copied_and_nothing_else() {
        for init in ["", "--object-format=sha256"] {
            let sandbox = Sandbox::new(init);
            sandbox.sh("mkdir d; echo a > d/a; git add -A; git commit -qm start; git gc -q
                git clone -q --shared . .git/lane; cd .git/lane
                git config user.name Test; git config user.email test@example.invalid
                echo unreached | git hash-object -w --stdin > ../unreached
                for n in 1 2; do mkdir -p d/$n/e; echo $n > d/$n/e/f; git add -A; git commit -qm $n; done
                git rev-parse HEAD > ../commit; git repack -qdl
                echo loose > b; ln -s b link; git add -A
                git update-index --add --cacheinfo 160000,$(git rev-parse HEAD | tr 0-9a-f 1),module
                git write-tree > ../tree");
            let lane =
                WorkTree::discover(&sandbox.work_tree.git_dir().join("lane")).unwrap().unwrap();
            let (tree, commit) =
                (TreeId(sandbox.sh("cat .git/tree")), CommitId(sandbox.sh("cat .git/commit")));
            let copy =
                || sandbox.work_tree.repo.copy_objects_from(&lane.repo, &[&tree], &[&commit]);
            copy().unwrap();

            // What is here already is not looked for in the lane.
            sandbox.sh("rm -rf .git/lane");
            copy().unwrap();
            sandbox
                .sh("git branch lane $(cat .git/commit); git tag tree $(cat .git/tree); git fsck");
            assert_eq!(sandbox.sh("git show lane~:d/1/e/f tree:b"), "1\nloose");
            assert_eq!(
                sandbox.sh("git cat-file -e $(cat .git/unreached) || echo absent"),
                "absent"
            );
        }
    }

    #[test]
    fn a_copy_that_stops_leaves_nothing_that_lacks_a_part() {
        let (sandbox, other) =
            (Sandbox::new(""), Sandbox::with_commit("mkdir d; echo a > d/a; echo z > z"));
        other.sh("rm -f .git/objects/$(git rev-parse HEAD:d/a | sed 's,..,&/,')");
        let (lane, commit) = (&other.work_tree.repo, other.work_tree.head().unwrap().unwrap());
        sandbox.work_tree.repo.copy_objects_from(lane, &[], &[&commit]).unwrap_err();
        assert_eq!(
            sandbox.sh("git cat-file --batch-all-objects --batch-check='%(objecttype)'"),
            "blob"
        );
    }
}
