//! Jest, through a reporter and a filter.

use super::{Runner, journal};

pub const RUNNER: Runner = Runner {
    name: "jest",
    plugins: &[("node/jest.cjs", include_str!("node/jest.cjs"))],
    prepare: |rig| rig.hook_node("jest.cjs"),
    read: journal::read,
};
