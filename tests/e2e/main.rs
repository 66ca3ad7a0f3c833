//! Tests through the built binary, with real git, real runners and real agent CLIs.
//!
//! Run them with `tests/run`, which installs those tools.

#![allow(clippy::disallowed_methods, reason = "the tests start children of their own")]

mod support;

mod acp;
mod agents;
mod always_on;
mod at_once;
mod baseline;
mod challenge;
mod changelog;
#[cfg(target_os = "linux")]
mod confinement;
mod copied_text;
mod crashes;
mod criteria;
mod cycle;
mod damage;
mod detection;
mod docs;
mod exit_codes;
mod failures;
mod findings;
mod footprint;
mod formats;
mod gate_output;
#[cfg(target_os = "linux")]
mod github;
mod goals;
mod harness;
mod honest;
mod hooks;
mod host_errors;
mod install;
mod iterate;
mod lane_projects;
#[cfg(target_os = "linux")]
mod lanes;
mod lazy_agents;
mod limits;
mod matrix;
mod messages;
mod orphans;
mod other_conversations;
mod permissions;
mod plugin;
#[cfg(target_os = "linux")]
mod probe;
mod red;
mod replay;
mod report;
mod repositories;
mod rescues;
mod review;
mod run_counts;
mod runners;
mod secrets;
mod shards;
mod shortcuts;
mod skip;
mod snapshot_tests;
mod snapshots;
mod standalone;
mod stopping;
mod tool_calls;
mod undo;
mod users_work;
mod verdict;
mod verify;
mod weak_work;
mod wrong_answers;
