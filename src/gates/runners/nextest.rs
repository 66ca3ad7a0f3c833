//! `cargo nextest run`. Cargo's shim serves it too, and it starts a test binary once for each test.

use super::{Runner, cargo};

pub const RUNNER: Runner =
    Runner { name: "nextest", plugins: &[], prepare: |_| {}, read: cargo::read };
