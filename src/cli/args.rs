//! These types declare all that can be typed. Help, completions, the man page and the command
//! reference come from them.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser as Text, PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::agents;
use crate::cycle::Shard;
use crate::dialect::{DIALECTS, Dialect};
use crate::gates::config;
use crate::github::IssueAddress;
use crate::model::ConversationHost;

/// This is all of `-h`, and the first screen of `--help`.
pub const SHORT_HELP: &str = "\
{about}

{usage-heading} {usage}

In your project's folder, say what you want:

  auto-loop \"Let the export skip empty rows\"

It finds your tests and your agent, gives the agent a private copy to work in,
and commits each part once it has seen a test for it fail and then pass.

  auto-loop demo                      see a whole run, with no account or key
  auto-loop --file prd.md --jobs 3    work through a checklist, three at once
  auto-loop iterate \"Fix the build\"   mend what fails now
  auto-loop --status                  see where the run stands, and what is next
  auto-loop --resume [\"guidance\"]     go on after any interruption
  auto-loop report                    print the run for a pull request

--dry-run shows what a start would do. --max-cost 5 or --max-time 8h caps it.
";

/// Keeps a coding agent in test-driven cycles until every criterion is proved
#[derive(Debug, Parser)]
#[command(name = "auto-loop", version, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(override_usage = "auto-loop [OPTIONS] REQUEST | --file PATH | --issue NUMBER | COMMAND")]
#[command(group(ArgGroup::new("action").args(["file", "issue", "resume", "status", "stop", "archive", "undo", "accept", "skip"])))]
#[command(group(ArgGroup::new("standalone").args(["status", "stop", "archive", "undo", "accept", "skip"])
    .conflicts_with_all(["request", "force", "dry_run", "approve", "refactor", "no_refactor", "challenge", "no_challenge", "strict", "pr", "jobs", "shard", "import", "max_iterations", "GateFlags", "Driving"])))]
#[command(group(ArgGroup::new("text_only").args(["stop", "archive", "undo"]).conflicts_with("json")))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// What to build, as markdown. A checklist in it gives the criteria
    #[arg(conflicts_with_all = ["file", "issue"], help_heading = "Start")]
    pub request: Option<String>,
    #[command(flatten)]
    pub start: Starting,
    /// Stop after the agent's plan, for you to edit it and resume
    #[arg(long, help_heading = "Start")]
    pub approve: bool,
    /// Give a REFACTOR turn even when there is nothing to tidy
    #[arg(long, help_heading = "Proof")]
    pub refactor: bool,
    /// Give no REFACTOR turn for tidying
    #[arg(long, conflicts_with = "refactor", help_heading = "Proof")]
    pub no_refactor: bool,
    /// End with a fresh look at the request, even if you wrote the criteria
    #[arg(long, help_heading = "Proof")]
    pub challenge: bool,
    /// Skip that last look, even if the agent wrote the criteria
    #[arg(long, conflicts_with = "challenge", help_heading = "Proof")]
    pub no_challenge: bool,

    /// Work on this many criteria at once, each in a lane of its own [default: 1]
    #[arg(long, value_name = "N", value_parser = limit::<NonZeroU32>, help_heading = "Start")]
    pub jobs: Option<NonZeroU32>,
    /// Work only on the Kth of N even shares of the criteria
    #[arg(long, value_name = "K/N", value_parser = shard, conflicts_with_all = ["resume", "approve", "challenge"], help_heading = "Teams")]
    pub shard: Option<Shard>,
    /// Prove and commit the work in this export, at a start or a resume (repeatable)
    #[arg(long, value_name = "FILE", help_heading = "Teams")]
    pub import: Vec<PathBuf>,

    /// Continue; guidance stays in every instruction
    #[arg(long, value_name = "GUIDANCE", conflicts_with_all = ["force", "dry_run"], help_heading = "The run")]
    pub resume: Option<Option<String>>,
    /// With --resume GUIDANCE: send back only this criterion (repeatable)
    #[arg(long, value_name = "N", requires = "resume", value_delimiter = ',', value_parser = item_id, help_heading = "The run")]
    pub criterion: Vec<u32>,
    /// Show each criterion, its evidence, and what to do next
    #[arg(long, help_heading = "The run")]
    pub status: bool,
    /// End the run after the turn in flight
    #[arg(long, help_heading = "The run")]
    pub stop: bool,
    /// Accept review items; all, if none is named
    #[arg(long, value_name = "ID", num_args = 0.., value_delimiter = ',', value_parser = item_id, help_heading = "The run")]
    pub accept: Option<Vec<u32>>,
    /// Drop criteria that are not done, so that the run can complete without them
    #[arg(long, value_name = "N", num_args = 1.., value_delimiter = ',', value_parser = item_id, help_heading = "The run")]
    pub skip: Vec<u32>,
    /// Drop the unfinished cycle's edits, keeping a way back
    #[arg(long, help_heading = "The run")]
    pub undo: bool,
    /// Put the run away in .auto-loop/archive
    #[arg(long, help_heading = "The run")]
    pub archive: bool,

    #[command(flatten)]
    pub driving: Driving,
    /// Finished cycles plus rejected turns [default: 20, or twice the criteria]
    #[arg(long, value_name = "N", value_parser = limit::<NonZeroU32>, help_heading = "Limits")]
    pub max_iterations: Option<NonZeroU32>,
    #[command(flatten)]
    pub gates: GateFlags,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Start")]
