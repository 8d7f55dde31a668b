"""A recognised sentence as `--json` prints it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from silentspeech.live.recogniser import Result
    from silentspeech.search.hypothesis import Hypothesis


def describe_verdict(found: "Hypothesis | Result") -> dict[str, Any]:
    """The text, its verdict, its confidence and its words', and the next best sentences."""
    return {
        "text": " ".join(found.words),
        "verdict": found.verdict,
        "confidence": found.confidence and round(found.confidence, 4),
        "confidences": [round(confidence, 4) for confidence in found.confidences],
        "alternatives": [" ".join(words) for words in found.alternatives],
    }
