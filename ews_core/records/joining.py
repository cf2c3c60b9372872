"""Columns from a further file, matched to the first file's students by id."""

from dataclasses import dataclass, replace

import polars as pl

from ews_core.errors import InputError
from ews_core.records import limits
from ews_core.records.cells import as_text
from ews_core.records.spelling import key
from ews_core.records.table import Records, find_column
from ews_core.settings import Join
from ews_core.wording import counted, quoted, quoted_list


@dataclass(frozen=True)
class Match:
    """How two files' rows correspond. The counts are of rows."""

    matched: int
    only_first: int
    only_other: int
    # Rows of the other file that repeat an earlier one exactly, and are used once.
    duplicates: int


def join(first: Records, other: Records, how: Join) -> tuple[Records, Match]:
    """Add the other file's columns to the first file's rows, which never multiply or vanish.

    Ids match whatever their case and spaces. A student whom the other file lacks has blanks in
    its columns. An id with two different rows in the other file is an error.
    """
    ours, theirs = _keys(first.column(how.to)), _keys(other.column(how.on))
    ours, theirs, zeros = _past_zeros(ours, theirs, first, other)
    added = other.table.drop(other.column(how.on).name)
    limits.check_shape(first.name, len(first), first.table.width + added.width)
    found = pl.DataFrame({"key": theirs}).with_row_index("row").drop_nulls()
    duplicates = 0
    if found["key"].n_unique() < found.height:
        content = added.hash_rows().gather(found["row"]) if added.width else 0
        different = found.with_columns(content=content).unique(
            ["key", "content"], keep="first", maintain_order=True
        )
        duplicates, found = found.height - different.height, different.drop("content")
        _refuse_conflicts(found, ours, other, how)
        found = found.unique("key", keep="first")
    rows = pl.DataFrame({"key": ours}).join(found, on="key", how="left", maintain_order="left")[
        "row"
    ]
    match = Match(
        matched=rows.count(),
        only_first=rows.null_count(),
        only_other=len(other) - duplicates - rows.drop_nulls().n_unique(),
        duplicates=duplicates,
    )
    if not match.matched:
        raise InputError(
            f"No id in column {quoted(how.to)} of {quoted(first.name)} is in column "
            f"{quoted(how.on)} of {quoted(other.name)}. Choose the columns that hold the same ids."
        )

    clashes = {
        name: f"{name} ({other.name})"
        for name in added.columns
        if find_column(first.table.columns, name)
    }
    if set(clashes.values()) & set(first.table.columns):
        raise InputError(f"{quoted(other.name)} is joined already. Choose another file.")
    notices = [*other.notices, _account(first, other, match, as_text(first.column(how.to)), rows)]
    notices += zeros
    if clashes:
        notices.append(
            f"Both files have {quoted_list(clashes)}. The joined file's copy is named like "
            f"{quoted(next(iter(clashes.values())))}."
        )
    joined = replace(
        first,
        table=first.table.hstack(added.rename(clashes).select(pl.all().gather(rows))),
        simulated=first.simulated or other.simulated,
        notices=(*first.notices, *notices),
    )
    return joined, match


def _past_zeros(
    ours: pl.Series, theirs: pl.Series, first: Records, other: Records
) -> tuple[pl.Series, pl.Series, list[str]]:
    """Excel drops leading zeros. They are ignored if that makes no two ids of a file alike."""
    unmatched = ours.filter(~ours.is_in(theirs.implode()))
    spare = theirs.filter(~theirs.is_in(ours.implode()))
    zeros = unmatched.filter(_bare(unmatched).is_in(_bare(spare).implode()))
    if zeros.is_empty():
        return ours, theirs, []
    which = f"{counted(len(zeros), 'id')} in {quoted(first.name)}, such as {quoted(zeros[0])},"
    if any(_bare(keys).n_unique() < keys.n_unique() for keys in (ours, theirs)):
        raise InputError(
            f"{which} would match {quoted(other.name)} but for leading zeros, and other ids "
            "differ only in those. Export both files again with the ids as text."
        )
    return _bare(ours), _bare(theirs), [f"{which} matched once leading zeros were ignored."]


def _bare(keys: pl.Series) -> pl.Series:
    return keys.str.strip_chars_start("0")


def suggest_join(first: Records, other: Records, *, id: str | None = None) -> Join | None:
    """The pair of columns in which most ids are shared, if any are."""

    def candidates(records: Records) -> dict[str, pl.Series]:
        plain = records.table.select(pl.selectors.string() | pl.selectors.numeric())
        some = plain.head(2000)
        names = [c.name for c in some.iter_columns() if c.n_unique() > 0.5 * len(c)]
        return {name: _bare(_keys(plain[name])).drop_nulls() for name in names[:5]}

    ours = {id: _bare(_keys(first.column(id)))} if id else candidates(first)
    shared = {
        (to, on): (keys.head(2000).is_in(theirs.implode()).sum(), key(to) == key(on))
        for on, theirs in candidates(other).items()
        for to, keys in ours.items()
    }
    best = max(shared, key=lambda pair: shared[pair], default=None)
    return Join(to=best[0], on=best[1]) if best and shared[best][0] else None


def _keys(column: pl.Series) -> pl.Series:
    return as_text(column).str.to_lowercase().str.replace(r"^(\d+)\.0$", "$1")


def _refuse_conflicts(found: pl.DataFrame, ours: pl.Series, other: Records, how: Join) -> None:
    twice = found.filter(pl.col("key").is_duplicated() & pl.col("key").is_in(ours.implode()))
    if twice.height:
        one, two = twice.filter(pl.col("key") == twice["key"][0])["row"][:2]
        raise InputError(
            f"{quoted(other.name)} has different rows for the same student "
            f"({counted(twice['key'].n_unique(), 'such id')}): "
            f"{quoted(other.column(how.on)[one])} is in rows {other.row_number(one)} and "
            f"{other.row_number(two)}. Joining it would count them twice. Keep one row for each id."
        )


def _account(first: Records, other: Records, match: Match, ids: pl.Series, rows: pl.Series) -> str:
    missed = ids.filter(rows.is_null()).drop_nulls()
    example = f" such as {quoted(missed[0])}" if len(missed) else ""
    return (
        f"Joined {quoted(other.name)}: {match.matched:,} matched; {match.only_first:,} only in "
        f"{quoted(first.name)}{f' (kept with blanks,{example})' if example else ''}; "
        f"{match.only_other:,} only in {quoted(other.name)}"
        f"{' (not used)' if match.only_other else ''}; "
        f"{counted(match.duplicates, 'duplicate row')}{' (used once)' if match.duplicates else ''}."
    )
