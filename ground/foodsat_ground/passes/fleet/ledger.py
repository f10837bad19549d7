"""What has been captured clear, in up to 16 worlds at once: a bit for each.

A world is one sample of the weather, with the captures that the passes make under it.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.kernels import kernel
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.passes.terrain import Indices

WORLDS = 16
EVERY_WORLD = 2**WORLDS - 1
Bits = NDArray[np.uint16]
BITS_SET = (
    np.unpackbits(np.arange(2**WORLDS, dtype=np.uint16).view(np.uint8))
    .reshape(-1, WORLDS)
    .sum(axis=1, dtype=np.uint8)
)


@kernel
def _sum_worth(
    patches: Indices, worth: Layer, taken: Bits, clear: Bits, bits_set: NDArray, sums: Floats
) -> None:
    for spot in range(len(patches)):
        for index in range(patches.shape[1]):
            patch, share = patches[spot, index], 1.0
            if taken[patch]:
                # Clouds last all day, so ground that is clear now was likelier to be captured earlier today.
                fresh = EVERY_WORLD ^ taken[patch]
                usual_share = bits_set[fresh] / WORLDS
                share = (bits_set[fresh & clear[spot]] + usual_share) / (bits_set[clear[spot]] + 1)
            sums[spot] += worth[patch] * share


def _worth_left(patches: Indices, worth: Layer, taken: Bits, clear: Bits) -> Floats:
    sums = np.zeros(len(patches))
    _sum_worth(patches, worth, taken, clear, BITS_SET, sums)
    return sums


@kernel
def _take_patches(under: Indices, side: int, worth: Layer, taken: Bits, worlds: int, gains: Floats) -> None:
    """`under` holds the patches of each capture, in ascending order."""
    off_the_map = len(taken) - 1
    for capture in range(len(under)):
        for index in range(under.shape[1]):
            patch = under[capture, index]
            gains[capture, 0] += worth[patch] * (taken[patch] & worlds == 0)
            gains[capture, 1] += worth[patch]
        previous = -side
        for index in range(under.shape[1]):
            patch = under[capture, index]
            # A footprint that lies aslant samples some of its patches twice, and skips others in their rows.
            same_row = patch - previous < side and patch != off_the_map
            for covered in range(previous if same_row else patch, patch + 1):
                taken[covered] |= worlds
            previous = patch


@dataclass(frozen=True)
class Ledger:
    patch_worth: Layer
    target_worth: Floats
    patches_taken: Bits
    targets_taken: Bits

    @staticmethod
    def empty(patch_worth: Layer, target_worth: Floats) -> "Ledger":
        return Ledger(
            patch_worth,
            target_worth,
            np.zeros(len(patch_worth), np.uint16),
            np.zeros(len(target_worth), np.uint16),
        )

    def valued(self, patch_worth: Layer, target_worth: Floats) -> "Ledger":
        """Return a copy with other worths."""
        return Ledger(patch_worth, target_worth, self.patches_taken.copy(), self.targets_taken.copy())

    def worth_left(self, overflight: Overflight, clear: Bits | None = None) -> Floats:
        """Return what each spot is expected to be worth if it is clear.

        `clear` says in which worlds it is.
        """
        cells, targets = overflight.cells, overflight.targets
        worlds = np.zeros(len(overflight.sky_cells), np.uint16) if clear is None else clear
        left = _worth_left(overflight.patches, self.patch_worth, self.patches_taken, worlds[:cells])
        # Each target counts as one patch of worth 1, which gives the share of it that is left.
        own_patches = np.arange(len(targets), dtype=np.int32).reshape(-1, 1)
        ones = np.ones(len(targets), np.float32)
        shares = _worth_left(own_patches, ones, self.targets_taken[targets], worlds[cells:])
        return np.append(left, self.target_worth[targets] * shares)

    def take(self, overflight: Overflight, spots: Indices, worlds: int = EVERY_WORLD) -> Floats:
        """Enter clear captures. Return [capture, its worth | its worth had nothing been captured before]."""
        named = spots >= overflight.cells
        if not named.any():
            gains, under = np.zeros((len(spots), 2)), overflight.patches.take(spots, axis=0)
            under.sort()
            _take_patches(under, isqrt(under.shape[1]), self.patch_worth, self.patches_taken, worlds, gains)
            return gains
        gains, targets = np.empty((len(spots), 2)), overflight.targets[spots[named] - overflight.cells]
        gains[~named] = self.take(overflight, spots[~named], worlds)
        gains[named] = self.target_worth[targets, None]
        gains[named, 0] *= self.targets_taken[targets] & worlds == 0
        self.targets_taken[targets] |= np.uint16(worlds)
        return gains
