//! These time the commands that drive no agent, and weigh the binary and an instruction.

use std::fs;

use crate::figure::show;
use crate::project::{AGENT, BINARY, Place, Project, checklist};
use crate::shape::Shape;
use crate::timing::{Call, medians, ratio};

/// Each line is a command, with its goal at ten times the usual size.
const COMMANDS: [(&str, Option<f64>); 9] = [
    ("--help", None),
    ("changelog", None),
    ("changelog --summary", None),
    ("report", None),
    ("--dry-run --file request.md", None),
    ("plan --file request.md", None),
    ("export ../run.bundle", None),
    ("check", None),
    ("verify start", Some(242.0)),
];

pub fn at_two_sizes() {
    for scale in [1, 10] {
        let (criteria, tests, files) = (5 * scale, 200 * scale, 1_000 * scale);
        println!(
            "\n## Commands, repeated: {criteria} criteria, {tests} tests, {files} files and changelog lines"
        );
        let project = Project::with_files(files).with_tests(tests);
        project.write("request.md", &checklist(criteria));
        project.commit();
        project.git(&["branch", "start"]);
        project.prove(Place::UsersTree, criteria, criteria);
        project.fill_changelog(files);
        show_first_verify(&project, "the first verify");
        for (line, goal) in COMMANDS {
            let times = medians(&[Call::nothing(), project.call(line.split(' '))], 21);
            show(line, ratio(times[1], times[0]), "× /bin/true", goal.filter(|_| scale > 1));
        }
    }
}

pub fn verify_in_other_shapes() {
    println!("\n## verify, in 1000 files and this besides");
    for shape in [Shape::Edited, Shape::Ignored, Shape::Installed, Shape::History] {
        let project = shape.project();
        project.git(&["branch", "start"]);
        project.prove(Place::UsersTree, 1, 1);
        show_first_verify(&project, &format!("{shape}: first"));
        let times = medians(&[Call::nothing(), project.call(["verify", "start"])], 9);
        show(&format!("{shape}: repeated"), ratio(times[1], times[0]), "× /bin/true", None);
    }
}

/// The first call makes the scratch checkout, which later ones find.
fn show_first_verify(project: &Project, name: &str) {
    let baseline = medians(&[Call::nothing()], 21)[0];
    show(name, ratio(project.call(["verify", "start"]).time(), baseline), "× /bin/true", None);
}

pub fn sizes() {
    println!("\n## Sizes");
    let project = Project::with_files(10);
    let agent = format!("wc -m >> ~/sizes; {AGENT}");
    project.call(["--agent-cmd", &agent, &checklist(3)]).time();
    let sizes = fs::read_to_string(project.root().join("../sizes")).unwrap();
    let longest = sizes.lines().map(|size| size.trim().parse::<usize>().unwrap()).max().unwrap();
    show("the longest instruction for 3 criteria", longest as f64, "characters", 2_000.0);
    show("the release binary", fs::metadata(BINARY).unwrap().len() as f64 / 1e6, "MB", 12.0);
}
