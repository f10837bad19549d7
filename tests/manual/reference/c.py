"""Turns foodsat.h into the C reference: each comment explains the declarations below it."""

import re
from pathlib import Path
from typing import NamedTuple

from tests.manual.reference.markdown import GENERATED

HEADER = Path(__file__).parents[3] / "cext/include/foodsat.h"
COMMENT = r"/\*(.*?)\*/"
TITLE = r"^/\* -{4} (.*?) -+ \*/$"
NAME = r"\b(?:fs|FS)_\w+"


class Entry(NamedTuple):
    text: str
    code: str

    @property
    def names(self):
        """The functions and types that it declares, or else its constants."""
        bare = re.sub(COMMENT, "", self.code)
        names = re.findall(r"(?<=\} )fs_\w+(?=;)|fs_\w+(?=\)?\()", bare) or re.findall(NAME, bare)
        # The function that sizes an arena belongs to the one that takes the arena.
        return [name for name in names if not name.endswith("_bytes")]

    @property
    def title(self):
        return ", ".join(self.names) if len(self.names) < 3 else f"{self.names[0]} and others"

    def link(self, label):
        anchor = re.sub(r"[^\w -]", "", self.title.lower()).replace(" ", "-")
        return f"[`{label}`](#{anchor})"


def text_of(comment):
    return re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).strip()


def entries_of(section):
    for paragraph in section.strip().split("\n\n"):
        parts = re.fullmatch(rf"{COMMENT}\n(.+)", paragraph, re.DOTALL)
        if not parts:
            raise ValueError(f"{HEADER}: put a comment above this, with no blank line between:\n{paragraph}")
        yield Entry(text_of(parts[1]), parts[2])


def read_header():
    """Return the opening comment, and the entries under each title."""
    opening, *rest = re.split(TITLE, HEADER.read_text(encoding="utf-8"), flags=re.MULTILINE)
    rest[-1] = rest[-1].split("\n#ifdef")[0]
    sections = {title: list(entries_of(body)) for title, body in zip(rest[::2], rest[1::2], strict=True)}
    return text_of(re.match(COMMENT, opening, re.DOTALL)[1]), sections


def marked_up(text, links):
    """Set the library's names as code, with a link where there is one."""

    def mark(found):
        word = found[0]
        return word if word.startswith("`") else links.get(word, f"`{word}`")

    return re.sub(rf"`[^`]*`|{NAME}", mark, text)


def c_page():
    opening, sections = read_header()
    links = {
        name: each.link(name) for entries in sections.values() for each in entries for name in each.names
    }
    yield "# C reference"
    yield (
        "This page gives the contract of every function and type in "
        "[`foodsat.h`](../../cext/include/foodsat.h).\n"
        "[The flight library](../guides/flight-library.md) shows how to build and use them.\n"
        f"{GENERATED}"
    )
    yield marked_up(opening, {})
    yield "\n".join(
        f"- **{title}:** {', '.join(each.link(each.title) for each in entries)}"
        for title, entries in sections.items()
    )
    for title, entries in sections.items():
        yield f"## {title}"
        for entry in entries:
            yield f"### {entry.title}"
            yield marked_up(entry.text, {name: links[name] for name in links.keys() - entry.names})
            yield f"```c\n{entry.code}\n```"
