//! Turns a checkpoint of format 1 into one of format 2.

use serde_json::{Map, Value, json};

/// This table gives each field that has moved, by its JSON pointer in format 1 and in format 2.
const MOVED: &[(&str, &str)] = &[
    ("/cycle/route/tests/version", "/cycle/route/tests/tests_tree"),
    ("/cycle/route/tests/without", "/cycle/route/tests/code_tree"),
    ("/cycle/route/word", "/cycle/route/unproved"),
    ("/cycle/verified/ledger", "/cycle/verified/baseline"),
    ("/phase", "/lane/phase"),
    ("/turn", "/lane/turn"),
    ("/cycle", "/lane/cycle"),
    ("/thread", "/lane/thread"),
    ("/work/base", "/lane/base"),
    ("/work/ledger", "/lane/baseline"),
    ("/work/failing", "/lane/failing"),
    ("/work/seen", "/lane/snapshot"),
    ("/work/unfinished", "/lane/unfinished"),
    ("/work/left_out", "/lane/left_out"),
    ("/work/branch", "/trunk/branch"),
    ("/work/head", "/trunk/head"),
    ("/work/start", "/trunk/start"),
    ("/work/began_untested", "/trunk/began_untested"),
    ("/work/tolerated", "/trunk/known_missing"),
    ("/work/users", "/ownership/user_dirty"),
    ("/work/held", "/ownership/entangled"),
    ("/work/litter", "/ownership/gate_output"),
    ("/work/undone", "/ownership/undone"),
    ("/work/unseen_until", "/ownership/unseen_until"),
];

/// Returns `checkpoint` in format 2. Whatever is damaged in it stays so, and is reported when the
/// result is parsed.
pub fn from_format_1(mut checkpoint: Map<String, Value>) -> Value {
    checkpoint.insert("trunk".into(), json!({ "began_untested": false }));
    checkpoint.extend(["lane", "ownership"].map(|name| (name.into(), json!({}))));
    let mut checkpoint = Value::from(checkpoint);
    for (from, to) in MOVED {
        let moved = holder(&mut checkpoint, from).and_then(|(object, name)| object.remove(name));
        if let Some((value, (object, name))) = moved.zip(holder(&mut checkpoint, to)) {
            object.insert(name.into(), value);
        }
    }
    // A run that began with no challenge to come gets none, even if its plan is still to be made.
    if let Some((options, name)) = holder(&mut checkpoint, "/options/challenge") {
        options.insert(name.into(), false.into());
        // It began in the user's tree, and finishes there.
        options.insert("in_place".into(), true.into());
    }
    let in_hand = checkpoint.pointer("/lane/cycle/criteria").and_then(Value::as_array).cloned();
    let criteria = checkpoint["acceptance_criteria"].as_array_mut().into_iter().flatten();
    for criterion in criteria.filter(|criterion| criterion.is_object()) {
        criterion["state"] = match criterion["done"] == true {
            true => "done",
            false if in_hand.iter().flatten().any(|id| *id == criterion["id"]) => "working",
            false => "open",
        }
        .into();
    }
    // Format 1 listed the gates' files, and did not say how it had left them.
    if let Some(files) = checkpoint.pointer_mut("/ownership/gate_output") {
        let left_out = json!({ "left_out": { "as_left": null, "was_in_a_turn": false } });
        let names = files.as_array().into_iter().flatten().filter_map(Value::as_str);
        *files = names.map(|name| (name.to_owned(), left_out.clone())).collect();
    }
    checkpoint
}

/// Returns the object that holds the field at `pointer`, and the field's name.
fn holder<'a>(
    root: &'a mut Value,
    pointer: &'a str,
) -> Option<(&'a mut Map<String, Value>, &'a str)> {
    let (parent, name) = pointer.rsplit_once('/')?;
    Some((root.pointer_mut(parent)?.as_object_mut()?, name))
}
