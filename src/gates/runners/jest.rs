//! Jest is read through a reporter and a filter.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "jest",
    plugins: &[("node_modules/jest.cjs", include_str!("node/jest.cjs"))],
    prepare: |runner_env| runner_env.hook_node("jest.cjs"),
    read: plugin_events::read,
};
