//! Secrets are the values that must appear in nothing that we write or send.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::dotenv;
use crate::refusal::Refusal;
use crate::text::is_among;

const MASK: &str = "[masked]";
const OPENER: &str = "[masked:";
/// Masking anything shorter would garble ordinary output.
const MIN_SECRET_BYTES: usize = 6;
const MAX_PLAIN_WORD_BYTES: usize = 10;
/// Runners put these where they shorten a value: `'ab...yz'`, `'ab…'`, `'ab'... 9 more`, `'ab[9
/// chars]yz'`.
const CUTS_AFTER: [&str; 4] = ["...", "…", "'...", "[ chars]"];
const CUTS_BEFORE: [&str; 3] = ["...", "…", "chars]"];
const LONGEST_CUT: usize = 16;

/// This is a handle on the known secrets. Its clones share them, so what one learns, all mask.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Masker>>);

/// A masker knows the secrets of one moment. A log needs that, since its margins must not change.
#[derive(Clone, Default)]
pub(super) struct Masker(Option<Arc<Finder>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    pub variable: String,
    pub value: String,
}

struct Finder {
    forms: Vec<Form>,
    /// This finds each form's first bytes (the even patterns) and its last (the odd ones).
    ends: AhoCorasick,
    longest: usize,
    spans_lines: bool,
}

impl Finder {
    /// Returns each range of `bytes` that holds a secret, or an end of one that has been shortened.
    fn find(&self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        self.ends.find_overlapping_iter(bytes).filter_map(move |found| {
            let pattern = found.pattern().as_usize();
            let form = self.forms[pattern / 2].text.as_bytes();
            if pattern % 2 == 0 {
                let rest = &bytes[found.start()..];
                let length =
                    if rest.starts_with(form) { form.len() } else { head_before_cut(rest, form)? };
                Some(found.start()..found.start() + length)
            } else {
                Some(found.end() - tail_after_cut(&bytes[..found.end()], form)?..found.end())
            }
        })
    }
}

/// Returns how much of `form` stands at the start of `text`, if the rest was cut off.
fn head_before_cut(text: &[u8], form: &[u8]) -> Option<usize> {
    let common = text.iter().zip(form).take_while(|(a, b)| a == b).count();
    let is_cut = |at: &usize| {
        let mut rest = text[*at..].iter().take(LONGEST_CUT).copied().collect::<Vec<_>>();
        rest.retain(|byte| !byte.is_ascii_digit() || text[*at] != b'[');
        CUTS_AFTER.iter().any(|cut| rest.starts_with(cut.as_bytes()))
    };
    // The secret may go on with the very dots that mark the cut.
    (common - 3..=common).rev().find(is_cut)
}

fn tail_after_cut(text: &[u8], form: &[u8]) -> Option<usize> {
    let common = text.iter().rev().zip(form.iter().rev()).take_while(|(a, b)| a == b).count();
    let before = |length: &usize| &text[..text.len() - length];
    let is_cut =
        |length: &usize| CUTS_BEFORE.iter().any(|cut| before(length).ends_with(cut.as_bytes()));
    (common - 3..=common).rev().find(is_cut)
}

/// A form is one way in which a variable's secret may be written.
#[derive(Clone)]
struct Form {
    text: String,
    /// This is `[masked:NAME]`, or `[masked:NAME#2]` for a variable's second form.
    placeholder: String,
}

