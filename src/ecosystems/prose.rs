//! Tells prose from code, by a file's name and, where there is no syntax tree, by its lines.

/// Tells whether the file at `path` is documentation, or a picture that belongs to some.
pub fn is_documentation(path: &str) -> bool {
    const NAMES: [&str; 9] = [
        "readme",
        "changelog",
        "changes",
        "news",
        "history",
        "contributing",
        "authors",
        "todo",
        "notes",
    ];
    let path = path.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_in_docs =
        path.split('/').any(|folder| ["doc", "docs", "man", "documentation"].contains(&folder));
    match extension {
        "md" | "markdown" | "mdx" | "rst" | "adoc" | "org" | "rdoc" | "pod" => true,
        "" | "txt" => {
            NAMES.contains(&stem)
                || (is_in_docs
                    && extension == "txt"
                    && !["requirements", "cmakelists"].iter().any(|it| stem.contains(it)))
        }
        "png" | "jpg" | "svg" | "gif" | "1" | "5" | "7" => is_in_docs,
        _ => false,
    }
}

/// Tells whether two versions of a file are the same without their blank lines and whole-line comments.
pub fn differ_only_in_comments(extension: &str, old: Option<&str>, new: Option<&str>) -> bool {
    let markers: &[&str] = match extension {
        "sh" | "bash" | "zsh" | "rb" | "pl" | "r" | "ex" | "exs" | "yaml" | "yml" | "toml" => {
            &["# ", "## "]
        }
        "c" | "h" | "cc" | "cpp" | "hpp" | "java" | "kt" | "scala" | "cs" | "swift" | "php"
        | "dart" => &["//", "/*"],
        "lua" | "hs" | "sql" => &["-- "],
        _ => return false,
    };
    old.zip(new).is_some_and(|(old, new)| code_lines(old, markers).eq(code_lines(new, markers)))
}

/// Returns the lines that may hold code. Only a `/*` that starts its line is sure to open a comment.
fn code_lines<'a>(text: &'a str, markers: &[&str]) -> impl Iterator<Item = &'a str> {
    let mut is_in_block = false;
    text.lines().filter(move |line| {
        let line = format!("{} ", line.trim());
        let starts_as_comment = markers.iter().any(|marker| line.starts_with(marker))
            || (is_in_block && line.starts_with('*'));
        let after_block = line.split_once("*/").map(|(_, rest)| rest.trim());
        is_in_block =
            (is_in_block || (starts_as_comment && line.starts_with("/*"))) && after_block.is_none();
        line != " " && (!starts_as_comment || after_block.is_some_and(|it| !it.is_empty()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prose_is_documentation() {
        for path in ["README", "a/README.txt", "docs/guide.rst", "docs/a.png", "NOTES.md"] {
            assert!(is_documentation(path), "{path}");
        }
        for path in
            ["requirements.txt", "docs/requirements.txt", "docs/conf.py", "a.png", "Makefile"]
        {
            assert!(!is_documentation(path), "{path}");
        }
    }

    #[test]
    fn a_line_of_code_is_never_taken_for_a_comment() {
        for (extension, new, is_same) in [
            ("sh", "# Why.\n#\nx\n", true),
            ("sh", "#!/bin/sh\nx\n", false),
            ("c", "/**\n * Why.\n */\nx\n", true),
            ("c", "#define y\nx\n", false),
            ("c", "/* a */ y\nx\n", false),
            ("c", "*p = 1;\nx\n", false),
            ("c", "x\n  * 7;\n", false),
            ("c", "/* a\n */\nx\n  * 7;\n", false),
            ("json", "x\n\n", false),
        ] {
            assert_eq!(
                differ_only_in_comments(extension, Some("x\n"), Some(new)),
                is_same,
                "{new}"
            );
        }
    }
}
