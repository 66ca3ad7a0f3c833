//! `--agent-cmd` gives a shell line that gets the instruction on stdin, once a turn.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{AgentEnv, AgentEvent, OnEvent, TurnOutcome, TurnRequest, TurnResult};
use crate::process::{Job, Termination};
use crate::refusal::Refusal;

/// The command may print without end, so its lines are only sampled for the live view.
const ACTION_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn turn(
    command: &str,
    env: &AgentEnv,
    turn: &TurnRequest,
    on_event: &mut OnEvent,
) -> Result<TurnResult> {
    let job = turn.with_variables(env.prepare(Job::shell(command)));
    let job = job.stdin(turn.instruction).timeout(turn.timeout).log(turn.log, &env.secrets);
    let mut last_shown = Instant::now();
    let finished = job.run(|line| {
        if !line.trim().is_empty() && last_shown.elapsed() >= ACTION_INTERVAL {
            last_shown = Instant::now();
            // It reports no spend, so there is no budget to break off for.
            let _ = on_event(AgentEvent::Action(env.line(line)));
        }
    })?;

    let said = env.passage(&finished.output);
    let outcome = match finished.exit {
        Termination::TimedOut => TurnOutcome::TimedOut,
        exit if exit.could_not_start() => {
            let why = said.lines().last().map_or(exit.to_string(), |it| env.line(it));
            let refusal = Refusal::new(format!("the agent's command could not be run: {why}"));
            TurnOutcome::Failed(
                refusal.hint("correct --agent-cmd, which runs at the root of the checkout that the agent works in"),
            )
        }
        _ => TurnOutcome::Finished,
    };
    Ok(TurnResult { said, denied: Vec::new(), outcome })
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;

    fn take(command: &str, timeout: Duration) -> TurnResult {
        let folder = tempfile::tempdir().unwrap();
        let (root, tool_dir) = (folder.path().into(), folder.path().into());
        let given = TurnRequest {
            instruction: "Write a test.",
            phase: "red",
            criterion: Some(2),
            iteration: 5,
            thread: None,
            has_worked_elsewhere: false,
            commands: &[],
            allow: &[],
            limits: &Default::default(),
            timeout,
            log: &folder.path().join("log"),
        };
        let env = AgentEnv { root, tool_dir, secrets: Default::default() };
        turn(command, &env, &given, &mut |_| ControlFlow::Continue(())).unwrap()
    }

    #[test]
    fn it_gets_the_turn_and_its_exit_code_is_not_judged() {
        let command =
            "echo $AUTO_LOOP_PHASE $AUTO_LOOP_CRITERION $AUTO_LOOP_ITERATION; cat; exit 1";
        let end = take(command, Duration::MAX);
        assert_eq!((&*end.said, end.outcome), ("red 2 5\nWrite a test.", TurnOutcome::Finished));
    }

    #[test]
    fn a_missing_command_fails_and_a_hung_one_is_ended() {
        let TurnOutcome::Failed(refusal) = take("no-such-agent", Duration::MAX).outcome else {
            panic!()
        };
        assert!(refusal.cause.contains("no-such-agent"));
        assert_eq!(take("sleep 600", Duration::from_millis(10)).outcome, TurnOutcome::TimedOut);
    }
}
