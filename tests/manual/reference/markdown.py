"""What the generated pages share."""

import re

GENERATED = "`make reference` generates this page from the code, so do not edit it by hand."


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


def command_link(command):
    return f"[`{command}`](commands.md#{command.replace(' ', '-')})"
