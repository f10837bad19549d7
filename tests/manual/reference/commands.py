"""The page of commands, from their help texts."""

import argparse

import click

from foodsat_ground.cli.group import SUMMARIES, foodsat
from foodsat_onboard.cli import _parser
from tests.manual.reference.markdown import GENERATED, command_link, default_and_meaning, table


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