impl Secrets {
    /// Returns the secrets in our environment and in the `.env*` files in `folders`.
    pub fn gather(folders: &[&Path]) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let inherited = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
        Self::of(inherited.chain(dotenv::variables(folders)))
    }

    pub(super) fn of(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(Arc::new(RwLock::new(Masker::default().with(variables.into_iter()))))
    }

    /// Adds what the `.env*` files in `folders` hold by now.
    pub fn learn_from(&self, folders: &[&Path]) {
        self.learn(dotenv::variables(folders));
    }

    /// Adds what `files` of settings hold, such as `secrets.yaml`.
    pub fn learn_from_files(&self, files: impl IntoIterator<Item = PathBuf>) {
        self.learn(dotenv::settings(files));
    }

    fn learn(&self, variables: impl Iterator<Item = (String, String)>) {
        let mut masker = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *masker = masker.with(variables);
    }

    pub(super) fn masker(&self) -> Masker {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Returns a number that grows whenever a secret is learnt.
    pub fn count(&self) -> usize {
        self.masker().forms().len()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let masker = self.masker();
        if !masker.finds_any_in(text) {
            return Cow::Borrowed(text);
        }
        String::from_utf8_lossy(&masker.mask_part(text.as_bytes(), 0..text.len()))
            .into_owned()
            .into()
    }

    /// Returns how often each secret stands whole in `bytes`. One that only names something does not
    /// count.
    pub fn found_in(&self, bytes: &[u8]) -> BTreeMap<Secret, usize> {
        let (masker, mut found) = (self.masker(), BTreeMap::new());
        let Some(finder) = &masker.0 else { return found };
        for start in
            finder.ends.find_overlapping_iter(bytes).filter(|it| it.pattern().as_usize() % 2 == 0)
        {
            let Form { text, placeholder } = &finder.forms[start.pattern().as_usize() / 2];
            let variable = placeholder[OPENER.len()..].split(['#', ']']).next().unwrap_or_default();
            if bytes[start.start()..].starts_with(text.as_bytes()) && !is_a_name(variable, text) {
                *found
                    .entry(Secret { variable: variable.to_owned(), value: text.clone() })
                    .or_default() += 1;
            }
        }
        found
    }

    /// Returns others' words masked and printable. It masks twice, since colour codes can hide a
    /// secret and dropping them can reveal one.
    pub fn scrub(&self, text: &str) -> String {
        self.mask(&crate::text::printable(&self.mask(text))).into_owned()
    }

    /// Masks a command so that [`Self::reveal`] can give it back: each secret's place names its variable.
    pub fn conceal(&self, command: &mut String) {
        let masker = self.masker();
        if !masker.finds_any_in(command) {
            return;
        }
        // A placeholder stands for itself, so that concealing twice changes nothing.
        let placeholders = masker.forms().iter().map(|form| &form.placeholder);
        let found = masker.forms().iter().map(|form| &form.text).chain(placeholders.clone());
        let replacements: Vec<_> = placeholders.clone().chain(placeholders).collect();
        *command = automaton(found, MatchKind::LeftmostLongest).replace_all(command, &replacements);
    }

    /// Puts the secrets back into a concealed command. The result must only be run, never shown or
    /// stored.
    pub fn reveal(&self, command: &mut String) -> Result<(), Refusal> {
        let masker = self.masker();
        let mut revealed = String::new();
        let mut rest = command.as_str();
        while let Some((before, after)) = rest.split_once(OPENER)
            && let Some((label, after)) = after.split_once(']')
        {
            let placeholder = format!("{OPENER}{label}]");
            let form = masker.forms().iter().find(|form| form.placeholder == placeholder);
            let form = form.ok_or_else(|| {
                let name = label.split('#').next().unwrap_or(label);
                Refusal::new(format!(
                    "a command of this run holds the value of {name}, which is never stored"
                ))
                .hint(format!(
                    "set {name} as it was at the start, or give `--resume` the command again"
                ))
            })?;
            revealed.extend([before, &form.text]);
            rest = after;
        }
        *command = revealed + rest;
        Ok(())
    }
}

impl Masker {
    fn with(&self, variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut all = self.forms().to_vec();
        let mut taken: HashMap<_, _> =
            all.iter().map(|form| (form.placeholder.clone(), form.text.clone())).collect();
        for (name, value) in variables {
            for text in secrets_in(&name, &value).iter().flat_map(|secret| forms(secret)) {
                let labels =
                    (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}#{n}") });
                let mut placeholders = labels.map(|label| format!("{OPENER}{label}]"));
                let own = placeholders.find(|it| taken.get(it).is_none_or(|held| *held == text));
                let placeholder = own.unwrap_or_default();
                if taken.insert(placeholder.clone(), text.clone()).is_none() {
                    all.push(Form { text, placeholder });
                }
            }
        }
        if all.len() == self.forms().len() {
            return self.clone();
        }
        let spans_lines = all.iter().any(|form| form.text.contains('\n'));
        let texts = all.iter().map(|form| form.text.as_bytes());
        let longest = texts.clone().map(<[u8]>::len).max().unwrap_or(0) + LONGEST_CUT;
        let ends =
            texts.flat_map(|it| [&it[..MIN_SECRET_BYTES], &it[it.len() - MIN_SECRET_BYTES..]]);
        let ends = automaton(ends, MatchKind::Standard);
        Self(Some(Arc::new(Finder { forms: all, ends, longest, spans_lines })))
    }

