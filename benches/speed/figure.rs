//! Prints each figure beside its goal.

/// Prints one line. A figure meets its `goal` if it is no greater, as it is printed.
pub fn show(name: &str, value: f64, unit: &str, goal: impl Into<Option<f64>>) {
    let decimals = match value {
        _ if value.fract() == 0.0 || value >= 100.0 => 0,
        ..2.0 => 2,
        _ => 1,
    };
    let value = format!("{value:.decimals$}");
    let verdict = goal.into().map(|goal| {
        let is_met = value.parse().is_ok_and(|value: f64| value <= goal);
        format!("goal {goal}{}", if is_met { "" } else { "  MISSED" })
    });
    let line = format!("{name:52} {value:>6} {unit:20} {}", verdict.unwrap_or_default());
    println!("{}", line.trim_end());
}
