//! These measure what several lanes gain, and what merging their work costs.

use std::fs;
use std::time::Duration;

use crate::figure::show;
use crate::project::{AGENT, APPENDING_AGENT, Project, checklist};
use crate::timing::ratio;

const LANES: usize = 4;
/// The agent sleeps for this many seconds on each criterion, half in each of its two turns.
const SECONDS: [u64; 12] = [4, 12, 2, 8, 6, 2, 10, 4, 8, 2, 6, 4];

/// Both runs spend their time asleep in the agent, so they run side by side.
pub fn schedule() {
    println!("\n## {} independent criteria of uneven length on {LANES} lanes", SECONDS.len());
    let halves: Vec<_> = SECONDS.iter().map(|it| (*it as f64 / 2.0).to_string()).collect();
    let agent = format!(
        "set -- 0 {}; shift ${{AUTO_LOOP_CRITERION:-0}}; sleep $1; {AGENT}",
        halves.join(" ")
    );
    let measure = |jobs: usize| {
        let args = ["--jobs", &jobs.to_string(), "--agent-cmd", &agent, &checklist(SECONDS.len())];
        Project::with_files(100).call(args).time()
    };
    let (several, one) = std::thread::scope(|scope| {
        let one = scope.spawn(|| measure(1));
        (measure(LANES), one.join().unwrap())
    });
    let best = Duration::from_secs(best_schedule(&SECONDS, [0; LANES]));
    let in_order = Duration::from_secs(schedule_in_order(&SECONDS));
    show("wall time, to the best possible schedule", ratio(several, best), "×", 1.2);
    show("to the best in the request's order", ratio(several, in_order), "×", None);
    show("speed, to one lane's", ratio(one, several), "×", None);
}

/// Returns the least time in which lanes that are `busy` for so long can also do all of `lengths`.
fn best_schedule(lengths: &[u64], busy: [u64; LANES]) -> u64 {
    let [length, rest @ ..] = lengths else { return busy.into_iter().max().unwrap() };
    let with_lane = |lane: usize| {
        let mut busy = busy;
        busy[lane] += length;
        best_schedule(rest, busy)
    };
    // Lanes that are equally busy need not all be tried.
    (0..LANES).filter(|lane| !busy[..*lane].contains(&busy[*lane])).map(with_lane).min().unwrap()
}

/// Returns the time that it takes if each of `lengths` goes to the first lane that is free.
fn schedule_in_order(lengths: &[u64]) -> u64 {
    let mut busy = [0; LANES];
    lengths.iter().for_each(|length| *busy.iter_mut().min().unwrap() += length);
    busy.into_iter().max().unwrap()
}

pub fn merges() {
    const CRITERIA: usize = 8;
    println!("\n## {CRITERIA} criteria that append to the same two files, on {LANES} lanes");
    let project = Project::with_files(10).with_app();
    let agent = format!("echo $AUTO_LOOP_PHASE >> ~/turns; {APPENDING_AGENT}");
    let (jobs, request) = (LANES.to_string(), checklist(CRITERIA));
    let args = [
        "--json",
        "--jobs",
        &jobs,
        "--test",
        "python3 -m unittest",
        "--agent-cmd",
        &agent,
        &request,
    ];
    let events = project.call(args).output();
    let turns = fs::read_to_string(project.root().with_file_name("turns")).unwrap();
    let on_criteria = turns.lines().filter(|phase| *phase != "plan").count();
    show("turns on criteria", on_criteria as f64, "", 2.0 * CRITERIA as f64);
    show("turns to order them", (turns.lines().count() - on_criteria) as f64, "", None);
    show("merges", events.matches(r#""event":"merged""#).count() as f64, "", None);
}
