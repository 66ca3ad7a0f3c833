//! This module takes criteria from a criteria section. Each of its parts is read by itself, so that
//! a list in one does not hide the scenarios, table or prose of another.

use super::blocks::{Block, BlockKind};
use super::ledger::{Context, Ledger, LedgerEntry};
use super::lists::{self, ListPlace};
use super::outline::Section;
use super::paragraphs;
use crate::request::gherkin::{self, Keyword};
use crate::request::inline;
use crate::request::topic::{self, Topic};

pub fn read<'a>(ledger: &mut Ledger<'a>, section: &Section<'a>, context: &Context<'a>) {
    let before = ledger.count();
    let mut context = section.within(context);
    if section.topic() == Topic::Requirement && section.has_scenarios() {
        // The scenarios are how the requirement is to be shown.
        let (scenarios, rest): (Vec<_>, Vec<_>) = section
            .parts
            .iter()
            .partition(|part| matches!(part.topic(), Topic::Scenario | Topic::Criteria));
        context = context.with(section.body).with(rest.iter().flat_map(|part| part.blocks));
        return scenarios.into_iter().for_each(|part| read_part(ledger, part, &context, before));
    }
    let context = Body::new(ledger, context, Prose::Aside).read(section.body);
    for part in &section.parts {
        read_part(ledger, part, &context, before);
    }
    if ledger.count() == before {
        Body::new(ledger, context, Prose::Criteria).read(section.body);
    }
}

/// Reads a titled part. The criteria from the index `first_sibling` on are in the same section.
fn read_part<'a>(
    ledger: &mut Ledger<'a>,
    part: &Section<'a>,
    outer: &Context<'a>,
    first_sibling: usize,
) {
    let before = ledger.count();
    let is_label = !part.title().is_some_and(Block::is_heading);
    let is_only_code =
        !part.body.is_empty() && part.body.iter().all(|it| it.kind == BlockKind::Code);
    let is_example =
        is_label && is_only_code && part.parts.is_empty() && !part.topic().names_one_criterion();
    let follows_label = |entry: &LedgerEntry| !entry.worded_by[0].is_heading();
    let previous = ledger.entries[first_sibling..].last_mut().filter(|it| follows_label(it));
    match (part.topic(), previous) {
        (Topic::Skipped, _) => return,
        (_, Some(previous)) if is_example && !gherkin::holds_scenario(&part.body[0].lines) => {
            return previous.detail.extend(part.blocks);
        }
        _ if is_reference(part) => {
            let context = part.within(outer);
            let families = lists::families(part.blocks);
            return families.for_each(|it| lists::read(ledger, it, &context, ListPlace::Elsewhere));
        }
        _ => {}
    }
    let has_headings = part.parts.iter().any(|it| it.title().is_some_and(Block::is_heading));
    let prose = match part.title() {
        None => Prose::Aside,
        Some(_) if has_headings || part.body.iter().any(is_listing) => Prose::Introduction,
        Some(_) => Prose::Criteria,
    };
    let context = Body::new(ledger, part.within(outer), prose).read(part.body);
    if part.topic() == Topic::Scenario {
        for entry in &mut ledger.entries[before..] {
            if Keyword::of(&entry.description).is_some_and(Keyword::is_step) {
                entry.description = format!("{} {}", part.blocks[0].text(), entry.description);
            }
        }
    }
    for inner in &part.parts {
        read_part(ledger, inner, &context, before);
    }
    // With nothing else to go by, "AC3: Children pay nothing" and "It prints:" are criteria.
    if ledger.has_only_gates_from(before) && (part.topic().names_one_criterion() || is_example) {
        let rest = part.blocks[1..].iter().filter(|block| block.kind != BlockKind::Rule);
        ledger.add_title(before, &part.blocks[0], outer).detail.extend(rest);
    }
}

/// Tells whether the part only helps with the work, as notes and a list of files do.
fn is_reference(part: &Section) -> bool {
    let title = part.title().map(Block::text).unwrap_or_default();
    let names_files = title.to_lowercase().contains("file");
    let is_file = |block: &Block| {
        let text = block.text();
        let (word, rest) = text.split_once(' ').unwrap_or((&text, ""));
        let word = word.trim_matches(['`', '*', ':']);
        let is_path =
            word.contains(['/', '.']) && word.contains(char::is_alphabetic) && !word.ends_with('.');
        is_path && (names_files || rest.is_empty() || rest.starts_with('(') && rest.ends_with(')'))
    };
    let mut listed = part.body.iter().filter(|it| it.depth == 0 && is_listing(it)).peekable();
    let has_scenarios = part.blocks.iter().any(|block| block.kind == BlockKind::Scenario);
    // A product may have a feature that is called "Notes" or "Links".
    let is_feature = || {
        let said = part
            .body
            .iter()
            .filter(|it| it.depth == 0 && (is_listing(it) || it.kind == BlockKind::Text));
        let (about, rest): (Vec<_>, Vec<_>) =
            said.partition(|it| topic::is_subject_of(&title, &it.text()));
        about.len() >= rest.len().max(1)
    };
    let has_path =
        |block: &Block| block.text().split(' ').any(|it| it.contains('/') && it.contains('.'));
    part.topic() == Topic::Reference && !has_scenarios && !is_feature()
        || inline::plain(&title).trim_end_matches(':').eq_ignore_ascii_case("files")
            && part.body.iter().any(has_path)
        || listed.peek().is_some() && listed.all(is_file)
}

/// Tells whether `text` only fills a form's field that was left empty.
fn is_placeholder(text: &str) -> bool {
    let words = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    ["tbd", "todo", "n/a", "none", "no response"].contains(&words.as_str())
}

