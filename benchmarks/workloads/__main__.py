"""`python -m benchmarks.workloads KIND FOLDER SCALE`, where KIND is a module here."""

import os
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    kind, folder, scale = sys.argv[1:]
    import_module(f"benchmarks.workloads.{kind}").write(Path(folder), float(scale))
    # Or the disk would still be catching up while the first program is timed.
    os.sync()
