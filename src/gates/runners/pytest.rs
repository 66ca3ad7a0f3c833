//! pytest is read through a plugin.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "pytest",
    plugins: &[
        ("python/auto_loop_pytest.py", include_str!("python/auto_loop_pytest.py")),
        ("python/auto_loop_syrupy.py", include_str!("python/auto_loop_syrupy.py")),
    ],
    prepare: |runner_env| runner_env.hook_python("_pytest.config", "auto_loop_pytest"),
    read: plugin_events::read,
};
