"""Writes docs/reference/ from the commands, the settings, the docstrings and foodsat.h: `make reference`."""

import argparse
import inspect
import json
import re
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
GENERATED = "`make reference` writes it from the code, so change the code and not this page."
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
KINDS = {"N": "whole number", "X": "number", "PATH": "path", "TEXT": "text"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def command_section(name, usage, text, options):
    rows = [
        [f"`{flag}`", " ".join(meaning.split())] for flag, meaning in options if meaning or flag[0] == "-"
    ]
    return [f"## {name}", text.strip(), f"```text\n{usage}\n```", table(["option", "meaning"], rows)]


def ground_commands():
    for name in SUMMARIES:
        command = foodsat.get_command(None, name)
        context = click.Context(command)
        usage = " ".join(["foodsat", name, *command.collect_usage_pieces(context)])
        options = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        yield from command_section(f"foodsat {name}", usage, command.help, options)


def onboard_commands():
    (group,) = (each for each in _parser()._actions if isinstance(each, argparse._SubParsersAction))
    for command in group.choices.values():
        formatter = command._get_formatter()
        options = [
            (formatter._format_action_invocation(each), formatter._expand_help(each) if each.help else "")
            for each in command._actions
            if each.dest != "help"
        ]
        places = [each for each in command._actions if not each.option_strings]
        # Spelt out here, since argparse's own usage differs between Pythons.
        forms = {"?": "[{}]", "*": "[{}]...", "+": "{}..."}
        words = [forms.get(each.nargs, "{}").format(each.metavar or each.dest) for each in places]
        usage = " ".join([command.prog, "[OPTIONS]", *words])
        yield from command_section(command.prog, usage, command.description, options)


def commands_page():
    yield "# Commands"
    yield f"This page lists every command and its options, as `--help` does.\n{GENERATED}"
    yield table(
        ["command", "what it does"],
        [[f"[`foodsat {name}`](#foodsat-{name})", summary] for name, summary in SUMMARIES.items()],
    )
    yield "The board's commands follow them, from [`foodsat-onboard run`](#foodsat-onboard-run) on."
    yield from ground_commands()
    yield from onboard_commands()


def inner_settings(annotation):
    """Return the settings that a key holds as a table of its own, if it does."""
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(inner_settings, get_args(annotation))), None)


def value_of(field):
    if is_switch(field.annotation):
        return "true or false"
    if inner_settings(field.annotation):
        return "table"
    form = _metavar(field.annotation)
    if "," in form:
        kind = f"[{', '.join(KINDS.get(part, part) for part in form.split(','))}]"
    else:
        kind = KINDS.get(form) or " or ".join(f"`{choice}`" for choice in form.split("|"))
    limits = [
        f"{sign} {getattr(limit, name):,}"
        for limit in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(limit, name)
    ]
    return ", ".join([kind + ", or a list of them" * (get_origin(field.annotation) is list), *limits])


def default_of(field):
    if field.is_required():
        return "required"
    return "" if field.default in (None, (), [], "") else f"`{json.dumps(field.default, default=str)}`"


def settings_sections(title, model):
    rules = model.all_rules()
    rows = [
        [
            f"`{name.rstrip('_')}`",
            value_of(field),
            default_of(field),
            field.description or "",
            "; ".join(dict.fromkeys(rule.when for rule in rules if name in rule.fields.split())),
        ]
        for name, field in model.model_fields.items()
    ]
    header = ["key", "value", "default", "meaning", "has an effect only"][: 4 + any(row[4] for row in rows)]
    yield f"## {title}"
    yield table(header, [row[: len(header)] for row in rows])
    for name, field in model.model_fields.items():
        if inner := inner_settings(field.annotation):
            yield from settings_sections(f"{title[:-1]}.{name}]", inner)


def settings_page():
    yield "# Settings"
    yield f"This page lists every key of a [mission file](../guides/missions.md).\n{GENERATED}"
    yield (
        "The key `look_ahead` is also the flag `--look-ahead` of the table's [command](commands.md), and a\n"
        "keyword of its [Python function](python.md). A key above the tables serves every stage that has\n"
        "it. A key that is given where it has no effect is refused. [Missions](../guides/missions.md) "
        "explains the\n"
        "keys above the tables, and [sizing](../guides/sizing.md) those of a constellation."
    )
    yield from settings_sections("Above the tables", Head)
    for name, model in STAGES.items():
        yield from settings_sections(f"[{name}]", model)


def docstring(member):
    text = inspect.getdoc(member) or ""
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


def python_section(module, name):
    member = getattr(module, name)
    yield f"### {name}"
    is_made_by_users = module is foodsat_onboard or not inspect.isclass(member)
    if is_made_by_users:
        yield f"```text\n{call(name, member)}\n```"
    # A record without a docstring is given its signature as one.
    if not docstring(member).startswith(f"{name}("):
        yield docstring(member)
    if inspect.isclass(member):
        if rows := list(members_of(member)):
            yield table(["member", "meaning"], rows)
    elif options := inspect.signature(member).parameters.get("options"):
        for keywords in get_args(options.annotation):
            yield f"Options: {', '.join(f'`{key}`' for key in keywords.__annotations__)}."


def python_page():
    yield "# Python reference"
    yield f"This page lists the public functions and classes.\n{GENERATED}"
    yield (
        "The options are explained under [commands](commands.md) and [settings](settings.md). Every result\n"
        "also has `path`, and `summary`, which is what its command prints with `--json`."
    )
    for module in foodsat_ground, foodsat_onboard:
        yield f"## {module.__name__}"
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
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
