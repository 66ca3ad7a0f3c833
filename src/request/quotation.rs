//! Finds where a file's comments quote a request.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::text::one_line;

/// Fewer words than this say nothing of what was asked for.
const LEAST_WORDS: usize = 3;
/// In a script that is written without spaces, this many letters count as a word.
const LETTERS_PER_WORD: usize = 2;

/// Returns the passages of `request` that `comments` quote and `earlier_comments` did not.
///
/// Only letters and digits are compared, so case, punctuation and wrapping make no difference.
pub fn new_quotations(request: &str, comments: &str, earlier_comments: &str) -> Vec<String> {
    let (places, asked) = tokens(request);
    let (quoted, earlier) = (tokens(comments).1, tokens(earlier_comments).1);
    let mut starts: HashMap<&str, Vec<usize>> = HashMap::new();
    asked.iter().enumerate().for_each(|(at, token)| starts.entry(token).or_default().push(at));

    let (mut found, mut next) = (BTreeSet::new(), 0);
    while let Some(token) = quoted.get(next) {
        let shared = |start: usize| {
            asked[start..].iter().zip(&quoted[next..]).take_while(|(a, b)| a == b).count()
        };
        let candidates = starts.get(token.as_str()).into_iter().flatten().rev();
        let longest = candidates.map(|start| *start..start + shared(*start)).max_by_key(Range::len);
        let passage = longest.map(|run| (places[run.start].start..places[run.end - 1].end, run));
        let Some((place, run)) = passage.filter(|(place, run)| {
            run.len() == asked.len() || word_count(&request[place.clone()]) >= LEAST_WORDS
        }) else {
            next += 1;
            continue;
        };
        let times = |text: &[String]| {
            text.windows(run.len()).filter(|it| **it == asked[run.clone()]).count()
        };
        if times(&quoted) > times(&earlier) {
            found.insert((place.start, place.end));
        }
        next += run.len();
    }
    found.into_iter().map(|(start, end)| one_line(with_its_marks(request, start..end))).collect()
}

/// Returns the place of each run of letters and digits, and that run in lower case.
fn tokens(text: &str) -> (Vec<Range<usize>>, Vec<String>) {
    let (mut places, mut is_open): (Vec<Range<usize>>, _) = (Vec::new(), false);
    for (at, letter) in text.char_indices() {
        let (end, joins) =
            (at + letter.len_utf8(), letter.is_alphanumeric() && !is_unspaced(letter));
        match places.last_mut() {
            Some(last) if is_open && joins => last.end = end,
            _ if letter.is_alphanumeric() => places.push(at..end),
            _ => {}
        }
        is_open = joins;
    }
    places.into_iter().map(|place| (place.clone(), text[place].to_lowercase())).unzip()
}

fn word_count(passage: &str) -> usize {
    let is_word = |word: &&str| word.chars().any(|it| it.is_alphanumeric() && !is_unspaced(it));
    let unspaced = passage.chars().filter(|letter| is_unspaced(*letter)).count();
    passage.split_whitespace().filter(is_word).count() + unspaced / LETTERS_PER_WORD
}

/// Tells whether `letter` is Thai, Lao, Burmese, Khmer, Japanese or Chinese.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}')
}

/// Returns the passage with the brackets, quotes and signs that touch its ends.
fn with_its_marks(text: &str, passage: Range<usize>) -> &str {
    let is_mark = |c: char| c.is_ascii_punctuation() && !".,;:!?".contains(c);
    let start = text[..passage.start].trim_end_matches(is_mark).len();
    let end = text.len() - text[passage.end..].trim_start_matches(is_mark).len();
    &text[start..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: &str = "Add `sub(a, b)`.\nIt doesn't go\nbelow zero, and it rejects `None`.";

    #[test]
    fn a_quotation_is_three_words_in_any_layout() {
        let cases: [(&str, &str, &[&str]); 9] = [
            ("# \"It doesn't go below zero\"", "", &["It doesn't go below zero"]),
            ("/* IT DOESN’T GO\n * below   zero. */", "", &["It doesn't go below zero"]),
            (
                "// it rejects None\n// Also: go below zero",
                "",
                &["go below zero", "it rejects `None`"],
            ),
            ("# below zero", "", &[]),
            ("# doesn't go", "", &[]),
            ("# zero below go", "", &[]),
            ("# go below zeros", "", &[]),
            ("# go below\n# zero\n# More.", "# Go below zero", &[]),
            ("# go below zero\n# x\n# go below zero", "# go below zero", &["go below zero"]),
        ];
        for (comments, earlier, expected) in cases {
            assert_eq!(new_quotations(REQUEST, comments, earlier), expected, "{comments}");
        }
    }

    #[test]
    fn a_short_request_is_quoted_whole_and_chinese_by_its_letters() {
        assert_eq!(new_quotations("Add sub", "# add sub", ""), ["Add sub"]);
        let request = "新增減法，結果不得小於零。";
        assert_eq!(new_quotations(request, "# 結果不得小於零", ""), ["結果不得小於零"]);
        assert!(new_quotations(request, "# 減法", "").is_empty());
    }
}
