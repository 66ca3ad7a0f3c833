//! This module reads an issue, and finds out how far its author is trusted.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::failure::{self, GhFailureKind};
use super::{Account, GitHub, IssueAddress, address, reply};
use crate::model::IssueId;
use crate::refusal::Refusal;
use crate::text::one_line;

pub struct Issue {
    pub id: IssueId,
    /// This is markdown: the title, which is a heading if there is a body. Comments are no part of it.
    pub text: String,
    pub title: String,
    pub is_closed: bool,
    /// An account that was deleted has no name.
    author: Option<String>,
}

impl GitHub {
    pub fn issue(&self, address: &IssueAddress) -> Result<Issue> {
        #[derive(Deserialize)]
        struct Reply {
            title: String,
            body: Option<String>,
            state: String,
            user: Option<Account>,
            pull_request: Option<IgnoredAny>,
        }
        let repository = match &address.repository {
            Some(repository) => repository.clone(),
            None => self.upstream()?.repository,
        };
        let id = IssueId { repository, number: address.number };
        let job = self.rest("GET", &id.repository, &format!("/issues/{}", id.number));
        let found: Reply = reply(job, &format!("read the issue {id}"))?;
        if found.pull_request.is_some() {
            bail!(Refusal::new(format!("{id} is a pull request")).hint("give an issue's number"));
        }
        let title = one_line(&found.title);
        let body = found.body.filter(|body| !body.trim().is_empty());
        Ok(Issue {
            id,
            text: body.map_or_else(|| title.clone(), |body| format!("# {title}\n\n{body}")),
            title,
            is_closed: found.state == "closed",
            author: found.user.map(|user| user.login),
        })
    }

    /// Tells whether the issue's author is known to have write access to this project. Their access to the issue's own
    /// repository says nothing, since anyone can own one.
    pub fn is_by_a_writer(&self, issue: &Issue) -> Result<bool> {
        match self.authors_permission(issue) {
            // GitHub gives a maintainer as `write`, and a triager as `read`.
            Ok(permission) => Ok(matches!(permission.as_deref(), Some("admin" | "write"))),
            Err(error) => match failure::kind(&error) {
                Some(
                    GhFailureKind::NoRemote | GhFailureKind::Forbidden | GhFailureKind::NotFound,
                ) => Ok(false),
                _ => Err(error),
            },
        }
    }

    fn authors_permission(&self, issue: &Issue) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Reply {
            permission: String,
        }
        let project = self.upstream()?.repository;
        // The same name on another host is another person.
        let is_known = |author: &&String| {
            address::is_name(author) && project.host.eq_ignore_ascii_case(&issue.id.repository.host)
        };
        let Some(author) = issue.author.as_ref().filter(is_known) else { return Ok(None) };
        let job = self.rest("GET", &project, &format!("/collaborators/{author}/permission"));
        let found: Reply = reply(job, &format!("tell whether {author} can write to {project}"))?;
        Ok(Some(found.permission))
    }
}
