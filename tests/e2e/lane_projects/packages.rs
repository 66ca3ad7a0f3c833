//! Installed packages lead to the lane's code, and an install in the lane is the lane's alone.

use serde_json::json;

use super::*;
use crate::replay::{ONLY_TESTS, python_halves, python_project};
use crate::support::turn;

/// Packs a Node.js package that exports the number 2, and returns the archive's path.
fn tarball(project: &Project, name: &str) -> String {
    let folder = project.home().join(name);
    project.write(
        folder.join("package/package.json"),
        json!({ "name": name, "version": "1.0.0" }).to_string(),
    );
    project.write(folder.join("package/index.js"), "module.exports = 2;\n");
    project.sh(&format!("cd ~/{name}; tar czf ../{name}.tgz package"));
    format!("{}.tgz", folder.display())
}

/// Packs a Python package with one empty module, and returns the wheel's path.
fn wheel(project: &Project, name: &str) -> String {
    let info = format!("../home/{name}/{name}-1.dist-info");
    project.write(
        format!("{info}/METADATA"),
        format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"),
    );
    project.write(
        format!("{info}/WHEEL"),
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    project.sh(&format!(
        "cd ~/{name}; touch {name}.py {name}-1.dist-info/RECORD; find * -type f | sed 's/$/,,/' > ../record
        mv ../record {name}-1.dist-info/RECORD; python -m zipfile -c ../{name}-1-py3-none-any.whl *"
    ));
    format!("{}/{name}-1-py3-none-any.whl", project.home().display())
}

fn node_test(module: &str, function: &str) -> String {
    format!(
        "require('node:test')('{function}', () => require('node:assert').equal(require('{module}').{function}(3), 6));\n"
    )
}

fn assert_workspace_works(manager: &str, link: &str, add: &str) {
    let project = Project::empty().in_lanes();
    let root = json!({ "private": true, "workspaces": ["packages/*"], "scripts": { "test": "node --test" },
        "dependencies": { "@my/calc": link, "old": format!("file:{}", tarball(&project, "old")) } });
    project.write("package.json", root.to_string()).write(".gitignore", "node_modules/\n");
    if manager == "pnpm" {
        project.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    }
    project.write("packages/calc/package.json", r#"{"name": "@my/calc", "version": "1.0.0"}"#);
    project.write("packages/calc/index.js", "").sh(&format!("{manager} install --silent"));
    project.commit_all("Start the project");
    let work = turn()
        .write("double.test.js", &node_test("@my/calc", "double"))
        .write("packages/calc/index.js", "exports.double = (n) => n * require('two');\n")
        .sh(&must(&format!(
            "{manager} {add} {} && echo >> node_modules/old/index.js",
            tarball(&project, "two")
        )));

    assert_proves_apart(&project, &[], work, &["node_modules"])
        .stdout_has(&format!("{manager} install"));
}

#[test]
fn npm_workspaces() {
    assert_workspace_works("npm", "*", "install --no-audit");
}

#[test]
#[ignore = "slow"]
fn pnpm_workspaces() {
    assert_workspace_works("pnpm", "workspace:*", "add -w");
}

#[test]
fn a_folder_installed_from_beside_the_project_is_recorded_as_the_user_would_record_it() {
    let project = Project::empty().in_lanes();
    project
        .write("../two/package.json", r#"{"name": "two", "version": "1.0.0"}"#)
        .write("../two/index.js", "module.exports = 2;\n");
    project
        .write("package.json", r#"{"scripts": {"test": "node --test"}}"#)
        .write(".gitignore", "node_modules/\n");
    project.commit_all("Start the project");
    let work = turn()
        .write("double.test.js", &node_test("./calc", "double"))
        .write("calc.js", "exports.double = (n) => n * require('two');\n")
        .sh(&must("npm install --no-audit ../two"));

    assert_proves_apart(&project, &[], work, &["../two"]);

    assert!(project.read("package.json").contains(r#""file:../two""#));
    assert!(!project.read("package-lock.json").contains("../../"));
}

/// Returns the work, with `install` given a wheel that the new code imports. The agent's own Python must
/// find the lane's code too.
fn python_work(project: &Project, folder: &str, install: &str, python: &str) -> Turn {
    let own_run = format!("cd / && [ $({python} -c 'import calc; calc.main()') = 4 ]");
    python_halves(folder)
        .append(&format!("{folder}/__init__.py"), "import extra\n")
        .sh(&must(&format!("{install} {} && lane=$PWD && {own_run}", wheel(project, "extra"))))
}

#[test]
#[ignore = "slow"]
fn an_editable_install_by_pip() {
    let project = python_project("setuptools.build_meta", "calc", ".venv").in_lanes();
    project.sh(".venv/bin/python -m pip install -q --no-build-isolation -e .
        sed 's/import sys, pytest/import sys, pip._internal.cli.main as pytest/' .venv/bin/pytest > .venv/bin/pip
        chmod +x .venv/bin/pip");
    project.commit_all("Start the project");
    let work = python_work(&project, "calc", ".venv/bin/pip install", "$lane/.venv/bin/python");

    assert_proves_apart(&project, &["--test", ".venv/bin/pytest"], work, &[".venv"]);
}

#[test]
fn an_editable_install_by_uv() {
    let project = python_project("uv_build", "src/calc", ".venv").in_lanes();
    project.sh("uv sync -q");
    project.commit_all("Start the project");
    let work = python_work(&project, "src/calc", "uv add", "$lane/.venv/bin/python");

    let (before, flags) = (inventory(&project.path(".venv")), ["--test", "uv run pytest"]);
    let (outcome, phases) = start(&project, &flags, [work]);

    let outcome = outcome.stdout_has("uv sync");
    assert_eq!(
        (phases, project.evidence()),
        (vec!["red".into()], vec!["proved".into()]),
        "{outcome}"
    );
    assert!(inventory(&project.path(".venv")) == before);
}

#[test]
fn an_active_environment_outside_the_project() {
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        let mut project = python_project("hatchling.build", "src/calc", "../env").in_lanes();
        project.sh("uv pip install -q --python ../env --no-build-isolation -e .");
        project.commit_all("Start the project");
        let (env, path) = (project.outside("env"), project.sh("echo $PATH"));
        project.set_env(variable, &env).set_env("PATH", format!("{}/bin:{path}", env.display()));
        let work = python_work(
            &project,
            "src/calc",
            &format!("uv pip install --python ${variable}"),
            "python",
        );

        assert_proves_apart(&project, &["--test", "pytest"], work, &["../env"]);
    }
}

#[test]
fn an_environment_that_only_the_gate_names_imports_the_lanes_code() {
    let project = python_project("setuptools.build_meta", "calc", "../env").in_lanes();
    project.sh("uv pip install -q --python ../env --no-build-isolation -e .");
    project.commit_all("Start the project");
    let bin = project.outside("env/bin").display().to_string();
    let work = python_halves("calc").sh(&must(&format!("cd / && [ $({bin}/calc) = 4 ]")));

    assert_proves_apart(&project, &["--test", &format!("{bin}/pytest")], work, &["../env"]);
}

#[test]
#[ignore = "slow"]
fn the_environment_that_poetry_keeps() {
    let project = python_project("poetry.core.masonry.api", "src/calc", "../unused").in_lanes();
    project.sh("poetry install -q; cp ../unused/lib/*/site-packages/tools.pth $(poetry env info -p)/lib/*/site-packages");
    project.commit_all("Start the project");
    let env = project.sh("poetry env info -p");
    let work = python_work(&project, "src/calc", "poetry add", "poetry -C $lane run python");

    let (before, flags) = (inventory(env.as_ref()), ["--test", "poetry run python -m pytest"]);
    let (outcome, phases) = start(&project, &flags, [work]);

    let outcome = outcome.stdout_has("poetry install");
    assert_eq!(
        (phases, project.evidence()),
        (vec!["red".into()], vec!["proved".into()]),
        "{outcome}"
    );
    assert!(inventory(env.as_ref()) == before);
    assert_eq!(project.sh("ls $(poetry env info -p)/.. | wc -l"), "1");
}

/// Runs two lanes, each of whose GREEN turns waits for the other's. Returns how the run ended.
fn add_in_two_lanes(project: &Project, flags: &[&str], halves: impl Fn(&str) -> Turn) -> Outcome {
    let meet = "touch ~/met-$AUTO_LOOP_CRITERION; until [ -e ~/met-1 ] && [ -e ~/met-2 ]; do sleep 0.1; done";
    let agent = project
        .agent_by_phase([("red", 1, halves("aa").sh(meet)), ("red", 2, halves("ab").sh(meet))]);
    let start = [
        "--jobs",
        "2",
        "--no-refactor",
        "--agent-cmd",
        agent.command(),
        "- [ ] Double one way\n- [ ] Double another way",
    ];
    let outcome = project.run([flags, &start].concat());
    assert_eq!(project.evidence(), ["proved", "proved"], "{outcome}");
    assert_eq!(agent.phases().iter().filter(|it| *it != "plan").count(), 2, "{outcome}");
    assert!(project.is_clean());
    outcome
}

fn assert_node_lock_file_is_regenerated(manager: &str, frozen_install: &str) {
    let project = Project::empty().in_lanes();
    let root = json!({ "name": "calc", "scripts": { "test": "node --test" }, "dependencies": { "old": format!("file:{}", tarball(&project, "old")) } });
    project.write("package.json", format!("{root:#}\n")).write(".gitignore", "node_modules/\n");
    project.sh(&format!("{manager} install --silent"));
    project.commit_all("Start the project");

    add_in_two_lanes(&project, &[], |name| {
        turn()
            .write(&format!("{name}.test.js"), &node_test(&format!("./by-{name}"), name))
            .write(
                &format!("by-{name}.js"),
                &format!("exports.{name} = (n) => n * require('{name}');\n"),
            )
            .sh(&must(&format!("{manager} add {}", tarball(&project, name))))
    })
    .exits(0);

    assert!(!project.exists("node_modules/aa"));
    project.sh(&format!(
        "git clone -q . ../clone; cd ../clone; {manager} {frozen_install}; node --test"
    ));
}

#[test]
fn two_lanes_that_each_add_a_package_with_npm() {
    assert_node_lock_file_is_regenerated("npm", "ci --no-audit");
}

#[test]
#[ignore = "slow"]
fn two_lanes_that_each_add_a_package_with_pnpm() {
    assert_node_lock_file_is_regenerated("pnpm", "install --frozen-lockfile");
}

#[test]
#[ignore = "slow"]
fn two_lanes_that_each_add_a_package_with_uv() {
    let project = python_project("uv_build", "src/calc", ".venv").in_lanes();
    project.sh(&format!("uv add -q {}", wheel(&project, "old")));
    project.commit_all("Start the project");

    add_in_two_lanes(&project, &["--test", "uv run pytest"], |name| {
        let test = format!(
            "def test_it():\n    from calc import by_{name}\n    assert by_{name}.double(3) == 6\n"
        );
        turn()
            .write(&format!("tests/test_{name}.py"), &test)
            .write(
                &format!("src/calc/by_{name}.py"),
                &format!("import {name}\n\ndef double(n):\n    return n * 2\n"),
            )
            .sh(&must(&format!("uv add {}", wheel(&project, name))))
    });

    project.sh("uv lock --check; uv run pytest");
}

#[test]
#[ignore = "slow"]
fn two_lanes_that_each_add_a_crate() {
    let project = Project::fixture("cargo").in_lanes();
    project
        .write("Cargo.toml", project.read("Cargo.toml") + "\n[dependencies]\n")
        .commit_all("Make room");

    add_in_two_lanes(&project, &ONLY_TESTS, |name| {
        project.write(
            format!("../home/{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nversion = '1.0.0'\n"),
        );
        project.write(format!("../home/{name}/src/lib.rs"), "pub const TWO: i32 = 2;\n");
        turn()
            .write(
                &format!("tests/by_{name}.rs"),
                &format!("#[test]\nfn doubles() {{ assert_eq!(calc::by_{name}(3), 6); }}\n"),
            )
            .append(
                "src/lib.rs",
                &format!("\npub fn by_{name}(n: i32) -> i32 {{ n * {name}::TWO }}\n"),
            )
            .append("Cargo.toml", &format!("{name}.path = {:?}\n", project.home().join(name)))
            .sh(&must("cargo update -w"))
    })
    .exits(0);

    project.sh("cargo test -q --locked");
}
