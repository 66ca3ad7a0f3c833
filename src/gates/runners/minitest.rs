//! minitest is read by listening to its reporter. This covers Rails' tests too.

use super::{Runner, plugin_events};

pub const RUNNER: Runner = Runner {
    name: "minitest",
    plugins: &[("ruby/auto_loop_minitest.rb", include_str!("ruby/auto_loop_minitest.rb"))],
    prepare: |_| {},
    read: plugin_events::read,
};
