"""Non-speech tags in transcripts, such as `[cough]`, `<unk>` and `{lip smack}`. They are not words."""

import re
from collections.abc import Sequence

NON_SPEECH = re.compile(
    r"""\[[^\[\]]{1,100}\]
      | \{[^{}]{1,100}\}
      | (?<!<)<[^\s<>][^<>]{0,100}(?<!\s)>  # not the <<quotation marks>> of a plain keyboard, nor a < b > c
      | \+\+[^\W\d][\w-]{0,40}\+\+          # CMU Sphinx's fillers
      | &=[\w:]+                            # CHAT's events
    """,
    re.VERBOSE,
)


def without_non_speech(words: Sequence[str]) -> Sequence[str]:
    """`words` without the non-speech tags, one of which may span several of them."""
    text, count = NON_SPEECH.subn(" ", " ".join(words))
    return text.split() if count else words
