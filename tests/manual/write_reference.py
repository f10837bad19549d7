"""Writes docs/reference/ from the commands, the settings, the docstrings and foodsat.h: `make reference`."""

from pathlib import Path

from tests.manual.reference.c import c_page
from tests.manual.reference.commands import commands_page
from tests.manual.reference.python import python_page
from tests.manual.reference.settings import settings_page

FOLDER = Path(__file__).parents[2] / "docs/reference"


def pages():
    made = {
        "commands.md": commands_page(),
        "settings.md": settings_page(),
        "python.md": python_page(),
        "c.md": c_page(),
    }
    return {FOLDER / name: "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in made.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
