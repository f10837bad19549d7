"""What `plan` and `simulate` say about passes."""

from collections.abc import Iterator

from foodsat_ground.stage import Facts
from foodsat_shared.words import aligned, counted, number_text

LISTED, LISTED_DESIGNS = 12, 4
HEADS = {"straight_down": "straight down", "blind": "sees no clouds", "greedy": "greedy", "ours": "foodsat"}


def _worth(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _limits(each: Facts) -> str:
    cells, captures = f"{each['rows']}×{each['cols']} cells", counted(each["budget"], "capture")
    if "slew" in each:
        gap = f", {counted(each['min_gap'], 'row')} between them" if each["min_gap"] else ""
        return f"{cells}, slew {each['slew']}, {captures}{gap}"
    parts = [cells] if each["cols"] > 1 else []
    if each["targets"]:
        parts.append(counted(each["targets"], "target"))
    energy = f" and {each['energy_wh']:.3g} Wh" if each["energy_wh"] is not None else ""
    return ", ".join([*parts, f"up to {captures}{energy}"])


def _listed(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:LISTED])
    if len(lines) > LISTED:
        yield f"  and {len(lines) - LISTED:,} more, which --json lists."


def _agility(design: Facts) -> str:
    attitude = design["attitude"]
    turns = "roll and pitch" if attitude["pitch"] else "roll"
    return (
        f"{attitude['max_rate_deg_s']:g}°/s, {attitude['max_accel_deg_s2']:g}°/s², "
        f"{attitude['settle_s']:g} s to settle, {turns} to {attitude['max_off_nadir_deg']:g}°"
    )


def _resources(design: Facts) -> str:
    power, storage = design["power"], design["storage"]
    energy = f"a battery of {power['battery_wh']:g} Wh" if power else "no limit on energy"
    room = f"{storage['capacity_mb']:,g} MB of storage" if storage else "no limit on storage"
    if stations := [each["name"] or f"{each['lat']:g}, {each['lon']:g}" for each in design["station"]]:
        return f"{energy}, {room} and downlink through {', '.join(stations)}"
    return f"{energy}, {room} and {'no station to empty it' if storage else 'no limit on downlink'}"


def _spacecraft(design: Facts, assumed: bool) -> Iterator[str]:
    first, *others = design["satellites"]
    who = f"{first} and {len(others)} more" if others else first
    if assumed:
        who = "No --spacecraft is given, so this is assumed"
    camera = "a look-ahead camera" if design["lookahead"] else "no look-ahead camera"
    yield f"{who}: {_agility(design)}, footprints of {design['imager']['footprint_km']:.3g} km, {camera},"
    yield f"  {_resources(design)}."
    if (overbook := design.get("downlink", {}).get("overbook", 1)) > 1:
        yield f"  It may capture {overbook:g} times what it can send, so not every picture will come down."
    if design.get("downlink", {}).get("overwrite_cloudy"):
        yield "  When its storage is full, it may overwrite cloudy pictures."


def _passes_on_orbit(facts: Facts) -> Iterator[str]:
    passes, designs = facts["passes"], facts["spacecraft"]
    for design in designs[:LISTED_DESIGNS]:
        yield from _spacecraft(design, facts["spacecraft_assumed"])
    if len(designs) > LISTED_DESIGNS:
        yield f"--json lists {len(designs) - LISTED_DESIGNS} more designs."
    if skipped := facts["skipped_satellites"]:
        yield f"Skipped {counted(len(skipped), 'satellite')}:"
        yield from _listed([f"{name}: {reason}" for name, reason in skipped.items()])
    yield f"Passes with captures: {len(passes):,}. Satellites: {len({each['satellite'] for each in passes})}."
    yield from _listed(
        [f"{each['start_utc'][:19]}Z  {each['satellite']}: {_limits(each)}" for each in passes]
    )
    of_all = f"of {counted(facts['targets'], 'target')}"
    if imaged := facts.get("targets_already_imaged"):
        yield f"Already imaged: {imaged:,} {of_all}."
    if unreachable := facts["unreachable_targets"]:
        yield f"{len(unreachable):,} {of_all} cannot be reached in the days planned:"
        yield from _listed([f"{name}: {reason}." for name, reason in unreachable.items()])
    named = f" The schedule covers {facts['scheduled_targets']:,} {of_all}." if facts["targets"] else ""
    yield (
        f"schedule.csv expects {counted(facts['scheduled_captures'], 'capture')}, worth "
        f"{_worth(facts['scheduled_worth'])}.{named}"
    )
    if left_out := facts.get("required_left_out"):
        yield "These required targets are within reach, but lack room or a clear forecast:"
        yield from _listed(left_out)
    if (facts.get("chance_runs") or 0) > 1:
        yield (
            f"Over {facts['chance_runs']:,} simulated runs, an average of {facts['expected_targets']:,.1f} "
            f"{of_all} had a clear picture by the end."
        )
    if products := facts.get("products"):
        yield f"In the bundle, {products} has report.html, GIS layers and attitude files."
    if facts["upper_bound"]:
        yield f"No schedule can be worth more than {_worth(facts['upper_bound'])}."
    if facts["kept_passes"]:
        yield f"Kept {counted(facts['kept_passes'], 'earlier pass', 'earlier passes')} of this plan."
    if replaced := facts["replaced_passes"]:
        yield f"Replaced {counted(len(replaced), 'pass', 'passes')}:"
        yield from _listed(replaced)


