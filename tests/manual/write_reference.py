"""Writes docs/reference/ from the commands, the settings, the docstrings and foodsat.h: `make reference`."""

import argparse
import inspect
import json
import re
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import get_args, get_origin

import click

import foodsat_ground
import foodsat_onboard
from foodsat_ground.cli.command import _metavar
from foodsat_ground.cli.group import SUMMARIES, foodsat
from foodsat_ground.mission.mission_file import STAGES, Head
from foodsat_ground.settings import Settings, is_switch
from foodsat_onboard.cli import _parser
from tests.manual.c_reference import c_page

FOLDER = Path(__file__).parents[2] / "docs/reference"
GENERATED = "`make reference` generates this page from the code, so do not edit it by hand."
BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
KINDS = {"N": "whole number", "X": "number", "PATH": "path", "TEXT": "text"}
FEWEST_IN_GROUP = 3


def table(header, rows):
    """Leave out the columns that are empty."""
    lines = [header, ["---"] * len(header), *rows]
    filled = [column for column in zip(*lines, strict=True) if any(column[2:])]
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in zip(*filled, strict=True))
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def default_and_meaning(help_text):
    """Part a help text from the default that click or argparse puts at its end."""
    form = r"(.*?) ?(?:\[(required)\]|\[default: (.*)\]|\(default: (.*)\))?"
    meaning, *defaults = re.fullmatch(form, " ".join(help_text.split())).groups("")
    return "".join(defaults), meaning and meaning.removesuffix(".") + "."


def command_section(name, usage, text, options):
    rows = [
        [f"`{flag}`", *default_and_meaning(meaning)]
        for flag, meaning in options
        if flag != "--json" and (meaning or flag[0] == "-")
    ]
    return [
        f"## {name}",
        f"```text\n{usage}\n```",
        text.strip(),
        table(["option", "default", "meaning"], rows),
    ]


def ground_commands():
    for name in SUMMARIES:
        command = foodsat.get_command(None, name)
        context = click.Context(command)
        usage = " ".join(["foodsat", name, *command.collect_usage_pieces(context)])
        options = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        yield from command_section(f"foodsat {name}", usage, command.help, options)


def capitalised(text):
    """Start argparse's texts as click's start, unless the first word is an address."""
    return text if "://" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def onboard_parsers():
    (group,) = (each for each in _parser()._actions if isinstance(each, argparse._SubParsersAction))
    return group.choices.values()


def onboard_commands():
    for command in onboard_parsers():
        formatter = command._get_formatter()
        options = [
            (
                formatter._format_action_invocation(each),
                capitalised(formatter._expand_help(each)) if each.help else "",
            )
            for each in sorted(command._actions, key=lambda each: bool(each.option_strings))
            if each.dest != "help"
        ]
        places = [each for each in command._actions if not each.option_strings]
        # Spelt out here, since argparse's own usage differs between Pythons.
        forms = {"?": "[{}]", "*": "[{}]...", "+": "{}..."}
        words = [forms.get(each.nargs, "{}").format(each.metavar or each.dest) for each in places]
        usage = " ".join([command.prog, "[OPTIONS]", *words])
        yield from command_section(command.prog, usage, command.description, options)


def command_link(command):
    return f"[`{command}`](commands.md#{command.replace(' ', '-')})"


def commands_page():
    yield "# Commands"
    yield f"This page lists every command and its options, as `--help` does.\n{GENERATED}"
    yield (
        "`foodsat` runs on the ground, and `foodsat-onboard` on the board. Every command also takes\n"
        "`--json`, which prints its result as one JSON object. In the tables, `N` stands for a whole number\n"
        "and `X` for any number. [Settings](settings.md) gives their ranges, and says when each one applies."
    )
    summaries = {f"foodsat {name}": summary for name, summary in SUMMARIES.items()}
    summaries |= {command.prog: command.description for command in onboard_parsers()}
    yield table(["command", "what it does"], [[command_link(name), text] for name, text in summaries.items()])
    yield from ground_commands()
    yield from onboard_commands()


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
        "Any key of a stage may also stand here, and then serves every stage that has it.",
    )
    for name, model in STAGES.items():
        command = command_link(f"foodsat {name}")
        yield from settings_sections(f"[{name}]", model, f"These are the settings of {command}.")


