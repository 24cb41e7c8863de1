"""Everything that decides one run."""

from dataclasses import dataclass, field
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.rules import Rules
from wattmark.core.runs import Identity
from wattmark.harness.agent.environment import host_variables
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
    variables: dict[str, str] = field(default_factory=host_variables)
    """Thread counts and the like, from where the job was made, whichever machine or worker runs it."""

    def __post_init__(self) -> None:
        manifest, rules = self.package.manifest, self.rules
        if manifest.task != rules.task:
            raise InputError(f'{manifest.name} has task = "{manifest.task}", and {rules.name} needs "{rules.task}"')
