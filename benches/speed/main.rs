//! Every speed figure, as a ratio to a baseline that is timed in turn with it.
//!
//! `cargo bench` runs them all; `cargo bench -- turns hooks` runs those named.

#![allow(clippy::disallowed_methods, reason = "the binary is timed from outside")]

mod checkout;
mod commands;
mod figure;
mod hooks;
mod lanes;
mod project;
mod runs;
mod shape;
mod shards;
mod timing;
mod turns;

const ALL: &[(&str, fn())] = &[
    ("hooks", hooks::in_a_run),
    ("always", hooks::always_on),
    ("turns", turns::with_a_child),
    ("steps", turns::without_a_child),
    ("checkout", checkout::bench),
    ("commands", commands::at_two_sizes),
    ("verify", commands::verify_in_other_shapes),
    ("sizes", commands::sizes),
    ("suite", runs::suite),
    ("runs", runs::counts),
    ("schedule", lanes::schedule),
    ("merges", lanes::merges),
    ("shards", shards::bench),
];

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    timing::serve_memory_probe(&args);
    checkout::serve(&args);
    let wanted: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    for (name, bench) in ALL {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            bench();
        }
    }
}
