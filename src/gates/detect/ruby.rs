//! This module detects the test gate of a Ruby project.

use super::{Found, ProjectDir, Test, own_command};
use crate::shell::program_name;
use crate::text;

/// This loads every test file into one Ruby, as Rake's test task does.
const EVERY_TEST_FILE: &str = r#"ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].each { |file| require "./#{file}" }'"#;

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let is_project = dir.has_any(&["Gemfile", ".rspec"])
        || dir.names().any(|name| name.ends_with(".gemspec"))
        || dir.has("Rakefile");
    if !is_project {
        return None;
    }
    let runs_tests = |words: &[&str]| {
        words.iter().any(|word| program_name(word) == "rspec")
            || ["rake", "rails"].iter().any(|it| own_command::calls(words, it, &["test", "spec"]))
    };
    // A Gemfile with no tests may be there only for the project's web site.
    let test = own_command::running(dir, runs_tests).or_else(|| usual_command(dir))?;
    Some(Found::default().with(Test, test))
}

fn usual_command(dir: &ProjectDir) -> Option<String> {
    let rakefile = dir.read("Rakefile");
    let helper = dir.read("spec/spec_helper.rb");
    let uses_minitest = (helper + &dir.read("Gemfile")).contains("minitest");
    let has_tests = || !dir.files(|name| name.contains("test") && name.ends_with(".rb")).is_empty();
    let command = match test_task(&rakefile) {
        _ if dir.has(".rspec") => "rspec".to_owned(),
        _ if dir.has("bin/rails") && dir.has("test") => return Some("bin/rails test".to_owned()),
        Some(task) => format!("rake {task}"),
        None if dir.has("spec") && !uses_minitest && dir.has("Gemfile") => "rspec".to_owned(),
        None if !dir.has("test") || !has_tests() => return None,
        // The task may be in a file that the Rakefile loads.
        None if ["Hoe.", "load ", "import "].iter().any(|it| rakefile.contains(it)) => {
            "rake test".to_owned()
        }
        None => EVERY_TEST_FILE.to_owned(),
    };
    Some(if dir.has("Gemfile") { format!("bundle exec {command}") } else { command })
}

/// Returns the name of the Rakefile's task that runs the tests.
fn test_task(rakefile: &str) -> Option<&'static str> {
    let defined: Vec<_> = rakefile.lines().filter_map(task_defined_by).collect();
    ["test", "spec"].into_iter().find(|name| defined.contains(name))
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
