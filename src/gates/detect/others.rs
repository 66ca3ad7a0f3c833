//! This module detects the ecosystems in which one plain command is the rule.

use super::{Found, Lint, ProjectDir, Test};
use crate::ecosystems::parse_jsonc;

pub fn deno(dir: &ProjectDir) -> Option<Found> {
    let file = ["deno.json", "deno.jsonc"].into_iter().find(|file| dir.has(file))?;
    let settings = parse_jsonc(&dir.read(file));
    let has_task = settings["tasks"]["test"].as_str().is_some_and(super::script::only_checks);
    let test = if has_task { "deno task test" } else { "deno test" };
    let lint = settings.get("lint").map(|_| "deno lint".to_owned());
    Some(Found::default().with(Test, test.to_owned()).with(Lint, lint))
}

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let wrapped = |wrapper, program: &str| match dir.path_to(wrapper) {
        Some(way) if way == wrapper => format!("./{way}"),
        Some(way) => way,
        None => program.to_owned(),
    };
    let is_dotnet =
        |name: String| [".sln", ".slnx", ".csproj", ".fsproj"].iter().any(|e| name.ends_with(e));
    let (test, junit) = if dir.has("pom.xml") {
        (wrapped("mvnw", "mvn") + " test", Some("**/target/surefire-reports/TEST-*.xml"))
    } else if dir.has_any(&[
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ]) {
        // Gradle writes no report for tests that it takes to be up to date, or finds in its cache.
        let tasks = " cleanTest test --continue --no-build-cache";
        (wrapped("gradlew", "gradle") + tasks, Some("**/build/test-results/test*/TEST-*.xml"))
    } else if dir.has_any(&["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]) {
        ("vendor/bin/phpunit".to_owned(), None)
    } else if dir.names().any(is_dotnet) {
        ("dotnet test".to_owned(), None)
    } else {
        return None;
    };
    Some(Found { junit, ..Found::default() }.with(Test, test))
}
