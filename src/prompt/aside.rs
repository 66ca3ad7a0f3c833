//! What an agent in a conversation is told besides its instruction.

use super::context;
use crate::cycle::Run;

pub fn paused() -> String {
    text!("aside/paused")
}

pub fn waiting(run: &Run) -> String {
    text!("aside/waiting", status = run.status, board = context::board(run))
}

pub fn hands_off() -> String {
    text!("aside/hands-off")
}
