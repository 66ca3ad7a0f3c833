//! Vitest is read through a reporter.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "vitest",
    plugins: &[("node_modules/vitest.cjs", include_str!("node/vitest.cjs"))],
    prepare: |runner_env| runner_env.hook_node("vitest.cjs"),
    read: plugin_events::read,
};
