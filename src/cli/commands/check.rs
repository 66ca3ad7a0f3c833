//! `check` runs the gates once, with no run.

use anyhow::Result;
use serde_json::json;

use crate::cli::Invocation;
use crate::cli::args::GateFlags;
use crate::model::{Class, GateKind, Report};
use crate::output::Exit;
use crate::{engine, process, view};

impl Invocation {
    pub(super) fn check(&mut self, flags: GateFlags, json: bool) -> Result<Exit> {
        process::catch_signals()?;
        let (gates, mut reports) = engine::check(&self.folder, &flags.into(), &mut |_| {})?;
        let class = match reports.values().map(Report::class).max() {
            Some(Class::Pass)
                if reports.get(&GateKind::Test).is_some_and(|r| r.entries.is_empty()) =>
            {
                Class::NoTests
            }
            class => class.unwrap_or(Class::NoTests),
        };
        if json {
            // Their form is private, and the log has them all.
            for report in reports.values_mut() {
                (report.diagnostics, report.suspects_plugins) = (None, false);
            }
            let without_plugins = gates.without_plugins;
            self.screen.json(
                &json!({ "class": class, "gates": reports, "without_plugins": without_plugins }),
            )?;
        } else {
            self.screen.say(&view::check::check(&gates, &reports, class));
        }
        Ok(class.into())
    }
}
