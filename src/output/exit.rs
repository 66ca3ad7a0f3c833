//! The exit codes are an interface that users' scripts rely on.

use std::process::ExitCode;

use crate::cycle::{Standing, Status};
use crate::model::Class;
use crate::process::{Interrupted, Signal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Ok = 0,
    Refused = 1,
    /// The command was given wrongly. `check` also exits so when the code is at fault.
    Usage = 2,
    NeedsReview = 3,
    Stopped = 4,
    LimitReached = 5,
    Blocked = 6,
    Failed = 7,
    Interrupted = 130,
    Terminated = 143,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed | Status::InProgress => Self::Ok,
            Status::NeedsReview => Self::NeedsReview,
            Status::Stopped => Self::Stopped,
            Status::MaxIterationsReached | Status::BudgetReached => Self::LimitReached,
            Status::Blocked => Self::Blocked,
            Status::Failed | Status::Abandoned => Self::Failed,
        }
    }
}

impl From<Class> for Exit {
    fn from(class: Class) -> Self {
        match class {
            Class::Pass | Class::NoTests => Self::Ok,
            Class::Code => Self::Usage,
            Class::Access | Class::Environment => Self::Blocked,
        }
    }
}

impl From<Standing> for Exit {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Proved => Self::Ok,
            Standing::Unproved | Standing::NeedsReview => Self::NeedsReview,
            Standing::Failing => Self::Failed,
            Standing::Blocked => Self::Blocked,
        }
    }
}

impl From<&Interrupted> for Exit {
    fn from(Interrupted(signal): &Interrupted) -> Self {
        match signal {
            Signal::Interrupt => Self::Interrupted,
            Signal::Terminate => Self::Terminated,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
