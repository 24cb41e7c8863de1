"""The scoring program's `score.py INPUT OUTPUT`. It installs what the image lacks, then scores the upload."""

import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path


def _is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=requirement.partition("==")[0]))


def main() -> None:
    program = Path(__file__).resolve().parent
    requirements = (program / "requirements.txt").read_text(encoding="utf-8").split()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as packages:
        if not all(map(_is_installed, requirements)):
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--target", packages]
            if subprocess.run([*install, *requirements], check=False).returncode:
                sys.exit("error: cannot install the scoring program's packages; the organiser must use its Dockerfile")
            sys.path.insert(1, packages)

        from wattmark.contests.codabench.uploads import score_upload
        from wattmark.core.errors import WattmarkError

        try:
            score_upload(program, Path(sys.argv[1]), Path(sys.argv[2]))
        except WattmarkError as error:
            sys.exit(f"error: {error}")
        except Exception as error:  # Its message or traceback could quote the truth.
            sys.exit(f"error: scoring failed with {type(error).__name__}; please tell the organiser")


if __name__ == "__main__":
    main()
