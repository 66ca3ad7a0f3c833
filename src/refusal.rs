//! A refusal is an error that carries its way out.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A refusal names something that the user can put right. It travels inside `anyhow::Error`, and the front ends print
/// its hints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub cause: String,
    pub hints: Vec<String>,
}

impl Refusal {
    /// Returns the refusal that `error` is, or one with its words.
    pub fn from_error(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|other| Self::new(format!("{other:#}")))
    }

    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), hints: Vec::new() }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}
