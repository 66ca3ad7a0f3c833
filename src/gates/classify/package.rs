//! This module explains an import that failed: what it names is still to be written, was never
//! declared, or is not installed.

use std::path::Path;

use super::{Case, missing, python};
use crate::model::{Cause, MissingKind, Unit};
use crate::text;

pub fn suspect(case: &Case) -> Option<Cause> {
    let suspicions =
        [python::module, python::pytest_plugin, node_module, ruby_gem, unfetched, shared_library];
    suspicions.into_iter().find_map(|suspect| suspect(case))
}

pub fn not_installed(name: &str, manifest: &Path, remedy: &str) -> Cause {
    let evidence = format!("{} declares {name}, but it is not installed", manifest.display());
    missing(MissingKind::Package, name, evidence, remedy.to_owned())
}

fn node_module(case: &Case) -> Option<Cause> {
    if !case.mentions(&[
        "Cannot find",
        "Failed to",
        "not be found",
        "not found",
        "Could not locate",
    ]) {
        return None;
    }
    let request = case.capture(pattern!(
        r#"Cannot find (?:module|package|dependency) ['"]([^'"]+)"#,
        r#"|Failed to resolve import "([^"]+)"#,
        r"|Failed to load url (\S+)|Test environment (\S+) cannot be found|Preset (\S+) not found",
        r"|Module (\S+) in the \w+ option was not found|Could not locate module (\S+) mapped",
    ))?;
    if request.starts_with(['.', '/', '#', '~', '$']) || request.starts_with("@/") {
        return Some(Cause::Unwritten);
    }
    let parts = if request.starts_with('@') { 2 } else { 1 };
    let name = request.split('/').take(parts).collect::<Vec<_>>().join("/");
    let importer = case.file.or_else(|| Some(&case.own_frames().next()?.file));
    let manifests = || case.project.files_named(|file| file == "package.json");
    let installed = case.project.nearest(&format!("node_modules/{name}"), importer).next();
    let is_own = manifests().any(|manifest| case.project.json(manifest)["name"] == name.as_str());
    if installed.is_some() || case.is_raised_on_purpose() {
        return Some(if is_own { Cause::Unwritten } else { Cause::Broken });
    }
    let declaring = manifests().find(|manifest| {
        let json = case.project.json(manifest);
        let lists = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        lists.iter().any(|list| json[list].get(&name).is_some())
    });
    let scope = request.split('/').next()?;
    let configures = |file: &str| file.contains("config") && !file.ends_with(".md");
    let is_alias = case.project.nearest(&name, importer).next().is_some()
        || case.project.files_named(configures).any(|config| {
            let source = case.project.source(config);
            ['"', '\'', '^'].iter().any(|lead| source.contains(&format!("{lead}{scope}")))
        });
    Some(match declaring {
        Some(manifest) => not_installed(&name, manifest, "run `npm install`, or its equal"),
        None if is_own || is_alias => Cause::Unwritten,
        None => Cause::Broken,
    })
}

/// Recognises a gem that Bundler lacks. It finds that out before any test runs.
fn ruby_gem(case: &Case) -> Option<Cause> {
    if !case.mentions(&["Could not find"]) {
        return None;
    }
    let name = case.capture(pattern!(r"Could not find (?:gem '([\w.-]+)|([\w.-]+?)-\d[\d.]+)"))?;
    let is_manifest = |file: &str| file.starts_with("Gemfile") || file.ends_with(".gemspec");
    let mut manifests = case.project.files_named(is_manifest);
    let manifest = manifests.find(|it| text::has_whole(&case.project.source(it), name))?;
    Some(not_installed(name, manifest, "run `bundle install`"))
}

/// Recognises a dependency that Cargo or Go could not fetch. They get what is declared by
/// themselves, unless they cannot reach it.
fn unfetched(case: &Case) -> Option<Cause> {
    let out_of_reach =
        ["offline", "GOPROXY=off", "failed to download", "Could not resolve", "dial tcp", "onnect"];
    if !case.mentions(&out_of_reach) {
        return None;
    }
    let by_cargo = case.capture(pattern!(
        r"no matching package named `([^`]+)|failed to get `([^`]+)` as a dep",
        r"|failed to download `([\w-]+)|searched package name: `([^`]+)",
    ));
    let by_go = || case.capture(pattern!(r"(?m)(?:^go: |: )([\w.-]+\.[a-z]+/[\w./-]+)@v\d"));
    let name = by_cargo.or_else(by_go).map(str::to_owned).or_else(|| go_module_imported(case))?;
    let mut manifests =
        case.project.files_named(|file| ["Cargo.toml", "Cargo.lock", "go.mod"].contains(&file));
    let manifest = manifests.find(|manifest| case.project.source(manifest).contains(&name))?;
    let remedy = "with the network at hand, run `cargo fetch` or `go mod download`";
    Some(not_installed(&name, manifest, remedy))
}

/// Returns the module of the import that the error points at. Go may not name it otherwise.
fn go_module_imported(case: &Case) -> Option<String> {
    let frame = case.own_frames().next().filter(|_| case.unit != Unit::Test)?;
    let import = case.project.lines_up_to(frame, 1);
    let required = case.project.source(&case.project.nearest("go.mod", Some(&frame.file)).next()?);
    let mut modules = pattern!(r"(\S+) v\d").captures_iter(&required).map(|it| it[1].to_owned());
    modules.find(|module| import.contains(&format!("\"{module}")))
}

fn shared_library(case: &Case) -> Option<Cause> {
    if !case.mentions(&["shared object", "not loaded", "find -l", "library"])
        || case.is_raised_on_purpose()
    {
        return None;
    }
    let name = case.capture(pattern!(
        r"([\w.+/-]+): cannot open shared object file|Library not loaded: (\S+)",
        r"|(?:cannot find|unable to find library|library not found for) -l([\w.+-]*\w)",
        r"|The system library `([^`]+)` required by crate",
    ))?;
    let file_name = name.rsplit('/').next()?;
    let stem = file_name.trim_start_matches("lib").split('.').next()?;
    let has_stem = |file: &str| file.trim_start_matches("lib").split('.').next() == Some(stem);
    let is_wrapper = |file: &str| [".py", ".js", ".go"].iter().any(|it| file.ends_with(it));
    let is_built_here = name.starts_with('.')
        || Path::new(name).starts_with(case.project.root)
        || case.project.files_named(|file| has_stem(file) && !is_wrapper(file)).next().is_some();
    (!is_built_here).then(|| {
        let evidence =
            format!("the library {name} was not found, and the project does not build it");
        missing(
            MissingKind::Package,
            name,
            evidence,
            format!("install the system package with {name}"),
        )
    })
}
