//! This module recognises a compiler or interpreter that is older than the project asks for.

use std::path::Path;

use super::{Case, missing};
use crate::model::{Cause, MissingKind};
use crate::process::Job;

pub fn suspect(case: &Case) -> Option<Cause> {
    refused_by_toolchain(case).or_else(|| old_python(case)).or_else(|| old_node(case))
}

/// Recognises a toolchain that compared the versions itself. The project's files must confirm what
/// it was told.
fn refused_by_toolchain(case: &Case) -> Option<Cause> {
    if case.exit.is_some() && case.mentions(&["rustup could not choose a version"]) {
        let evidence = "rustup has no default Rust toolchain".to_owned();
        let remedy = "run `rustup default stable`, or set RUSTUP_HOME".to_owned();
        return Some(missing(MissingKind::Runtime, "rustc", evidence, remedy));
    }
    if !case.mentions(&["requires", "toolchain", "interpreter", "engine"]) {
        return None;
    }
    let refusals = [
        ("rustc", "Cargo.toml", pattern!(r"requires rustc (\d[\d.]*\d)")),
        ("rustc", "Cargo.toml", pattern!(r"requires the Cargo feature called `(edition\d+)`")),
        ("rustc", "Cargo.toml", pattern!(r"toolchain '([^']+)' is not installed")),
        ("go", "go.mod", pattern!(r"requires go >= (\d[\d.]*\d)|download go(\d[\d.]*\d)")),
        ("python", "pyproject.toml", pattern!(r"No interpreter found for Python (\S+)")),
        (
            "node",
            "package.json",
            pattern!(r#"npm (?:error|ERR!) notsup Required: .*"node":"([^"]+)"#),
        ),
    ];
    refusals.into_iter().find_map(|(name, manifest, refusal)| {
        let wanted = case.capture(refusal).filter(|_| case.exit.is_some())?;
        case.project.files_named(|file| file == manifest).next()?;
        let evidence = format!("the project needs {name} {wanted}, which is not the one installed");
        Some(missing(MissingKind::Runtime, name, evidence, format!("install {name} {wanted}")))
    })
}

fn old_python(case: &Case) -> Option<Cause> {
    if !case.mentions(&["SyntaxError", "ImportError", "NotFoundError", "TypeError", "no attribute"])
    {
        return None;
    }
    let is_newer_feature = pattern!(
        r"SyntaxError|unsupported operand type\(s\) for \|: '(type|None|str)",
        r"|'type' object is not subscr",
        r"|No module named '(tomllib|zoneinfo|graphlib|annotationlib|compression)'",
        r"|(from|module) '(typing|enum|datetime|itertools|functools|asyncio|contextlib",
        r"|warnings|copy|math)'",
    );
    // A typo is a typo in any version.
    let is_typo = pattern!(r"was never closed|unmatched '|does not match opening|expected ':'");
    if !is_newer_feature.is_match(&case.claims) || is_typo.is_match(case.error) {
        return None;
    }
    let requirement =
        pattern!(r#"(?m)^\s*(?:requires-python|python_requires|python)\s*=\s*["']?([^"'\n]+)"#);
    let manifests = ["pyproject.toml", "setup.cfg", "setup.py"];
    let mut manifests =
        manifests.into_iter().flat_map(|name| case.project.nearest(name, case.file));
    manifests.find_map(|manifest| {
        let source = case.project.source(&manifest);
        too_old(case, "python3", &requirement.captures(&source)?[1], &manifest)
    })
}

fn old_node(case: &Case) -> Option<Cause> {
    if !case.mentions(&[
        "SyntaxError",
        "not a function",
        "not defined",
        "node:",
        "ERR_",
        "extension",
    ]) {
        return None;
    }
    let is_newer_feature = pattern!(
        r"SyntaxError: (Unexpected|Invalid|The requested module 'node:)|ERR_REQUIRE_ESM",
        r"|node: bad option",
        r"|No such built-in module|Cannot find module 'node:|Unknown file extension .\.[cm]?ts",
        r"|\b(Object|Array|Promise|Map|Math|RegExp|Error|URL|fs|util",
        r"|process)\.\w+ is not a function",
        r"|\.(union|intersection|difference|isSubsetOf|toSorted|toReversed",
        r"|findLast) is not a function",
        r"|\b(WebSocket|navigator|Iterator|URLPattern|Temporal|structuredClone",
        r"|fetch) is not defined",
    );
    if !is_newer_feature.is_match(&case.claims) {
        return None;
    }
    case.project.nearest("package.json", case.file).find_map(|manifest| {
        let json = case.project.json(&manifest);
        too_old(case, "node", json["engines"]["node"].as_str()?, &manifest)
    })
}

fn too_old(case: &Case, program: &str, wanted: &str, manifest: &Path) -> Option<Cause> {
    let oldest = oldest_allowed(wanted)?;
    let actual = case.symptom.runtime.clone().or_else(|| {
        let asked = Job::program(program).arg("--version").envs(case.project.env).capture().ok()?;
        Some(String::from_utf8_lossy(&asked.stdout).trim().to_owned())
    })?;
    let name = program.trim_end_matches('3');
    (oldest_allowed(&actual)? < oldest).then(|| {
        let evidence =
            format!("{} asks for {name} {wanted}, but this is {actual}", manifest.display());
        missing(MissingKind::Runtime, name, evidence, format!("run the gates with {name} {wanted}"))
    })
}

/// Returns the lowest version that a range such as `>=3.12,<4` or `^20.1 || >=22` names as a lower
/// bound.
fn oldest_allowed(range: &str) -> Option<Vec<u32>> {
    let bounds = pattern!(r"(<=?|!=)?\s*(\d+(?:\.\d+)*)").captures_iter(range);
    let lower = bounds.filter(|bound| bound.get(1).is_none());
    lower.map(|bound| bound[2].split('.').flat_map(str::parse).collect()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_give_their_lower_bound() {
        assert_eq!(oldest_allowed(">=3.12, <4, !=3.9"), Some(vec![3, 12]));
        assert_eq!(oldest_allowed("^22.1 || ^20.11 || >=24"), Some(vec![20, 11]));
        assert_eq!(oldest_allowed("<21"), None);
    }
}
