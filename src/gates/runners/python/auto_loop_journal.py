"""The Python runners share this: the journal that auto-loop reads, and errors put into words."""

# Python 3.6 must be able to run this.
# ruff: noqa: UP006, UP035

import json
import os
import platform
import sys
import tempfile
import traceback
from typing import Any, Dict, List, Optional, Set

RECORDS = "AUTO_LOOP_RECORDS"
LONGEST_TEXT = 8000
MOST_FRAMES = 40
Symptom = Dict[str, Any]


def records_folder() -> Optional[str]:
    """Returns None in a runner that a test started, or that works on some other project."""
    root = os.environ.get("AUTO_LOOP_ROOT", "")
    inside = (os.getcwd() + os.sep).startswith(root + os.sep)
    return os.environ.get(RECORDS) if inside else None


def selected_files(folder: str) -> Optional[Set[str]]:
    return listed(folder, "selected")


def listed(folder: str, name: str) -> Optional[Set[str]]:
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        return None
    with open(path, "rb") as lines:
        return {os.fsdecode(line.rstrip(b"\n")) for line in lines}


class Journal:
    """Each event is written at once, so that it survives a hard exit."""

    def __init__(self, folder: str, runner: str) -> None:
        self.fd, _ = tempfile.mkstemp(prefix=runner + ".", dir=folder)
        # Tests may replace these.
        self.dumps, self.write_bytes = json.dumps, os.write
        self.narrowed = selected_files(folder) is not None
        self.write("start", narrowed=self.narrowed, runtime=platform.python_version())

    def write(self, event: str, **fields: Any) -> None:
        line = self.dumps(dict(fields, event=event), ensure_ascii=False) + "\n"
        self.write_bytes(self.fd, line.encode("utf-8", "replace"))

    def result(self, unit: str, file: Optional[str], name: str, status: Any) -> None:
        """`status` is "passed", "skipped" or the symptom of a failure."""
        status = status if isinstance(status, str) else {"failed": status}
        self.write("result", unit=unit, file=file, name=clip(name), status=status)


def clip(text: str) -> str:
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else text[:half] + "\n[...]\n" + text[-half:]


def causes(error: Optional[BaseException]) -> List[BaseException]:
    """Returns the error, then what led to it."""
    chain: List[BaseException] = []
    while error is not None and len(chain) < 10:
        chain.append(error)
        grouped = error.args[1][0] if type(error).__name__.endswith("ExceptionGroup") else None
        error = error.__cause__ or error.__context__ or grouped
    return chain


def in_words(error: BaseException) -> str:
    words = clip("".join(traceback.format_exception_only(type(error), error)))
    if isinstance(error, OSError):
        # A socket's error does not say where it tried to go, but the frame that raised it knows.
        for frame, _ in list(traceback.walk_tb(error.__traceback__))[::-1]:
            for address in (frame.f_locals.get("address"), frame.f_locals.get("sa")):
                if isinstance(address, tuple) and len(address) >= 2:
                    return f"{words.rstrip()} ({address[0]}:{address[1]})\n"
    return words


def installed() -> List[str]:
    """Returns the packages that this Python has."""
    names = [name for folder in sys.path if os.path.isdir(folder) for name in os.listdir(folder)]
    return [name.split("-")[0] for name in names if name.endswith(".dist-info")]


def symptom(error: BaseException, message: Optional[str] = None) -> Symptom:
    chain = causes(error)
    frames = []
    for link in reversed(chain):
        if isinstance(link, SyntaxError) and link.filename:
            frames.append((link.filename, link.lineno))
        walked = list(traceback.walk_tb(link.__traceback__))[::-1][:MOST_FRAMES]
        frames += [(frame.f_code.co_filename, line) for frame, line in walked]
    frames = [(os.path.abspath(file), line or 0) for file, line in frames if file[:1] != "<"]
    return {
        "message": clip(message or project_traceback(chain)),
        "error": clip("".join(in_words(link) for link in chain)),
        "frames": [{"file": file, "line": line} for file, line in frames],
        "assertion": isinstance(error, AssertionError),
        "installed": installed() if any(isinstance(link, ImportError) for link in chain) else [],
    }


def project_traceback(chain: List[BaseException]) -> str:
    """Returns the error and its root cause, with only the project's own frames."""
    root = os.environ.get("AUTO_LOOP_ROOT", "") + os.sep
    frames = [
        f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}\n"
        for frame in traceback.extract_tb(chain[0].__traceback__)
        if os.path.abspath(frame.filename).startswith(root)
        and "site-packages" not in frame.filename
        and not frame.filename.startswith("<")
    ]
    cause = "caused by " + in_words(chain[-1]) if len(chain) > 1 else ""
    return "".join(frames[-6:]) + in_words(chain[0]) + cause
