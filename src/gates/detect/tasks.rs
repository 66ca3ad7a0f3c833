//! A Makefile or a justfile with a `test` target.

use super::{Build, Found, Lint, Place, Test, Typecheck, script};

const FILES: [(&str, &str); 6] = [
    ("GNUmakefile", "make"),
    ("Makefile", "make"),
    ("makefile", "make"),
    ("justfile", "just"),
    ("Justfile", "just"),
    (".justfile", "just"),
];

pub fn detect(place: &Place) -> Option<Found> {
    FILES.into_iter().find_map(|(file, program)| {
        let text = place.read(file);
        let gates =
            [Test, Lint, Typecheck, Build].into_iter().fold(Found::default(), |found, kind| {
                // A `build` that makes an image is not about whether the code compiles.
                let is_gate = recipe(&text, &kind.to_string()).is_some_and(|recipe| {
                    script::only_checks(&recipe) && !(kind == Build && recipe.contains("docker"))
                });
                found.with(kind, is_gate.then(|| format!("{program} {kind}")))
            });
        gates.has_tests().then_some(gates)
    })
}

/// The rule for `target`: its prerequisites and the indented lines below.
fn recipe(text: &str, target: &str) -> Option<String> {
    let defines = |line: &str| {
        let Some((names, rest)) = line.split_once(':') else { return false };
        let is_rule =
            !line.starts_with([' ', '\t', '#']) && !rest.trim_start_matches(':').starts_with('=');
        let mut names = names.split(' ').take_while(|word| !word.ends_with('='));
        is_rule && names.any(|name| name.trim_start_matches('@') == target)
    };
    let mut lines = text.lines().skip_while(|line| !defines(line));
    let rule = lines.next()?.split('#').next();
    let commands = lines.take_while(|line| line.starts_with([' ', '\t']));
    Some(rule.into_iter().chain(commands).collect::<Vec<_>>().join("\n"))
}
