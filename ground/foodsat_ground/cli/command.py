"""What every command shares: flags made from its settings, `--json`, and printing its facts."""

import contextlib
import inspect
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from click.core import ParameterSource
from pydantic.fields import FieldInfo

from foodsat_ground.data.files.text import json_text
from foodsat_ground.settings import Settings, fill, is_switch
from foodsat_ground.spelling import flag_of_field, spelt_as_flags
from foodsat_ground.stage import Facts

Decorator = Callable[[Callable[..., Any]], Any]

PATH = click.Path(path_type=Path)
METAVARS = {int: "N", float: "X", Path: "PATH", str: "TEXT"}


def out_option(what: str, default: str | None = None) -> Decorator:
    if default is None:
        return click.option("--out", type=PATH, required=True, help=f"{what} to write.")
    return click.option("--out", type=PATH, default=default, show_default=True, help=f"{what} to write.")


def _metavar(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return "|".join(map(str, get_args(annotation)))
    parts = get_args(annotation)
    if get_origin(annotation) is tuple:
        return f"{_metavar(parts[0])},..." if ... in parts else ",".join(map(_metavar, parts))
    return _metavar(parts[0]) if parts else METAVARS.get(annotation, "TEXT")


def _option(name: str, field: FieldInfo) -> click.Option:
    """Pass text through, so that the settings model alone converts and checks it."""
    flag, text = flag_of_field(name), field.description or ""
    if is_switch(field.annotation):
        switch = flag if field.default is False else f"{flag}/--no-{flag[2:]}"
        return click.Option([switch, name], is_flag=True, default=field.default, help=text)
    repeats = get_origin(field.annotation) is list
    if field.is_required():
        text += "  [required]"
    elif field.default not in (None, (), []):
        shown = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
        text += f"  [default: {shown}]"
    return click.Option([flag, name], multiple=repeats, metavar=_metavar(field.annotation), help=text)


def _settings_from(model: type[Settings], values: dict[str, Any]) -> Settings:
    """Only the flags that were typed count as given."""
    source_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in values.items() if source_of(name) is ParameterSource.COMMANDLINE}
    return fill(model, given, lambda key: flag_of_field(key[0]) if key else "")


def command(describe: Callable[[Facts], Iterable[str]], settings: type[Settings] | None = None) -> Decorator:
    """Make a command of a function that takes its click arguments and `settings`, and returns facts.

    A list field is a flag that may be repeated. Facts with `"passed": False` end with status 1.
    """

    def decorate(run: Callable[..., Facts]) -> click.Command:
        fields = settings.model_fields if settings else {}

        @spelt_as_flags()
        def invoke(as_json: bool, **arguments: Any) -> None:
            if settings:
                values = {name: arguments.pop(name) for name in fields}
                arguments["settings"] = _settings_from(settings, values)
            # Whatever a library prints must not land among the facts.
            with contextlib.redirect_stdout(sys.stderr):
                facts = run(**arguments)
            encoded = json_text(facts)
            click.echo(encoded if as_json else "\n".join(describe(json.loads(encoded))))
            if facts.get("passed") is False:
                raise SystemExit(1)

        parameters: list[click.Parameter] = list(reversed(getattr(run, "__click_params__", [])))
        parameters += [_option(name, field) for name, field in fields.items()]
        parameters.append(click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."))
        return click.Command(None, callback=invoke, params=parameters, help=inspect.getdoc(run))

    return decorate
