//! A start is refused where a lane could not judge the work, and nowhere else.

use super::*;

const CONTROL: &str = "in your tree";

/// Asserts that the start is refused for `cause`, leaving no run and no lane, and nothing in the user's tree.
#[track_caller]
fn assert_refused(project: &Project, flags: &[&str], cause: &str) {
    let files =
        || project.sh("git status -s --ignored | grep -v '.auto-loop\\|.director-mode'; git diff");
    let before = files();

    let (outcome, phases) = start(project, flags, [shell_halves()]);

    outcome.exits(1).stderr_has(cause).stderr_has("--in-place");
    assert!(phases.is_empty() && !project.exists(".auto-loop/checkpoint.json"));
    assert_eq!(files(), before);
    assert_eq!(project.sh("ls -A \"$XDG_CACHE_HOME/auto-loop\""), "");
}

fn project() -> Project {
    let project = Project::shell().in_lanes();
    project.write("mine", "");
    project
}

#[test]
fn a_gate_that_enters_a_running_container() {
    let project = project();
    project.write_script(project.bin().join("docker"), "exit 0");
    project.write("Makefile", "test:\n\tdocker compose exec -T web sh tests/add.sh\n");
    assert_refused(&project, &["--test", "make test"], "docker compose exec -T web");
}

#[test]
#[cfg(target_os = "linux")]
fn a_gate_that_reaches_the_users_code_by_another_way() {
    let project = project();
    project.write_script(
        project.bin().join("remote"),
        &format!("cd {} && \"$@\"", project.root().display()),
    );
    assert_refused(
        &project,
        &["--test", "remote sh tests/add.sh"],
        "reads your code and not the lane's: calc.sh",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn an_import_that_resolves_to_the_users_tree() {
    let project = Project::fixture("pytest").in_lanes();
    project.write(
        "tests/conftest.py",
        format!("import sys\nsys.path.insert(0, {:?})\n", project.root()),
    );
    assert_refused(&project, &[], "reads your code and not the lane's: calc.py");
}

#[test]
fn a_user_who_reads_their_own_code_meanwhile_is_no_reason() {
    let project = project();
    project.write("idle.sh", "").commit_all("Add a script");
    let mut editor =
        project.program("sh", ["-c", "while cat idle.sh calc.sh; do sleep 0.02; done"]).spawn();
    project.write("tests/add.sh", "sleep 0.1\n").commit_all("Take a while");
    assert_proves_apart(&project, &[], shell_halves(), &[]);
    assert!(!editor.has_ended());
}

#[test]
fn a_gate_that_passes_only_in_the_users_tree() {
    let project = project();
    project.write(".gitignore", ".tox\n*.log\n").write(".tox/made", "");
    project
        .write("tests/add.sh", "touch report.xml run.log; cat .tox/made\n")
        .commit_all("Need a cache");
    assert_refused(&project, &[], "passes only in your own tree");
}

#[test]
fn a_test_that_passes_only_in_the_users_tree_beside_others() {
    let project = Project::fixture("pytest").in_lanes();
    project
        .write(".tox/made", "")
        .write("tests/test_made.py", "def test_made():\n    open('.tox/made')\n");
    assert_refused(&project, &[], "FileNotFoundError");
}

#[test]
fn a_failure_in_both_trees_is_no_reason() {
    let project = project();
    project.write("tests/add.sh", "cat nowhere\n");
    let agent = project.agent([]);
    project
        .run(["--max-iterations", "1", "--agent-cmd", agent.command(), REQUEST])
        .stdout_has(CONTROL);
    assert!(!agent.phases().is_empty());
}

#[test]
fn a_failure_that_is_plainly_the_codes_own_runs_nothing_in_the_users_tree() {
    let project = Project::fixture("pytest").in_lanes();
    project.write("tests/test_wrong.py", "def test_wrong():\n    assert 1 == 2\n");
    let agent = project.agent([]);
    project
        .run(["--max-iterations", "1", "--agent-cmd", agent.command(), REQUEST])
        .stdout_lacks(CONTROL);
    assert!(!agent.phases().is_empty());

    let project = self::project();
    project.write("tests/add.sh", "false\n");
    let agent = project.agent([crate::support::turn()]);
    project
        .run([
            "iterate",
            "--max-iterations",
            "1",
            "--agent-cmd",
            agent.command(),
            "Make the tests pass",
        ])
        .stdout_lacks(CONTROL);
    assert!(!agent.phases().is_empty());
}

#[test]
fn a_disk_that_is_too_small() {
    let project = project();
    project.write(".gitignore", "data\n");
    // The file is sparse, so it takes no room itself.
    project.sh("mkdir data; dd if=/dev/null of=data/huge bs=1024 seek=$(df -Pk . | awk 'NR == 2 { print $2 }')");
    assert_refused(&project, &[], "the disk is too small");
}
