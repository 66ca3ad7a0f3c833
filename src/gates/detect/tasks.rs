//! This module detects the gates of a Makefile or a justfile with a `test` target.

use std::collections::BTreeSet;

use super::{Build, Found, GateKind, Lint, ProjectDir, Test, Typecheck, own_command, script};
use crate::shell::{Recipes, TaskRunner};

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let mut found = as_typed(dir)?;
    // As with every other linter, one that is not installed is no gate.
    found.commands.retain(|kind, line| {
        matches!(kind, Test | Build) || own_command::has_its_programs(line, dir)
    });
    found.commands.values_mut().for_each(|line| *line = own_command::in_environment(line, dir));
    Some(found)
}

fn as_typed(dir: &ProjectDir) -> Option<Found> {
    TaskRunner::ALL.into_iter().find_map(|runner| gates_of(runner, dir))
}

pub fn test_command(dir: &ProjectDir) -> Option<String> {
    as_typed(dir)?.commands.remove(&Test)
}

fn gates_of(runner: TaskRunner, dir: &ProjectDir) -> Option<Found> {
    let file = runner.files().into_iter().find(|file| dir.has(file))?;
    let recipes = Recipes::parse(&dir.read(file));
    let kinds = [Test, Lint, Typecheck, Build].into_iter().filter(|it| is_gate(&recipes, *it));
    let gates = kinds.fold(Found::default(), |found, kind| {
        found.with(kind, format!("{} {kind}", runner.program()))
    });
    gates.has_tests().then_some(gates)
}

fn is_gate(recipes: &Recipes, kind: GateKind) -> bool {
    let name = kind.to_string();
    let recipe = recipes.prerequisites(&name).join(" ") + "\n" + &recipes.steps(&name).join("\n");
    // A `build` that makes an image is not about whether the code compiles.
    let makes_image = kind == Build && recipe.contains("docker");
    recipes.has(&name)
        && script::only_checks(&recipe)
        && !makes_image
        && !needs_rewriting(recipes, &name)
}

fn needs_rewriting(recipes: &Recipes, name: &str) -> bool {
    let (mut needed, mut waiting) = (BTreeSet::new(), recipes.prerequisites(name));
    while let Some(target) = waiting.pop() {
        if needed.insert(target) {
            waiting.extend(recipes.prerequisites(target));
        }
    }
    needed.into_iter().any(|target| script::rewrites(&recipes.steps(target).join("\n")))
}
