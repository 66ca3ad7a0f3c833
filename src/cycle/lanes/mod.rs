//! These are the decisions of a run whose agents work in private lanes, apart from the user.
//!
//! The coordinator holds the run. Its own `lane` is at rest on the tip, which is the last commit that passed the queue.
//! Each worker holds a view of the run in which `lane` is its own, and judges that as a run in place would be judged.

mod doubted_failures;
mod handover;
mod imports;
mod moving;
mod parking;
#[cfg(test)]
mod properties;
mod reports;
mod schedule;
mod shelf;
mod unlanded;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::doubted_failures::{doubted_failures, is_cleared_by};
pub use self::handover::{Handover, UsersVersion};
pub use self::imports::{Import, NoImport};
pub use self::moving::{Merge, MergedWork, Tip};
pub use self::parking::Stuck;
pub use self::schedule::{Answer, Permit};
use super::{Lane, Ownership, Phase, Run, Status};
use crate::model::{CommitId, RepoPath, TreeId};
use crate::refusal::Refusal;

/// A private lane is a lane with a checkout of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PrivateLane {
    pub folder: String,
    /// An idle lane has no work, and waits to be given some.
    pub is_idle: bool,
    /// The checkout's HEAD is kept at this commit, whatever the agent does to it.
    pub head: Option<CommitId>,
    #[serde(flatten)]
    pub lane: Lane,
    pub ownership: Ownership,
}

/// This is validated work that waits for its turn to be committed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queued {
    Lane(u32),
    /// The work is in no checkout, and any free lane can take it.
    Shelved(Box<Lane>),
}

/// A landing says how far the run's commits have reached the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    /// The user's branch was last seen at this commit.
    pub landed: CommitId,
    /// The user's files are taken to be as in this tree, which includes their uncommitted edits.
    pub files: TreeId,
    /// These commits are on the tip and not yet on the user's branch. The oldest comes first.
    pub waiting: Vec<Unlanded>,
    /// This says why they wait.
    pub hold: Option<Refusal>,
    /// Committed work has left these files outside git, each in the lane of that number.
    pub outside: BTreeMap<RepoPath, u32>,
    /// Some of those have been written to the user's tree, with these digests.
    pub written: BTreeMap<RepoPath, String>,
    /// This is set from when the user's work has changed the tip until the gates have run on it.
    pub is_tip_unmeasured: bool,
    /// These criteria have been parked one after another, with no commit in between.
    pub stuck: Vec<Stuck>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unlanded {
    pub commit: Option<CommitId>,
    /// This is the lane as it stood in COMMIT. The work is queued again from it if the user's branch moves.
    pub work: Lane,
}

/// This is the branch of our own that holds the commits while they wait, and where we left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitingOn {
    pub branch: String,
    pub commit: CommitId,
}

/// A closing is the ending that one lane has reached while others still finish their turns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub status: Status,
    pub reason: Option<Refusal>,
}

/// Kept work is what a lane held when it was given up, with the way to get it back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptWork {
    pub criteria: BTreeSet<u32>,
    pub files: BTreeSet<RepoPath>,
    /// This shell line puts the work in the user's tree.
    pub command: String,
}

impl PrivateLane {
    pub fn number(&self) -> u32 {
        self.lane.number.unwrap_or_default()
    }
}

impl Run {
    /// Tells whether this is the coordinator's run, whose agents work in private lanes.
    pub fn has_lanes(&self) -> bool {
        self.trunk.landing.is_some()
    }

    /// Tells whether this is a worker's view of the run.
    pub fn is_in_lane(&self) -> bool {
        self.lane.number.is_some()
    }

    /// Tells whether the run's settings put its agent in a private lane.
    pub fn wants_lanes(&self) -> bool {
        self.agent.is_child() && !self.options.in_place
    }

    /// Returns the number of lanes that may work at once.
    pub fn jobs(&self) -> u32 {
        self.options.jobs.filter(|_| self.wants_lanes()).unwrap_or(1)
    }

    pub fn working_lanes(&self) -> impl Iterator<Item = &PrivateLane> {
        self.lanes.iter().filter(|it| !it.is_idle)
    }

    /// Returns the phase of the first lane that is at work.
    pub fn phase(&self) -> Phase {
        self.working_lanes().next().map_or(self.lane.phase, |it| it.lane.phase)
    }

    /// Returns every lane, whether it is in place, private, shelved or queued.
    pub fn all_lanes(&self) -> impl Iterator<Item = &Lane> {
        let queued = self.queue.iter().filter_map(|it| match it {
            Queued::Lane(_) => None,
            Queued::Shelved(lane) => Some(&**lane),
        });
        let private = self.lanes.iter().map(|it| &it.lane);
        [&self.lane].into_iter().chain(private).chain(queued).chain(&self.shelved)
    }

    /// Lets `act` treat each of those in turn as the run's own.
    pub fn for_each_lane(&mut self, mut act: impl FnMut(&mut Self)) {
        act(self);
        let (mut lanes, mut queue, mut shelved) = (
            std::mem::take(&mut self.lanes),
            std::mem::take(&mut self.queue),
            std::mem::take(&mut self.shelved),
        );
        let queued = queue.iter_mut().filter_map(|it| match it {
            Queued::Lane(_) => None,
            Queued::Shelved(lane) => Some(&mut **lane),
        });
        for lane in lanes.iter_mut().map(|it| &mut it.lane).chain(queued).chain(&mut shelved) {
            std::mem::swap(&mut self.lane, lane);
            act(self);
            std::mem::swap(&mut self.lane, lane);
        }
        (self.lanes, self.queue, self.shelved) = (lanes, queue, shelved);
    }

    /// Moves the work in hand to the first private lane. Its edits are to be taken out of the user's tree.
    pub fn open_lanes(&mut self, head: CommitId) {
        let mut lane = Lane { number: Some(1), thread: None, notes_read: 0, ..self.lane.clone() };
        lane.left_out.clear();
        self.lane.put_aside();
        self.trunk.landing = Some(Landing {
            landed: head.clone(),
            files: self.lane.base.clone(),
            waiting: Vec::new(),
            hold: None,
            outside: BTreeMap::new(),
            written: BTreeMap::new(),
            is_tip_unmeasured: false,
            stuck: Vec::new(),
        });
        let ownership = self.ownership.for_a_lane();
        self.lanes = vec![PrivateLane {
            folder: String::new(),
            is_idle: false,
            head: Some(head),
            lane,
            ownership,
        }];
    }

    /// Gives up the lanes whose number is past `most`, and shelves their cycles. With none left, the run is in place.
    pub fn close_lanes_past(&mut self, most: u32) {
        let numbers: Vec<_> = self.lanes.iter().map(PrivateLane::number).collect();
        for number in numbers.into_iter().filter(|number| *number > most) {
            let lane = &self.private(number).lane;
            if !lane.cycle.criteria.is_empty() {
                self.shelve(number);
            } else if most == 0 && lane.phase != Phase::Challenge {
                (self.lane.phase, self.lane.turn) = (lane.phase, lane.turn.clone());
            }
        }
        self.lanes.retain(|it| it.number() <= most);
        if most == 0 {
            self.trunk.landing = None;
        }
    }

    pub fn name_folder(&mut self, number: u32, folder: String) {
        self.private_mut(number).folder = folder;
    }

    fn private(&self, number: u32) -> &PrivateLane {
        self.lanes.iter().find(|it| it.number() == number).expect("a lane of this run")
    }

    fn private_mut(&mut self, number: u32) -> &mut PrivateLane {
        self.lanes.iter_mut().find(|it| it.number() == number).expect("a lane of this run")
    }
}
