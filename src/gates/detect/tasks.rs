//! A Makefile or a justfile with a `test` target.

use std::collections::BTreeSet;

use super::{Build, Found, GateKind, Lint, Place, Test, Typecheck, script};
use crate::shell::{Recipes, TaskRunner};

pub fn detect(place: &Place) -> Option<Found> {
    TaskRunner::ALL.into_iter().find_map(|runner| {
        let file = runner.files().into_iter().find(|file| place.has(file))?;
        let recipes = Recipes::parse(&place.read(file));
        let kinds = [Test, Lint, Typecheck, Build].into_iter().filter(|it| is_gate(&recipes, *it));
        let gates = kinds.fold(Found::default(), |found, kind| {
            found.with(kind, format!("{} {kind}", runner.program()))
        });
        gates.has_tests().then_some(gates)
    })
}

fn is_gate(recipes: &Recipes, kind: GateKind) -> bool {
    let name = kind.to_string();
    let (mut seen, mut waiting, mut recipe) = (BTreeSet::new(), vec![name.as_str()], String::new());
    while let Some(target) = waiting.pop() {
        if seen.insert(target) {
            recipe += &format!("{target}\n{}\n", recipes.steps(target).join("\n"));
            waiting.extend(recipes.prerequisites(target));
        }
    }
    // A `build` that makes an image is not about whether the code compiles.
    let makes_image = kind == Build && recipe.contains("docker");
    recipes.has(&name) && script::only_checks(&recipe) && !makes_image
}
