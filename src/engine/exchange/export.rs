//! Writes a run's commits, its unfinished work and what waits for review as one bundle.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use super::manifest::{self, BundleManifest, ExportedCriterion, Work};
use crate::cycle::{Cycle, Lane, Span};
use crate::engine::Engine;
use crate::model::{CommitId, Concern, ConcernKind, EvidenceKind, RepoPath, TreeId};
use crate::prompt;
use crate::refusal::Refusal;
use crate::repo::{BundleHeader, Edits, TreeItem};
use crate::text::some_of;

/// The run's commits are looked for among this many.
const MOST_COMMITS_SEARCHED: usize = 10_000;

pub struct Exported {
    pub bundle: Vec<u8>,
    pub commits: usize,
    pub unfinished: BTreeSet<u32>,
    /// The unfinished edits to these files hold a secret, or cannot be parted from the user's.
    pub withheld: BTreeSet<RepoPath>,
}

impl Engine<'_> {
    /// Returns the run as a bundle. The checkpoint stays as it is.
    pub fn export(mut self) -> Result<Exported> {
        self.ensure_ours()?;
        if self.run.has_lanes() {
            self.catch_up_lanes(|_| true)?;
        } else if self.run.is_unseen() && self.ensure_same_branch().is_ok() {
            self.catch_up()?;
        }
        // In place, HEAD may be a commit that the agent has made in mid-cycle.
        let (cycle, trunk) = (&self.run.lane.cycle, &self.run.trunk);
        let head = if cycle.criteria.is_empty() { &trunk.head } else { &cycle.head }.clone();
        let commits = self.commits_by_criterion(head.clone())?;
        let base = commits.first().map_or(&head, |oldest| &oldest.from).clone();
        let count = self.ensure_no_secret(base.as_ref(), head.as_ref())?;

        let mut withheld = BTreeSet::new();
        let mut parts = commits;
        // The commit of a criterion that has no evidence has been reverted.
        let criteria = &self.run.acceptance_criteria;
        parts.retain(|part| {
            criteria.iter().any(|it| it.id == part.criterion && it.evidence.is_some())
        });
        for part in &mut parts {
            part.failed_on = self.version_that_failed(part)?;
            part.doubted = self.run.has_doubted(part.criterion);
        }
        for lane in Vec::from_iter(self.run.all_lanes().cloned()) {
            parts.extend(self.uncommitted_work(lane, head.as_ref(), &mut withheld)?);
        }
        let work = self.joined_by_criterion(parts)?;
        let unfinished = work.iter().filter(|it| it.commits.is_empty() || !it.finished);
        let unfinished = unfinished.map(|it| it.criterion).collect();
        let run = &self.run;
        let bundle = self.bundle(&BundleManifest {
            format: manifest::FORMAT,
            run: run.id.clone(),
            title: run.title.clone(),
            status: Some(run.status),
            base,
            head,
            criteria: run.acceptance_criteria.iter().map(ExportedCriterion::from).collect(),
            work,
            review: self.awaiting_the_user(),
            objection: run.standing_objection(),
        })?;
        Ok(Exported { bundle, commits: count, unfinished, withheld })
    }

    /// Returns the run's commits, oldest first, wherever a rebase has put them.
    fn commits_by_criterion(&self, head: Option<CommitId>) -> Result<Vec<Work>> {
        let (repo, run) = (self.project.repo(), &self.run);
        let criteria = run.acceptance_criteria.iter();
        let recorded: HashMap<_, _> = criteria
            .filter_map(|it| Some((&it.evidence.as_ref()?.commit.as_ref()?.0, it.id)))
            .collect();
        let (mut found, mut next) = (Vec::new(), head);
        for _ in 0..MOST_COMMITS_SEARCHED {
            let has_all = found.len() >= run.change.commits.len().max(recorded.len());
            let Some(to) = next.filter(|it| !has_all && repo.has_commit(it)) else { break };
            let summary = run.change.commits.iter().find(|it| it.id == to);
            next = summary.and_then(|it| it.since.clone()).or(repo.parent(&to)?);
            let tagged = prompt::tagged_criterion(run, &repo.message_of(&to)?);
            if let Some(criterion) = tagged.or(recorded.get(&to.0).copied()) {
                let commits = repo.commits_between(next.as_ref(), &to)?;
                found.push(Work { commits, ..Work::new(criterion, next.clone(), to) });
            }
        }
        found.reverse();
        Ok(found)
    }

    /// Refuses commits that hold a secret, as the user's or the agent's own may. Returns how many commits there are.
    fn ensure_no_secret(&self, base: Option<&CommitId>, head: Option<&CommitId>) -> Result<usize> {
        let repo = self.project.repo();
        let commits = head.map(|head| repo.commits_between(base, head)).transpose()?;
        let public = repo.tree_of(base)?;
        for commit in commits.iter().flatten() {
            let from = repo.tree_of(repo.parent(commit)?.as_ref())?;
            let leaks =
                self.gatherer.leaks(&Span { from, to: repo.tree_of(Some(commit))? }, &public)?;
            if !leaks.is_empty() {
                let cause =
                    format!("commit {} holds a secret: {}", commit.short(), some_of(&leaks, 3));
                bail!(Refusal::new(cause).hint("take it out of the history, and export again"));
            }
        }
        Ok(commits.map_or(0, |all| all.len()))
    }

    /// Returns the edits of `lane` as two commits, with nothing in them of the user's.
    fn uncommitted_work(
        &mut self,
        lane: Lane,
        head: Option<&CommitId>,
        withheld: &mut BTreeSet<RepoPath>,
    ) -> Result<Option<Work>> {
        let Some(&criterion) = lane.cycle.criteria.first() else { return Ok(None) };
        let waiting = lane.untouched_import().filter(|_| !lane.is_with_the_agent());
        let failed_on = waiting.and_then(|it| it.failed_on.clone());
        let doubted = waiting.is_some_and(|it| it.is_doubted);
        let (from, to, message, finished) = match waiting.cloned() {
            Some(import) => (import.from, import.to, import.message, import.is_finished),
            None => {
                let message = lane.cycle.message.clone();
                let (from, to) = self.without_users_edits(lane, withheld)?;
                (from, to, message, false)
            }
        };
        let to = self.without_secrets(&from, to, withheld)?;
        if from == to {
            return Ok(None);
        }
        let from = self.store_commit(&from, head, "")?;
        let to = self.store_commit(&to, Some(&from), &message.unwrap_or_default())?;
        let failed_on = failed_on.map(|it| self.store_commit(&it, Some(&from), "")).transpose()?;
        Ok(Some(Work { finished, doubted, failed_on, ..Work::new(criterion, Some(from), to) }))
    }

    /// Returns a commit with the run's files as they were when the tests for `work` were seen failing.
    fn version_that_failed(&mut self, work: &Work) -> Result<Option<CommitId>> {
        let (repo, run) = (self.project.repo(), &self.run);
        let criterion = run.acceptance_criteria.iter().find(|it| it.id == work.criterion);
        let proof = criterion.and_then(|it| it.evidence_of(EvidenceKind::Proved));
        let version = proof.and_then(|it| it.failed_on.as_ref().or(it.tree.as_ref()));
        // Nothing keeps a completed run's trees from `git gc`.
        let Some(version) = version.filter(|it| repo.has_tree(it)) else { return Ok(None) };
        let base = repo.tree_of(work.from.as_ref())?;
        let snapshot =
            repo.with_files_of(&base, version, &(&run.files_changed - &run.ownership.user_dirty))?;
        let cycle = Cycle { head: work.from.clone(), ..Cycle::default() };
        let (lane, withheld) =
            (Lane { base, snapshot, cycle, ..Lane::default() }, &mut BTreeSet::new());
        let (from, to) = self.without_users_edits(lane, withheld)?;
        let to = self.without_secrets(&from, to, withheld)?;
        self.store_commit(&to, work.from.as_ref(), "").map(Some)
    }

    /// Returns `to` with each file that has gained a secret as it is in `from`.
    fn without_secrets(
        &self,
        from: &TreeId,
        to: TreeId,
        withheld: &mut BTreeSet<RepoPath>,
    ) -> Result<TreeId> {
        let leaks = self.gatherer.leaks(&Span { from: from.clone(), to: to.clone() }, from)?;
        let leaking: BTreeSet<_> = leaks.into_iter().map(|leak| leak.file).collect();
        withheld.extend(leaking.iter().cloned());
        self.project.repo().with_files_of(&to, from, &leaking)
    }

    /// Returns the commit's tree that the lane's cycle began on, and that tree with the agent's edits.
    fn without_users_edits(
        &mut self,
        mut lane: Lane,
        withheld: &mut BTreeSet<RepoPath>,
    ) -> Result<(TreeId, TreeId)> {
        let (repo, work) = (self.project.repo(), lane.work().clone());
        let changed = repo.changed_files(&lane.base, &work)?;
        std::mem::swap(&mut self.run.lane, &mut lane);
        let copies = self.copies_among(&changed, &work);
        std::mem::swap(&mut self.run.lane, &mut lane);
        let copies = copies?;
        let mut users = copies.left_out;
        users.extend(copies.concern.into_iter().flat_map(|concern| concern.files));
        let ownerships = self.run.lanes.iter().map(|it| &it.ownership).chain([&self.run.ownership]);
        users.extend(ownerships.flat_map(|it| &it.entangled & &changed));

        let began = repo.tree_of(lane.cycle.head.as_ref())?;
        let carried = repo.carry(&lane.base, &work, &began, &|file| !users.contains(file))?;
        withheld.extend(users.into_iter().chain(carried.conflicts));
        Ok((began, carried.tree))
    }

    /// Returns one change for each criterion. A repair is merged onto the work that it mends.
    fn joined_by_criterion(&self, parts: Vec<Work>) -> Result<Vec<Work>> {
        let (repo, mut all) = (self.project.repo(), Vec::<Work>::new());
        for part in parts {
            let Some(first) = all.iter_mut().find(|it| it.criterion == part.criterion) else {
                all.push(part);
                continue;
            };
            let [from, to, onto] =
                [part.from.as_ref(), Some(&part.to), Some(&first.to)].map(|it| repo.tree_of(it));
            let merged = repo.merge_work(&from?, &to?, &onto?)?;
            let message = repo.message_of(&first.to)?;
            first.to = self.store_commit(&merged.tree, Some(&first.to), &message)?;
            first.finished &= part.finished;
            first.doubted &= part.finished;
            first.commits.extend(part.commits);
            first.lost.extend(merged.conflicts);
        }
        Ok(all)
    }

    /// Returns the review items and the reasons for parking, bar those that any run finds out for itself.
    fn awaiting_the_user(&self) -> Vec<Concern> {
        let items = self.run.review.iter().map(|item| &item.concern);
        let items = items.filter(|it| {
            !matches!(it.kind, ConcernKind::StillFailing | ConcernKind::NothingChanged)
        });
        let shareable = |it: &Concern| {
            let diff = self.run.ownership.public_diff(it);
            Concern { diff: self.secrets.scrub(diff), before: None, ..it.clone() }
        };
        let parked = self.run.acceptance_criteria.iter().filter_map(|it| {
            let reason = format!("it was parked, since {}", it.parked.as_ref()?.cause);
            Some(Concern { criterion: Some(it.id), ..Concern::new(ConcernKind::NotBuilt, reason) })
        });
        items.map(shareable).chain(parked).collect()
    }

    fn bundle(&self, manifest: &BundleManifest) -> Result<Vec<u8>> {
        let repo = self.project.repo();
        let file = repo.store_file(&serde_json::to_string_pretty(manifest)?, TreeItem::FILE)?;
        let edits = Edits::from([(manifest::FILE.into(), Some(file))]);
        let tree = repo.edited(&repo.tree_of(None)?, &edits)?;
        let off_branch = manifest.work.iter().filter(|it| !it.commits.contains(&it.to));
        let failed = manifest.work.iter().flat_map(|it| &it.failed_on);
        let parents: Vec<_> =
            manifest.head.iter().chain(off_branch.map(|it| &it.to)).chain(failed).collect();
        let export = repo.store_commit(&tree, &parents, "Export a run\n", self.run.started_at)?;

        let branch = self.run.trunk.branch.iter().map(|name| format!("refs/heads/{name}"));
        let names = ["HEAD".to_owned()].into_iter().chain(branch);
        let refs = names.filter_map(|name| Some((name, manifest.head.clone()?)));
        let refs = refs.chain([(manifest::REF.to_owned(), export)]).collect();
        repo.bundle(&BundleHeader { prerequisites: Vec::from_iter(manifest.base.clone()), refs })
    }

    /// Writes a commit that is dated at the run's start, so that the same work gives the same bundle.
    fn store_commit(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        self.project.repo().store_commit(
            tree,
            &Vec::from_iter(parent),
            message,
            self.run.started_at,
        )
    }
}
