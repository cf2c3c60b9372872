"""How cells and column names are compared, however they were spelt."""

import re
import unicodedata

_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0+")
_FULL_STOP = re.compile(r"(?<=[^\W\d_])\.$")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_TYPED = str.maketrans("–—‑‘’“”", "---''\"\"")  # noqa: RUF001


def tidy(text: str) -> str:
    """Text without stray spaces, and a whole number without its decimals.

    >>> tidy(" First  generation "), tidy("1.0"), tidy("00417")
    ('First generation', '1', '00417')
    """
    text = " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] or whole[2] if whole else text


def key(value: object) -> str:
    """What two spellings of one value or one column name have in common."""
    return _FULL_STOP.sub(
        "", unicodedata.normalize("NFKC", tidy(str(value))).casefold().translate(_TYPED)
    )


def words(name: str) -> str:
    """A column's name as lower-case words.

    >>> words("studentID"), words("AGE_AT_ENTRY")
    ('student id', 'age at entry')
    """
    return " ".join(re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
