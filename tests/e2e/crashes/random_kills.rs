//! A run is killed at random moments: its driver, the driver's group, or one lane's worker.

use std::os::unix::process::ExitStatusExt;
use std::time::Instant;

use rustix::process::kill_process;

use super::setting;
use super::story::{Hooks, Story, Way, undisturbed};
use crate::support::{Signal, wait_until};

/// A third death of one lane's worker would end the run.
const MOST_WORKERS_KILLED: u32 = 2;

/// `AUTO_LOOP_KILLS` is the least number for each way, and `AUTO_LOOP_SEED` picks the moments.
fn kill_at_random(way: Way, hooks: Hooks) {
    let (expected, times) = undisturbed(way, hooks);
    // A driver's one command is the whole run.
    let longest = times.iter().max().unwrap().div_f64(if times.len() == 1 { 2.0 } else { 1.0 });
    let mut state = setting("AUTO_LOOP_SEED").unwrap_or(1);
    let mut fraction = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let (mut kills, mut of_workers, mut runs) = (0, 0, 0);
    while kills + of_workers < setting("AUTO_LOOP_KILLS").unwrap_or(6) {
        let (story, mut shown, mut streak) = (Story::new(way, hooks), String::new(), 0);
        story.play(|command| {
            let mut running = command.spawn();
            for workers_killed in 0.. {
                // Mostly early, so that recovery takes its share; ever later, so that it gets through.
                let (began, moment) =
                    (Instant::now(), longest.mul_f64(fraction().powi(2) * 1.1f64.powi(streak)));
                wait_until(|| running.has_ended() || began.elapsed() >= moment);
                let workers = story.project.workers();
                let worker = workers.get((fraction() * 2.0 * workers.len() as f64) as usize);
                let Some(worker) = worker.filter(|_| workers_killed < MOST_WORKERS_KILLED) else {
                    break;
                };
                of_workers += u64::from(kill_process(*worker, Signal::KILL).is_ok());
            }
            match fraction() {
                ..0.4 => running.signal(Signal::KILL),
                0.7.. if way.has_driver() => running.signal_group(Signal::INT),
                _ => running.signal_group(Signal::KILL),
            }
            let outcome = running.wait();
            // Half of the time, the next command comes while the last one's children are still dying.
            if fraction() < 0.5 {
                wait_until(|| story.project.processes().is_empty());
            }
            streak = if outcome.status.success() { 0 } else { streak + 1 };
            kills += u64::from(outcome.status.signal() == Some(Signal::KILL.as_raw()));
            shown += &format!("{outcome}\n");
            outcome
        });
        assert_eq!(story.ending(), expected, "{shown}");
        runs += 1;
    }
    println!("{way:?}: {kills} kills of the command and {of_workers} of a worker, in {runs} runs");
}

#[test]
fn random_kills_of_a_driver_change_nothing() {
    kill_at_random(Way::InPlace, Hooks::PreCommit);
}

#[test]
fn random_kills_in_one_lane_change_nothing() {
    kill_at_random(Way::OneLane, Hooks::PreCommit);
}

#[test]
fn random_kills_in_three_lanes_change_nothing() {
    kill_at_random(Way::ThreeLanes, Hooks::None);
}

#[test]
fn random_kills_of_a_step_change_nothing_after_a_resume() {
    kill_at_random(Way::StepsAndResume, Hooks::None);
}

#[test]
fn random_kills_of_a_step_change_nothing_after_another_step() {
    kill_at_random(Way::StepsAlone, Hooks::PreCommit);
}

#[test]
fn random_kills_of_a_hook_change_nothing() {
    kill_at_random(Way::Conversation, Hooks::None);
}
