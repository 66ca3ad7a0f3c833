//! A request is planned once, shared out among clones, and proved again where their bundles are imported.

mod bundles;
mod imports;
mod plans;

use crate::support::{Outcome, Project, multipliers};

const SHELL_GATE: &str = "for test in tests/*.sh; do sh $test; done";

fn clone_of(origin: &Project) -> Project {
    let clone = Project::without_git().in_lanes();
    clone.git(["clone", "--quiet", origin.root().to_str().unwrap(), "."]);
    clone
}

/// Returns the path of a bundle of the run in `from`, which lasts as long as `keeper`.
#[track_caller]
fn export(from: &Project, keeper: &Project, name: &str) -> String {
    let file = keeper.outside(name).display().to_string();
    from.run(["export", &file]).exits(0);
    file
}

/// Runs a request in a new clone with an agent that has these extras, and returns the bundle.
#[track_caller]
fn work_elsewhere(origin: &Project, extras: &str, flags: &[&str], request: &str) -> String {
    let clone = clone_of(origin);
    clone.multiply(&clone.multiplier(extras), flags, request);
    export(&clone, origin, &format!("{}.bundle", flags.concat().replace(['/', '-'], "")))
}

#[track_caller]
fn import_alone(project: &Project, bundles: &[&str], request: &str) -> Outcome {
    let imports = bundles.iter().flat_map(|bundle| ["--import", bundle]);
    project.run(["--agent", "none"].into_iter().chain(imports).chain([request]))
}

#[test]
fn shards_are_imported_with_no_turn_and_every_commit_passes() {
    let origin = Project::fixture("pytest").in_lanes();
    let request = multipliers(&["", "", "(after: 1)"]) + "- [ ] The tests pass\n";
    let described = "green-2) auto-loop describe 'Triple a number' ;;";
    let bundles =
        ["1/2", "2/2"].map(|it| work_elsewhere(&origin, described, &["--shard", it], &request));

    let agent = origin.multiplier("");
    origin.multiply(&agent, &["--import", &bundles[1], "--import", &bundles[0]], &request).exits(0);
    assert_eq!(agent.turns(), "");
    assert_eq!(origin.evidence(), ["proved", "proved", "proved", "checked"]);
    assert_eq!(origin.checkpoint()["current_iteration"], 0);
    assert!(
        origin.subjects().contains(&"Triple a number".to_owned()) && origin.subjects().len() == 4
    );
    let id = origin.checkpoint()["id"].as_str().unwrap().to_owned();
    let tags = origin.sh("git log --format='%(trailers:key=Auto-Loop-Id,valueonly)' | xargs");
    assert_eq!(tags, format!("{id}/3 {id}/1 {id}/2"));
    assert!(origin.sh("pytest -q").contains("4 passed") && origin.is_clean());
    assert_eq!(origin.git(["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn a_shard_works_on_its_share_alone_with_no_plan_or_challenge() {
    let project = Project::shell().in_lanes();
    project.write("auto-loop.toml", project.read("auto-loop.toml") + "challenge = true\n");
    let (agent, request) = (project.multiplier(""), multipliers(&["", "", "", ""]));
    project
        .multiply(&agent, &["--shard", "2/2", "--jobs", "2"], &request)
        .exits(0)
        .stdout_has("4/4 times4");
    assert_eq!(agent.turns().split(' ').count(), 4);
    assert_eq!([2, 4].map(|id| agent.turns_of(id)), ["red green"; 2]);
    assert_eq!(project.states(), "done done");
}

#[test]
fn a_shard_with_no_share_completes_and_its_bundle_brings_nothing() {
    let (origin, request) = (Project::shell(), multipliers(&[""]));
    let clone = clone_of(&origin);
    let agent = clone.multiplier("");
    clone.multiply(&agent, &["--shard", "2/2"], &request).exits(0);
    assert_eq!(agent.turns(), "");
    let bundle = export(&clone, &origin, "empty.bundle");
    import_alone(&origin, &[&bundle], &request)
        .exits(0)
        .stdout_has("nothing new")
        .stdout_has("RED");
}

#[test]
fn what_an_agent_is_told_at_the_start_does_not_grow_with_the_criteria() {
    let told = |criteria: usize| {
        let (project, list) = (Project::shell(), "- [ ] It multiplies\n".repeat(criteria - 1));
        let request = format!("Sums\n{list}- [ ] It divides (check: `./divide`)");
        project.run(["--agent", "none", &request]).exits(0).stdout_has("./divide").stdout.len()
    };
    let [few, many, most] = [3, 200, 1_000].map(told);
    assert!(many < few + 1_000 && most < many + 20, "{few} {many} {most}");
}

#[test]
fn a_shard_needs_criteria_and_a_number_in_range() {
    let project = Project::shell();
    let dry_run = |shard, request| project.run(["--dry-run", "--shard", shard, request]);
    dry_run("1/2", "Add some arithmetic").exits(1).stderr_has("auto-loop plan");
    for shard in ["0/2", "3/2", "2", "a/b"] {
        dry_run(shard, "- [ ] Adds").exits(2).stderr_has("K from 1 to N");
    }
}
