"""Parses stdin. The argument, if any, is the minor version of Python 3 that the project needs."""

import ast
import sys

try:
    ast.parse(sys.stdin.buffer.read())
except SyntaxError as error:
    needed = (3, int(sys.argv[1]) if sys.argv[1:] else 0)
    if sys.version_info < needed:
        sys.exit("this Python is too old to tell")
    kind = type(error).__name__
    sys.exit(f"<stdin>:{error.lineno}:{error.offset}: {kind}: {error.msg}")
