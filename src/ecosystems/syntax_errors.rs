//! This module recognises how interpreters and compilers say that a file does not parse.

/// These are in lower case.
const COMPLAINTS: [&str; 9] = [
    "syntax error",
    "syntaxerror",
    "indentationerror",
    "parse error",
    "unexpected eof",
    "error: expected ",
    "' expected",
    "missing terminating",
    "unterminated",
];
/// Python and Node.js quote the source between the place and the complaint.
const MOST_LINES_BETWEEN: usize = 4;

/// Tells whether `output` complains of a syntax error, and gives the file `name` as its place.
pub fn reports_syntax_error_in(output: &str, name: &str) -> bool {
    let lines: Vec<_> = output.lines().collect();
    let complains = |at: &usize| COMPLAINTS.iter().any(|it| lines[*at].to_lowercase().contains(it));
    (0..lines.len()).filter(complains).any(|at| {
        let before = lines[at.saturating_sub(MOST_LINES_BETWEEN)..=at].iter().rev();
        before.filter_map(|line| place_in(line)).next() == Some(name)
    })
}

/// Returns the name of the first file that `line` gives with a line number.
fn place_in(line: &str) -> Option<&str> {
    let words = line.split([' ', ':', '"', ',', '/']);
    let words: Vec<_> = words.filter(|word| !["", "line", "on"].contains(word)).collect();
    let is_number = |word: &str| word.trim_end_matches('.').parse::<u32>().is_ok();
    words.windows(2).find(|pair| pair[0].contains('.') && is_number(pair[1])).map(|pair| pair[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_must_be_the_file_itself() {
        for (output, name, is_reported) in [
            ("tests/sub.sh: 3: Syntax error: end of file unexpected", "sub.sh", true),
            ("tests/sub.sh: line 2: unexpected EOF while looking for `\"'", "sub.sh", true),
            ("tests/sub.c:4:1: error: expected ';' before '}' token", "sub.c", true),
            ("syntax error at t/sub.t line 3, near \"is\"", "sub.t", true),
            ("  File \"t/sub.py\", line 2\n    x = (\n        ^\nSyntaxError: no", "sub.py", true),
            (
                "  File \"t/sub.py\", line 2\n  File \"calc.py\", line 9\nSyntaxError: no",
                "sub.py",
                false,
            ),
            ("FAIL tests/sub.sh: wanted 2, got syntax error", "sub.sh", false),
            ("tests/sub.c:4:1: error: too few arguments to function 'sub'", "sub.c", false),
        ] {
            assert_eq!(reports_syntax_error_in(output, name), is_reported, "{output}");
        }
    }
}
