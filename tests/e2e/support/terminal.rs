//! A full-screen program in a terminal of its own, with keys to press and a screen to read.

use super::{Project, comes_true};

/// The terminal closes when this is dropped.
pub struct Terminal<'a> {
    project: &'a Project,
}

impl Project {
    pub fn terminal(&self, line: &str) -> Terminal<'_> {
        let terminal = Terminal { project: self };
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "200",
            "-y",
            "300",
            "sh",
            "-c",
            &format!("exec {line}"),
        ]);
        terminal
    }
}

impl Terminal<'_> {
    /// Types a line and sends it. Agent CLIs take an Enter that comes too soon for part of a paste.
    #[track_caller]
    pub fn enter(&self, line: &str) -> &Self {
        let before = self.screen().matches(line).count();
        self.tmux(&["send-keys", "-l", "--", line]);
        self.wait_for(line, |screen| screen.matches(line).count() > before);
        std::thread::sleep(std::time::Duration::from_millis(500));
        self.press("Enter")
    }

    pub fn press(&self, key: &str) -> &Self {
        self.tmux(&["send-keys", key]);
        self
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.wait_for(text, |screen| screen.contains(text));
        self
    }

    #[track_caller]
    fn wait_for(&self, what: &str, is_ready: impl Fn(&str) -> bool) {
        let came = comes_true(|| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            is_ready(&self.screen())
        });
        assert!(came, "{what:?} never came:\n{}", self.screen().trim());
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    #[track_caller]
    fn tmux(&self, args: &[&str]) -> String {
        self.call(args).exits(0).stdout
    }

    /// Talks to a tmux server that is this project's alone.
    fn call(&self, args: &[&str]) -> super::Outcome {
        let socket = self.project.outside("tmux");
        let server = ["-u", "-f", "/dev/null", "-S", socket.to_str().unwrap()];
        self.project.program("tmux", server.iter().chain(args)).run()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.call(&["kill-server"]);
    }
}
