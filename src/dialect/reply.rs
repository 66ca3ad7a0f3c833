//! A reply is what the host is told.

use serde_json::{Value, json};

use super::{Dialect, Moment};
use crate::model::ConversationHost;
use crate::text::clip_middle;
use crate::view::conversation::{plain, spelt_for};

/// A message for the user is cut to this length, since the host shows no more than 10,000
/// characters.
const MOST_CHARACTERS: usize = 9_500;

/// A reply can hold words for the user and for the agent. The default one says nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    moment: Moment,
    for_user: String,
    /// The agent is given this text. After a Stop, that sends it on.
    for_agent: String,
    effect: Effect,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Effect {
    #[default]
    Proceed,
    /// The tool is called without asking the user.
    Allow,
    /// The tool is not called, and the agent is told why.
    Deny,
    /// The model is not called.
    Halt,
}

impl Reply {
    pub fn tell(user: impl AsRef<str>) -> Self {
        Self { for_user: plain(user.as_ref()), ..Self::default() }
    }

    pub fn brief(agent: String) -> Self {
        Self::default().and_brief(agent)
    }

    pub fn allow() -> Self {
        Self { effect: Effect::Allow, ..Self::default() }
    }

    pub fn deny(why: String) -> Self {
        Self { effect: Effect::Deny, ..Self::brief(why) }
    }

    pub fn halt(answer: impl AsRef<str>) -> Self {
        Self { effect: Effect::Halt, ..Self::tell(answer) }
    }

    pub fn and_brief(self, agent: String) -> Self {
        Self { for_agent: self.for_agent + &agent, ..self }
    }

    pub fn at(self, moment: Moment) -> Self {
        if self == Self::default() { self } else { Self { moment, ..self } }
    }

    pub fn json(&self, host: &ConversationHost) -> Value {
        // The host puts its own words in front, which would push a table's first row out of line.
        let gap = if self.for_user.trim_end().contains('\n') { "\n" } else { "" };
        let for_user = format!("{gap}{}", spelt_for(host, self.for_user.trim_end()));
        if self.effect == Effect::Halt {
            return json!({ "continue": false, "stopReason": for_user });
        }
        let mut reply =
            (Dialect::of(host).reply)(self.moment, self.effect, self.for_agent.trim_end());
        if !for_user.is_empty() {
            reply["systemMessage"] = clip_middle(&for_user, MOST_CHARACTERS).into();
        }
        reply
    }
}
