//! Python's unittest, and whatever else uses its `TextTestRunner`.

use super::{Runner, journal};

pub const RUNNER: Runner = Runner {
    name: "unittest",
    plugins: &[("python/auto_loop_unittest.py", include_str!("python/auto_loop_unittest.py"))],
    prepare: |rig| rig.hook_python("unittest.runner", "auto_loop_unittest"),
    read: journal::read,
};
