//! This runner covers `node --test`, and scripts that use `node:test`.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "node",
    plugins: &[("node_modules/node-test.cjs", include_str!("node/node-test.cjs"))],
    prepare: |runner_env| runner_env.hook_node("node-test.cjs"),
    read: plugin_events::read,
};
