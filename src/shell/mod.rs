//! What a shell line or a Makefile runs, as far as its text shows. Nothing is expanded.

mod recipes;

pub use recipes::{Recipes, TaskRunner};

/// One simple command of a line.
#[derive(Debug, Default)]
pub struct Command<'a> {
    /// As typed, with their quotes. Keywords and redirections are words too.
    pub words: Vec<&'a str>,
    /// Its input or its output is another command's.
    pub is_piped: bool,
}

impl Command<'_> {
    /// The words as the program would get them.
    pub fn unquoted(&self) -> Vec<String> {
        shlex::split(&self.words.join(" ")).unwrap_or_default()
    }
}

/// Splits `line` at the operators that are not quoted or escaped, and drops comments.
pub fn commands(line: &str) -> Vec<Command<'_>> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    let (mut start, mut quote) = (0, None);
    let mut characters = line.char_indices().chain([(line.len(), '\n')]).peekable();
    while let Some((at, character)) = characters.next() {
        let is_operator = ";&|()\n".contains(character) && !line[start..at].ends_with('>');
        match (quote, character) {
            (None | Some('"'), '\\') => _ = characters.next_if(|(at, _)| *at < line.len()),
            (Some(open), _) => quote = (character != open).then_some(open),
            (None, '#') if start == at => {
                while characters.next_if(|it| it.1 != '\n').is_some() {}
                start = characters.peek().map_or(line.len(), |it| it.0);
            }
            (None, '\'' | '"') => quote = Some(character),
            (None, _) if is_operator || character.is_ascii_whitespace() => {
                command.words.extend((start < at).then(|| &line[start..at]));
                let is_or = character == '|' && characters.next_if(|it| it.1 == '|').is_some();
                start = at + 1 + usize::from(is_or);
                if is_operator {
                    let is_piped = character == '|' && !is_or;
                    command.is_piped |= is_piped;
                    let next = Command { words: Vec::new(), is_piped };
                    commands.push(std::mem::replace(&mut command, next));
                }
            }
            (None, _) => {}
        }
    }
    commands.retain(|command| !command.words.is_empty());
    commands
}

/// The program that a word names, without its folder.
pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_splits_at_its_operators() {
        for (line, expected) in [
            ("a 1&&b;(c)\nd", &["a,1", "b", "c", "d"][..]),
            ("a 2>&1|b || c &", &["a,2>&1|", "b|", "c"]),
            (r#"a 'b; \' "c\" | d" e\ é\;"#, &[r#"a,'b; \',"c\" | d",e\ é\;"#]),
            ("a b#c # don't; d\ne", &["a,b#c", "e"]),
            ("a; b 'never closed", &["a"]),
            ("a \\", &["a,\\"]),
        ] {
            let shown = |it: &Command| it.words.join(",") + if it.is_piped { "|" } else { "" };
            assert_eq!(Vec::from_iter(commands(line).iter().map(shown)), expected, "{line}");
        }
    }
}
