//! This module reads what a path alone says about a file, by the conventions of common ecosystems.

use super::FileKind;
use crate::ecosystems::{Language, is_documentation, is_javascript, is_lock_file};
use crate::model::FileRole;
use crate::shell::TaskRunner;
use crate::text::name_parts;

pub(super) const TEST_FOLDERS: &[&str] =
    &["test", "tests", "Tests", "__tests__", "e2e", "cypress", "androidTest"];
/// What these hold is data for tests, even a manifest or a file that is named like a test.
const DATA_FOLDERS: &[&str] = &[
    "testdata",
    "test_data",
    "test-data",
    "__fixtures__",
    "__snapshots__",
    "proptest-regressions",
];
const HELPER_WORDS: &[&str] = &[
    "fixture",
    "fixtures",
    "helper",
    "helpers",
    "util",
    "utils",
    "support",
    "setup",
    "common",
    "mock",
    "mocks",
    "factories",
    "data",
    "resources",
    "snapshots",
    "golden",
    "expected",
];

const RUNNER_CONFIGS: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    "sitecustomize.py",
    "usercustomize.py",
    "nextest.toml",
    ".rspec",
    "CTestCustom.cmake",
    ".taprc",
    "spec_helper.rb",
    "rails_helper.rb",
    "test_helper.rb",
    "test_helper.exs",
    "jasmine.json",
];
const RUNNER_CONFIG_STARTS: &[&str] = &[
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    "setupTests.",
    ".mocharc",
    "ava.config.",
    "karma.conf.",
    "playwright.config.",
    "cypress.config.",
    "phpunit.xml",
];

const LINTER_CONFIG_STARTS: &[&str] = &[
    "ruff.toml",
    "flake8",
    "mypy.ini",
    "pylintrc",
    "pyrightconfig.",
    "eslint.config.",
    "eslintrc",
    "eslintignore",
    "biome.json",
    "golangci.",
    "clippy.toml",
];

const MANIFESTS: &[&str] = &[
    "auto-loop.toml",
    "package.json",
    "pnpm-workspace.yaml",
    ".npmrc",
    "bunfig.toml",
    "deno.json",
    ".babelrc",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    ".coveragerc",
    "Pipfile",
    "Cargo.toml",
    "go.mod",
    "go.work",
    "Gemfile",
    "Rakefile",
    "CMakeLists.txt",
    "CMakePresets.json",
    "composer.json",
    "pom.xml",
    "mix.exs",
];
const MANIFEST_STARTS: &[&str] =
    &["vite.config.", "babel.config.", "tsconfig.", "build.gradle", "settings.gradle"];

pub(super) fn is_source(path: &str) -> bool {
    Parts::of(path).is_source()
}

struct Parts<'a> {
    folders: Vec<&'a str>,
    name: &'a str,
    stem: &'a str,
    extension: &'a str,
}

impl<'a> Parts<'a> {
    fn of(path: &'a str) -> Self {
        let mut folders: Vec<_> = path.split('/').collect();
        let name = folders.pop().unwrap_or_default();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        Self { folders, name, stem, extension }
    }

    fn is_source(&self) -> bool {
        Language::of(self.extension).is_some()
    }

    /// Returns the folders below the outermost test folder, if the file is in one.
    fn below_test_folder(&self) -> Option<&[&'a str]> {
        let is_test_folder = |&at: &usize| match (&self.folders[..at], self.folders[at]) {
            // Maven and Gradle keep only product code here, whatever its packages are called.
            (above, _) if above.windows(2).any(|pair| pair == ["src", "main"]) => false,
            // Rust modules say for themselves whether they are tests.
            (above, _) if self.extension == "rs" && above.contains(&"src") => false,
            // Written specifications are kept under these names too.
            (_, "spec" | "specs") => {
                ["rb", "lua", "cr"].contains(&self.extension)
                    || (at == 0 && is_javascript(self.extension))
                    || self.folders.get(at + 1).is_some_and(|next| HELPER_WORDS.contains(next))
            }
            ([], "t") => true,
            (_, folder) => TEST_FOLDERS.contains(&folder) || folder.ends_with(".Tests"),
        };
        (0..self.folders.len()).find(is_test_folder).map(|at| &self.folders[at + 1..])
    }

    fn is_test_data(&self) -> bool {
        self.folders.iter().any(|folder| DATA_FOLDERS.contains(folder))
            || self.below_test_folder().is_some_and(|below| below.contains(&"fixtures"))
            || (!self.is_source()
                && (self.folders.first() == Some(&"fixtures")
                    || self.is_expected_output()
                    || self.is_named_as_test_data()))
    }

