"""Parses stdin. The argument, if any, is the minor version of Python 3 that the project needs."""

import ast
import sys

try:
    compile(sys.stdin.buffer.read(), "<stdin>", "exec", getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0))
except SyntaxError as error:
    needed = (3, int(sys.argv[1]) if sys.argv[1:] else 0)
    if sys.version_info < needed:
        sys.exit("this Python is too old to tell")
    kind = type(error).__name__
    sys.exit(f"<stdin>:{error.lineno}:{error.offset}: {kind}: {error.msg}")
