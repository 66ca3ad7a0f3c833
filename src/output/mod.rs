//! This module sends out a command's words and its exit code, for the command line and the hooks
//! alike.

mod exit;
mod screen;

pub use exit::Exit;
pub use screen::{CapturedOutput, Screen};
