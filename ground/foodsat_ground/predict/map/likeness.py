"""Whether imagery looks like that which the model was trained on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.imagery import Imagery
from foodsat_ground.data.imagery.appearance import Appearance
from foodsat_ground.data.model.kriging_map import tile_colours
from foodsat_shared import FoodsatError

TILES_A_WINDOW = 512
MOST_UNLIKE_SHARE = 0.5
MOST_UNLIKE_SHARE_IF_SWAPPED = 0.1
# What a part of a scene must show for the whole to be refused.
SURELY_UNLIKE_SHARE, FEWEST_TRIAL_TILES = 0.8, 10_000


class Likeness(NamedTuple):
    clear_tiles: int = 0
    unlike: int = 0
    unlike_if_swapped: int = 0  # with red and blue the other way round

    def plus(self, other: "Likeness") -> "Likeness":
        return Likeness(*map(sum, zip(self, other, strict=True)))

    @property
    def unlike_share(self) -> float:
        return self.unlike / max(1, self.clear_tiles)

    @property
    def surely_unlike(self) -> bool:
        return self.clear_tiles >= FEWEST_TRIAL_TILES and self.unlike_share > SURELY_UNLIKE_SHARE


def likeness_of(pixels: NDArray[np.uint8], clear: NDArray[np.bool_], appearance: Appearance) -> Likeness:
    """Estimate it from a few rows of a window's tiles, which costs next to nothing."""
    rows, count = np.flatnonzero(clear.any(axis=1)), int(np.count_nonzero(clear))
    if not len(rows):
        return Likeness()
    step, tile_px = min(len(rows), -(-count // TILES_A_WINDOW)), len(pixels) // len(clear)
    rows = rows[step // 2 :: step]
    strips = pixels.reshape(len(clear), tile_px, *pixels.shape[1:])[rows]
    colours = tile_colours(strips, tile_px)[:, 0][clear[rows]]
    swapped = colours[:, [2, 1, 0, *range(3, colours.shape[1])]]
    return Likeness(
        count, *(round(count * (1 - appearance.holds(each).mean())) for each in (colours, swapped))
    )


def unlike_refusal(imagery: Imagery, likeness: Likeness) -> FoodsatError:
    if likeness.unlike_if_swapped <= MOST_UNLIKE_SHARE_IF_SWAPPED * likeness.clear_tiles:
        red, green, blue, *others = imagery.pixels.bands
        mend = (
            "They would match with red and blue swapped. If the file has those the other way round, give "
            f"--bands {','.join([blue, green, red, *others])}."
        )
    else:
        mend = "Check its bands and its stretch against the training imagery's, or train on imagery like it."
    return FoodsatError(
        f"{imagery.path}: it is unlike all that the model was trained on: {likeness.unlike_share:.0%} of its "
        f"clear tiles have colours that no tile had there, so their need would be a guess. {mend} "
        "To map it all the same, add --insist (in a mission file, insist = true under [map])."
    )
