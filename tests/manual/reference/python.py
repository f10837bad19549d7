"""The page of the Python API, from its signatures and docstrings."""

import inspect
import re
from collections import Counter
from functools import cached_property
from typing import get_args

import foodsat_ground
import foodsat_onboard
from foodsat_ground.cli.group import SUMMARIES
from tests.manual.reference.markdown import GENERATED, command_link, table

FEWEST_SHARING = 3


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
    return [list(row) for row, count in counts.items() if count >= FEWEST_SHARING]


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
