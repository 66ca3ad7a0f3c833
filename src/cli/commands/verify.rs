//! `verify` says what a branch's tests prove.

use anyhow::Result;
use serde_json::json;

use crate::cli::Invocation;
use crate::cli::args::GateFlags;
use crate::engine::{self, Project};
use crate::output::Exit;
use crate::{process, view};

impl Invocation {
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
}
