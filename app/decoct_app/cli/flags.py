"""Flags: those made from a pydantic model's fields, and those that several commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from pydantic import BaseModel

if TYPE_CHECKING:
    from decoct_app.client import Client

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
key_flag = click.option("--api-key", envvar="DECOCT_API_KEY", show_envvar=True, help="The server's API key.")
METAVARS = {"integer": "N", "number": "X", "string": "TEXT"}


def server_flag(purpose: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--server", metavar="URL", envvar="DECOCT_SERVER", show_envvar=True, help=purpose)


def connect(server: str | None, api_key: str | None) -> "Client":
    """A client that is closed when the command ends."""
    from decoct_app.client import DEFAULT_URL, Client

    return click.get_current_context().with_resource(Client(server or DEFAULT_URL, api_key))


def model_flags(model: type[BaseModel], prefix: str = "") -> list[click.Option]:
    """A flag for each field, the required ones first. Values stay text, for the model to parse and validate."""
    schema = model.model_json_schema()
    required = schema.get("required", [])
    fields = sorted(
        schema["properties"].items(), key=lambda field: (field[0] not in required, _is_inherited(model, field[0]))
    )
    return [_flag(prefix + name, field, name in required) for name, field in fields]


def given_values(model: type[BaseModel], flags: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The fields of `model` whose flags were given. A flag that may be repeated gives a list only if it was."""
    values = {name: flags.get(prefix + name) for name in model.model_fields}
    return {
        name: (list(value) if len(value) > 1 else value[0]) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value not in (None, ())
    }


def _is_inherited(model: type[BaseModel], name: str) -> bool:
    return name not in model.__annotations__


def _flag(name: str, field: dict[str, Any], required: bool) -> click.Option:
    spelt = name.replace("_", "-")
    forms = [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]
    types = {form.get("type") for form in forms}
    repeats = "array" in types
    description = field.get("description", f"The limit on {field['title'].lower()}.") + (
        " Repeat for several." if repeats else ""
    )
    if (default := field.get("default")) is not None:
        description += f"  [default: {default:,}]" if type(default) is int else f"  [default: {str(default).lower()}]"
    if types == {"boolean"}:
        return click.Option([f"--{spelt}/--no-{spelt}"], default=None, help=description)
    return click.Option(
        [f"--{spelt}"],
        metavar="|".join(dict.fromkeys(word for form in forms for word in _words(form))),
        multiple=repeats,
        required=required,
        help=description,
    )


def _words(form: dict[str, Any]) -> list[str]:
    """How one form of a field's value is shown in the help."""
    if "const" in form or "enum" in form:
        return list(map(str, form.get("enum") or [form["const"]]))
    return [METAVARS[form["type"]]] if form.get("type") in METAVARS else []
