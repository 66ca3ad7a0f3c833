//! minitest is read by listening to its reporter. This covers Rails' tests too.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "minitest",
    plugins: &[("ruby/auto_loop_minitest.rb", include_str!("ruby/auto_loop_minitest.rb"))],
    prepare: |runner_env| runner_env.hook_ruby("Minitest::CompositeReporter", "auto_loop_minitest"),
    read: plugin_events::read,
};
