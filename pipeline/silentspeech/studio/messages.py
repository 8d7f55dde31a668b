"""What the server tells the user: a key into the page's tables of strings, and the values to fill in."""

from typing import Any

from silentspeech.errors import InputError, explain

Message = dict[str, Any]
"""JSON with a `key` of `static/strings/en.json`, and `values`."""


def message(key: str, /, **values: object) -> Message:
    """The string `key`, to be shown in the page's language."""
    return {"key": key, "values": values}


class Refusal(InputError):
    """A problem for which the page has its own words, under `refused.KEY`."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key, values)
        self.message = message(f"refused.{key}", **values)


def message_of(error: InputError | OSError) -> Message:
    """The library's own errors are passed on as they are, in English."""
    return error.message if isinstance(error, Refusal) else message("refused.other", text=explain(error))
