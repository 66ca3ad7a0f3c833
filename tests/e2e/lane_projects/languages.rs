//! A compiler builds the lane's code, and finds what the project keeps beside itself.

use super::*;
use crate::replay::ONLY_TESTS;
use crate::support::turn;

fn rust_halves(body: &str) -> Turn {
    turn()
        .write("tests/double.rs", "#[test]\nfn doubles() { assert_eq!(calc::double(3), 6); }\n")
        .append("src/lib.rs", &format!("pub fn double(n: i32) -> i32 {{ {body} }}\n"))
}

#[test]
fn cargo_does_not_run_the_users_newer_build() {
    let project = Project::fixture("cargo").in_lanes();
    // The build is of code that fails, and is dated as if it had ended after the lane was made.
    project.sh("echo '#[test] fn stale() { panic!() }' >> tests/add.rs; cargo test -q --no-run
        git checkout -q .; find target -exec touch -t 209901010000 {} +");
    let work = rust_halves("n * 2").sh(&must("ls target/debug/deps/add-*"));

    assert_proves_apart(&project, &ONLY_TESTS, work, &["target"]).stdout_lacks("stale");
}

#[test]
fn a_build_folder_that_projects_share_is_left_alone() {
    for is_in_file in [false, true] {
        let mut project = Project::fixture("cargo").in_lanes();
        let shared = project.write("../shared/mark", "").outside("shared");
        if is_in_file {
            project.write("../home/.cargo/config.toml", format!("build.target-dir = {shared:?}"));
        } else {
            project.set_env("CARGO_TARGET_DIR", shared);
        }
        assert_proves_apart(&project, &ONLY_TESTS, rust_halves("n * 2"), &["../shared"]);
    }
}

#[test]
fn a_build_folder_past_the_limit_is_not_copied() {
    let project = Project::shell().in_lanes();
    project.write(".gitignore", "build\ndist\n").write("dist/app", "").commit_all("Ignore");
    project.sh("mkdir build; dd if=/dev/null of=build/huge bs=1048576 seek=2049");
    assert_proves_apart(
        &project,
        &[],
        shell_halves().sh(&must("[ -f dist/app ] && [ ! -e build ]")),
        &[],
    );
}

#[test]
fn a_sibling_crate_resolves_and_edits_to_it_are_undone() {
    let project = Project::fixture("cargo").in_lanes();
    project.write("../libs/two/Cargo.toml", "[package]\nname = 'two'\nedition.workspace = true\n");
    project.write(
        "../libs/Cargo.toml",
        "[workspace]\nresolver = '3'\nmembers = ['two']\npackage.edition = '2024'\n",
    );
    project.write("../libs/two/src/lib.rs", "pub const TWO: i32 = 2;\n");
    project.sh("echo '[dependencies]\ntwo.path = \"../libs/two\"' >> Cargo.toml; cargo update -qw");
    project.commit_all("Use a sibling");
    let work = rust_halves("n * two::TWO")
        .replace("../libs/two/src/lib.rs", "= 2", "= 5")
        .write("../libs/two/data.json", "[5]\n")
        .sh(&must("cargo build"));

    assert_proves_apart(&project, &ONLY_TESTS, work, &["../libs"]).stdout_has("were undone");

    let notes = project.checkpoint()["notes"].clone();
    let command = notes[0]["reason"].as_str().unwrap().split('`').nth(1).unwrap();
    project.write("../libs/two/src/lib.rs", "// Mine\n");
    assert!(project.sh(&format!("! {command} 2>&1")).contains("lib.rs has changed since"));
    assert_eq!(project.read("../libs/two/src/lib.rs"), "// Mine\n");
    assert_eq!(project.read("../libs/two/data.json"), "[5]\n");
    project.write("../libs/two/src/lib.rs", "pub const TWO: i32 = 2;\n").sh(command);
    assert_eq!(project.read("../libs/two/src/lib.rs"), "pub const TWO: i32 = 5;\n");
}

#[test]
fn a_folder_or_file_beside_the_project_is_found_though_no_manifest_names_it() {
    let project = Project::shell().in_lanes();
    project
        .write("../kit/check.sh", "same() { [ \"$1\" = \"$2\" ]; }\n")
        .write("../settings", "FOUR=4\n");
    let test = ". ./calc.sh; . ../kit/check.sh; . ../settings\nsame \"$(double 2)\" $FOUR\n";
    assert_proves_apart(&project, &[], shell_halves().write("tests/double.sh", test), &["../kit"]);
}

#[test]
fn go_with_a_replaced_module_beside_it() {
    let project = Project::empty().in_lanes();
    project
        .write("../two/go.mod", "module two\n\ngo 1.21\n")
        .write("../two/two.go", "package two\n\nconst Two = 2\n");
    project
        .write("go.mod", "module calc\n\ngo 1.21\n\nrequire two v0.0.0\n\nreplace two => ../two\n");
    project
        .write("calc.go", "package calc\n\nimport \"two\"\n\nconst factor = two.Two\n")
        .commit_all("Start the project");
    let test = "package calc\n\nimport \"testing\"\n\n\
        func TestDouble(t *testing.T) {\n\tif Double(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n";
    let work = turn()
        .write("calc_test.go", test)
        .append("calc.go", "\nfunc Double(n int) int { return n * factor }\n")
        .sh("rm -r ../two/");

    assert_proves_apart(&project, &ONLY_TESTS, work, &["../two"]);
}
