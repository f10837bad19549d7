"""One satellite's mean elements at one epoch."""

from dataclasses import dataclass

from sgp4.api import Satrec

UNIX_EPOCH_JD = 2440587.5
DAY_S = 86400
MAX_NAME_LETTERS = 80


def plain_name(text: str) -> str:
    """Names are printed, so none keeps a code that a terminal would obey."""
    return "".join(filter(str.isprintable, text[:MAX_NAME_LETTERS]))


@dataclass(frozen=True)
class ElementSet:
    name: str  # the catalogue number, where the file gives no name
    number: str  # in the catalogue, without leading zeros; may be empty
    model: Satrec

    @property
    def epoch_unix_s(self) -> float:
        return float(self.model.jdsatepoch - UNIX_EPOCH_JD + self.model.jdsatepochF) * DAY_S
