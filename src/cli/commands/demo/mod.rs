//! `demo` has a scripted agent drive the real engine, a real test runner and real git.
//!
//! A script is a list of scenes. `@@ CUE words` opens one and says what it shows. The cue is the phase and the
//! iteration, or with several lanes, whose iterations come in any order, `lanes`, the phase and the criterion.
//! In a scene, `>> PATH` writes the lines that follow to a file, and `>> +PATH` adds them to its end.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::cli::Invocation;
use crate::cli::args::Starting;
use crate::cycle::Mode;
use crate::engine::Choices;
use crate::model::Agent;
use crate::output::Exit;
use crate::process::Job;
use crate::refusal::Refusal;
use crate::request::{self, Format};

/// A story is a request, and what the agent's script does about it.
struct Story {
    request: &'static str,
    /// This tells the reader what to look for.
    moral: &'static str,
    refactor: Option<bool>,
}

const IN_ONE_LANE: Story = Story {
    request: "\
Turn titles into URL slugs

- [ ] Words are lower-cased and joined by hyphens
- [ ] Punctuation is dropped
",
    moral: "Watch it bend a test in criterion 2.",
    // So small a change would get no REFACTOR turn, and the demo is to show every phase.
    refactor: Some(true),
};

const IN_SEVERAL_LANES: Story = Story {
    request: "\
Turn titles into links

- [ ] A slug joins the lower-cased words by hyphens
- [ ] The initials are each word's first letter
- [ ] A teaser is the first two words
- [ ] A link is /posts/ and the slug (after: 1)
",
    moral: "Watch the lanes add to one file, and land one by one.",
    refactor: None,
};

/// Each script is listed with the program that it needs. The first whose program runs here is
/// played.
const SCRIPTS: [(&str, &str); 2] =
    [("cargo", include_str!("cargo.txt")), ("python3", include_str!("python3.txt"))];

impl Invocation {
    pub(in crate::cli) fn demo(&mut self, jobs: u32) -> Result<Exit> {
        let (story, flag) = if jobs > 1 {
            (IN_SEVERAL_LANES, format!(" --jobs {jobs}"))
        } else {
            (IN_ONE_LANE, String::new())
        };
        let runs = |program: &&str| {
            Job::program(program).arg("--version").capture().is_ok_and(|done| done.exit.success())
        };
        let program = SCRIPTS.iter().map(|(program, _)| *program).find(runs).ok_or_else(|| {
            Refusal::new("the demo needs a real test runner").hint("install cargo or python3")
        })?;
        self.folder =
            tempfile::Builder::new().prefix("auto-loop-demo-").tempdir()?.keep().canonicalize()?;
        play_scene(program, "start 0", &self.folder)?;
        for args in [
            &["init", "--quiet", "--template=", "--initial-branch=main"][..],
            &["config", "user.name", "auto-loop demo"],
            &["config", "user.email", "demo@auto-loop.invalid"],
            &["config", "commit.gpgsign", "false"],
            &["config", "core.hooksPath", ".git/hooks"],
            &["add", "--all"],
            &["commit", "--quiet", "--message", "Start the project"],
        ] {
            let done = Job::program("git").args(args).dir(&self.folder).capture()?;
            ensure!(
                done.exit.success(),
                "git {}: {}",
                args[0],
                String::from_utf8_lossy(&done.stderr)
            );
        }
        self.screen.say(&format!(
            "The agent in this demo is scripted: there is no model, account or network.\n\
            The tests, the verdicts and the commits are real. {}\n\n",
            story.moral
        ));
        let own_path = std::env::current_exe()?;
        let own_name = own_path.file_name().unwrap_or_default().to_string_lossy();
        let command = format!("{} demo --play {program}{flag}", shlex::try_quote(&own_name)?);
        let choices = Choices {
            agent: Some(Agent::Command { command }),
            refactor: story.refactor,
            jobs: Some(jobs),
            ..Choices::default()
        };
        let exit = self.begin(
            Mode::Tdd,
            &request::parse(story.request, Format::MARKDOWN)?,
            &choices,
            &Starting::default(),
            &[],
        )?;
        self.screen.say(&format!("\nThe repository is {}\n", self.folder.display()));
        Ok(exit)
    }
}

/// Takes the scripted agent's turn.
pub fn play(program: &str, jobs: u32, folder: &Path) -> Result<Exit> {
    let variable = |name| {
        std::env::var(name).with_context(|| format!("{name} is not set: run `auto-loop demo`"))
    };
    let phase = variable("AUTO_LOOP_PHASE")?;
    let cue = match jobs {
        1 => format!("{phase} {}", variable("AUTO_LOOP_ITERATION")?),
        _ => format!("lanes {phase} {}", variable("AUTO_LOOP_CRITERION")?),
    };
    play_scene(program, &cue, folder)?;
    Ok(Exit::Ok)
}

/// Writes the files of the scene that opens with `cue`, if the script has one.
fn play_scene(program: &str, cue: &str, folder: &Path) -> Result<()> {
    let (_, script) =
        SCRIPTS.iter().find(|(name, _)| *name == program).context("no such script")?;
    let Some(scene) = script.split("@@ ").find(|scene| scene.starts_with(&format!("{cue} ")))
    else {
        return Ok(());
    };
    for (path, text) in scene.split(">> ").skip(1).filter_map(|file| file.split_once('\n')) {
        let (is_added, path) = (path.starts_with('+'), folder.join(path.trim_start_matches('+')));
        let kept = if is_added { fs_err::read_to_string(&path)? } else { String::new() };
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        fs_err::write(path, kept + text)?;
    }
    Ok(())
}
