"""What the terminal and the report both say about a comparison."""

from collections.abc import Iterator

from foodsat_ground.stage import Facts
from foodsat_shared.words import number_text

PAPER_PIXEL_M = 2.4
FEW_SITES = 5
FEW_GROUPS = 10
PLAIN_NUMBERS = ("r2", "within_regions")
LEAKY_WARNING = (
    "The paper's LEAKY split, which flatters. Tile methods are scored on a fifth of the tiles of pictures "
    "that they trained on; the others on sites drawn at random, whose neighbours they trained on."
)


def rows_by_split(facts: Facts) -> tuple[list[Facts], list[Facts]]:
    """Return the rows of spatial cross-validation, and those of the paper's leaky split."""
    rows = facts["methods"]
    return [row for row in rows if not row["leaky"]], [row for row in rows if row["leaky"]]


def score_text(score: Facts, name: str) -> str:
    return number_text(score["value"], ".2f" if name in PLAIN_NUMBERS else ".1%")


def interval_text(score: Facts, name: str) -> str:
    spec = ".2f" if name in PLAIN_NUMBERS else ".0%"
    low, high = (number_text(score[end], spec) for end in ("low", "high"))
    return "" if low == "–" else f"{low} to {high}"


def size_text(size_bytes: int) -> str:
    if size_bytes >= 2**20:
        return f"{size_bytes / 2**20:.1f} MiB"
    return f"{size_bytes / 1024:.0f} KiB" if size_bytes >= 1024 else f"{size_bytes} B"


def summary(facts: Facts) -> str:
    held_out, shuffled = facts["held_out"], "SHUFFLED " if facts["shuffled"] else ""
    return (
        f"Scores for {shuffled}{facts['target']} at {facts['sites']:,} sites, "
        f"with {held_out['groups']:,} {held_out['by']} held out in {held_out['folds']} folds. A site is "
        f"insecure from {100 * facts['threshold']:.3g}%, as {facts['insecure_share']:.0%} of them are."
    )


def cautions(facts: Facts) -> Iterator[str]:
    """Say what these inputs cannot show."""
    if facts["shuffled"]:
        yield "The labels were shuffled: on held-out places, no method should beat the commonest bin."
    gains = [
        row["r2_above_location"]["low"]
        for row in facts["methods"]
        if row["split"] == "places"
        and row["sees"] != "no picture"
        and row["method"] != "ground-map"
        and "r2_above_location" in row
    ]
    if gains and not any(low is not None and low > 0 for low in gains):
        yield "No picture method clearly beats location alone: their R² may be only a broad gradient."
    if facts["pixel_size_m"] and facts["pixel_size_m"] > 2 * PAPER_PIXEL_M:
        yield (
            f"The imagery is {facts['pixel_size_m'] / PAPER_PIXEL_M:,.0f} times as coarse as the paper's, "
            "so these figures rank the methods here, and do not reproduce its table."
        )
    if few := [f"{name} ({count})" for name, count in facts["sites_by_bin"].items() if count < FEW_SITES]:
        yield f"These bins hold almost no sites, so bin accuracy says nothing of them: {', '.join(few)}."
    if facts["held_out"]["groups"] < FEW_GROUPS:
        yield "With only {groups} {by}, the intervals are too narrow.".format(**facts["held_out"])
    for reason, count in facts["left_out"].items():
        yield f"Left out {count:,}: {reason}."
    for cause in dict.fromkeys(facts["not_run"].values()):
        yield f"Not run: {', '.join(name for name, why in facts['not_run'].items() if why == cause)}: {cause}"
