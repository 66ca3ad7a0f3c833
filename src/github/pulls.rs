//! This module finds, opens and updates pull requests.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Account, GitHub, address, reply, with_body};
use crate::model::{HostedRepository, PullRequest, Remote};
use crate::text::short;

/// GitHub refuses a longer description.
pub const MOST_DESCRIPTION_CHARS: usize = 65_536;
const MOST_TITLE_CHARS: usize = 256;

/// Our part of a description stands between these. What people write around it is kept.
const BEGIN: &str = "<!-- auto-loop replaces what follows -->\n";
const END: &str = "<!-- auto-loop replaces what precedes -->";
/// This is put in a draft that a person opened, since our part would make it look like ours.
const THEIR_DRAFT: &str = "<!-- auto-loop leaves this a draft -->";

#[derive(Deserialize)]
pub struct OpenPull {
    #[serde(rename = "html_url")]
    pub url: String,
    number: u64,
    node_id: String,
    body: Option<String>,
    #[serde(default)]
    draft: bool,
}

/// A proposal is what a pull request should say.
pub struct Proposal<'a> {
    /// Only a new pull request takes this, since a person may have renamed an old one.
    pub title: &'a str,
    /// This returns the description, in at most the given number of characters.
    pub describe: &'a dyn Fn(usize) -> String,
    pub is_draft: bool,
}

impl GitHub {
    /// Returns the account that owns what is pushed to `remote`: that of a fork, or else that of `upstream`.
    pub fn owner_of(&self, remote: &Remote, upstream: &HostedRepository) -> Result<String> {
        #[derive(Deserialize)]
        struct Reply {
            owner: Account,
        }
        let named = remote.urls.iter().find_map(|url| address::of_remote(&upstream.host, url));
        let Some(other) = named.filter(|it| it != upstream) else {
            return Ok(upstream.owner.clone());
        };
        // The URL may still have the name from before a repository was moved.
        let purpose = format!("find {other}, the remote `{}`, on GitHub", remote.name);
        Ok(reply::<Reply>(self.rest("GET", &other, ""), &purpose)?.owner.login)
    }

    pub fn find_open(&self, pull: &PullRequest) -> Result<Option<OpenPull>> {
        let job = self.rest("GET", &pull.repository, "/pulls");
        let job = job.args(["-f", "state=open", "-f", &format!("head={}", head(pull))]);
        Ok(reply::<Vec<_>>(job, "look for the pull request")?.into_iter().next())
    }

    pub fn open(&self, pull: &PullRequest, proposal: &Proposal) -> Result<OpenPull> {
        let body = json!({
            "title": short(proposal.title, MOST_TITLE_CHARS),
            "head": head(pull),
            "base": pull.base,
            "body": description("", proposal),
            "draft": proposal.is_draft,
        });
        let job = with_body(self.rest("POST", &pull.repository, "/pulls"), &body);
        reply(job, "open the pull request")
    }

    /// Tells whether the pull request is a draft afterwards. One that a person opened as a draft stays so.
    pub fn update(&self, pull: &PullRequest, open: &OpenPull, proposal: &Proposal) -> Result<bool> {
        let mut old = open.body.clone().unwrap_or_default();
        if open.draft && !old.contains(BEGIN.trim_end()) {
            old = format!("{old}\n\n{THEIR_DRAFT}");
        }
        let is_draft = proposal.is_draft || (open.draft && old.contains(THEIR_DRAFT));
        let body = description(&old, proposal);
        let job = self.rest("PATCH", &pull.repository, &format!("/pulls/{}", open.number));
        reply::<IgnoredAny>(with_body(job, &json!({ "body": body })), "update the pull request")?;
        // The REST API has no call for these.
        let (mutation, purpose) = match (open.draft, is_draft) {
            (true, false) => ("markPullRequestReadyForReview", "mark the pull request as ready"),
            (false, true) => ("convertPullRequestToDraft", "make the pull request a draft"),
            _ => return Ok(is_draft),
        };
        let query = format!(
            "mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        );
        let body = json!({ "query": query, "variables": { "id": open.node_id } });
        let job = with_body(self.api("POST", &pull.repository.host, "graphql"), &body);
        reply::<IgnoredAny>(job, purpose).map(|_| is_draft)
    }
}

fn head(pull: &PullRequest) -> String {
    format!("{}:{}", pull.remote_owner, pull.branch)
}

/// Returns the `old` description with our part replaced, or added at its end.
fn description(old: &str, proposal: &Proposal) -> String {
    // A report may quote either mark, so the outermost count. A browser's edit changes the line ends.
    let around = old
        .split_once(BEGIN.trim_end())
        .and_then(|(before, rest)| Some((before.to_owned(), rest.rsplit_once(END)?.1)));
    let gap = if old.is_empty() { "" } else { "\n\n" };
    let (before, after) = around.unwrap_or((format!("{old}{gap}"), ""));
    let taken: usize = [&before, BEGIN, END, after].iter().map(|it| it.chars().count()).sum();
    let ours = (proposal.describe)(MOST_DESCRIPTION_CHARS.saturating_sub(taken));
    [&before, BEGIN, &ours, END, after].concat()
}
