"""Reports unittest's results to auto-loop, and runs only the selected files."""

# Python 3.6 must be able to run this.
# ruff: noqa: UP006, UP035

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Dict, Optional, Set

STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "skipped",
}


def on_import(name: str, path: Any) -> Optional[ModuleSpec]:
    spec: Any = PathFinder.find_spec(name, path)
    execute = spec.loader.exec_module

    def execute_and_wrap(module: ModuleType) -> None:
        execute(module)
        wrap(module.TextTestRunner)

    spec.loader.exec_module = execute_and_wrap
    wrapped: ModuleSpec = spec
    return wrapped


def wrap(runner_class: Any) -> None:
    plain_run = runner_class.run

    def run(runner: Any, suite: Any) -> Any:
        import auto_loop_journal as shared

        folder = shared.records_folder()
        if not folder:
            return plain_run(runner, suite)
        journal = shared.Journal(folder, "unittest")
        selected = shared.selected_files(folder)
        if selected is not None:
            narrow(suite, selected)
        make_result = runner._makeResult
        runner._makeResult = lambda: listen(make_result(), journal)
        runner.failfast = False
        del os.environ[shared.RECORDS]
        try:
            result = plain_run(runner, suite)
        finally:
            os.environ[shared.RECORDS] = folder
            del runner._makeResult
        if not result.shouldStop:
            journal.write("end" if result.testsRun else "nothing_found")
        return result

    runner_class.run = run


def stands_for_a_module(test: Any) -> bool:
    """The loader makes up a test for each module that fails to load, or skips itself."""
    return type(test).__module__ == "unittest.loader"


def file_of(test: Any) -> Optional[str]:
    if stands_for_a_module(test):
        module = os.path.join(*test._testMethodName.split("."))
        files = [os.path.join(folder, module + ".py") for folder in sys.path]
        file = next(filter(os.path.isfile, files), None)
    else:
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    return file and os.path.realpath(file)


def narrow(suite: Any, selected: Set[str]) -> bool:
    """Tells whether anything is left. A module whose file is not known stays."""
    if not hasattr(suite, "_tests"):
        file = file_of(suite)
        return file is None or file in selected
    suite._tests = [test for test in suite._tests if narrow(test, selected)]
    return bool(suite._tests)


def listen(result: Any, journal: Any) -> Any:
    import auto_loop_journal as shared

    running: Dict[int, Any] = {}

    def record(test: Any, status: Any) -> None:
        if not hasattr(test, "_testMethodName"):
            # This is a class or module fixture, described as "setUpClass (module.Class)".
            owner = test.id().partition("(")[2].rstrip(")")
            module = sys.modules.get(owner) or sys.modules.get(owner.rpartition(".")[0])
            journal.result("test", getattr(module, "__file__", None), test.id(), status)
        elif stands_for_a_module(test):
            unit = "test" if status == "skipped" else "load"
            journal.result(unit, file_of(test), test._testMethodName, status)
        elif type(test).__module__ == "doctest":
            journal.result("doc_test", None, test.id(), status)
        else:
            name = f"{type(test).__qualname__}::{test._testMethodName}"
            journal.result("test", file_of(test), name, status)

    def note(test: Any, status: Any) -> None:
        if id(test) not in running:
            record(test, status)
        elif not isinstance(running[id(test)], dict):
            running[id(test)] = status

    def failure(test: Any, error: Any) -> Any:
        if not stands_for_a_module(test):
            return shared.symptom(error[1].with_traceback(error[2]))
        # The loader keeps only the text of the traceback.
        text = shared.clip(str(error[1]))
        return {"message": text[max(text.find('  File "' + (file_of(test) or "")), 0) :]}

    def hear(method: str, test: Any, *details: Any) -> None:
        if method == "startTest":
            running[id(test)] = None
            journal.write("running", name=test.id())
        elif method == "stopTest":
            record(test, running.pop(id(test), None) or "skipped")
        elif method == "addSubTest":
            if details[1]:
                symptom = failure(test, details[1])
                note(test, dict(symptom, message="{}\n{}".format(details[0], symptom["message"])))
        elif not hasattr(test, "test_case"):
            note(test, STATUSES.get(method) or failure(test, details[0]))

    def tap(method: str) -> None:
        plain = getattr(result, method)

        def tapped(test: Any, *details: Any) -> Any:
            hear(method, test, *details)
            return plain(test, *details)

        setattr(result, method, tapped)

    for method in ["startTest", "stopTest", "addError", "addFailure", "addSubTest", *STATUSES]:
        tap(method)
    return result
