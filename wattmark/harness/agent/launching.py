"""Starting one of this package's modules in a process of its own."""

import os
from typing import List

PACKAGE = __name__.rpartition(".")[0]
ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def module_command(python: List[str], root: str, module: str) -> List[str]:
    """The command that calls a module's `main`, with `root` in place of the working directory on sys.path."""
    script = f"import sys; sys.path[0] = sys.argv.pop(1); from {PACKAGE}.{module} import main; main()"
    return [*python, "-B", "-c", script, root]
