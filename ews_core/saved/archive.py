"""The format: a zip of JSON and Parquet. Nothing in it is run, or unpacked to the disk."""

import io
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
import polars as pl
from msgspec.structs import asdict, replace

from ews_core.advising import Review, audit_id, merged
from ews_core.auditing.counts import Array
from ews_core.auditing.scenarios import Policy, Scenario
from ews_core.errors import InputError
from ews_core.records import Records, limits
from ews_core.records.wording import quoted
from ews_core.settings import Settings, Tiers
from ews_core.study import Study
from ews_core.version import __version__

FORMAT_VERSION = 1
_MANIFEST = "ews-audit.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.DecodeError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    LookupError,
    ValueError,
    EOFError,
    OSError,
    RuntimeError,
)


@dataclass(frozen=True)
class Saved:
    study: Study
    reviews: list[Review]
    saved_at: datetime
    # The attribute that was on show.
    focus: str | None


class _Version(msgspec.Struct):
    version: int


class _Records(msgspec.Struct):
    name: str
    simulated: bool
    credit: str | None
    sample: str | None
    first_row: int
    left_out: dict[str, int]
    notices: tuple[str, ...]
    encoding: str | None
    sheet: str | None


class _Policy(msgspec.Struct):
    name: str
    uses_groups: bool
    rule: str | None


class _Scenario(msgspec.Struct):
    tiers: Tiers
    # A place in the list of policies, which scenarios share.
    policy: int | None


class _Manifest(_Version):
    release: str
    saved_at: datetime
    parts: list[str]
    records: _Records
    settings: Settings
    policies: list[_Policy]
    policy: int | None
    scenarios: dict[str, _Scenario]
    baseline: str
    notes: dict[str, str]
    focus: str | None


def to_bytes(study: Study, reviews: Iterable[Review] = (), *, focus: str | None = None) -> bytes:
    """The whole study, student records included. Reviews of other audits are left out."""
    records = study.records
    used = (study.policy, *(scenario.policy for scenario in study.scenarios.values()))
    places = {policy: at for at, policy in enumerate(dict.fromkeys(filter(None, used)))}
    given = merged(reviews)
    audit = audit_id(study) if given else None
    own = [review for review in given if review.audit == audit]
    # Enums carry their order. Other categories must not be shared with another visitor's.
    parts = {
        "records.parquet": _parquet(records.table.cast({pl.Categorical: pl.String})),
        "reviews.json": msgspec.json.encode(own),
    }
    if records.row_numbers is not None:
        parts["rows.parquet"] = _parquet(pl.DataFrame({"row": records.row_numbers}))
    for policy, at in places.items():
        arrays = {"priority": policy.priority, "judged_on": policy.judged_on}
        held = {name: array for name, array in arrays.items() if array is not None}
        parts[f"policy-{at}.parquet"] = _parquet(pl.DataFrame(held))
    if study.replica is not None:
        parts["replica.zip"] = study.replica.to_bytes()
    manifest = _Manifest(
        version=FORMAT_VERSION,
        release=__version__,
        saved_at=datetime.now(UTC),
        parts=list(parts),
        records=msgspec.convert(records, _Records, from_attributes=True),
        settings=study.settings,
        policies=[_Policy(policy.name, policy.uses_groups, policy.rule) for policy in places],
        policy=places[study.policy] if study.policy else None,
        scenarios={
            name: _Scenario(scenario.tiers, places[scenario.policy] if scenario.policy else None)
            for name, scenario in study.scenarios.items()
        },
        baseline=study.baseline,
        notes=study.notes,
        focus=focus,
    )
    # A cut-off may have come straight out of NumPy.
    described = msgspec.json.encode(manifest, enc_hook=lambda number: number.item())
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {_MANIFEST: msgspec.json.format(described), **parts}.items():
            packing = zipfile.ZIP_DEFLATED if name.endswith(".json") else zipfile.ZIP_STORED
            archive.writestr(name, content, packing)
    return buffer.getvalue()


def from_bytes(content: bytes, *, name: str = "audit") -> Saved:
    """Raises `InputError`, naming the file, unless the whole of it opens."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            limits.check_bytes(name, size, unpacked=True)
            described = archive.read(_MANIFEST)
            version = msgspec.json.decode(described, type=_Version).version
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{quoted(name)} was saved in format {version}, and this release reads format "
                    f"{FORMAT_VERSION}. Upgrade EWS Audit to open it."
                )
            manifest = msgspec.json.decode(described, type=_Manifest)
            parts = {part: archive.read(part) for part in manifest.parts}
        reviews = msgspec.json.decode(parts["reviews.json"], type=list[Review])
        study = _study(manifest, parts, name)
        return Saved(study, merged(reviews), manifest.saved_at, manifest.focus)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{quoted(name)} is not a saved audit, or it is damaged. Use another copy, or save it "
            "again from the Report page."
        ) from None


def _study(manifest: _Manifest, parts: dict[str, bytes], name: str) -> Study:
    def table(part: str) -> pl.DataFrame:
        lazy = pl.scan_parquet(io.BytesIO(parts[part]))
        limits.check_shape(name, lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        return lazy.collect()

    def arrays(part: str, size: int) -> dict[str, Array]:
        found = table(part)
        if len(found) != size:
            raise ValueError(part)
        return {column.name: column.to_numpy() for column in found}

    rows = table("records.parquet")
    numbers = arrays("rows.parquet", len(rows))["row"] if "rows.parquet" in parts else None
    records = Records(rows, row_numbers=numbers, **asdict(manifest.records))
    # The saved cut-offs may make sense only under the saved policy.
    study = Study(records, replace(manifest.settings, tiers=Tiers()))
    policies: dict[int | None, Policy | None] = {None: None}
    for at, about in enumerate(manifest.policies):
        found = arrays(f"policy-{at}.parquet", len(study.audit.students))
        policies[at] = Policy(
            priority=found["priority"], judged_on=found.get("judged_on"), **asdict(about)
        )
    study.scenarios = {
        label: Scenario(scenario.tiers, policies[scenario.policy])
        for label, scenario in manifest.scenarios.items()
    }
    if manifest.baseline not in study.scenarios:
        raise LookupError(manifest.baseline)
    study.baseline, study.notes = manifest.baseline, manifest.notes
    study.show(Scenario(manifest.settings.tiers, policies[manifest.policy]))
    if "replica.zip" in parts:
        from ews_core.models import Replica

        study.replica = Replica.from_bytes(parts["replica.zip"])
    return study


def _parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()
