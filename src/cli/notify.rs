//! `--notify` runs the user's command at every ending and long wait.

use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{TimeDelta, Utc};

use crate::cycle::Run;
use crate::engine::{Event, Project};
use crate::process::Job;
use crate::text::{one_line, short};
use crate::view;

const LONG_WAIT: TimeDelta = TimeDelta::seconds(55);
const TIMEOUT: Duration = Duration::from_secs(60);

pub fn on_event(run: &Run, event: &Event, project: &Project) -> Result<()> {
    let Some(command) = run.options.notify.as_ref().filter(|command| !command.is_empty()) else {
        return Ok(());
    };
    let (status, reason) = match event {
        Event::Ended { status } => {
            (status.to_string(), run.reason.as_ref().map_or("", |reason| &reason.cause))
        }
        Event::Waiting { why, until } if *until - Utc::now() > LONG_WAIT => {
            ("waiting".to_owned(), why.as_str())
        }
        _ => return Ok(()),
    };
    let mut command = command.clone();
    let secrets = project.secrets();
    project.learn_secrets(&secrets, run);
    secrets.reveal(&mut command)?;
    let job = Job::shell(&command)
        .dir(project.root())
        .env("AUTO_LOOP_STATUS", status)
        .env("AUTO_LOOP_REASON", one_line(reason));
    let done = job.stdin(view::report::report(run)).timeout(TIMEOUT).capture()?;
    let said = short(&secrets.scrub(&String::from_utf8_lossy(&done.stderr)), 200);
    ensure!(
        done.exit.success(),
        "{}",
        format!("{}: {said}", done.exit).trim_end_matches([':', ' '])
    );
    Ok(())
}