pub struct Starting {
    /// Read the request from Markdown, Gherkin or a task file; - is stdin
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// Read the request from this GitHub issue, through gh
    #[arg(long, value_name = "NUMBER|URL", conflicts_with = "file")]
    pub issue: Option<IssueAddress>,
    /// At each ending, push the branch and open or update its pull request
    #[arg(long, help_heading = "Teams")]
    pub pr: bool,
    /// Show the criteria, gates and agent; run and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Archive an unfinished run first
    #[arg(long)]
    pub force: bool,
    /// Make every note a review item
    #[arg(long, help_heading = "Proof")]
    pub strict: bool,
    /// Print JSON: an event a line, or the checkpoint for --status and --dry-run
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Agent")]
pub struct Driving {
    /// Who works; with none, you do [default: the first on PATH]
    #[arg(long, value_name = "NAME", value_parser = agent_names())]
    pub agent: Option<String>,
    /// Run this for each turn, with the instruction on stdin
    #[arg(long, value_name = "CMD", conflicts_with = "agent", value_parser = Text::new())]
    pub agent_cmd: Option<String>,
    /// Start this agent, which speaks the Agent Client Protocol
    #[arg(long, value_name = "CMD", conflicts_with_all = ["agent", "agent_cmd"], value_parser = Text::new())]
    pub agent_acp: Option<String>,
    /// Pass this on to the agent's CLI (repeatable)
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub agent_arg: Vec<String>,
    /// Let the agent run this command, or write in this folder (repeatable)
    #[arg(long, value_name = "WHAT", value_parser = Text::new())]
    pub allow: Vec<String>,
    /// Let the agent work in your tree, and not in a private lane
    #[arg(long)]
    pub in_place: bool,
    /// Run this at every ending and long wait, with the report on stdin
    #[arg(long, value_name = "CMD")]
    pub notify: Option<String>,

