"""What a check finds."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """An error stops a run, or makes a recording useless or misleading. A warning costs some accuracy."""

    severity: Literal["error", "warning"]
    message: str
    """With the row, the cause and the remedy."""
    kind: str = ""
    """Of a fault in what was captured, such as `dropped` or `blank`: the studio has its own words for it."""
