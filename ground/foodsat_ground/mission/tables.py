"""A mission file's tables, and the keys above them, which serve every stage that has them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from foodsat_ground.settings import Settings, SettingsT, did_you_mean, fill
from foodsat_ground.spelling import key_of_field
from foodsat_shared import FoodsatError


def keys_of(model: type[Settings]) -> set[str]:
    return set(map(key_of_field, model.model_fields))


def _is_table(value: Any) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(isinstance(item, Mapping) for item in items)


class MissionTables:
    """Fills each stage's settings, and keeps track of the top-level keys that no stage has used."""

    def __init__(self, content: Mapping[str, Any], path: Path, stages: Iterable[str]) -> None:
        self.path, self._stages = path, list(stages)
        self.tables = {key: each for key, each in content.items() if key in self._stages and _is_table(each)}
        self.top = {key: value for key, value in content.items() if key not in self.tables}
        self._unused = {key: f"`{key}`: no stage of this mission uses it. Remove it." for key in self.top}

    def refuse_unknown_keys(self, models: Iterable[type[Settings]]) -> None:
        known = set().union(*map(keys_of, models))
        for key in self.top:
            if key in known:
                continue
            if key in self._stages:
                raise FoodsatError(f"{self.path}: `{key}` must be a table, [{key}].")
            mend = did_you_mean(key, [*known, *self._stages]) or f"The tables are {', '.join(self._stages)}."
            raise FoodsatError(f"{self.path}: `{key}` is an unknown key. {mend}")

    def mark_used(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._unused.pop(key, None)

    def mark_idle(self, key: str, reason: str) -> None:
        """Keep the reason why a stage had no use for a top-level key. Another stage may still use it."""
        if key in self._unused:
            self._unused[key] = reason

    def refuse_unused_keys(self) -> None:
        for reason in self._unused.values():
            raise FoodsatError(f"{self.path}, {reason}")

    def validated(self, model: type[SettingsT], stage: str, table: Any, shared: set[str]) -> SettingsT:
        """Return the settings of `table` over the top-level keys in `shared`, whether idle or not."""
        if not isinstance(table, Mapping):
            raise FoodsatError(
                f"{self.path}: there is one [{stage}] table, so write it with single brackets."
            )

        def name_key(key: list[str]) -> str:
            is_top_level = not stage or (key and key[0] in self.top and key[0] not in table)
            return ", ".join([str(self.path), *([] if is_top_level else [f"[{stage}]"]), *key[:1]])

        given = {key: value for key, value in self.top.items() if key in shared} | dict(table)
        return fill(model, given, name_key, self.path.parent, refuse_idle=False)

    def filled(
        self, model: type[SettingsT], stage: str, table: Any, shared: set[str], **facts: Any
    ) -> SettingsT:
        """As `validated`, but refuse an idle key of the table, and leave out an idle top-level key."""
        settings = self.validated(model, stage, table, shared)
        for field, reason in settings.idle(**facts).items():
            key = key_of_field(field)
            if key in table:
                raise FoodsatError(f"{self.path}, [{stage}], {reason}")
            self.mark_idle(key, reason)
            return self.filled(model, stage, table, shared - {key}, **facts)
        self.mark_used(shared - table.keys())
        return settings

    def stage(self, model: type[SettingsT], stage: str, **facts: Any) -> SettingsT:
        return self.filled(model, stage, self.tables.get(stage, {}), keys_of(model), **facts)
