from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ews_core.errors import InputError
from ews_core.records import as_dates, as_numbers, as_text, holds_dates, holds_numbers
from ews_core.records.cells import own_categories


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", " 2 ", None, "NA"], [1.5, 2, None, None]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "1\u202f234\u202f567"], [1234.5, 1234567]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["45%", "0.5", "7.3 %"], [0.45, 0.5, 0.073]),
        (["−1,5", "(2,5)", "1,5E-1"], [-1.5, -2.5, 0.15]),
        (["$1,200.50", "£3"], [1200.5, 3]),
        (["1,2,3", "1-2", "12"], [None, None, 12]),
    ],
)
@pytest.mark.parametrize("kind", [pl.String, own_categories()])
def test_numbers_in_their_usual_spellings(cells, numbers, kind):
    assert as_numbers(pl.Series(cells, dtype=kind)).to_list() == numbers


@pytest.mark.parametrize(
    ("cells", "point", "comma"), [(["950", "1,020"], 1020, 1.02), (["950", "1.020"], 1.02, 1020)]
)
def test_a_number_that_could_be_either_is_asked_about(cells, point, comma):
    with pytest.raises(InputError, match="which decimal mark"):
        as_numbers(pl.Series(cells))
    assert as_numbers(pl.Series(cells), decimal=".")[1] == point
    assert as_numbers(pl.Series(cells), decimal=",")[1] == comma


def test_percentages_with_and_without_a_sign_are_not_mixed():
    with pytest.raises(InputError, match="mixes percentages"):
        as_numbers(pl.Series(["45%", "45"]))


@given(st.lists(st.integers(0, 10_000), min_size=1))
def test_a_percentage_is_exactly_its_probability(parts):
    spelt = pl.Series([f"{part / 100:.2f}%".replace(".", ",") for part in parts])
    assert as_numbers(spelt).to_list() == [part / 10_000 for part in parts]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d-%b-%y",
        "%d %B %Y",
        "%B %d, %Y",
        "%d%b%Y",
        "%Y%m%d",
        "%Y-%m-%dT00:00:00Z",
        "%m/%d/%Y 12:00:00 AM",
        "%A, %d %B %Y",
        "%d%b%Y:00:00:00",
    ],
)
def test_dates_in_their_usual_spellings(spelling):
    days = [date(1967, 9, 30), date(2001, 2, 3), date(2004, 5, 1)]
    assert as_dates(pl.Series([day.strftime(spelling) for day in days])).to_list() == days


def test_a_date_that_could_be_either_is_asked_about():
    cells = pl.Series(["01/02/2001", None])
    with pytest.raises(InputError, match='"01/02/2001"'):
        as_dates(cells)
    assert as_dates(cells, day_first=True).to_list() == [date(2001, 2, 1), None]
    assert as_dates(cells, day_first=False)[0] == date(2001, 1, 2)


def test_ids_keep_their_characters():
    assert as_text(pl.Series(["00417", " ", None, "1e5 "])).to_list() == [
        "00417",
        None,
        None,
        "1e5",
    ]
    assert as_text(pl.Series([417.0, None, 123456789012.0])).to_list() == [
        "417",
        None,
        "123456789012",
    ]


def test_what_a_column_holds():
    columns = (["1,5", "NA"], ["31.01.2024", ""], ["18-20", "21-25"], [None], ["2019-20"])
    found = [(holds_numbers(pl.Series(c)), holds_dates(pl.Series(c))) for c in columns]
    assert found == [(True, False), (False, True), *[(False, False)] * 3]
