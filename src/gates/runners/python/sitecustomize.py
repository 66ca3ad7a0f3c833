"""Runs first in every Python that a gate starts. It imports next to nothing until a runner does."""

# Python 3.6 must be able to run this.
# ruff: noqa: UP037

import _imp
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType
    from typing import Any, Optional

HERE = os.path.dirname(os.path.abspath(__file__))
ROOT = os.environ.get("AUTO_LOOP_ROOT", "")
LIVE = os.environ.get("AUTO_LOOP_LIVE_ROOT", "")
USERS = os.environ.get("AUTO_LOOP_USERS_ROOT") or LIVE
SCRATCH = os.environ.get("AUTO_LOOP_SCRATCH_ROOT", "")


def in_scratch(path: str) -> str:
    if not isinstance(path, str) or not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    live = next((it for it in (LIVE, USERS) if (real + os.sep).startswith(it + os.sep)), None)
    if live is None:
        return path
    # Our own plugins are in the live tree's git directory, and stay there.
    below = real[len(live) :]
    return path if ".git" in below.split(os.sep) else SCRATCH + below


def import_from_scratch() -> None:
    """An editable install from outside the project would have a replay run the live code."""
    sys.path[:] = map(in_scratch, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            mapping = getattr(module, "MAPPING", {})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(in_scratch, paths)
        elif name == "editables.redirector":  # hatchling and pdm
            mapping = module.RedirectingFinder._redirections
        else:
            continue
        mapping.update({package: in_scratch(path) for package, path in mapping.items()})


def hidden_from_coverage(code: "Optional[CodeType]") -> "Optional[CodeType]":
    """Coverage tools pass over code that names no real file, so ours lowers no project's figure."""
    if code:
        _imp._fix_co_filename(code, "<auto-loop>")  # type: ignore[attr-defined]
    return code


def never_cache_project_code() -> None:
    """Bytecode is keyed by size and whole seconds, so a quick edit can leave it stale."""
    cached_code = SourceFileLoader.get_code
    roots = tuple(root + os.sep for root in (ROOT, USERS) if root)

    def get_code(self: SourceFileLoader, fullname: str) -> "Optional[CodeType]":
        path = self.get_filename(fullname)
        if os.path.dirname(path) == HERE:
            return hidden_from_coverage(cached_code(self, fullname))
        if "site-packages" in path or not os.path.realpath(path).startswith(roots):
            return cached_code(self, fullname)
        return self.source_to_code(self.get_data(path), path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
    # The prefix guards interpreters that do not load this file. Libraries keep their own caches.
    sys.pycache_prefix = None


class RunnerWatch:
    """Tells a runner's plugin when that runner is imported."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        if "AUTO_LOOP_RECORDS" not in os.environ:
            return None
        for hook in os.environ.get("AUTO_LOOP_PYTHON_HOOKS", "").split():
            watched, plugin = hook.split("=")
            if name == watched:
                spec: "Optional[ModuleSpec]" = __import__(plugin).on_import(name, path)
                return spec
        return None


def mark_as_loaded() -> None:
    """With this mark, a failure is worth trying again without the plugins."""
    if os.access(os.environ["AUTO_LOOP_RECORDS"], os.W_OK):
        open(os.path.join(os.environ["AUTO_LOOP_RECORDS"], "loaded"), "w").close()


def run_the_next_sitecustomize() -> None:
    folders = [os.path.abspath(folder) for folder in sys.path]
    spec = PathFinder.find_spec("sitecustomize", folders[folders.index(HERE) + 1 :])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


hidden_from_coverage(sys._getframe().f_code)
# A lane has its own copy of this file for the agent's commands, so a gate there finds two.
if not vars(sys).get("auto_loop_is_set_up"):
    vars(sys)["auto_loop_is_set_up"] = True
    if LIVE and SCRATCH:
        import_from_scratch()
    if ROOT:
        never_cache_project_code()
    if "AUTO_LOOP_RECORDS" in os.environ:
        sys.meta_path.insert(0, RunnerWatch)
        mark_as_loaded()
run_the_next_sitecustomize()
