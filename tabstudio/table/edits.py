"""What an analyst says about columns, and the file that carries it (`--columns`, `--describe`)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from tabstudio.errors import InputError
from tabstudio.storage import documents
from tabstudio.table.kinds import kind_named, kind_names


@dataclass(frozen=True)
class Edit:
    """None leaves that property as it is."""

    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True}  # noqa: RUF012

    kind: str | None = None
    description: str | None = None
    included: bool | None = None
    missing: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            kind_named(self.kind)


def parse_edits(content: object) -> dict[str, Edit]:
    """From {name: description} or {name: {"kind": ..., "description": ..., "included": ..., "missing": [...]}}."""
    if not isinstance(content, Mapping):
        raise InputError('Column settings must map names to descriptions, as in {"age": "Age in years"}.')
    edits = {}
    for name, value in content.items():
        try:
            edits[name] = Edit(description=value) if isinstance(value, str) else documents.parse(value, Edit)
        except ValueError as error:
            raise InputError(
                f'The settings of "{name}" must be a description, or an object with any of "description", "included" '
                f'(true or false), "missing" (a list) and "kind" ({", ".join(kind_names())}). They are: {value}'
            ) from error
    return edits


def decode_edits(data: bytes) -> dict[str, Edit]:
    try:
        return parse_edits(json.loads(data))
    except ValueError as error:
        raise InputError(f"The column settings are not valid JSON ({error}).") from error


def encode_edits(edits: Mapping[str, Edit]) -> str:
    content = {name: {k: v for k, v in vars(edit).items() if v is not None} for name, edit in edits.items()}
    return json.dumps(content, ensure_ascii=False, indent=2)
