//! `completions` prints a shell's completions, or the man page.

use anyhow::Result;
use clap::CommandFactory;

use crate::cli::{Cli, Invocation};
use crate::output::Exit;

impl Invocation {
    pub(super) fn completions(&mut self, shell: &str) -> Result<Exit> {
        let mut text = Vec::new();
        match shell.parse::<clap_complete::Shell>() {
            Ok(shell) => {
                clap_complete::generate(shell, &mut Cli::command(), "auto-loop", &mut text)
            }
            Err(_) => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
        }
        self.screen.say(&String::from_utf8(text)?);
        Ok(Exit::Ok)
    }
}
