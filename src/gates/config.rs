//! `auto-loop.toml` holds the team's settings. Every key is in `docs/configuration.md`.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Value;

use super::project_dir::ProjectDir;
use crate::agents;
use crate::model::{Agent, GateKind, RepoPath};
use crate::refusal::Refusal;
use crate::text::{clip, one_line, short};

/// `lint_file` takes the path in place of this.
pub(super) const FILE_PLACEHOLDER: &str = "{file}";

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub test: Option<String>,
    pub lint: Option<String>,
    pub typecheck: Option<String>,
    pub build: Option<String>,
    pub junit: Option<String>,
    #[serde(deserialize_with = "globs")]
    pub test_patterns: Vec<String>,
    #[serde(deserialize_with = "file_command")]
    pub lint_file: Option<String>,
    #[serde(deserialize_with = "agent")]
    pub agent: Option<Agent>,
    pub agent_cmd: Option<String>,
    pub agent_acp: Option<String>,
    pub agent_args: Vec<String>,
    pub allow: Vec<String>,
    pub refactor: Option<bool>,
    pub challenge: Option<bool>,
    pub strict: bool,
    pub in_place: bool,
    #[serde(deserialize_with = "count")]
    pub jobs: Option<NonZeroU32>,
    pub exclusive_gates: bool,
    pub notify: Option<String>,
    #[serde(deserialize_with = "count")]
    pub max_iterations: Option<NonZeroU32>,
    #[serde(deserialize_with = "count")]
    pub max_attempts: Option<NonZeroU32>,
    #[serde(deserialize_with = "count")]
    pub max_blocks: Option<NonZeroU32>,
    #[serde(deserialize_with = "dollars")]
    pub max_cost: Option<f64>,
    #[serde(deserialize_with = "count")]
    pub max_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "duration")]
    pub max_time: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub turn_timeout: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub gate_timeout: Option<Duration>,
    /// The file was found in this folder.
    #[serde(skip)]
    pub folder: RepoPath,
}

impl Config {
    pub const FILE_NAME: &str = "auto-loop.toml";

    /// Reads the nearest file from `start` up to `root`, or gives the defaults.
    pub fn load(root: &Path, start: &Path) -> Result<Self> {
        let Some(dir) = ProjectDir::new(root, start).upwards().find(|dir| dir.has(Self::FILE_NAME))
        else {
            return Ok(Self::default());
        };
        let text = fs_err::read_to_string(dir.path().join(Self::FILE_NAME))?;
        let shown = dir.folder().to_path().join(Self::FILE_NAME);
        let config = Self::parse(&text, &one_line(&shown.to_string_lossy()))?;
        Ok(Self { folder: dir.folder(), ..config })
    }

    pub(super) fn command(&self, kind: GateKind) -> Option<&str> {
        match kind {
            GateKind::Build => self.build.as_deref(),
            GateKind::Typecheck => self.typecheck.as_deref(),
            GateKind::Lint => self.lint.as_deref(),
            GateKind::Test => self.test.as_deref(),
        }
    }

    fn parse(text: &str, file: &str) -> Result<Self, Refusal> {
        let config: Self = toml::from_str(text).map_err(|error| refusal(&error, text, file))?;
        let agents = [
            ("agent", config.agent.is_some()),
            ("agent_cmd", config.agent_cmd.is_some()),
            ("agent_acp", config.agent_acp.is_some()),
        ];
        if let [(one, _), (other, _), ..] = Vec::from_iter(agents.into_iter().filter(|it| it.1))[..]
        {
            return Err(Refusal::new(format!("{file} sets both `{one}` and `{other}`"))
                .hint("keep one of them"));
        }
        Ok(config)
    }
}

/// Tells whether `usd` can be a budget, in this file or in a flag.
pub fn is_cost(usd: &f64) -> bool {
    usd.is_finite() && *usd > 0.0
}

/// Reads a time limit, from this file or from a flag.
pub fn parse_time(text: &str) -> Option<Duration> {
    humantime::parse_duration(text).ok().filter(|time| !time.is_zero())
}

fn refusal(error: &toml::de::Error, text: &str, file: &str) -> Refusal {
    let offset = error.span().map_or(0, |span| span.start);
    let index = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    let at = format!("{file}, line {}", index + 1);
    let message = one_line(error.message());
    // serde lists the keys: "unknown field `a`, expected one of `b`, `c`".
    let unknown = message.strip_prefix("unknown field `");
    let Some((key, known)) = unknown.and_then(|rest| rest.rsplit_once("`, expected one of "))
    else {
        let line = text.lines().nth(index).unwrap_or_default();
        return Refusal::new(format!("{at}: {}", clip(&message, 200)))
            .hint(format!("the line is: {}", short(line, 100)));
    };
    let (key, known) = (clip(key, 60), known.replace('`', ""));
    let likeness = |known: &&str| strsim::jaro_winkler(&key.to_lowercase(), known);
    let nearest = known.split(", ").max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    Refusal::new(format!("{at}: unknown key `{key}`"))
        .hint(format!("the nearest known key is `{}`", nearest.unwrap_or_default()))
        .hint(format!("the keys, all at the top level, are: {known}"))
}

