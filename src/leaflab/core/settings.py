"""Reading params.yaml as DVC does, and turning its sections into checked objects."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from leaflab.core.errors import LeaflabError, unknown_name

Params = Mapping[str, Any]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def read_params(path: Path = Path("params.yaml")) -> dict[str, Any]:
    return parse_params(path.read_bytes(), path)


def parse_params(content: str | bytes, path: Path = Path("params.yaml")) -> dict[str, Any]:
    """YAML 1.2, like DVC: PyYAML would read the ratio 9:1 as the number 541."""
    try:
        params = YAML(typ="safe", pure=True).load(content)
    except YAMLError as error:
        raise LeaflabError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(params, dict):
        raise LeaflabError(f"{path} holds no settings")
    return params


def merged(base: Params, changes: Params) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result


def dotted(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"val": {"disease": {"accuracy": 1}}} as {"val.disease.accuracy": 1}."""
    flat = {}
    for key, value in nested.items():
        name = f"{prefix}{key}"
        flat.update(dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return flat


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_settings(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown_name("setting", key, cls.model_fields)))
        return values

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Validate `values`, the content of params.yaml at the dotted path `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
            reason = fault["msg"].removeprefix("Value error, ")
            if fault["type"] not in ("value_error", "missing"):
                reason += f", not {fault['input']!r}"
            if fault["type"] == "missing":
                reason = "this setting is missing; `leaflab upgrade` adds it to an older file"
            raise LeaflabError(f"params.yaml: {name + ': ' if name else ''}{reason}") from None

    @classmethod
    def read(cls, params: Params) -> Self:
        """Take the top-level keys of params.yaml that this class has as fields."""
        return cls.parse({key: params[key] for key in cls.model_fields if key in params})
