//! This module tells why a call of `gh` failed, and what the user can do about it.

use std::fmt;

use serde_json::Value;

use crate::process::{Captured, Termination};
use crate::refusal::Refusal;
use crate::text::short;

/// `gh help exit-codes` gives this one to a command that needs a sign-in.
const NEEDS_SIGN_IN: Termination = Termination::Code(4);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GhFailureKind {
    SignedOut,
    RateLimit,
    NoRemote,
    Forbidden,
    NotFound,
    Unreachable,
    Other,
}

#[derive(Debug)]
pub(super) struct GhFailure {
    pub kind: GhFailureKind,
    said: String,
}

impl GhFailure {
    pub fn of(done: &Captured) -> Self {
        let stderr = String::from_utf8_lossy(&done.stderr);
        let kind = GhFailureKind::of(done.exit, &stderr);
        let said = match stderr.trim().trim_start_matches("gh: ") {
            _ if done.exit == NEEDS_SIGN_IN => "gh is not signed in".to_owned(),
            "" => format!("gh: {}", done.exit),
            said => short(&[said.to_owned(), details(&done.stdout, said)].join(" "), 400),
        };
        Self { kind, said }
    }

    /// Returns an error that is shown as a refusal, and from which the failure can still be had.
    pub fn into_error(self, purpose: &str) -> anyhow::Error {
        let refusal = Refusal::new(format!("cannot {purpose}"));
        let refusal = self.kind.remedy().into_iter().fold(refusal, Refusal::hint);
        anyhow::Error::new(self).context(refusal)
    }
}

impl GhFailureKind {
    fn of(exit: Termination, stderr: &str) -> Self {
        let says = |words: &[&str]| words.iter().any(|it| stderr.contains(it));
        match exit {
            _ if says(&["none of the git remotes", "no git remotes", "not a git repository"]) => {
                Self::NoRemote
            }
            _ if exit == NEEDS_SIGN_IN || says(&["HTTP 401"]) => Self::SignedOut,
            // GitHub answers with 403 for this too, so it comes first.
            _ if says(&["rate limit", "HTTP 429"]) => Self::RateLimit,
            _ if says(&["HTTP 403"]) => Self::Forbidden,
            _ if says(&["HTTP 404", "HTTP 410", "Could not resolve to a"]) => Self::NotFound,
            _ if exit == Termination::TimedOut
                || says(&["HTTP 5", "error connecting", "dial tcp"]) =>
            {
                Self::Unreachable
            }
            _ => Self::Other,
        }
    }

    fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::SignedOut => "sign in with `gh auth login`, or set GH_TOKEN",
            Self::RateLimit => "wait for the limit to reset; `gh api rate_limit` shows when",
            Self::NoRemote => {
                "add the repository with `git remote add origin URL`, and sign in to its host with `gh auth login`"
            }
            Self::Forbidden => "`gh auth status` shows the account in use, which needs more access",
            Self::NotFound => "check the name, and that the account in `gh auth status` can see it",
            Self::Unreachable => "check the network, or try again later",
            Self::Other => return None,
        })
    }
}

impl fmt::Display for GhFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.said)
    }
}

impl std::error::Error for GhFailure {}

/// Returns the kind of failure that `error` is, if it is one of `gh`'s.
pub(super) fn kind(error: &anyhow::Error) -> Option<GhFailureKind> {
    error.downcast_ref().map(|failure: &GhFailure| failure.kind)
}

pub(super) fn not_installed(purpose: &str) -> Refusal {
    Refusal::new(format!("cannot {purpose}: GitHub's command, gh, is not on PATH"))
        .hint("install it from https://cli.github.com, and sign in with `gh auth login`")
}

/// Returns what the `errors` of a reply add to what `gh` has `said`, which is often only "Validation Failed".
fn details(reply: &[u8], said: &str) -> String {
    let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
    let detail = |error: &Value| match error["message"].as_str() {
        Some(message) => Some(message.to_owned()),
        None => Some(format!("{} is {}", error["field"].as_str()?, error["code"].as_str()?)),
    };
    let details = reply["errors"].as_array().into_iter().flatten().filter_map(detail);
    Vec::from_iter(details.filter(|it| !said.contains(it))).join("; ")
}