    fn forms(&self) -> &[Form] {
        self.0.as_ref().map_or(&[], |finder| &finder.forms)
    }

    fn finds_any_in(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|finder| finder.find(text.as_bytes()).next().is_some())
    }

    /// Returns `bytes[part]` masked, also of secrets that lie only partly in it.
    pub(super) fn mask_part(&self, bytes: &[u8], part: Range<usize>) -> Vec<u8> {
        let Some(finder) = &self.0 else { return bytes[part].to_vec() };
        let around =
            part.start.saturating_sub(self.longest())..bytes.len().min(part.end + self.longest());
        let found = finder.find(&bytes[around.clone()]);
        let mut found: Vec<_> =
            found.map(|secret| (around.start + secret.start, around.start + secret.end)).collect();
        found.sort_unstable();

        let (mut masked, mut done) = (Vec::new(), part.start);
        for (start, end) in found.into_iter().take_while(|(start, _)| *start < part.end) {
            if start >= done {
                masked.extend_from_slice(&bytes[done..start]);
                masked.extend_from_slice(MASK.as_bytes());
            }
            done = done.max(end);
        }
        masked.extend_from_slice(&bytes[done.min(part.end)..part.end]);
        masked
    }

    pub(super) fn longest(&self) -> usize {
        self.0.as_ref().map_or(0, |finder| finder.longest)
    }

    /// Returns how much of `bytes` can be masked now, whatever may follow it.
    pub(super) fn settled(&self, bytes: &[u8]) -> usize {
        let spans_lines = self.0.as_ref().is_some_and(|finder| finder.spans_lines);
        if bytes.ends_with(b"\n") && !spans_lines {
            return bytes.len();
        }
        bytes.len().saturating_sub(self.longest())
    }
}

fn automaton(patterns: impl Iterator<Item = impl AsRef<[u8]>>, matching: MatchKind) -> AhoCorasick {
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(matching)
        .build(patterns)
        .expect("variables are far smaller than an automaton's limits")
}

/// Returns the ways in which `value` may be printed: whole, a line at a time, or inside JSON inside
/// JSON.
fn forms(value: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let ascii = |text: &str| -> String {
        let unit = |unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        text.encode_utf16().map(unit).collect()
    };
    let parts = value.lines().chain([value]).map(str::trim).filter(|part| !is_trivial(part));
    parts
        .flat_map(|part| {
            let json = escape(part);
            [part.to_owned(), escape(&json), ascii(&json), json]
        })
        .collect()
}

fn is_trivial(value: &str) -> bool {
    const COMMON_WORDS: &str = "secret password changeme example default enabled disabled \
        required optional undefined postgres testing development production localhost bearer";
    value.len() < MIN_SECRET_BYTES
        || (value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit()))
        || COMMON_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(value))
}

/// Returns the value if the name says that it is secret, and the password if the value is a URL
/// with one.
fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let url_password = || {
        let authority = value.split_once("://")?.1.split(['/', ' ']).next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    };
    let whole = (is_secret_name(name) && !is_public_address(name, value)).then_some(value);
    whole.into_iter().chain(url_password()).map(str::to_owned).collect()
}

