//! Each real agent CLI works in a lane, and reads the user's untracked instructions there.

use serde_json::json;

use super::*;

fn assert_works_in_a_lane(host: &str, instructions: &str) {
    let mut project = Project::shell().in_lanes();
    project.write("auto-loop.toml", "test = 'sh check.sh'\nrefactor = false\n");
    project.write(
        "check.sh",
        "echo \"gate in $PWD\"; for test in tests/*.sh; do sh $test || exit; done\n",
    );
    project.write(".gitignore", instructions).commit_all("Add a gate");
    project.write(instructions, "Always mind the aardvark.\n");
    let steps = json!([
        { "write": "tests/double.sh", "content": ". ./double.sh\n[ $(double 2) = 4 ]\n" },
        { "write": "double.sh", "content": "double() { echo $(($1 * 2)); }\n" },
        { "shell": "sh check.sh" },
        { "shell": "auto-loop describe 'Double in a lane'" },
        { "text": "Done." },
    ]);
    let model = project.use_host(host, &steps);

    project.run(["--agent", host, REQUEST]).exits(0);

    assert_eq!(project.evidence(), ["proved"]);
    assert_eq!(project.subjects().pop().unwrap(), "Double in a lane");
    assert!(project.is_clean() && model.was_told("mind the aardvark"));
    assert!(model.was_told(&format!("gate in {}", project.home().join(".cache").display())));
}

#[test]
fn claude() {
    assert_works_in_a_lane("claude", "CLAUDE.local.md");
}

#[test]
fn codex() {
    assert_works_in_a_lane("codex", "AGENTS.override.md");
}

#[test]
#[ignore = "slow"]
fn gemini() {
    assert_works_in_a_lane("gemini", "GEMINI.md");
}

#[test]
#[ignore = "slow"]
fn opencode() {
    assert_works_in_a_lane("opencode", "AGENTS.md");
}

#[test]
fn claude_has_the_projects_allow_rules_only_if_the_user_trusts_it() {
    for is_trusted in [true, false] {
        let mut project = Project::shell().in_lanes();
        project.write_script(project.bin().join("our-tool"), "touch ~/ran");
        let rules = json!({ "permissions": { "allow": ["Bash(our-tool a, b)"] } });
        project.write(".claude/settings.json", rules.to_string()).commit_all("Allow our tool");
        let _model =
            project.use_host("claude", &json!([{ "shell": "our-tool a, b" }, { "text": "Done." }]));
        let state = "../home/.claude/.claude.json";
        project.write(
            state,
            project.read(state).replace("Accepted\":true", &format!("Accepted\":{is_trusted}")),
        );

        let outcome = project.run(["--agent", "claude", "--max-iterations", "1", REQUEST]);

        assert_eq!(project.exists("../home/ran"), is_trusted, "{outcome}");
        assert_eq!(outcome.to_string().contains("not been trusted"), !is_trusted, "{outcome}");
    }
}

#[test]
fn codex_reads_the_settings_of_a_project_only_if_the_user_trusts_it() {
    for level in ["trusted", "untrusted"] {
        let mut project = Project::shell().in_lanes();
        project
            .write(".codex/config.toml", "model = 'the-projects-model'\n")
            .commit_all("Choose a model");
        let model = project.use_host("codex", &json!([{ "text": "Done." }]));
        let trust = format!("\n[projects.{:?}]\ntrust_level = '{level}'\n", project.root());
        project.write(
            "../home/.codex/config.toml",
            project.read("../home/.codex/config.toml") + &trust,
        );

        let outcome = project.run(["--agent", "codex", "--max-iterations", "1", REQUEST]);

        assert_eq!(model.was_told("the-projects-model"), level == "trusted", "{outcome}");
    }
}
