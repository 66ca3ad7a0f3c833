//! This module finds, in a criterion of any length, a whole phrase that can be a subject.

use pulldown_cmark::{Event, Parser, Tag};

use crate::prompt::width;
use crate::request;
use crate::text::{clip, is_among, name_parts, one_line};

/// At most this many characters of a text are read.
const MOST_READ: usize = 4_000;
/// A shorter name only says which function is tested.
const LEAST_WORDS_OF_TEST: usize = 4;
/// Requirements are written with these words in capitals, and scenarios with a capital first.
const KEYWORDS: [&str; 9] =
    ["given", "when", "then", "if", "while", "where", "shall", "and", "the"];
/// A clause that begins with one of these cannot stand alone.
const DEPENDENT: &str = "given when whenever if unless while where once after before as since \
    because although for on in with without upon during";
/// What comes before one of these is whole without what follows.
const JOINTS: [&str; 30] = [
    "; ",
    ": ",
    " — ",
    " – ",
    " - ",
    "。",
    "；",
    "（",
    ", but ",
    ", so ",
    ", which ",
    ", then ",
    ", with ",
    ", even ",
    ", not ",
    ", e.g.",
    ", i.e.",
    ", for example",
    " such as ",
    " so that ",
    " because ",
    " when ",
    " whenever ",
    " unless ",
    " if ",
    " while ",
    " until ",
    " instead of ",
    " rather than ",
    " without ",
];
const AFTER_A_VERB: [&str; 8] = ["the", "a", "an", "it", "its", "them", "their", "no"];
/// A phrase that ends in one of these words has been cut short.
const UNFINISHED: &str = "a an the and or but not only even is are be was were of to in on at by \
    for with from as that than then shall must should can will may except see check checks know \
    knows tell tells ask asks show shows";

/// Returns a criterion without its check, markup or tracking labels such as `T001 [P]` and `AC-1 |`.
pub fn plain_words(description: &str) -> String {
    let described = Some(request::without_check(description)).filter(|text| !text.is_empty());
    let text = without_markup(&clip(&one_line(described.unwrap_or(description)), MOST_READ));
    let words: Vec<_> = text.split_whitespace().collect();
    let next_words = words.iter().skip(1).chain([&""]);
    let labels = words.iter().zip(next_words).take_while(|(it, next)| is_label(it, next)).count();
    words[if labels == words.len() { 0 } else { labels }..].join(" ")
}

/// Returns the most that `text` says in a whole phrase of at most `room` columns.
pub fn whole_phrase(text: &str, room: usize) -> Option<String> {
    let text = text.strip_prefix("I can ").unwrap_or(text);
    let (name, text) = (scenario_name(text), in_plain_case(text));
    let statements = name.map(Into::into).into_iter().chain(statements(&text));
    statements.flat_map(|statement: String| shortenings(&statement)).find(|phrase| {
        width(phrase) <= room && phrase.contains(char::is_alphanumeric) && !phrase.ends_with('…')
    })
}

/// Returns what a test's name says, if it reads as a sentence: `test_holds_lapse_at_midnight`.
pub fn test_sentence(id: &str) -> Option<String> {
    let name = id.split('[').next()?.rsplit("::").next()?;
    let sentence = if name.contains(' ') {
        name.replace(" > ", " ")
    } else {
        let parts = name.rsplit('.').next()?.split('/').flat_map(name_parts);
        Vec::from_iter(parts.skip_while(|part| ["", "test", "it"].contains(&part.as_str())))
            .join(" ")
    };
    (sentence.split(' ').count() >= LEAST_WORDS_OF_TEST).then_some(sentence)
}

