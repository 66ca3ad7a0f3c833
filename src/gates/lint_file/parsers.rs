//! This module asks each language's own parser.

use super::{EditedFile, Parsed, ToolOutput, job_in};
use crate::ecosystems::Language;
use crate::gates::detect::python_tools::{Environment, system_python};
use crate::gates::project_dir::ProjectDir;

pub fn parse(target: &EditedFile, text: &str) -> Parsed {
    let parsed = match Language::of(target.extension()) {
        Some(Language::Python) => python(target, text),
        Some(Language::JavaScript) if target.extension() != "jsx" => javascript(target, text),
        Some(Language::JavaScript | Language::TypeScript) => typescript(target, text),
        Some(Language::Rust) => rust(target, text),
        Some(Language::Go) => go(target, text),
        _ => None,
    };
    parsed.unwrap_or(Parsed::Unknown)
}

/// Returns the verdict of a tool that calls its input `stdin` and points into it only for a syntax
/// error.
fn verdict(target: &EditedFile, output: &ToolOutput, stdin: &str) -> Option<Parsed> {
    if output.code == 0 {
        return Some(Parsed::Valid);
    }
    let points_into_it = output.stderr.contains(&format!("{stdin}:"));
    points_into_it.then(|| Parsed::Invalid(output.stderr.replace(stdin, &target.shown())))
}

/// Returns `Valid` if any dialect says so, or else the verdict of the likeliest, which comes first.
fn in_any(mut verdicts: impl Iterator<Item = Option<Parsed>>) -> Option<Parsed> {
    let likeliest = verdicts.next()??;
    if likeliest == Parsed::Valid {
        return Some(likeliest);
    }
    verdicts.find(|other| !matches!(other, Some(Parsed::Invalid(_)))).unwrap_or(Some(likeliest))
}

fn python(target: &EditedFile, text: &str) -> Option<Parsed> {
    let dir = &target.nearest;
    let python = match Environment::of(dir) {
        Environment::Virtual(bin) => format!("{bin}/python"),
        _ => system_python().to_owned(),
    };
    let job = job_in(dir, &python).args(["-I", "-S", "-Wignore", "-c", include_str!("parse.py")]);
    verdict(target, &target.run_tool(job.args(python_version(dir)).stdin(text))?, "<stdin>")
}

/// Returns the oldest Python that the project says it needs.
fn python_version(dir: &ProjectDir) -> Option<String> {
    let version = |text: &str| {
        let (_, minor) = text.split_once("3.")?;
        minor.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    let declared = |dir: ProjectDir| {
        let manifest = dir.toml("pyproject.toml");
        let keys = ["/project/requires-python", "/tool/poetry/dependencies/python"];
        let required = keys.into_iter().find_map(|key| manifest.pointer(key)?.as_str());
        version(&dir.read(".python-version")).max(required.and_then(version))
    };
    dir.upwards().find_map(declared).map(|minor| minor.to_string())
}

fn javascript(target: &EditedFile, text: &str) -> Option<Parsed> {
    // Projects write these in .js files for a compiler, or for a newer Node.
    const BEYOND_NODE: [&str; 12] = [
        "Unexpected token '<'",
        "Invalid regular expression",
        "\n@",
        "\t@",
        " @",
        "(@",
        "using ",
        "accessor ",
        " with {",
        " assert {",
        "import defer ",
        "import source ",
    ];
    let check = |kind| {
        let job = job_in(&target.nearest, "node").env_remove("NODE_OPTIONS");
        let job = job.args(["--no-warnings", "--check", "--input-type", kind]).stdin(text);
        let mut output = target.run_tool(job)?;
        output.stderr.truncate(output.stderr.find("\n    at ").unwrap_or(output.stderr.len()));
        verdict(target, &output, "[stdin]")
    };
    let is_flow = text.contains("@flow") || target.nearest.path_to(".flowconfig").is_some();
    match in_any(["module", "commonjs"].into_iter().map(check))? {
        Parsed::Invalid(_) if is_flow => None,
        Parsed::Invalid(message) if BEYOND_NODE.iter().any(|sign| message.contains(sign)) => {
            typescript(target, text)
        }
        parsed => Some(parsed),
    }
}

fn typescript(target: &EditedFile, text: &str) -> Option<Parsed> {
    // Listing the files parses them, and stops short of checking types.
    const ONLY_PARSE: &str = "--listFilesOnly --noResolve --noLib --allowJs --jsx preserve --target esnext --pretty false";
    let tsc = target.nearest.path_to("node_modules/.bin/tsc")?;
    let copy = target.copy(text)?;
    let job = job_in(&target.nearest, &tsc).dir(copy.path()).args(ONLY_PARSE.split(' '));
    let output = target.run_tool(job.arg(copy.path().join(target.name)))?;
    // TS8000 and up are about types in a JavaScript file, which Babel and Flow allow.
    let is_syntax = |line: &&str| line.contains("): error TS") && !line.contains("error TS8");
    let errors = output.stdout.lines().filter(is_syntax).filter_map(|line| {
        Some(format!("{}{}\n", target.shown(), line.split_once(target.name)?.1))
    });
    match errors.collect::<String>() {
        errors if errors.is_empty() => (output.code == 0).then_some(Parsed::Valid),
        errors => Some(Parsed::Invalid(errors)),
    }
}

fn rust(target: &EditedFile, text: &str) -> Option<Parsed> {
    let check = |edition| {
        let job = job_in(&target.nearest, "rustfmt").env("RUSTUP_AUTO_INSTALL", "0");
        let output =
            target.run_tool(job.args(["--color", "never", "--edition", edition]).stdin(text))?;
        // rustfmt fails in this way on code that it parsed and could not lay out.
        if output.stderr.contains("error[internal]") {
            return Some(Parsed::Valid);
        }
        verdict(target, &output, "<stdin>")
    };
    // A rustfmt that is older than an edition gives no verdict on it.
    in_any(["2024", "2021", "2015"].into_iter().map(check).skip_while(Option::is_none))
}

fn go(target: &EditedFile, text: &str) -> Option<Parsed> {
    let output = target.run_tool(job_in(&target.nearest, "gofmt").arg("-l").stdin(text))?;
    verdict(target, &output, "<standard input>")
}
