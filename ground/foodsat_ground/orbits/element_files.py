"""Reading orbital elements: TLEs, and OMMs (CCSDS 502.0) as JSON, XML, KVN or a table."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sgp4 import omm
from sgp4.api import Satrec

from foodsat_ground.orbits.elements import ElementSet, Entry, FaultySet, catalogue_number, plain_name
from foodsat_ground.orbits.tle import parse_tle
from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes

MAX_ELEMENT_BYTES = 64 * 2**20
Record = Mapping[str, Any]

# The name and the two lines, as SatNOGS, Space-Track and other services put a TLE into JSON.
TLE_KEYS = ("TLE0", "TLE1", "TLE2"), ("TLE_LINE0", "TLE_LINE1", "TLE_LINE2"), ("NAME", "LINE1", "LINE2")
NUMBERS = {
    "MEAN_MOTION": (0.01, 20),
    "ECCENTRICITY": (0, 1),
    "INCLINATION": (0, 180),
    "RA_OF_ASC_NODE": (-360, 360),
    "ARG_OF_PERICENTER": (-360, 360),
    "MEAN_ANOMALY": (-360, 360),
    "BSTAR": (-10, 10),
}
# Elements of another theory, frame or time would put the satellite elsewhere.
CONVENTIONS = {
    "MEAN_ELEMENT_THEORY": ("SGP4", "SGP/SGP4", "TLE"),
    "REF_FRAME": ("TEME",),
    "TIME_SYSTEM": ("UTC",),
    "CENTER_NAME": ("EARTH",),
    "EPHEMERIS_TYPE": ("0", "0.0", "2", "2.0"),
}
# sgp4 asks for these, though they play no part in where a satellite is.
UNUSED = {"CLASSIFICATION_TYPE": "U", "OBJECT_ID": ""} | dict.fromkeys(
    (
        "EPHEMERIS_TYPE",
        "ELEMENT_SET_NO",
        "REV_AT_EPOCH",
        "NORAD_CAT_ID",
        "MEAN_MOTION_DOT",
        "MEAN_MOTION_DDOT",
    ),
    "0",
)
EPOCH = re.compile(
    r"(\d{4}-(?:\d\d-\d\d|\d{3}))[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))?(?:Z|\+00:00)?", re.IGNORECASE
)


def read_elements(path: Path) -> list[Entry]:
    """Return every set in the file. A fault in one set spoils no other."""
    # Elements are ASCII, so a byte that is not UTF-8 can spoil only a name, or a line that is then refused.
    text, source = read_bytes(path, MAX_ELEMENT_BYTES).decode("utf-8-sig", "replace"), str(path)
    if "\0" in text:
        raise FoodsatError(f"{path}: it is not UTF-8 text. Save the elements as plain text in UTF-8.")
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        sets = element_sets(json_records(text, source), source)
    elif not re.search(r"mean.?motion", text, re.IGNORECASE):
        sets = list(parse_tle(text, source))
    elif text.lstrip().startswith("<"):
        sets = element_sets(xml_records(text, source), source)
    elif re.search(r"MEAN_MOTION\s*=", text, re.IGNORECASE):
        sets = element_sets(kvn_records(text), source)
    else:
        sets = element_sets(table_records(path), source)
    if not sets:
        raise FoodsatError(
            f"{path}: it holds no orbital elements. Give TLEs, with their line breaks, or an OMM file."
        )
    return sets


def json_records(text: str, source: str) -> list[Record]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FoodsatError(f"{source}: it is cut or is not JSON ({error}). Download it again.") from None
    if isinstance(content, dict):  # a service may wrap its list in a page of results
        content = next((content[key] for key in ("results", "member", "data") if key in content), content)
    return [each for each in (content if isinstance(content, list) else [content]) if isinstance(each, dict)]


def xml_records(text: str, source: str) -> Iterator[Record]:
    if "<!ENTITY" in text:
        raise FoodsatError(
            f"{source}: it declares XML entities, which an OMM file has no use for. Remove them."
        )
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FoodsatError(f"{source}: it is cut or is not XML ({error}). Download it again.") from None
    for segment in root.iterfind(".//{*}segment"):
        fields = [*segment.iterfind("./*/*"), *segment.iterfind("./*/*/*")]
        yield {field.tag.rpartition("}")[2]: field.text for field in fields}


def kvn_records(text: str) -> Iterator[Record]:
    record: dict[str, str] = {}
    for line in text.upper().splitlines():
        key, equals, value = (part.strip() for part in line.partition("="))
        if key in record:
            yield record
            record = {}
        if equals and not key.startswith("COMMENT"):
            record[key] = value.partition("[")[0]  # a unit may follow, in brackets
    yield record


def table_records(path: Path) -> Iterator[Record]:
    from foodsat_ground.data.tables.reading import read_text_table

    table = read_text_table(path, [("epoch",), ("mean motion",)])
    return (dict(zip(table.header, row, strict=False)) for row in table.rows if len(row) > 1)


def element_sets(records: Iterable[Record], source: str) -> list[Entry]:
    numbered = enumerate(records, 1)
    return [entry for number, record in numbered for entry in _entries(record, f"{source}, entry {number}")]


def _entries(record: Record, where: str) -> Iterator[Entry]:
    texts = {
        "_".join(key.upper().split()): " ".join(str(value).split())
        for key, value in record.items()
        if value is not None
    }
    for keys in TLE_KEYS:
        if "MEAN_MOTION" not in texts and any(key in texts for key in keys[1:]):
            yield from parse_tle("\n".join(texts.get(key, "") for key in keys), where)
            return
    if not texts.keys() & {"OBJECT_NAME", "NORAD_CAT_ID", *NUMBERS}:
        return
    number = plain_name(catalogue_number(texts.get("NORAD_CAT_ID", "")))
    name = plain_name(texts.get("OBJECT_NAME", "")) or number or "satellite"
    try:
        yield ElementSet(name, number, _omm_model(texts, where))
    except FoodsatError as fault:
        yield FaultySet(name, number, str(fault))


def _omm_model(texts: Mapping[str, str], where: str) -> Satrec:
    for key, allowed in CONVENTIONS.items():
        if texts.get(key) and texts[key].upper() not in allowed:
            raise FoodsatError(
                f"{where}: {key} is {texts[key][:40]}, not {allowed[0]}. Get plain SGP4 elements."
            )
    numbers = {key: _number(texts.get(key, ""), key, where) for key in NUMBERS}
    model = Satrec()
    omm.initialize(model, UNUSED | numbers | {"EPOCH": _epoch(texts.get("EPOCH", ""), where)})
    return model


def _number(text: str, key: str, where: str) -> float:
    low, high = NUMBERS[key]
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise FoodsatError(
            f"{where}: {key} is {text[:40] or 'missing'}, but it must be a number from {low} to {high}. "
            "Download the elements again."
        )
    return value


def _epoch(text: str, where: str) -> str:
    try:
        day, time, fraction = EPOCH.fullmatch(text).groups("0")  # type: ignore[union-attr]
        layout = "%Y-%m-%d" if day.count("-") == 2 else "%Y-%j"
        moment = datetime.strptime(f"{day} {time}.{fraction[:6]}", f"{layout} %H:%M:%S.%f")
    except (AttributeError, ValueError):
        raise FoodsatError(
            f"{where}: EPOCH is {text[:40] or 'missing'}, but it must be a UTC time such as "
            "2026-05-30T14:21:27.301. A spreadsheet drops its seconds, so use the file as it was downloaded."
        ) from None
    return moment.isoformat(timespec="microseconds")
