//! Mocha, by listening to its run.

use super::{Runner, journal};

pub const RUNNER: Runner = Runner {
    name: "mocha",
    plugins: &[("node/mocha.cjs", include_str!("node/mocha.cjs"))],
    prepare: |rig| rig.hook_node("mocha.cjs"),
    read: journal::read,
};
