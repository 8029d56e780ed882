"""Read a YAML config: the settings of a model, and how to read scans."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import yaml
from pydantic import TypeAdapter, ValidationError

from uxpr_gpu.errors import SetupError, suggest
from uxpr_gpu.scans import Reading
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import AnyPath, read_text, shipped

SHIPPED = ("default", "paper", "ci", "experiments", "general")
_MAX_BYTES = 2**20


@dataclass(frozen=True)
class Config(Settings):
    """Settings, and the `read` section, which belongs to an archive and not to a model."""

    read: Reading = Reading()  # noqa: RUF009 (it is frozen)

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in get_type_hints(Settings)})


def load_config(config: str | Path, base: dict[str, Any] | None = None) -> Config:
    """Load a shipped config by name, or a file.

    A file changes the shipped config that its `base` key names, or else `base`, or else `default`.
    """
    return validated(Config, _values(config, base), str(config))


def config_with(
    config: AnyPath | None, reading: Mapping[str, Any], of_model: Settings | None = None
) -> Config:
    """A config with some reading options on top. It starts from a model's settings, if given."""
    if of_model and not config:
        found = Config(**vars(of_model))
    else:
        found = load_config(os.fspath(config or "default"), asdict(of_model) if of_model else None)
    return replace(found, read=validated(Reading, asdict(found.read) | {**reading}, "The options"))


def validated(kind: Any, values: Any, where: str) -> Any:
    """Build a dataclass of settings from plain values, or name what is wrong with them."""
    try:
        return TypeAdapter(kind).validate_python(_spelt_out(kind, values, where, ""))
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        given = "" if isinstance(first["input"], dict) else f", not {first['input']!r:.80}"
        raise SetupError(f"{where}: {key}: {cause}{given}. See docs/config.md.") from None


def _values(config: str | Path, base: dict[str, Any] | None) -> dict[str, Any]:
    if str(config).lower() in SHIPPED:
        values = _parse(shipped("configs") / f"{str(config).lower()}.yaml")
        base = {}
    elif Path(config).exists():
        values = _parse(Path(config))
    else:
        raise SetupError(
            f"{config}: no such file or shipped config. {suggest(str(config), SHIPPED)}"
        )
    if "base" in values or base is None:
        name = _choice(str(values.pop("base", "default")), SHIPPED, f"{config}: base")
        base = _values(name, None)
    return _merged(base, _spelt_out(Config, values, str(config), ""))


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base.get(key) or {}, value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def _plain(word: object) -> str:
    return re.sub(r"[\s-]+", "_", str(word).strip().lower())


class _Loader(yaml.SafeLoader):
    """Takes keys in any letter case, and refuses a repeated one, which YAML would let win."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                key.value = _plain(key.value)
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _parse(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_BYTES:
        raise SetupError(f"{path}: over {_MAX_BYTES} bytes, so not a config. Check the path.")
    try:
        values = yaml.load(read_text(path).expandtabs(4), _Loader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "not text")
        line = f", line {mark.line + 1}" if mark else ""
        raise SetupError(f"{path}{line}: {problem}. Correct the YAML.") from None
    if not isinstance(values, dict | None):
        raise SetupError(f"{path}: expected lines of 'key: value'. See docs/config.md.")
    return values or {}


def _spelt_out(hint: Any, value: Any, where: str, key: str) -> Any:
    """Check keys and choices against a type, and give each choice its usual spelling."""
    if is_dataclass(hint):
        if not isinstance(value, dict | None):
            raise SetupError(
                f"{where}: {key} is a section. Indent its 'key: value' lines below it."
            )
        hints, dot = get_type_hints(hint), f"{key}." if key else ""
        for name in value or {}:
            if name not in hints:
                raise SetupError(f"{where}: unknown key '{dot}{name}'. {_nearest(str(name), hint)}")
        return {n: _spelt_out(hints[n], v, where, dot + n) for n, v in (value or {}).items()}
    if isinstance(value, bool) and hint is not bool:
        raise SetupError(f"{where}: {key} cannot be yes or no. See docs/config.md.")
    choices = list(_choices(hint))
    if choices and get_origin(hint) is tuple and isinstance(value, str):
        value = value.split(",")
    if choices and isinstance(value, list):
        return [_spelt_out(get_args(hint)[0], item, where, key) for item in value]
    return (
        _choice(value, choices, f"{where}: {key}") if choices and isinstance(value, str) else value
    )


def _choices(hint: Any) -> Iterator[str]:
    for argument in get_args(hint):
        yield from [argument] if get_origin(hint) is Literal else _choices(argument)


def _choice(word: str, choices: Any, where: str) -> str:
    for choice in choices:
        if _plain(choice) == _plain(word):
            return choice
    raise SetupError(f"{where}: unknown choice '{word}'. {suggest(word, choices)}")


def _nearest(name: str, section: Any) -> str:
    """Point to the section that has such a key, or else to the nearest key of this one."""
    elsewhere = [key for key in _keys(Config) if key.split(".")[-1] == name]
    return (
        f"Did you mean '{elsewhere[0]}'?" if elsewhere else suggest(name, get_type_hints(section))
    )


def _keys(section: Any) -> Iterator[str]:
    for name, hint in get_type_hints(section).items():
        yield name
        if is_dataclass(hint):
            yield from (f"{name}.{key}" for key in _keys(hint))
