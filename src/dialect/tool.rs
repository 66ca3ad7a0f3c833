//! These types describe a tool call in terms that every host shares.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Payload, Text};

pub enum ToolUse {
    /// The tool runs this shell line.
    Command(String),
    /// The tool writes these files and no others. A relative path starts at the event's folder.
    Writes(Vec<PathBuf>),
    /// The tool changes no file in the work tree.
    Harmless,
    Unknown,
}

/// An edit is what a tool is about to do to its one file.
pub enum ToolEdit {
    Whole(String),
    Replace { old: String, new: String, everywhere: bool },
}

#[derive(Default)]
pub struct ToolResult {
    /// These are the files that did not exist before, named as in [`ToolUse::Writes`].
    pub created: Vec<PathBuf>,
    pub printed: String,
    /// This says whether a command exited with 0. It is absent if the host does not show that.
    pub has_passed: Option<bool>,
    /// The command goes on in the background as this task.
    pub background_task: Option<String>,
}

impl ToolUse {
    /// Returns the use of a tool whose input has a `command`.
    pub(super) fn command(payload: &Payload) -> Self {
        #[derive(Deserialize)]
        struct Input {
            command: Text,
        }
        payload
            .tool_input()
            .map_or(Self::Unknown, |Input { command }| Self::Command(command.into()))
    }

    /// Returns the use of a tool whose input has a `file_path`.
    pub(super) fn one_file(payload: &Payload) -> Self {
        #[derive(Deserialize)]
        struct Input {
            #[serde(alias = "notebook_path")]
            file_path: PathBuf,
        }
        payload
            .tool_input()
            .map_or(Self::Unknown, |Input { file_path }| Self::Writes(vec![file_path]))
    }

    pub fn files(self) -> Vec<PathBuf> {
        if let Self::Writes(files) = self { files } else { Vec::new() }
    }
}

impl ToolEdit {
    /// Returns the edit of a host that has one tool to write a file and one to replace text in it.
    pub(super) fn of(payload: &Payload, writing_tool: &str, replacing_tool: &str) -> Option<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Input {
            content: Text,
            old_string: Text,
            new_string: Text,
            #[serde(alias = "allow_multiple")]
            replace_all: bool,
        }
        let Input { content, old_string, new_string, replace_all } = payload.tool_input()?;
        match &*payload.tool_name {
            tool if tool == writing_tool => Some(Self::Whole(content.into())),
            tool if tool == replacing_tool => Some(Self::Replace {
                old: old_string.into(),
                new: new_string.into(),
                everywhere: replace_all,
            }),
            _ => None,
        }
    }
}
