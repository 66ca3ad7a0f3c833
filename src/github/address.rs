//! This module reads the addresses of repositories and issues. What it lets through is safe in a path of the API.

use std::str::FromStr;

use crate::model::HostedRepository;

/// This is an issue as the user names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IssueAddress {
    /// A bare number has none, and means the project's own.
    pub(super) repository: Option<HostedRepository>,
    pub(super) number: u64,
}

impl FromStr for IssueAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let by_url = || {
            let (start, rest) = text.rsplit_once("/issues/")?;
            let number = rest.split(['/', '?', '#']).next()?.parse().ok()?;
            Some(Self { repository: Some(repository(start)?), number })
        };
        let number = text.trim_start_matches('#').parse().ok();
        let address = number.map(|number| Self { repository: None, number }).or_else(by_url);
        address.ok_or("give an issue's number, or its URL, which ends in /OWNER/NAME/issues/NUMBER")
    }
}

/// Returns the repository whose page is at `url`.
pub(super) fn repository(url: &str) -> Option<HostedRepository> {
    let place = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
    let [host, owner, name] = *Vec::from_iter(place.split('/')) else { return None };
    named(host.trim_start_matches("www."), owner, name)
}

/// Returns the repository on `host` that a git remote's `url` leads to. The URL's own host may be an alias for SSH.
pub(super) fn of_remote(host: &str, url: &str) -> Option<HostedRepository> {
    // As git does, take it for a path on this machine unless a colon comes before every slash.
    url.split('/').next().filter(|start| start.contains(':') && !url.starts_with("file://"))?;
    let mut parts = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    named(host, owner, name)
}

fn named(host: &str, owner: &str, name: &str) -> Option<HostedRepository> {
    let parts = [host, owner, name];
    let [host, owner, name] = parts.map(str::to_owned);
    parts.into_iter().all(is_name).then_some(HostedRepository { host, owner, name })
}

pub(super) fn is_name(text: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    text.chars().all(is_allowed) && !text.trim_matches('.').is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issue_is_a_number_or_a_url() {
        let read = |text: &str| {
            let IssueAddress { repository, number } = text.parse().ok()?;
            let place = repository.map(|it| format!("{} {it}", it.host));
            Some(format!("{}#{number}", place.unwrap_or_default()))
        };
        for (text, expected) in [
            ("12", Some("#12")),
            ("#12", Some("#12")),
            ("https://a.invalid/o/r.js/issues/3", Some("a.invalid o/r.js#3")),
            (
                "https://www.a.invalid/o/issues/issues/3/#issuecomment-1",
                Some("a.invalid o/issues#3"),
            ),
            ("https://a.invalid/o/r/pull/3", None),
            ("https://a.invalid/../{repo}/issues/3", None),
            ("twelve", None),
        ] {
            assert_eq!(read(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_remote_is_known_by_the_end_of_its_url() {
        for url in ["https://me@a.invalid/o/r.git", "git@alias:o/r", "ssh://git@a.invalid:22/o/r/"]
        {
            assert_eq!(of_remote("a.invalid", url).unwrap().to_string(), "o/r", "{url}");
        }
        for path in ["/mirrors/o/r.git", "../o/r", "file:///o/r"] {
            assert_eq!(of_remote("a.invalid", path), None, "{path}");
        }
    }
}