def docstring(member):
    text = inspect.getdoc(member) or ""
    text = re.sub(rf"`(foodsat (?:{'|'.join(SUMMARIES)}))`", lambda found: command_link(found[1]), text)
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)


def call(name, function):
    """Return the signature without its annotations, which differ between Pythons."""
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name not in ("self", "cls")]
    return f"{name}{inspect.Signature(bare)}"


def members_of(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("foodsat")]
    for name in dict.fromkeys(name for base in ours for name in vars(base) if not name.startswith("_")):
        member = getattr(kind, name)
        if inspect.isroutine(member) and not isinstance(member, cached_property):
            yield [f"`{call(name, member)}`", " ".join(docstring(member).split())]
        elif isinstance(member, property | cached_property):
            yield [f"`{name}`", " ".join(docstring(member).split())]


def shared_members():
    """Return the rows that several results have, which the page gives only once."""
    public = (getattr(foodsat_ground, name) for name in foodsat_ground.__all__)
    counts = Counter(tuple(row) for kind in public if inspect.isclass(kind) for row in members_of(kind))
    return [list(row) for row, count in counts.items() if count >= FEWEST_IN_GROUP]


def name_link(name):
    return f"[`{name}`](#{name.lower()})"


def class_details(kind):
    rows, shared = list(members_of(kind)), shared_members()
    yield table(["member", "meaning"], [row for row in rows if row not in shared])
    if names := [row[0] for row in rows if row in shared]:
        yield f"Of the [shared members](#what-results-share), it has {', '.join(names)}."


def function_details(function):
    signature = inspect.signature(function)
    returned = re.findall(r"\w+", str(signature.return_annotation))
    if results := [name_link(name) for name in returned if name in foodsat_ground.__all__]:
        yield f"It returns a {' or a '.join(results)}."
    if options := signature.parameters.get("options"):
        for keywords in get_args(options.annotation):
            yield f"`options` may hold {', '.join(f'`{key}`' for key in keywords.__annotations__)}."


def python_section(module, name):
    member = getattr(module, name)
    yield f"### {name}"
    is_made_by_users = module is foodsat_onboard or not inspect.isclass(member)
    if is_made_by_users:
        yield f"```text\n{call(name, member)}\n```"
    # A record without a docstring is given its signature as one.
    if not docstring(member).startswith(f"{name}("):
        yield docstring(member)
    yield from class_details(member) if inspect.isclass(member) else function_details(member)


def public_names(module):
    return sorted(module.__all__, key=lambda name: (name[0].isupper(), name))


def python_page():
    modules = {foodsat_ground: "On the ground", foodsat_onboard: "On the board"}
    yield "# Python reference"
    yield (
        "This page lists the public functions and classes. [The Python guide](../guides/python.md) shows\n"
        f"them in use, and [Commands](commands.md) explains their options.\n{GENERATED}"
    )
    for module, place in modules.items():
        yield f"{place}, `{module.__name__}` has {', '.join(map(name_link, public_names(module)))}."
    yield "## What results share"
    yield (
        "Every result has a `path`, and a `summary` that holds what its command prints with `--json`. Many\n"
        "results also have the members below."
    )
    yield table(["member", "meaning"], shared_members())
    for module in modules:
        yield f"## {module.__name__}"
        for name in public_names(module):
            yield from python_section(module, name)


def pages():
    made = {
        "commands.md": commands_page(),
        "settings.md": settings_page(),
        "python.md": python_page(),
        "c.md": c_page(GENERATED),
    }
    return {FOLDER / name: "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in made.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
