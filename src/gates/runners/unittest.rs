//! This runner covers Python's unittest, and whatever else uses its `TextTestRunner`.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "unittest",
    plugins: &[("python/auto_loop_unittest.py", include_str!("python/auto_loop_unittest.py"))],
    prepare: |runner_env| runner_env.hook_python("unittest.runner", "auto_loop_unittest"),
    read: plugin_events::read,
};
