//! CMake with ctest.

use super::{Bench, says};
use crate::support::calc::SUB_AND_MUL;
use crate::support::{Project, turn};

#[test]
fn each_test_has_its_result() {
    let tests = "add_test(wrong sh -c \"seq 900; echo FAIL got 8; seq 900; exit 1\")\nadd_test(right true)\n\
        add_test(off true)\nset_tests_properties(off PROPERTIES DISABLED ON)\n\
        add_test(later false)\nset_tests_properties(later PROPERTIES SKIP_RETURN_CODE 1)\n\
        add_test(unbuilt ./nowhere)\n";
    let bench = Bench::new("ctest --stop-on-failure", &[("CTestTestfile.cmake", tests)]);
    let report = bench.expect(
        bench.only(&["a.c"]),
        &[
            "behaviour ctest::wrong",
            "passed ctest::right",
            "skipped ctest::off",
            "skipped ctest::later",
            "broken ctest::unbuilt",
        ],
    );
    says(&report, "ctest::wrong", &["FAIL got 8"]);
    bench.project.write("CTestTestfile.cmake", "");
    bench.expect(bench.suite(), &[]);
}

#[test]
fn a_new_test_program_is_proof_and_so_is_a_new_check_in_an_old_one() {
    let program = |name: &str| {
        format!(
            "add_executable({name} tests/{name}.c calc.c)\nadd_test(NAME {name} COMMAND {name})\n"
        )
    };
    let main = |sum: &str| format!("#include \"../calc.h\"\nint main(void) {{ return {sum}; }}\n");
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nenable_testing()\n";
    let project = Project::empty();
    project.write("CMakeLists.txt", lists.to_owned() + &program("test_add"));
    project.write("calc.h", "int add(int a, int b);\n");
    project.write("calc.c", "int add(int a, int b) { return a + b; }\n");
    project.write("tests/test_add.c", main("add(1, 1) != 2")).commit_all("Start");
    let agent = project.agent([
        turn()
            .write("tests/test_sub.c", &main("sub(5, 3) != 2"))
            .append("CMakeLists.txt", &program("test_sub"))
            .append("calc.h", "int sub(int a, int b);\n")
            .append("calc.c", "int sub(int a, int b) { return 0; }\n"),
        turn().replace("calc.c", "return 0", "return a - b"),
        turn().replace("tests/test_add.c", "!= 2", "!= 2 || mul(5, 3) != 15"),
        turn()
            .append("calc.h", "int mul(int a, int b);\n")
            .append("calc.c", "int mul(int a, int b) { return a * b; }\n"),
    ]);
    project.work(&agent, SUB_AND_MUL).exits(0).stdout_has("seen failing: ctest::test_sub");
    assert_eq!(agent.phases(), ["red", "green", "red", "green"]);
    assert_eq!(project.evidence(), ["proved", "proved"]);
    assert_eq!(
        project.committed(),
        "CMakeLists.txt calc.c calc.h tests/test_add.c tests/test_sub.c"
    );
}

#[test]
fn tests_that_only_a_subfolder_enables_and_no_plain_build_makes_are_run() {
    let project = Project::empty();
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nadd_subdirectory(tests)\n";
    let tests = "enable_testing()\nadd_executable(sums EXCLUDE_FROM_ALL sums.c)\n\
                 add_test(NAME adds COMMAND sums)\nadd_test(NAME exists COMMAND test -d /)\n";
    project.write("CMakeLists.txt", lists).write("tests/CMakeLists.txt", tests);
    project.write("tests/sums.c", "int main(void) { return 0; }\n");
    project.run(["check"]).exits(0).stdout_has("2 passed");
    project.write("tests/sums.c", "int main(void) { return 1; }\n");
    project.run(["check"]).stdout_has("1 failed").stdout_has("1 passed");
}
