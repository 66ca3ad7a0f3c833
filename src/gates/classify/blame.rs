//! When nothing outside is missing, this module blames the code, the lack of code, or the test
//! itself.

use super::Case;
use crate::model::{Cause, Unit};

pub fn of(case: &Case) -> Cause {
    if case.unit == Unit::Command {
        return Cause::Broken;
    }
    if case.symptom.assertion {
        return if case.unit == Unit::Load { Cause::Unwritten } else { Cause::Behaviour };
    }
    // With no frame to go by, the error is the test file's own.
    let innermost = case.own_frames().next();
    let is_in_test = innermost.is_none_or(|frame| {
        Some(frame.file.as_path()) == case.file || frame.file.ends_with("conftest.py")
    });

    let lacks_name = pattern!(
        r"cannot import name|(module|type object) '[\w.]+' has no attribute",
        r"|does not have the attribute",
        r"|does not provide an export|Named export .* not found|is not a (function|constructor)",
        r"|has no exported member|TS2339|extends value undefined",
        r"|NameError: uninitialized constant|LoadError: cannot load such file",
    );
    let is_unparsed = pattern!(
        r"(?m)^(Syntax|Indentation|Tab)Error|unexpected token|Parse (failure|error)|PARSE_ERROR",
        r"|Transform failed|invalid JS syntax",
    );
    let is_undefined = pattern!(r"(?m)^(Name|Reference)Error: .* is not defined");

    if lacks_name.is_match(case.error) {
        Cause::Unwritten
    } else if case.unit == Unit::Load && is_unparsed.is_match(case.error) {
        if is_in_test && !names_other_file(case) { Cause::Broken } else { Cause::Unwritten }
    } else if is_in_test && is_undefined.is_match(case.error) {
        if case.test_source().contains("import *") { Cause::Unwritten } else { Cause::Broken }
    } else if case.unit != Unit::Load {
        Cause::Behaviour
    } else if !is_in_test || case.mentions(&["AttributeError", "TypeError", "NoMethodError"]) {
        Cause::Unwritten
    } else {
        Cause::Broken
    }
}

/// Tells whether a syntax error is in another file than the test. JavaScript gives the place in the
/// message, and the frames are the importer's.
fn names_other_file(case: &Case) -> bool {
    let place =
        pattern!(r"(?m)(?:^|SyntaxError: |At file: /|\[ ?)(?:file://)?([^\s:]+\.[cm]?[jt]sx?):");
    let named = place.captures(case.error).map(|found| found[1].to_owned());
    case.error.contains(", in a module that ")
        || named.is_some_and(|named| case.file.is_some_and(|file| !file.ends_with(named)))
}
