//! Runs the agents in private lanes, apart from the user.
//!
//! The process that the user started is the coordinator. It alone writes the checkpoint, keeps the budgets and has the
//! screen. Each lane has a worker, which is auto-loop again, driving the usual engine in a checkout of its own. Where a
//! run in place would save, a worker reports to the coordinator and waits for its reply.
//!
//! The decisions are in `cycle::lanes`.

mod coordinator;
mod following;
mod keeping;
mod landing;
mod lane_check;
mod link;
mod moving;
mod outside;
mod placement;
mod sibling_edits;
mod worker;
mod workers;

pub(super) use self::lane_check::LaneUnusable;
pub(super) use self::worker::Worker;
pub use self::worker::{WORKER_ARG, worker_main};