/// Returns a value that `accept` takes, or an error that says what was `expected`.
fn checked<'de, D: Deserializer<'de>, T>(
    source: D,
    expected: &str,
    accept: impl FnOnce(&Value) -> Option<T>,
) -> Result<Option<T>, D::Error> {
    let accepted = accept(&Value::deserialize(source)?);
    accepted.map(Some).ok_or_else(|| D::Error::custom(format!("expected {expected}")))
}

fn count<'de, D: Deserializer<'de>, T: TryFrom<NonZeroU64>>(
    source: D,
) -> Result<Option<T>, D::Error> {
    checked(source, "a whole number, 1 or more", |value| {
        NonZeroU64::new(value.as_integer()?.try_into().ok()?)?.try_into().ok()
    })
}

fn dollars<'de, D: Deserializer<'de>>(source: D) -> Result<Option<f64>, D::Error> {
    checked(source, "a number of dollars, more than 0", |value| {
        value.clone().try_into().ok().filter(is_cost)
    })
}

fn duration<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Duration>, D::Error> {
    checked(source, r#"a time longer than 0, such as "30m" or "2h""#, |value| {
        parse_time(value.as_str()?)
    })
}

fn agent<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Agent>, D::Error> {
    let hosts = agents::host_names().join(", ");
    let expected = format!("one of {hosts}, none; for another, set `agent_acp` or `agent_cmd`");
    checked(source, &expected, |value| agents::named(value.as_str()?))
}

fn file_command<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    checked(source, &format!("a command with {FILE_PLACEHOLDER} in it"), |value| {
        let command = value.as_str()?.trim();
        (command.is_empty() || command.contains(FILE_PLACEHOLDER)).then(|| command.to_owned())
    })
}

fn globs<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let globs = Vec::<String>::deserialize(source)?;
    for glob in &globs {
        globset::Glob::new(glob).map_err(D::Error::custom)?;
    }
    Ok(globs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(text: &str) -> Refusal {
        Config::parse(text, Config::FILE_NAME).unwrap_err()
    }

    #[test]
    fn a_file_saved_on_windows_is_read() {
        let text = "\u{feff}test = 'make check'\r\nmax_cost = 5\r\nmax_time = '1h 30m'\r\n";
        let expected = Config {
            test: Some("make check".into()),
            max_cost: Some(5.0),
            max_time: Some(Duration::from_secs(5400)),
            ..Config::default()
        };
        assert_eq!(Config::parse(text, Config::FILE_NAME), Ok(expected));
    }

    #[test]
    fn an_unknown_key_is_named_with_its_line_and_the_nearest() {
        for (key, nearest) in [("max-iterations", "max_iterations"), ("tests", "test")] {
            let refusal = refused(&format!("# ours\r\nlint = 'x'\r\n{key} = 3"));
            assert_eq!(refusal.cause, format!("auto-loop.toml, line 3: unknown key `{key}`"));
            assert_eq!(refusal.hints[0], format!("the nearest known key is `{nearest}`"));
        }
        assert!(refused("folder = 'a'").cause.contains("unknown key"));
        assert!(refused("\n[gates]\ntest = 'a'").cause.contains("line 2: unknown key `gates`"));
    }

    #[test]
    fn a_bad_value_is_shown_with_its_line() {
        for line in [
            "max_iterations = 0",
            "max_attempts = -1",
            "max_blocks = 4294967296",
            "max_tokens = 0",
            "max_cost = 0.0",
            "max_cost = inf",
            "max_time = '0s'",
            "turn_timeout = 30",
            "agent = 'clod'",
            "lint_file = 'ruff check'",
            "test_patterns = ['[a']",
            "test = ['a']",
            "test = “a”",
        ] {
            let refusal = refused(&format!("refactor = false\n{line}\n"));
            assert!(refusal.cause.starts_with("auto-loop.toml, line 2: "), "{refusal}");
            assert_eq!(refusal.hints, [format!("the line is: {line}")]);
        }
        assert!(refused("agent = 'none'\nagent_cmd = 'x'").cause.contains("both"));
    }

    #[test]
    fn the_manual_has_every_key_and_a_valid_example() {
        let manual = include_str!("../../docs/configuration.md");
        let listed = refused("x = 1").hints.pop().unwrap();
        for key in listed.split_once(": ").unwrap().1.split(", ") {
            assert!(manual.contains(&format!("`{key}`")), "{key}");
        }
        let example = manual.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
        assert_ne!(Config::parse(example, Config::FILE_NAME).unwrap(), Config::default());
    }
}
