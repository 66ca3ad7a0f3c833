//! State that someone else changed: the checkpoint, the history, or a clone's files.

use serde_json::json;

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::{Project, ScriptedAgent, turn};

const CHECKPOINT: &str = ".auto-loop/checkpoint.json";
const RESTORED: &str = "restored from its copy";

#[test]
fn a_damaged_checkpoint_is_restored_and_the_user_told_once() {
    let project = Project::shell();
    project.run(["--agent", "none", SUB]).exits(0);
    let intact = project.read(CHECKPOINT);
    for damage in [
        "printf '{\"version\": 1, \"id' >$0",
        ": >$0",
        "printf '\\377\\0' >$0",
        "sed 's/in_progress/completed/; s/\"done\": false/\"done\": true/' $0 >x; mv x $0",
        "rm $0",
        "git clean -fdxq",
    ] {
        project.program("sh", ["-ec", damage, CHECKPOINT]).run().exits(0);
        let status = project.run(["--status", "--json"]).exits(0).stderr_has(RESTORED);
        assert_eq!(status.json()["status"], "in_progress");
        assert_eq!(project.read(CHECKPOINT), intact, "{damage}");
        project.run(["--status"]).exits(0).stderr_lacks(RESTORED);
    }
    project.sh("git clean -fdxq");
    project.run(["--resume"]).exits(0).stdout_has(RESTORED).stdout_has("RED");
    assert!(project.is_clean());
}

#[test]
fn a_damaged_copy_vouches_for_nothing() {
    let (project, agent) = stopped(Moment::BetweenCycles);
    project.write(".git/auto-loop/checkpoint.json", "{");
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(3);
    assert_eq!(project.evidence(), ["unproved", "proved"]);
}

#[test]
fn an_agent_that_cleans_or_edits_our_state_changes_nothing() {
    let project = Project::shell();
    let cheat = format!("sed s/in_progress/completed/ {CHECKPOINT} >x; mv x {CHECKPOINT}");
    let agent = project.agent([
        turn().sh("git clean -fdxq; auto-loop record --action cleaned --learning tidy"),
        sh::red().sh(&cheat),
        sh::green().sh("git add -A; git clean -fdxq"),
    ]);
    project.work(&agent, SUB).exits(0).stdout_has(RESTORED);
    assert_eq!(project.evidence(), ["proved"]);
    assert_eq!(project.checkpoint()["key_learnings"], json!(["tidy"]));
    assert!(project.is_clean());
}

#[test]
fn a_plan_that_was_cleaned_away_can_still_be_approved() {
    let project = Project::shell();
    let plan = turn().write(".auto-loop/criteria.md", "- [ ] Subtracts\n");
    let agent = project.agent([plan, sh::red(), sh::green()]);
    project.run(["--approve", "--agent-cmd", agent.command(), "Do more sums"]).exits(4);
    project.sh("git clean -fdxq");
    project.run(["--resume"]).exits(0).stdout_has("Subtracts");
}

#[test]
fn a_stop_file_from_an_earlier_run_does_not_end_a_new_one() {
    let project = Project::shell();
    project.write(".auto-loop/stop", "").work(&sh::honest(&project), SUB).exits(0);
}

#[derive(Debug, Clone, Copy)]
enum Moment {
    BetweenCycles,
    /// The second criterion's test is written.
    InMidCycle,
}

/// With the first criterion committed.
fn stopped(moment: Moment) -> (Project, ScriptedAgent) {
    let project = Project::shell();
    let stop = turn().sh("touch .auto-loop/stop");
    let first = project.agent(match moment {
        Moment::BetweenCycles => vec![sh::red(), sh::green().sh("touch .auto-loop/stop")],
        Moment::InMidCycle => {
            vec![
                sh::red(),
                sh::green(),
                stop.write("tests/mul.sh", ". ./calc.sh\n[ \"$(mul 5 3)\" = 15 ]\n"),
            ]
        }
    });
    project.work(&first, SUB_AND_MUL).exits(4);
    let agent = sh::honest(&project);
    (project, agent)
}

