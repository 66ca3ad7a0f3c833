//! RSpec is read by listening to its reporter, so the user's own formatters stay.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "rspec",
    plugins: &[("ruby/auto_loop_rspec.rb", include_str!("ruby/auto_loop_rspec.rb"))],
    prepare: |runner_env| runner_env.hook_ruby("RSpec::Core::Runner", "auto_loop_rspec"),
    read: plugin_events::read,
};
