//! This module reads the commands of a `CMakeLists.txt`, and evaluates none of them.

pub const CMAKE_LISTS: &str = "CMakeLists.txt";

#[derive(Debug, PartialEq, Eq)]
pub struct CMakeCommand<'a> {
    /// The name is in lower case, since CMake takes it in any.
    pub name: String,
    /// The arguments are split at white space, in quotes too.
    pub arguments: Vec<&'a str>,
}

/// Returns the commands that begin a line, as all do in a valid file.
pub fn cmake_commands(text: &str) -> Vec<CMakeCommand<'_>> {
    let (mut commands, mut depth) = (Vec::<CMakeCommand>::new(), 0usize);
    for line in text.lines() {
        let mut line = line.split('#').next().unwrap_or_default();
        if depth == 0 {
            let Some((name, rest)) = line.split_once('(') else { continue };
            commands.push(CMakeCommand { name: name.trim().to_lowercase(), arguments: Vec::new() });
            (line, depth) = (rest, 1);
        }
        let unquoted: String = line.split('"').step_by(2).collect();
        depth =
            (depth + unquoted.matches('(').count()).saturating_sub(unquoted.matches(')').count());
        let words = line.split([' ', '\t', '(', ')']).filter(|word| !word.is_empty());
        commands.last_mut().into_iter().for_each(|command| command.arguments.extend(words.clone()));
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_read_across_lines_and_past_comments() {
        let text = "# add_test(NAME old)\nADD_TEST (NAME a # first\n  COMMAND a \":(\")\nenable_testing()\n";
        let read = cmake_commands(text);
        assert_eq!(Vec::from_iter(read.iter().map(|it| &*it.name)), ["add_test", "enable_testing"]);
        assert_eq!(read[0].arguments[..4], ["NAME", "a", "COMMAND", "a"]);
    }
}