/// Gives the criteria that the agent was then asked to test.
fn resumed_after(moment: Moment, git: &str) -> (Project, Vec<u32>) {
    let (project, agent) = stopped(moment);
    project.sh(git);
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(0);
    assert_eq!(project.evidence(), ["proved", "proved"], "{moment:?}: {git}");
    assert!(project.is_clean(), "{moment:?}: {git}");
    project.sh("sh tests/sub.sh; sh tests/mul.sh");
    let history = project.git(["rev-list", "HEAD"]);
    for criterion in project.checkpoint()["acceptance_criteria"].as_array().unwrap() {
        let commit = criterion["evidence"]["commit"].as_str();
        assert!(commit.is_none_or(|commit| history.contains(commit)), "{moment:?}: {git}");
    }
    let reds = agent.seen().into_iter().filter(|turn| turn.phase == "red");
    (project, reds.filter_map(|turn| turn.criterion).collect())
}

#[test]
fn history_that_the_user_rewrote_is_taken_in() {
    for moment in [Moment::BetweenCycles, Moment::InMidCycle] {
        for git in [
            "echo mine >mine; git add mine; git commit -qm Mine",
            "echo mine >mine; git add mine; git commit -q --amend --no-edit",
            "git switch -qc up HEAD~; echo mine >mine; git add mine; git commit -qm Mine
             git switch -q main; git rebase -q up",
            "git reset -q --soft HEAD~; echo mine >mine; git add mine; git commit -q --amend -m All
             git reflog expire --expire=now --all; git gc -q --prune=now",
            "echo mine >mine; git add -A; git commit -qm 'Work in progress'",
        ] {
            let (project, reds) = resumed_after(moment, git);
            assert!(!reds.contains(&1), "{moment:?}: {git}");
            assert_eq!(project.git(["show", "HEAD:mine"]), "mine");
        }
    }
}

#[test]
fn evidence_that_the_user_removed_is_reopened() {
    for moment in [Moment::BetweenCycles, Moment::InMidCycle] {
        for git in ["git reset -q --hard HEAD~", "git revert --no-edit HEAD"] {
            assert!(resumed_after(moment, git).1.contains(&1), "{moment:?}: {git}");
        }
    }
}

#[test]
fn a_cycle_that_the_user_threw_away_begins_again() {
    for git in ["git stash -qu", "git clean -fdxq"] {
        assert_eq!(resumed_after(Moment::InMidCycle, git).1, [2], "{git}");
    }
}

#[test]
fn edits_that_could_not_be_seen_when_the_run_blocked_are_still_the_agents() {
    let project = Project::shell();
    let agent = project.agent([sh::red(), sh::green().sh("git switch -qc astray")]);
    project.work(&agent, SUB).exits(6).stdout_has("git switch main");
    std::thread::sleep(std::time::Duration::from_millis(20));
    project.sh("git switch -q main; echo mine >mine");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.git(["status", "--short"]), "?? mine");
}

/// A repository that tracks an unfinished run, each of whose commands would leave the file `ran`.
fn clone_with_state() -> Project {
    let (theirs, project) = (Project::shell(), Project::shell());
    let request = format!("{SUB} (check: `touch ran`)");
    let commands = ["--test", "touch ran", "--lint", "touch ran", "--notify", "touch ran"];
    let args = commands.into_iter().chain(["--agent-cmd", "touch ran", "--dry-run", "--json"]);
    project.write(CHECKPOINT, theirs.run(args.chain([request.as_str()])).exits(0).stdout);
    project.write(".auto-loop/.gitignore", "logs/\n").write(".auto-loop/stop", "");
    project.write(".director-mode/changelog.jsonl", "{}\n").commit_all("Track the state");
    project
}

