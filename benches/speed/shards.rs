//! These figures are for a request that is shared out among clones.

use std::time::{Duration, Instant};

use crate::figure::show;
use crate::project::{AGENT, Project, checklist};
use crate::timing::{Call, peak_memory, ratio};

pub fn bench() {
    speed_up();
    import_costs();
}

/// The shards run side by side, as they would on machines of their own.
fn speed_up() {
    const CRITERIA: usize = 16;
    const SHARDS: usize = 4;
    const TURN_SECONDS: u32 = 3;
    println!(
        "\n## {CRITERIA} criteria over {SHARDS} shards, with an agent that sleeps {TURN_SECONDS} s a turn"
    );
    let (origin, request) = (Project::with_files(100), checklist(CRITERIA));
    let agent = format!("sleep {TURN_SECONDS}; {AGENT}");
    let alone = origin.cloned();
    let one_lane = alone.call(["--agent-cmd", &agent, &request]).time();

    let began = Instant::now();
    let bundles: Vec<_> = std::thread::scope(|scope| {
        let start = |number| {
            let (origin, agent, request) = (&origin, &agent, &request);
            scope.spawn(move || work(origin, number, SHARDS, agent, request))
        };
        let shards: Vec<_> = (1..=SHARDS).map(start).collect();
        shards.into_iter().map(|shard| shard.join().unwrap()).collect()
    });
    let import = import(&origin, &bundles, &request).time();
    let sharded = began.elapsed();
    assert_eq!(origin.checkpoint()["spent"]["turns"], 0);
    assert_eq!(origin.git(&["rev-parse", "HEAD:"]), alone.git(&["rev-parse", "HEAD:"]));
    println!("one lane  {one_lane:5.1?}");
    println!("shards    {sharded:5.1?}, of which the import {import:.1?}");
    show("speed, to one lane's (the goal is at least 3)", ratio(one_lane, sharded), "×", None);
}

/// The agent and the gate are all but instant, so nearly all of the time is auto-loop's own.
fn import_costs() {
    println!("\n## Importing");
    for (criteria, shards) in [(16, 4), (100, 25), (1_000, 256)] {
        let (origin, request) = (Project::with_files(100), checklist(criteria));
        let bundles: Vec<_> =
            (1..=shards).map(|it| work(&origin, it, shards, AGENT, &request)).collect();
        let flags = bundles.iter().map(|bundle| format!("--import={bundle}"));
        let reading = origin.call(flags.chain(["--dry-run".into(), request.clone()])).time();
        let began = Instant::now();
        let memory = peak_memory(&import(&origin, &bundles, &request)) as f64 / (1 << 20) as f64;
        let whole = began.elapsed();
        assert_eq!(origin.checkpoint()["spent"]["turns"], 0);
        let each = |time: Duration, number: usize| time / number as u32;
        println!(
            "{criteria:5} criteria in {shards:3} bundles  {whole:7.1?}  {:6.0?} a criterion  {:4.0?} to check a bundle  {memory:3.0} MiB",
            each(whole, criteria),
            each(reading, shards),
        );
    }
}

/// Runs one shard in a new clone, and returns the path of its bundle.
fn work(origin: &Project, number: usize, shards: usize, agent: &str, request: &str) -> String {
    let (clone, bundle) =
        (origin.cloned(), origin.root().with_file_name(format!("{number}.bundle")));
    let bundle = bundle.display().to_string();
    clone.call(["--shard", &format!("{number}/{shards}"), "--agent-cmd", agent, request]).time();
    clone.call(["export", &bundle]).time();
    bundle
}

fn import(origin: &Project, bundles: &[String], request: &str) -> Call {
    let flags = bundles.iter().flat_map(|bundle| ["--import", bundle]);
    origin.call(flags.chain(["--agent-cmd", AGENT, request]))
}
