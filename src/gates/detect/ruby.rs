//! This module detects the test gate of a Ruby project, which may have both RSpec's and minitest's suites.

use super::{Found, ProjectDir, Test, own_command};
use crate::shell::program_name;
use crate::text;

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let is_project = dir.has_any(&["Gemfile", ".rspec", "Rakefile"])
        || dir.names().any(|name| name.ends_with(".gemspec"));
    if !is_project {
        return None;
    }
    // A Gemfile with no tests may be there only for the project's web site.
    by_files(dir).or_else(|| {
        let usual = match test_tasks(&dir.read("Rakefile")).first() {
            _ if dir.has(".rspec") => Some("rspec".to_owned()),
            Some(task) => Some(format!("rake {task}")),
            None => None,
        };
        let test = own_command::running(dir, runs_tests).or(usual.map(|it| bundled(it, dir)))?;
        Some(Found::default().with(Test, test))
    })
}

pub fn by_test_files(dir: &ProjectDir) -> Option<Found> {
    dir.has_any(&["test", "spec"]).then(|| by_files(dir))?
}

fn by_files(dir: &ProjectDir) -> Option<Found> {
    let suites = Some(suites(dir)).filter(|suites| !suites.is_empty())?;
    let own = own_command::running(dir, runs_tests);
    Some(Found::default().with_suites(own.map_or(suites, |own| vec![own])))
}

fn runs_tests(words: &[&str]) -> bool {
    let has = |program: &str| words.iter().any(|word| program_name(word) == program);
    let names_tests = words.iter().any(|word| word.contains("test") || word.contains("spec"));
    has("rspec")
        || (has("ruby") && names_tests)
        || ["rake", "rails"].iter().any(|it| own_command::calls(words, it, &["test", "spec"]))
}

/// Returns a command for each suite that has files.
fn suites(dir: &ProjectDir) -> Vec<String> {
    let rakefile = dir.read("Rakefile");
    let tasks = test_tasks(&rakefile);
    let rake = |task: &str| tasks.contains(&task).then(|| format!("rake {task}"));
    let texts = |wanted: fn(&str) -> bool| -> Vec<_> {
        dir.files(wanted).into_iter().map(|file| (dir.read(&file), file)).collect()
    };
    let specs = texts(|name| name.ends_with("_spec.rb"));
    let mut tests = texts(|name| {
        name.ends_with("_test.rb") || name.starts_with("test_") && name.ends_with(".rb")
    });
    tests.retain(|(text, file)| file.starts_with("test") && !text.contains("RSpec.describe"));

    let are_minitest = are_minitest(specs.iter().map(|(text, _)| text.as_str()), dir);
    let has_specs_in = |folder| specs.iter().any(|(_, file)| file.starts_with(folder));
    let has_tests = !tests.is_empty() || (are_minitest && has_specs_in("test"));
    // The task may be in a file that the Rakefile loads.
    let may_have_task = ["Hoe.", "load ", "import "].iter().any(|it| rakefile.contains(it));
    let of_tests = has_tests.then(|| match rake("test") {
        _ if dir.has("bin/rails") => "bin/rails test".to_owned(),
        Some(command) => command,
        None if may_have_task => "rake test".to_owned(),
        None => every_file("test", "{test_*,*_test,*_spec}"),
    });
    let of_specs = match (are_minitest, rake("spec")) {
        (false, _) if dir.has(".rspec") && !specs.is_empty() => Some("rspec".to_owned()),
        _ if !has_specs_in("spec") => None,
        (_, Some(command)) => Some(command),
        (true, None) if rakefile.contains("spec/") && tasks.contains(&"test") => rake("test"),
        (false, None) if !has_tests && tasks.contains(&"test") => rake("test"),
        (true, None) => Some(every_file("spec", "*_spec")),
        (false, None) => Some("rspec".to_owned()),
    };
    let mut suites: Vec<_> = of_specs.into_iter().chain(of_tests).collect();
    suites.dedup();
    suites.into_iter().map(|command| bundled(command, dir)).collect()
}

/// Tells whether files named `*_spec.rb` are written for minitest, whose `describe` looks like RSpec's.
fn are_minitest<'a>(specs: impl Iterator<Item = &'a str>, dir: &ProjectDir) -> bool {
    let verdict = |text: &str| {
        let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let is_rspec = has(&["RSpec", "'rspec", "\"rspec", ").to ", "}.to "]);
        (is_rspec || has(&["minitest", "Minitest", ".must_"])).then_some(!is_rspec)
    };
    let mut around = ["spec/spec_helper.rb", "Gemfile", "test/test_helper.rb"].into_iter();
    let of_specs = specs.filter_map(verdict).min();
    of_specs.or_else(|| around.find_map(|file| verdict(&dir.read(file)))).unwrap_or(false)
}

/// Returns a command that loads the files into one Ruby, as Rake's test task does.
fn every_file(folder: &str, names: &str) -> String {
    format!(
        r#"ruby -Ilib -I{folder} -e 'Dir["{folder}/**/{names}.rb"].each {{ |file| require "./#{{file}}" }}'"#
    )
}

fn bundled(command: String, dir: &ProjectDir) -> String {
    let needs_it = dir.has("Gemfile") && !command.starts_with("bin/");
    if needs_it { format!("bundle exec {command}") } else { command }
}

/// Returns the names of the Rakefile's tasks that run tests.
fn test_tasks(rakefile: &str) -> Vec<&'static str> {
    let defined: Vec<_> = rakefile.lines().filter_map(task_defined_by).collect();
    ["test", "spec"].into_iter().filter(|name| defined.contains(name)).collect()
}

/// Returns the name of the task that a line of a Rakefile defines.
fn task_defined_by(line: &str) -> Option<&str> {
    let head = line.split(['#', '{']).next()?;
    let words: Vec<_> = text::words(head).take_while(|word| *word != "do").collect();
    match words[..] {
        [.., "TestTask", "new" | "create"] => Some("test"),
        [.., "RSpec", "Core", "RakeTask", "new"] => Some("spec"),
        ["task", name, ..] | [.., "TestTask" | "RakeTask", "new" | "create", name] => Some(name),
        _ => None,
    }
}
