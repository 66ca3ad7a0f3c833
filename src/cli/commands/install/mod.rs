//! `install` and `uninstall` set up and remove a host's commands and hooks. The binary carries
//! their text.

mod github;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::settings::Settings;
use crate::cli::Invocation;
use crate::cli::args::InstallFlags;
use crate::cli::files::write_whole;
use crate::dialect::{DIALECTS, Dialect, HookSetup, InstallScope, SetupFile};
use crate::engine::{Project, always_on_gates};
use crate::model::ConversationHost;
use crate::output::Exit;
use crate::store::Install;
use crate::view;

const MARK: &str = "`auto-loop install` replaces this file. Delete this line to make it your own.";

/// A home is the folder in which one host keeps its settings, for a project or for the user.
struct Home {
    setup: &'static HookSetup,
    path: PathBuf,
}

impl Invocation {
    pub(in crate::cli) fn install(&mut self, flags: &InstallFlags) -> Result<Exit> {
        if flags.github {
            return self.install_workflow();
        }
        let scope = if flags.user { InstallScope::User } else { InstallScope::Project };
        let project = self.project_in(scope)?;
        let home = self.home(&flags.host, scope, project.as_ref())?;
        let mut text = view::conversation::installed(&flags.host, &home.path, home.setup.next_step);
        if flags.always {
            let gates = always_on_gates(Project::require(&self.folder)?.root(), &self.folder)?;
            text += &view::always_on::installed(&gates);
        }
        let mut settings = Settings::read(&home.settings_file())?;
        settings.register(&(home.setup.hooks)(scope))?;
        let mut warnings = home.write_files()?;
        settings.write()?;
        if let Some(project) = project {
            let was_always = project.store.install()?.is_some_and(|earlier| earlier.always);
            project.store.set_install(Some(Install { always: flags.always || was_always }))?;
        }
        let is_below_root = home.path.parent() != self.folder.canonicalize().ok().as_deref();
        if scope == InstallScope::Project && is_below_root && !home.setup.is_found_from_below {
            let host = &flags.host.title;
            warnings
                .push(format!("{host} reads them only when it is opened in the repository's root"));
        }
        if let Some((pointer, _)) =
            home.setup.hooks_off.filter(|(at, value)| settings.has(at, *value))
        {
            let (file, key) = (home.setup.settings_file, pointer[1..].replace('/', "."));
            warnings
                .push(format!("{file} has `{key}`, so none of this runs until that is removed"));
        }
        if which::which("auto-loop").is_err() {
            warnings.push("the hooks call `auto-loop`, which is not on your PATH".into());
        }
        text.extend(warnings.iter().map(|warning| view::warning(warning)));
        self.screen.say(&text);
        Ok(Exit::Ok)
    }

    pub(in crate::cli) fn uninstall(
        &mut self,
        user: bool,
        only: Option<ConversationHost>,
    ) -> Result<Exit> {
        self.ensure_user("uninstall the hooks")?;
        let scope = if user { InstallScope::User } else { InstallScope::Project };
        let project = self.project_in(scope)?;
        let (mut leaving, mut is_still_used) = (Vec::new(), false);
        for host in DIALECTS.iter().map(|dialect| &dialect.host) {
            let home = self.home(host, scope, project.as_ref())?;
            if only.as_ref().is_some_and(|only| only != host) {
                is_still_used |= home.has_our_hooks();
            } else if *host == only.clone().unwrap_or_default() || home.path.exists() {
                leaving.push(home);
            }
        }
        if let Some(project) = project.filter(|_| !is_still_used) {
            project.store.set_install(None)?;
            if project.run_in_progress().is_err() {
                project.work_tree.remove_scratch()?;
            }
        }
        leaving.iter().try_for_each(Home::clear)?;
        let paths = Vec::from_iter(leaving.into_iter().map(|home| home.path));
        self.screen.say(&view::conversation::uninstalled(&paths));
        Ok(Exit::Ok)
    }

    fn project_in(&self, scope: InstallScope) -> Result<Option<Project>> {
        if scope == InstallScope::User { Ok(None) } else { Project::find(&self.folder) }
    }

    fn home(
        &self,
        host: &ConversationHost,
        scope: InstallScope,
        project: Option<&Project>,
    ) -> Result<Home> {
        let setup = &Dialect::of(host).setup;
        let path = match scope {
            InstallScope::User => (setup.users_folder)().context("there is no home folder")?,
            InstallScope::Project => {
                project.map_or(self.folder.as_path(), Project::root).join(setup.folder)
            }
        };
        Ok(Home { setup, path })
    }
}

impl Home {
    fn settings_file(&self) -> PathBuf {
        self.path.join(self.setup.settings_file)
    }

    /// Tells whether the settings may hold our hooks. Any others need not even be valid JSON.
    fn has_our_hooks(&self) -> bool {
        fs_err::read_to_string(self.settings_file()).is_ok_and(|text| text.contains("auto-loop"))
    }

    /// Writes our files, and returns a warning for each of the user's that was in the way.
    fn write_files(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for file in (self.setup.files)() {
            if let Some(theirs) = self.users_own(&file) {
                warnings.push(format!("{} is yours, and was left alone", theirs.display()));
                continue;
            }
            let mark = if file.path.ends_with(".md") {
                format!("<!-- {MARK} -->")
            } else {
                format!("# {MARK}")
            };
            write_whole(&self.path.join(&file.path), format!("{}\n{mark}\n", file.text))?;
        }
        warnings.dedup();
        Ok(warnings)
    }

    /// Returns the user's file that ours would replace, or their command that ours would hide.
    fn users_own(&self, file: &SetupFile) -> Option<PathBuf> {
        let of_command =
            file.command.into_iter().flat_map(|it| (self.setup.command_files)(&self.path, it));
        let mut files = of_command.chain([self.path.join(&file.path)]);
        files.find(|file| exists(file) && !is_ours(file))
    }

    fn clear(&self) -> Result<()> {
        if self.has_our_hooks() {
            let mut settings = Settings::read(&self.settings_file())?;
            settings.unregister();
            settings.write()?;
        }
        let files = (self.setup.files)().into_iter().map(|file| self.path.join(file.path));
        for file in files.filter(|file| is_ours(file)) {
            fs_err::remove_file(&file)?;
            // Only an empty folder can be removed.
            let mut folders = file.ancestors().skip(1).take_while(|it| it.starts_with(&self.path));
            folders.try_for_each(fs_err::remove_dir).ok();
        }
        Ok(())
    }
}

/// Tells whether `command`, in a conversation that was opened in `folder`, is one that the user
/// wrote.
pub fn is_users_own(host: &ConversationHost, command: &str, folder: &Path) -> bool {
    let setup = &Dialect::of(host).setup;
    // These are in the order in which Claude Code prefers them.
    let homes = (setup.users_folder)()
        .into_iter()
        .chain(folder.ancestors().map(|it| it.join(setup.folder)));
    let mut files = homes.flat_map(|home| (setup.command_files)(&home, command));
    files.find(|file| exists(file)).is_some_and(|file| !is_ours(&file))
}

fn exists(file: &Path) -> bool {
    file.symlink_metadata().is_ok()
}

fn is_ours(file: &Path) -> bool {
    fs_err::read_to_string(file).is_ok_and(|text| text.contains(MARK))
}
