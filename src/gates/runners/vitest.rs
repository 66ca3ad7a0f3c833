//! Vitest, through a reporter.

use super::{Runner, journal};

pub const RUNNER: Runner = Runner {
    name: "vitest",
    plugins: &[
        ("node/vitest.cjs", include_str!("node/vitest.cjs")),
        ("node/vitest-reporter.mjs", include_str!("node/vitest-reporter.mjs")),
    ],
    prepare: |rig| rig.hook_node("vitest.cjs"),
    read: journal::read,
};
