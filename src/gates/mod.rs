//! The project's own test, lint, typecheck and build commands: finding them, and running them.

mod classify;
mod run;
mod runners;

pub use run::{Site, run, run_check};
