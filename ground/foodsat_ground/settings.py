"""What all settings share. A field is both the flag `--its-name` and the mission key `its_name`."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from foodsat_ground.spelling import IdleSetting, key_of_field
from foodsat_shared import FoodsatError
from foodsat_shared.layers import split_layer


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else None


@dataclass(frozen=True)
class Applies:
    """Declares that some fields have an effect only `when` a condition holds. Otherwise they are refused.

    >>> APPLIES = rules(Applies("days cell_km", "with `tle`", lambda tle: tle))

    The parameters of `holds` name fields, or facts that the stage passes to `refuse_idle` once it knows them.
    """

    fields: str  # separated by spaces
    when: str  # ends "it has an effect only ...", with other settings in backticks
    holds: Callable[..., object]

    def fails(self, known: Mapping[str, Any]) -> bool:
        names = inspect.signature(self.holds).parameters
        return names.keys() <= known.keys() and not self.holds(*(known[name] for name in names))

    def refusal(self, field: str) -> str:
        mend = "Add that, or leave it out." if self.when.startswith("with `") else "Leave it out."
        return f"`{key_of_field(field)}`: it has an effect only {self.when}. {mend}"


def rules(*each: Applies) -> tuple[Applies, ...]:
    """Lets a subclass have another number of rules than its base, which mypy would refuse in a tuple."""
    return each


class Settings(BaseModel):
    # A class has its bases' rules too.
    APPLIES: ClassVar[tuple[Applies, ...]] = ()
    # Where flags and a mission file are merged later, the stage calls `refuse_idle` itself.
    MERGED_LATER: ClassVar[bool] = False

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        alias_generator=key_of_field,
        populate_by_name=True,
    )

    def given(self) -> dict[str, Any]:
        """Return the values that the user gave, by field."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def input_paths(self) -> list[Path]:
        """Return the files and folders that these settings name."""
        values = (as_list(getattr(self, name)) for name in type(self).model_fields)
        return [split_layer(path)[0] for value in values for path in value if isinstance(path, Path)]

    @classmethod
    def all_rules(cls) -> list[Applies]:
        return [rule for base in cls.__mro__ for rule in vars(base).get("APPLIES", ())]

    def idle(self, **facts: Any) -> dict[str, str]:
        """Return each field that was given to no effect, with the reason. An unchanged "off" is no fault."""
        fields, known = type(self).model_fields, dict(self) | facts
        reasons: dict[str, str] = {}
        for rule in self.all_rules():
            given = [name for name in rule.fields.split() if name in self.model_fields_set]
            asked = [name for name in given if known[name] or known[name] != fields[name].default]
            if asked and rule.fails(known):
                for name in asked:
                    reasons.setdefault(name, rule.refusal(name))
        return reasons

    def refuse_idle(self, **facts: Any) -> None:
        for reason in self.idle(**facts).values():
            raise IdleSetting(reason)

    def as_defaults(self: "SettingsT", names: Iterable[str]) -> "SettingsT":
        """Return a copy in which these fields keep their values, but do not count as given."""
        return self.model_construct(self.model_fields_set - set(names), **dict(self))

    def changed(self, among: "type[Settings]") -> list[str]:
        """Name the fields of `among` that differ from their defaults here."""
        return [
            name
            for name, field in among.model_fields.items()
            if getattr(self, name) != field.get_default(call_default_factory=True)
        ]

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields and f"{key}_" not in cls.model_fields:
                mend = did_you_mean(key, cls.model_fields) or f"Known keys: {', '.join(cls.model_fields)}."
                raise ValueError(f"`{key}` is an unknown key. {mend}")
        return given

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_people_mean_it(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and not is_switch(annotation):
            raise ValueError(f"{str(value).lower()} is only for a switch. Give a value.")
        is_choice = any(get_origin(kind) is Literal for kind in (annotation, *get_args(annotation)))
        return value.strip().lower() if is_choice and isinstance(value, str) else value


def is_switch(annotation: Any) -> bool:
    return bool in (annotation, *get_args(annotation))


def fields_beyond(kind: type[Settings], other: type[Settings]) -> str:
    """Name the fields that `kind` has and `other` lacks, for `Applies`."""
    return " ".join(name for name in kind.model_fields if name not in other.model_fields)


def _existing(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or {}).get("folder", Path()) / path.expanduser()
    if not split_layer(path)[0].exists():
        raise ValueError(f"{path} does not exist. Check the path.")
    return path


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def names_of(value: Any) -> Any:
    return [str(name) for item in as_list(value) for name in as_list(split_commas(item))]


def _row_and_column(value: Any) -> Any:
    parts = split_commas(value)
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise ValueError(f"{value} is not a cell. Give ROW,COL, such as 0,0.")
    return parts


# In a mission file, a relative path starts from that file's folder.
InputPath = Annotated[Path, AfterValidator(_existing)]
InputPaths = Annotated[list[InputPath], BeforeValidator(as_list)]
Cell = Annotated[tuple[NonNegativeInt, NonNegativeInt], BeforeValidator(_row_and_column)]
Seed = Annotated[int, Field(ge=0, lt=2**31, description="The same inputs and seed give the same result.")]

SettingsT = TypeVar("SettingsT", bound=Settings)


def fill(
    model: type[SettingsT],
    given: Mapping[str, Any],
    name_key: Callable[[list[str]], str],
    folder: Path = Path(),
    refuse_idle: bool = True,
) -> SettingsT:
    """Validate `given`. On a fault, `name_key` turns the key's path into what the user typed."""
    try:
        settings = model.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "value_error":
            cause = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            cause = "it is required. Add it."
        else:
            cause = f"{fault['msg'].replace('Input should', 'it should')}, but it is {fault['input']!r}."
        key = name_key([part for part in fault["loc"] if isinstance(part, str) and part.isidentifier()])
        raise FoodsatError(f"{key}: {cause}" if key else cause) from None
    if refuse_idle and not model.MERGED_LATER:
        settings.refuse_idle()
    return settings