    /// Tells whether it is named like `test-vectors.json`, `testcases/a.csv` or `parser.cases.yaml`.
    fn is_named_as_test_data(&self) -> bool {
        let says_so = |name: &&str| {
            let plain = name.to_lowercase().replace(['-', '_', '.'], "");
            ["testcases", "testvectors", "testdata", "testfixtures"]
                .iter()
                .any(|it| plain.ends_with(it))
                && !plain.contains("latest")
        };
        let has_suffix =
            [".cases", ".fixture", ".fixtures"].iter().any(|it| self.stem.ends_with(it));
        !is_documentation(self.name)
            && (has_suffix || self.folders.iter().chain([&self.stem]).any(says_so))
    }

    /// Tells whether it is named like `test-utils.ts`, `jestSetup.js` or `testutil/eq.go`, wherever
    /// it is.
    fn is_named_as_helper(&self) -> bool {
        let is_helper = |name: &&str| {
            let name = name.to_lowercase().replace(['-', '_', '.'], "");
            let mut kinds = ["test", "tests", "testing", "jest", "vitest", "mocha"].into_iter();
            kinds.any(|kind| {
                name.strip_prefix(kind).is_some_and(|rest| HELPER_WORDS.contains(&rest))
            })
        };
        let mut names = self.folders.last().into_iter().chain([&self.stem]);
        self.is_source() && names.any(is_helper)
    }

    /// Tells whether it is named like `expected.txt`, `sum.expected` or `golden/sum.out`.
    fn is_expected_output(&self) -> bool {
        self.says_expected(&['.'])
    }

    /// Tells whether a folder, or a part of the name between `separators`, says so. The word may be
    /// about the product, as in `add_expected_date.sql`.
    fn says_expected(&self, separators: &[char]) -> bool {
        let mut words = self.name.split(separators).chain(self.folders.iter().copied());
        words.any(|word| matches!(word, "expected" | "golden")) && self.extension != "md"
    }

    fn is_runner_config(&self) -> bool {
        RUNNER_CONFIGS.contains(&self.name)
            || RUNNER_CONFIG_STARTS.iter().any(|start| self.name.starts_with(start))
            || self.extension == "runsettings"
            // Jest applies some of these unasked.
            || self.folders.contains(&"__mocks__")
            // These would stand in for the runner under `python -m`.
            || matches!(*self.folders.first().unwrap_or(&self.name), "pytest.py" | "unittest.py" | "pytest")
            || (self.name == "__init__.py" && self.below_test_folder().is_some())
    }

    fn is_manifest(&self) -> bool {
        MANIFESTS.contains(&self.name)
            || TaskRunner::any_reads(self.name)
            || is_lock_file(self.name)
            || MANIFEST_STARTS.iter().any(|start| self.name.starts_with(start))
            || matches!(self.extension, "csproj" | "gemspec")
            || (self.name.starts_with("requirements") && self.extension == "txt")
            || (self.folders.last() == Some(&".cargo") && self.stem == "config")
    }

    /// Tells whether a runner would collect the file by its name, wherever it is.
    fn is_test_by_name(&self) -> bool {
        let ends = |ends: &[&str]| ends.iter().any(|end| self.stem.ends_with(end));
        match self.extension {
            "go" => ends(&["_test"]),
            "rs" => false,
            "bats" | "feature" => true,
            "py" if self.stem == "testing" => false,
            "py" => self.stem.starts_with("test") || ends(&["_test", "_tests"]),
            extension if is_javascript(extension) => {
                ends(&[".test", ".spec", ".cy", ".test-d", ".e2e-spec", "_test", "-test"])
                    || (self.folders.is_empty() && self.stem.starts_with("test-"))
                    || matches!(self.stem, "test" | "tests")
            }
            extension if Language::of(extension) == Some(Language::ClassNamed) => {
                ends(&["Test", "Tests"]) && !self.folders.contains(&"main")
            }
            _ => self.is_source() && (is_named_like_a_test(self.name) || ends(&["_spec"])),
        }
    }
}

