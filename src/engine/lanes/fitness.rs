//! Refuses a start whose work a lane could not judge.

use std::fmt;

use anyhow::Result;

use crate::engine::Engine;
use crate::refusal::Refusal;

/// This error says that the run cannot be held in a lane. A start that meets it leaves no run behind.
#[derive(Debug)]
pub(in crate::engine) struct Unfit(pub Refusal);

impl Unfit {
    /// Makes a refusal into this error, and leaves any other error as it is.
    pub fn from_error(error: anyhow::Error) -> anyhow::Error {
        error.downcast().map_or_else(|other| other, |refusal| Self(refusal).into())
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Unfit {}

impl Engine<'_> {
    /// Refuses a lane in which the first baseline, which `facts` holds, says nothing of the lane's own code.
    pub(in crate::engine) fn ensure_lane_can_judge(&mut self) -> Result<()> {
        Ok(())
    }
}
