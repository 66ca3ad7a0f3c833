//! minitest and RSpec.

use super::{Bench, says};
use crate::support::calc::SUB;
use crate::support::{Project, turn};

const CALC: &str = "module Calc\n  def self.add(a, b)\n    a + b\n  end\nend\n";
const RAKEFILE: &str =
    "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n";

fn bench(command: &str, files: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new(command, files);
    bench.project.use_ruby().write("lib/calc.rb", CALC);
    bench
}

fn minitest_file(class: &str, body: &str) -> String {
    format!(
        "require 'minitest/autorun'\nrequire 'calc'\nclass {class} < Minitest::Test\n{body}\nend\n"
    )
}

#[test]
fn minitest_through_bundler_and_rake() {
    let tests = "def test_wrong\n assert_equal 3, Calc.add(1, 1)\nend\ndef test_later\n skip\nend\n\
        def test_raises\n raise \"\\xff \\\"quoted\\\"\"\nend\ninclude Module.new { def test_shared; end }";
    let spec = "require 'minitest/autorun'\ndescribe 'sums' do\n  \
        it('sees nothing of ours') { refute_match(/auto_loop/, [ARGV, ENV['RUBYOPT']].join) }\nend\n";
    let bench = bench(
        "bundle exec rake test",
        &[
            ("Gemfile", "gem 'minitest'\ngem 'rake'\n"),
            ("Rakefile", RAKEFILE),
            ("test/a_test.rb", &minitest_file("A", tests)),
            ("test/b_test.rb", spec),
        ],
    );
    let of_spec = "passed test/b_test.rb::sums::sees nothing of ours";
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour test/a_test.rb::A::test_wrong",
            "behaviour test/a_test.rb::A::test_raises",
            "skipped test/a_test.rb::A::test_later",
            "passed test/a_test.rb::A::test_shared",
            of_spec,
        ],
    );
    says(&report, "test/a_test.rb::A::test_wrong", &["test/a_test.rb:5", "Expected: 3"]);
    assert!(!bench.expect(bench.only(&["test/b_test.rb"]), &[of_spec]).whole);

    bench.project.write("test/a_test.rb", "require 'pricing'").write("test/c_test.rb", "def x(");
    let unloaded = ["unwritten test/a_test.rb (Load)", "broken test/c_test.rb (Load)", of_spec];
    bench.expect(bench.suite(), &unloaded);
    bench.expect(bench.only(&["test/b_test.rb"]), &[of_spec]);

    for (text, expected) in [
        ("require 'pricing'".to_owned(), "unwritten test/c_test.rb (Load)"),
        ("def x(".to_owned(), "broken test/c_test.rb (Load)"),
        (minitest_file("C", "def test_it\n exit! 0\nend"), "broken test (Command)"),
    ] {
        bench.project.write("test/c_test.rb", text);
        bench.expect(bench.only(&["test/c_test.rb"]), &[expected]);
    }
    bench.project.write("Gemfile", "gem 'rake'\ngem 'not-installed'\n");
    bench.expect(bench.suite(), &["package test (Command)"]);
}

#[test]
fn rspec() {
    let examples = "require 'calc'\nRSpec.describe Calc do\n  it('is wrong') { expect(Calc.add(1, 1)).to eq 3 }\n  \
        it 'comes later'\n  it('adds') { expect(Calc.add(1, 1)).to eq 2 }\nend\n";
    let passing = "RSpec.describe('c') { it('is fine') {} }\n";
    let bench = bench(
        "rspec --fail-fast --format documentation",
        &[
            (".rspec", "--require spec_helper"),
            ("spec/spec_helper.rb", "RSpec.configure { |c| c.filter_run_when_matching :focus }"),
            ("spec/a_spec.rb", examples),
            ("spec/b_spec.rb", "RSpec.describe(Pricing) {}"),
            ("spec/c_spec.rb", passing),
        ],
    );
    let fine = "passed spec/c_spec.rb::c is fine";
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour spec/a_spec.rb::Calc is wrong",
            "skipped spec/a_spec.rb::Calc comes later",
            "passed spec/a_spec.rb::Calc adds",
            "unwritten spec/b_spec.rb (Load)",
            fine,
        ],
    );
    says(&report, "spec/a_spec.rb::Calc is wrong", &["spec/a_spec.rb:3", "got: 2"]);
    assert!(!bench.expect(bench.only(&["spec/c_spec.rb"]), &[fine]).whole);

    bench.project.sh("rm spec/b_spec.rb");
    bench.project.write("spec/c_spec.rb", passing.replace("it(", "fit("));
    bench.expect(bench.suite(), &[fine, "broken spec/c_spec.rb (Load)"]);
    bench.project.write("spec/c_spec.rb", passing.replace("{}", "{ exit 0 }"));
    bench.expect(bench.only(&["spec/c_spec.rb"]), &["broken test (Command)"]);
}

#[test]
fn a_rakefile_is_all_that_a_run_needs() {
    let mut project = Project::empty();
    let test = |name: &str, sum: &str| {
        minitest_file(
            &format!("Test{name}"),
            &format!("def test_it\n assert_equal 2, Calc.{sum}\nend"),
        )
    };
    project.use_ruby().write("lib/calc.rb", CALC).write("Rakefile", RAKEFILE);
    project.write("test/add_test.rb", test("Add", "add(1, 1)")).commit_all("Start");
    // With the test and the code in one turn, the proof takes a replay.
    let both = turn()
        .write("test/sub_test.rb", &test("Sub", "sub(5, 3)"))
        .append("lib/calc.rb", "def Calc.sub(a, b)\n  a - b\nend\n");
    project
        .work(&project.agent([both]), SUB)
        .exits(0)
        .stdout_has("test/sub_test.rb::TestSub::test_it");
    assert_eq!(project.evidence(), ["proved"]);
}
