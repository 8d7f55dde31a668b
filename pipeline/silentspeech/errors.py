"""The errors that a user can mend. Their message names the file, the place, the cause and the remedy."""

from collections.abc import Sequence


class InputError(Exception):
    """The input has a problem. The command prints the message and exits with status 1."""


class UsageError(InputError):
    """The options contradict each other or name nothing. The command exits with status 2."""


def raise_all(problems: Sequence[str], shown: int = 200) -> None:
    """Raise one `InputError` that lists every problem, if there is any."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        rest = [f"... and {len(problems) - shown} more."] if len(problems) > shown else []
        raise InputError("\n".join([f"{len(problems)} problems:", *problems[:shown], *rest]))


def explain(error: InputError | OSError) -> str:
    """The message for a user. Of a file that could not be replaced, it names the file, not our draft."""
    if isinstance(error, InputError):
        return str(error)
    path = error.filename2 or error.filename
    remedy = (
        "Close any program that has it open, and check its permissions"  # Windows locks open files
        if isinstance(error, PermissionError)
        else "Check the path and the free space"
    )
    return f"{f'{path}: ' if path else ''}{error.strerror or error}. {remedy}; try again."
