"""What `plan` and `simulate` print for a route."""

from collections.abc import Iterator, Sequence

from foodsat_ground.pipeline import Facts


def cell_text(cell: Sequence[int]) -> str:
    return f"{cell[0]},{cell[1]}"


def describe_plan(facts: Facts) -> Iterator[str]:
    yield (
        f"Route over {facts['shape'][0]:,}×{facts['shape'][1]:,} cells, from {cell_text(facts['start'])} to "
        f"{cell_text(facts['goal'])}: {facts['distance']:,} moves at the fewest, "
        f"and {facts['horizon']:,} at most."
    )
    yield (
        f"Look-ahead {facts['look_ahead']}. p(cloud) is {facts['chain'][0]:.2f} after a clear cell, and "
        f"{facts['chain'][1]:.2f} after a cloudy one."
    )
    if discounted := facts["discounted"]:
        moves = len(discounted["cells"]) - 1
        end = (
            f"arrives in {moves:,} moves"
            if discounted["arrives"]
            else f"does not arrive, and ends at {cell_text(discounted['cells'][-1])}"
        )
        discount = discounted["discount"]
        yield f"Under a clear sky, the paper's discounted policy (γ = {discount:g}, ground only) {end}."


def _number(value: float | None, spec: str) -> str:
    return "–" if value is None else format(value, spec)


def describe_simulation(facts: Facts) -> Iterator[str]:
    yield (
        f"{facts['runs']:,} flights from {cell_text(facts['start'])} to {cell_text(facts['goal'])} under "
        f"{facts['cover']:.0%} cloud, graded on {facts['graded_on']}."
    )
    width = max(map(len, facts["policies"])) + 2
    yield f"  {'':{width}}{'cost':>8}{'above bound':>13}{'cloudy':>8}{'arrived':>9}"
    for name, score in facts["policies"].items():
        yield (
            f"{'*' if name == facts['ours'] else ' '} {name:{width}}{score['cost']['value']:8.2f}"
            f"{_number(score['excess']['value'], '.2f'):>13}{score['cloudy_share']:8.0%}"
            f"{score['arrived']:9.0%}"
        )
    yield f"  {'clairvoyant bound':{width}}{facts['bound']['value']:8.2f}"
    yield from facts["notes"]
