//! A chain is a line of steps that `&&` joins, and that nothing else gives a structure.

use super::commands;

/// Returns the steps of `line` as they are typed. A pipeline is one step.
///
/// A line with `;`, `||`, parentheses, a keyword or a comment is no chain, and is its own only step.
pub fn steps(line: &str) -> Vec<&str> {
    split(line.trim()).unwrap_or_else(|| vec![line.trim()])
}

fn split(line: &str) -> Option<Vec<&str>> {
    let mut words = Vec::new();
    for command in commands(line) {
        words.extend(
            command.words().chain(command.env.iter().chain(&command.redirections).copied()),
        );
    }
    words.sort_by_key(|word| word.at);
    let (mut steps, mut start, mut end) = (Vec::new(), 0, 0);
    for word in words {
        // The words of a substitution are inside another word.
        let Some(gap) = line.get(end..word.at) else { continue };
        let joined = gap.replace("\\\n", "");
        match joined.trim().trim_end_matches('!').trim_end() {
            "" if !joined.contains('\n') => {}
            "|" => {}
            "&&" => {
                steps.push(&line[start..end]);
                start = gap.find('!').map_or(word.at, |at| end + at);
            }
            _ => return None,
        }
        end = word.at + word.typed.len();
    }
    steps.push(&line[start..]);
    (end == line.len()).then_some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_chain_is_split() {
        for (line, expected) in [
            ("a 1&&B=2 b 2>&1", &["a 1", "B=2 b 2>&1"][..]),
            ("! a | b && ! c \\\n d &&\n e\n", &["! a | b", "! c \\\n d", "e"]),
            ("a $(b && c) && d 'e && f'", &["a $(b && c)", "d 'e && f'"]),
        ] {
            assert_eq!(steps(line), expected);
        }
        for line in [
            "a && b || c",
            "a && b; c",
            "a\nb && c",
            "(a && b)",
            "a && b &",
            "if a && b; then c; fi",
            "a && b # c",
            "a && b 'c",
        ] {
            assert_eq!(steps(line), [line]);
        }
    }
}