/// Tells whether a variable only says where a service is, as `AUTH_URL` does. An address with a user,
/// a query or a part that looks random may be all that it takes to get in.
fn is_public_address(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let looks_random = |part: &str| {
        part.len() >= 20 || (part.len() >= 8 && part.contains(|c: char| c.is_ascii_digit()))
    };
    ["URL", "URI", "ENDPOINT"].iter().any(|end| name.ends_with(end))
        && !["SECRET", "HOOK"].iter().any(|part| name.contains(part))
        && !value.contains(['@', '?', '#'])
        && !value.split(['/', '.', ':']).any(looks_random)
}

/// Tells whether a value names something, as in `SORT_KEY=created`, so that honest code may well
/// hold it. People do choose plain words for passwords, but nobody issues one as a key.
fn is_a_name(variable: &str, value: &str) -> bool {
    let variable = variable.to_ascii_uppercase();
    value.len() <= MAX_PLAIN_WORD_BYTES
        && value.bytes().all(|byte| byte.is_ascii_lowercase())
        && ["KEY", "KEYS", "AUTH"].iter().any(|end| variable.ends_with(end))
        && !variable.contains("SECRET")
}

fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 6] = ["SECRET", "TOKEN", "PASSW", "PASSPHRASE", "CREDENTIAL", "APIKEY"];
    const AS_A_WORD: &str = "KEY KEYS PASS PWD PAT AUTH AUTHORIZATION CREDS DSN SALT COOKIE JWT";
    /// Such a variable says where a secret is, or how it is used.
    const LAST_WORD_OF_A_SETTING: &str = "FILE PATH DIR SOCK HOST TYPE METHOD MODE PROVIDER NAME \
        ISSUER AUDIENCE ALGORITHM DOMAIN REGION SCOPE SCOPES SAMESITE TTL EXPIRY EXPIRATION TIMEOUT";

    let name = name.to_ascii_uppercase();
    let mut words = name.rsplit(['_', '-', '.']).peekable();
    let is_setting = name == "PWD"
        || name.starts_with("GIT_CONFIG_KEY_")
        || words.peek().is_some_and(|last| is_among(last, LAST_WORD_OF_A_SETTING));
    !is_setting
        && (ANYWHERE.iter().any(|part| name.contains(part))
            || words.any(|word| is_among(word, AS_A_WORD)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(dotenv: &str, text: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        fs_err::write(folder.path().join(".env.local"), dotenv).unwrap();
        Secrets::gather(&[folder.path()]).mask(text).into_owned()
    }

    #[test]
    fn secrets_are_masked_in_every_form() {
        for (dotenv, text, masked) in [
            ("API_KEY=abc123xyz # ours", "is abc123xyz.", "is [masked]."),
            ("export db_pass = 'hunter 2'\r\n", "hunter 2", "[masked]"),
            ("AUTH_URL=https://a.example/?t=b", "https://a.example/?t=b", "[masked]"),
            ("TOKEN_URL=https://a.example/x7Kp29Qz", "https://a.example/x7Kp29Qz", "[masked]"),
            ("A_TOKEN=abc#123xyz", "abc#123xyz", "[masked]"),
            ("URL=postgres://me:pa55w0rd@db/app", "me:pa55w0rd@db", "me:[masked]@db"),
            ("KEY=\"line-one\nline-two\"", "E line-one\nE line-two", "E [masked]\nE [masked]"),
            (r#"KEY="line-one\nline-two""#, "line-one\nline-two", "[masked]"),
            (r#"SECRET='a"b\cdé'"#, r#"a\"b\\cdé a\"b\\cd\u00e9"#, "[masked] [masked]"),
            (r#"SECRET='ab"cdef'"#, r#"ab\\\"cdef"#, "[masked]"),
            ("KEY=abcdefgh12345678", "'abcdefg...2345678' == ''", "'[masked]...[masked]' == ''"),
            ("KEY=abcdefgh12345678", "'abcdefgh1…' 'abcdef'... 9", "'[masked]…' '[masked]'... 9"),
            ("KEY=abcdefgh12345678", "abcdef[3 chars]2345678", "[masked][3 chars][masked]"),
            ("KEY=abcdef.h12.45678", "abcdef...45678", "[masked]...[masked]"),
            ("KEY=test_api_key_123", "test_api[1]", "test_api[1]"),
            ("KEY=development-only", "in development-time", "in development-time"),
            ("A_KEY=abcdefgh\nB_KEY=efghijkl", "abcdefghijkl", "[masked]"),
        ] {
            assert_eq!(mask(dotenv, text), masked, "{dotenv}");
        }
    }

    #[test]
    fn a_concealed_command_comes_back_as_it_was() {
        let variables =
            [("A_KEY", "masked"), ("B_DSN", "pg://me:pa55w0rd@db"), ("C_KEY", "it\"s-$HOME")];
        let secrets = Secrets::of(variables.map(|(a, b)| (a.into(), b.into())));
        let typed = r#"x masked pg://me:pa55w0rd@db -p pa55w0rd 'it"s-$HOME' "it\"s-$HOME" [1]"#;
        let mut command = typed.to_owned();
        for _ in 0..2 {
            secrets.conceal(&mut command);
            let expected = r#"x [masked:A_KEY] [masked:B_DSN] -p [masked:B_DSN#2] '[masked:C_KEY]' "[masked:C_KEY#3]" [1]"#;
            assert_eq!(command, expected);
        }
        assert!(Secrets::default().reveal(&mut command).unwrap_err().cause.contains("A_KEY"));
        secrets.reveal(&mut command).unwrap();
        assert_eq!(command, typed);
    }

    #[test]
    fn a_secret_split_by_a_colour_code_is_scrubbed() {
        let folder = tempfile::tempdir().unwrap();
        fs_err::write(folder.path().join(".env"), "API_KEY=abc123xyz").unwrap();
        assert_eq!(Secrets::gather(&[folder.path()]).scrub("abc\x1b[1m123xyz"), "[masked]");
    }

    #[test]
    fn what_one_handle_learns_its_clones_mask() {
        let (folder, secrets) = (tempfile::tempdir().unwrap(), Secrets::default());
        let clone = secrets.clone();
        fs_err::write(folder.path().join(".env"), "API_KEY=abc123xyz").unwrap();
        secrets.learn_from(&[folder.path()]);
        assert_eq!(clone.mask("abc123xyz"), "[masked]");
    }

    #[test]
    fn ordinary_values_are_not() {
        let dotenv = "USE_TOKEN=1\nAUTH=true\nMAX_TOKENS=100000\nDB_PASSWORD=postgres\nKEY=\n\
            PWD=/home/me\nSSH_AUTH_SOCK=/tmp/agent\nGIT_AUTHOR_NAME=somebody\nKEYBOARD=dvorak\n\
            SESSION_COOKIE_NAME=session\nAUTH_URL=http://localhost:3000/auth\nJWT_ISSUER=my-app\n\
            token_uri=https://oauth2.example.com/token";
        assert_eq!(mask(dotenv, dotenv), dotenv);
    }

    #[test]
    fn a_plain_word_is_a_leak_unless_it_names_something() {
        for (variable, value, leaks) in [
            ("CACHE_KEY", "session", false),
            ("AUTH", "session", false),
            ("DB_PASSWORD", "session", true),
            ("SECRET_KEY", "session", true),
            ("DATABASE_URL", "mysql://app:session@db/app", true),
        ] {
            let secrets = Secrets::of([(variable.into(), value.into())]);
            assert_eq!(secrets.mask("session"), "[masked]");
            assert_eq!(!secrets.found_in(b"session expired").is_empty(), leaks, "{variable}");
        }
    }

    #[test]
    fn prose_in_a_file_of_settings_is_no_secret() {
        let (folder, secrets) = (tempfile::tempdir().unwrap(), Secrets::default());
        let yaml = "# API key: generate one\na: b # token: rotate it\n{\"c\": \" #\", \"key\": \"abc123xyz\"}";
        for (name, text) in [(".env", "HINT=API key: create one"), ("secrets.yaml", yaml)] {
            fs_err::write(folder.path().join(name), text).unwrap();
            secrets.learn_from_files([folder.path().join(name)]);
        }
        assert_eq!(
            secrets.mask("generate rotate create abc123xyz"),
            "generate rotate create [masked]"
        );
    }
}
