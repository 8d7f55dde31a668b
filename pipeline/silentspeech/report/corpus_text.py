"""What `ssi import`, `ssi check` and `ssi inspect` print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from silentspeech.checks.problem import Problem
from silentspeech.corpus.recording import Recording
from silentspeech.wording import counted


def describe_import(recordings: Sequence[Recording], table: Path) -> str:
    """One line, by which a user sees whether folders were taken for speakers or for sessions."""
    speakers, sessions = (
        {row.speaker for row in recordings},
        {(row.speaker, row.session) for row in recordings},
    )
    return (
        f"{table}: {counted(len(recordings), 'recording')} by {counted(len(speakers), 'speaker')} "
        f"in {counted(len(sessions), 'session')}. Try them with 'ssi check'."
    )


def describe_problem(problem: Problem) -> str:
    """With its severity in front."""
    return f"{problem.severity}: {problem.message}"


def describe_check(problems: Sequence[Problem], recordings: int, decoded: int) -> str:
    """The last line of a check."""
    errors = sum(problem.severity == "error" for problem in problems)
    verdict = (
        f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
        if problems
        else "no problems"
    )
    rest = f" Frames and sound were read for only {decoded} of them." if decoded < recordings else ""
    return f"Checked {counted(recordings, 'recording')}: {verdict}.{rest}"


def describe_values(values: Mapping[str, Any], indent: str = "") -> str:
    """A line for each key; nested ones are indented."""
    lines = []
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            lines += [f"{indent}{key}:", describe_values(value, f"{indent}  ")]
        else:
            lines.append(
                f"{indent}{key}: {', '.join(map(str, value)) if isinstance(value, list | tuple) else value}"
            )
    return "\n".join(lines)
