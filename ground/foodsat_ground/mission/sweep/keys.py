"""What a varied key stands for."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, get_args

from foodsat_ground.orbits.constellation import Constellation
from foodsat_ground.passes.settings import CampaignOptions, PassOptions
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.settings import Settings, did_you_mean
from foodsat_ground.spelling import key_of_field
from foodsat_shared import FoodsatError

STATIONS = "stations"  # how many of the file's, from the first
SWITCHED_TABLES = ("lookahead", "power", "storage")
# None of these changes what is flown.
FIXED = {"name", "runs", "scheduler", "show_run", "format"}


class SettingPath(NamedTuple):
    home: str  # plan, simulate, constellation or spacecraft
    path: tuple[str, ...]

    def __str__(self) -> str:
        return key_of_field(".".join((self.home, *self.path)))


def _fields(model: type[Settings]) -> Iterable[str]:
    return (name for name in model.model_fields if name not in FIXED)


@cache
def _places() -> list[SettingPath]:
    homes: dict[str, type[Settings]] = {
        "plan": PassOptions,
        "simulate": CampaignOptions,
        "constellation": Constellation,
    }
    places = [SettingPath(home, (name,)) for home, model in homes.items() for name in _fields(model)]
    places += [SettingPath("spacecraft", (name,)) for name in (STATIONS, *SWITCHED_TABLES)]
    for table, field in Spacecraft.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and not get_args(kind) and issubclass(kind, Settings):
                places += [SettingPath("spacecraft", (table, name)) for name in _fields(kind)]
    return places


def places_of(key: str) -> list[SettingPath]:
    """A key may leave out its beginning. As in a mission file, a bare one serves both plan and simulation."""
    wanted = key.strip().lstrip("-").lower().replace("-", "_")
    found = [place for place in _places() if f".{place}".endswith(f".{wanted}")]
    if settings := [place for place in found if place.home in ("plan", "simulate")]:
        return settings
    if len(found) > 1:
        raise FoodsatError(f"--vary {key}: it may mean {' or '.join(map(str, found))}. Write one in full.")
    if not found and wanted.rpartition(".")[2] in FIXED:
        raise FoodsatError(f"--vary {key}: it does not change what is flown. Leave it out.")
    if not found:
        names = [str(place).split(".", cut)[-1] for place in _places() for cut in range(3)]
        mend = did_you_mean(wanted, names) or "Give a key such as satellites or attitude.max_rate_deg_s."
        raise FoodsatError(f"--vary {key}: no plan of passes, spacecraft or constellation has it. {mend}")
    return found
