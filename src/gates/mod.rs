//! Gates are the project's own test, lint, typecheck and build commands. This module finds and runs
//! them.

mod classify;
pub mod config;
mod containers;
mod detect;
mod diagnostics;
mod every_step;
mod failing_lines;
mod files;
mod lint_file;
mod package_script;
mod project_dir;
mod run;
mod runners;
mod scripts;
mod without_linters;

pub use config::Config;
pub use containers::enters_container;
pub use detect::resolve;
pub use lint_file::{Lint, lint_file};
pub use run::{GateInvocation, record_snapshots, run, run_check};
pub use runners::remove_old_records;
pub use scripts::words_behind;
pub use without_linters::without_linters;