def describe_plan(facts: Facts) -> Iterator[str]:
    passes = facts["passes"]
    if "spacecraft" in facts:
        yield from _passes_on_orbit(facts)
    elif "satellite" in passes[0]:
        yield f"{len(passes):,} passes, planned by foodsat 0.1.0. Run `foodsat upgrade` before they fly."
    else:
        yield f"A pass down the map: {_limits(passes[0])}, {facts['look_ahead']} rows in view."
    if facts["earlier_captures"]:
        yield (
            "Earlier clear captures, which lower the worth of what they cover: "
            f"{facts['earlier_captures']:,}."
        )
    if elsewhere := facts.get("captures_elsewhere"):
        on_map = facts["earlier_captures"] + facts["unseen_captures"]
        yield f"Logged captures on the map or at a target: {on_map:,}. Elsewhere: {elsewhere:,}."
    if unseen := facts.get("unseen_captures"):
        yield (
            f"Earlier captures that do not count as imaged, because their `cloud` is empty: {unseen:,}. "
            "Write 0 there for each picture that came down clear."
        )
    if share := facts["share_beyond_weights"]:
        yield f"{share:.1%} of the map lies beyond the weights, and takes their mean."


def describe_simulation(facts: Facts) -> Iterator[str]:
    passes = "one pass" if facts["passes"] == 1 else f"{facts['passes']:,} passes"
    uploads = f" in {facts['uploads']:,} uploads" if facts["uploads"] > 1 else " as uploaded"
    yield f"Flew {counted(facts['runs'], 'run')} of {passes}{uploads}, on {facts['sees']}. {facts['clouds']}"
    yield f"Captured {facts['graded_on']}, as a share of the upper bound, by each run's cloud cover:"
    overall, heads = facts["overall"], dict(HEADS)
    if facts["graded_on"] == "worth":
        del heads["straight_down"]  # it takes only a map's footprints, and there is no map
    rows = [["cover", "runs", *heads.values()]]
    for band in [*facts["bands"][: None if len(facts["bands"]) > 1 else 0], overall]:
        cover = "all" if band is overall else f"{100 * band['cover_from']:.0f}–{band['cover_to']:.0%}"
        shares = (number_text(band["policies"][name]["share_of_bound"]["value"], ".1%") for name in heads)
        rows.append([cover, f"{band['runs']:,}", *shares])
    yield from aligned(rows)
    ours = overall["policies"]["ours"]
    share = number_text(ours["share_of_total"]["value"], ".1%")
    yield (
        f"foodsat captured {_worth(ours['need']['value'])} a run, which is {share} of the total of "
        f"{_worth(facts['total_worth'])}."
    )
    if sent := facts["downlink"].get("ours"):
        left = sum(sent[fate]["value"] for fate in ("waiting", "overwritten", "no_room"))
        yield f"It delivered {sent['delivered']['value']:,.1f} pictures a run, and left {left:,.1f} unsent."
        if clear := sent["delivered_clear"]["value"]:
            delay_h = sent["mean_delay_h"]["value"]
            delay = f"{delay_h:,.1f} hours" if delay_h >= 1 else f"{60 * delay_h:.1f} minutes"
            yield f"The {clear:,.1f} clear ones reached the ground after {delay} on average."
    if facts["targets"]:
        reached, before = facts["targets_reached"]["ours"]["value"], facts["targets_already_imaged"]
        earlier = f", including {before:,} imaged before this plan" if before else ""
        yield f"It reached {reached:,.1f} of {counted(facts['targets'], 'target')}{earlier}."
