//! A screen is where a command's words go: a terminal, a pipe, a script or a conversation.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use chrono::Utc;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use crate::cycle::Run;
use crate::engine::Event;
use crate::view::conversation::{plain, with_slashes};
use crate::view::lanes::LaneLines;
use crate::view::{self, progress};

#[derive(Default)]
pub struct Screen {
    medium: Medium,
    /// This is when the run would have begun, had it never stopped.
    began: Option<Instant>,
    panel: Option<ProgressBar>,
    lanes: LaneLines,
    /// This error kept some output from arriving.
    lost: Option<io::Error>,
}

#[derive(Default)]
enum Medium {
    #[default]
    Text,
    JsonLines,
    /// The output is kept for a hook's reply, since a hook's stdout belongs to the host.
    Captured(CapturedOutput),
}

/// Captured output is what a command said in a conversation.
#[derive(Debug, Default)]
pub struct CapturedOutput {
    /// This text is for the user.
    pub text: String,
    /// The agent gets this if it has a turn to take.
    pub instruction: Option<String>,
    pub events: Vec<Event>,
}

impl Screen {
    pub fn captured() -> Self {
        Self { medium: Medium::Captured(CapturedOutput::default()), ..Self::default() }
    }

    pub fn take_captured(&mut self) -> CapturedOutput {
        if let Medium::Captured(captured) = &mut self.medium {
            std::mem::take(captured)
        } else {
            CapturedOutput::default()
        }
    }

    pub fn use_json_lines(&mut self) {
        if matches!(self.medium, Medium::Text) {
            self.medium = Medium::JsonLines;
        }
    }

    /// Returns the error by which output was lost, as to a full disk. A closed pipe is no loss,
    /// since its reader has had enough.
    pub fn take_loss(&mut self) -> Option<io::Error> {
        self.lost.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    }

    /// Shows `text`. This never fails, since the run matters more than who is watching it.
    pub fn say(&mut self, text: &str) {
        match &mut self.medium {
            Medium::Captured(captured) => captured.text += &with_slashes(text),
            Medium::JsonLines => {}
            Medium::Text => self.print(for_stdout(text).as_bytes()),
        }
    }

    /// Shows `text` that the user must not miss, which goes to stderr if stdout is for JSON.
    pub fn say_anyway(&mut self, text: &str) {
        if matches!(self.medium, Medium::JsonLines) { self.warn(text) } else { self.say(text) }
    }

    fn print(&mut self, bytes: &[u8]) {
        let print = || io::stdout().write_all(bytes).err();
        let lost = self.panel.as_ref().map_or_else(print, |panel| panel.suspend(print));
        self.lost = self.lost.take().or(lost);
    }

    /// Shows `text` on stderr, so that it never spoils what a script reads.
    pub fn warn(&mut self, text: &str) {
        self.close_panel();
        match &mut self.medium {
            Medium::Captured(captured) => captured.text += &with_slashes(text),
            Medium::Text | Medium::JsonLines => _ = anstream::stderr().write_all(text.as_bytes()),
        }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.raw((serde_json::to_string_pretty(value)? + "\n").as_bytes());
        Ok(())
    }

    /// Writes text that has no styles to strip.
    pub fn raw(&mut self, text: &[u8]) {
        match &mut self.medium {
            Medium::Captured(captured) => captured.text += &String::from_utf8_lossy(text),
            Medium::Text | Medium::JsonLines => self.print(text),
        }
    }

    pub fn show(&mut self, run: &Run, event: &Event) {
        let began = self.began.get_or_insert_with(|| {
            Instant::now().checked_sub(run.spent.time()).unwrap_or_else(Instant::now)
        });
        let elapsed = began.elapsed();
        match &mut self.medium {
            // The board tells of the ending, as it does for a run that had ended already.
            Medium::JsonLines if matches!(event, Event::Ended { .. }) => return,
            Medium::JsonLines => return self.json_line(run, json!(event)),
            Medium::Captured(captured) => captured.events.push(event.clone()),
            Medium::Text => {}
        }
        if matches!(self.medium, Medium::Text) && io::stdout().is_terminal() {
            self.update_panel(run, event, elapsed);
            // The panel shows the agent's action, and the log keeps it.
            if self.panel.is_some() && matches!(event, Event::Action { .. }) {
                return;
            }
        }
        self.say(&progress::line(run, event, elapsed.as_secs_f64()));
    }

    pub fn instruct(&mut self, run: &Run, instruction: String) {
        self.close_panel();
        match &mut self.medium {
            Medium::Captured(captured) => captured.instruction = Some(instruction),
            Medium::JsonLines => {
                self.json_line(run, json!({ "event": "instruction", "text": instruction }))
            }
            Medium::Text => self.say(&format!("\n{instruction}")),
        }
    }

    pub fn board(&mut self, run: &Run) {
        self.close_panel();
        if matches!(self.medium, Medium::JsonLines) {
            return self.json_line(run, json!(Event::Ended { status: run.status }));
        }
        let gap = if self.began.is_some() { "\n" } else { "" };
        self.say(&format!("{gap}{}", view::board::board(run, None)));
    }

    fn update_panel(&mut self, run: &Run, event: &Event, elapsed: Duration) {
        let activity = progress::activity(event);
        if self.panel.is_none() && activity.is_some() {
            let style =
                ProgressStyle::with_template("{prefix}\n  {spinner} {elapsed_precise} {wide_msg}");
            let panel = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
            let panel = panel.with_style(style.expect("a valid template")).with_elapsed(elapsed);
            panel.enable_steady_tick(Duration::from_millis(200));
            self.panel = Some(panel).filter(|panel| !panel.is_hidden());
        }
        let Some(panel) = &self.panel else { return };
        let lanes = self.lanes.after(run, event);
        // With several lanes, each one's own line says what it is doing.
        let activity = activity.filter(|_| lanes.is_empty());
        panel.set_prefix(for_stdout(&(progress::panel(run) + &lanes)).into_owned());
        activity.into_iter().for_each(|activity| panel.set_message(activity));
    }

    fn close_panel(&mut self) {
        self.panel.take().inspect(|panel| panel.finish_and_clear());
    }

    fn json_line(&mut self, run: &Run, mut line: serde_json::Value) {
        line["timestamp"] = json!(Utc::now());
        line["status"] = json!(run.status);
        line["phase"] = json!(run.phase());
        line["lane"] = json!(run.lane.number);
        line["criterion"] = json!(run.criterion().map(|criterion| criterion.id));
        line["current_iteration"] = json!(run.current_iteration);
        if line["event"] == "ended" {
            line["reason"] = json!(run.reason);
            line["spent"] = json!(run.spent);
        }
        self.print(format!("{line}\n").as_bytes());
    }
}

/// Returns `text` without its styles if stdout shows none. It is then one write, and not one for each style.
fn for_stdout(text: &str) -> Cow<'_, str> {
    let is_plain = AutoStream::choice(&io::stdout()) == ColorChoice::Never;
    if is_plain { plain(text).into() } else { text.into() }
}