/// Drops emphasis and the targets of links. A name such as `__init__` is no emphasis.
fn without_markup(text: &str) -> String {
    // The leading word keeps the line from being a list or a heading.
    let mut text = format!("x {text}");
    let mut marks = Vec::new();
    for (event, span) in Parser::new(&text).into_offset_iter() {
        let (source, Event::Start(tag)) = (&text[span.clone()], event) else { continue };
        let (before, after) = match tag {
            Tag::Strong if source.starts_with('*') => (2, 2),
            Tag::Emphasis if source.starts_with('*') && text[..span.start].ends_with(' ') => (1, 1),
            Tag::Link { .. } => source.rfind("](").map_or((0, 0), |at| (1, source.len() - at)),
            _ => continue,
        };
        marks.extend([span.start..span.start + before, span.end - after..span.end]);
    }
    marks.sort_by_key(|mark| std::cmp::Reverse((mark.start, mark.end)));
    marks.into_iter().for_each(|mark| text.replace_range(mark, ""));
    text.split_off(2)
}

fn is_label(word: &str, next: &str) -> bool {
    let bare = word.trim_end_matches([':', '.']);
    let number = bare.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '#');
    let prefix = &bare[..bare.len() - number.len()];
    let is_number = number.ends_with(|c: char| c.is_ascii_digit())
        && number.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | '-'));
    let is_known_prefix = matches!(prefix, "#" | "T" | "AC" | "FR" | "SC" | "US" | "REQ");
    let begins_sentence =
        next.starts_with(char::is_uppercase) && next.ends_with(char::is_lowercase);
    let is_outline =
        prefix.is_empty() && (word.ends_with('.') || (word.contains('.') && begins_sentence));
    (is_number && (is_known_prefix || is_outline || word.ends_with(':')))
        || (word.starts_with('[') && word.ends_with(']') && word.len() <= 6)
        || matches!(word, "|" | "Scenario:")
}

/// Returns what stands before a scenario's first step.
fn scenario_name(text: &str) -> Option<&str> {
    let name = &text[..*outermost(text, " Given ").first()?];
    (text.contains(" Then ") && !is_dependent(name)).then_some(name)
}

/// Writes the keywords of a requirement or a scenario as ordinary words.
fn in_plain_case(text: &str) -> String {
    let is_formal = [" SHALL ", " THEN ", " Then "].iter().any(|word| text.contains(word));
    let plain = |word: &str| match word.to_lowercase() {
        lower if is_formal && KEYWORDS.contains(&lower.as_str()) => lower,
        _ => word.to_owned(),
    };
    text.split(' ').map(plain).collect::<Vec<_>>().join(" ")
}

/// Returns `text`, and then what it states without its leading conditions.
fn statements(text: &str) -> Vec<String> {
    let mut starts = vec![0];
    if is_dependent(text) {
        let after = |joint: &str| outermost(text, joint).first().map(|at| at + joint.len());
        // With more commas, there is no telling which one ends the condition.
        let is_plain = outermost(text, ", ").len() == 1;
        let main = after(" then ")
            .or(after(", I want to "))
            .or(after(", I want "))
            .or(after(", ").filter(|_| is_plain))
            .or(["the", "it", "a", "an"]
                .iter()
                .find_map(|word| after(&format!(", {word} ")).map(|at| at - word.len() - 1)));
        starts.extend(after(" when ").map(|at| at - "when ".len()).filter(|at| Some(*at) < main));
        starts.extend(main);
    }
    starts.into_iter().map(|start| text[start..].to_owned()).collect()
}

/// Returns `statement`, and then each start of it that is whole, longest first.
fn shortenings(statement: &str) -> Vec<String> {
    let trimmed = |text: &str| text.trim_end_matches(['.', ':', ';', ',', ' ', '。']).to_owned();
    let mut phrases = vec![trimmed(statement)];
    let text = without_asides(statement);
    phrases.push(trimmed(&text));
    if !is_dependent(&text) {
        let heads = clause_ends(&text).into_iter().rev().map(|end| trimmed(&text[..end]));
        phrases.extend(heads.filter(|head| stands_alone(head)));
    }
    phrases
}

