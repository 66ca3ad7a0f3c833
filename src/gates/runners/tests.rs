//! Whatever runners and tests write, reading it and judging it never panics.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::gates::classify::Classifier;
use crate::model::Unit;
use crate::process::{EnvChanges, Termination};

/// The parsers look for these pieces, so random text made of them gets past their first check.
const PIECES: &str = concat!(
    r##"auto-loop: binary.a|auto-loop: done|---- | stdout ----|thread '|' panicked at |test |"##,
    r##" (line 1) ... |ok |failed: |ignored|a::b|: test|error[E0432]: |"##,
    r##"error: could not compile `| (lib)| --> |a.rs|:1:2|a_test.go:0: |unlinked crate `|`|"|"##,
    r##"'|/|..|é|{"Action":"fail","Package":"p"|{"Action":"output","Package":"p","Output":"|"##,
    r##","Test":"T"|}|FAIL	p [|{"event":"end"}|<testsuite>|<testcase name="a" classname="|"##,
    r##""><failure message="x"/></testcase>|</testsuite>|No module named '|"##,
    r##"Cannot find module '|@|sh: 1: |: not found|KeyError: 'A_B'|File "a.rs", line |"##,
    r##"99999999999999999999|Connection refused|fixture '|: cannot open shared object file|"##,
    r##"os.getenv("A_B")|mod a;|#[path|"##,
);

fn text() -> impl Strategy<Value = String> {
    let known = prop::sample::select(PIECES.split('|').collect::<Vec<_>>()).prop_map(str::to_owned);
    let other = any::<char>().prop_map(String::from);
    let piece = prop_oneof![6 => known, 3 => Just("\n".to_owned()), 1 => other];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 150, ..Config::default() })]

    #[test]
    fn no_record_causes_a_panic(text in text()) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let reports = junit::ReportFiles::before_run(root, "*.xml").unwrap();
        fs_err::create_dir_all(root.join("cargo.1/binary.a")).unwrap();
        fs_err::create_dir(root.join("go.1")).unwrap();
        fs_err::create_dir(root.join("ctest.1")).unwrap();
        let records = "a.rs a.xml pytest.1 go.1/events cargo.1/build ctest.1/report.xml \
                       cargo.1/binary.a/about cargo.1/binary.a/plan cargo.1/binary.a/results";
        for record in records.split_whitespace() {
            fs_err::write(root.join(record), &text).unwrap();
        }
        let mut libtest_output = LibtestOutput::default();
        text.lines().for_each(|line| libtest_output.read_line(line));

        let mut outputs = read_all(root, root, &libtest_output).unwrap();
        outputs.extend(reports.read_fresh().unwrap());
        prop_assert_eq!(outputs.len(), 5);

        let env = EnvChanges::new();
        let classifier = Classifier::new(root, root, "true", &env);
        classifier.of_command(&Symptom::of_output(&text), &Termination::Code(127));
        classifier.of_test(&Symptom::of_error(&text, root), Unit::Load, Some(&root.join("a.rs")), "a");
    }
}
