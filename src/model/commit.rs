//! These types describe commit messages, and what the user's git hooks say of them.

use serde::{Deserialize, Serialize};

/// History is what a repository shows of how its commits are worded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// These are the latest subjects, newest first.
    pub subjects: Vec<String>,
    pub has_commitlint: bool,
}

/// A wording is a commit's message under one subject, in the forms that it may take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wording {
    /// These forms hold text that only auto-loop can change. The best comes first.
    pub fuller: Vec<String>,
    /// This form has none of that text.
    pub bare: String,
}

/// A complaint is a git hook's refusal of a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Complaint {
    /// The words say which hook failed and how, and then what it printed.
    pub words: String,
    pub failure: HookFailure,
    /// The hook was shown this message. `pre-commit` is shown none.
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookFailure {
    Refused,
    CouldNotStart,
    TimedOut,
}

impl Wording {
    pub fn best(&self) -> &str {
        self.fuller.first().unwrap_or(&self.bare)
    }
}

/// Returns the lines of a hook's output that tell what is wrong. The pre-commit framework also
/// lists the checks that passed, and commitlint first repeats the message.
pub fn telling_lines(words: &str) -> impl Iterator<Item = String> {
    let is_echo = |line: &&str| words.contains('⧗') && !line.starts_with('✖');
    let is_success = |line: &str| {
        line.contains("..") && ["Passed", "Skipped"].iter().any(|end| line.ends_with(end))
    };
    let without_leader = |line: &str| match line.strip_suffix("Failed") {
        Some(check) if check.ends_with("..") => format!("{}: failed", check.trim_end_matches('.')),
        _ => line.to_owned(),
    };
    let mut lines = words.lines().map(str::trim);
    let lines = lines.next().into_iter().chain(lines.skip_while(is_echo));
    lines.filter(move |line| !line.is_empty() && !is_success(line)).map(without_leader)
}
