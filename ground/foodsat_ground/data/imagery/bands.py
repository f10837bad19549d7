"""Which of a scene's bands are the ones that a model takes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from rasterio.io import DatasetReader

from foodsat_ground.data.imagery.products import PLANET_ANALYTIC
from foodsat_ground.data.imagery.sensors import CONVENTIONS, PLANET_BANDS, SENSOR_BAND, Sensor, sensor_of
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_shared import FoodsatError

RGB = PixelSpec().bands
BAND_WORD = re.compile(
    r"(?<![a-z0-9])(red|green|blue|[rgb]|nir|swir\d*|pan|b(?:and)?[ _]?\d{1,2}a?)(?![a-z0-9])", re.IGNORECASE
)
# Names that hold a colour's name, but are not that colour.
COMPOUND_NAMES = {
    "nir": re.compile(r"near[ _-]?(infra[ _-]?red|ir)|^n$", re.IGNORECASE),
    "infrared": re.compile(r"infra[ _-]red", re.IGNORECASE),
    "coastal": re.compile(r"(coastal|ultra)[ _-]?blue", re.IGNORECASE),
    "green1": re.compile(r"green[ _-]?[i1](?![a-z0-9])", re.IGNORECASE),
    r"rededge\1": re.compile(r"red[ _-]?edge[ _-]?(\d?)", re.IGNORECASE),
}
# Numbered in one of these orders, three bands are true colour or say nothing against it.
NATURAL_NUMBERS = (["b1", "b2", "b3"], ["b3", "b2", "b1"], ["b4", "b3", "b2"])
# Sentinel-2 keeps a band at several resolutions, in folders such as R10m.
RESOLUTION = re.compile(r"^[R_][126]0m")


def band_name(text: str) -> str:
    """Return one spelling for B04, b4 and Band_4, and for R and red."""
    for name, spellings in COMPOUND_NAMES.items():
        if found := spellings.search(text):
            return found.expand(name)
    return _last_band_word(text)


def _last_band_word(text: str) -> str:
    words = BAND_WORD.findall(text)
    word = (words[-1] if words else text).strip().lower()
    return {"r": "red", "g": "green", "b": "blue"}.get(word, re.sub(r"^b(?:and)?[ _]?0?(?=\d)", "b", word))


def _labels(path: Path, dataset: DatasetReader) -> list[str]:
    if not any(dataset.descriptions) and PLANET_ANALYTIC.match(path.name) and dataset.count in PLANET_BANDS:
        return list(PLANET_BANDS[dataset.count])
    return [text or "" for text in dataset.descriptions]


@dataclass(frozen=True)
class BandChoice:
    """The user's choice; or else the model's; or else the bands that the file calls red, green and blue."""

    given: tuple[str, ...] | None
    like: PixelSpec | None

    @property
    def wanted(self) -> tuple[str, ...]:
        return self.given or (self.like.bands if self.like else RGB)

    def recorded(self, sensor: Sensor, names: Sequence[str]) -> tuple[str, ...]:
        """Return colours where the sensor tells them all, since its numbers mean others on the next."""
        colours = {band: colour for colour, band in sensor.items()}
        return tuple(colours[name] for name in names) if set(names) <= set(colours) else self.wanted

    def in_file(self, path: Path, dataset: DatasetReader) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """Return band numbers, counted from 1, and what a model should call those bands."""
        tags = [colour.name for colour in dataset.colorinterp]
        labels = _labels(path, dataset)
        # A model of 0.1.0 must get the bands that it was trained on, though they may be the wrong ones.
        like = self.like
        as_in_0_1 = like and like.source_band_count == dataset.count and like.calibration == ()
        described = list(map(_last_band_word if as_in_0_1 else band_name, labels))
        # "Band 4" counts the file's bands, and not the sensor's.
        sensor = sensor_of(path.name, labels) if any(map(SENSOR_BAND.search, labels)) else {}
        colour_count = len(tags) - (tags[-1] == "alpha")
        if colour_count < min(3, len(self.wanted)):
            raise too_few_bands(path, colour_count)
        if all(band.isdigit() for band in self.wanted):
            return self._by_number(path, dataset.count), self.wanted
        names = [band_name(band) for band in self.wanted]
        # GDAL tags any three 8-bit bands as RGB, so a description counts for more than a tag.
        untagged = RGB if colour_count == 3 and not set(tags) & set(RGB) else ()
        if described[:3] == NATURAL_NUMBERS[0]:
            overrules_tags = bool(SENSOR_BAND.search(labels[0])) and not as_in_0_1  # Landsat 7 has blue first
        else:
            overrules_tags = described[:3] not in NATURAL_NUMBERS and any(map(BAND_WORD.fullmatch, described))
        for known in [described] if overrules_tags else [described, tags, untagged]:
            if set(names) <= set(known):
                return tuple(known.index(name) + 1 for name in names), self.recorded(sensor, names)
        numbered = self.names_among(sensor, described)
        if set(numbered) <= set(described):
            return tuple(described.index(name) + 1 for name in numbered), self.recorded(sensor, numbered)
        if not any(labels) and colour_count < len(set(names)):
            raise FoodsatError(
                f"{path}: it has {colour_count} bands, but {', '.join(self.wanted)} are needed. Give imagery "
                "with every band."
            )
        listing = ", ".join(f"{number} {label}".strip() for number, label in enumerate(labels, 1))
        raise self.not_found(path, f"its {dataset.count} bands ({listing})", labels, sensor)

    def _by_number(self, path: Path, count: int) -> tuple[int, ...]:
        numbers = tuple(map(int, self.wanted))
        if not self.given and self.like and self.like.source_band_count != count:
            raise FoodsatError(
                f"{path}: it has {count} bands, but the model was trained on bands {','.join(self.wanted)} "
                f"of {self.like.source_band_count}. Name the same colours in this file with --bands."
            )
        if not all(1 <= number <= count for number in numbers):
            raise FoodsatError(
                f"{path}: it has bands 1 to {count}, but --bands asks for {','.join(self.wanted)}. Correct "
                "that."
            )
        return numbers

    def names_among(self, sensor: Sensor, present: Collection[str]) -> list[str]:
        names = [band_name(f"b{band}" if band.isdigit() else band) for band in self.wanted]
        return [name if name in present else sensor.get(name, name) for name in names]

    def not_found(self, path: Path, what: str, labels: Collection[str], sensor: Sensor) -> FoodsatError:
        """The advice gives conventions, and never a guess: a wrong order would map without complaint."""
        whose = ", which the model needs" if self.like and not self.given else ""
        present = set(map(band_name, labels))
        names = self.names_among(sensor, present)
        lacking = [name for name in names if name not in present]
        if len(lacking) < len(names) and (self.given or sensor or not any(map(SENSOR_BAND.search, labels))):
            spelled = ", ".join(name.upper() if name[-1].isdigit() else name for name in lacking)
            return FoodsatError(
                f"{path}: {what} lack {spelled}, of {', '.join(self.wanted)}{whose}. Give imagery with every "
                "band, or name the bands with --bands if they go by other names."
            )
        hint = (
            CONVENTIONS
            if any(map(SENSOR_BAND.search, labels))
            else "Red, green and blue are 3,2,1 where blue comes first, and 1,2,3 where red does."
        )
        return FoodsatError(
            f"{path}: nothing says which of {what} are {', '.join(self.wanted)}{whose}. Look that up for its "
            f"sensor, and name them with --bands. {hint}"
        )


def too_few_bands(path: Path, count: int) -> FoodsatError:
    return FoodsatError(
        f"{path}: it has {'one band' if count == 1 else f'{count} bands'}, and foodsat needs red, green and "
        "blue. Give a colour picture, or the folder that holds a file for each band."
    )


def split_band_file(path: Path) -> tuple[Sequence[object], str] | None:
    """Return what the files of one scene have in common, and the band that this one holds."""
    matches = list(BAND_WORD.finditer(path.stem))
    if not matches:
        return None
    word = matches[-1]
    folder = path.parent.parent if RESOLUTION.fullmatch(path.parent.name) else path.parent
    rest = RESOLUTION.sub("", path.stem[word.end() :])
    return (folder, path.stem[: word.start()], rest), band_name(word.group())
