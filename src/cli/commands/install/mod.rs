//! `install` and `uninstall` set up and remove the plugin's skills, agents and hooks. The binary
//! carries their text.

mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::settings::Settings;
use crate::cli::Invocation;
use crate::cli::args::InstallFlags;
use crate::engine::{Project, always_on_gates};
use crate::output::Exit;
use crate::store::Install;
use crate::view;

/// Pairs each path with that file's text. A file has the same path in the plugin and in a `.claude`
/// folder.
macro_rules! embed {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../../../", $path)))),*] };
}

const FILES: [(&str, &str); 7] = embed![
    "skills/auto-loop/SKILL.md",
    "skills/iterate/SKILL.md",
    "skills/changelog/SKILL.md",
    "agents/challenger.md",
    "agents/code-reviewer.md",
    "agents/debugger.md",
    "agents/test-runner.md",
];
const HOOKS: &str = include_str!("../../../../hooks/hooks.json");
const MARK: &str =
    "<!-- `auto-loop install` replaces this file. Delete this line to make it your own. -->";

impl Invocation {
    pub(in crate::cli) fn install(&mut self, flags: &InstallFlags) -> Result<Exit> {
        let (home, project) = self.destination(flags.user)?;
        let mut text = String::new();
        if flags.always {
            let gates = always_on_gates(Project::require(&self.folder)?.root(), &self.folder)?;
            text += &view::always_on::installed(&gates);
        }
        let mut settings = Settings::read(&home)?;
        settings.register(&serde_json::from_str(HOOKS)?)?;
        for (path, contents) in FILES {
            if let Some(theirs) = users_own(&home, path) {
                text +=
                    &view::warning(&format!("{} is yours, and was left alone", theirs.display()));
                continue;
            }
            let contents = contents.replace("${CLAUDE_PLUGIN_ROOT}", "<auto-loop's source folder>");
            write(&home.join(path), &format!("{contents}\n{MARK}\n"))?;
        }
        settings.write()?;
        if let Some(project) = project {
            let was_always = project.store.install()?.is_some_and(|earlier| earlier.always);
            project.store.set_install(Some(Install { always: flags.always || was_always }))?;
        }
        if !flags.user && home.parent() != self.folder.canonicalize().ok().as_deref() {
            text += &view::warning(
                "Claude Code reads them only when it is opened in the repository's root",
            );
        }
        if settings.disables_hooks() {
            text += &view::warning(
                "settings.json has `disableAllHooks`, so none of this runs until that is removed",
            );
        }
        if which::which("auto-loop").is_err() {
            text += &view::warning("the hooks call `auto-loop`, which is not on your PATH");
        }
        self.screen.say(&(view::conversation::installed(&home) + &text));
        Ok(Exit::Ok)
    }

    pub(in crate::cli) fn uninstall(&mut self, user: bool) -> Result<Exit> {
        self.ensure_user("uninstall the hooks")?;
        let (home, project) = self.destination(user)?;
        if let Some(project) = project {
            project.store.set_install(None)?;
            if project.run_in_progress().is_err() {
                project.work_tree.remove_scratch()?;
            }
        }
        let mut settings = Settings::read(&home)?;
        settings.unregister();
        settings.write()?;
        for file in FILES.map(|(path, _)| home.join(path)).iter().filter(|file| is_ours(file)) {
            fs_err::remove_file(file)?;
            // Only an empty folder can be removed.
            let mut folders = file.ancestors().skip(1).take_while(|it| it.starts_with(&home));
            folders.try_for_each(fs_err::remove_dir).ok();
        }
        self.screen.say(&view::conversation::uninstalled(&home));
        Ok(Exit::Ok)
    }

    /// Returns the `.claude` folder to write to, and the project if the folder is a project's.
    fn destination(&self, user: bool) -> Result<(PathBuf, Option<Project>)> {
        if user {
            return Ok((users_folder().context("there is no home folder")?, None));
        }
        let project = Project::find(&self.folder)?;
        Ok((project.as_ref().map_or(self.folder.as_path(), Project::root).join(".claude"), project))
    }
}

/// Tells whether `/skill`, in a conversation that was opened in `folder`, is one that the user
/// wrote.
pub fn is_users_own(skill: &str, folder: &Path) -> bool {
    let path = format!("skills/{skill}/SKILL.md");
    // These are in the order in which the host prefers them.
    let mut homes =
        users_folder().into_iter().chain(folder.ancestors().map(|it| it.join(".claude")));
    let found = homes.find(|home| home.join(&path).exists() || users_own(home, &path).is_some());
    found.is_some_and(|home| !is_ours(&home.join(&path)))
}

fn users_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".claude")))
}

/// Returns the user's file that ours would replace, or their command that our skill would hide.
fn users_own(home: &Path, path: &str) -> Option<PathBuf> {
    let skill = path.strip_prefix("skills/").and_then(|rest| rest.strip_suffix("/SKILL.md"));
    let command = skill.map(|name| home.join(format!("commands/{name}.md")));
    let mut files = [home.join(path)].into_iter().chain(command);
    files.find(|file| file.symlink_metadata().is_ok() && !is_ours(file))
}

fn is_ours(file: &Path) -> bool {
    fs_err::read_to_string(file).is_ok_and(|text| text.contains(MARK))
}

/// Replaces a file in one step, behind the same symlink and with the same permissions. A kill
/// leaves the old text or the new.
fn write(file: &Path, text: &str) -> Result<()> {
    let Ok(file) = fs_err::canonicalize(file) else {
        file.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        return Ok(fs_err::write(file, text)?);
    };
    let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    fs_err::write(draft.path(), text)?;
    fs_err::set_permissions(draft.path(), fs_err::metadata(&file)?.permissions())?;
    draft.persist(&file)?;
    Ok(())
}
