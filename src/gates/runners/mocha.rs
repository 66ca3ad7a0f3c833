//! Mocha is read by listening to its run.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "mocha",
    plugins: &[("node_modules/mocha.cjs", include_str!("node/mocha.cjs"))],
    prepare: |runner_env| runner_env.hook_node("mocha.cjs"),
    read: plugin_events::read,
};
