"""The natural order of groups, and when a cohort began."""

import re
from collections.abc import Sequence

from ews_core.records.spelling import key

_SCALES = (
    "very low,low,lower,medium,middle,moderate,high,higher,very high",
    "freshman,first year,sophomore,second year,junior,third year,senior,fourth year,graduate",
    "never,rarely,sometimes,often,always",
    "no formal quals,lower than a level,a level or equivalent,he qualification,"
    "post graduate qualification",
)
_BELOW = re.compile(r"^(<|≤|under|below|less than|up to|to )|(or|and) (under|less|younger|below)")
_ABOVE = re.compile(r"^(>|≥|over|above|more than)")
_NUMBER = re.compile(r"(?:(?<![\w%])-)?\d+(?:,\d{3})*(?:\.\d+)?")

_MONTHS = "january february march april may june july august september october november december"
# The month in which a term starts, in the northern hemisphere.
_TERMS = {
    **dict.fromkeys(("winter", "win", "wi", "wn", "w", "hiver", "lent", "hilary"), 1),
    **dict.fromkeys(("spring", "spr", "sp", "s", "printemps", "primavera"), 2),
    **dict.fromkeys(("summer", "sum", "su", "sm", "été", "verano", "sose", "ss", "trinity"), 5),
    **dict.fromkeys(("fall", "autumn", "aut", "fa", "fl", "au", "f", "automne", "otoño"), 9),
    **dict.fromkeys(("michaelmas", "wise", "ws", "sept"), 9),
    **{name: month for month, name in enumerate(_MONTHS.split(), 1)},
    **{name[:3]: month for month, name in enumerate(_MONTHS.split(), 1)},
}


def natural_order(labels: Sequence[str]) -> list[str]:
    """Bands by their numbers, words of a known scale by that scale, and the rest by alphabet.

    >>> natural_order(["21-25", "Over 25", "9-20", "Under 9"])
    ['Under 9', '9-20', '21-25', 'Over 25']
    """
    for scale in (words.split(",") for words in _SCALES):
        if all(key(label) in scale for label in labels):
            return sorted(labels, key=lambda label: scale.index(key(label)))
    return sorted(labels, key=_place)


def _place(label: str) -> tuple[str, float, int, list[str], str]:
    text = key(label)
    padded = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
    number = _NUMBER.search(text)
    if number is None:
        return text, 0, 0, padded, label
    side = -1 if _BELOW.search(text) else 1 if _ABOVE.search(text) else 0
    stem = "" if side else text[: number.start()].strip(" $€£([")
    return stem, float(number[0].replace(",", "")), side, padded, label


def cohort_starts(labels: Sequence[str]) -> list[tuple[int, int]] | None:
    """The year and month in which each cohort began, or None unless every name tells.

    The month is 0 where the name gives only a year, or a code such as 201930.

    >>> cohort_starts(["Fall 2019", "20SP", "Spring 2020-21", "2021/22"])
    [(2019, 9), (2020, 2), (2021, 2), (2021, 0)]
    """
    texts = [key(label) for label in labels]
    if all(re.fullmatch(r"\d{4}[a-l]", text) for text in texts) and any(
        text[4] in "bj" for text in texts
    ):
        # The Open University's letters: B is February and J is October.
        return [(int(text[:4]), ord(text[4]) - ord("a") + 1) for text in texts]
    starts = [start for text in texts if (start := _start(text))]
    return starts if len(starts) == len(texts) else None


def _start(text: str) -> tuple[int, int] | None:
    if day := re.fullmatch(r"(\d{4})-(\d\d)-\d\d", text):
        return int(day[1]), int(day[2])
    if month_first := re.fullmatch(r"(0?[1-9]|1[0-2])[-/.](\d{4})", text):
        return int(month_first[2]), int(month_first[1])
    month = next((_TERMS[word] for word in re.findall(r"[^\W\d]+", text) if word in _TERMS), 0)
    found = re.search(r"(?<!\d)((?:19|20)\d\d)(?:[-/](\d{4}|\d\d)(?!\d))?", text)
    found = found or re.search(r"(?<!\d)(\d\d)(?:[-/](\d\d))?(?!\d)", text)
    if found is None:
        return None
    year = int(found[1])
    two_years = found[2] is not None and int(found[2]) % 100 == (year + 1) % 100
    if year < 100:
        if not (month or two_years):
            return None
        year += 2000 if year < 70 else 1900
    # The spring of the academic year 2020-21 falls in 2021.
    return year + (two_years and 0 < month < 8), month


def term_name(label: str) -> str | None:
    """What "Fall 2019", "2019 fall" and "FA19" share, or None if the label says more than that."""
    parts = re.findall(r"[^\W\d_]+|\d+", key(label))
    starts = cohort_starts([label]) if len(parts) == 2 and set(parts) & set(_TERMS) else None
    if not starts:
        return None
    season = next(part for part in parts if part in _TERMS)
    return f"{starts[0]} {season[0].replace('a', 'f')}"
