"""The protocols' own settings, gathered for whatever takes settings before it knows the protocol:
the command's options, a TOML file and a host's arguments."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import create_model
from pydantic.fields import FieldInfo

from grounding_meter_env.errors import InputError
from grounding_meter_env.protocols import all_protocols, protocol_named
from grounding_meter_env.settings import Checked, Settings

CheckedT = TypeVar("CheckedT", bound=Checked)


def own_fields(settings_type: type[Settings]) -> dict[str, FieldInfo]:
    fields = settings_type.model_fields
    return {name: field for name, field in fields.items() if name not in Settings.model_fields}


def with_own_settings(base: type[CheckedT]) -> type[CheckedT]:
    """`base`, with the settings of every protocol added."""
    return _extended(base, tuple(each.settings_type for each in all_protocols()))


def settings_of(values: Mapping[str, Any]) -> Settings:
    """As the type of the protocol that they name. Another protocol's setting may stand among them
    at its default, since hosts and format 1 of `run.json` spell out all of them."""
    given = with_own_settings(Settings).of(values)
    wanted = protocol_named(given.protocol).settings_type
    for name, field in own_fields(type(given)).items():
        if name not in wanted.model_fields and getattr(given, name) != field.default:
            raise InputError(f"setting '{name}' does not apply to the protocol {given.protocol}")
    return wanted.of({name: value for name, value in values.items() if name in wanted.model_fields})


@cache
def _extended(base: type[CheckedT], types: tuple[type[Settings], ...]) -> type[CheckedT]:
    fields: dict[str, Any] = {}
    for settings_type in types:
        for name, field in own_fields(settings_type).items():
            annotation, first = fields.setdefault(name, (field.annotation, field))
            # A host has one argument for both, and would give one protocol the other's default.
            if (annotation, first.default) != (field.annotation, field.default):
                raise TypeError(f"two protocols declare '{name}' with different types or defaults")
    return create_model(base.__name__, __base__=base, **fields)
