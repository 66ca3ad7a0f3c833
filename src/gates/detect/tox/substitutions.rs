//! This module gives tox's `{…}` substitutions their meaning outside tox.

use crate::gates::detect::quoted;

/// This shell variable stands for tox's temporary folder.
pub const TEMPORARY: &str = "$tox_tmp";
const ROOT_NAMES: [&str; 2] = ["toxinidir", "tox_root"];

/// Returns a command with those substitutions made that mean something here. The others stay.
pub fn in_command(line: &str) -> String {
    let meaning = |name: &str| {
        Some(match name.split_once(':').unwrap_or((name, "")) {
            (name, _) if ROOT_NAMES.contains(&name) => ".".to_owned(),
            ("envpython" | "env_python", _) => "python".to_owned(),
            ("/", _) => "/".to_owned(),
            ("tty", _) => String::new(),
            ("posargs", default) => in_command(default),
            ("env", rest) => in_command(rest.split_once(':').map_or("", |(_, default)| default)),
            _ => format!("{{{name}}}"),
        })
    };
    let line = line.replace("{envbindir}/", "").replace("{env_bin_dir}/", "").replace(" []", "");
    substituted(&line, &|text| Some(text.to_owned()), &meaning).unwrap_or(line)
}

/// Returns a variable's value as it stands after `NAME=` in a shell, unless only tox can know it.
pub fn as_shell_value(value: &str) -> Option<String> {
    let literal = |text: &str| if text.is_empty() { Some(String::new()) } else { quoted(text) };
    let meaning = |name: &str| match name.split_once(':') {
        _ if ROOT_NAMES.contains(&name) => Some("\"$PWD\"".to_owned()),
        _ if ["/", ":"].contains(&name) => Some(name.to_owned()),
        _ if ["envname", "env_name"].contains(&name) => Some("py".to_owned()),
        _ if ["envtmpdir", "env_tmp_dir", "temp_dir"].contains(&name) => {
            Some(format!("\"{TEMPORARY}\""))
        }
        Some(("env", rest)) => {
            let (variable, default) = rest.split_once(':').unwrap_or((rest, ""));
            is_name(variable).then_some(format!("${{{variable}-{}}}", as_shell_value(default)?))
        }
        // tox leaves what is no substitution, such as JSON, as it is.
        _ => quoted(&format!("{{{name}}}")).filter(|_| !is_name(name)),
    };
    substituted(&value.replace("\\{", "{").replace("\\}", "}"), &literal, &meaning)
}

pub fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

type Rewrite<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Rewrites what each outermost pair of braces holds with `meaning`, and the rest with `literal`.
fn substituted(text: &str, literal: Rewrite, meaning: Rewrite) -> Option<String> {
    let Some((before, rest)) = text.split_once('{') else { return literal(text) };
    let mut depth = 1;
    let closes = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    };
    let Some((inside, after)) = rest.split_once(closes) else { return literal(text) };
    Some(literal(before)? + &meaning(inside)? + &substituted(after, literal, meaning)?)
}
