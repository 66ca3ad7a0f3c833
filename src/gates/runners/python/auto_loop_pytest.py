"""Reports pytest's results to auto-loop, and runs only the selected files.

PYTEST_DONT_REWRITE: pytest would warn that this was imported too early, and warnings may be errors.
"""

# Python 3.6 must be able to run this.
# ruff: noqa: UP006, UP035

import os
import pathlib
import sys
from typing import Any, Callable, Dict, Generator, TypeVar

import auto_loop_journal as shared
import auto_loop_syrupy as syrupy

PLUGINS = "PYTEST_PLUGINS"
NO_TESTS = 5
Hook = TypeVar("Hook")
Wrapper = Generator[None, Any, None]


def on_import(name: str, path: Any) -> None:
    """Naming the plugin any earlier would crash a pytest that has another PYTHONPATH."""
    if shared.records_folder() and __name__ not in os.environ.get(PLUGINS, ""):
        os.environ[PLUGINS] = ",".join(filter(None, [os.environ.get(PLUGINS), __name__]))


def hook(**options: bool) -> Callable[[Hook], Hook]:
    """Stands in for `pytest.hookimpl`, which cannot be imported while pytest itself is."""

    def mark(function: Any) -> Any:
        function.pytest_impl = dict(options, wrapper=False)
        return function

    return mark


def pytest_addoption(pluginmanager: Any) -> None:
    folder = shared.records_folder()
    if folder:
        pluginmanager.register(Runner(folder))
        # xdist's workers send their results to the process that started them.
        if "PYTEST_XDIST_WORKER" not in os.environ:
            pluginmanager.register(Reporter(shared.Journal(folder, "pytest")))


class Runner:
    """Acts where the tests run: picks them, and adds to each report what only is known here."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.selected = shared.selected_files(folder)
        self.hidden: Dict[str, str] = {}

    def wants(self, path: Any) -> bool:
        return self.selected is None or os.path.realpath(str(path)) in self.selected

    @hook(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> None:
        rewrite: Any = sys.modules["_pytest.assertion.rewrite"]
        usual = getattr(rewrite, "get_cache_dir", None)
        root = os.environ["AUTO_LOOP_ROOT"] + os.sep

        def cache_folder(file: pathlib.Path) -> Any:
            if usual and ("site-packages" in file.parts or not str(file).startswith(root)):
                return usual(file)
            return pathlib.Path(self.folder, "bytecode", *file.parent.parts[1:])

        rewrite.get_cache_dir = cache_folder
        early_config._inicache["cache_dir"] = os.path.join(self.folder, "cache")

    @hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        # The longer styles print the arguments of each frame, the environment among them.
        config.option.tbstyle = "short"
        syrupy.configure(config, self.folder)

    @hook(tryfirst=True)
    def pytest_collection(self) -> None:
        """Hides auto-loop from whatever the tests start. xdist has its workers by now."""
        self.hidden = {name: os.environ.pop(name, "") for name in (shared.RECORDS, PLUGINS)}
        others = [name for name in self.hidden[PLUGINS].split(",") if name and name != __name__]
        if others:
            os.environ[PLUGINS] = ",".join(others)

    def pytest_unconfigure(self) -> None:
        os.environ.update(self.hidden)

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        file = file_of(collector)
        if os.path.isfile(file) and not file.endswith("__init__.py") and not self.wants(file):
            collector.collect = list
        outcome = yield
        report = outcome.get_result()
        report.auto_loop = {"file": file if os.path.isfile(file) else None, "unit": "load"}
        if report.failed:
            error = report.call.excinfo.value
            # pytest wraps what went wrong in an error of its own.
            wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
            report.auto_loop["symptom"] = shared.symptom((wrapped and error.__context__) or error)

    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        outcome = yield
        report = outcome.get_result()
        is_doc = type(item).__name__ == "DoctestItem"
        report.auto_loop = {"file": file_of(item), "unit": "doc_test" if is_doc else "test"}
        if report.failed and call.excinfo:
            report.auto_loop["symptom"] = symptom_of(call.excinfo.value, report)
            if isinstance(call.excinfo.value, AssertionError):
                report.auto_loop["symptom"].update(syrupy.opinion_of(item))


def file_of(node: Any) -> str:
    return os.path.realpath(str(getattr(node, "path", None) or node.fspath))


def symptom_of(error: BaseException, report: Any) -> shared.Symptom:
    kind = type(error).__name__
    if kind == "FixtureLookupError":
        words = "fixture '{}' not found".format(getattr(error, "argname", ""))
        where = f"{report.location[0]}:{(report.location[1] or 0) + 1}: "
        return {"message": where + words, "error": words, "presumed": "broken", "installed": shared.installed()}
    # pytest explains these better than a traceback does.
    explained = isinstance(error, AssertionError) or kind == "Failed" or "DocTest" in kind
    return shared.symptom(error, report.longreprtext if explained else None)


class Reporter:
    """Writes the journal."""

    def __init__(self, journal: shared.Journal) -> None:
        self.journal = journal
        self.statuses: Dict[str, Any] = {}
        self.was_interrupted = False
        self.finished = 0

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            self.journal.result("load", None, "conftest.py", shared.symptom(error.__context__ or error))

    def pytest_collectreport(self, report: Any) -> None:
        facts = getattr(report, "auto_loop", {})
        if report.failed:
            self.journal.result("load", facts.get("file"), report.nodeid, self.failure(report))
        elif report.skipped:
            self.journal.result("test", facts.get("file"), "", "skipped")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.journal.write("running", name=shared.clip(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        status = self.statuses.pop(report.nodeid, None)
        if not isinstance(status, dict):
            is_subtest = hasattr(report, "context")
            if report.failed:
                status = self.failure(report)
            elif (report.skipped or hasattr(report, "wasxfail")) and not is_subtest:
                status = "skipped"
            elif report.passed and report.when == "call" and not is_subtest:
                status = "passed"
        # xdist gives a test whose worker crashed no phase, and no teardown.
        if report.when in ("setup", "call") or status is None:
            self.statuses[report.nodeid] = status
            return
        facts = getattr(report, "auto_loop", {})
        name = report.nodeid.partition("::")[2] if facts else report.nodeid
        self.journal.result(facts.get("unit", "test"), facts.get("file"), name, status)
        self.finished += 1

    @staticmethod
    def failure(report: Any) -> Any:
        words = shared.clip(report.longreprtext)
        return getattr(report, "auto_loop", {}).get("symptom", {"message": words, "error": words})

    def pytest_keyboard_interrupt(self) -> None:
        """pytest also calls this after `pytest.exit`."""
        self.was_interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        if self.finished < session.testscollected and not session.config.option.collectonly:
            self.was_interrupted = True
        if session.exitstatus == NO_TESTS:
            # The tests may all belong to a runner that the command calls next.
            session.exitstatus = 0

    @hook(hookwrapper=True)
    def pytest_cmdline_main(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo or self.was_interrupted:
            return
        if outcome.get_result() == NO_TESTS:
            self.journal.write("nothing_found")
        elif outcome.get_result() in (0, 1):
            self.journal.write("end")
