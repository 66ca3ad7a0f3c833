//! A sealed world to run auto-loop in.
//!
//! ```ignore
//! let project = Project::shell();
//! let agent = project.agent([
//!     turn().write("tests/double.sh", ". ./calc.sh; [ $(double 2) = 4 ]"),
//!     turn().append("calc.sh", "double() { add $1 $1; }"),
//! ]);
//! project.run(["--agent-cmd", agent.command(), "- [ ] Double a number"]).exits(0);
//! assert_eq!(agent.phases(), ["red", "green", "refactor"]);
//! ```

mod agent;
pub mod calc;
mod conversation;
mod copilot;
mod environment;
mod github;
mod hosts;
mod invocation;
mod model;
mod multipliers;
mod outcome;
mod processes;
mod project;
mod recording;
mod source_file;
mod story;
mod terminal;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use agent::{ScriptedAgent, SeenTurn, Turn, turn};
pub use conversation::{Conversation, Reply, runs, says};
pub use github::{GITHUB_HOST, GITHUB_TOKEN, MockGitHub};
pub use invocation::{Invocation, Running};
pub use model::MockModel;
pub use multipliers::{Multiplier, multipliers};
pub use outcome::Outcome;
pub use project::Project;
pub use rustix::process::Signal;
pub use source_file::SourceFile;

/// Long enough for a busy machine: only a hang should reach it.
const PATIENCE: Duration = Duration::from_secs(180);

/// A path in auto-loop's own repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path among the tools that `tests/run` installs.
#[track_caller]
pub fn tool(path: &str) -> PathBuf {
    let path = source(".tools").join(path);
    assert!(path.exists(), "{} is missing: run the tests with tests/run", path.display());
    path
}

#[track_caller]
pub fn wait_until(condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "still waiting after {PATIENCE:?}");
}

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

/// `text` as one shell word.
pub fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap().into_owned()
}

/// The values in a text of one JSON value a line.
#[track_caller]
pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    fs_err::write(path, contents).unwrap();
}
