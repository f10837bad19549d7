"""How much each large network trains, as a multiple of `--budget`."""

RESNET_SHARE = 0.5  # in each fold
NIGHT_SHARE = 2.0  # once
LANDCOVER_SHARE = 2.0  # once for each width


def share_of(budget: int, share: float) -> int:
    return max(1, round(budget * share))
