//! Times the making of a lane's checkout against `cp -a` of the project.

use auto_loop::repo::{LaneStart, WorkTree};

use crate::figure::show;
use crate::project::Project;
use crate::timing::{medians, ratio};

const MAKE_LANE: &str = "--make-lane";

pub fn bench() {
    println!("\n## Making a lane");
    let this = std::env::current_exe().unwrap().to_string_lossy().into_owned();
    for (tracked, installed) in [(200, 5_000), (1_000, 20_000), (10_000, 0)] {
        let project = Project::with_files(tracked);
        project.install_packages(installed);
        // A project that has been cloned has its objects in one pack, which is quick to copy.
        project.git(&["repack", "-adq"]);
        let clear = |name| project.program("rm", ["-rf", name]);
        let (copy, make) =
            (project.program("cp", ["-a", ".", "../copy"]), project.program(&this, [MAKE_LANE]));
        let times = medians(&[copy, clear("../copy"), make, clear("../.cache")], 5);
        let name = format!("{tracked} files, {installed} installed");
        show(&name, ratio(times[2], times[0]), "× cp -a", (installed > 0).then_some(1.5));
    }
}

/// Makes a lane of the current folder and exits, if that is what this copy of the program is for.
pub fn serve(args: &[String]) {
    if args == [MAKE_LANE] {
        let work_tree = WorkTree::discover(".".as_ref()).unwrap().unwrap();
        let (branch, head) =
            (work_tree.branch().unwrap().unwrap(), work_tree.head().unwrap().unwrap());
        let start =
            LaneStart { branch: &branch, head: &head, tree: &work_tree.head_tree().unwrap() };
        work_tree.lane_environment(1).unwrap();
        assert!(work_tree.open_lane(1, &start).unwrap().is_new());
        std::process::exit(0);
    }
}
