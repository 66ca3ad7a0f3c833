//! A shape is a way in which a repository can be large.

use std::fmt;

use crate::project::Project;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Files(usize),
    /// The rest have 1,000 files, and this besides.
    Edited,
    Ignored,
    Installed,
    History,
}

impl Shape {
    pub fn project(self) -> Project {
        let project =
            Project::with_files(if let Self::Files(files) = self { files } else { 1_000 });
        match self {
            Self::Files(_) => {}
            Self::Edited => {
                (0..100).for_each(|n| project.write(&Project::source(n, "txt"), "An edit\n"));
                project.write("data.csv", &"1,2,3,4,5\n".repeat(500_000));
            }
            Self::Ignored => {
                let object = |n: usize| Project::source(n / 5, &format!("{n}.o"));
                (0..5_000).for_each(|n| project.write(&object(n), "An object\n"));
            }
            Self::Installed => project.install_packages(20_000),
            Self::History => {
                let (branch, head) =
                    (project.git(&["symbolic-ref", "HEAD"]), project.git(&["rev-parse", "HEAD"]));
                let commit = |n| {
                    format!(
                        "commit {branch}\ncommitter a <a@a.invalid> {n} +0000\ndata 5\nWork\n\n"
                    )
                };
                let commits: String = (1_700_000_000..1_700_050_000).map(commit).collect();
                let stream = format!("reset {branch}\nfrom {head}\n\n{commits}");
                project.git_call(&["fast-import", "--quiet"]).stdin(stream).time();
            }
        }
        project
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Files(files) => write!(f, "{files} files"),
            Self::Edited => f.write_str("100 edited files and 5 MB untracked"),
            Self::Ignored => f.write_str("5000 ignored files among the sources"),
            Self::Installed => f.write_str("20000 files in node_modules"),
            Self::History => f.write_str("50000 commits"),
        }
    }
}
