//! This module reads which packages a manifest asks for. Versions and lock files are not read.

use std::collections::BTreeSet;

use serde_json::Value;

use super::parse_jsonc;

/// A package's name means something only within its registry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Registry {
    Npm,
    PyPi,
    Crates,
    GoModules,
    RubyGems,
    Packagist,
}

/// A manifest is a kind of file that lists a project's dependencies.
#[derive(Clone, Copy)]
pub struct Manifest {
    pub registry: Registry,
    read: fn(&str) -> Option<Vec<String>>,
}

impl Manifest {
    /// Returns the kind of the file at `path`, if it is a manifest.
    pub fn at(path: &str) -> Option<Self> {
        let mut parts = path.rsplit('/');
        let (name, folder) = (parts.next()?, parts.next());
        let lists_requirements = (name.contains("requirements") || folder == Some("requirements"))
            && (name.ends_with(".txt") || name.ends_with(".in"));
        let (registry, read): (_, fn(&str) -> _) = match name {
            "package.json" => (Registry::Npm, package_json),
            "pyproject.toml" => (Registry::PyPi, pyproject),
            "Pipfile" => (Registry::PyPi, pipfile),
            "Cargo.toml" => (Registry::Crates, cargo_toml),
            "go.mod" => (Registry::GoModules, go_mod),
            "Gemfile" => (Registry::RubyGems, gemfile),
            "composer.json" => (Registry::Packagist, composer_json),
            _ if lists_requirements => (Registry::PyPi, requirements),
            _ => return None,
        };
        Some(Self { registry, read })
    }

    /// Returns the packages from outside the project that `text` asks for, or `None` if it does not parse.
    pub fn packages(self, text: &str) -> Option<BTreeSet<String>> {
        (self.read)(text).map(BTreeSet::from_iter)
    }
}

fn package_json(text: &str) -> Option<Vec<String>> {
    let manifest = Some(parse_jsonc(text)).filter(Value::is_object)?;
    let is_local = |version: &Value| {
        let version = version.as_str().unwrap_or_default();
        ["workspace:", "file:", "link:"].iter().any(|start| version.starts_with(start))
    };
    let tables = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
    let all = tables.iter().flat_map(|table| entries(&manifest[table]));
    Some(all.filter(|(_, version)| !is_local(version)).map(|(name, _)| name.clone()).collect())
}

fn composer_json(text: &str) -> Option<Vec<String>> {
    let manifest = Some(parse_jsonc(text)).filter(Value::is_object)?;
    let all = ["require", "require-dev"].iter().flat_map(|table| entries(&manifest[table]));
    // A name with no vendor is PHP itself or one of its extensions.
    Some(all.map(|(name, _)| name.clone()).filter(|name| name.contains('/')).collect())
}

fn cargo_toml(text: &str) -> Option<Vec<String>> {
    let manifest: Value = toml::from_str(text).ok()?;
    let targets = entries(&manifest["target"]).map(|(_, target)| target);
    let owners = [&manifest, &manifest["workspace"]].into_iter().chain(targets);
    let tables = owners.flat_map(|owner| {
        ["dependencies", "dev-dependencies", "build-dependencies"].map(|table| &owner[table])
    });
    let is_external = |source: &Value| source["path"].is_null() && source["workspace"].is_null();
    let external = tables.flat_map(entries).filter(|(_, source)| is_external(source));
    Some(external.map(|(key, source)| source["package"].as_str().unwrap_or(key).into()).collect())
}

fn pyproject(text: &str) -> Option<Vec<String>> {
    let manifest: Value = toml::from_str(text).ok()?;
    let (project, tool) = (&manifest["project"], &manifest["tool"]);
    let groups = [
        &project["optional-dependencies"],
        &manifest["dependency-groups"],
        &tool["pdm"]["dev-dependencies"],
    ];
    let lists = [
        &project["dependencies"],
        &manifest["build-system"]["requires"],
        &tool["uv"]["dev-dependencies"],
    ];
    let lists = groups.into_iter().flat_map(entries).map(|(_, list)| list).chain(lists);
    let listed = lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str);

    let poetry = &tool["poetry"];
    let tables = entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
    let tables = tables.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]);
    let keyed = tables.flat_map(entries).map(|(name, _)| name.as_str());

    // An extra may ask for the project's own other extras.
    let own = project["name"].as_str().and_then(python_package);
    let names = listed.chain(keyed).filter_map(python_package);
    Some(names.filter(|name| name != "python" && Some(name) != own.as_ref()).collect())
}

fn pipfile(text: &str) -> Option<Vec<String>> {
    let manifest: Value = toml::from_str(text).ok()?;
    let all = ["packages", "dev-packages"].iter().flat_map(|table| entries(&manifest[table]));
    Some(all.filter_map(|(name, _)| python_package(name)).collect())
}

