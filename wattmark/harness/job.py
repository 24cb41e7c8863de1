"""Everything that decides one run."""

from dataclasses import dataclass
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.rules import Rules
from wattmark.core.runs import Identity
from wattmark.harness.frames import Frames
from wattmark.harness.settings import RunSettings
from wattmark.harness.targets import Target
from wattmark.submissions.loading import Package


@dataclass(frozen=True)
class Job:
    rules: Rules
    frames: Frames
    dataset: Identity
    package: Package
    target: Target
    settings: RunSettings
    split: str | None = None
    hidden: tuple[Path, ...] = ()
    """What the submission must not see even where it lies inside a folder that the sandbox shows."""

    def __post_init__(self) -> None:
        manifest, rules = self.package.manifest, self.rules
        if manifest.task != rules.task:
            raise InputError(f'{manifest.name} has task = "{manifest.task}", and {rules.name} needs "{rules.task}"')
