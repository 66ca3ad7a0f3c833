//! Runs the agents in private lanes, apart from the user.
//!
//! The process that the user started is the coordinator. It alone writes the checkpoint, keeps the budgets and has the
//! screen. Each lane has a worker, which is auto-loop again, driving the usual engine in a checkout of its own. Where a
//! run in place would save, a worker reports to the coordinator and waits for its reply.
//!
//! The decisions are in `cycle::lanes`.

mod coordinator;
mod crew;
mod doubts;
mod fitness;
mod following;
mod gate_lock;
mod keeping;
mod landing;
mod link;
mod moving;
mod outside;
mod seating;
mod worker;

pub(super) use self::fitness::Unfit;
pub(super) use self::gate_lock::{GateLock, Try};
pub(super) use self::outside::work_outside;
pub(super) use self::worker::Worker;
pub use self::worker::{WORKER_ARG, worker_main};