    /// Attempts for iterate [default: 5]
    #[arg(long, value_name = "N", value_parser = limit::<NonZeroU32>, help_heading = "Limits")]
    pub max_attempts: Option<NonZeroU32>,
    /// Stop once this much is spent
    #[arg(long, value_name = "USD", value_parser = dollars, help_heading = "Limits")]
    pub max_cost: Option<f64>,
    /// Stop once this many tokens are used
    #[arg(long, value_name = "N", value_parser = limit::<NonZeroU64>, help_heading = "Limits")]
    pub max_tokens: Option<NonZeroU64>,
    /// Stop after running this long, such as 2h
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Limits")]
    pub max_time: Option<Duration>,
    /// End a turn that takes longer, and judge it [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Limits")]
    pub turn_timeout: Option<Duration>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Gates (detected unless given; an empty CMD drops one)")]
pub struct GateFlags {
    /// Runs the tests
    #[arg(long, value_name = "CMD")]
    pub test: Option<String>,
    /// Runs the linter
    #[arg(long, value_name = "CMD")]
    pub lint: Option<String>,
    /// Checks the types
    #[arg(long, value_name = "CMD")]
    pub typecheck: Option<String>,
    /// Builds the project
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// Fail a gate that takes longer [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub gate_timeout: Option<Duration>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Try until the criteria hold, without test-driven phases
    Iterate(Box<Iterate>),
    /// Run the gates once, with no run
    Check {
        /// Print each gate's results as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        gates: GateFlags,
    },
    /// Check what this branch's tests prove, against its merge base with BASE
    Verify {
        /// A branch or commit, such as origin/main
        base: String,
        /// Print the verdict as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        gates: GateFlags,
    },
    /// Print a request with its criteria and their order, as a file that a start reads
    Plan(Box<Plan>),
    /// Write the run's commits and evidence as one git bundle
    Export {
        /// The bundle to write, for --import or git fetch
        file: PathBuf,
    },
    /// Print the run as markdown for a pull request
    Report {
        /// Leave out what would not fit in a description on GitHub
        #[arg(long)]
        short: bool,
    },
    /// Show what happened, event by event
    Changelog(ChangelogFlags),
    /// Set up the loop in this project's Claude Code, Codex or Gemini CLI conversations
    Install(InstallFlags),
    /// Remove what install set up
    Uninstall {
        /// From your own settings, not this project's
        #[arg(long)]
        user: bool,
        /// From this host's alone [default: all]
        #[arg(long, value_parser = conversation_host())]
        host: Option<ConversationHost>,
    },
    /// Watch a scripted agent drive a real run in a temporary repository
    Demo {
        /// Work on this many criteria at once, each in a lane of its own
        #[arg(long, value_name = "N", value_parser = limit::<NonZeroU32>, default_value = "1")]
        jobs: NonZeroU32,
        /// Take the scripted agent's turn
        #[arg(long, hide = true, value_name = "SCRIPT")]
        play: Option<String>,
    },
    /// End the turn now and print the next instruction
    Step {
        /// Print an event a line
        #[arg(long)]
        json: bool,
    },
    /// For the agent: leave a note on this attempt
    Record(RecordFlags),
    /// For the agent: this cannot be proved, or a test has to change
    Waive {
        /// Why; the user will read it
        #[arg(required = true, allow_hyphen_values = true, value_parser = Text::new())]
        reason: Vec<String>,
    },
    /// For the agent: give the message for this cycle's commit
    Describe {
        /// A subject, then perhaps a body and trailers; - for standard input
        #[arg(required = true, allow_hyphen_values = true, value_parser = Text::new())]
        message: Vec<String>,
    },
    /// For the agent: stop and ask a person
    Ask {
        /// What you need to know
        #[arg(required = true, allow_hyphen_values = true, value_parser = Text::new())]
        question: Vec<String>,
    },
    /// For the agent: ask for the check, or give up
    Complete(CompleteFlags),
    /// For a conversation's host: answer the hook event on stdin
    Hook {
        /// The host that sends it
        #[arg(long, default_value = "claude", value_parser = conversation_host())]
        host: ConversationHost,
    },
    /// Print a shell's completions, or the man page
    Completions {
        /// The shell, or `man`
        #[arg(value_parser = ["bash", "zsh", "fish", "elvish", "powershell", "man"])]
        shell: String,
    },
}

#[derive(Debug, Args)]
pub struct Iterate {
    /// What to achieve
    #[arg(required_unless_present_any = ["file", "issue"])]
    pub goal: Option<String>,
    /// What must hold (repeatable) [default: the gates that fail now]
    #[arg(long, value_name = "TEXT", value_parser = Text::new())]
    pub criteria: Vec<String>,
    #[command(flatten)]
    pub start: Starting,
    #[command(flatten)]
    pub driving: Driving,
    /// The main loop's name for --max-attempts
    #[arg(long, hide = true, value_parser = limit::<NonZeroU32>, conflicts_with = "max_attempts")]
    pub max_iterations: Option<NonZeroU32>,
    #[command(flatten)]
    pub gates: GateFlags,
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct Plan {
    /// What to build, as markdown
    #[arg(group = "source")]
    pub request: Option<String>,
    /// Read the request from Markdown, Gherkin or a task file; - is stdin
    #[arg(long, value_name = "PATH", group = "source")]
    pub file: Option<PathBuf>,
    /// Read the request from this GitHub issue, through gh
    #[arg(long, value_name = "NUMBER|URL", group = "source")]
    pub issue: Option<IssueAddress>,
    /// Print the plan of the run that is here
    #[arg(long, group = "source")]
    pub current: bool,
    #[command(flatten)]
    pub driving: Driving,
}

#[derive(Debug, Args)]
pub struct ChangelogFlags {
    /// Count the events instead of listing them
    #[arg(long, group = "view")]
    pub summary: bool,
    /// Only this type or family, such as commit, test or file
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<String>,
    /// How many of the latest events to show
    #[arg(long, value_name = "N", default_value = "20", value_parser = limit::<NonZeroU32>)]
    pub limit: NonZeroU32,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// List the archived changelogs
    #[arg(long, group = "view")]
    pub list_archives: bool,
    /// Archive the changelog now
    #[arg(long, group = "view")]
    pub archive: bool,
}

#[derive(Debug, Args)]
pub struct InstallFlags {
    /// Whose conversations
    #[arg(long, default_value = "claude", value_parser = conversation_host())]
    pub host: ConversationHost,
    /// For all your projects
    #[arg(long)]
    pub user: bool,
    /// Also keep any turn in this project from ending with the gates broken
    #[arg(long, conflicts_with = "user")]
    pub always: bool,
    /// Instead, write a GitHub workflow that takes an issue to a pull request
    #[arg(long, conflicts_with_all = ["host", "user", "always"])]
    pub github: bool,
}

fn conversation_host() -> impl TypedValueParser<Value = ConversationHost> {
    PossibleValuesParser::new(DIALECTS.iter().map(|dialect| &*dialect.host.name))
        .map(|name| Dialect::named(&name).map(|it| it.host.clone()).unwrap_or_default())
}

#[derive(Debug, Args)]
pub struct RecordFlags {
    /// You think that it worked
    #[arg(long, conflicts_with = "failure")]
    pub success: bool,
    /// You think that it did not
    #[arg(long)]
    pub failure: bool,
    /// What you did
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub action: String,
    /// What you found out
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub learning: String,
    /// What to try next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub next: Option<String>,
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("claim").required(true)))]
pub struct CompleteFlags {
    /// Ask for the gates to be run; they decide
    #[arg(long, group = "claim")]
    pub success: bool,
    /// End the run: it cannot be done
    #[arg(long, group = "claim")]
    pub failed: bool,
    /// End the run: it should not be done
    #[arg(long, group = "claim")]
    pub abandoned: bool,
    /// What was done, or why not
    #[arg(required = true)]
    pub summary: Vec<String>,
}

fn agent_names() -> PossibleValuesParser {
    agents::host_names().into_iter().chain(["none"]).collect::<Vec<_>>().into()
}

fn limit<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "give a whole number of 1 or more")
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    let numbers = numbers.filter(|(number, of)| (1..=*of).contains(number));
    numbers
        .map(|(number, of)| Shard { number, of })
        .ok_or("give K/N with K from 1 to N, such as 2/4")
}

fn item_id(text: &str) -> Result<u32, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "give an item's number, as `auto-loop --status` shows it")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount.filter(config::is_cost).ok_or("give an amount above 0, such as 5 or 0.50")
}

fn time(text: &str) -> Result<Duration, &'static str> {
    config::parse_time(text).ok_or("give a time above 0 with its unit, such as 90s, 30m or 2h")
}
