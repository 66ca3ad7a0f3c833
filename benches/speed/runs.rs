//! These count the agent's turns and the test runs, which take nearly all of a real run's time.

use std::fs;
use std::time::Duration;

use crate::figure::show;
use crate::project::{APPENDING_AGENT, Place, Project, checklist, test_file};
use crate::timing::{Call, ratio};

/// Both sides spend their time asleep in the suite, so they run side by side.
pub fn suite() {
    const CRITERIA: usize = 5;
    const TEST: &str = "python3 -m unittest";
    const AGENT: &str = r#"n=$AUTO_LOOP_CRITERION; case $AUTO_LOOP_PHASE in
        red) printf 'import unittest, app\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(app.n%s, 1)\n' $n > test_$n.py;;
        green) echo "n$n = 1" >> app.py;; esac"#;
    const SLOW: &str = "import time, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        open('../runs', 'a').write('.')\n        time.sleep(10)\n";
    println!("\n## {CRITERIA} criteria, a 10 s suite and an instant agent");
    let shell_loop = format!(
        "for AUTO_LOOP_CRITERION in $(seq {CRITERIA}); do
            for AUTO_LOOP_PHASE in red green; do {AGENT}; {TEST}; done
            git add -A; git commit -m next
        done"
    );
    let measure = |call: &dyn Fn(&Project) -> Call| -> (Duration, u64) {
        let project = Project::with_files(10);
        project.write("app.py", "");
        project.write("test_slow.py", SLOW);
        project.commit();
        (call(&project).time(), fs::metadata(project.root().join("../runs")).unwrap().len())
    };
    let (ours, theirs) = std::thread::scope(|scope| {
        let theirs = scope.spawn(|| measure(&|project| project.program("sh", ["-c", &shell_loop])));
        let ours = measure(&|project| {
            project.call(["--in-place", "--test", TEST, "--agent-cmd", AGENT, &checklist(CRITERIA)])
        });
        (ours, theirs.join().unwrap())
    });
    show("whole-suite runs", ours.1 as f64, "", CRITERIA as f64 + 1.0);
    show("whole-suite runs of the shell loop", theirs.1 as f64, "", None);
    show("wall time", ratio(ours.0, theirs.0), "× the shell loop", 0.5);
}

pub fn counts() {
    const CRITERIA: usize = 5;
    println!("\n## {CRITERIA} criteria that add tests to one existing file");
    let rows = [
        ("agent turns", Some(2 * CRITERIA)),
        ("whole-suite runs", Some(CRITERIA + 1)),
        ("narrow runs", Some(3 * CRITERIA)),
        ("builds", None),
        ("confined runs", None),
    ];
    let places = Place::BOTH.map(|place| (place.name(), place.flags(), true));
    // Several lanes take a turn to order the criteria, and run the suite again after each merge.
    let several = ("on 4 lanes", &["--jobs", "4"][..], false);
    for (place, flags, has_goals) in places.into_iter().chain([several]) {
        for ((name, goal), count) in rows.into_iter().zip(count_runs(flags, CRITERIA)) {
            let goal = goal.filter(|_| has_goals).map(|it| it as f64);
            show(&format!("{name}, {place}"), count as f64, "", goal);
        }
    }
}

/// Counts every start of the agent, the test command and the build, in the work tree or a scratch checkout.
fn count_runs(flags: &[&str], criteria: usize) -> [usize; 5] {
    let project = Project::with_files(10).with_app();
    let tally = project.root().with_file_name("tally");
    // A confined run cannot write to the tally, so those are counted by their logs.
    let note = |word| format!("echo {word} >> {} || true", tally.display());

    project.write(
        "test_other.py",
        &test_file(&format!("self.assertEqual(os.system('{}'), 0)", note("whole"))),
    );
    project.commit();
    let (test, build) = (note("test") + "; python3 -m unittest", note("build"));
    let args = [
        "--test",
        &test,
        "--build",
        &build,
        "--agent-cmd",
        &format!("{}; {APPENDING_AGENT}", note("turn")),
        &checklist(criteria),
    ];
    project.call(flags.iter().chain(&args)).time();

    let tally = fs::read_to_string(&tally).unwrap();
    let count = |word| tally.lines().filter(|line| *line == word).count();

    let logs = fs::read_dir(project.root().join(".auto-loop/logs")).unwrap().flatten();
    let probes = logs.filter(|log| log.file_name().to_string_lossy().contains("-probe-replay"));
    [count("turn"), count("whole"), count("test") - count("whole"), count("build"), probes.count()]
}
