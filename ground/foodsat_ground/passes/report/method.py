"""What a campaign's report says of the spacecraft, the policies and the limits."""

from collections.abc import Iterable

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.eyes import what_is_seen
from foodsat_ground.passes.opportunities.layout import MapPass
from foodsat_ground.passes.report.names import BOUND, OURS, titles_of
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.report.page import Page

LISTED_DESIGNS = 4


def upload_count(campaign: Campaign) -> int:
    return len({0, *campaign.upload_numbers.values()})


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


def policy_details(campaign: Campaign) -> dict[str, str]:
    options, titles = campaign.options, titles_of(campaign)
    sight = what_is_seen(campaign.problem, bool(options.imagery))
    if options.imagery:
        error = f", pointing error {options.pointing_error_px:g} px" * bool(options.pointing_error_px)
        faults = f"gain {options.gain:g}, noise {options.noise_levels:g} levels{error}"
        sight += f" of {options.imagery.name} ({faults})"
    rows = _span(layout.look_ahead for layout in campaign.uploaded)
    sees = f" It looks {rows} rows ahead, on {sight}." * bool(campaign.sky)
    lost = f" {options.lost_frames:.0%} of its frames are lost." * bool(options.lost_frames)
    details = {
        "straight_down": "The best footprints straight below, chosen on the ground.",
        "blind": "The best flight for one who knows the weather, and sees no cloud.",
        "greedy": "Follows the plan that sees no clouds, skips the cloudy captures, and fills the "
        "gaps with the best clear opportunities above a threshold that is tuned for each pass.",
        "ours": f"The bundle's own policies, flown in libfoodsat.{sees}{lost}",
        "clairvoyant": "The best flight for one who knows all the clouds of the pass, and all that has been "
        "captured.",
    }
    named = {title: details[name] for name, title in titles.items()}
    return named | {
        BOUND: named.get(BOUND)
        or "No flights within the same allowances capture more, even knowing the clouds of every day. None "
        "need reach it."
    }


def run_details(campaign: Campaign, runs: int, shown_run: int) -> dict[str, str]:
    first, every_h = campaign.problem.to_fly[0], campaign.options.replan_every_h
    policies = [orders.policy for orders in campaign.uploaded.values()]
    captures = f"{_span(each.max_captures for each in policies)} captures"
    if isinstance(first, MapPass):
        details = {
            "limits": f"{captures}, {first.min_gap} rows between them, and {first.slew} columns a row."
        }
    else:
        energies = [each.max_energy_wh for each in policies if each.max_energy_wh < float("inf")]
        energy = f" and {_span(energies, '.3g')} Wh" if energies else ""
        details = {
            "allowances": f"In the bundle, {captures}{energy} a pass.",
            "uploads": f"{upload_count(campaign):,}, made {every_h:g} hours apart, each on the logs that are "
            "down by then. The baselines get the same."
            if upload_count(campaign) > 1
            else f"One: {OURS} and the baselines fly what was planned before the first pass.",
        }
    return details | {
        "replay": f"Seed {campaign.options.seed}; runs.csv lists {runs:,} run(s). The maps, the "
        f"player, captures.csv and decisions.csv show run {shown_run}. Add --show-run N to see another."
    }
