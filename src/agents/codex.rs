//! Codex CLI runs as `codex exec` in its own sandbox, with one process a turn.

mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::access_hook::{self, AccessHook, Rules};
use super::adapter::{Adapter, Fields, HostEvent, Launch, Meter, Trouble, folder};
use super::hosts::Host;
use super::usage_log::UsageLog;
use crate::model::Usage;
use crate::process::{Job, Termination};
use settings::Settings;

pub(super) const HOST: Host = Host {
    name: "codex",
    adapter: || Box::<Codex>::default(),
    reports_cost: false,
    sign_in: "run `codex login`, or give its provider a valid key",
    shell_variable: "CODEX_THREAD_ID",
    session_variables: &["CODEX_SESSION_ID"],
};

/// Lines that start with these only frame a tool's error.
const NOISE: [&str; 3] = ["Exit code:", "Wall time:", "Output:"];

#[derive(Default)]
struct Codex {
    settings: Option<Settings>,
    access_hook: Option<AccessHook>,
    meter: Meter,
    usage_log: Option<UsageLog>,
    limit_resets: Option<DateTime<Utc>>,
}

impl Adapter for Codex {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        let access_hook = AccessHook::new(launch.env);
        let settings = match self.settings.take() {
            Some(known) => known,
            None => Settings::for_child(launch.env, &access_hook.command()?, launch.args)?,
        };
        let is_sandboxed = !settings.has_network;
        access_hook.set_rules(&Rules { access: launch.access.clone(), is_sandboxed })?;
        let overrides = settings.overrides.iter().flat_map(|it| ["-c", it]);
        let mut job = job.args(["exec", "--json"]).args(overrides);
        let (settings, access_hook) = (Some(settings), Some(access_hook));
        *self = Self { settings, access_hook, meter: launch.meter(), ..Self::default() };
        // Inside the sandbox a package manager cannot make its own cache.
        for place in usable_places(launch) {
            job = job.arg("--add-dir").arg(place);
        }
        let resume = launch.resume.iter().flat_map(|thread| ["resume", &thread.id]);
        Ok(job.args(launch.args).args(resume).arg("-"))
    }

    fn read(&mut self, line: &Value) -> Vec<HostEvent> {
        let item = &line["item"];
        let spent = self.read_usage_log();
        let event = match (line["type"].text(), item["type"].text()) {
            ("thread.started", _) => {
                let id = line["thread_id"].text();
                self.usage_log =
                    Some(UsageLog::of(folder("CODEX_HOME", ".codex").join("sessions"), id));
                Some(HostEvent::Thread(id.into()))
            }
            ("item.started", "command_execution") => {
                let typed = shlex::split(item["command"].text()).and_then(|mut words| words.pop());
                Some(HostEvent::Action(format!("Run {}", typed.unwrap_or_default())))
            }
            ("item.completed", "file_change") => {
                let paths = item["changes"].items().iter().map(|change| change["path"].text());
                let edit = format!("Edit {}", crate::text::some_of(paths, 3));
                Some(if item["status"] == "completed" {
                    HostEvent::Action(edit)
                } else {
                    HostEvent::failed(&edit)
                })
            }
            ("item.completed", "error") => Some(HostEvent::Notice(item["message"].text().into())),
            ("item.completed", "agent_message") => {
                Some(HostEvent::Said(item["text"].text().into()))
            }
            ("turn.completed", _) => self.meter.advance(usage(&line["usage"])),
            ("turn.failed", _) => {
                let message = line["error"]["message"].text();
                Some(HostEvent::Trouble(self.trouble(message), message.into()))
            }
            ("error", _) => Some(self.retry(line["message"].text())),
            _ => None,
        };
        let notices = self.settings.iter_mut().flat_map(|it| it.notices.drain(..));
        spent.into_iter().chain(event).chain(notices.map(HostEvent::Notice)).collect()
    }

    /// Drops a log line's time and source, so that a repeat is known for one.
    fn notice<'a>(&self, line: &'a str) -> Option<&'a str> {
        let logged = line.split_once(" ERROR ").and_then(|(_, rest)| rest.split_once(": "));
        let message = logged.map_or(line, |(_, message)| message.trim_start_matches("error="));
        let is_noise = NOISE.iter().any(|noise| message.starts_with(noise));
        (!is_noise && !message.contains(access_hook::REFUSAL)).then_some(message)
    }

    fn exited(&mut self, _exit: Termination) -> Vec<HostEvent> {
        self.read_usage_log()
            .into_iter()
            .chain(self.access_hook.iter().flat_map(AccessHook::denials))
            .collect()
    }
}