fn requirements(text: &str) -> Option<Vec<String>> {
    // What pip-compile or uv has written is a lock file.
    let is_compiled = text.lines().take(5).any(|line| line.contains("autogenerated by"));
    Some(text.lines().filter(|_| !is_compiled).filter_map(python_package).collect())
}

/// Returns the package of a requirement such as `Flask_Login[x]>=1`, spelt as the registry does.
/// An option, a comment and a path have none, and a bare URL has only that of its `#egg=`.
fn python_package(requirement: &str) -> Option<String> {
    let requirement = requirement.trim();
    let egg = requirement.split_once("#egg=").filter(|_| !requirement.starts_with('#'));
    let requirement = egg.map_or(requirement, |(_, name)| name);
    let rest =
        requirement.trim_start_matches(|it: char| it.is_alphanumeric() || "-_.".contains(it));
    let name = &requirement[..requirement.len() - rest.len()];
    (name.starts_with(char::is_alphanumeric) && !rest.starts_with(['/', ':', '+']))
        .then(|| name.to_lowercase().replace(['_', '.'], "-"))
}

fn go_mod(text: &str) -> Option<Vec<String>> {
    let (mut modules, mut block) = (Vec::new(), None);
    for line in text.lines().filter(|line| !line.contains("// indirect")) {
        let code = line.split("//").next().unwrap_or_default().replace('(', " ( ");
        match (block.as_deref(), &Vec::from_iter(code.split_whitespace())[..]) {
            (None, [directive, "("]) => block = Some((*directive).to_owned()),
            (Some(_), [")"]) => block = None,
            (None, ["require", module, _]) | (Some("require"), [module, _]) => {
                modules.push(without_major_version(module.trim_matches('"')).to_owned());
            }
            _ => {}
        }
    }
    Some(modules)
}

/// Returns a Go module's path without its `/v2` or `.v2`.
fn without_major_version(module: &str) -> &str {
    let stem = module.trim_end_matches(|last: char| last.is_ascii_digit());
    let bare = stem.strip_suffix("/v").or(stem.strip_suffix(".v"));
    bare.filter(|_| stem != module).unwrap_or(module)
}

fn gemfile(text: &str) -> Option<Vec<String>> {
    let gem =
        |line: &str| line.trim().strip_prefix("gem ")?.split(['"', '\'']).nth(1).map(Into::into);
    Some(text.lines().filter_map(gem).collect())
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_gives_its_outside_packages() {
        for (path, text, expected) in [
            (
                "web/package.json",
                r#"{"dependencies":{"a":"1","own":"workspace:*"},"devDependencies":{"@s/b":"2"},"scripts":{"c":""}}"#,
                "@s/b a",
            ),
            (
                "Cargo.toml",
                "[dependencies]\na = '1'\nown.path = '..'\nshared.workspace = true\nalias = { package = 'b' }\n\
                 [target.'cfg(unix)'.dev-dependencies.c]\nversion = '1'\n[workspace.dependencies]\nd = '1'",
                "a b c d",
            ),
            (
                "pyproject.toml",
                "[project]\nname = 'own'\ndependencies = ['A_b[x]>=1; os_name == \"nt\"']\n\
                 optional-dependencies.all = ['own[x]', 'c']\n[dependency-groups]\ndev = ['d', { include-group = 'x' }]\n\
                 [tool.poetry]\ndependencies.python = '3'\ngroup.dev.dependencies.e = '1'",
                "a-b c d e",
            ),
            (
                "requirements/dev.txt",
                "# no\n-r base.txt\n-e .\na==1 \\\n  --hash=x\nb @ https://b.invalid\ngit+https://c.invalid#egg=c\nlibs/own",
                "a b c",
            ),
            ("requirements.txt", "# This file was autogenerated by uv\na==1", ""),
            (
                "go.mod",
                "module own\ngo 1.21\nrequire x.invalid/a/v2 v2.0.0\nrequire (\n\tx.invalid/b v1.0.0 // why\n\
                 \tx.invalid/c v1.0.0 // indirect\n)\nexclude (\n\tx.invalid/d v1.0.0\n)",
                "x.invalid/a x.invalid/b",
            ),
            ("Pipfile", "[dev-packages]\nA = '*'", "a"),
            ("Gemfile", "source 'x'\n  gem \"a\", '1'\n# gem 'b'", "a"),
            ("composer.json", r#"{"require":{"php":"8","v/a":"1"}}"#, "v/a"),
        ] {
            let found = Manifest::at(path).unwrap().packages(text).unwrap();
            assert_eq!(Vec::from_iter(found).join(" "), expected, "{path}");
        }
    }
}
