//! `cargo nextest run` is read through cargo's shim. It starts a test binary once for each test.

use super::{Runner, cargo};

pub const RUNNER: Runner =
    Runner { name: "nextest", plugins: &[], prepare: |_| {}, read: cargo::read };