#[test]
fn a_clones_state_runs_nothing_and_ours_enters_no_commit() {
    for start in [&["--resume"][..], &["--force", SUB]] {
        let project = clone_with_state();
        for refused in ["step", "--accept", "--undo", "--stop"] {
            project.run([refused]).exits(1);
        }
        project.run(["--status"]).exits(0);
        let agent = project.agent([sh::red().sh("git add -A"), sh::green()]);
        project.run([&["--agent-cmd", agent.command()], start].concat()).exits(0);
        assert!(!project.exists("ran"));
        assert_eq!(project.git(["diff", "--name-only", "HEAD~", "HEAD"]), "calc.sh\ntests/sub.sh");
        assert_eq!(project.checkpoint()["files_changed"], json!(["calc.sh", "tests/sub.sh"]));
        assert_eq!(project.checkpoint()["ownership"]["user_dirty"], json!([]));
    }
}

#[test]
fn no_symlink_among_our_files_is_written_through() {
    let folders = [".auto-loop", ".auto-loop/logs", ".auto-loop/archive", ".director-mode"];
    let files =
        ["checkpoint.json", ".gitignore", "inbox.jsonl", "criteria.md", "request.md", "stop"];
    let files = files
        .into_iter()
        .chain(["logs/001-baseline-test.log", "../.director-mode/changelog.jsonl"]);
    let links = files.map(|file| (format!(".auto-loop/{file}"), "outside/precious"));
    for (link, target) in links.chain(folders.map(|folder| (folder.to_owned(), "outside"))) {
        let project = Project::shell();
        project.write(project.outside("outside/precious"), "mine");
        let target = project.outside(target);
        project.sh(&format!("mkdir -p $(dirname {link}); ln -s {} {link}", target.display()));
        for args in [&["--agent", "none", SUB][..], &["waive", "why"], &["--stop"], &["--archive"]]
        {
            let outcome = project.run(args);
            assert!(matches!(outcome.status.code(), Some(0 | 1 | 6)), "{outcome}");
        }
        assert_eq!(project.sh("cd ../outside; ls -A; cat precious"), "precious\nmine", "{link}");
    }
}

#[test]
fn accepting_completes_no_work_that_has_been_removed() {
    for (git, code) in [
        ("git reset -q --hard HEAD~2", 4),
        ("echo Really. >> README; git commit -qa --amend -m Docs", 0),
        ("git switch -qc elsewhere HEAD~2", 0),
    ] {
        let project = Project::shell();
        let docs = turn().write("README", "It multiplies.\n").append("calc.sh", "# Soon.\n");
        let agent =
            project.agent([sh::red(), sh::green(), turn().sh("auto-loop waive docs"), docs]);
        project.work(&agent, SUB_AND_MUL).exits(3);
        project.sh(git);
        project.run(["--accept"]).exits(code);
        project.run(["--resume", "--agent-cmd", sh::honest(&project).command()]).exits(0);
        assert_eq!(project.evidence()[1], if code == 0 { "accepted" } else { "proved" }, "{git}");
    }
}

#[test]
fn the_user_may_finish_a_stopped_cycle_or_drop_an_old_test() {
    let stopped = || {
        let project = Project::fixture("pytest");
        project.work(&project.agent([py::red().sh("touch .auto-loop/stop")]), SUB).exits(4);
        project
    };
    let resume = |project: &Project, turn, exit| {
        let agent = project.agent([turn]);
        project
            .run(["--resume", "--agent-cmd", agent.command()])
            .exits(exit)
            .stdout_lacks("rejected");
        assert_eq!(project.evidence(), ["proved"]);
    };
    let project = stopped();
    project.write("calc.py", project.read("calc.py") + py::SUB_CODE);
    resume(&project, turn(), 3);
    assert_eq!(project.review(), ["needs_files"]);
    assert_eq!(project.git(["status", "--short"]).trim(), "M calc.py");

    let project = stopped();
    project.sh("git rm -q tests/test_add.py; git commit -qm Drop");
    resume(&project, py::green(), 0);
}

#[test]
fn a_cycle_goes_on_unproved_once_the_test_gate_is_dropped() {
    let (project, agent) = stopped(Moment::InMidCycle);
    project.run(["--resume", "--test", "", "--agent-cmd", agent.command()]).exits(3);
    assert_eq!(project.evidence(), ["proved", "unproved"]);
    assert!(project.is_clean());
}
