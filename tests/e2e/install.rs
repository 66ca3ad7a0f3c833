//! `install` and `uninstall` keep all that is the user's.

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";
const THEIRS: &str = "{
\t\"zebra\": 0.1,
\t\"hooks\": {
\t\t\"Stop\": [
\t\t\t{
\t\t\t\t\"hooks\": [
\t\t\t\t\t{
\t\t\t\t\t\t\"type\": \"command\",
\t\t\t\t\t\t\"command\": \"say auto-loop hook\"
\t\t\t\t\t}
\t\t\t\t]
\t\t\t}
\t\t],
\t\t\"Notification\": []
\t},
\t\"apple\": \"é\"
}
";

#[test]
fn an_install_can_be_repeated_and_an_uninstall_leaves_nothing() {
    let project = Project::shell();
    project.run_in("tests", ["install"]).exits(0);
    let installed = project.sh("find .claude -type f -exec cksum {} + | sort");
    for folder in ["skills", "agents"] {
        let list = |root: &str| project.sh(&format!("cd {} && find {folder} | sort", quote(root)));
        assert_eq!(list(".claude"), list(env!("CARGO_MANIFEST_DIR")));
    }
    assert_eq!(project.read(SETTINGS).matches("exec auto-loop hook").count(), 11);
    project.run(["install"]).exits(0);
    assert_eq!(project.sh("find .claude -type f -exec cksum {} + | sort"), installed);

    project.run(["uninstall"]).exits(0);
    project.run(["uninstall"]).exits(0);
    assert!(!project.exists(".claude"));
}

#[test]
fn each_host_is_installed_and_removed_apart_or_with_the_rest() {
    let project = Project::shell();
    project.write(".gemini/settings.json", THEIRS);
    project.write(".agents/skills/changelog/SKILL.md", "mine").commit_all("Add settings");
    project.run(["install", "--host", "gemini", "--always"]).exits(0).stdout_has("try /auto-loop");
    let codex = project.run(["install", "--host", "codex"]).exits(0).stdout_has("try $auto-loop");
    assert_eq!(codex.stdout.matches("changelog/SKILL.md is yours").count(), 1);
    assert!(!project.exists(".codex/skills/changelog") && !project.exists(".claude"));

    project.run(["uninstall", "--host", "codex"]).exits(0);
    assert!(
        !project.exists(".codex") && project.read(".gemini/settings.json").contains("AfterAgent")
    );
    assert!(project.read(".git/auto-loop/install.json").contains("true"));
    project.run(["install"]).exits(0);
    project.run(["uninstall"]).exits(0);
    assert!(project.is_clean() && !project.exists(".git/auto-loop/install.json"));

    project.write(".gemini/settings.json", "// Mine.\n{}");
    project.run(["uninstall"]).exits(0);
    project.run(["install", "--host", "cursor"]).exits(2).stderr_has("claude, codex, gemini");
}

#[test]
fn the_hooks_of_an_earlier_version_are_replaced() {
    let project = Project::shell();
    let old = r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"auto-loop","args":["hook"]}]}]}}"#;
    project.write(SETTINGS, old);
    project.run(["install"]).exits(0);
    assert!(!project.read(SETTINGS).contains("args"));
}

#[test]
fn the_users_settings_come_back_byte_for_byte_behind_their_symlink() {
    let project = Project::shell();
    project.write(project.home().join("dotfiles.json"), THEIRS);
    project.sh("cd ~; chmod 640 dotfiles.json; mkdir .claude; ln -s ../dotfiles.json .claude/settings.json");
    let settings = project.home().join(SETTINGS);
    project.run(["install", "--user"]).exits(0);
    assert!(project.read(&settings).contains("UserPromptExpansion") && !project.exists(".claude"));
    project.run(["uninstall", "--user"]).exits(0);

    assert!(settings.is_symlink());
    assert_eq!(project.read(&settings), THEIRS);
    assert!(project.sh("ls -l ~/dotfiles.json").starts_with("-rw-r-----"));
}

#[test]
fn settings_that_cannot_be_understood_are_refused_and_left_alone() {
    let project = Project::shell();
    for text in ["{ \"a\": 1, }", "[]", "{\"hooks\": []}", "{\"hooks\": {\"Stop\": {}}}"] {
        project.write(SETTINGS, text);
        project.run(["install"]).exits(1).stderr_has("settings.json was left alone");
        assert_eq!(project.read(SETTINGS), text);
        assert!(!project.exists(".claude/skills"));
    }
}

#[test]
fn skills_and_agents_of_the_users_own_are_never_replaced_hidden_or_removed() {
    let project = Project::shell();
    let theirs = ["agents/debugger.md", "skills/changelog/SKILL.md", "commands/iterate.md"];
    let theirs = theirs.map(|path| format!(".claude/{path}"));
    theirs.iter().for_each(|path| _ = project.write(path, "mine"));
    project.run(["install"]).exits(0).stdout_has("debugger.md is yours");
    assert!(!project.exists(".claude/skills/iterate"));
    project.run(["uninstall"]).exits(0);
    theirs.iter().for_each(|path| assert_eq!(project.read(path), "mine"));
}

#[test]
fn only_an_install_in_the_project_logs_edits_outside_a_run() {
    let project = Project::shell();
    let edit = || project.conversation("any").send("post-tool-use-edit", serde_json::json!({}));
    project.run(["install", "--user"]).exits(0);
    edit().is_silent();
    assert!(!project.exists(".director-mode"));
    project.run(["install"]).exits(0);
    edit().is_silent();
    assert_eq!(project.logged(""), ["file_modified a.txt"]);
}
