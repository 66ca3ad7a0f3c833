//! `--issue` takes the request from a GitHub issue, which anyone may have written.

use anyhow::Result;

use super::Invocation;
use crate::github::{GitHub, IssueAddress};
use crate::request::{self, Format, Request};
use crate::view;

impl Invocation {
    /// Returns the issue as a request. It keeps its checks only if its author can write to this project.
    pub(super) fn request_in_issue(&mut self, address: &IssueAddress) -> Result<Request> {
        let github = GitHub::at(&self.folder);
        let issue = github.issue(address)?;
        if issue.is_closed {
            self.screen.warn(&view::warning(&format!("{} is closed", issue.id)));
        }
        let mut request = request::parse(&issue.text, Format::MARKDOWN)?;
        if request.has_checks() && !github.is_by_a_writer(&issue)? {
            request = request.without_checks()?;
            self.screen.warn(&view::warning(&format!(
                "the checks in {} were left out, since its author is not known to have write access here",
                issue.id
            )));
        }
        Ok(Request { name: Some(issue.title), issue: Some(issue.id), ..request })
    }
}