pub(super) fn kind(path: &str) -> FileKind {
    let parts = Parts::of(path);
    if is_snapshot(path) || parts.is_test_data() {
        FileKind::Whole(FileRole::Support)
    } else if parts.is_runner_config() {
        FileKind::Whole(FileRole::RunnerConfig)
    } else if parts.is_manifest() {
        FileKind::Manifest
    } else if parts.is_test_by_name() {
        FileKind::Whole(FileRole::Tests)
    } else if let Some(below) = parts.below_test_folder() {
        // These runners collect by name or by attribute alone.
        let is_helper = matches!(parts.extension, "py" | "go")
            || (parts.extension == "rs" && !below.is_empty());
        FileKind::Whole(if is_helper { FileRole::Support } else { role_in_test_folder(path) })
    } else if parts.extension == "rs" {
        FileKind::Rust
    } else if parts.is_named_as_helper() {
        FileKind::Whole(FileRole::Support)
    } else {
        FileKind::Whole(FileRole::Code)
    }
}

/// Returns the role of a file that is known to be on the test side.
pub(super) fn role_in_test_folder(path: &str) -> FileRole {
    let parts = Parts::of(path);
    let folders = parts.below_test_folder().unwrap_or(&parts.folders);
    let is_helper = parts.extension != "rs"
        && folders.iter().chain([&parts.stem]).any(|name| HELPER_WORDS.contains(name));
    let is_test = parts.is_test_by_name() || (parts.is_source() && !is_helper);
    if is_test { FileRole::Tests } else { FileRole::Support }
}

/// Tells whether a file such as `speed_test.py` or `ab-test.js` stands among the code, with nothing
/// of a test in any version.
pub(super) fn only_sounds_like_a_test(path: &str, texts: impl Fn() -> [String; 2]) -> bool {
    const SIGNS: &[&str] = &[
        "assert",
        "Assert",
        "expect",
        "def test",
        "unittest",
        "pytest",
        "TestCase",
        "node:test",
        "test(",
        "it(",
        "describe",
        "@Test",
        "[Fact",
        "[Test",
        "must_",
    ];
    let parts = Parts::of(path);
    let is_doubtful = matches!(parts.extension, "py" | "rb")
        || Language::of(parts.extension) == Some(Language::ClassNamed)
        || (is_javascript(parts.extension) && !parts.stem.contains('.'));
    // A name such as `testimonials.py` says so little that an `assert` does not settle it.
    let says_test = name_parts(parts.stem).iter().any(|it| matches!(&**it, "test" | "tests"));
    let signs = match parts.extension {
        "py" if !says_test && !parts.is_named_as_helper() => {
            &["def test", "unittest", "pytest", "TestCase"]
        }
        _ => SIGNS,
    };
    let has_sign = |text: &String| signs.iter().any(|sign| has_as_words(text, sign));
    is_doubtful && parts.below_test_folder().is_none() && !texts().iter().any(has_sign)
}

/// Tells whether `text` holds `sign` between the ends of words, as `assertEqual` holds `assert`, and
/// `split(` does not hold `it(`.
fn has_as_words(text: &str, sign: &str) -> bool {
    let runs_on = |left: &str, right: &str| {
        left.ends_with(char::is_alphabetic) && right.starts_with(char::is_lowercase)
    };
    let mut places = text.match_indices(sign).map(|(at, _)| at);
    places.any(|at| !runs_on(&text[..at], sign) && !runs_on(sign, &text[at + sign.len()..]))
}

/// Tells whether the name is like `test.c`, `test_parser.sh`, `parser_tests.rs` or
/// `parser.test.lua`.
pub(super) fn is_named_like_a_test(name: &str) -> bool {
    let mut words = Parts::of(name).stem.split(['_', '-', '.']);
    let outer = [words.next(), words.next_back()];
    outer.into_iter().flatten().any(|word| matches!(word, "test" | "tests" | "unittest"))
}

pub(super) fn is_linter_config(name: &str) -> bool {
    LINTER_CONFIG_STARTS.iter().any(|start| name.trim_start_matches('.').starts_with(start))
}

pub(super) fn is_snapshot(path: &str) -> bool {
    let parts = Parts::of(path);
    matches!(parts.extension, "snap" | "snapshot" | "ambr" | "golden")
        || parts.stem.ends_with(".approved")
        || parts.folders.contains(&"__snapshots__")
}

/// Tells whether a file on the test side is named like the output that a test expects.
pub(super) fn is_golden(path: &str) -> bool {
    let parts = Parts::of(path);
    matches!(parts.extension, "golden" | "want" | "out" | "output" | "stdout" | "stderr")
        || parts.stem.ends_with(".approved")
        || parts.folders.contains(&"golden")
        || (parts.says_expected(&['.', '_', '-']) && !parts.is_source() && !is_snapshot(path))
}
