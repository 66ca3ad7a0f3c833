//! An `--agent-cmd` that plays a script and records what it was asked.

use std::path::PathBuf;

use super::{Project, quote, write_file};

/// Dropping it fails the test if one of its edits could not be made.
pub struct ScriptedAgent {
    state: PathBuf,
    command: String,
}

/// What the agent does in one turn. Paths start at the repository root.
#[derive(Clone, Default)]
#[must_use]
pub struct Turn {
    script: String,
}

/// What the agent was given in one turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeenTurn {
    pub phase: String,
    pub criterion: Option<u32>,
    pub iteration: u32,
    pub instruction: String,
}

/// A turn in which the agent does nothing, until steps are added.
pub fn turn() -> Turn {
    Turn::default()
}

impl Turn {
    pub fn write(self, path: &str, text: &str) -> Self {
        self.step("write", &[path, text])
    }

    pub fn append(self, path: &str, text: &str) -> Self {
        self.step("append", &[path, text])
    }

    /// Replaces the first `old`, which must be there.
    pub fn replace(self, path: &str, old: &str, new: &str) -> Self {
        self.step("replace", &[path, old, new])
    }

    pub fn remove(self, path: &str) -> Self {
        self.step("remove", &[path])
    }

    /// Runs a line in the agent's own shell. It may fail; `exit 3` ends the turn with that code.
    pub fn sh(self, line: &str) -> Self {
        self.step("eval", &[line])
    }

    pub fn say(self, text: &str) -> Self {
        self.step("printf", &["%s\\n", text])
    }

    fn step(mut self, verb: &str, words: &[&str]) -> Self {
        let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
        self.script += &format!("{verb} {}\n", words.join(" "));
        self
    }
}

impl Project {
    /// Plays its turns in order, across runs and resumes, and then does nothing.
    pub fn agent(&self, turns: impl IntoIterator<Item = Turn>) -> ScriptedAgent {
        ScriptedAgent::new(self, (1..).map(|number: u32| number.to_string()).zip(turns))
    }

    /// Plays the turn for the phase and criterion (0 for none) that it is given, however often.
    /// An edit that has been made already is not made again, so it can be killed and resumed.
    pub fn agent_by_phase<'a>(
        &self,
        turns: impl IntoIterator<Item = (&'a str, u32, Turn)>,
    ) -> ScriptedAgent {
        let named = turns.into_iter().map(|(phase, criterion, turn)| match criterion {
            0 => (format!("{phase}-"), turn),
            id => (format!("{phase}-{id}"), turn),
        });
        ScriptedAgent::new(self, named)
    }
}

impl ScriptedAgent {
    fn new(project: &Project, turns: impl Iterator<Item = (String, Turn)>) -> Self {
        let state = project.new_folder("agent-");
        fs_err::create_dir(state.join("seen")).unwrap();
        for (name, turn) in turns {
            write_file(&state.join("turns").join(name), turn.script);
        }
        let player = state.join("agent.sh");
        write_file(&player, include_str!("agent.sh"));
        Self { command: format!("exec sh {}", quote(player.to_str().unwrap())), state }
    }

    /// The value for `--agent-cmd`.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// The turns that it has begun, in order.
    pub fn seen(&self) -> Vec<SeenTurn> {
        let record = |number| fs_err::read_to_string(self.state.join(format!("seen/{number}")));
        (1u32..)
            .map_while(|number| record(number).ok())
            .map(|text| SeenTurn::parse(&text))
            .collect()
    }

    pub fn phases(&self) -> Vec<String> {
        self.seen().into_iter().map(|turn| turn.phase).collect()
    }
}

impl Drop for ScriptedAgent {
    fn drop(&mut self) {
        match fs_err::read_to_string(self.state.join("mistakes")) {
            Ok(mistakes) if std::thread::panicking() => eprintln!("the agent's script: {mistakes}"),
            Ok(mistakes) => panic!("the agent's script: {mistakes}"),
            Err(_) => {}
        }
    }
}

impl SeenTurn {
    fn parse(record: &str) -> Self {
        let mut fields = record.splitn(4, '\n');
        let mut next = || fields.next().unwrap();
        Self {
            phase: next().into(),
            criterion: next().parse().ok(),
            iteration: next().parse().unwrap(),
            instruction: next().into(),
        }
    }
}
