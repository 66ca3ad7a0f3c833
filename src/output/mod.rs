//! Where a command's words and its exit code go. The command line and the hooks share these.

mod exit;
mod screen;

pub use exit::Exit;
pub use screen::{CapturedOutput, Screen};