fn is_listing(block: &Block) -> bool {
    matches!(block.kind, BlockKind::Item(_) | BlockKind::Row(_) | BlockKind::Scenario)
        && !block.text().is_empty()
}

/// This says what a body's paragraphs are, if they belong to no criterion.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prose {
    Criteria,
    /// Those before the first criterion are detail of all.
    Introduction,
    /// They are not read.
    Aside,
}

/// A body reads the blocks that stand under one title.
struct Body<'l, 'a> {
    ledger: &'l mut Ledger<'a>,
    prose: Prose,
    context: Context<'a>,
    /// The context as it was before the table, and before the Gherkin rule, that is being read.
    before_table: Option<Context<'a>>,
    before_rule: Option<Context<'a>>,
    /// This is the index of the body's latest criterion, until a horizontal rule.
    latest: Option<usize>,
    /// The latest criterion has announced more, as "Then it shows:" does.
    is_announced: bool,
    /// The latest criterion's detail ends on this line.
    detail_end: Option<usize>,
}

impl<'l, 'a> Body<'l, 'a> {
    fn new(ledger: &'l mut Ledger<'a>, context: Context<'a>, prose: Prose) -> Self {
        let (before_table, before_rule, latest, is_announced, detail_end) = Default::default();
        Self { ledger, prose, context, before_table, before_rule, latest, is_announced, detail_end }
    }

    /// Returns the context for the parts that follow.
    fn read(mut self, blocks: &'a [Block]) -> Context<'a> {
        for family in lists::families(blocks) {
            if !matches!(family[0].kind, BlockKind::Row(_)) {
                self.context = self.before_table.take().unwrap_or(self.context);
            }
            if !self.continues_latest(family) {
                self.read_family(family);
            }
        }
        self.before_table.unwrap_or(self.context)
    }

    /// Adds `family` to the latest criterion and returns true, if that is where it belongs.
    fn continues_latest(&mut self, family: &'a [Block]) -> bool {
        let Some(entry) = self.latest.map(|at| &mut self.ledger.entries[at]) else { return false };
        let (block, text) = (&family[0], family[0].text());
        let keyword = Keyword::of(&text).filter(|it| it.is_step() && *it != Keyword::Given);
        let is_listed = matches!(entry.worded_by[0].kind, BlockKind::Item(_) | BlockKind::Row(_));
        let is_next_step = keyword.is_some() && entry.worded_by[0].kind == BlockKind::Scenario;
        let belongs = match block.kind {
            BlockKind::Text | BlockKind::Scenario
                if is_next_step && !gherkin::has_outcome(&entry.description) =>
            {
                entry.description = format!("{} {text}", entry.description);
                entry.worded_by.push(block);
                self.is_announced = topic::ends_in_colon(&text);
                return true;
            }
            BlockKind::Item(_) => {
                self.is_announced && !is_listed && !family.iter().any(Block::has_box)
            }
            // Under a title of its own, a scenario's table holds its examples.
            BlockKind::TableHead | BlockKind::Row(_) => {
                self.is_announced
                    || self.prose != Prose::Aside && entry.worded_by[0].kind == BlockKind::Scenario
            }
            BlockKind::Scenario | BlockKind::Statement => {
                self.is_announced && is_listed && !topic::has_id(&text)
            }
            BlockKind::Text if entry.worded_by[0].kind == BlockKind::Text => false,
            BlockKind::Text => is_next_step || self.detail_end == Some(block.line() - 1),
            BlockKind::Code => true,
            BlockKind::Title(_) | BlockKind::Rule | BlockKind::Preamble => false,
        };
        if belongs {
            entry.detail.extend(family);
            self.detail_end = family.last().and_then(|last| Some(last.lines.last()?.number));
            if block.kind == BlockKind::Text {
                self.is_announced = topic::ends_in_colon(&text);
            }
        }
        belongs
    }

    fn read_family(&mut self, family: &'a [Block]) {
        let (block, before) = (&family[0], self.ledger.count());
        let text = block.text();
        match block.kind {
            BlockKind::Item(_) => {
                lists::read(self.ledger, family, &self.context, ListPlace::CriteriaSection)
            }
            _ if text.is_empty() || is_placeholder(&text) => {}
            BlockKind::Row(_) | BlockKind::Scenario | BlockKind::Statement => {
                _ = self.ledger.add(block, &self.context)
            }
            BlockKind::Text if self.prose == Prose::Criteria => {
                for statement in paragraphs::statements(&block.lines) {
                    self.ledger.add(block, &self.context).description = statement;
                }
            }
            BlockKind::TableHead => {
                self.before_table = Some(self.context.clone());
                self.context = self.context.with([block]);
            }
            BlockKind::Preamble => {
                if text.starts_with("Rule") {
                    self.context = self.before_rule.get_or_insert(self.context.clone()).clone();
                }
                self.context = self.context.with([block]);
            }
            BlockKind::Text | BlockKind::Code
                if self.prose != Prose::Aside && self.latest.is_none() =>
            {
                self.context = self.context.with([block]);
            }
            // What follows a horizontal rule is often a footer.
            BlockKind::Rule => (self.prose, self.latest) = (Prose::Aside, None),
            BlockKind::Text | BlockKind::Code | BlockKind::Title(_) => {}
        }
        let is_added = self.ledger.count() > before;
        if is_added {
            self.latest = Some(self.ledger.count() - 1);
        }
        let is_caption =
            block.item().is_some() && family.len() == 1 && inline::is_emphasised(&text);
        let announces = topic::ends_in_colon(&text)
            && family.len() == 1
            && !matches!(block.kind, BlockKind::Row(_));
        (self.is_announced, self.detail_end) = (is_added && (announces || is_caption), None);
    }
}
