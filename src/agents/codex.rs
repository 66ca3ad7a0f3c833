//! Codex CLI runs as `codex exec` in its own sandbox, with one process a turn.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::adapter::{Adapter, Fields, HostEvent, Launch, Meter, Trouble, folder};
use super::hosts::Host;
use super::usage_log::UsageLog;
use crate::model::Usage;
use crate::process::{Exit, Job};

pub(super) const HOST: Host = Host {
    name: "codex",
    adapter: || Box::<Codex>::default(),
    reports_cost: false,
    sign_in: "run `codex login`, or give its provider a valid key",
    shell_variable: "CODEX_THREAD_ID",
    session_variables: &["CODEX_SESSION_ID"],
};

/// These are given with `-c`, which the user's own flags override.
const SETTINGS: [&str; 5] = [
    "sandbox_mode=workspace-write",
    // What the sandbox refuses fails, since there is nobody to ask.
    "approval_policy=never",
    // The package manager needs the network, and so do tests that bind a port.
    "sandbox_workspace_write.network_access=true",
    // A login shell's profile may reset PATH, and lose the project's tools and us.
    "allow_login_shell=false",
    "features.unbounded_connection_retries=false",
];

#[derive(Default)]
struct Codex {
    meter: Meter,
    usage_log: Option<UsageLog>,
    limit_resets: Option<DateTime<Utc>>,
}

impl Adapter for Codex {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        *self = Self { meter: launch.meter(), ..Self::default() };
        let mut job = job.args(["exec", "--json"]).args(SETTINGS.iter().flat_map(|it| ["-c", it]));
        // Inside the sandbox a package manager cannot make its own cache.
        for cache in usable_caches(launch) {
            job = job.arg("--add-dir").arg(cache);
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
            ("item.started", "file_change") => {
                let paths = item["changes"].items().iter().map(|change| change["path"].text());
                Some(HostEvent::Action(format!("Edit {}", crate::text::some_of(paths, 3))))
            }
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
        spent.into_iter().chain(event).collect()
    }

    fn exited(&mut self, _exit: Exit) -> Vec<HostEvent> {
        Vec::from_iter(self.read_usage_log())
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
        let status = message
            .split_once("status")
            .and_then(|(_, rest)| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
        Trouble::of_http(status, until)
    }
}

/// Returns the caches that the sandbox can be given, after making any that is missing.
///
/// Codex runs no command at all if a writable folder lies behind a symlink that the agent could replace. Such a
/// cache is left out and not resolved, since the agent could have pointed the link anywhere.
fn usable_caches<'a>(launch: &Launch<'a>) -> impl Iterator<Item = &'a PathBuf> {
    let caches = &launch.access.caches;
    let always = [launch.env.root.clone(), "/tmp".into(), std::env::temp_dir()];
    let writable: Vec<_> = always.iter().chain(caches).flat_map(fs_err::canonicalize).collect();
    let is_replaceable_link = move |path: &Path| {
        let folder = path.parent().filter(|_| path.is_symlink()).map(fs_err::canonicalize);
        folder.into_iter().flatten().any(|folder| writable.iter().any(|it| folder.starts_with(it)))
    };
    let safe = caches.iter().filter(move |cache| !cache.ancestors().any(&is_replaceable_link));
    safe.filter(|cache| fs_err::create_dir_all(cache).is_ok())
}

/// Returns the input and output tokens. Cached and reasoning tokens are part of those two.
fn usage(counts: &Value) -> Usage {
    Usage { tokens: counts.tokens(&["/input_tokens", "/output_tokens"]), cost_usd: 0.0 }
}
