//! This module finds the ticket that a run is for, such as `PAY-42`, and places it in a subject.

use crate::cycle::Run;
use crate::model::History;
use crate::text::is_among;

/// An id with one of these keys names a standard, a requirement or a kind of branch.
const NOT_PROJECTS: &str = "AC AES BUG BUGFIX CRC CVE CWE EAN ECMA ES FEAT FEATURE FIX FR GPT \
    HOTFIX HTTP IEEE ISBN ISO ISSUE MD NFR PATCH PEP PHASE RELEASE REQ RFC RSA SC SHA STEP TLS US UTF";

/// A placement is where a subject carries its ticket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// `feat: add x (PAY-42)`
    Last,
    /// `PAY-42: Add x`
    Label,
    /// `PAY-42 Add x`
    First,
    /// `[PAY-42] Add x`
    Bracketed,
    /// `feat(PAY-42): add x`
    Scope,
    /// `feat: PAY-42 add x`
    AfterPrefix,
}

impl Placement {
    pub const ALL: [Self; 6] =
        [Self::Last, Self::Label, Self::First, Self::Bracketed, Self::Scope, Self::AfterPrefix];

    /// Returns what stands before and after the phrase. `prefix` is such as `feat: `, or empty.
    pub fn around(self, ticket: &str, prefix: &str) -> (String, String) {
        let before = match (self, prefix.split_once(['(', ':'])) {
            (Self::Last, _) => return (prefix.to_owned(), format!(" ({ticket})")),
            (Self::Scope, Some((kind, _))) => format!("{kind}({ticket}): "),
            (Self::Label | Self::Scope, _) => format!("{ticket}: {prefix}"),
            (Self::First, _) => format!("{ticket} {prefix}"),
            (Self::Bracketed, _) => format!("[{ticket}] {prefix}"),
            (Self::AfterPrefix, _) => format!("{prefix}{ticket} "),
        };
        (before, String::new())
    }
}

/// Returns `subject` without its ticket, and where that stood.
pub fn take_out(subject: &str) -> (String, Option<Placement>) {
    let Some((before, after)) = ids(subject).next().and_then(|id| subject.split_once(id)) else {
        return (subject.to_owned(), None);
    };
    let rest = after.trim_start_matches([':', ']', ' ', '-']);
    let (bare, placement) = match before {
        "" if after.starts_with(':') => (rest.to_owned(), Placement::Label),
        "" => (rest.to_owned(), Placement::First),
        "[" => (rest.to_owned(), Placement::Bracketed),
        _ if before.ends_with('(') && after.starts_with("): ") => {
            (before.trim_end_matches('(').to_owned() + &after[1..], Placement::Scope)
        }
        _ if before.trim_end_matches('[').ends_with(": ") => {
            (before.trim_end_matches('[').to_owned() + rest, Placement::AfterPrefix)
        }
        _ if after.len() <= 1 => (before.trim_end_matches(['(', '[', ' ']).into(), Placement::Last),
        _ => return (subject.to_owned(), None),
    };
    (bare, Some(placement))
}

/// Returns the ticket that the branch or the user's words name. One of a project that earlier
/// subjects name comes first.
pub fn named(run: &Run, history: &History) -> Option<String> {
    let branch = run.trunk.branch.as_deref().unwrap_or_default();
    let capitalised = branch.to_uppercase();
    let words = run.guidance.iter().rev().chain([&run.request]).flat_map(|text| ids(text));
    let found: Vec<_> = ids(branch).chain(words).chain(ids(&capitalised)).collect();
    let known = found.iter().find(|id| is_of_known_project(id, history));
    known.or(found.first()).map(|id| (*id).to_owned())
}

pub fn is_of_known_project(ticket: &str, history: &History) -> bool {
    history.subjects.iter().flat_map(|subject| ids(subject)).any(|id| key(id) == key(ticket))
}

/// Returns the ticket of the run's own last commit, or the one that the latest subjects agree on.
pub fn ongoing(run: &Run, history: &History) -> Option<String> {
    let latest = ids(history.subjects.first()?).next()?;
    let mut evidence = run.acceptance_criteria.iter().filter_map(|it| it.evidence.as_ref());
    let has_committed = evidence.any(|evidence| evidence.commit.is_some());
    let mut others = history.subjects.iter().take(5).flat_map(|subject| ids(subject));
    (has_committed || others.all(|id| id == latest)).then(|| latest.to_owned())
}

fn key(id: &str) -> &str {
    id.split('-').next().unwrap_or_default()
}

/// Returns each id in `text`: two to ten capitals and digits, a dash and a number.
fn ids(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric();
    text.match_indices('-').filter_map(move |(dash, _)| {
        let start = text[..dash].trim_end_matches(is_in_word).len();
        let end = text.len() - text[dash + 1..].trim_start_matches(is_in_word).len();
        let (key, number) = (&text[start..dash], &text[dash + 1..end]);
        let is_key = (2..=10).contains(&key.len())
            && key.starts_with(|c: char| c.is_ascii_uppercase())
            && !key.contains(|c: char| c.is_ascii_lowercase())
            && !is_among(key, NOT_PROJECTS);
        (is_key && number.len() < 8 && number.parse::<u32>().is_ok()).then(|| &text[start..end])
    })
}
