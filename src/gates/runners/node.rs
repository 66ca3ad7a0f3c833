//! `node --test`, and scripts that use `node:test`.

use super::{Runner, journal};

pub const RUNNER: Runner = Runner {
    name: "node",
    plugins: &[("node/node-test.cjs", include_str!("node/node-test.cjs"))],
    prepare: |rig| rig.hook_node("node-test.cjs"),
    read: journal::read,
};
