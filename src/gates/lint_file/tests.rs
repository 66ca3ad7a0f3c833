//! These tests use the real parsers and linters, which `tests/run` puts on the PATH.

use tempfile::TempDir;

use super::*;

struct Project {
    folder: TempDir,
    config: Config,
    time: Duration,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs_err::write(folder.path().join(name), text).unwrap();
        }
        Self { folder, config: Config::default(), time: Duration::from_secs(180) }
    }

    fn with_node_modules(self) -> Self {
        let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/node/node_modules");
        fs_err::os::unix::fs::symlink(tools, self.folder.path().join("node_modules")).unwrap();
        self
    }

    fn with_command(self, line: &str) -> Self {
        Self { config: Config { lint_file: Some(line.into()), ..Config::default() }, ..self }
    }

    fn lint(&self, file: &str, text: &str) -> Lint {
        let root = self.folder.path();
        let before = root.read_dir().unwrap().count();
        let lint = lint_file(root, &root.join(file), text, &self.config, self.time);
        assert_eq!(root.read_dir().unwrap().count(), before, "it wrote in the project");
        lint
    }

    #[track_caller]
    fn passes(&self, file: &str, text: &str) {
        assert_eq!(self.lint(file, text), Lint::Clean, "{file}: {text}");
    }

    #[track_caller]
    fn denies(&self, file: &str, text: &str, part: &str) {
        let lint = self.lint(file, text);
        assert!(matches!(&lint, Lint::SyntaxError(output) if output.contains(part)), "{lint:?}");
    }

    #[track_caller]
    fn finds(&self, file: &str, text: &str, part: &str) {
        let lint = self.lint(file, text);
        assert!(matches!(&lint, Lint::Findings(output) if output.contains(part)), "{lint:?}");
    }
}

#[test]
fn each_language_s_parser_catches_syntax_errors() {
    let project = Project::with(&[]);
    project.denies("new/a b.py", "x = 1\ndef f(:\n", "new/a b.py:2:7: SyntaxError");
    project.denies("a.js", "export const a = (1;\n", "Unexpected token ';'");
    project.denies("a.js", "export const a = ('a@b.c';\n", "Unexpected token ';'");
    project.denies("a.py", "return 1\n", "outside function");
    project.denies("src/a.rs", "fn a( {\n", "src/a.rs:1:");
    project.denies("a.go", "package a\nfunc {\n", "a.go:2:6");
    let project = project.with_node_modules();
    project.denies("src/a.ts", "const a: number = (1;\n", "src/a.ts(1,21): error TS1005");
    project.denies("a.js", "export const A = () => <a></b>;\n", "closing tag");
}

#[test]
fn valid_code_is_never_a_syntax_error() {
    let project = Project::with(&[(".python-version", "3.99\n")]);
    project.passes("a.py", "type Pair[T] = tuple[T, T]\n");
    project.passes("a.js", "import a from './missing.js';\nawait a();\n");
    project.passes("a.js", "#!/usr/bin/env node\nwith (a) { return 010; }\n");
    project.passes("a.js", "export const A = () => <a>it's</a>;\n");
    project.passes("a.js", "class A { constructor(@tag b) {} }\n");
    project.passes("a.js", "@tag\nclass A {}\n");
    project.passes("a.js", "// @flow\nconst a: number = 1;\n");
    project.passes("a.ts", "enum A { B }\n");
    project.passes("a.rs", "mod missing;\nfn a() { if let Some(b) = c && b {} }\n");
    project.passes("a.rs", "fn a() { let (gen, async) = (1, 2); }\n");
    project.passes("a.go", "package a\nfunc  A[T any]() {}\n");
    project.passes("a.md", "def f(:\n");
    project.passes("../outside.go", "func {");
    let project = project.with_node_modules();
    project.passes("a.tsx", "import B from 'b';\nexport const A = <T,>(p: T) => <B {...p} />;\n");
    project.passes("a.ts", "const a: string = <any>missing satisfies 1;\n");
}

#[test]
fn only_a_write_that_breaks_working_code_is_denied() {
    let project = Project::with(&[("broken.py", "def f(:\ndef g(:\n"), ("sound.py", "x = 1\n")]);
    project.finds("broken.py", "def f(): pass\ndef g(:\n", "broken.py:2:");
    project.finds("tests/fixtures/bad.py", "x = (\n", "bad.py:1:");
    project.denies("sound.py", "x = (\n", "sound.py:1:");
}

#[test]
fn the_project_s_linter_gives_findings() {
    Project::with(&[]).passes("a.py", "import os\n");
    let eslint = "module.exports = [{ rules: { 'no-undef': 'error' } }];";
    let ruff = "fix = true\nexclude = ['made']\nlint.select = ['F']";
    let project = Project::with(&[("ruff.toml", ruff), ("eslint.config.cjs", eslint)]);
    let project = project.with_node_modules();
    project.finds("new/a.py", "import os\n", "new/a.py:1:8: F401");
    project.passes("made/a.py", "import os\n");
    project.finds("a.js", "missing();\n", "no-undef");
    project.finds("a.js", "export const A = <a />;\n", "Parsing error");
}

#[test]
fn a_configured_command_gets_the_path_as_text() {
    for line in ["sh -n {file}", "sh -n '{file}'", "sh -n \"{file}\""] {
        let project = Project::with(&[("broken.sh", "if then\n")]).with_command(line);
        project.passes("it's $(touch x) \"a\".sh", "echo a\n");
        project.denies("bin/it's $(touch x).sh", "if then\n", "bin/it's $(touch x).sh");
        project.finds("broken.sh", "fi\n", "broken.sh");
        project.finds("notes.md", "if then\n", "notes.md");
    }
    Project::with(&[]).with_command("! grep TODO {file}").finds("a.py", "# TODO\n", "# TODO");
    Project::with(&[]).with_command("").passes("a.py", "def f(:\n");
}

#[test]
fn a_missing_or_slow_linter_lets_the_write_through() {
    Project::with(&[]).with_command("./missing {file}").passes("a.sh", "if then\n");
    let hurried = Project { time: Duration::from_millis(50), ..Project::with(&[]) };
    hurried.with_command("sleep 60; sh -n {file}").passes("a.sh", "if then\n");
}