impl Codex {
    fn read_usage_log(&mut self) -> Option<HostEvent> {
        let mut total = Usage::default();
        for entry in self.usage_log.as_mut()?.new_entries() {
            let entry = &entry["payload"];
            for counts in [&entry["thread_token_usage"], &entry["info"]["total_token_usage"]] {
                total.tokens = total.tokens.max(usage(counts).tokens);
            }
            let windows = ["primary", "secondary"].map(|name| &entry["rate_limits"][name]);
            let full = windows.iter().filter(|it| it["used_percent"].as_f64() >= Some(100.0));
            let resets = full.filter_map(|window| window["resets_at"].unix_time()).max();
            self.limit_resets = self.limit_resets.max(resets);
        }
        self.meter.advance(total)
    }

    /// Reads a message such as "Reconnecting... 2/5 (the cause)".
    fn retry(&self, message: &str) -> HostEvent {
        let counted = message.strip_prefix("Reconnecting... ").and_then(|rest| {
            let (attempt, rest) = rest.split_once('/')?;
            Some((attempt.parse().ok()?, rest.split_once('(')?.1.strip_suffix(')')?))
        });
        let (attempt, cause) = counted.unwrap_or((0, message));
        // Whatever keeps it from opening a WebSocket, it goes on to try HTTPS.
        if cause.contains("url: ws") {
            return HostEvent::Retrying(cause.into());
        }
        HostEvent::retry(self.trouble(cause), attempt, cause.into())
    }

    /// Tells the kind of trouble from Codex's own fixed wording, since its error events have no
    /// code.
    fn trouble(&self, message: &str) -> Trouble {
        let until = self.limit_resets.filter(|resets| *resets > Utc::now());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&["Quota exceeded", "out of credits"]) {
            return Trouble::Balance;
        }
        if says(&["usage limit", "high demand", "at capacity", "Rate limit"]) {
            return Trouble::Limit { until };
        }
        if says(&["Missing environment variable", "sign in again"]) {
            return Trouble::Credentials;
        }
        if says(&["stream closed before", "Incomplete response"]) {
            return Trouble::BadAnswer;
        }
        let status = message
            .split_once("status")
            .and_then(|(_, rest)| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
        Trouble::of_http(status, until)
    }
}

/// Returns the caches and allowed folders that the sandbox can be given, after making any that is missing.
///
/// Codex runs no command at all if a writable folder lies behind a symlink that the agent could replace. Such a
/// folder is left out and not resolved, since the agent could have pointed the link anywhere.
fn usable_places<'a>(launch: &Launch<'a>) -> impl Iterator<Item = &'a PathBuf> {
    let places = launch.access.other_places();
    let always = [launch.env.root.clone(), "/tmp".into(), std::env::temp_dir()];
    let writable: Vec<_> =
        always.into_iter().chain(places.clone().cloned()).flat_map(fs_err::canonicalize).collect();
    let is_replaceable_link = move |path: &Path| {
        let folder = path.parent().filter(|_| path.is_symlink()).map(fs_err::canonicalize);
        folder.into_iter().flatten().any(|folder| writable.iter().any(|it| folder.starts_with(it)))
    };
    let safe = places.filter(move |place| !place.ancestors().any(&is_replaceable_link));
    let root = &launch.env.root;
    // An allowed path in the project may be a file that is yet to be written.
    safe.filter(move |it| {
        it.is_dir() || (!it.starts_with(root) && fs_err::create_dir_all(it).is_ok())
    })
}

/// Returns the input and output tokens. Cached and reasoning tokens are part of those two.
fn usage(counts: &Value) -> Usage {
    Usage { tokens: counts.tokens(&["/input_tokens", "/output_tokens"]), cost_usd: 0.0 }
}
