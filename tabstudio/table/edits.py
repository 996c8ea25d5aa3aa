"""What an analyst says about columns, and the file that carries it (`--columns`, `--describe`)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tabstudio.errors import InputError
from tabstudio.storage import documents
from tabstudio.table.columns import ROLES, Role
from tabstudio.table.kinds import kind_named, kind_names


@dataclass(frozen=True)
class Edit:
    """What to change about one column. None leaves that property as it is."""

    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True}  # noqa: RUF012

    kind: str | None = None
    description: str | None = None
    included: bool | None = None
    missing: tuple[str, ...] | None = None
    role: Role | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            kind_named(self.kind)

    @property
    def is_empty(self) -> bool:
        """Whether it says nothing beyond the defaults: no kind, role, description or missing values, and included."""
        is_left_out = self.included is False
        return not (self.kind or self.role or self.description or self.missing or is_left_out)


def _stated(edit: Edit) -> dict[str, Any]:
    """The properties that are not None."""
    return {name: value for name, value in vars(edit).items() if value is not None}


def merge_edits(*edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """One edit for each column, in which a later edit's properties win unless they are None."""
    merged: dict[str, Edit] = {}
    for edits_by_name in edits:
        for name, edit in edits_by_name.items():
            earlier = merged.get(name, Edit())
            merged[name] = replace(earlier, **_stated(edit))
    return merged


def parse_edits(content: object) -> dict[str, Edit]:
    """From {name: description} or {name: {"kind": ..., "role": ..., "description": ..., and so on}}."""
    if not isinstance(content, Mapping):
        raise InputError('Column settings must map names to descriptions, as in {"age": "Age in years"}.')
    edits = {}
    for name, value in content.items():
        try:
            edits[name] = Edit(description=value) if isinstance(value, str) else documents.parse(value, Edit)
        except ValueError as error:
            raise InputError(
                f'The settings of "{name}" must be a description, or an object with any of "description", "included" '
                f'(true or false), "missing" (a list), "kind" ({", ".join(kind_names())}) and "role" '
                f"({', '.join(ROLES)}). They are: {value}"
            ) from error
    return edits


def decode_edits(data: bytes) -> dict[str, Edit]:
    """From the JSON of what `parse_edits` takes."""
    try:
        return parse_edits(json.loads(data))
    except ValueError as error:
        raise InputError(f"The column settings are not valid JSON ({error}).") from error


def encode_edits(edits: Mapping[str, Edit]) -> str:
    """As JSON that `decode_edits` reads."""
    content = {name: _stated(edit) for name, edit in edits.items()}
    return json.dumps(content, ensure_ascii=False, indent=2)
