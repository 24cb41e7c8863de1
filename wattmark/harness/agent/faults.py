"""The two ways in which the agent's work stops early."""

from typing import Optional


class TargetError(Exception):
    """The target cannot do what was asked, through no fault of the submission. The message says what to do."""


class SubmissionError(Exception):
    """The submission failed. `reason` is in the harness's words; `detail` may be in the submission's."""

    def __init__(self, status: str, reason: str, detail: Optional[str] = None, too_large: bool = False) -> None:
        super().__init__(reason)
        self.status, self.reason, self.detail, self.too_large = status, reason, detail, too_large
