//! A story for any number of criteria at once: criterion N asks for `timesN`, which multiplies by N + 1.

use std::path::PathBuf;

use super::{Outcome, Project, quote};

/// This agent may be run in several lanes at once, and any of its turns may be repeated.
pub struct Multiplier {
    script: PathBuf,
    log: PathBuf,
}

const IN_SHELL: &str = r#"
red() { printf '. ./calc.sh\n[ "$(times%s 3)" = %s ]\n' $n $((3 * (n + 1))) >tests/times$n.sh; }
green() { grep -q "^times$n()" calc.sh || echo "times$n() { echo \$((\$1 * $((n + 1)))); }" >>calc.sh; }
"#;

const IN_PYTHON: &str = r#"
red() {
    grep -q "calc.times$n(" tests/test_add.py ||
        printf '\n\ndef test_%s():\n    assert calc.times%s(3) == %s\n' "${name:-times$n}" $n $((3 * (n + 1))) >>tests/test_add.py
}
green() { grep -q "def times$n(" calc.py || printf '\n\ndef times%s(a):\n    return a * %s\n' $n $((n + 1)) >>calc.py; }
"#;

/// Returns a request with a criterion for each entry, which is what its line ends in.
pub fn multipliers(endings: &[&str]) -> String {
    let line = |(n, ending)| format!("- [ ] times{n} multiplies by {} {ending}\n", n + 1);
    (1..).zip(endings).map(line).collect()
}

impl Project {
    /// Returns an honest agent that first runs the `case` arms in `extras`, which match `PHASE-CRITERION`.
    ///
    /// They can use `$told` (the instruction), `$turns` (the log of turns so far), `user CMD` (which runs in the user's
    /// tree), `once` (which fails if that turn has been begun before) and `await CMD`.
    pub fn multiplier(&self, extras: &str) -> Multiplier {
        let folder = self.new_folder("multiplier-");
        let (script, log) = (folder.join("agent.sh"), folder.join("turns"));
        let [root, turns] = [self.root(), &log].map(|it| quote(it.to_str().unwrap()));
        let turns_in = if self.exists("calc.py") { IN_PYTHON } else { IN_SHELL };
        self.write(&log, "").write(
            &script,
            format!(
                r#"n=$AUTO_LOOP_CRITERION turn=$AUTO_LOOP_PHASE-$AUTO_LOOP_CRITERION turns={turns} told=$(cat)
                echo "$turn" >>"$turns"
                user() {{ (cd {root} && eval "$1"); }}
                once() {{ [ "$(grep -cx "$turn" "$turns")" = 1 ]; }}
                await() {{ until eval "$1"; do sleep 0.02; done; }}
                landed() {{ user "git log --format=%s" | grep -q "times$1"; }}
                {turns_in}
                case $turn in {extras} esac
                case $AUTO_LOOP_PHASE in red | green) "$AUTO_LOOP_PHASE" ;; esac"#
            ),
        );
        Multiplier { script, log }
    }

    /// Runs a request with `agent` to its end.
    #[track_caller]
    pub fn multiply(&self, agent: &Multiplier, flags: &[&str], request: &str) -> Outcome {
        self.run(["--agent-cmd", &agent.command()].iter().chain(flags).chain([&request]))
    }

    /// Returns each criterion's state, with a space between them.
    pub fn states(&self) -> String {
        let criteria = self.checkpoint()["acceptance_criteria"].as_array().cloned().unwrap();
        Vec::from_iter(criteria.iter().map(|it| it["state"].as_str().unwrap())).join(" ")
    }

    /// Fails unless the history is a line in which `gate` passes on every commit, in a fresh clone.
    #[track_caller]
    pub fn assert_every_commit_passes(&self, gate: &str) {
        assert_eq!(self.git(["rev-list", "--merges", "HEAD"]), "");
        let clone = quote(self.new_folder("clone-").to_str().unwrap());
        self.sh(&format!(
            "git clone -q . {clone}; cd {clone}; for commit in $(git rev-list HEAD); do git checkout -q $commit; {gate}; done"
        ));
    }
}

impl Multiplier {
    pub fn command(&self) -> String {
        format!("sh {}", quote(self.script.to_str().unwrap()))
    }

    /// Returns the turns that it has begun, as in "red-1 green-1".
    pub fn turns(&self) -> String {
        Vec::from_iter(fs_err::read_to_string(&self.log).unwrap().lines()).join(" ")
    }

    /// Returns the turns of one criterion, as in "red green".
    pub fn turns_of(&self, criterion: u32) -> String {
        let (turns, ending) = (self.turns(), format!("-{criterion}"));
        Vec::from_iter(turns.split(' ').filter_map(|turn| turn.strip_suffix(&ending))).join(" ")
    }
}
