"""The names that people give the columns of a table of sites."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from foodsat_shared import FoodsatError

# Earlier names win where a table has several.
NAMES = {
    "latitude": (
        *("latitude", "lat", "latnum", "lats", "latitudes", "gps latitude", "gps lat"),
        *("latitud", "geo lat", "y"),
    ),
    "longitude": (
        *("longitude", "lon", "long", "lng", "longnum", "lons", "longitudes", "gps longitude", "gps lon"),
        *("longitud", "geo lon", "x"),
    ),
    "name": ("site", "site name", "site id", "name", "cluster", "dhsid", "dhsclust", "cluster id", "id"),
    "region": ("region", "region name"),
    "children": ("children", "n children", "number of children", "children measured", "sample size", "n"),
    "displacement": ("displacement m", "displaceme"),
    "picture": ("picture", "pictures", "image", "images", "file", "filename", "file name"),
}
SHAPEFILE_NAME_LETTERS = 10
ADJECTIVES = {"stunting": "stunted", "wasting": "wasted"}
PERCENT_WORDS = {"%", "pct", "percent", "percentage", "pc"}
SHARE_WORDS = {"share", "fraction", "proportion", "prevalence", "rate"}
UNIT_WORDS = PERCENT_WORDS | SHARE_WORDS | {"deg", "degrees", "decimal", "dd", "wgs84"}


def words_of(title: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", title))
    # Phase 3+ is not Phase 3, nor is <5 the same as >5.
    return re.findall(
        r"[%<>≤≥]|(?<=\d)\+|[^\W_]+", "".join(c for c in spaced if not unicodedata.combining(c)).casefold()
    )


def folded(name: str) -> str:
    """Drop what people spell differently in one place's name: case, accents, spaces and punctuation."""
    letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] not in "PZ")


@lru_cache(maxsize=2**14)
def _key(title: str, skipping: frozenset[str]) -> str:
    return "".join(word for word in words_of(title) if word not in skipping)


def find_columns(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the columns with the first of `names` that any has, whatever the case, spacing or unit."""
    for skipping in (frozenset[str](), frozenset(UNIT_WORDS)):
        keys = [_key(title, skipping) for title in header]
        for name in names:
            wanted = _key(name, skipping)
            if found := [index for index, key in enumerate(keys) if wanted and key == wanted]:
                exact = [index for index in found if header[index].casefold() == name.casefold()]
                return exact or found
    return []


def target_names(target: str) -> tuple[str, ...]:
    return target, ADJECTIVES.get(target.lower(), target), target[:SHAPEFILE_NAME_LETTERS]


def find_column(source: str, header: Sequence[str], names: Sequence[str]) -> int | None:
    found = find_columns(header, names)
    if len(found) > 1:
        titles = " and ".join(f"`{header[index]}`" for index in found)
        raise FoodsatError(f"{source}: both {titles} could be the {names[0]} column. Rename or remove one.")
    return found[0] if found else None


def need_column(source: str, header: Sequence[str], names: Sequence[str], mend: str) -> int:
    index = find_column(source, header, names)
    if index is not None:
        return index
    titles = [title[:40] for title in header if title]
    nearest = difflib.get_close_matches(names[0].lower(), [title.lower() for title in titles], n=1)
    hint = f"Is it `{nearest[0]}`? " if nearest else ""
    raise FoodsatError(
        f"{source}: it has no `{names[0]}` column, only {', '.join(titles[:30])}. {hint}{mend}"
    )
