//! This module gives a run its branch at the start, and its pull request at each ending.
//!
//! The pull request is found again by its branch, so every step here can be taken twice.

use anyhow::{Context, Result, bail};

use super::{Engine, Event, Project};
use crate::cycle::{Run, Status};
use crate::github::{GitHub, Proposal, Upstream};
use crate::model::{CommitId, PullRequest};
use crate::prompt;
use crate::refusal::Refusal;
use crate::repo::Push;
use crate::text::{count, words};

const BRANCH_PREFIX: &str = "auto-loop/";
const MOST_TITLE_WORDS: usize = 5;
const MOST_NAMESAKES: usize = 100;

impl Project {
    /// Returns the pull request for a run that is about to start. It changes nothing.
    pub fn plan_first_pull_request(&self, run: &Run) -> Result<PullRequest> {
        let local = self.work_tree.branch()?;
        // A run leaves the user on its branch, where the next one would take over its pull request.
        if let Some(branch) = local.as_ref().filter(|it| self.is_for_other_work(it, run)) {
            let base = GitHub::at(self.root()).upstream()?.default_branch.unwrap_or_default();
            let work = run.intake.issue.as_ref().map_or("this request".into(), ToString::to_string);
            bail!(
                Refusal::new(format!("you are on `{branch}`, which is for other work than {work}"))
                    .hint(format!("start from the default branch: `git switch {base}`"))
                    .hint("or build on that work: `git switch --create NAME`")
            );
        }
        self.plan_pull_request(run, local.as_deref())
    }

    /// Tells whether auto-loop made `branch` for another issue or request than that of `run`.
    fn is_for_other_work(&self, branch: &str, run: &Run) -> bool {
        let Some(stem) = branch.strip_prefix(BRANCH_PREFIX) else { return false };
        if let Some(issue) = &run.intake.issue {
            return !words(stem).take(2).any(|word| word == issue.number.to_string());
        }
        // Two requests may share a title, so the name decides only where no run here has used the branch.
        let last = self.store.read().ok().flatten().map(|it| it.run);
        match last.filter(|it| it.pull_request.as_ref().is_some_and(|pull| pull.branch == branch)) {
            Some(last) => last.request != run.request,
            None => !branch_names(run).take(MOST_NAMESAKES).any(|name| name == branch),
        }
    }

    /// Refuses to publish commits that the user has kept to themselves, on a `local` branch that is not the pull request's.
    fn ensure_all_is_public(
        &self,
        run: &Run,
        local: Option<&str>,
        pull: &PullRequest,
    ) -> Result<()> {
        // With no fetch, what the remote has is unknown.
        let Some(fetched) = self.work_tree.fetched_branch(&pull.base)? else { return Ok(()) };
        let private = self.users_unpushed_commits(run, local)?;
        let Some(newest) = private.first() else { return Ok(()) };
        let (commits, place) = (count(private.len(), "commit"), local.unwrap_or("HEAD"));
        let refusal =
            Refusal::new(format!("--pr would also publish {commits} that only your `{place}` has"));
        // A run that has begun stays on its branch.
        if run.trunk.head.is_none() {
            bail!(
                refusal
                    .hint("to include them, start a branch here: `git switch --create NAME`")
                    .hint(format!(
                        "to leave them out: `git switch --create NAME --no-track {fetched}`"
                    ))
            );
        }
        let push = format!("git push {} {}:refs/heads/NAME", pull.remote, newest.short());
        let refusal = refusal.hint(format!("to include them, push them first: `{push}`"));
        bail!(match local {
            Some(local) => refusal.hint(format!(
                "to leave them out, drop them in `git rebase --interactive {fetched} {local}`"
            )),
            None => refusal,
        })
    }

    /// Returns the commits that a push of `local` would publish besides those of `run`, the newest first.
    fn users_unpushed_commits(&self, run: &Run, local: Option<&str>) -> Result<Vec<CommitId>> {
        let (repo, work_tree) = (self.repo(), &self.work_tree);
        let tips = match local {
            Some(local) => Vec::from_iter(work_tree.branch_tip(local)?),
            None => work_tree.head()?.into_iter().chain(run.trunk.head.clone()).collect(),
        };
        let mut runs = Vec::new();
        for commit in run.change.commits.iter().filter(|it| repo.has_commit(&it.id)) {
            match &commit.since {
                Some(since) => runs.extend(repo.commits_between(Some(since), &commit.id)?),
                None => runs.push(commit.id.clone()),
            }
        }
        let mut users = Vec::new();
        for commit in work_tree.unpushed(&tips)?.into_iter().filter(|it| !runs.contains(it)) {
            // A rebase changes a commit's id, and keeps its trailer.
            if prompt::tagged_criterion(run, &repo.message_of(&commit)?).is_none() {
                users.push(commit);
            }
        }
        Ok(users)
    }

