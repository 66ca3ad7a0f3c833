//! Says where a run's challenge stands.

use crate::cycle::{NoChallenge, Phase, Run};

/// Returns a phrase for the challenge, or nothing for a run that has none.
pub(super) fn standing(run: &Run) -> Option<String> {
    Some(match (run.challenge, run.why_no_challenge()) {
        (Some(challenge), _) => challenge.to_string(),
        (None, _) if !run.owes_challenge() => return None,
        (None, _) if run.lane.phase == Phase::Challenge => "not finished".into(),
        (None, _) if !run.status.is_finished() => "comes after the last criterion".into(),
        (None, Some(NoChallenge::NothingBuilt)) => "not held, since nothing was built".into(),
        (None, Some(NoChallenge::NoTestGate)) => "not held, since there is no test gate".into(),
        (None, None) => "not held".into(),
    })
}
