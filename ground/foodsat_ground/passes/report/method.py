"""What a campaign's report says of the spacecraft, the policies and the limits."""

from collections.abc import Iterable

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.eyes import what_is_seen
from foodsat_ground.passes.opportunities.layout import MapPass
from foodsat_ground.passes.report.names import OURS, titles_of
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.report.page import Page

LISTED_DESIGNS = 4
FEW_RUNS = 10


def _span(values: Iterable[float], spec: str = ",") -> str:
    ranked = sorted(values)
    return " to ".join(dict.fromkeys(format(value, spec) for value in (ranked[0], ranked[-1])))


def _limits(spacecraft: Spacecraft) -> dict[str, str]:
    attitude, power, storage = spacecraft.attitude, spacecraft.power, spacecraft.storage
    stations = [each.name or f"{each.lat:g}, {each.lon:g}" for each in spacecraft.station]
    return {
        "slew": f"{attitude.max_rate_deg_s:g}°/s, {attitude.max_accel_deg_s2:g}°/s²",
        "time to settle": f"{attitude.settle_s:g} s",
        "off nadir": f"{'roll and pitch' if attitude.pitch else 'roll'} to {attitude.max_off_nadir_deg:g}°",
        "footprint": f"{spacecraft.imager.footprint_km:.4g} km",
        "look-ahead camera": "yes" if spacecraft.lookahead else "no",
        "battery": f"{power.battery_wh:g} Wh, {power.reserve_wh:g} in reserve" if power else "no limit",
        "storage": f"{storage.capacity_mb:,g} MB" if storage else "no limit",
        "downlink": "; ".join(stations) or ("no station" if storage else "no limit"),
    }


def add_spacecraft(page: Page, campaign: Campaign) -> None:
    designs: dict[tuple[tuple[str, str], ...], set[str]] = {}
    for satellite in campaign.problem.fleet:
        designs.setdefault(tuple(_limits(satellite.spacecraft).items()), set()).add(satellite.name)
    listed = [dict(design) for design in designs][:LISTED_DESIGNS]
    owners = [min(names) + f" and {len(names) - 1} more" * (len(names) > 1) for names in designs.values()]
    more = len(designs) - len(listed)
    page.table(
        ["limit", *owners[:LISTED_DESIGNS]],
        [[name, *(design[name] for design in listed)] for name in listed[0]],
        "Every policy keeps these limits." + f" The fleet has {more} more designs." * bool(more),
    )


def _sight(campaign: Campaign) -> str:
    options, sight = campaign.options, what_is_seen(campaign.problem, bool(campaign.imagery))
    if campaign.imagery:
        error = f", pointing error {options.pointing_error_px:g} px" * bool(options.pointing_error_px)
        faults = f"gain {options.gain:g}, noise {options.noise_levels:g} levels{error}"
        sight += f" of {campaign.imagery.imagery.name} ({faults})"
    return sight


def sees_clouds(campaign: Campaign) -> bool:
    return bool(campaign.sky) and any(layout.look_ahead for layout in campaign.uploaded)


def caveats(campaign: Campaign, runs: int) -> str:
    """Say what changes how the headline figures read."""
    if not campaign.sky:
        return "Cloud does not matter to this plan, so every capture counts as clear."
    sentences = [campaign.sky.sky.description, f"{OURS} flew on {_sight(campaign)}."]
    if sees_clouds(campaign):
        sentences.append(
            "Its detector makes mistakes, whereas greedy is told the clouds in its view exactly."
            if campaign.imagery
            else "A real cloud detector makes mistakes, so expect less in flight; --imagery simulates one."
        )
    if runs == 1:
        sentences.append("There was only one run, so other clouds could give very different figures.")
    else:
        sentences.append(
            f"The figures are means over {runs:,} runs, and ± gives their 95% confidence interval."
        )
        if runs < FEW_RUNS:
            sentences.append("So few runs give only rough figures; raise --runs for better ones.")
    return " ".join(sentences)


def policy_details(campaign: Campaign) -> dict[str, str]:
    titles, share_lost = titles_of(campaign), campaign.options.lost_frames
    ours = "The bundle's own policies, flown by the flight library."
    greedy = "It follows the plan that sees no clouds, and spends spare captures on the best opportunities."
    if sees_clouds(campaign):
        rows = _span(layout.look_ahead for layout in campaign.uploaded)
        ours += f" They look {rows} rows ahead, on {_sight(campaign)}."
        ours += f" {share_lost:.0%} of the frames are lost." * bool(share_lost)
        greedy = (
            "It follows the plan that sees no clouds, skips the captures that are cloudy, and fills the gaps "
            "with the best clear opportunities above a threshold that is tuned for each pass. It knows the "
            "clouds in its view exactly, and may begin a slew before the target is in view."
        )
    details = {
        "straight_down": "It never slews. The ground chooses the best footprints below the satellite.",
        "blind": "The best fixed plan for the expected cloud cover. It does not change in flight.",
        "greedy": greedy,
        "ours": ours,
        "clairvoyant": "The best flight of each pass for one who knows all its clouds in advance, and all "
        "that earlier passes have captured.",
    }
    return {title: details[name] for name, title in titles.items()}


def run_details(campaign: Campaign, shown_run: int) -> dict[str, str]:
    first, every_h = campaign.problem.to_fly[0], campaign.options.replan_every_h
    policies = [orders.policy for orders in campaign.uploaded.values()]
    captures = f"{_span(each.max_captures for each in policies)} captures"
    if isinstance(first, MapPass):
        details = {
            "limits": f"The pass may make {captures}, with at least {first.min_gap} rows between them. The "
            f"camera moves up to {first.slew} columns from one row to the next."
        }
    else:
        energies = [each.max_energy_wh for each in policies if each.max_energy_wh < float("inf")]
        energy = f" and {_span(energies, '.3g')} Wh" if energies else ""
        details = {
            "allowances": f"The bundle allows each pass {captures}{energy}.",
            "uploads": f"There are {campaign.upload_count:,}, made {every_h:g} hours apart. Each is "
            "planned on the flight logs that are down by then, and the baselines get the same."
            if campaign.upload_count > 1
            else f"There is one: {OURS} and the baselines fly what was planned before the first pass.",
        }
    return details | {
        "replay": f"The seed is {campaign.options.seed}, and runs.csv lists every run. The maps, the player, "
        f"captures.csv and decisions.csv show run {shown_run}. Add --show-run N to see another."
    }