    /// Returns the pull request for `run`, whose commits go on the `local` branch. It changes nothing.
    pub fn plan_pull_request(&self, run: &Run, local: Option<&str>) -> Result<PullRequest> {
        let github = GitHub::at(self.root());
        let Upstream { repository, default_branch } = github.upstream()?;
        let Some((base, _)) = default_branch.zip(self.work_tree.head()?) else {
            bail!(
                Refusal::new("a pull request needs a commit to start from")
                    .hint(format!("commit and push to {repository} first, or leave out --pr"))
            );
        };
        let own = local.filter(|it| *it != base && !self.is_for_other_work(it, run));
        let earlier = run.pull_request.as_ref().map(|it| it.branch.as_str());
        let remote = self.work_tree.push_remote(own.unwrap_or(&base))?;
        let (remote_owner, remote) = (github.owner_of(&remote, &repository)?, remote.name);
        let is_free = |name: &String| !self.work_tree.knows_branch(&remote, name);
        let branch = own.or(earlier).map(str::to_owned).or_else(|| branch_names(run).find(is_free));
        let branch = branch.context("no name is free for a branch")?;
        let pull = PullRequest { url: None, repository, base, remote, remote_owner, branch };
        if own.is_none() {
            self.ensure_all_is_public(run, local, &pull)?;
        }
        Ok(pull)
    }

    /// Puts the user's tree on the pull request's branch, so that the run's commits land there.
    pub(super) fn enter_branch_of(&self, run: &Run) -> Result<()> {
        match &run.pull_request {
            Some(pull) if self.work_tree.branch()?.as_ref() != Some(&pull.branch) => {
                self.work_tree.switch_to_new_branch(&pull.branch)
            }
            _ => Ok(()),
        }
    }

    /// Takes back the branch that was made for a start which has been called off.
    pub(super) fn leave_branch_of(&self, run: &Run) -> Result<()> {
        let Some(PullRequest { branch, base, .. }) = &run.pull_request else { return Ok(()) };
        let work_tree = &self.work_tree;
        let is_unused = branch.starts_with(BRANCH_PREFIX)
            && work_tree.branch()?.as_ref() == Some(branch)
            && work_tree.branch_tip(base)? == work_tree.head()?;
        if is_unused { work_tree.abandon_new_branch(branch, base) } else { Ok(()) }
    }
}

impl Engine<'_> {
    pub fn set_pull_request(&mut self, pull: PullRequest) -> Result<()> {
        self.ensure_ours()?;
        self.run.pull_request = Some(pull);
        self.save()
    }

    /// Pushes what has landed, and opens or updates the pull request. `describe` words a run within a length.
    pub fn publish(&mut self, describe: fn(&Run, usize) -> String) -> Result<()> {
        let Some(pull) = self.run.pull_request.clone() else { return Ok(()) };
        self.ensure_ours()?;
        let event = self.push_and_propose(&pull, describe).map_err(with_way_on)?;
        if let Event::Published { url, .. } = &event {
            self.set_pull_request(PullRequest { url: Some(url.clone()), ..pull })?;
        }
        self.emit(event);
        Ok(())
    }

    fn push_and_propose(
        &self,
        pull: &PullRequest,
        describe: fn(&Run, usize) -> String,
    ) -> Result<Event> {
        let (run, github) = (&self.run, GitHub::at(self.project.root()));
        let Some(commit) = self.landed_work()? else {
            return Ok(Event::NotPublished { reason: "no commit of the run has landed".into() });
        };
        let open = github.find_open(pull)?;
        if let (Some(url), None) = (&pull.url, &open) {
            let reason = format!("{url} is closed; `auto-loop --resume --pr` opens another");
            return Ok(Event::NotPublished { reason });
        }
        self.project.work_tree.push(Push {
            commit: &commit,
            remote: &pull.remote,
            branch: &pull.branch,
            timeout: run.limits.gate_timeout,
            secrets: &self.secrets,
        })?;
        let is_draft = run.status != Status::Completed;
        let proposal =
            Proposal { title: &run.title, describe: &|room| describe(run, room), is_draft };
        let (is_draft, url) = match open {
            Some(open) => (github.update(pull, &open, &proposal)?, open.url),
            None => (is_draft, github.open(pull, &proposal)?.url),
        };
        Ok(Event::Published { url, is_draft })
    }

    /// Returns the tip of the user's branch, if any of the run's commits has reached it.
    fn landed_work(&self) -> Result<Option<CommitId>> {
        let trunk = &self.run.trunk;
        let waiting = trunk.landing.iter().flat_map(|it| &it.waiting).flat_map(|it| &it.commit);
        if self.run.change.commits.len() <= waiting.count() {
            return Ok(None);
        }
        match &trunk.branch {
            Some(branch) => self.project.work_tree.branch_tip(branch),
            None => Ok(trunk.head.clone()),
        }
    }
}

/// Returns names for a new branch, the best first: `auto-loop/12-add-csv-export`, and then the same with a count.
fn branch_names(run: &Run) -> impl Iterator<Item = String> {
    let issue = run.intake.issue.iter().map(|issue| issue.number.to_string());
    let title = words(&run.title).filter(|word| word.is_ascii() && word.len() <= 30);
    let parts = Vec::from_iter(issue.chain(title.take(MOST_TITLE_WORDS).map(str::to_lowercase)));
    let stem = if parts.is_empty() { "work".to_owned() } else { parts.join("-") };
    (1_u32..).map(move |count| match count {
        1 => format!("{BRANCH_PREFIX}{stem}"),
        _ => format!("{BRANCH_PREFIX}{stem}-{count}"),
    })
}

fn with_way_on(mut error: anyhow::Error) -> anyhow::Error {
    if let Some(Refusal { hints, .. }) = error.downcast_mut() {
        hints.push(
            "the commits and the report are kept, and `auto-loop --resume` tries again".into(),
        );
    }
    error
}
