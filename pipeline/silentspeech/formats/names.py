"""How users' words and phones are spelt in HTK's files. No other module escapes or aliases them."""

import re
import unicodedata

SENTENCE_START, SENTENCE_END = "<s>", "</s>"
SENTENCE_MARKS = {
    **dict.fromkeys((SENTENCE_START, "<S>", "!ENTER", "SENT-START", "!SENT_START"), SENTENCE_START),
    **dict.fromkeys((SENTENCE_END, "</S>", "!EXIT", "SENT-END", "!SENT_END"), SENTENCE_END),
}
"""The usual names of a sentence's edges."""

_ESCAPE = re.compile(rb"""\\([0-3][0-7][0-7]|[\\'" .])""")
_NEEDS_ESCAPE = re.compile(r"""^['"]|\\|[\s\x00-\x1f\x7f]""")
_FIELD = re.compile(r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\\s])*+')(?!\S)|(?:\\[ \\]|\S)++""")
_PLAIN_PHONE = re.compile(r"(?!x_)[a-z][a-z0-9_]*")
_PHONE_ALIAS = re.compile(r"x_((?:[a-z0-9]|_[0-9a-f]{2})+)")


def split_fields(line: str) -> list[str]:
    """The fields of a line, still quoted and escaped. A quote that is never closed is part of its word."""
    return _FIELD.findall(line) if '"' in line or "\\" in line else line.split()


def unescape(field: str) -> str:
    r"""`\'tis` is `'tis` and `\303\251` is `é`. A field with any other backslash, as `a\b`, is literal."""
    if "\\" not in field or b"\\" in _ESCAPE.sub(b"", raw := field.encode()):
        return field
    raw = _ESCAPE.sub(lambda found: bytes([int(found[1], 8)]) if len(found[1]) == 3 else found[1], raw)
    try:
        return unicodedata.normalize("NFC", raw.decode())
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def is_quoted(field: str) -> bool:
    """Whether HTK would take the field's first and last characters for quotes."""
    return len(field) > 2 and field[0] == field[-1] and field[0] in "'\""


def unquote(field: str) -> str:
    """The name that a field stands for, quoted or not."""
    return unescape(field[1:-1] if is_quoted(field) else field)


def escape(name: str) -> str:
    """`name` as one field that HTK reads back unchanged."""
    return _NEEDS_ESCAPE.sub(_escaped, name)


def quote(name: str) -> str:
    """`name` in double quotes, for places where a bare one could pass for a number or a full stop."""
    return '"' + re.sub(r'["\\\x00-\x1f]', _escaped, name) + '"'


def _escaped(found: re.Match[str]) -> str:
    character = found[0]
    if character in "'\"\\":
        return "\\" + character
    return "".join(f"\\{byte:03o}" for byte in character.encode())


def word_alias(index: int) -> str:
    """The name under which HTK knows a vocabulary's word, which may be `.`, `!NULL` or `3`."""
    return f"W{index}"


def word_index(alias: str) -> int:
    """The inverse of `word_alias`."""
    return int(alias[1:])


def phone_alias(phone: str) -> str:
    """A name that is safe in triphones, patterns and file names of any case: `a~` is `x_a_7e`, `a` stays."""
    if _PLAIN_PHONE.fullmatch(phone):
        return phone
    return "x_" + re.sub(rb"[^a-z0-9]", lambda found: b"_%02x" % found[0][0], phone.encode()).decode()


def phone_from_alias(alias: str) -> str:
    """The inverse of `phone_alias`. Any other name stays as it is."""
    if (found := _PHONE_ALIAS.fullmatch(alias)) is None:
        return alias
    raw = re.sub(rb"_(..)", lambda code: bytes([int(code[1], 16)]), found[1].encode())
    phone = raw.decode(errors="replace")
    return phone if phone_alias(phone) == alias else alias


def context_name(left: str, centre: str, right: str) -> str:
    """`l-c+r`, without a side that is empty."""
    return f"{left}{'-' if left else ''}{centre}{'+' if right else ''}{right}"


def split_context(name: str) -> tuple[str, str, str]:
    """The inverse of `context_name`."""
    left, _, rest = name.rpartition("-")
    centre, _, right = rest.partition("+")
    return left, centre, right
