"""The page of a mission file's keys, from the settings' fields and rules."""

import json
import re
from collections import Counter
from typing import get_args, get_origin

from foodsat_ground.cli.command import _metavar
from foodsat_ground.mission.mission_file import STAGES, Head
from foodsat_ground.settings import Settings, is_switch
from tests.manual.reference.markdown import GENERATED, command_link, default_and_meaning, table

BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
KINDS = {"N": "whole number", "X": "number", "PATH": "path", "TEXT": "text"}
FEWEST_IN_GROUP = 3


def inner_settings(annotation):
    """Return the settings that a key holds as a table of its own, if it does."""
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(inner_settings, get_args(annotation))), None)


def range_of(field):
    limits = {
        name: f"{getattr(limit, name):,.10g}"
        for limit in field.metadata
        for name in BOUNDS
        if hasattr(limit, name)
    }
    if limits.keys() == {"ge", "le"}:
        return f"from {limits['ge']} to {limits['le']}"
    return " and ".join(f"{BOUNDS[name]} {limit}" for name, limit in limits.items())


def value_of(field):
    if is_switch(field.annotation):
        return "true or false"
    if inner_settings(field.annotation):
        return "table"
    form = _metavar(field.annotation)
    first, *others = form.split(",")
    if others:
        count = "" if "..." in others else f"{len(others) + 1} "
        kind = f"list of {count}{KINDS[first]}s"
    else:
        kind = KINDS.get(form) or " or ".join(f"`{choice}`" for choice in form.split("|"))
    repeats = "or a list of them" * (get_origin(field.annotation) is list)
    return ", ".join(filter(None, [kind, repeats, range_of(field)]))


def default_of(field):
    if field.is_required():
        return "required"
    return "" if field.default in (None, (), [], "") else f"`{json.dumps(field.default, default=str)}`"


def spelt_as_keys(text, model):
    def key_of(flag):
        key = flag[1].replace("-", "_")
        return f"`{key}`" if {key, f"{key}_"} & model.model_fields.keys() else flag[0]

    return re.sub(r"--([a-z][a-z-]*)", key_of, text)


def only(conditions):
    text = ", and ".join(f"only {condition}" for condition in conditions)
    return re.sub(r"`(\w+) (\w+)`", r'`\1 = "\2"`', text)


def setting_row(name, model, conditions):
    field = model.model_fields[name]
    default, meaning = default_and_meaning(spelt_as_keys(field.description or "", model))
    if conditions:
        meaning += f" It applies {only(conditions)}."
    return [f"`{name.rstrip('_')}`", value_of(field), default_of(field) or default, meaning]


def rows_by_conditions(model):
    """Group the keys by the conditions that several of them start with, so that those are said once."""
    conditions = {
        name: tuple(dict.fromkeys(rule.when for rule in model.all_rules() if name in rule.fields.split()))
        for name in model.model_fields
    }
    sharing = Counter(each[:count] for each in conditions.values() for count in range(1, len(each) + 1))
    groups = {(): []}
    for name, each in conditions.items():
        shared = each
        while shared and sharing[shared] < FEWEST_IN_GROUP:
            shared = shared[:-1]
        groups.setdefault(shared, []).append(setting_row(name, model, each[len(shared) :]))
    return groups


def settings_sections(title, model, opening=""):
    yield f"## {title}"
    yield opening
    for conditions, rows in rows_by_conditions(model).items():
        if conditions:
            yield f"These keys apply {only(conditions)}."
        yield table(["key", "value", "default", "meaning"], rows)
    for name, field in model.model_fields.items():
        if inner := inner_settings(field.annotation):
            yield from settings_sections(f"{title[:-1]}.{name}]", inner)


def settings_page():
    yield "# Settings"
    yield f"This page lists every key of a [mission file](../guides/missions.md).\n{GENERATED}"
    yield (
        "Each table configures one stage. A key such as `look_ahead` is also the flag `--look-ahead` of\n"
        "that stage's command, and a keyword of its [Python function](python.md). foodsat refuses a key\n"
        "that is given where it does not apply."
    )
    yield from settings_sections(
        "Top-level keys",
        Head,
        "These keys stand above the tables. A stage's key that you put there serves every stage that has it.",
    )
    for name, model in STAGES.items():
        command = command_link(f"foodsat {name}")
        yield from settings_sections(f"[{name}]", model, f"These are the settings of {command}.")
