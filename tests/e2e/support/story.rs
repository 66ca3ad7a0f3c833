//! A story is a record of all that some commands printed, to be compared whole with a snapshot.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Outcome, Project, Reply, ScriptedAgent, quote};

/// These patterns match what differs from one run to the next. Earlier ones are replaced first.
const MASKS: [(&str, &str); 9] = [
    (r"exec sh \S+/agent\.sh", "[agent]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?", "[timestamp]"),
    (r"\d{8}[T-]\d{6}Z?(-[0-9a-f]+)?", "[id]"),
    (r"(?m)^ *\d+:\d\d  ", " [time]  "),
    (r", \d+:\d\d\b", ", [time]"),
    (r"\(\d+\.\ds\)", "([seconds])"),
    (r"--max-time \d+m`", "--max-time [time]`"),
    (r" at 0x[0-9a-f]+", " at [address]"),
    (r"\b[0-9a-f]{7,40}\b", "[hash]"),
];

impl Project {
    /// Returns `text` with times, ids, hashes and this project's temporary paths masked.
    pub fn mask(&self, text: &str) -> String {
        static PATTERNS: LazyLock<[(Regex, &str); MASKS.len()]> =
            LazyLock::new(|| MASKS.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)));
        PATTERNS.iter().fold(text.replace(self.sandbox(), "[sandbox]"), |text, (pattern, mask)| {
            pattern.replace_all(&text, *mask).into_owned()
        })
    }

    pub fn story(&self) -> Story<'_> {
        Story { project: self, text: String::new() }
    }
}

pub struct Story<'a> {
    project: &'a Project,
    text: String,
}

impl Story<'_> {
    /// Runs auto-loop, and records its exit status and both of its streams.
    #[track_caller]
    pub fn run<'a>(&mut self, args: impl IntoIterator<Item = &'a str>) -> &mut Self {
        let args = Vec::from_iter(args);
        let Outcome { status, stdout, stderr, .. } = self.project.run(&args);
        let words: Vec<_> = args.iter().map(|arg| quote(&self.project.mask(arg))).collect();
        let streams = [("stdout", stdout), ("stderr", stderr)];
        let printed = streams.iter().filter(|(_, text)| !text.is_empty());
        let printed: String = printed.map(|(name, text)| format!("--- {name}\n{text}")).collect();
        self.record(
            &format!("$ auto-loop {}", words.join(" ")),
            &format!("--- {status}\n{printed}"),
        )
    }

    /// Runs a shell line that must succeed, and records its stdout.
    #[track_caller]
    pub fn sh(&mut self, line: &str) -> &mut Self {
        let stdout = self.project.program("sh", ["-ec", line]).run().exits(0).stdout;
        self.record(&format!("$ {line}"), &stdout)
    }

    /// Takes a turn by hand: runs a shell line, and then `auto-loop step`.
    #[track_caller]
    pub fn turn(&mut self, line: &str) -> &mut Self {
        self.sh(line).run(["step"])
    }

    /// Records the message and the files of each commit that auto-loop made.
    #[track_caller]
    pub fn commits(&mut self) -> &mut Self {
        let format = "--format=--- commit%n%B";
        let log =
            self.project.git(["log", "--reverse", "--grep=^Auto-Loop-", "--name-status", format]);
        self.record("the commits", &(log + "\n"))
    }

    /// Records the instruction that `agent` was given last.
    #[track_caller]
    pub fn last_instruction(&mut self, agent: &ScriptedAgent) -> &mut Self {
        self.record("the agent's last instruction", &agent.seen().pop().unwrap().instruction)
    }

    /// Records each field of a hook's reply.
    pub fn reply(&mut self, event: &str, Reply(reply): Reply) -> &mut Self {
        self.record(&format!("hook: {event}"), &fields("", &reply))
    }

    /// Returns the record, masked.
    pub fn text(&self) -> String {
        self.project.mask(&self.text)
    }

    fn record(&mut self, heading: &str, body: &str) -> &mut Self {
        self.text += &format!("━━━ {heading}\n{body}\n");
        self
    }
}

/// Returns each leaf of `value` under its JSON pointer. Strings are unescaped, to be readable.
fn fields(pointer: &str, value: &Value) -> String {
    match value {
        Value::Object(object) => {
            object.iter().map(|(name, value)| fields(&format!("{pointer}/{name}"), value)).collect()
        }
        Value::String(text) => format!("--- {pointer}\n{text}\n"),
        other => format!("--- {pointer}: {other}\n"),
    }
}
