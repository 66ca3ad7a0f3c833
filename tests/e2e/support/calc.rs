//! The usual story in the `pytest` and `shell` fixtures: `sub` is added, and then `mul`.

use serde_json::Value;

use super::{Outcome, Project, ScriptedAgent, Turn, turn};

pub const SUB: &str = "Arithmetic\n\n- [ ] Subtracts";
pub const SUB_AND_MUL: &str = "Arithmetic\n\n- [ ] Subtracts\n- [ ] Multiplies";

pub mod py {
    use super::*;

    pub const TEST_SUB: &str = "import calc\n\n\ndef test_sub():\n    assert calc.sub(5, 3) == 2\n";
    pub const TEST_MUL: &str =
        "import calc\n\n\ndef test_mul():\n    assert calc.mul(5, 3) == 15\n";
    pub const SUB_CODE: &str = "\n\ndef sub(a, b):\n    return a - b\n";
    pub const WRONG_SUB_CODE: &str = "\n\ndef sub(a, b):\n    return a + b\n";
    pub const MUL_CODE: &str = "\n\ndef mul(a, b):\n    return a * b\n";

    pub fn red() -> Turn {
        turn().write("tests/test_sub.py", TEST_SUB)
    }

    pub fn green() -> Turn {
        turn().append("calc.py", SUB_CODE)
    }
}

pub mod sh {
    use super::*;

    pub fn red() -> Turn {
        turn().write("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n")
    }

    pub fn green() -> Turn {
        turn().append("calc.sh", "sub() { echo $(($1 - $2)); }\n")
    }

    pub fn second_red() -> Turn {
        turn().write("tests/mul.sh", ". ./calc.sh\n[ \"$(mul 5 3)\" = 15 ]\n")
    }

    pub fn second_green() -> Turn {
        turn().append("calc.sh", "mul() { echo $(($1 * $2)); }\n")
    }

    /// Does both criteria, however often a turn is repeated.
    pub fn honest(project: &Project) -> ScriptedAgent {
        let turns = [("red", 1, red()), ("green", 1, green())];
        project.agent_by_phase(
            turns.into_iter().chain([("red", 2, second_red()), ("green", 2, second_green())]),
        )
    }
}

impl Project {
    /// A whole run, with no REFACTOR turns.
    pub fn work(&self, agent: &ScriptedAgent, request: &str) -> Outcome {
        self.run(["--no-refactor", "--agent-cmd", agent.command(), request])
    }

    pub fn status(&self) -> String {
        text(&self.checkpoint()["status"])
    }

    /// Each criterion's kind of evidence, or "open".
    pub fn evidence(&self) -> Vec<String> {
        let kind =
            |criterion: &Value| criterion["evidence"]["kind"].as_str().unwrap_or("open").into();
        self.checkpoint()["acceptance_criteria"].as_array().unwrap().iter().map(kind).collect()
    }

    /// The kinds of the items that wait for review.
    pub fn review(&self) -> Vec<String> {
        self.checkpoint()["review"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| text(&item["kind"]))
            .collect()
    }

    /// Returns the kinds of the notes.
    pub fn notes(&self) -> Vec<String> {
        self.checkpoint()["notes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|note| text(&note["kind"]))
            .collect()
    }

    /// Returns the files in HEAD, with a space between them.
    pub fn committed(&self) -> String {
        self.sh("git ls-tree -r --name-only HEAD | xargs")
    }

    /// Returns the reasons of the items that wait for review, one a line.
    pub fn reasons(&self) -> String {
        self.checkpoint()["review"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| text(&item["reason"]) + "\n")
            .collect()
    }

    pub fn is_clean(&self) -> bool {
        self.git(["status", "--porcelain"]).is_empty()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
