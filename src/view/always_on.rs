//! Words what the user hears from the always-on gate.

use super::{WITHOUT_PLUGINS, whole_command};
use crate::cycle::{Call, Ruling};
use crate::model::Gates;
use crate::text::{count, printable, short, some_of};

/// Returns the lines about a ruling, of which there are none if all is well.
pub fn ruling(ruling: &Ruling) -> String {
    let names = |ids: Vec<&String>| some_of(ids.into_iter().map(|id| short(id, 100)), 3);
    let broken = names(ruling.broken.iter().map(|finding| &finding.id).collect());
    let call = match ruling.call {
        Call::MayStop => None,
        Call::SendBack { attempt, of } => {
            Some(format!("sent back, attempt {attempt} of {of}; failing: {broken}"))
        }
        Call::GiveUp { after } => Some(format!(
            "gave up after {}; still failing: {broken}",
            count(after as usize, "attempt")
        )),
    };
    let old = (!ruling.old.is_empty())
        .then(|| format!("failing before these edits too: {}", names(ruling.old.iter().collect())));
    let lost = ruling.lost.as_ref().map(|lost| short(&lost.to_string(), 400));
    let lacking = ruling.lacking.as_ref().map(|reason| {
        format!("a gate cannot run here: {}; {}", reason.cause, reason.hints.join("; "))
    });
    let plugins = ruling.plugins_dropped.then(|| WITHOUT_PLUGINS.to_owned());
    let lines =
        [plugins, call, old, lost, lacking].into_iter().flatten().chain(ruling.doubts.clone());
    lines.map(|line| format!("auto-loop: {}\n", printable(&line))).collect()
}

/// Returns what `install --always` says of the gates that it will hold.
pub fn installed(gates: &Gates) -> String {
    let commands = gates.commands.iter().rev();
    let lines: String =
        commands.map(|(kind, line)| format!("  {kind}: {}\n", whole_command(line))).collect();
    let lines =
        if lines.is_empty() { "  none yet; they are looked for after each turn\n" } else { &lines };
    format!(
        "A turn that changes this project now cannot end with these gates broken:\n{lines}AUTO_LOOP_GATE=off turns that off for one conversation, and `auto-loop uninstall` for good.\n"
    )
}
