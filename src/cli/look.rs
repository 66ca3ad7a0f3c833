//! The commands that only look.

use anyhow::Result;
use serde_json::json;

use super::args::{ChangelogFlags, GateFlags};
use super::{Exit, Invocation};
use crate::cycle::{Run, Status};
use crate::engine::{self, Event, Project};
use crate::model::{Class, GateKind, Report};
use crate::process;
use crate::store::changelog::Changelog;
use crate::store::{Origin, Store};
use crate::view::{self, changelog};

impl Invocation {
    pub(super) fn status(&mut self, json: bool) -> Result<Exit> {
        let store = Project::store_of(&self.folder)?;
        if json && let Some(checkpoint) = store.read_raw()? {
            self.screen.raw(&checkpoint);
            return Ok(Exit::Ok);
        }
        match self.look(&store)? {
            run if json => self.screen.json(&run)?,
            None => {
                self.screen.say("There is no run here. Start one with `auto-loop \"REQUEST\"`.\n")
            }
            Some(run) => {
                let driver = if run.status == Status::InProgress { store.driver()? } else { None };
                self.screen.say(&view::board::board(&run, driver));
            }
        }
        Ok(Exit::Ok)
    }

    pub(super) fn report(&mut self) -> Result<Exit> {
        let run = self.look(&Project::store_of(&self.folder)?)?.ok_or_else(engine::no_run)?;
        self.screen.say(&view::report::report(&run));
        Ok(Exit::Ok)
    }

    fn look(&mut self, store: &Store) -> Result<Option<Run>> {
        let Some(found) = store.read_and_repair()? else { return Ok(None) };
        if found.origin == Origin::Copy {
            self.screen.warn(&view::progress::line(&found.run, &Event::Restored, 0.0));
        }
        Ok(Some(found.run))
    }

    pub(super) fn check(&mut self, flags: GateFlags, json: bool) -> Result<Exit> {
        process::catch_signals()?;
        let (gates, reports) = engine::check(&self.folder, &flags.into(), &mut |_| {})?;
        let class = match reports.values().map(Report::class).max() {
            Some(Class::Pass)
                if reports.get(&GateKind::Test).is_some_and(|r| r.entries.is_empty()) =>
            {
                Class::NoTests
            }
            class => class.unwrap_or(Class::NoTests),
        };
        if json {
            self.screen.json(&json!({ "class": class, "gates": reports }))?;
        } else {
            self.screen.say(&view::check::check(&gates, &reports, class));
        }
        Ok(class.into())
    }

    pub(super) fn verify(&mut self, base: &str, flags: GateFlags, json: bool) -> Result<Exit> {
        process::catch_signals()?;
        let (fork, verdict) =
            engine::verify(&Project::require(&self.folder)?, base, &flags.into(), &mut |_| {})?;
        if json {
            let mut value = json!(verdict);
            (value["verdict"], value["base"]) = (json!(verdict.standing()), json!(fork));
            self.screen.json(&value)?;
        } else {
            self.screen.say(&view::verdict::verdict(&verdict, &fork));
        }
        Ok(verdict.standing().into())
    }

    pub(super) fn changelog(&mut self, flags: &ChangelogFlags) -> Result<Exit> {
        let log = Changelog::at(Project::require(&self.folder)?.root());
        let filter = flags.kind.as_deref();
        let (value, text) = if flags.archive {
            let archive = log.archive()?;
            (json!(archive), changelog::archived(archive.as_ref()))
        } else if flags.list_archives {
            let archives = log.archives()?;
            (json!(archives), changelog::archives(&archives))
        } else if flags.summary {
            let summary = log.summary(filter)?;
            (json!(summary), changelog::summary(&summary, filter))
        } else {
            let recent = log.recent(flags.limit.get() as usize, filter)?;
            (json!(recent), changelog::recent(&recent, filter))
        };
        if flags.json {
            self.screen.json(&value)?;
        } else {
            self.screen.say(&text);
        }
        Ok(Exit::Ok)
    }
}
