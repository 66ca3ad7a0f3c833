//! Makes the branch for a pull request, and pushes it. No other code reaches a remote.

use std::time::Duration;

use anyhow::{Result, bail};

use super::WorkTree;
use super::branches::ref_of;
use crate::model::{CommitId, Remote};
use crate::process::Secrets;
use crate::refusal::Refusal;
use crate::repo::git;
use crate::text::clip_middle;

pub struct Push<'a> {
    pub commit: &'a CommitId,
    pub remote: &'a str,
    pub branch: &'a str,
    /// This bounds the user's `pre-push` hook too.
    pub timeout: Duration,
    pub secrets: &'a Secrets,
}

impl WorkTree {
    /// Returns the remote that `git push` would send `branch` to.
    pub fn push_remote(&self, branch: &str) -> Result<Remote> {
        let (config, remotes) = (self.repo.git.config()?, git::line(self.git().arg("remote"))?);
        let keys = [
            format!("branch.{branch}.pushRemote"),
            "remote.pushDefault".to_owned(),
            format!("branch.{branch}.remote"),
        ];
        let chosen = keys.iter().filter_map(|key| config.get_string(key).ok());
        // The last of these is a remote's name only if there is just one.
        let mut names = chosen.chain(["origin".to_owned(), remotes.clone()]);
        let Some(name) = names.find(|name| remotes.lines().any(|it| it == name)) else {
            bail!(
                Refusal::new("git has no remote to push to")
                    .hint("name one with `git config remote.pushDefault NAME`")
            );
        };
        let url = |flag| git::line(self.git().args(["remote", "get-url", flag, "--", &name]));
        Ok(Remote { urls: [url("--push")?, url("--no-push")?], name })
    }

    /// Tells whether there is a branch of this name here, or was one on `remote` at the last fetch.
    pub fn knows_branch(&self, remote: &str, name: &str) -> bool {
        let tracking = format!("refs/remotes/{remote}/{name}");
        self.has_branch(name) || self.repo.git.find_reference(&tracking).is_ok()
    }

    /// Returns the name of a remote's `branch` as it was last fetched, such as `origin/main`.
    pub fn fetched_branch(&self, branch: &str) -> Result<Option<String>> {
        let listing = ["for-each-ref", "--format=%(refname:short)"];
        let all = git::line(self.git().args(listing).arg(format!("refs/remotes/*/{branch}")))?;
        let config = self.repo.git.config()?;
        let followed = config.get_string(&format!("branch.{branch}.remote")).unwrap_or_default();
        let followed = all.lines().find(|it| *it == format!("{followed}/{branch}"));
        Ok(followed.or(all.lines().next()).map(str::to_owned))
    }

    /// Returns the commits up to `tips` that no remote had at the last fetch, the newest first.
    pub fn unpushed(&self, tips: &[CommitId]) -> Result<Vec<CommitId>> {
        let listing =
            self.git().args(["rev-list", "--topo-order"]).args(tips.iter().map(|it| &it.0));
        let listed = git::line(listing.args(["--not", "--remotes"]))?;
        Ok(listed.lines().map(|id| CommitId(id.into())).collect())
    }

    /// Moves HEAD to a new branch at the same commit, so no file changes.
    pub fn switch_to_new_branch(&self, name: &str) -> Result<()> {
        git::output(self.git().args(["switch", "--quiet", "--no-track", "--create", name]))
            .map(drop)
    }

    /// Goes back to the branch `from`, and deletes the one that was made from it.
    pub fn abandon_new_branch(&self, name: &str, from: &str) -> Result<()> {
        git::output(self.git().args(["switch", "--quiet", from]))?;
        self.set_branch(name, None)
    }

    /// Pushes one branch and nothing else, and never by force.
    pub fn push(&self, Push { commit, remote, branch, timeout, secrets }: Push) -> Result<()> {
        let refspec = format!("{}:{}", commit.0, ref_of(branch));
        let job = self.git().args(["push", "--no-follow-tags", "--", remote, &refspec]);
        let job = job.env("GIT_TERMINAL_PROMPT", "0").env("LANGUAGE", "en").timeout(timeout);
        let done = job.run(|_| ())?;
        if done.exit.success() {
            return self.track(remote, branch);
        }
        let said = secrets.scrub(&done.output);
        let said = Vec::from_iter(said.lines().filter(|it| !it.starts_with("hint:"))).join("\n");
        let cause = format!("cannot push `{branch}` to `{remote}`: {}", done.exit);
        let cause = format!("{cause}\n{}", clip_middle(&said, 2000));
        bail!(Refusal::new(cause.trim_end()).hint(remedy(&said, remote, branch)))
    }

    /// Gives a local `branch` with no upstream the one on `remote`, so that a plain `git push` or `git pull` follows on.
    fn track(&self, remote: &str, branch: &str) -> Result<()> {
        let mut config = self.repo.git.config()?;
        let [remote_key, merge_key] = ["remote", "merge"].map(|it| format!("branch.{branch}.{it}"));
        if self.has_branch(branch) && config.get_entry(&merge_key).is_err() {
            config.set_str(&remote_key, remote)?;
            config.set_str(&merge_key, &ref_of(branch))?;
        }
        Ok(())
    }
}

fn remedy(said: &str, remote: &str, branch: &str) -> String {
    let says = |words: &[&str]| words.iter().any(|it| said.contains(it));
    if says(&["(fetch first)", "(non-fast-forward)"]) {
        format!(
            "it has other commits there: take them in with `git pull --no-rebase {remote} {branch}`"
        )
    } else if says(&["could not read Username", "Authentication failed", "(publickey"]) {
        "git cannot ask for a password here: run `gh auth setup-git`, or load your key with `ssh-add`"
            .to_owned()
    } else if says(&["Permission to", "error: 403"]) {
        "get write access, or push to a fork: `gh repo fork --remote`, then `auto-loop --resume --pr`"
            .to_owned()
    } else {
        "put right what git, a hook or the remote says above".to_owned()
    }
}
