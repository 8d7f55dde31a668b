"""Every word of the page is in both tables, and nothing else is."""

import json
import re
from pathlib import Path

import silentspeech.studio

STUDIO = Path(silentspeech.studio.__file__).parent
EN, FR = (json.loads((STUDIO / "static" / "strings" / f"{name}.json").read_bytes()) for name in ("en", "fr"))
SOURCE = "\n".join(
    path.read_text("utf-8") for end in ("py", "js", "html") for path in STUDIO.rglob(f"*.{end}")
)


def test_french_has_the_same_strings_and_blanks():
    def blanks(table):
        return {key: (type(text), set(re.findall(r"\{\w+\}", str(text)))) for key, text in table.items()}

    assert blanks(FR) == blanks(EN)


def test_every_key_that_the_code_names_has_a_string():
    named = set(re.findall(r'(?:\bt\(|\bmessage\(|data-t=|data-t-label=)"([^"]+)"', SOURCE))
    named |= {f"refused.{key}" for key in re.findall(r'Refusal\(\s*"([^"]+)"', SOURCE)}
    assert len(named) > 200 and named - EN.keys() == set()


def test_every_string_is_used():
    composed = tuple(re.findall(r"`([a-z.]+\.)\$\{", SOURCE))
    unused = [
        key
        for key in EN
        if not key.startswith(composed) and f'"{key.removeprefix("refused.")}"' not in SOURCE
    ]
    assert [key for key in unused if f'"{key}"' not in SOURCE] == []
