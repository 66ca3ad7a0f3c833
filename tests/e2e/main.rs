//! Tests through the built binary, with real git, real runners and real agent CLIs.
//!
//! Run them with `tests/run`, which installs those tools.

#![allow(clippy::disallowed_methods, reason = "the tests start children of their own")]

mod support;

mod failures;
mod harness;
mod runners;