/// Drops each remark in brackets. A call's brackets follow no space, and stay.
fn without_asides(text: &str) -> String {
    let mut text = text.to_owned();
    for start in outermost(&text, " (").into_iter().rev() {
        let is_closed = |end: &usize| is_outermost_after(&text[start..*end]);
        let end = text[start..].match_indices(')').map(|(at, _)| start + at + 1).find(is_closed);
        // Brackets with no word in them hold a value, such as a tuple.
        let is_aside = |end: &usize| text[start..*end].split(' ').any(is_prose_word);
        if let Some(end) = end.filter(is_aside) {
            text.replace_range(start..end, "");
        }
    }
    text
}

fn is_prose_word(word: &str) -> bool {
    let word = word.trim_start_matches('(');
    word.len() > 1 && word.chars().all(char::is_alphabetic)
}

/// Returns each offset at which a clause of `text` ends, in order.
fn clause_ends(text: &str) -> Vec<usize> {
    let next_word = |at: usize| text[at..].split(' ').nth(1).unwrap_or_default();
    let ends_sentence = |at: &usize| {
        let word = text[..*at].rsplit(' ').next().unwrap_or_default();
        !["e.g", "i.e", "vs", "etc", "cf"].contains(&word) && !word.ends_with('.')
    };
    let commas = outermost(text, ", ");
    // A later comma before "and" may end a list instead.
    let and = commas.first().filter(|at| next_word(**at) == "and");
    let participles = commas.first().filter(|at| next_word(**at).ends_with("ing"));
    let means = outermost(text, " by ").into_iter().filter(|at| next_word(at + 1).ends_with("ing"));
    // A word between "and" and an article is a second verb, as in "and keeps the rest".
    let second_verbs = outermost(text, " and ").into_iter().filter(|at| {
        text[*at..].split(' ').nth(3).is_some_and(|word| AFTER_A_VERB.contains(&word))
    });
    let joints = JOINTS.iter().flat_map(|it| outermost(text, it));
    let sentences = outermost(text, ". ").into_iter().filter(ends_sentence);
    let mut ends: Vec<_> = joints.chain(sentences).chain(means).chain(second_verbs).collect();
    ends.extend(and.into_iter().chain(participles));
    ends.sort_unstable();
    ends
}

fn stands_alone(phrase: &str) -> bool {
    let words: Vec<_> = phrase.split(' ').collect();
    let is_unspaced_script = phrase.len() > 2 * phrase.chars().count() && phrase.len() > 18;
    let last = words.last().map(|word| word.to_lowercase()).unwrap_or_default();
    (words.len() >= 3 || is_unspaced_script) && !is_among(&last, UNFINISHED)
}

fn is_dependent(text: &str) -> bool {
    let first = text.split(' ').next().unwrap_or_default();
    is_among(&first.to_lowercase(), DEPENDENT)
}

/// Returns the offsets of `needle` that are outside code spans, quotes and brackets.
fn outermost(text: &str, needle: &str) -> Vec<usize> {
    let found = text.match_indices(needle).map(|(at, _)| at);
    found.filter(|at| is_outermost_after(&text[..*at])).collect()
}

/// Tells whether `text` closes every code span, quote and bracket that it opens.
fn is_outermost_after(text: &str) -> bool {
    let (mut open, mut previous) = (Vec::new(), ' ');
    for c in text.chars() {
        match (open.last(), c) {
            (Some(closer), _) if *closer == c => _ = open.pop(),
            (Some('`' | '"' | '\'' | '”'), _) => {}
            (_, '`' | '"') => open.push(c),
            (_, '\'') if !previous.is_alphanumeric() && previous != '`' => open.push(c),
            (_, '(') => open.push(')'),
            (_, '[') => open.push(']'),
            (_, '{') => open.push('}'),
            (_, '“') => open.push('”'),
            _ => {}
        }
        previous = c;
    }
    open.is_empty()
}
