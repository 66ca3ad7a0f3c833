//! pytest, through a plugin.

use super::{Runner, journal};

pub const RUNNER: Runner = Runner {
    name: "pytest",
    plugins: &[("python/auto_loop_pytest.py", include_str!("python/auto_loop_pytest.py"))],
    prepare: |rig| rig.hook_python("_pytest.config", "auto_loop_pytest"),
    read: journal::read,
};
