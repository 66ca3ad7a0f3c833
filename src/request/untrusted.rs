//! This module takes the checks out of a request whose author may not run commands here.

use std::sync::LazyLock;

use regex::Regex;

use super::{Format, Request, check_command, parse};
use crate::refusal::Refusal;
use crate::text::one_line;

static CHECK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[ \t]*\(check:\s*`.*?`\s*\)").expect("a valid pattern"));

impl Request {
    /// Tells whether its text has a check anywhere. One that ends no criterion is not run, but an agent may obey it.
    pub fn has_checks(&self) -> bool {
        let texts = self.criteria.iter().map(|item| &item.description).chain([&self.text]);
        let mut texts = texts.flat_map(|it| [it.clone(), one_line(it)]);
        texts.any(|it| CHECK.is_match(&it) || check_command(&it).is_some())
    }

    /// Returns this markdown request with no checks, even in its text, which may be saved and read again.
    pub fn without_checks(&self) -> Result<Self, Refusal> {
        let request = parse(&CHECK.replace_all(&self.text, ""), Format::MARKDOWN)?;
        // The reader joins lines and drops comments, so it can find a check that the pattern cannot.
        if request.has_checks() {
            return Err(Refusal::new(
                "the request has a check that is not trusted, and is written so that it cannot be removed",
            )
            .hint("save the request to a file, read its checks, and give it with `--file`"));
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripped(text: &str) -> Result<Request, Refusal> {
        let request = parse(text, Format::MARKDOWN).unwrap();
        assert!(request.has_checks(), "{text}");
        request.without_checks()
    }

    #[test]
    fn checks_go_and_the_rest_stays() {
        for (text, expected) in [
            ("- [ ] a (check: `x`)\n- [ ] `b`", "- [ ] a\n- [ ] `b`"),
            ("- [ ] a\n- [ ] b (CHECK: `` `x` ``) (after: 1)", "- [ ] a\n- [ ] b (after: 1)"),
            ("- [ ] a (check: `x`) (check:\n  `y`)", "- [ ] a"),
            ("Make it so (check: `x`)", "Make it so"),
            ("- [ ] a (check: `x`) and b", "- [ ] a and b"),
        ] {
            assert_eq!(stripped(text).unwrap().text, expected);
        }
    }

    #[test]
    fn a_check_that_outlasts_the_removal_is_refused() {
        for text in ["- [ ] a (check: `x\n  y`)", "- [ ] a (che(check: `x`)ck: `y`) (check: `z`)"] {
            assert!(stripped(text).is_err(), "{text}");
        }
    }
}
