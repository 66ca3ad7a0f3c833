"""Makes an editable install from outside the project import the scratch checkout's code."""

import os
import sys


def _relocate():
    live = os.environ.get("AUTO_LOOP_LIVE_ROOT")
    scratch = os.environ.get("AUTO_LOOP_SCRATCH_ROOT")
    if not live or not scratch:
        return

    def moved(path):
        if not isinstance(path, str) or not os.path.isabs(path):
            return path
        real = os.path.realpath(path)
        is_inside = (real + os.sep).startswith(live + os.sep)
        # auto-loop's own runner plugins live in the git directory, and stay there.
        is_code = is_inside and ".git" not in real[len(live):].split(os.sep)
        return scratch + real[len(live):] if is_code else path

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
        elif name == "editables.redirector":  # hatchling and pdm
            mapping = module.RedirectingFinder._redirections
            mapping.update({package: moved(path) for package, path in mapping.items()})


def _run_next():
    """Python imports only the first sitecustomize on its path."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    folders = [os.path.abspath(folder) for folder in sys.path]
    here = os.path.dirname(os.path.abspath(__file__))
    later = folders[folders.index(here) + 1:] if here in folders else []
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in later if folder != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_relocate()
_run_next()
